//! The parts of `show -json` that kedge uses. The whole has the state up to four times over.

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::model::{Error, Result, from_deep_json};
use crate::plugin::terraform::state::Mode;

/// Within one major version of the format, the engines only add keys.
const KNOWN_MAJOR_VERSIONS: [&str; 2] = ["0", "1"];

#[derive(Deserialize)]
pub struct PlanDocument {
    pub(super) format_version: String,
    #[serde(default)]
    pub(super) resource_changes: Vec<ResourceChange>,
    #[serde(default)]
    pub(super) output_changes: IndexMap<String, OutputChange>,
    #[serde(default)]
    pub(super) action_invocations: Vec<Invocation>,
    #[serde(default)]
    pub(super) checks: Vec<Check>,
    #[serde(default)]
    pub(super) prior_state: Prior,
    #[serde(default)]
    pub(super) relevant_attributes: Vec<Relevant>,
    #[serde(default)]
    deferred_changes: Vec<IgnoredAny>,
    #[serde(default)]
    deferred_action_invocations: Vec<IgnoredAny>,
    #[serde(default)]
    errored: bool,
}

impl PlanDocument {
    /// A form that kedge does not know is an error, and never a plan with no changes.
    pub fn read(json: &[u8]) -> Result<Self> {
        Self::read_partial(json).and_then(|document| match document.errored {
            true => Err(Error::new("the engine did not finish the plan")),
            false => Ok(document),
        })
    }

    /// This also takes a plan that the engine did not finish.
    pub fn read_partial(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: String,
        }

        let document = from_deep_json::<Self>(json);
        let version = match &document {
            Ok(document) => Some(document.format_version.clone()),
            Err(_) => serde_json::from_slice::<Header>(json).ok().map(|header| header.format_version),
        };
        let is_known = |version: &str| {
            version.split('.').next().is_some_and(|major| KNOWN_MAJOR_VERSIONS.contains(&major))
        };
        let objection = match (version.filter(|version| !is_known(version)), document) {
            (Some(version), _) => format!("its format version is {version}"),
            (_, Err(error)) => error.to_string(),
            (_, Ok(document)) if !document.deferred_changes.is_empty() => {
                "it has `deferred_changes`".to_owned()
            }
            (_, Ok(document)) if !document.deferred_action_invocations.is_empty() => {
                "it has `deferred_action_invocations`".to_owned()
            }
            (_, Ok(document)) => return Ok(document),
        };
        Err(Error::new(format!("the plan has a form that kedge does not know: {objection}"))
            .help("use an older engine, or upgrade kedge"))
    }

    /// Whether an output, or a part of one, gets another value that is known already, as from a data source.
    pub fn changes_a_known_output(&self) -> bool {
        self.output_changes
            .values()
            .any(|output| output.changes() && differs(&output.before, &output.after, &output.after_unknown))
    }
}

/// `unknown` has the shape of `after`, with `true` where that is not known yet.
fn differs(before: &Json, after: &Json, unknown: &Json) -> bool {
    match (before, after) {
        _ if *unknown == true => false,
        (Json::Array(old), Json::Array(new)) => {
            old.len() != new.len() || (0..new.len()).any(|at| differs(&old[at], &new[at], &unknown[at]))
        }
        (Json::Object(old), Json::Object(new)) => {
            old.keys().chain(new.keys()).any(|key| differs(&before[key], &after[key], &unknown[key]))
        }
        _ => before != after,
    }
}

#[derive(Deserialize)]
pub(super) struct OutputChange {
    actions: Vec<String>,
    #[serde(default)]
    before: Json,
    #[serde(default)]
    after: Json,
    #[serde(default)]
    after_unknown: Json,
}

impl OutputChange {
    pub fn changes(&self) -> bool {
        self.actions != ["no-op"]
    }
}

/// One run of an `action` block.
#[derive(Deserialize)]
pub(super) struct Invocation {
    pub address: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub lifecycle_action_trigger: Option<Trigger>,
    /// Its settings, with their marks.
    #[serde(flatten)]
    pub rest: Json,
}

#[derive(Deserialize)]
pub(super) struct Trigger {
    pub triggering_resource_address: String,
}

#[derive(Deserialize)]
pub(super) struct Check {
    #[serde(default)]
    pub instances: Vec<CheckResult>,
}

#[derive(Deserialize)]
pub(super) struct CheckResult {
    pub address: CheckAddress,
    pub status: CheckStatus,
    #[serde(default)]
    pub problems: Vec<Problem>,
}

#[derive(Deserialize)]
pub(super) struct CheckAddress {
    pub to_display: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

#[derive(Deserialize)]
pub(super) struct Problem {
    pub message: String,
}

#[derive(Deserialize)]
pub(super) struct Relevant {
    pub resource: String,
}

/// A state, its `values`, or one of its modules.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Prior {
    #[serde(alias = "root_module")]
    values: Option<Box<Prior>>,
    child_modules: Vec<Prior>,
    resources: Vec<PriorResource>,
}

#[derive(Deserialize)]
struct PriorResource {
    address: String,
}

impl Prior {
    pub fn addresses(self) -> Vec<String> {
        let inner = self.values.map(|values| *values).into_iter().chain(self.child_modules);
        self.resources
            .into_iter()
            .map(|resource| resource.address)
            .chain(inner.flat_map(Self::addresses))
            .collect()
    }
}

#[derive(Deserialize)]
pub(super) struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    #[serde(default)]
    pub module_address: String,
    pub mode: Mode,
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub index: Json,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    #[serde(deserialize_with = "without_idle_values")]
    pub change: Json,
}

/// One that does nothing loses its values as it is read: together they are the state twice over.
fn without_idle_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
    let mut change = serde_json::Map::deserialize(deserializer)?;
    let is_names = |actions: &Vec<Json>| !actions.is_empty() && actions.iter().all(Json::is_string);
    if !change.get("actions").and_then(Json::as_array).is_some_and(is_names) {
        return Err(serde::de::Error::custom("a change has no list of `actions`"));
    }
    if do_nothing(&change["actions"]) {
        change.retain(|key, _| key == "actions" || key == "importing");
    }
    Ok(change.into())
}

/// Reading a data source and opening an ephemeral resource change nothing.
pub(super) fn do_nothing(actions: &Json) -> bool {
    let is_idle =
        |action: &Json| matches!(action.as_str(), Some("no-op" | "read" | "open" | "renew" | "close"));
    actions.as_array().into_iter().flatten().all(is_idle)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_known_parts_of_an_output_are_compared() {
        let (before, unknown) =
            (json!({"v": ["one", "then"], "at": "then"}), json!({"v": [false, true], "at": true}));
        assert!(!differs(&before, &json!({"v": ["one", null]}), &unknown));
        assert!(differs(&before, &json!({"v": ["two", null]}), &unknown));
        assert!(!differs(&before, &Json::Null, &json!(true)));
    }

    #[test]
    fn a_form_that_is_not_known_is_named() {
        let with_change = |mode: &str, change: Json| {
            let resource =
                json!({"address": "t.n", "mode": mode, "type": "t", "name": "n", "change": change});
            json!({"format_version": "1.2", "resource_changes": [resource]})
        };
        let read = |plan: &Json| {
            PlanDocument::read(plan.to_string().as_bytes()).map(drop).map_err(|error| error.to_string())
        };
        assert_eq!(read(&with_change("managed", json!({"actions": ["create"]}))), Ok(()));
        assert_eq!(read(&json!({"format_version": "1.9", "a_later_key": 1})), Ok(()));
        for (plan, named) in [
            (json!({"format_version": "2.0"}), "its format version is 2.0"),
            (json!({"format_version": "2.0", "resource_changes": {}}), "its format version is 2.0"),
            (json!({"encrypted_data": "AA=="}), "missing field `format_version`"),
            (json!({"format_version": "1.2", "deferred_changes": [{}]}), "`deferred_changes`"),
            (json!({"format_version": "1.2", "errored": true}), "did not finish"),
            (with_change("virtual", json!({"actions": ["create"]})), "unknown variant `virtual`"),
            (with_change("managed", json!({"action": "create"})), "no list of `actions`"),
        ] {
            assert!(read(&plan).is_err_and(|said| said.contains(named)), "{plan}");
        }
    }
}
