//! Tokens and the audit trail.

use axum::http::{Method, StatusCode};
use serde_json::json;

use super::{listing, route};
use crate::model::{Role, listing as listed};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;
use crate::view::{access, extended};

const TOKEN: &str = "name, role, tags:array, status, created_by, created_at, expires_at, revoked_at";

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/tokens", Role::Admin, "List tokens, without their values", |call| {
            listing::rows(call, call.manager.tokens().list()?.iter().map(access::token))
        })
        .lists(TOKEN),
        route(Method::POST, "/tokens", Role::Admin, "Create a token; only this reply has its value", create)
            .takes("name!, role!, tags:array, expires")
            .gives("name, role, tags:array, value, status, created_by, created_at, expires_at, revoked_at")
            .status(StatusCode::CREATED),
        route(Method::DELETE, "/tokens/{name}", Role::Admin, "Revoke a token", |call| {
            listing::object(call, access::token(&call.manager.tokens().revoke(call.segment("name"))?))
        })
        .gives(TOKEN),
        route(Method::GET, "/audit", Role::Viewer, "List every change, with its author", |call| {
            listing::list(call, call.manager.audit_trail()?, access::audit_entry, |entry| {
                Ok(access::audit_entry(entry))
            })
        })
        .lists("subject, action, author, at"),
    ]
}

fn create(call: &Call) -> Answer {
    let role = Role::named(&call.text("role").unwrap_or_default())
        .ok_or_else(|| Failure::bad_request(format!("`role` must be one of {}", listed(Role::NAMES))))?;
    let (name, expires) = (call.text("name").unwrap_or_default(), call.text("expires"));
    let tags: Option<Vec<String>> = serde_json::from_value(call.json["tags"].clone())
        .map_err(|_| Failure::bad_request("`tags` must be a list of strings"))?;
    let (token, value) =
        call.manager.tokens().create(&name, role, &tags.unwrap_or_default(), expires.as_deref())?;
    listing::object(call, extended(access::token(&token), json!({"value": value})))
}
