//! Uploaded plugins.

use schemars::JsonSchema;
use serde::Serialize;

use super::Time;
use crate::store::StoredPlugin;

/// One version of a Python plugin.
#[derive(Serialize, JsonSchema)]
pub struct Plugin {
    pub id: String,
    pub package_name: String,
    pub package_version: String,
    /// For each of its YAML files, the oldest version of the language that gets that file.
    pub dsl_versions: Vec<String>,
    pub created_by: String,
    pub uploaded_at: Time,
}

impl From<StoredPlugin> for Plugin {
    fn from(StoredPlugin { id, name, version, types, created_by, created_at }: StoredPlugin) -> Self {
        let (dsl_versions, uploaded_at) = (types.into_keys().collect(), Time(created_at));
        Self { id, package_name: name, package_version: version, dsl_versions, created_by, uploaded_at }
    }
}
