//! Saved plans: reading them, deciding on them, and starting to apply one.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Change;
use super::spec::{ChangeSpec, Work};
use super::staleness::{out_of_date, unfinished};
use crate::manager::runner::RunKind;
use crate::manager::{Components, Plans, Start, Started};
use crate::model::{
    BlobId, Context, Error, ErrorKind, ExecutionStatus, Preview, ResourceDiff, Result, Reveal, Value,
    from_deep_json, listing,
};
use crate::plugin;
use crate::store::{
    Decision, Execution, Identified, PlanStatus, PlannedNode, StoredDeployment, StoredPlan, Window,
};
use crate::text::plan::{View, view};

/// This is a user's answer to a plan that waits for a decision.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum PlanVerdict {
    Approve,
    Reject,
}

impl Plans<'_> {
    pub fn list(&self, deployment_id: Option<&str>) -> Result<Vec<StoredPlan>> {
        let deployment = deployment_id.map(|id| self.deployments().get(id)).transpose()?;
        let plans = self.store.saved_plans(deployment.map(|deployment| deployment.key))?;
        plans.into_iter().map(|plan| self.as_it_stands(plan)).collect()
    }

    /// Returns the newest plans first.
    pub fn recent(&self, deployment: Option<&StoredDeployment>, window: Window) -> Result<Vec<StoredPlan>> {
        let plans = self.store.recent_plans(deployment.map(|deployment| deployment.key), window)?;
        plans.into_iter().map(|plan| self.as_it_stands(plan)).collect()
    }

    /// Returns the plans that would change something and can still be applied, newest first.
    pub fn waiting(&self, deployment: Option<&StoredDeployment>, window: Window) -> Result<Vec<StoredPlan>> {
        let plans = self.store.open_plans(deployment.map(|deployment| deployment.key))?.into_iter();
        let plans = plans.filter(|plan| plan.execution_id.is_none() && plan.details.has_changes());
        let plans = plans.map(|plan| self.as_it_stands(plan));
        let current = plans.filter(|plan| plan.as_ref().map_or(true, |plan| plan.status.is_open()));
        current.skip(window.offset).take(window.size).collect()
    }

    /// The plan that it has saved, or the earlier one that it has stopped for.
    pub fn left_by(&self, execution: &Execution) -> Result<Option<StoredPlan>> {
        if execution.status.is_active() {
            return Ok(None);
        }
        let stopped_for =
            execution.error.as_ref().filter(|_| execution.status == ExecutionStatus::AwaitingApproval);
        let plan = self.store.saved_plans(Some(execution.deployment))?.into_iter().rfind(|plan| {
            plan.details.planned_by.as_ref() == Some(&execution.id)
                || stopped_for.is_some_and(|reason| reason.contains(&plan.id))
        });
        plan.map(|plan| self.as_it_stands(plan)).transpose()
    }

    pub fn applied_by(&self, execution: &Execution) -> Result<Option<StoredPlan>> {
        self.store.plan_applied_by(&execution.id)?.map(|plan| self.as_it_stands(plan)).transpose()
    }

    /// The count includes plans that have gone stale unnoticed.
    pub fn count_pending(&self) -> Result<u32> {
        self.store.count_plans(PlanStatus::Pending)
    }

    pub fn get(&self, id: &str) -> Result<StoredPlan> {
        self.as_it_stands(self.stored_plan(id)?)
    }

    /// The resources and outputs that an operation changes.
    pub(in crate::manager) fn diff_of(&self, preview: &Preview) -> Result<Vec<ResourceDiff>> {
        let mut diffs: Vec<ResourceDiff> =
            preview.diff().map_or(Ok(Vec::new()), |blob| self.document(blob))?;
        // Each side is a part of the state, or what the source makes of it.
        diffs.iter_mut().flat_map(|diff| &mut diff.attributes).for_each(|attribute| attribute.restrict());
        Ok(diffs)
    }

    /// The plan as it is shown to people. With `only`, it has the diff of that node alone.
    pub fn view(&self, plan: &StoredPlan, only: Option<&PlannedNode>, reveal: Reveal) -> Result<View> {
        view(plan, only, reveal, |preview| self.diff_of(preview))
    }

    /// `name` is a node, or one of its instances.
    pub fn node<'a>(&self, plan: &'a StoredPlan, name: &str) -> Result<&'a PlannedNode> {
        let nodes = &plan.details.nodes;
        match nodes.iter().filter(|node| node.node_id == name || node.instance_id == name).collect::<Vec<_>>()
            [..]
        {
            [node] => Ok(node),
            [] => Err(Error::not_found(
                "planned node",
                name,
                &nodes.iter().map(|node| &node.node_id).collect::<Vec<_>>(),
            )),
            ref several => Err(Error::new(format!("`{name}` has several instances")).help(format!(
                "name one with `-n`: {}",
                listing(several.iter().map(|node| &node.instance_id))
            ))),
        }
    }

    /// The engine's JSON form of a node's plan.
    pub fn engine_plan(&self, node: &PlannedNode) -> Result<Value> {
        if let Some(documents) = node.previews().find_map(|preview| preview.documents.as_ref()) {
            return self.document(&documents.json);
        }
        let why = node.previews().find_map(|preview| preview.reason.as_deref());
        let why = why.map_or("the engine was not asked, or the plan has expired".to_owned(), |why| {
            format!("it is deferred, as {why}")
        });
        Err(Error::new(format!("`{}` has no engine plan: {why}", node.node_id)))
    }

    /// Whether it is of a Component's deployment, and so is applied only by force.
    pub fn needs_force(&self, plan: &StoredPlan) -> Result<bool> {
        Ok(Components::is_left_to_the_parent(
            &self.deployments().get(&plan.deployment_id)?,
            &plan.details.workflow_id,
        ))
    }

    pub fn may_approve(&self, plan: &StoredPlan) -> Result<bool> {
        Ok(plan.details.created_by != self.user
            || !self.deployments().get(&plan.deployment_id)?.details.separate_approver)
    }

    pub fn decide(&self, id: &str, verdict: PlanVerdict, comment: Option<String>) -> Result<StoredPlan> {
        let (plan, decision) =
            (self.stored_plan(id)?, Decision { by: self.user.clone(), at: Timestamp::now(), comment });
        let id = &plan.id;
        check_is_open(&plan)?;
        if verdict == PlanVerdict::Approve {
            if !self.may_approve(&plan)? {
                return Err(Error::new(format!(
                    "you made plan {id}, and `{}` requires that someone else approves it",
                    plan.deployment_id
                )));
            }
            self.check_is_current(
                &plan,
                &self.deployments().load(&self.deployments().get(&plan.deployment_id)?)?,
            )?;
        }
        let action = if verdict == PlanVerdict::Approve { "plan.approve" } else { "plan.reject" };
        self.audited(action, format!("{}/{id}", plan.deployment_id)).amend_plan(id, |plan| {
            check_is_open(plan)?;
            let details = &mut plan.details;
            let is_repeated = verdict == PlanVerdict::Approve
                && details.approvals().any(|own| {
                    own.by == decision.by && (decision.comment.is_none() || own.comment == decision.comment)
                });
            match verdict {
                PlanVerdict::Reject => {
                    (plan.status, details.rejected) = (PlanStatus::Rejected, Some(decision))
                }
                PlanVerdict::Approve if is_repeated => {}
                PlanVerdict::Approve if details.approved.is_some() => details.later_approvals.push(decision),
                PlanVerdict::Approve => {
                    (plan.status, details.approved) = (PlanStatus::Approved, Some(decision))
                }
            }
            Ok(())
        })
    }

    pub fn start_apply(&self, id: &str, start: &Start) -> Result<Started> {
        let StoredPlan { id, deployment_id, .. } = &self.stored_plan(id)?;
        let stored = self.deployments().get(deployment_id)?;
        let (lock, current) = self.executions().take(&stored, start)?;
        let plan = self.stored_plan(id)?;
        check_is_open(&plan)?;
        self.check_is_current(&plan, &current)?;
        if current.stored.details.require_approval && plan.status != PlanStatus::Approved {
            return Err(Error::new(format!(
                "plan {id} has not been approved, and `{}` requires that",
                stored.id
            ))
            .kind(ErrorKind::NeedsApproval)
            .help(format!("to approve it: kedge plans approve {id}")));
        }
        let mut spec: ChangeSpec = self.store.plan_recipe(id)?;
        let asked = start.spec(Work::Nothing)?;
        spec.force |= asked.force;
        spec.is_held_to_plan = false;
        self.components().check_may_change(&stored, &spec)?;
        // Whoever made the plan cannot lift a protection on behalf of whoever applies it.
        spec.allow_protected = asked.allow_protected;
        if !spec.allow_protected {
            plugin::refuse_protected(&plan.details.protected())?;
        }
        let prepared = self.changes().prepare_change(current, &spec)?;
        self.scopes().check_may_run(&prepared.deployment)?;
        let execution =
            self.executions().new_execution(&prepared.deployment.stored, &plan.details.workflow_id);
        let plan = self.store.amend_plan(id, |plan| {
            plan.details.tried_by = Some(execution.id.clone());
            check_is_open(plan)
        })?;
        let change = Change { spec, prepared, plan: Some(plan), rolls_back: start.rollback_on_failure };
        Ok(Started { execution, change, run_kind: RunKind::Change, _lock: lock })
    }

    /// The execution that has applied the plan, is applying it, or is preparing to.
    pub fn execution_of_plan(&self, id: &str) -> Result<Option<String>> {
        let StoredPlan { execution_id, details, .. } = self.stored_plan(id)?;
        let status =
            details.tried_by.as_ref().map(|id| self.store.execution_status(id)).transpose()?.flatten();
        Ok(execution_id.or(details.tried_by.filter(|_| status.is_some_and(ExecutionStatus::is_active))))
    }

    /// Reserves the plan for an execution, so that nobody else can decide on it or apply it.
    pub(super) fn take_plan(&self, id: &str, execution_id: &str, allows_protected: bool) -> Result<()> {
        let take = |plan: &mut StoredPlan| {
            check_is_open(plan)?;
            plan.execution_id = Some(execution_id.to_owned());
            let allowed_by = &mut plan.details.allow_protected_by;
            if allows_protected && !allowed_by.contains(&self.user) {
                allowed_by.push(self.user.clone());
            }
            Ok(())
        };
        self.store.amend_plan(id, take).map(drop)
    }

    pub(super) fn end_plan(&self, id: &str, has_succeeded: bool) -> Result<()> {
        let end = |plan: &mut StoredPlan| {
            if has_succeeded {
                (plan.status, plan.details.stale_because) = (PlanStatus::Applied, Vec::new());
            } else if plan.status.is_open() {
                let because = plan.execution_id.iter().map(|id| unfinished(id)).collect();
                (plan.status, plan.details.stale_because) = (PlanStatus::Stale, because);
            }
            Ok(())
        };
        self.store.amend_plan(id, end).map(drop)
    }

    /// `id` may be only the start of one.
    fn stored_plan(&self, id: &str) -> Result<StoredPlan> {
        self.store.saved_plan(&self.store.whole_id(Identified::Plan, id)?)?.ok_or_else(|| {
            Error::new(format!("there is no plan `{id}`"))
                .kind(ErrorKind::NotFound)
                .help("see `kedge plans list`")
        })
    }

    fn document<T: DeserializeOwned>(&self, blob: &BlobId) -> Result<T> {
        from_deep_json(&self.store.blob(blob)?).context(|| "cannot read the plan")
    }
}

pub(super) fn check_is_open(plan: &StoredPlan) -> Result<()> {
    let id = &plan.id;
    let problem = match (plan.status, &plan.execution_id, &plan.details.rejected) {
        (PlanStatus::Stale, ..) => return Err(out_of_date(plan)),
        (PlanStatus::Proposed, ..) => {
            return Err(Error::new(format!("plan {id} is of a pull request that has not been merged"))
                .help("merge that to apply it"));
        }
        (PlanStatus::Applied, ..) => "has been applied".to_owned(),
        (_, _, Some(Decision { by, .. })) => format!("has been rejected by {by}"),
        (_, Some(execution), _) => format!("has been taken up by execution {execution}"),
        _ => return Ok(()),
    };
    Err(Error::new(format!("plan {id} {problem}"))
        .help(format!("make a new one: kedge plan {}", plan.deployment_id)))
}
