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
        if let Stage::Applying { plan } = &pull.stage {
            let stage = self.apply(plan, stop, run)?;
            return self.amend(pull, |own| own.stage = stage);
        }
        let pull = self.earliest(pull.clone(), stop)?;
        match self.needless(&pull, stop)? {
            Some(stage) => self.amend(&pull, |own| own.stage = stage)?,
            None => self.save_merge_plan(&pull, stop)?,
        }
        // The branch may have been read just before the merge, and would then seem to have been pushed back.
        self.amend_state(|state| (state.branch_commit, state.wakes) = (None, state.wakes + 1))
    }

    /// Notes what people have done with the plans that wait, or whose apply has failed.
    pub fn follow_plans(&self) -> Result<()> {
        self.state()?
            .push_plan
            .iter()
            .try_for_each(|(id, commit)| self.replan_if_stale(id, commit, None).map(drop))?;
        for pull in self.pulls()? {
            if let (Stage::Waiting { plan, .. } | Stage::ApplyFailed { plan, .. }, Some(merge)) =
                (&pull.stage, &pull.merge)
                && self.state()?.replan.is_none_or(|own| own.pull != Some(pull.number))
                && !self.replan_if_stale(plan, &merge.commit, Some(pull.number))?
                && let Some(stage) = self.outcome_of(plan)?
            {
                self.amend_unless_changed(&pull, stage)?;
            }
            self.drop_old_plans(&pull)?;
        }
        Ok(())
    }

    /// The thread that plans may have moved it on meanwhile.
    fn amend_unless_changed(&self, pull: &TrackedPull, stage: Stage) -> Result<()> {
        self.amend(pull, |own| own.stage = if own.stage == pull.stage { stage } else { own.stage.clone() })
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

    /// The hosts give whole seconds, so only the commits tell the order within one.
    fn earliest(&self, mut earliest: TrackedPull, stop: &Stop) -> Result<TrackedPull> {
        for other in self.pulls()?.into_iter().filter(|own| own.stage == Stage::Merged) {
            if let (Some(one), Some(two)) = (&earliest.merge, &other.merge)
                && one.at == two.at
                && one.commit != two.commit
                && self
                    .compare_with_settled(&one.commit, &two.commit, stop)?
                    .is_some_and(|own| own.is_contained)
            {
                earliest = other;
            }
        }
        Ok(earliest)
    }

    /// Returns the last stage of a merge that needs no plan.
    fn needless(&self, pull: &TrackedPull, stop: &Stop) -> Result<Option<Stage>> {
        let (before, commit) = (self.state()?.settled_commit.unwrap_or_default(), &merge_of(pull)?.commit);
        // If the two are one, the push has been seen before the merge was.
        let comparison = (before != *commit).then(|| self.compare_with_settled(&before, commit, stop));
        let is_untouched = match comparison.transpose()?.flatten() {
            Some(own) if own.is_contained => return Ok(Some(Stage::Overtaken)),
            Some(own) => !own.touches_the_deployment && !own.lacks_commits && pull.shown_plan.is_none(),
            None => before == *commit && matches!(pull.reported, Some((_, Stage::Untouched))),
        };
        let is_untouched = is_untouched && !self.state()?.has_failed();
        if is_untouched {
            self.amend_state(|state| state.settled_commit = Some(commit.clone()))?;
        }
        Ok(is_untouched.then_some(Stage::Untouched))
    }

    pub(super) fn save_merge_plan(&self, pull: &TrackedPull, stop: &Stop) -> Result<()> {
        let Merge { commit, by, .. } = merge_of(pull)?.clone();
        // What has waited once is not applied by itself later.
        let shown = pull.shown_plan.as_ref().filter(|_| !matches!(pull.stage, Stage::Waiting { .. }));
        let shown = shown.map(|id| self.store.saved_plan(id)).transpose()?.flatten();
        let has_unseen_code = shown.is_some() && self.has_moved_on(pull, stop)?;
        let from = Provenance { commit, pull_request: Some(pull.number), merged_by: by };
        let stage = match self.plan_branch(from, stop)? {
            Planned::Failed { error, execution } => Stage::PlanFailed { error, execution },
            Planned::Saved(plan) => {
                match self.reason_to_wait(pull, &plan, shown.as_ref(), has_unseen_code)? {
                    Some(why) => Stage::Waiting { plan: plan.id, why },
                    None => Stage::Applying { plan: plan.id },
                }
            }
        };
        self.amend(pull, |own| own.stage = stage)
    }

    /// No plan shows the text of a provisioner or a script, so a change to those is known only from the commits.
    fn has_moved_on(&self, pull: &TrackedPull, stop: &Stop) -> Result<bool> {
        let commit = &pull.shown_commit;
        let differs = |own: Comparison| own.touches_the_deployment || own.lacks_commits;
        Ok(*commit != pull.head_commit
            && self.compare_with_settled(commit, &pull.head_commit, stop)?.is_none_or(differs))
    }

    fn reason_to_wait(
        &self,
        pull: &TrackedPull,
        plan: &StoredPlan,
        shown: Option<&StoredPlan>,
        has_unseen_code: bool,
    ) -> Result<Option<String>> {
        let why = match (self.effects_beyond(plan, shown)?, shown) {
            (Some(_), None) if matches!(pull.stage, Stage::Waiting { .. }) => {
                "the deployment has changed since its first plan"
            }
            (Some(_), None) => "no comment had shown the whole plan before the merge",
            (Some(more), _) => return Ok(Some(format!("it does more than the comment showed: {more}"))),
            _ if has_unseen_code => "the comment showed the plan of an earlier commit",
            _ if self.deployments().get(&plan.deployment_id)?.details.require_approval => {
                "the deployment requires approval"
            }
            _ if !plan.details.protected().is_empty() => "it destroys what is protected",
            _ => return Ok(None),
        };
        Ok(Some(why.to_owned()))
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

fn merge_of(pull: &TrackedPull) -> Result<&Merge> {
    pull.merge.as_ref().ok_or_else(Error::bug)
}
