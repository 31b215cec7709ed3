//! Secrets, and the form that they are exported in.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Owner, Time};
use crate::model::Reveal;
use crate::store;

/// A request to store a secret.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["value"]))]
pub struct CreateSecret {
    pub value: Json,
    pub update_if_exists: bool,
    pub is_hidden_value: Option<bool>,
    pub visibility: Option<String>,
    pub schema: Option<Object>,
}

/// A request to change a secret. What is left out stays as it was.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UpdateSecret {
    pub value: Json,
    pub is_hidden_value: Option<bool>,
    pub visibility: Option<String>,
    pub provider_options: Object,
}

/// The parameters of an export.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExportSecrets {
    pub visibility: Option<String>,
    pub _search: String,
    pub _all_tenants: bool,
}

/// A request to store secrets that were exported.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["secrets_list"]))]
pub struct ImportSecrets {
    pub secrets_list: Vec<Json>,
    pub override_collisions: bool,
}

/// One secret to import.
#[derive(Deserialize)]
pub struct ImportedSecret {
    pub key: String,
    pub value: Json,
    pub is_hidden_value: Option<bool>,
    pub encrypted: Option<bool>,
}

/// The keys that an import has found taken, by tenant.
#[derive(Serialize, JsonSchema)]
pub struct ImportResult {
    pub colliding_secrets: IndexMap<&'static str, Vec<String>>,
    pub secrets_errors: Object,
}

/// A secret.
#[derive(Serialize, JsonSchema)]
pub struct Secret {
    pub key: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub is_hidden_value: bool,
    pub provider_name: Option<String>,
    #[serde(flatten)]
    pub owner: Owner,
}

/// A secret with its value.
#[derive(Serialize, JsonSchema)]
pub struct SecretValue {
    #[serde(flatten)]
    pub secret: Secret,
    pub value: Json,
    /// Only an export has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encrypted: Option<bool>,
}

/// A secret with its value, as the REST API gives it.
#[derive(Serialize, JsonSchema)]
pub struct SecretResource {
    #[serde(flatten)]
    pub secret: SecretValue,
    /// With this, `cfy secrets update` sends its text as JSON, and so the value keeps its type.
    pub schema: Option<Json>,
    pub private_resource: bool,
    pub resource_availability: String,
}

impl From<&store::Secret> for Secret {
    fn from(secret: &store::Secret) -> Self {
        Self {
            key: secret.key.clone(),
            created_at: Time(secret.created_at),
            updated_at: Time(secret.updated_at),
            is_hidden_value: secret.hidden,
            provider_name: None,
            owner: Owner::new(&secret.visibility, &secret.created_by),
        }
    }
}

impl SecretValue {
    pub fn new(secret: &store::Secret, reveal: Reveal) -> Self {
        Self { secret: secret.into(), value: secret.value.to_json(reveal), encrypted: None }
    }

    pub fn exported(secret: &store::Secret) -> Self {
        Self { encrypted: Some(false), ..Self::new(secret, Reveal::Yes) }
    }
}
