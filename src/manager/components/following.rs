//! Holds a Component's deployment to its part of the plan that the parent applies.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Component;
use super::blueprint::PinnedBlueprint;
use super::planning::blobs_in;
use super::record::read;
use crate::manager::Started;
use crate::manager::changes::{InstanceIds, Planned};
use crate::manager::runner::RunKind;
use crate::model::{DeploymentKey, Request, Result};
use crate::store::{Decision, PlanStatus, PlannedNode, StoredPlan};

/// What a Component's preview saves. It is stored as JSON: a field may be added, but never renamed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Saved {
    pub blueprint: Option<PinnedBlueprint>,
    pub instances: InstanceIds,
    /// This is None if the deployment was not there yet.
    pub made_on: Option<DeploymentKey>,
}

/// What one operation of a Component is told of the plan that is being applied.
#[derive(Serialize, Deserialize)]
pub(super) struct ChildPlan {
    pub id: String,
    pub saved: Saved,
    created_by: String,
    approved: Option<Decision>,
    is_strict: bool,
    is_resumed: bool,
    nodes: Vec<PlannedNode>,
}

impl ChildPlan {
    pub fn of(request: &Request) -> Result<Option<Self>> {
        read(request.options.child_plan.as_ref())
    }
}

/// The part for the task with this key. One that has no preview, such as `create`, gets what the next one has saved.
pub fn part_of_plan(plan: &StoredPlan, key: &str, is_strict: bool) -> Result<Json> {
    let details = &plan.details;
    let own = details.nodes.iter().find(|node| node.tasks.iter().any(|task| task.key == key));
    let from_here = own.into_iter().flat_map(|node| &node.tasks).skip_while(|task| task.key != key);
    let saved = from_here.filter_map(|task| task.preview.as_ref()).next().and_then(|own| own.saved.as_ref());
    let inside = details.nodes.iter().filter(|node| node.within.first().is_some_and(|first| first == key));
    Ok(json!(ChildPlan {
        id: plan.id.clone(),
        saved: read(saved)?.unwrap_or_default(),
        created_by: details.created_by.clone(),
        approved: details.approved.clone(),
        is_strict,
        is_resumed: plan.execution_id.is_some(),
        nodes: inside.map(|node| PlannedNode { within: node.within[1..].to_vec(), ..node.clone() }).collect(),
    }))
}

impl Component<'_> {
    /// A plan's tasks are known by the ids of their instances.
    pub(super) fn planned_instances(&self) -> InstanceIds {
        self.plan.as_ref().map(|plan| plan.saved.instances.clone()).unwrap_or_default()
    }

    /// Stores the child's part as a plan of its own, so that it is applied and resumed like any other.
    pub(super) fn held_to_plan(&self, mut started: Started) -> Result<Started> {
        let child = started.deployment().stored.clone();
        // The parent's approval does not count for a deployment that is not its own.
        let has_own_approver = child.details.require_approval && self.record.link.is_some();
        let part = self.plan.as_ref().filter(|_| !has_own_approver && started.run_kind == RunKind::Change);
        let Some(part) = part else { return Ok(started) };
        let mut nodes = part.nodes.clone();
        for node in &mut nodes {
            for (id, prefix) in
                [(&mut node.node_id, &self.node().id), (&mut node.instance_id, &self.request.instance_id)]
            {
                *id = id.strip_prefix(&format!("{prefix}/")).unwrap_or(id).to_owned();
            }
            // An engine's plan fits only the folder and the state that it was made with. Without it, the node is
            // planned again, and may do no more than that one showed.
            if part.is_resumed || part.saved.made_on != Some(child.key) {
                for preview in node.tasks.iter_mut().flat_map(|task| &mut task.preview) {
                    preview.expired_diff =
                        preview.documents.take().map(|own| own.diff).or(preview.expired_diff.take());
                }
            }
        }
        let store = &self.manager.store;
        store.share_blobs(self.request.deployment, child.key, &blobs_in(&json!(nodes)))?;
        started.change.spec.is_held_to_plan = part.is_strict;
        let notes = vec![format!("It is part of plan {} of `{}`", part.id, self.request.deployment_id)];
        let planned = Planned { nodes, notes, settings: Vec::new() };
        let mut plan =
            self.manager.plans().new_plan(&started.change, planned, Vec::new(), &part.created_by)?;
        plan.details.approved.clone_from(&part.approved);
        plan.status = if part.approved.is_some() { PlanStatus::Approved } else { PlanStatus::Pending };
        store.add_plan(&plan, &started.change.spec)?;
        started.change.plan = Some(plan);
        Ok(started)
    }

    /// One that its execution has not begun to apply must not wait to be applied by itself.
    pub(super) fn drop_unused_plan(&self, id: &str) -> Result<()> {
        match self.manager.store.saved_plan(id)? {
            Some(plan) if plan.execution_id.is_none() => self.manager.store.delete_plan(id),
            _ => Ok(()),
        }
    }
}
