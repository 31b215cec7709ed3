//! Tokens and the audit trail.

use axum::http::Method;

use super::{get, listing, route};
use crate::api::access::{AuditEntry, CreateToken, CreatedToken, Token};
use crate::manager::NewToken;
use crate::model::Role;
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/tokens", Role::Admin, "List tokens, without their values")
            .lists::<Token>(|call| listing::rows(call, call.manager.tokens().list()?)),
        route(Method::POST, "/tokens", Role::Admin, "Create a token; only this reply has its value")
            .gives(create)
            .takes::<CreateToken>()
            .creates(),
        route(Method::DELETE, "/tokens/{name}", Role::Admin, "Revoke a token")
            .gives(|call| Ok(Token::from(call.manager.tokens().revoke(call.segment("name"))?))),
        get("/audit", "List every change, with its author")
            .lists::<AuditEntry>(|call| listing::rows(call, call.manager.audit_trail()?)),
    ]
}

fn create(call: &Call) -> Answer<CreatedToken> {
    let CreateToken { name, role, deployments, secrets, tags, expires } = call.body()?;
    let unknown =
        || Failure::bad_request(format!("`role` must be one of {}", crate::model::listing(Role::NAMES)));
    let role = Role::named(&role).ok_or_else(unknown)?;
    let (token, value) = call.manager.tokens().create(NewToken {
        name,
        role,
        deployments,
        secrets,
        tags,
        expires,
        zone: None,
    })?;
    Ok(CreatedToken { token: token.into(), value })
}
