//! Where an initialised module keeps its state.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::model::{BlobId, without_password};

/// Where `init` notes the backend.
pub const BACKEND_NOTE: &str = ".terraform/terraform.tfstate";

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

/// Settings and variables that only say which server is meant.
const SERVERS: &[&str] = &["endpoint", "endpoints", "conn_str", "host", "config_path", "config_context"];
const SERVER_VARIABLES: &[&str] = &[
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_S3_ENDPOINT",
    "PG_CONN_STR",
    "PGHOST",
    "PGDATABASE",
    "CONSUL_HTTP_ADDR",
    "KUBE_CONFIG_PATH",
    "KUBE_CTX",
];
/// A kind of backend, one of its `ADDRESSING` arguments, and the variable that can stand in for that.
const ADDRESSING_VARIABLES: &[(&str, &str, &str)] = &[
    ("http", "address", "TF_HTTP_ADDRESS"),
    ("pg", "schema_name", "PG_SCHEMA_NAME"),
    ("kubernetes", "namespace", "KUBE_NAMESPACE"),
    ("cloud", "organization", "TF_CLOUD_ORGANIZATION"),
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
    /// A hash of which server it is on. Two servers may hold the same names, and one may get a new name.
    #[serde(default)]
    server: Option<BlobId>,
}

impl Default for StatePlace {
    fn default() -> Self {
        Self::Held("terraform.tfstate".into())
    }
}

impl StatePlace {
    /// Reads what `init` noted in `module`. Everything under `run` is deleted after the run.
    pub fn after_init(
        module: &Path,
        run: &Path,
        workspace: Option<&str>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let noted = fs::read(module.join(BACKEND_NOTE)).unwrap_or_default();
        let noted: Json = serde_json::from_slice(&noted).unwrap_or_default();
        let (kind, config) =
            (noted["backend"]["type"].as_str().unwrap_or("local"), &noted["backend"]["config"]);
        let workspace = workspace.filter(|name| !name.is_empty() && *name != "default");
        if kind != "local" {
            let given = ADDRESSING.iter().map(|name| {
                let stand_in =
                    ADDRESSING_VARIABLES.iter().find(|(of, argument, _)| (*of, argument) == (kind, name));
                let value = stand_in.filter(|_| config[name].is_null()).and_then(|(.., name)| variable(name));
                (name.to_string(), value.map_or_else(|| config[name].clone(), Json::from))
            });
            let named = SERVERS
                .iter()
                .map(|name| config[name].clone())
                .chain(SERVER_VARIABLES.iter().map(|name| variable(name).into()));
            let server = Some(BlobId::of(named.collect::<Json>().to_string().as_bytes()));
            return Self::Remote(Backend {
                server,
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
        match (self, other) {
            (Self::Held(_), Self::Held(_)) => true,
            (Self::Remote(one), Self::Remote(other)) => one.name() == other.name(),
            _ => self == other,
        }
    }

    /// The same for all that use the same state. None for kedge's own, which is never shared.
    pub fn identity(&self) -> Option<BlobId> {
        let identity = match self {
            Self::Held(_) => return None,
            Self::File(path) => serde_json::json!(path.to_string_lossy()),
            Self::Remote(backend) => serde_json::json!([backend.name(), backend.server]),
        };
        Some(BlobId::of(identity.to_string().as_bytes()))
    }

    pub fn may_be_on_another_server_than(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Remote(new), Self::Remote(old)) if old.server.is_some() && new.server != old.server)
    }

    pub fn is_remote_with(&self, workspace: Option<&str>) -> bool {
        matches!(self, Self::Remote(backend) if backend.workspace.as_deref() == workspace)
    }
}

impl Backend {
    /// What tells its state from the others on one server.
    fn name(&self) -> Json {
        let mut addressing = self.addressing.clone();
        if self.workspace.is_none()
            || addressing.get("workspace_key_prefix").is_some_and(|prefix| prefix == "env:")
        {
            addressing.remove("workspace_key_prefix");
        }
        serde_json::json!([self.kind, self.workspace, addressing])
    }
}

impl fmt::Display for StatePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held(_) => f.write_str("kedge's database"),
            Self::File(path) => write!(f, "the file {}", path.display()),
            Self::Remote(Backend { kind, workspace, addressing, .. }) => {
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
