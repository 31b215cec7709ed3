//! Secrets. Any role may list their keys; all else is an admin's.

use axum::http::Method;
use serde_json::{Value as Json, json};

use super::common::{unsupported, visibility};
use crate::api::Object;
use crate::api::secrets::{
    CreateSecret, ExportSecrets, ImportResult, ImportSecrets, ImportedSecret, Secret, SecretResource,
    SecretValue, UpdateSecret,
};
use crate::manager::SecretChange;
use crate::model::Role;
use crate::model::{Data, Reveal, TENANT};
use crate::server::api::{get, listing, route};
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    let of_one = |method, summary| route(method, "/secrets/{key}", Role::Admin, summary);
    vec![
        get("/secrets", "List secrets, without their values")
            .lists::<Secret>(|call| listing::rows(call, &call.manager.secrets().list()?)),
        of_one(Method::GET, "Show a secret, with its value in clear").gives(show),
        of_one(Method::PUT, "Store a secret").gives(create).takes::<CreateSecret>(),
        of_one(Method::PATCH, "Change a secret").gives(update).takes::<UpdateSecret>(),
        of_one(Method::DELETE, "Delete a secret")
            .gives_nothing(|call| Ok(call.manager.secrets().delete(call.segment("key"))?)),
        route(Method::GET, "/secrets/share/export", Role::Admin, "All secrets in clear, as a JSON array")
            .gives_bytes("application/json", export)
            .query::<ExportSecrets>(),
        route(
            Method::POST,
            "/secrets/share/import",
            Role::Admin,
            "Store secrets that were exported in clear",
        )
        .gives(import)
        .takes::<ImportSecrets>(),
    ]
}

fn show(call: &Call) -> Answer<SecretResource> {
    let stored = call.manager.secrets().get(call.segment("key"))?;
    let schema = match stored.value.data {
        Data::Map(_) => Some(json!({"type": "object"})),
        Data::List(_) => Some(json!({"type": "array"})),
        _ => None,
    };
    let secret = SecretValue::new(&stored, Reveal::Yes);
    Ok(SecretResource { secret, schema, private_resource: false, resource_availability: stored.visibility })
}

fn create(call: &Call) -> Answer<Secret> {
    let request: CreateSecret = call.body()?;
    request.schema.iter().try_for_each(|schema| check_schema(schema, &request.value))?;
    let change = change(request.value, request.is_hidden_value, request.visibility)?;
    Ok((&call.manager.secrets().create(call.segment("key"), change, request.update_if_exists)?).into())
}

/// Only those that `--dict` and `--list` stand for.
fn check_schema(schema: &Object, value: &Json) -> Answer<()> {
    match (schema.len(), schema.get("type").and_then(Json::as_str), value) {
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

fn update(call: &Call) -> Answer<Secret> {
    let UpdateSecret { value, is_hidden_value, visibility, provider_options } = call.body()?;
    if !provider_options.is_empty() {
        return Err(unsupported("`provider_options`", "store the value itself"));
    }
    let change = change(value, is_hidden_value, visibility)?;
    Ok((&call.manager.secrets().update(call.segment("key"), change)?).into())
}

fn change(value: Json, hidden: Option<bool>, given: Option<String>) -> Answer<SecretChange> {
    let value = (!value.is_null()).then(|| value.into());
    Ok(SecretChange { value, hidden, visibility: visibility(given.as_deref())? })
}

fn export(call: &Call) -> Answer {
    let (ExportSecrets { visibility, _search, .. }, mut all) =
        (call.query()?, call.manager.secrets().list()?);
    all.retain(|secret| {
        secret.key.to_lowercase().contains(&_search.to_lowercase())
            && visibility.as_ref().is_none_or(|wanted| *wanted == secret.visibility)
    });
    reply::json(&all.iter().map(SecretValue::exported).collect::<Vec<_>>())
}

fn import(call: &Call) -> Answer<ImportResult> {
    let ImportSecrets { secrets_list, override_collisions } = call.body()?;
    // The reader's own message would quote a value.
    let sent: Vec<ImportedSecret> = serde_json::from_value(secrets_list.into())
        .map_err(|_| Failure::bad_request("each of `secrets_list` needs a `key` and a `value`"))?;
    if sent.iter().any(|secret| secret.encrypted == Some(true)) {
        return Err(unsupported("a secret that is `encrypted`", "export them with `--non-encrypted`"));
    }
    let known = call.manager.secrets().list()?.into_iter().map(|secret| secret.key);
    let colliding: Vec<String> = known.filter(|key| sent.iter().any(|secret| secret.key == *key)).collect();
    let changes = sent.into_iter().map(SecretChange::of_import).collect();
    call.manager.secrets().import(changes, override_collisions)?;
    let colliding_secrets = (!colliding.is_empty()).then_some((TENANT, colliding)).into_iter().collect();
    Ok(ImportResult { colliding_secrets, secrets_errors: Object::new() })
}
