//! Where an initialised module keeps its state.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::model::without_password;

/// The arguments that say which state is meant, as opposed to how to reach it or log in.
const ADDRESSING: &[&str] = &[
    "address",
    "bucket",
    "container_name",
    "hostname",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "workspace_key_prefix",
    "workspaces",
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StatePlace {
    /// With kedge. During a run it is this file, relative to the module.
    Held(PathBuf),
    /// A file of the user's, named by a `local` backend.
    File(PathBuf),
    Remote(Backend),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    kind: String,
    workspace: Option<String>,
    addressing: BTreeMap<String, Json>,
}

impl Default for StatePlace {
    fn default() -> Self {
        Self::Held("terraform.tfstate".into())
    }
}

impl StatePlace {
    /// Reads what `init` noted in `module`. Everything under `run` is deleted after the run.
    pub fn after_init(module: &Path, run: &Path, workspace: Option<&str>) -> Self {
        let noted = fs::read(module.join(".terraform/terraform.tfstate")).unwrap_or_default();
        let noted: Json = serde_json::from_slice(&noted).unwrap_or_default();
        let (kind, config) =
            (noted["backend"]["type"].as_str().unwrap_or("local"), &noted["backend"]["config"]);
        let workspace = workspace.filter(|name| !name.is_empty() && *name != "default");
        if kind != "local" {
            let given = ADDRESSING.iter().map(|name| (name.to_string(), config[name].clone()));
            return Self::Remote(Backend {
                kind: kind.to_owned(),
                workspace: workspace.map(str::to_owned),
                addressing: given.filter(|(_, value)| !value.is_null()).map(without_login).collect(),
            });
        }
        let setting = |name: &str, default| {
            Path::new(config[name].as_str().filter(|text| !text.is_empty()).unwrap_or(default))
        };
        let file = match workspace {
            Some(name) => {
                setting("workspace_dir", "terraform.tfstate.d").join(name).join("terraform.tfstate")
            }
            None => setting("path", "terraform.tfstate").to_owned(),
        };
        let absolute = normalised(&module.join(&file));
        if absolute.starts_with(normalised(run)) { Self::Held(file) } else { Self::File(absolute) }
    }

    pub fn file(&self, module: &Path) -> Option<PathBuf> {
        match self {
            Self::Held(file) | Self::File(file) => Some(normalised(&module.join(file))),
            Self::Remote(_) => None,
        }
    }

    pub fn is_same_state(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Held(_), Self::Held(_))) || self == other
    }
}

impl fmt::Display for StatePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held(_) => f.write_str("kedge's database"),
            Self::File(path) => write!(f, "the file {}", path.display()),
            Self::Remote(Backend { kind, workspace, addressing }) => {
                let arguments = addressing.iter().map(|(name, value)| format!("{name} = {value}"));
                let all: Vec<String> =
                    arguments.chain(workspace.iter().map(|name| format!("workspace {name}"))).collect();
                write!(f, "the {kind} backend ({})", all.join(", "))
            }
        }
    }
}

/// A new password in an address does not make it another state.
fn without_login((name, value): (String, Json)) -> (String, Json) {
    (name, value.as_str().map(|text| without_password(text).into()).unwrap_or(value))
}

fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut path, component| {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
        }
        path
    })
}
