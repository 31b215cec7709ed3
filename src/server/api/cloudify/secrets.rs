//! Secrets. Any role may list their keys; all else is an admin's.

use axum::http::{Method, StatusCode};
use serde_json::{Value as Json, json};

use super::common::{unsupported, visibility};
use crate::manager::SecretChange;
use crate::model::{Data, Reveal, Role, TENANT};
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;
use crate::view::extended;
use crate::view::secrets::{self, Exported, row};

const SECRET: &str = "key, is_hidden_value:boolean, provider_name, created_at, updated_at, visibility, tenant_name, created_by";
const WITH_VALUE: &str = "key, value:any, schema:object, is_hidden_value:boolean, provider_name, created_at, updated_at, \
    visibility, tenant_name, created_by, private_resource:boolean, resource_availability";

pub fn routes() -> Vec<Route> {
    let of_one = |method, summary, handler| route(method, "/secrets/{key}", Role::Admin, summary, handler);
    vec![
        route(Method::GET, "/secrets", Role::Viewer, "List secrets, without their values", |call| {
            listing::rows(call, call.manager.secrets().list()?.iter().map(row))
        })
        .lists(SECRET),
        of_one(Method::GET, "Show a secret, with its value in clear", get).gives(WITH_VALUE),
        of_one(Method::PUT, "Store a secret", create)
            .takes("value:any!, update_if_exists:boolean, is_hidden_value:boolean, visibility, schema:object")
            .gives(SECRET),
        of_one(Method::PATCH, "Change a secret", update)
            .takes("value:any, is_hidden_value:boolean, visibility, provider_options:object")
            .gives(SECRET),
        of_one(Method::DELETE, "Delete a secret", |call| {
            call.manager.secrets().delete(call.segment("key"))?;
            reply::nothing()
        })
        .status(StatusCode::NO_CONTENT),
        route(
            Method::GET,
            "/secrets/share/export",
            Role::Admin,
            "All secrets in clear, as a JSON array",
            export,
        )
        .query("visibility, _search, _all_tenants:boolean")
        .gives_bytes("application/json"),
        route(
            Method::POST,
            "/secrets/share/import",
            Role::Admin,
            "Store secrets that were exported in clear",
            import,
        )
        .takes("secrets_list:array!, override_collisions:boolean")
        .gives("colliding_secrets:object, secrets_errors:object"),
    ]
}

fn get(call: &Call) -> Answer {
    let secret = call.manager.secrets().get(call.segment("key"))?;
    // With a schema, `cfy secrets update` sends its text as JSON, and so the value keeps its type.
    let schema = match secret.value.data {
        Data::Map(_) => json!({"type": "object"}),
        Data::List(_) => json!({"type": "array"}),
        _ => Json::Null,
    };
    let more =
        json!({"schema": schema, "private_resource": false, "resource_availability": secret.visibility});
    listing::object(call, extended(secrets::with_value(&secret, Reveal::Yes), more))
}

fn create(call: &Call) -> Answer {
    check_schema(&call.json["schema"], &call.json["value"])?;
    let (change, replaces) = (change(call)?, call.flag("update_if_exists")?);
    listing::object(call, row(&call.manager.secrets().create(call.segment("key"), change, replaces)?))
}

/// Only those that `--dict` and `--list` stand for.
fn check_schema(schema: &Json, value: &Json) -> Answer<()> {
    let Some(keys) = schema.as_object() else { return Ok(()) };
    match (keys.len(), schema["type"].as_str(), value) {
        (1, Some("object"), Json::Object(_)) | (1, Some("array"), Json::Array(_)) => Ok(()),
        (1, Some(kind @ ("object" | "array")), _) => {
            Err(Failure::bad_request(format!("`value` is not a JSON {kind}")))
        }
        _ => Err(unsupported(
            "this `schema`",
            r#"use {"type": "object"} or {"type": "array"}, or leave it out"#,
        )),
    }
}

fn update(call: &Call) -> Answer {
    if call.json["provider_options"].as_object().is_some_and(|options| !options.is_empty()) {
        return Err(unsupported("`provider_options`", "store the value itself"));
    }
    listing::object(call, row(&call.manager.secrets().update(call.segment("key"), change(call)?)?))
}

fn change(call: &Call) -> Answer<SecretChange> {
    Ok(SecretChange {
        value: Some(&call.json["value"]).filter(|value| !value.is_null()).map(|value| value.clone().into()),
        hidden: call.given_flag("is_hidden_value")?,
        visibility: visibility(call.json["visibility"].as_str())?,
    })
}

fn export(call: &Call) -> Answer {
    let part = call.parameter("_search").unwrap_or_default().to_lowercase();
    let mut all = call.manager.secrets().list()?;
    all.retain(|secret| {
        secret.key.to_lowercase().contains(&part)
            && call.parameter("visibility").is_none_or(|wanted| wanted == secret.visibility)
    });
    reply::json(&all.iter().map(secrets::exported).collect::<Vec<_>>())
}

fn import(call: &Call) -> Answer {
    // The reader's own message would quote a value.
    let sent: Vec<Exported> = serde_json::from_value(call.json["secrets_list"].clone())
        .map_err(|_| Failure::bad_request("each of `secrets_list` needs a `key` and a `value`"))?;
    if sent.iter().any(|secret| secret.encrypted) {
        return Err(unsupported("a secret that is `encrypted`", "export them with `--non-encrypted`"));
    }
    let known = call.manager.secrets().list()?.into_iter().map(|secret| secret.key);
    let colliding: Vec<String> = known.filter(|key| sent.iter().any(|secret| secret.key == *key)).collect();
    let changes = sent.into_iter().map(Exported::into_change).collect();
    call.manager.secrets().import(changes, call.flag("override_collisions")?)?;
    let by_tenant = if colliding.is_empty() { json!({}) } else { json!({TENANT: colliding}) };
    listing::object(call, json!({"colliding_secrets": by_tenant, "secrets_errors": {}}))
}
