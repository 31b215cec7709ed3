//! Chooses the next piece of work, and plans open pull requests and direct pushes.

use super::PullRequests;
use super::checkout::Planned;
use crate::executor::Stop;
use crate::manager::Started;
use crate::model::{Provenance, Result};
use crate::store::{PlanStatus, RepositoryState, Stage, TrackedPull};

/// One piece of work. A trigger does one at a time.
pub enum Job {
    Merge(Box<TrackedPull>),
    /// Plans this commit of the branch.
    Push(String),
    Pull(Box<TrackedPull>),
}

impl Job {
    pub fn name(&self) -> String {
        match self {
            Self::Merge(pull) => format!("the merge of #{}", pull.number),
            Self::Push(commit) => format!("the push of {commit}"),
            Self::Pull(pull) => format!("#{} at {}", pull.number, pull.head_commit),
        }
    }
}

impl PullRequests {
    /// The most urgent comes first. The branch's commits are dealt with in order, so only the oldest is among them.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let (state, pulls) = (self.state()?, self.pulls()?);
        if state.settled_commit.is_none() {
            return Ok(Vec::new());
        }
        let merges = pulls.iter().filter(|own| matches!(own.stage, Stage::Merged | Stage::Applying { .. }));
        let of_branch = match merges.min_by_key(|own| own.merge.as_ref().map(|merge| merge.at)) {
            Some(pull) => Some(Job::Merge(Box::new(pull.clone()))),
            None => state
                .branch_commit
                .clone()
                .filter(|_| state.branch_commit != state.settled_commit)
                .map(Job::Push),
        };
        let basis = self.basis(&state)?;
        let mut open: Vec<TrackedPull> = pulls.into_iter().filter(|own| own.merge.is_none()).collect();
        open.retain(|own| match own.stage {
            _ if state.branch_commit.is_none() => false,
            Stage::New | Stage::Planning => true,
            Stage::Planned { .. } | Stage::PlanFailed { .. } => own.basis != basis,
            _ => false,
        });
        open.sort_by_key(|own| !matches!(own.stage, Stage::New | Stage::Planning));
        Ok(of_branch.into_iter().chain(open.into_iter().map(|own| Job::Pull(Box::new(own)))).collect())
    }

    /// Whether a newer push, a merge or a close has made the job needless.
    pub fn is_superseded(&self, job: &Job) -> Result<bool> {
        let Job::Pull(pull) = job else { return Ok(false) };
        Ok(self
            .store
            .tracked_pull(&self.trigger.name, pull.number)?
            .is_none_or(|now| !is_same_work(pull, &now)))
    }

    /// `stop` ends a plan. An apply is handed to `run`. After an error, the job is still there to be done.
    pub fn work(&self, job: &Job, stop: &Stop, run: &dyn Fn(Started) -> Result<()>) -> Result<()> {
        match job {
            Job::Merge(pull) => self.merge(pull, stop, run),
            Job::Push(commit) => self.plan_push(commit, stop),
            Job::Pull(pull) => self.plan_pull(pull, stop),
        }
    }

    /// Deletes the plans that nobody will look at again.
    pub(super) fn drop_old_plans(&self, pull: &TrackedPull) -> Result<()> {
        let is_needed = |id: &&String| match &pull.stage {
            Stage::Planned { plan, .. } if plan == *id => true,
            stage => {
                pull.shown_plan.as_ref() == Some(*id)
                    && (pull.merge.is_none() || matches!(stage, Stage::Merged | Stage::Applying { .. }))
            }
        };
        for id in pull.plans.iter().filter(|id| !is_needed(id)) {
            self.audited("plan.drop", format!("{}/{id}", self.trigger.deployment_id)).delete_plan(id)?;
            self.amend(pull, |own| own.plans.retain(|other| other != id))?;
        }
        Ok(())
    }

    /// A newer plan of the branch takes the place of one that nobody has decided on.
    pub(super) fn replace_push_plan(&self, new: Option<String>) -> Result<()> {
        let old = self.state()?.push_plan.map(|id| self.store.saved_plan(&id)).transpose()?.flatten();
        if let Some(old) = old.filter(|own| own.status == PlanStatus::Pending && own.execution_id.is_none()) {
            self.audited("plan.drop", format!("{}/{}", old.deployment_id, old.id)).delete_plan(&old.id)?;
        }
        self.amend_state(|state| state.push_plan = new)
    }

    fn plan_pull(&self, pull: &TrackedPull, stop: &Stop) -> Result<()> {
        let state = self.state()?;
        let (basis, Some(base)) = (self.basis(&state)?, state.branch_commit) else { return Ok(()) };
        let set = |stage: Stage| {
            self.amend(pull, |own| {
                own.plans.extend(if let Stage::Planned { plan, .. } = &stage {
                    Some(plan.clone())
                } else {
                    None
                });
                // A `kedge plan` that has come meanwhile still stands.
                if is_same_work(pull, own)
                    && (own.stage != Stage::Planning || !matches!(stage, Stage::Held | Stage::Untouched))
                {
                    (own.stage, own.basis) = (stage, basis.clone());
                }
            })
        };
        let comparison = self.compare(&base, &pull.head_commit, stop)?;
        if pull.stage == Stage::New && !comparison.touches_the_deployment {
            return set(Stage::Untouched);
        }
        if !pull.is_allowed {
            return set(Stage::Held);
        }
        set(Stage::Planning)?;
        let from =
            Provenance { commit: pull.head_commit.clone(), pull_request: Some(pull.number), merged_by: None };
        set(match self.plan(from, true, stop)? {
            Planned::Saved(plan) => Stage::Planned { plan: plan.id, is_behind: comparison.lacks_commits },
            Planned::Failed { error, execution } => Stage::PlanFailed { error, execution },
        })
    }

    fn plan_push(&self, commit: &str, stop: &Stop) -> Result<()> {
        let before = self.state()?.settled_commit.unwrap_or_default();
        let comparison = self.compare_with_settled(&before, commit, stop)?;
        if comparison.is_none_or(|own| own.touches_the_deployment || own.lacks_commits) {
            let from = Provenance { commit: commit.to_owned(), pull_request: None, merged_by: None };
            match self.plan(from, false, stop)? {
                Planned::Saved(plan) => self.replace_push_plan(Some(plan.id))?,
                Planned::Failed { error, .. } => {
                    (self.home.warn)(&format!(
                        "{}: commit {commit} cannot be planned: {error}",
                        self.trigger.deployment_id
                    ));
                }
            }
        }
        self.amend_state(|state| state.settled_commit = Some(commit.to_owned()))
    }

    /// A plan is made again when this has changed.
    fn basis(&self, state: &RepositoryState) -> Result<String> {
        let stored = self.deployments().get(&self.trigger.deployment_id)?;
        let position = self.store.position(stored.key)?;
        Ok(format!("{:?}", (&state.branch_commit, position.revision, position.current().is_some())))
    }
}

fn is_same_work(before: &TrackedPull, now: &TrackedPull) -> bool {
    now.head_commit == before.head_commit && now.merge.is_none() && now.stage != Stage::Closed
}
