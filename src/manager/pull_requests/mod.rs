//! Pull-request triggers: a plan for each pull request, as a comment, and an apply for each merge.
//!
//! A webhook only asks for a look at the repository, and all facts come from the git host's API. So a delivery that is
//! repeated, late or lost does no harm. Three steps move each pull request from stage to stage in the database:
//! `syncing` reads the host, `planning`, `merging` and `branch` do the work, and `reporting` tells the host.

mod branch;
mod checkout;
mod comment;
mod effects;
mod merging;
mod planning;
mod reporting;
mod syncing;

use std::fs::File;
use std::ops::Deref;
use std::time::Duration;

use jiff::Timestamp;

pub use planning::Job;

use super::access::triggers::TRIGGER;
use super::{Manager, Triggers};
use crate::forge::Forge;
use crate::model::{Error, ErrorKind, Result};
use crate::store::{PullRequestSettings, RepositoryState, TrackedPull, Trigger};

/// A host that asks for a longer pause is tried again after this one.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A pull-request trigger that this process tends, and no other.
pub struct PullRequests {
    /// It acts in the trigger's name.
    manager: Manager,
    pub trigger: Trigger,
    settings: PullRequestSettings,
    branch: String,
    /// The console's address, with no slash at its end.
    console: String,
    _lock: File,
}

impl Triggers<'_> {
    /// Returns None for a trigger of pushes, and for one that another process tends.
    pub fn tend(&self, trigger: Trigger, console: &str) -> Result<Option<PullRequests>> {
        let Some((settings, branch)) = trigger.pull_requests.clone().zip(trigger.branch.clone()) else {
            return Ok(None);
        };
        let lock = self.home.machine.lock_file(&format!("{}.trigger", trigger.name))?;
        let manager = self.acting_as(&format!("{TRIGGER}{}", trigger.name));
        Ok(lock.try_lock().is_ok().then(|| PullRequests {
            manager,
            trigger,
            settings,
            branch,
            console: console.to_owned(),
            _lock: lock,
        }))
    }

    /// Asks whoever tends the trigger to look at its repository.
    pub fn wake(&self, trigger: &Trigger) -> Result<()> {
        self.store.amend_repository_state(&trigger.name, |state| state.wakes += 1)
    }
}

impl PullRequests {
    /// Returns false once it has been deleted, even if another has been given its name.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.triggers().find(&self.trigger.name)?.is_some_and(|now| now.secret == self.trigger.secret))
    }

    pub fn state(&self) -> Result<RepositoryState> {
        self.store.repository_state(&self.trigger.name)
    }

    /// Keeps how the last exchange with the host has gone. A pause that it asks for outlasts a restart.
    pub fn note_exchange(&self, failure: Option<&Error>) -> Result<()> {
        let pause = failure.and_then(|error| match error.kind {
            ErrorKind::RetryAsked { after_millis } => {
                Some(Duration::from_millis(after_millis?).min(LONGEST_PAUSE))
            }
            _ => None,
        });
        self.amend_state(|state| {
            state.paused_until = pause.and_then(|pause| Timestamp::now().checked_add(pause).ok());
            state.problem = failure.map(Error::to_string);
        })
    }

    fn amend_state(&self, amend: impl FnOnce(&mut RepositoryState)) -> Result<()> {
        self.store.amend_repository_state(&self.trigger.name, amend)
    }

    fn pulls(&self) -> Result<Vec<TrackedPull>> {
        self.store.unsettled_pulls(&self.trigger.name)
    }

    fn amend(&self, pull: &TrackedPull, amend: impl FnOnce(&mut TrackedPull)) -> Result<()> {
        self.store.amend_pull(&self.trigger.name, pull, amend)
    }

    /// It is read each time, so that a new token needs no restart.
    fn token(&self) -> Result<String> {
        let key = &self.settings.token_secret;
        let token = self.secrets().get(key)?.value.as_str().map(|text| text.trim().to_owned());
        token.ok_or_else(|| Error::new(format!("the secret `{key}` must be text: the git host's token")))
    }

    fn forge(&self) -> Result<Box<dyn Forge>> {
        self.settings.repository.connect(&self.token()?)
    }
}

impl Deref for PullRequests {
    type Target = Manager;

    fn deref(&self) -> &Manager {
        &self.manager
    }
}

/// Tries `step` on each item. One that the host refuses holds up no other, but a host that is down or busy ends it.
fn try_each<T>(items: impl IntoIterator<Item = T>, mut step: impl FnMut(T) -> Result<()>) -> Result<()> {
    let mut errors = Vec::new();
    for error in items.into_iter().filter_map(|item| step(item).err()) {
        if matches!(error.kind, ErrorKind::Transient | ErrorKind::RetryAsked { .. }) {
            return Err(error);
        }
        errors.push(error);
    }
    Error::all(errors)
}
