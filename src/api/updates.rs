//! Deployment updates as Cloudify's REST API has them. One is an execution here, and has that execution's id.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Object, Owner, Time, USUAL_VISIBILITY};
use crate::blueprint::{Node, Topology};
use crate::model::{ExecutionStatus, Reveal, without_marks};
use crate::store::Execution;

pub const WORKFLOW: &str = "update";

/// A request for an update. It never heals, and statuses are current, so the last two add nothing.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StartUpdate {
    pub blueprint_id: Option<String>,
    pub workflow_id: Option<String>,
    pub inputs: Object,
    pub reinstall_list: Vec<String>,
    pub preview: bool,
    pub skip_install: bool,
    pub skip_uninstall: bool,
    pub skip_reinstall: bool,
    pub skip_drift_check: bool,
    pub force_reinstall: bool,
    pub ignore_failure: bool,
    pub install_first: bool,
    pub auto_correct_types: bool,
    pub force: bool,
    pub allow_protected: bool,
    pub rollback_on_failure: bool,
    pub runtime_only_evaluation: bool,
    /// With `false`, a blueprint that has another version of a plugin is refused.
    pub update_plugins: Option<bool>,
    pub skip_heal: bool,
    pub reevaluate_active_statuses: bool,
}

/// An update as it is listed.
#[derive(Serialize, JsonSchema)]
pub struct UpdateSummary {
    pub id: String,
    pub deployment_id: String,
    pub execution_id: String,
    pub state: &'static str,
    pub created_at: Time,
    #[serde(flatten)]
    pub owner: Owner,
    pub old_blueprint_id: Option<String>,
    pub new_blueprint_id: Option<String>,
}

/// An update, with what it changes.
#[derive(Serialize, JsonSchema)]
pub struct Update {
    #[serde(flatten)]
    pub summary: UpdateSummary,
    pub old_inputs: Option<Json>,
    pub new_inputs: Option<Json>,
    pub steps: Vec<Step>,
    pub recursive_dependencies: Option<Vec<Json>>,
    /// The plan that a preview has saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_id: Option<String>,
}

/// What an update does to one node.
#[derive(Serialize, JsonSchema)]
pub struct Step {
    pub action: &'static str,
    pub entity_type: &'static str,
    pub entity_id: Vec<String>,
}

impl UpdateSummary {
    pub fn new(execution: &Execution, [old_blueprint_id, new_blueprint_id]: [Option<String>; 2]) -> Self {
        Self {
            id: execution.id.clone(),
            deployment_id: execution.deployment_id.clone(),
            execution_id: execution.id.clone(),
            state: match execution.status {
                ExecutionStatus::Terminated => "successful",
                status if status.is_active() => "updating",
                status => status.shown(),
            },
            created_at: Time(execution.created_at),
            owner: Owner::new(USUAL_VISIBILITY, &execution.created_by),
            old_blueprint_id,
            new_blueprint_id,
        }
    }
}

impl Update {
    /// The steps are those that the two definitions tell of. Only a preview has asked the engine.
    pub fn new(
        summary: UpdateSummary,
        old: Option<&Topology>,
        new: Option<&Topology>,
        reveal: Reveal,
    ) -> Self {
        let steps = old.zip(new).map(|(old, new)| Step::between(old, new)).unwrap_or_default();
        let [old_inputs, new_inputs] =
            [old, new].map(|topology| topology.map(|own| own.inputs.to_json(reveal)));
        Self { summary, old_inputs, new_inputs, steps, recursive_dependencies: None, plan_id: None }
    }
}

impl Step {
    pub fn between(old: &Topology, new: &Topology) -> Vec<Self> {
        let nodes = |topology: &Topology| -> IndexMap<String, Json> {
            let kept = topology.nodes.values().filter(|node| !node.is_removed);
            kept.map(|node: &Node| {
                (
                    node.id.clone(),
                    without_marks(json!([node.type_hierarchy, node.properties, node.operations])),
                )
            })
            .collect()
        };
        let (before, after) = (nodes(old), nodes(new));
        let removed = before.keys().filter(|id| !after.contains_key(*id)).map(|id| Self::new("remove", id));
        let others = after.iter().filter_map(|(id, node)| match before.get(id) {
            None => Some(Self::new("add", id)),
            Some(was) => (was != node).then(|| Self::new("update", id)),
        });
        removed.chain(others).collect()
    }

    pub fn new(action: &'static str, node_id: &str) -> Self {
        Self { action, entity_type: "node", entity_id: vec!["nodes".to_owned(), node_id.to_owned()] }
    }
}
