//! Saved plans: reading them, deciding on them, and starting to apply one.

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::Change;
use super::recipe::{Recipe, Work};
use crate::executor::Deployment;
use crate::manager::running::Todo;
use crate::manager::{Manager, Start, Started};
use crate::model::{
    BlobId, Context, Error, ErrorKind, ExecutionStatus, ResourceDiff, Result, Value, from_deep_json, listing,
};
use crate::store::{Decision, Execution, PlanStatus, PlannedNode, StoredDeployment, StoredPlan, Window};

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Approve,
    Reject,
}

impl Manager {
    pub fn plans(&self, deployment_id: Option<&str>) -> Result<Vec<StoredPlan>> {
        let deployment = deployment_id.map(|id| self.deployment(id)).transpose()?;
        let plans = self.store.saved_plans(deployment.map(|deployment| deployment.key))?;
        plans.into_iter().map(|plan| self.as_it_stands(plan)).collect()
    }

    /// Newest first.
    pub fn recent_plans(
        &self,
        deployment: Option<&StoredDeployment>,
        window: Window,
    ) -> Result<Vec<StoredPlan>> {
        let plans = self.store.recent_plans(deployment.map(|deployment| deployment.key), window)?;
        plans.into_iter().map(|plan| self.as_it_stands(plan)).collect()
    }

    /// Those that would change something, and can still be applied. Newest first.
    pub fn waiting_plans(
        &self,
        deployment: Option<&StoredDeployment>,
        window: Window,
    ) -> Result<Vec<StoredPlan>> {
        let plans = self.store.open_plans(deployment.map(|deployment| deployment.key))?.into_iter();
        let plans = plans.filter(|plan| plan.execution_id.is_none() && plan.details.has_changes());
        let plans = plans.map(|plan| self.as_it_stands(plan));
        let current = plans.filter(|plan| plan.as_ref().map_or(true, |plan| plan.status.is_open()));
        current.skip(window.offset).take(window.size).collect()
    }

    /// The plan that it has saved, or the earlier one that it has stopped for.
    pub fn plan_left_by(&self, execution: &Execution) -> Result<Option<StoredPlan>> {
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

    /// Also those that have gone stale unnoticed.
    pub fn count_pending_plans(&self) -> Result<u32> {
        self.store.count_plans(PlanStatus::Pending)
    }

    pub fn plan(&self, id: &str) -> Result<StoredPlan> {
        self.as_it_stands(self.stored_plan(id)?)
    }

    /// The resources and outputs that change.
    pub fn plan_diff(&self, node: &PlannedNode) -> Result<Vec<ResourceDiff>> {
        let documents = node.previews().filter_map(|preview| preview.documents.as_ref());
        let diffs: Vec<Vec<ResourceDiff>> =
            documents.map(|documents| self.document(&documents.diff)).collect::<Result<_>>()?;
        Ok(diffs.into_iter().flatten().collect())
    }

    /// `name` is a node, or one of its instances.
    pub fn plan_node<'a>(&self, plan: &'a StoredPlan, name: &str) -> Result<&'a PlannedNode> {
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

    pub fn decide(&self, id: &str, verdict: Verdict, comment: Option<String>) -> Result<StoredPlan> {
        let mut plan = self.stored_plan(id)?;
        let (was, decision) =
            (plan.status, Some(Decision { by: self.user.clone(), at: Timestamp::now(), comment }));
        check_is_open(&plan)?;
        match verdict {
            Verdict::Reject => (plan.status, plan.details.rejected) = (PlanStatus::Rejected, decision),
            Verdict::Approve => {
                let deployment = self.load_deployment(&self.deployment(&plan.deployment_id)?)?;
                self.check_is_current(&mut plan, &deployment)?;
                if was == PlanStatus::Approved {
                    return Ok(plan);
                }
                (plan.status, plan.details.approved) = (PlanStatus::Approved, decision);
            }
        }
        self.update_plan(&plan, was)?;
        let action = if verdict == Verdict::Approve { "plan.approve" } else { "plan.reject" };
        self.audit(action, format!("{}/{id}", plan.deployment_id)).map(|()| plan)
    }

    pub fn start_plan_apply(&self, id: &str, start: &Start) -> Result<Started> {
        let stored = self.deployment(&self.stored_plan(id)?.deployment_id)?;
        let (lock, current) = self.take(&stored, start)?;
        let mut plan = self.stored_plan(id)?;
        check_is_open(&plan)?;
        self.check_is_current(&mut plan, &current)?;
        if current.stored.details.require_approval && plan.status != PlanStatus::Approved {
            return Err(Error::new(format!(
                "plan {id} has not been approved, and `{}` requires that",
                stored.id
            ))
            .kind(ErrorKind::NeedsApproval)
            .help(format!("to approve it: kedge plans approve {id}")));
        }
        let mut recipe: Recipe = self.store.plan_recipe(id)?;
        let asked = start.recipe(Work::Nothing)?;
        recipe.force |= asked.force;
        recipe.allow_protected |= asked.allow_protected;
        let stage = self.stage(current, &recipe)?;
        let execution = self.new_execution(&stage.deployment.stored, &plan.details.workflow_id);
        let change = Change { recipe, stage, plan: Some(plan), rolls_back: start.rollback_on_failure };
        Ok(Started { execution, change, todo: Todo::Change, _lock: lock })
    }

    pub(super) fn update_plan(&self, plan: &StoredPlan, was: PlanStatus) -> Result<()> {
        if self.store.update_plan(plan, was)? {
            return Ok(());
        }
        Err(Error::new(format!("plan {} has just been decided on or applied by somebody else", plan.id))
            .help(format!("see `kedge plans show {}`", plan.id)))
    }

    /// Stores that it is, and returns the error that says so.
    pub(super) fn mark_stale(&self, plan: &mut StoredPlan, because: Vec<String>) -> Error {
        let was = std::mem::replace(&mut plan.status, PlanStatus::Stale);
        plan.details.stale_because = because;
        self.update_plan(plan, was).err().unwrap_or_else(|| out_of_date(plan))
    }

    fn check_is_current(&self, plan: &mut StoredPlan, deployment: &Deployment) -> Result<()> {
        let changes = self.changes_since(&plan.details.basis, deployment)?;
        if changes.is_empty() { Ok(()) } else { Err(self.mark_stale(plan, changes)) }
    }

    /// Tells that it is stale, though nobody has tried to use it yet.
    fn as_it_stands(&self, mut plan: StoredPlan) -> Result<StoredPlan> {
        if !plan.status.is_open() {
            return Ok(plan);
        }
        let applying =
            plan.execution_id.as_ref().map(|id| self.store.execution_status(id)).transpose()?.flatten();
        if applying == Some(ExecutionStatus::Terminated) {
            return Ok(StoredPlan { status: PlanStatus::Applied, ..plan });
        }
        plan.details.stale_because = match &plan.execution_id {
            Some(_) if applying.is_some_and(ExecutionStatus::is_active) => Vec::new(),
            Some(id) => vec![format!("execution {id} began to apply it, and did not finish")],
            None => self.changes_since(
                &plan.details.basis,
                &self.load_deployment(&self.deployment(&plan.deployment_id)?)?,
            )?,
        };
        if !plan.details.stale_because.is_empty() {
            plan.status = PlanStatus::Stale;
        }
        Ok(plan)
    }

    fn stored_plan(&self, id: &str) -> Result<StoredPlan> {
        self.store.saved_plan(id)?.ok_or_else(|| {
            Error::new(format!("there is no plan `{id}`"))
                .kind(ErrorKind::NotFound)
                .help("see `kedge plans list`")
        })
    }

    fn document<T: DeserializeOwned>(&self, blob: &BlobId) -> Result<T> {
        from_deep_json(&self.store.blob(blob)?).context(|| "cannot read the plan")
    }
}

fn check_is_open(plan: &StoredPlan) -> Result<()> {
    let id = &plan.id;
    let problem = match (plan.status, &plan.execution_id, &plan.details.rejected) {
        (PlanStatus::Stale, ..) => return Err(out_of_date(plan)),
        (PlanStatus::Applied, ..) => "has been applied".to_owned(),
        (_, _, Some(Decision { by, .. })) => format!("has been rejected by {by}"),
        (_, Some(execution), _) => format!("has been taken up by execution {execution}"),
        _ => return Ok(()),
    };
    Err(Error::new(format!("plan {id} {problem}"))
        .help(format!("make a new one: kedge plan {}", plan.deployment_id)))
}

fn out_of_date(plan: &StoredPlan) -> Error {
    Error::new(format!("plan {} is out of date (stale), so nothing is changed", plan.id))
        .kind(ErrorKind::Stale)
        .detail(plan.details.stale_because.join("\n"))
        .help(format!("make a new one: kedge plan {}", plan.deployment_id))
}
