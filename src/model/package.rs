//! Uploaded plugins, as a blueprint asks for one and as an operation names it.

use serde::{Deserialize, Serialize};

use super::{BlobId, InstanceState, Map};

/// The uploaded plugin that an operation is a function of. It is stored in topologies, so no field may be renamed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// What the blueprint's `plugins` section calls it, with no namespace.
    pub plugin: String,
}

/// What `plugin:NAME?version=RANGE` asks for.
#[derive(Clone, Serialize, Deserialize)]
pub struct PluginImport {
    pub name: String,
    /// This is empty if any version will do.
    pub range: String,
    /// The blueprint's version of the language, as in `1_4`.
    pub language: String,
}

/// The YAML with which an uploaded plugin answers an import.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PluginTypes {
    pub version: String,
    pub yaml: String,
}

/// What an operation of an uploaded plugin needs beyond what a script does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PluginContext {
    pub package: Package,
    /// The plugin's files.
    pub archive: BlobId,
    /// This is `module.function`.
    pub function: String,
    /// Whether a plugin also deletes what the node stands for.
    pub has_delete: bool,
    /// Functions in these are as written.
    pub resource_tags: Map,
    pub instances: Vec<ListedInstance>,
}

/// One of the deployment's instances, as it was when the operation began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedInstance {
    pub id: String,
    pub node_id: String,
    pub state: InstanceState,
}

impl Package {
    /// Python's installers ignore case, and take `-`, `_` and `.` for the same.
    pub fn canonical_name(name: &str) -> String {
        name.trim().to_lowercase().replace(['_', '.'], "-")
    }

    pub fn id(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }
}
