//! Keeps one plan of the branch: that of its newest commit which touches the deployment.
//!
//! An older plan could bring back what the branch no longer has, and with none the deployment would stay behind.

use jiff::{SignedDuration, Timestamp};

use super::PullRequests;
use super::checkout::Planned;
use crate::executor::Stop;
use crate::model::{Provenance, Result};
use crate::store::{PlanStatus, Replan, Stage, StoredPlan};

/// A plan may have failed because a host was down. The pause doubles, so the last try comes after about six hours.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(10);
const MOST_FAILURES: u32 = 12;

impl PullRequests {
    pub(super) fn plan_push(&self, commit: &str, stop: &Stop) -> Result<()> {
        let before = self.state()?.settled_commit.unwrap_or_default();
        let comparison = self.compare_with_settled(&before, commit, stop)?;
        if self.state()?.has_failed()
            || comparison.is_none_or(|own| own.touches_the_deployment || own.lacks_commits)
        {
            return self.save_push_plan(commit, stop).map(drop);
        }
        self.amend_state(|state| state.settled_commit = Some(commit.to_owned()))
    }

    pub(super) fn plan_again(&self, Replan { commit, pull, .. }: &Replan, stop: &Stop) -> Result<()> {
        let pull =
            pull.map(|number| self.store.tracked_pull(&self.trigger.name, number)).transpose()?.flatten();
        if let Some(pull) = pull {
            return self.save_merge_plan(&pull, stop);
        }
        match self.save_push_plan(commit, stop)? {
            // Someone has made the change by other means.
            Some(plan) if self.effects_beyond(&plan, None)?.is_none() => self.drop_unused(&plan.id).map(drop),
            _ => Ok(()),
        }
    }

    /// Plans a commit of the branch. That ends all earlier plans, and a failure is tried again later.
    pub(super) fn plan_branch(&self, from: Provenance, stop: &Stop) -> Result<Planned> {
        let (commit, pull) = (from.commit.clone(), from.pull_request);
        let planned = self.plan(from, false, stop)?;
        self.retire_plans(pull)?;
        if let Planned::Saved(plan) = &planned {
            self.amend_state(|state| {
                // One that has only gone stale may be older than the settled commit.
                if state.replan.take().is_none_or(|own| own.commit != commit || own.failures > 0) {
                    state.settled_commit = Some(commit.clone());
                }
                state.push_plan = pull.is_none().then(|| (plan.id.clone(), commit));
            })?;
            return Ok(planned);
        }
        self.amend_state(|state| {
            let failures =
                state.replan.take().filter(|own| own.commit == commit).map_or(0, |own| own.failures) + 1;
            let due =
                (failures < MOST_FAILURES).then(|| Timestamp::now() + FIRST_PAUSE * 2_i32.pow(failures - 1));
            state.replan = Some(Replan { commit, pull, failures, due });
        })?;
        Ok(planned)
    }

    /// Has the branch's plan made again, if the deployment has changed under it. Returns whether that is so.
    pub(super) fn replan_if_stale(&self, id: &str, commit: &str, pull: Option<u64>) -> Result<bool> {
        if self.state()?.replan.is_some() || self.store.saved_plan(id)?.is_none() {
            return Ok(false);
        }
        let plan = self.plans().get(id)?;
        let is_stale = plan.status == PlanStatus::Stale && is_unused(&plan);
        if is_stale {
            let replan = Replan { commit: commit.to_owned(), pull, failures: 0, due: Some(Timestamp::now()) };
            self.amend_state(|state| state.replan = Some(replan))?;
        }
        Ok(is_stale)
    }

    fn save_push_plan(&self, commit: &str, stop: &Stop) -> Result<Option<Box<StoredPlan>>> {
        let from = Provenance { commit: commit.to_owned(), pull_request: None, merged_by: None };
        match self.plan_branch(from, stop)? {
            Planned::Saved(plan) => Ok(Some(plan)),
            Planned::Failed { error, .. } => {
                let id = &self.trigger.deployment_id;
                (self.home.warn)(&format!("{id}: commit {commit} cannot be planned: {error}"));
                Ok(None)
            }
        }
    }

    /// Drops the plans of the branch that nobody has begun to apply.
    fn retire_plans(&self, newest: Option<u64>) -> Result<()> {
        self.state()?.push_plan.iter().try_for_each(|(id, _)| self.drop_unused(id).map(drop))?;
        for pull in self.pulls()? {
            if let Stage::Waiting { plan, .. } = &pull.stage
                && self.drop_unused(plan)?
                && newest != Some(pull.number)
            {
                self.amend(&pull, |own| own.stage = Stage::Overtaken)?;
            }
        }
        Ok(())
    }

    /// Returns whether it has dropped the plan.
    fn drop_unused(&self, id: &str) -> Result<bool> {
        let Some(plan) = self.store.saved_plan(id)?.filter(is_unused) else { return Ok(false) };
        self.audited("plan.drop", format!("{}/{id}", plan.deployment_id)).delete_plan(id).map(|()| true)
    }
}

fn is_unused(plan: &StoredPlan) -> bool {
    let is_decided = matches!(plan.status, PlanStatus::Applied | PlanStatus::Rejected);
    !is_decided && plan.execution_id.is_none() && plan.details.tried_by.is_none()
}
