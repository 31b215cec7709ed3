//! `flags_override`: more flags for the engine, each given to the commands that take it.

use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, Value, suggestion};
use crate::plugin::fields::{Fields, as_text};

const WALKING: &[&str] = &["plan", "apply", "destroy", "refresh", "import"];
const LOCKING: &[&str] = &["init", "plan", "apply", "destroy", "refresh", "import"];

/// Each flag, with the commands that get it. Those with none become settings, or are always given.
const KNOWN: &[(&str, &[&str])] = &[
    ("parallelism", WALKING),
    ("compact-warnings", WALKING),
    ("lock", LOCKING),
    ("lock-timeout", LOCKING),
    ("ignore-remote-version", &["init", "import"]),
    ("get", &["init"]),
    ("lockfile", &["init"]),
    ("plugin-dir", &["init"]),
    ("reconfigure", &["init"]),
    ("target", &[]),
    ("var-file", &[]),
    ("refresh", &[]),
    ("upgrade", &[]),
    ("no-color", &[]),
    ("auto-approve", &[]),
];

/// What would put a secret among the arguments, or has a safer way.
const INSTEAD: &[(&str, &str)] = &[
    ("var", "use `variables`"),
    ("backend-config", "use `backend.options` or `backend.config_file`"),
    ("replace", "use `kedge plan --replace`"),
    ("migrate-state", "use the `migrate_state` workflow"),
    ("force-copy", "use the `migrate_state` workflow"),
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
}

impl Flag {
    /// An item is `compact_warnings`, `{parallelism: 2}` or `-lock=false`.
    pub fn read_all(config: &Fields) -> Result<Vec<Self>> {
        let Some(list) = config.value("flags_override") else { return Ok(Vec::new()) };
        let items = list.as_list().ok_or_else(|| config.error("flags_override", "must be a list"))?;
        let mut flags = Vec::new();
        for item in items.iter().filter(|item| item.is_known()) {
            if list.secret || item.holds_secret() {
                return Err(config
                    .error("flags_override", "holds a secret, and any user can read a process's arguments"));
            }
            for (name, value) in pairs(item) {
                let flag = Self { name: name.trim().trim_start_matches('-').replace('_', "-"), value };
                flag.check().map_err(|error| error.at(item.span.as_ref(), "this flag"))?;
                flags.push(flag);
            }
        }
        Ok(flags)
    }

    pub fn is_on(&self) -> bool {
        self.value.as_deref() != Some("false")
    }

    pub fn argument_for(&self, command: &str) -> Option<String> {
        let is_taken = KNOWN.iter().any(|(name, commands)| *name == self.name && commands.contains(&command));
        is_taken.then(|| {
            format!(
                "-{}{}",
                self.name,
                self.value.as_ref().map(|value| format!("={value}")).unwrap_or_default()
            )
        })
    }

    fn check(&self) -> Result<()> {
        let name = self.name.as_str();
        let needs_value =
            ["target", "var-file", "parallelism", "lock-timeout", "lockfile", "plugin-dir"].contains(&name);
        let (problem, help) = match INSTEAD.iter().find(|(refused, _)| *refused == name) {
            Some((_, instead)) => ("is not supported", instead.to_string()),
            None if needs_value && self.value.is_none() => {
                ("needs a value", format!("write `{{{name}: VALUE}}`"))
            }
            None if name == "input" && !self.is_on() => return Ok(()),
            None if KNOWN.iter().any(|(known, _)| *known == name) => return Ok(()),
            None => {
                let known = suggestion(name, KNOWN.iter().map(|(known, _)| *known), "flags");
                (
                    "is not supported",
                    format!(
                        "{known}; for any other, set `TF_CLI_ARGS_apply` and its like in `environment_variables`"
                    ),
                )
            }
        };
        Err(Error::new(format!("`-{name}` in `flags_override` {problem}")).help(help))
    }
}

fn pairs(item: &Value) -> Vec<(String, Option<String>)> {
    match item.as_map() {
        Some(entries) => {
            entries.iter().map(|(name, value)| (name.text.clone(), Some(as_text(value)))).collect()
        }
        None => {
            let text = as_text(item);
            vec![
                text.split_once('=')
                    .map_or((text.clone(), None), |(name, value)| (name.to_owned(), Some(value.to_owned()))),
            ]
        }
    }
}
