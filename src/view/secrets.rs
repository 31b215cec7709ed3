//! Secrets, and the form that they are exported in.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{extended, owned, time};
use crate::manager::SecretChange;
use crate::model::Reveal;
use crate::store::Secret;

#[derive(Deserialize)]
pub struct Exported {
    pub key: String,
    value: Json,
    is_hidden_value: Option<bool>,
    #[serde(default)]
    pub encrypted: bool,
}

impl Exported {
    pub fn into_change(self) -> (String, SecretChange) {
        (
            self.key,
            SecretChange { value: Some(self.value.into()), hidden: self.is_hidden_value, visibility: None },
        )
    }
}

pub fn row(secret: &Secret) -> Json {
    let row = json!({
        "key": secret.key,
        "created_at": time(secret.created_at),
        "updated_at": time(secret.updated_at),
        "is_hidden_value": secret.hidden,
        "provider_name": null,
    });
    owned(row, &secret.visibility, &secret.created_by)
}

pub fn with_value(secret: &Secret, reveal: Reveal) -> Json {
    extended(row(secret), json!({"value": secret.value.to_json(reveal)}))
}

pub fn exported(secret: &Secret) -> Json {
    extended(with_value(secret, Reveal::Yes), json!({"encrypted": false}))
}
