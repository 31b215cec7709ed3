//! Where an initialised module keeps its state.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::addressing::{self, Address};
use crate::model::{BlobId, Context, Error, Result, StateClaim, without_password};

/// Where `init` notes the backend.
pub const BACKEND_NOTE: &str = ".terraform/terraform.tfstate";

/// The arguments in `Backend::addressing`. Stored places and claims are made from this list and the three below, so
/// they must not change: `addressing.rs` is where a setting is added.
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
    /// kedge keeps the state in its database. During a run it is this file, relative to the module.
    #[serde(rename = "held")]
    Database(PathBuf),
    /// A file of the user's, named by a `local` backend.
    File(PathBuf),
    Remote(Backend),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    kind: String,
    workspace: Option<String>,
    /// A part of the address, for comparing it with a place that was stored without the whole.
    addressing: BTreeMap<String, Json>,
    /// Likewise, a hash of some settings that choose the server.
    #[serde(default)]
    server: Option<BlobId>,
    #[serde(default)]
    address: Option<Address>,
}

#[derive(Default, Deserialize)]
struct Note {
    backend: Option<NotedBackend>,
    state_store: Option<Json>,
}

#[derive(Deserialize)]
struct NotedBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<Map<String, Json>>,
}

impl Default for StatePlace {
    fn default() -> Self {
        Self::Database("terraform.tfstate".into())
    }
}

impl StatePlace {
    /// Reads what `init` noted in `module`. Everything under `run` is deleted after the run.
    pub fn after_init(
        module: &Path,
        run: &Path,
        workspace: Option<&str>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let cannot = || format!("cannot tell where the state is from {BACKEND_NOTE}");
        let note: Note = match fs::read(module.join(BACKEND_NOTE)) {
            // With no backend, `init` notes nothing.
            Err(error) if error.kind() == NotFound => Note::default(),
            noted => serde_json::from_slice(&noted.context(cannot)?).map_err(|error| {
                // The parser's own words could quote a password.
                Error::new(format!("{}: it is not what `init` writes (line {})", cannot(), error.line()))
            })?,
        };
        if note.state_store.is_some() {
            return Err(Error::new("a `state_store` block is not supported").help("use a `backend` block"));
        }
        let (kind, config) =
            note.backend.map_or_else(Default::default, |own| (own.kind, own.config.unwrap_or_default()));
        let workspace = workspace.filter(|name| !name.is_empty() && *name != "default");
        if !["", "local"].contains(&kind.as_str()) {
            return Ok(Self::Remote(Backend::new(kind, config, workspace, &variable)));
        }
        let setting = |name: &str, default| {
            Path::new(
                config.get(name).and_then(Json::as_str).filter(|text| !text.is_empty()).unwrap_or(default),
            )
        };
        let file = match workspace {
            Some(name) => {
                setting("workspace_dir", "terraform.tfstate.d").join(name).join("terraform.tfstate")
            }
            None => setting("path", "terraform.tfstate").to_owned(),
        };
        let absolute = normalised(&module.join(&file));
        Ok(if absolute.starts_with(normalised(run)) { Self::Database(file) } else { Self::File(absolute) })
    }

    pub fn file(&self, module: &Path) -> Option<PathBuf> {
        match self {
            Self::Database(file) | Self::File(file) => Some(normalised(&module.join(file))),
            Self::Remote(_) => None,
        }
    }

    pub fn is_same_state(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Database(_), Self::Database(_)) => true,
            (Self::Remote(one), Self::Remote(other)) => {
                let options = match (&one.address, &other.address) {
                    (Some(one), Some(other)) => [one.options.clone(), other.options.clone()],
                    _ => [one.partial_options(), other.partial_options()],
                };
                (&one.kind, &one.workspace, &options[0]) == (&other.kind, &other.workspace, &options[1])
            }
            _ => self == other,
        }
    }

    /// The same for all that use the same state. None for kedge's own, which is never shared.
    pub fn identity(&self) -> Option<StateClaim> {
        let hash = |identity: Json| BlobId::of(identity.to_string().as_bytes());
        let (whole, partial) = match self {
            Self::Database(_) => return None,
            Self::File(path) => (None, hash(serde_json::json!(path.to_string_lossy()))),
            Self::Remote(backend @ Backend { kind, workspace, address, server, .. }) => (
                address.as_ref().map(|address| hash(serde_json::json!([kind, workspace, address]))),
                hash(serde_json::json!([backend.partial_name(), server])),
            ),
        };
        Some(StateClaim { place: whole.unwrap_or_else(|| partial.clone()), partial })
    }

    /// Two servers may hold the same names, and one may get a new name.
    pub fn may_be_on_another_server_than(&self, earlier: &Self) -> bool {
        let (Self::Remote(new), Self::Remote(old)) = (self, earlier) else { return false };
        match (&new.address, &old.address) {
            (Some(new), Some(old)) => new.server != old.server,
            _ => {
                (old.server.is_some() && new.server != old.server)
                    || new.addressing.get("address") != old.addressing.get("address")
            }
        }
    }

    /// Whether `earlier` was stored without settings that can move this state, so that only the backend can tell.
    pub fn cannot_be_compared_with(&self, earlier: &Self) -> bool {
        let (Self::Remote(new), Self::Remote(old)) = (self, earlier) else { return false };
        let has_more = new.address.as_ref().is_some_and(|address| address.options != new.partial_options());
        old.address.is_none() && (has_more || !["http", "s3"].contains(&new.kind.as_str()))
    }

    pub fn is_remote_with(&self, workspace: Option<&str>) -> bool {
        matches!(self, Self::Remote(backend) if backend.workspace.as_deref() == workspace)
    }
}

impl Backend {
    fn new(
        kind: String,
        config: Map<String, Json>,
        workspace: Option<&str>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let address = Some(Address::of(&kind, &config, workspace.is_some(), variable));
        let config = Json::from(config);
        let given = ADDRESSING.iter().map(|name| {
            let stand_in =
                ADDRESSING_VARIABLES.iter().find(|(of, argument, _)| *of == kind && argument == name);
            let value = stand_in.filter(|_| config[name].is_null()).and_then(|(.., name)| variable(name));
            (name.to_string(), value.map_or_else(|| config[name].clone(), Json::from))
        });
        let addressing = given.filter(|(_, value)| !value.is_null()).map(without_login).collect();
        let named = SERVERS
            .iter()
            .map(|name| config[name].clone())
            .chain(SERVER_VARIABLES.iter().map(|name| variable(name).into()));
        let server = Some(BlobId::of(named.collect::<Json>().to_string().as_bytes()));
        Self { kind, workspace: workspace.map(str::to_owned), addressing, server, address }
    }

    fn partial_options(&self) -> BTreeMap<String, Json> {
        addressing::normalised(&self.kind, self.workspace.is_some(), self.addressing.clone())
    }

    /// As the claims of places that were stored without the whole address have it.
    fn partial_name(&self) -> Json {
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
            Self::Database(_) => f.write_str("kedge's database"),
            Self::File(path) => write!(f, "the file {}", path.display()),
            Self::Remote(backend @ Backend { kind, workspace, address, .. }) => {
                let options =
                    address.as_ref().map_or_else(|| backend.partial_options(), |own| own.options.clone());
                let arguments = options.iter().map(|(name, value)| match addressing::is_shown(name) {
                    true => format!("{name} = {value}"),
                    false => format!("{name} is set"),
                });
                let all: Vec<String> =
                    arguments.chain(workspace.iter().map(|name| format!("workspace {name}"))).collect();
                write!(f, "the {kind} backend")?;
                if all.is_empty() { Ok(()) } else { write!(f, " ({})", all.join(", ")) }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(note: &str, variables: &Json) -> Result<StatePlace> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(".terraform")).unwrap();
        fs::write(folder.path().join(BACKEND_NOTE), note).unwrap();
        let variable = |name: &str| variables[name].as_str().map(str::to_owned);
        StatePlace::after_init(folder.path(), folder.path(), None, variable)
    }

    /// The settings in capitals are variables.
    fn place(kind: &str, settings: &Json) -> StatePlace {
        let mut config = settings.as_object().unwrap().clone();
        config.retain(|name, _| !name.starts_with(char::is_uppercase));
        read(&json!({"backend": {"type": kind, "config": config}}).to_string(), settings).unwrap()
    }

    fn compare(kind: &str, old: &Json, new: &Json) -> &'static str {
        let (old, new) = (place(kind, old), place(kind, new));
        let verdict = match (new.is_same_state(&old), new.may_be_on_another_server_than(&old)) {
            (false, _) => "moved",
            (true, true) => "ask the server",
            (true, false) => "same",
        };
        assert_eq!(old.identity().unwrap().place == new.identity().unwrap().place, verdict == "same");
        verdict
    }

    #[test]
    fn a_setting_is_part_of_the_address_unless_it_is_known_not_to_be() {
        let none = json!({});
        for (kind, settings, expected) in [
            ("pg", json!({"table_name": "other"}), "moved"),
            ("pg", json!({"PG_TABLE_NAME": "other"}), "moved"),
            ("pg", json!({"PG_SCHEMA_NAME": "other"}), "moved"),
            ("cloud", json!({"TF_CLOUD_HOSTNAME": "tfe.example"}), "moved"),
            ("s3", json!({"of_a_later_engine": "x"}), "moved"),
            ("artifactory", json!({"subpath": "x"}), "moved"),
            ("pg", json!({"PGPORT": "5433"}), "ask the server"),
            ("consul", json!({"datacenter": "west"}), "ask the server"),
            ("consul", json!({"CONSUL_NAMESPACE": "team"}), "ask the server"),
            ("azurerm", json!({"ARM_ENVIRONMENT": "china"}), "ask the server"),
            ("gcs", json!({"storage_custom_endpoint": "http://other"}), "ask the server"),
            ("kubernetes", json!({"KUBE_HOST": "https://other"}), "ask the server"),
            ("oci", json!({"region": "other"}), "ask the server"),
            ("s3", json!({"endpoints": {"s3": "http://other"}}), "ask the server"),
            ("http", json!({"headers": {"X-Tenant": "other"}}), "ask the server"),
            ("pg", json!({"table_name": "states", "index_name": "i", "PGPASSWORD": "p"}), "same"),
            (
                "s3",
                json!({"endpoints": {"dynamodb": "http://locks"}, "use_lockfile": true, "token": "t"}),
                "same",
            ),
            ("s3", json!({"of_a_later_engine": null, "later_timeout": 3}), "same"),
            (
                "http",
                json!({"headers": {"Authorization": "t"}, "lock_address": "x", "password": "p"}),
                "same",
            ),
            ("http", json!({"AWS_ENDPOINT_URL": "http://for-a-provider"}), "same"),
            ("azurerm", json!({"sas_token": "t", "timeout_seconds": 9}), "same"),
        ] {
            assert_eq!(compare(kind, &none, &settings), expected, "{kind}: {settings}");
        }
    }

    #[test]
    fn a_login_inside_a_setting_is_no_part_of_the_address() {
        for (kind, name, old, new, expected) in [
            ("pg", "conn_str", "postgres://u:a@db/x", "postgres://u:b@db/x?connect_timeout=9", "same"),
            ("pg", "conn_str", "host=db password=a", "host=db password='b c'", "same"),
            ("pg", "conn_str", "postgres://u:a@db/x", "postgres://u:a@db/y", "ask the server"),
            ("http", "address", "http://a@host/s?token=a", "http://b:c@host/s?token=b", "same"),
            ("http", "address", "http://host/s?name=a", "http://host/s?name=b", "ask the server"),
            ("http", "address", "http://host/a", "http://host/b", "moved"),
        ] {
            assert_eq!(compare(kind, &json!({name: old}), &json!({name: new})), expected, "{new}");
        }
        assert_eq!(compare("pg", &json!({"table_name": "t"}), &json!({"PG_TABLE_NAME": "t"})), "same");
    }

    #[test]
    fn a_place_is_named_without_its_secrets() {
        let http = json!({"address": "https://hunter2:hunter2@host/s?k=hunter2", "password": "hunter2", "new": "hunter2"});
        assert_eq!(
            place("http", &http).to_string(),
            r#"the http backend (address = "https://host/s", new is set)"#
        );
        let pg = json!({"conn_str": "password=hunter2", "table_name": "t"});
        assert_eq!(place("pg", &pg).to_string(), r#"the pg backend (table_name = "t")"#);
    }

    #[test]
    fn a_place_that_was_stored_without_its_whole_address_has_not_moved_and_keeps_its_claim() {
        let hash = |text: &str| BlobId::of(text.as_bytes());
        let server = hash(&format!(r#"[null,null,"postgres://db"{}]"#, ",null".repeat(12)));
        let stored = json!({"remote": {"kind": "pg", "workspace": null, "addressing": {"schema_name": "s"}, "server": server}});
        let stored: StatePlace = serde_json::from_value(stored).unwrap();
        let now = place("pg", &json!({"conn_str": "postgres://db", "schema_name": "s", "table_name": "t"}));
        assert!(now.is_same_state(&stored) && !now.may_be_on_another_server_than(&stored));
        assert!(now.cannot_be_compared_with(&stored) && !now.cannot_be_compared_with(&now));

        let claim = hash(&format!(r#"[["pg",null,{{"schema_name":"s"}}],"{}"]"#, server.0));
        assert_eq!(
            [stored.identity().unwrap().place, now.identity().unwrap().partial],
            [claim.clone(), claim]
        );
    }

    #[test]
    fn a_note_that_cannot_be_read_is_an_error() {
        for note in ["", "{", r#"{"backend": "hunter2"}"#, r#"{"backend": {}}"#, r#"{"state_store": {}}"#] {
            assert!(!read(note, &Json::Null).err().expect(note).to_string().contains("hunter2"));
        }
        let folder = tempfile::tempdir().unwrap();
        let after_init = || StatePlace::after_init(folder.path(), folder.path(), None, |_| None);
        assert!(after_init().unwrap() == StatePlace::default());
        fs::create_dir_all(folder.path().join(BACKEND_NOTE)).unwrap();
        assert!(after_init().is_err());
    }
}
