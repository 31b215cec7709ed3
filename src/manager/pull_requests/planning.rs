//! Chooses the next piece of work, and plans open pull requests.

use jiff::Timestamp;

use super::PullRequests;
use super::checkout::Planned;
use crate::executor::Stop;
use crate::manager::Started;
use crate::model::{Provenance, Result};
use crate::store::{Replan, RepositoryState, Stage, TrackedPull};

/// One piece of work. A trigger does one at a time.
pub enum Job {
    Merge(Box<TrackedPull>),
    /// Plans this commit of the branch.
    Push(String),
    Again(Replan),
    Pull(Box<TrackedPull>),
}

impl Job {
    pub fn name(&self) -> String {
        match self {
            Self::Merge(pull) => format!("the merge of #{}", pull.number),
            Self::Push(commit) => format!("the push of {commit}"),
            Self::Again(replan) => format!("the plan of {}", replan.commit),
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
        let merge =
            merges.min_by_key(|own| (own.stage == Stage::Merged, own.merge.as_ref().map(|merge| merge.at)));
        let settled = state.settled_commit.as_ref().filter(|_| !state.has_failed());
        let known = [settled, state.replan.as_ref().map(|own| &own.commit)];
        let push = state.branch_commit.clone().filter(|commit| !known.contains(&Some(commit)));
        let is_due = |own: &Replan| own.due.is_some_and(|due| due <= Timestamp::now());
        let again = state.replan.clone().filter(|own| state.branch_commit.is_some() && is_due(own));
        let of_branch = merge
            .map(|own| Job::Merge(Box::new(own.clone())))
            .or(push.map(Job::Push))
            .or(again.map(Job::Again));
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
            Job::Again(replan) => self.plan_again(replan, stop),
            Job::Pull(pull) => self.plan_pull(pull, stop),
        }
    }

    /// Deletes the plans that nobody will look at again.
    pub(super) fn drop_old_plans(&self, pull: &TrackedPull) -> Result<()> {
        let is_retried = self.state()?.replan.is_some_and(|own| own.pull == Some(pull.number));
        let is_needed = |id: &&String| match &pull.stage {
            Stage::Planned { plan, .. } if plan == *id => true,
            stage => {
                pull.shown_plan.as_ref() == Some(*id)
                    && (pull.merge.is_none()
                        || is_retried
                        || matches!(stage, Stage::Merged | Stage::Applying { .. }))
            }
        };
        for id in pull.plans.iter().filter(|id| !is_needed(id)) {
            self.audited("plan.drop", format!("{}/{id}", self.trigger.deployment_id)).delete_plan(id)?;
            self.amend(pull, |own| own.plans.retain(|other| other != id))?;
        }
        Ok(())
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
