//! Saved plans: making, reading, deciding on and applying them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Time, word};
use crate::model::{self, Difference, Reveal};
use crate::store::{self, ChangedSetting, SettingKind, StoredPlan};

/// A request for a plan. Each of `targets` and `replace` is written as NODE:ADDRESS.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["deployment_id"]))]
pub struct CreatePlan {
    pub deployment_id: String,
    pub inputs: Object,
    pub blueprint_id: Option<String>,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub destroy: bool,
    pub install_first: bool,
    pub force: bool,
    pub allow_protected: bool,
}

/// A request to approve or reject a plan.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Decide {
    pub comment: Option<String>,
}

/// A request to apply a plan.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ApplyPlan {
    pub force: bool,
    pub allow_protected: bool,
    pub rollback_on_failure: bool,
}

/// The parameter that unmasks secrets, for a route that answers with a file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Unmask {
    pub _reveal: bool,
}

/// A saved plan.
#[derive(Serialize, JsonSchema)]
pub struct Plan {
    pub id: String,
    pub deployment_id: String,
    pub status: &'static str,
    pub workflow_id: String,
    pub blueprint_id: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// The sum of the previews of deferred nodes, which the other counts leave out.
    pub previewed: Counts,
    /// What the saved plans and the previews destroy together.
    pub may_destroy: usize,
    pub nodes: Vec<PlannedNode>,
    pub inputs: Vec<ValueChange>,
    pub settings: Vec<SettingChange>,
    pub notes: Vec<String>,
    pub follows: Option<String>,
    pub followed_by: Option<String>,
    pub stale_because: Vec<String>,
    pub planned_by: Option<String>,
    pub execution_id: Option<String>,
    pub created_by: String,
    pub created_at: Time,
    pub allow_protected_by: Vec<String>,
    pub approvals: Vec<Approval>,
    pub approved_by: Option<String>,
    pub approved_at: Option<Time>,
    pub rejected_by: Option<String>,
    pub rejected_at: Option<Time>,
    pub comment: Option<String>,
}

/// How many resources a plan affects. A replacement is one to add and one to destroy.
#[derive(Serialize, JsonSchema)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub r#move: usize,
    pub import: usize,
    pub forget: usize,
    pub invoke: usize,
}

/// What a plan does to one instance.
#[derive(Serialize, JsonSchema)]
pub struct PlannedNode {
    pub node_id: String,
    pub node_instance_id: String,
    pub status: String,
    #[serde(flatten)]
    pub counts: Counts,
    pub upgrades: Vec<Upgrade>,
    pub reason: Option<String>,
    pub operations: Vec<String>,
    pub protected: Vec<String>,
    /// The values from other nodes that the plan changes for this one.
    pub upstream_changes: Vec<String>,
    /// This is null unless the node is deferred and a preview could be made.
    pub preview: Option<Preview>,
    /// This says why a deferred node has no preview.
    pub no_preview_because: Option<String>,
}

/// What a deferred node is expected to do. It is planned again at its turn.
#[derive(Serialize, JsonSchema)]
pub struct Preview {
    #[serde(flatten)]
    pub counts: Counts,
    pub complete: bool,
    pub incomplete_because: Vec<String>,
    /// The resources that the engine did not get to.
    pub missing: Vec<String>,
}

/// A provider, or the engine, that changes version.
#[derive(Serialize, JsonSchema)]
pub struct Upgrade {
    pub name: String,
    pub before: String,
    pub after: String,
}

/// An input, or a part of one, that changes.
#[derive(Serialize, JsonSchema)]
pub struct ValueChange {
    pub name: String,
    pub before: Json,
    pub after: Json,
}

/// A setting that changes. A guard is one that stops a run or narrows what is looked at.
#[derive(Serialize, JsonSchema)]
pub struct SettingChange {
    #[serde(flatten)]
    pub change: ValueChange,
    pub node_id: Option<String>,
    pub is_guard: bool,
}

/// Who has approved a plan.
#[derive(Serialize, JsonSchema)]
pub struct Approval {
    pub by: String,
    pub at: Time,
    pub comment: Option<String>,
}

/// One node's part of a plan's diff. A line starts with `+`, `-`, `!` or a space.
#[derive(Serialize, JsonSchema)]
pub struct PlanDiff {
    pub name: String,
    /// Whether it is the preview of a deferred node, and no saved plan.
    pub is_preview: bool,
    pub lines: Vec<String>,
}

impl Plan {
    pub fn new(plan: &StoredPlan, reveal: Reveal) -> Self {
        let details = &plan.details;
        let value = |Difference { path, before, after }: &Difference| ValueChange {
            name: path.clone(),
            before: before.to_json(reveal),
            after: after.to_json(reveal),
        };
        let setting = |ChangedSetting { node_id, kind, difference }: &ChangedSetting| SettingChange {
            change: value(difference),
            node_id: node_id.clone(),
            is_guard: *kind == SettingKind::Guard,
        };
        let approvals = details.approvals().map(|own| Approval {
            by: own.by.clone(),
            at: Time(own.at),
            comment: own.comment.clone(),
        });
        let (approved, rejected) = (details.approved.as_ref(), details.rejected.as_ref());
        Self {
            id: plan.id.clone(),
            deployment_id: plan.deployment_id.clone(),
            status: plan.status.word(),
            workflow_id: details.workflow_id.clone(),
            blueprint_id: details.blueprint_id.clone(),
            counts: details.nodes.iter().map(store::PlannedNode::counts).sum::<model::Counts>().into(),
            previewed: details
                .nodes
                .iter()
                .filter_map(|node| Some(node.speculative()?.counts))
                .sum::<model::Counts>()
                .into(),
            may_destroy: details.nodes.iter().map(|node| node.expected_counts().destroy).sum(),
            nodes: details.nodes.iter().map(PlannedNode::from).collect(),
            inputs: details.inputs.iter().map(value).collect(),
            settings: details.settings.iter().map(setting).collect(),
            notes: details.notes.clone(),
            follows: details.follows.clone(),
            followed_by: details.followed_by.clone(),
            stale_because: details.stale_because.clone(),
            planned_by: details.planned_by.clone(),
            execution_id: plan.execution_id.clone(),
            created_by: details.created_by.clone(),
            created_at: Time(plan.created_at),
            allow_protected_by: details.allow_protected_by.clone(),
            approvals: approvals.collect(),
            approved_by: approved.map(|decision| decision.by.clone()),
            approved_at: approved.map(|decision| Time(decision.at)),
            rejected_by: rejected.map(|decision| decision.by.clone()),
            rejected_at: rejected.map(|decision| Time(decision.at)),
            comment: rejected.or(approved).and_then(|decision| decision.comment.clone()),
        }
    }
}

impl From<&store::PlannedNode> for PlannedNode {
    fn from(node: &store::PlannedNode) -> Self {
        let upgrades = node.previews().flat_map(|preview| preview.upgrades.clone());
        let reads = node.previews().flat_map(|preview| &preview.changed_reads).map(|read| read.what.clone());
        Self {
            node_id: node.node_id.clone(),
            node_instance_id: node.instance_id.clone(),
            status: word(node.outcome()),
            counts: node.counts().into(),
            upgrades: upgrades
                .map(|model::Upgrade { name, before, after }| Upgrade { name, before, after })
                .collect(),
            reason: node.previews().find_map(|preview| preview.reason.clone()),
            operations: node.tasks.iter().map(|task| task.operation.clone()).collect(),
            protected: node.previews().flat_map(|preview| preview.protected.clone()).collect(),
            upstream_changes: reads.collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            preview: node.speculative().map(|plan| Preview {
                counts: plan.counts.into(),
                complete: plan.doubts.is_empty(),
                incomplete_because: plan.doubts.clone(),
                missing: plan.missing.clone(),
            }),
            no_preview_because: node.previews().find_map(|preview| preview.obstacle.clone()),
        }
    }
}

impl From<model::Counts> for Counts {
    fn from(model::Counts { add, change, destroy, r#move, import, forget, invoke }: model::Counts) -> Self {
        Self { add, change, destroy, r#move, import, forget, invoke }
    }
}
