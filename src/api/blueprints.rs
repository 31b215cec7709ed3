//! Blueprints, and the inputs and parameters that they declare.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Label, Owner, Time};
use crate::blueprint::Parameter;
use crate::model::Reveal;
use crate::store::StoredBlueprint;

/// The part `params` of an upload. An upload is over when it is answered, whichever `async_upload` is sent.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UploadParams {
    pub application_file_name: Option<String>,
    pub blueprint_archive_url: Option<String>,
    pub visibility: Option<String>,
    pub labels: Vec<Json>,
    pub async_upload: bool,
    pub skip_execution: bool,
}

/// The parameter of a deletion. In Cloudify it overrides imports by other blueprints, which keep a copy here.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeleteBlueprint {
    pub force: bool,
}

/// A stored blueprint. It has passed its checks, and never changes. `L` is the form of its labels.
#[derive(Serialize, JsonSchema)]
pub struct Blueprint<L> {
    pub id: String,
    pub description: Option<String>,
    pub main_file_name: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub state: &'static str,
    pub error: Option<String>,
    pub labels: L,
    #[serde(flatten)]
    pub owner: Owner,
}

/// A blueprint as the REST API gives it.
#[derive(Serialize, JsonSchema)]
pub struct BlueprintResource {
    #[serde(flatten)]
    pub blueprint: Blueprint<Vec<Label>>,
    pub error_traceback: Option<String>,
    /// An upload is no execution here, and `cfy` needs the key all the same.
    pub upload_execution: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Usage>,
}

/// The parts of Cloudify's parsed blueprint that tell how to use it.
#[derive(Serialize, JsonSchema)]
pub struct Usage {
    pub description: Option<String>,
    pub metadata: Json,
    pub inputs: IndexMap<String, Declaration>,
}

/// A blueprint as `blueprints get` shows it.
#[derive(Serialize, JsonSchema)]
pub struct BlueprintDetails {
    #[serde(flatten)]
    pub blueprint: Blueprint<String>,
    #[serde(rename = "#deployments")]
    pub count: usize,
    pub deployments: Vec<String>,
    pub metadata: Json,
    pub error_traceback: Option<String>,
}

/// An input or a parameter. A missing `default` is how `cfy` marks a mandatory one.
#[derive(Serialize, JsonSchema)]
pub struct Declaration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl<L> Blueprint<L> {
    pub fn new(stored: &StoredBlueprint, labels: fn(&[(String, String)]) -> L) -> Self {
        let StoredBlueprint { id, details, created_at, .. } = stored;
        Self {
            id: id.clone(),
            description: details.description.clone(),
            main_file_name: details.main_file.clone(),
            created_at: Time(*created_at),
            updated_at: Time(*created_at),
            state: "uploaded",
            error: None,
            labels: labels(&details.labels),
            owner: Owner::new(&details.visibility, &details.created_by),
        }
    }
}

impl BlueprintResource {
    pub fn new(stored: &StoredBlueprint, plan: Option<Usage>) -> Self {
        let (blueprint, upload_execution) =
            (Blueprint::new(stored, Label::list), serde_json::json!({"id": null}));
        Self { blueprint, error_traceback: None, upload_execution, plan }
    }
}

impl Declaration {
    pub fn of_each(declared: &IndexMap<String, Parameter>, reveal: Reveal) -> IndexMap<String, Self> {
        let one = |declared: &Parameter| Self {
            r#type: declared.type_name.clone(),
            default: declared.default.as_ref().map(|default| default.to_json(reveal)),
            description: declared.description.clone(),
        };
        declared.iter().map(|(name, declared)| (name.clone(), one(declared))).collect()
    }
}
