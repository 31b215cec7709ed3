//! Plans a merged commit, applies that if the comment has shown all of it, and follows what comes of the plan.

use std::time::Duration;

use super::PullRequests;
use super::checkout::{Comparison, Planned};
use crate::executor::Stop;
use crate::forge::Merge;
use crate::manager::{Start, Started};
use crate::model::{Error, ErrorKind, ExecutionStatus, Provenance, Result};
use crate::store::{PlanStatus, Stage, StoredPlan, TrackedPull};

impl PullRequests {
    pub(super) fn merge(
        &self,
        pull: &TrackedPull,
        stop: &Stop,
        run: &dyn Fn(Started) -> Result<()>,
    ) -> Result<()> {
        let stage = match (&pull.stage, &pull.merge) {
            (Stage::Applying { plan }, _) => self.apply(plan, stop, run)?,
            (_, Some(merge)) => {
                let stage = self.plan_merge(pull, merge, stop)?;
                self.amend(pull, |own| own.stage = stage.clone())?;
                return self.amend_state(|state| {
                    if stage != Stage::Overtaken {
                        state.settled_commit = Some(merge.commit.clone());
                    }
                    // The branch may have been read just before the merge, and would then seem to have been pushed back.
                    (state.branch_commit, state.wakes) = (None, state.wakes + 1);
                });
            }
            (_, None) => return Ok(()),
        };
        self.amend(pull, |own| own.stage = stage)
    }

    /// Notes what people have done with the plans that wait, or whose apply has failed.
    pub fn follow_plans(&self) -> Result<()> {
        for pull in self.pulls()? {
            if let Stage::Waiting { plan, .. } | Stage::ApplyFailed { plan, .. } = &pull.stage
                && let Some(stage) = self.outcome_of(plan)?
            {
                self.amend(&pull, |own| own.stage = stage)?;
            }
            self.drop_old_plans(&pull)?;
        }
        Ok(())
    }

    /// Returns None if a forced push has taken `before` out of the repository.
    pub(super) fn compare_with_settled(
        &self,
        before: &str,
        commit: &str,
        stop: &Stop,
    ) -> Result<Option<Comparison>> {
        match self.compare(before, commit, stop) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            compared => compared.map(Some),
        }
    }

    fn plan_merge(&self, pull: &TrackedPull, merge: &Merge, stop: &Stop) -> Result<Stage> {
        let before = self.state()?.settled_commit.unwrap_or_default();
        // If the two are one, the push has been seen before the merge was.
        let comparison =
            (before != merge.commit).then(|| self.compare_with_settled(&before, &merge.commit, stop));
        let was_untouched = matches!(pull.reported, Some((_, Stage::Untouched)));
        match comparison.transpose()?.flatten() {
            Some(own) if own.is_contained => return Ok(Stage::Overtaken),
            Some(own) if !own.touches_the_deployment && !own.lacks_commits && pull.shown_plan.is_none() => {
                return Ok(Stage::Untouched);
            }
            None if was_untouched && before == merge.commit => return Ok(Stage::Untouched),
            _ => {}
        }
        let from = Provenance {
            commit: merge.commit.clone(),
            pull_request: Some(pull.number),
            merged_by: merge.by.clone(),
        };
        let plan = match self.plan(from, false, stop)? {
            Planned::Saved(plan) => plan,
            Planned::Failed { error, execution } => return Ok(Stage::PlanFailed { error, execution }),
        };
        self.replace_push_plan(None)?;
        Ok(match self.reason_to_wait(pull, &plan)? {
            Some(why) => Stage::Waiting { plan: plan.id, why },
            None => Stage::Applying { plan: plan.id },
        })
    }

    fn reason_to_wait(&self, pull: &TrackedPull, plan: &StoredPlan) -> Result<Option<String>> {
        let shown = pull.shown_plan.as_ref().map(|id| self.store.saved_plan(id)).transpose()?.flatten();
        Ok(match (self.effects_beyond(plan, shown.as_ref())?, shown) {
            (Some(_), None) => Some("no comment had shown the whole plan before the merge".to_owned()),
            (Some(more), _) => Some(format!("it does more than the comment showed: {more}")),
            _ if self.deployments().get(&plan.deployment_id)?.details.require_approval => {
                Some("the deployment requires approval".to_owned())
            }
            _ if !plan.details.protected().is_empty() => Some("it destroys what is protected".to_owned()),
            _ => None,
        })
    }

    fn apply(&self, id: &str, stop: &Stop, run: &dyn Fn(Started) -> Result<()>) -> Result<Stage> {
        // After a restart, the apply may have begun already, and then the server resumes it.
        while self.is_being_applied(id)? {
            if stop.is_requested() {
                return Err(Error::cancelled());
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        if let Some(stage) = self.outcome_of(id)?.filter(|stage| !matches!(stage, Stage::Abandoned { .. })) {
            return Ok(stage);
        }
        let start = Start { longest_wait: Duration::MAX, stop: stop.clone(), ..Start::default() };
        let why = match self.plans().start_apply(id, &start) {
            Ok(mut started) => {
                started.change.spec.is_held_to_plan = true;
                run(started)?;
                "it could not be applied".to_owned()
            }
            // Another run has come between the plan and its apply, so it is planned again.
            Err(error) if error.kind == ErrorKind::Stale => return Ok(Stage::Merged),
            Err(error) if matches!(error.kind, ErrorKind::Busy | ErrorKind::Internal) => return Err(error),
            Err(error) => error.message().to_owned(),
        };
        Ok(self.outcome_of(id)?.unwrap_or(Stage::Waiting { plan: id.to_owned(), why }))
    }

    fn is_being_applied(&self, id: &str) -> Result<bool> {
        let Some(tried_by) = self.store.saved_plan(id)?.and_then(|plan| plan.details.tried_by) else {
            return Ok(false);
        };
        let is_orphan = self.executions().orphaned()?.iter().any(|own| own.id == tried_by);
        Ok(is_orphan || self.store.execution_status(&tried_by)?.is_some_and(ExecutionStatus::is_active))
    }

    /// Returns None while the plan waits, or is being applied.
    fn outcome_of(&self, id: &str) -> Result<Option<Stage>> {
        let abandoned = |why: &str| Some(Stage::Abandoned { plan: id.to_owned(), why: why.to_owned() });
        if self.store.saved_plan(id)?.is_none() {
            return Ok(abandoned("its plan has been deleted"));
        }
        if self.is_being_applied(id)? {
            return Ok(None);
        }
        let StoredPlan { id: plan, status, execution_id, details, .. } = self.plans().get(id)?;
        let execution =
            execution_id.or(details.tried_by).map(|id| self.store.execution(&id)).transpose()?.flatten();
        Ok(match (status, execution) {
            (_, Some(run)) if run.status.is_active() => None,
            _ if let Some(plan) = details.followed_by => Some(Stage::Waiting {
                plan,
                why: "a part is applied, and the rest could be planned only after that".to_owned(),
            }),
            (_, Some(run)) if run.status == ExecutionStatus::Terminated => {
                Some(Stage::Applied { plan, execution: Some(run.id) })
            }
            (PlanStatus::Applied, _) => Some(Stage::Applied { plan, execution: None }),
            (PlanStatus::Rejected, _) => abandoned("its plan has been rejected"),
            (_, Some(run)) if self.store.overtaken_by(&run.id)?.is_some() => {
                abandoned("its apply has failed, and another run has changed the deployment since")
            }
            (_, Some(run)) => Some(Stage::ApplyFailed { plan, execution: run.id }),
            (PlanStatus::Stale, None) => {
                abandoned("its plan has gone out of date, as the deployment has changed since")
            }
            _ => None,
        })
    }
}
