//! Where a Module is told to keep its state: its backend and its workspace.

use serde::{Deserialize, Serialize};

use super::settings::{Values, checked_environment};
use crate::model::{Error, Map, Result, Value};
use crate::plugin::fields::{Fields, as_text};

/// These run the engine on a server, which keeps its plans and names its workspaces itself.
pub const HOSTED_BACKENDS: [&str; 2] = ["remote", "cloud"];

/// Stands in for the blueprint's settings after `migrate_state`, or a rollback to before it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// As `resource_config.backend`.
    pub backend: Map,
    /// None leaves the blueprint's.
    pub workspace: Option<String>,
}

/// The `backend` that holds, checked.
pub fn backend_of(config: &Fields, placement: Option<&Placement>) -> Result<Fields> {
    let backend = match placement {
        Some(placement) => {
            Fields::of(&Map::from_iter([("backend", placement.backend.clone().into())])).section("backend")
        }
        None => config.section("backend"),
    }?;
    backend.allow_only(&["name", "options", "credentials", "config_file"])?;
    checked_environment(&backend, "credentials").map(|_| backend)
}

/// After a migration the blueprint's stay too, since a provider may be using them.
pub fn backend_logins(config: &Fields, placement: Option<&Placement>) -> Result<Map> {
    let mut logins = backend_of(config, None)?.map("credentials")?;
    logins.extend(backend_of(config, placement)?.map("credentials")?);
    logins.values_mut().for_each(|login| login.secret = true);
    Ok(logins)
}

/// None for the default one.
pub fn workspace_of(
    config: &Fields,
    placement: Option<&Placement>,
    environment: &Map,
) -> Result<Option<String>> {
    let set = placement.and_then(|placement| placement.workspace.clone()).or(config.text("workspace")?);
    let in_environment =
        environment.get("TF_WORKSPACE").filter(|name| name.is_known() && !name.is_null()).map(as_text);
    if let (Some(set), Some(other)) = (&set, &in_environment)
        && set != other
    {
        return Err(config
            .error("workspace", "differs from `TF_WORKSPACE` in `environment_variables`")
            .help("remove one"));
    }
    let is_plain = |name: &str| {
        name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && !name.starts_with('.')
    };
    if set.as_deref().is_some_and(|name| !is_plain(name)) {
        return Err(config.error("workspace", "may hold only letters, digits, `-`, `_` and `.`"));
    }
    Ok(set.filter(|name| name != "default"))
}

impl Values {
    /// By the setting, or by the environment.
    pub fn workspace(&self) -> Option<String> {
        let named = self.environment.get("TF_WORKSPACE").filter(|name| !name.is_null()).map(as_text);
        self.workspace.clone().or(named).filter(|name| !name.is_empty() && name != "default")
    }

    /// Whether the settings say the same of where the state is. The module may still say otherwise.
    pub fn is_placed_as(&self, other: &Self) -> bool {
        (&self.backend_name, &self.backend_options, &self.backend_config, self.workspace())
            == (&other.backend_name, &other.backend_options, &other.backend_config, other.workspace())
    }

    /// What cannot work with a backend of this kind, which is `local` if there is none.
    pub fn check_suits_backend(&self, kind: &str) -> Result<()> {
        if self.workspace.is_some() && HOSTED_BACKENDS.contains(&kind) {
            return Err(Error::new(format!("`workspace` is not supported with the `{kind}` backend"))
                .help("name the workspace in the backend's `workspaces` block"));
        }
        if self.skip_state_storage && kind == "local" {
            return Err(Error::new(
                "`skip_state_storage` needs a remote backend, or the state would be lost",
            )
            .help("remove it, or give a `backend`"));
        }
        Ok(())
    }
}

/// A backend's settings as `init` has noted them, without those that are not set.
pub fn backend_in_note(note: Option<&str>) -> Map {
    fn without_nulls(value: &mut Value) {
        if let Some(entries) = value.as_map() {
            *value =
                entries.clone().into_iter().filter(|(_, entry)| !entry.is_null()).collect::<Map>().into();
        }
        value.children_mut().for_each(without_nulls);
    }
    let note: serde_json::Value = note.and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default();
    let mut options = Value::from(note["backend"]["config"].clone());
    without_nulls(&mut options);
    Map::from_iter([
        ("name", note["backend"]["type"].as_str().unwrap_or("local").into()),
        ("options", options),
    ])
}
