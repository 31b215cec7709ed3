//! The secrets calls of Python's `get_rest_client()`, answered in the shape of Cloudify's REST API.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::model::{
    Error, ErrorKind, Host, Result, Reveal, SecretEdit, SecretFacts, TENANT, Value, check_id, time_text,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretCall {
    List,
    Get(String),
    Delete(String),
    Create { change: Change, update_if_exists: bool },
    Update(Change),
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    key: String,
    value: Option<Json>,
    hidden: Option<bool>,
    visibility: Option<String>,
}

pub fn use_secrets(host: &dyn Host, call: SecretCall) -> Result<Json> {
    Ok(match call {
        SecretCall::List => host.list_secrets()?.iter().map(described).collect(),
        SecretCall::Get(key) => secret(host, &key)?,
        SecretCall::Delete(key) => {
            secret(host, &key)?;
            host.delete_secret(&key).map(|()| Json::Null)?
        }
        SecretCall::Create { change: Change { key, value: None, .. }, .. } => {
            return Err(Error::new(format!("the secret `{key}` needs a value")));
        }
        SecretCall::Create { change, update_if_exists } => change_secret(host, change, update_if_exists)?,
        SecretCall::Update(change) => {
            secret(host, &change.key).and_then(|_| change_secret(host, change, true))?
        }
    })
}

fn secret(host: &dyn Host, key: &str) -> Result<Json> {
    let facts = host.list_secrets()?.into_iter().find(|facts| facts.key == key);
    let found = facts.zip(host.read_secret(key)?);
    let (facts, value) =
        found.ok_or_else(|| Error::new(format!("there is no secret `{key}`")).kind(ErrorKind::NotFound))?;
    let mut secret = described(&facts);
    secret["value"] = value.to_json(Reveal::Yes);
    Ok(secret)
}

fn change_secret(
    host: &dyn Host,
    Change { key, value, hidden, visibility }: Change,
    may_replace: bool,
) -> Result<Json> {
    check_id("secret", &key)?;
    if let Some(other) =
        visibility.as_ref().filter(|name| !matches!(name.as_str(), "private" | "tenant" | "global"))
    {
        return Err(
            Error::new(format!("`{other}` is no visibility")).help("use `private`, `tenant` or `global`")
        );
    }
    let edit = SecretEdit { key, value: value.map(Value::from), hidden, visibility, may_replace };
    let is_stored = host.edit_secret(&edit)?;
    if !is_stored {
        return Err(Error::new(format!("the secret `{}` already exists", edit.key)).kind(ErrorKind::Busy));
    }
    secret(host, &edit.key)
}

fn described(facts: &SecretFacts) -> Json {
    json!({
        "key": facts.key,
        "is_hidden_value": facts.hidden,
        "visibility": facts.visibility,
        "tenant_name": TENANT,
        "created_at": time_text(facts.created_at),
        "updated_at": time_text(facts.updated_at),
    })
}
