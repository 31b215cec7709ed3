//! Triggers: a workflow that a git host's push starts.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::tokens::random_text;
use crate::api::{self, updates::WORKFLOW};
use crate::calendar::Timing;
use crate::forge::{ForgeKind, Repository};
use crate::manager::arguments::already_typed;
use crate::manager::{NewSchedule, Start, Triggers};
use crate::model::{BlobId, Error, ErrorKind, Map, Result, check_id};
use crate::process::Presence;
use crate::source::normalised;
use crate::store::{PullRequestSettings, StoredSchedule, Trigger};

/// The author of what a trigger does is this, followed by its name.
pub const TRIGGER: &str = "trigger:";

/// This is a request to create a trigger.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewTrigger {
    pub name: String,
    pub deployment_id: String,
    pub start: Start,
    pub branch: Option<String>,
    pub pull_requests: Option<NewPullRequests>,
}

/// These are the settings of a pull-request trigger, as a user gives them.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewPullRequests {
    pub forge: String,
    pub repo: String,
    pub api_url: Option<String>,
    pub path: String,
    pub token_secret: String,
}

/// This says how to tell a push that is delivered again from one that is made again.
pub enum Delivery<'a> {
    /// Only the body is vouched for. The hosts that sign it put a time into it.
    Signed,
    /// The host has named the event, and keeps that name when it tries again.
    Named(&'a str),
    /// The same body is a new push only if another has come between.
    Unnamed,
}

impl Triggers<'_> {
    pub fn create(
        &self,
        NewTrigger { name, deployment_id, start, branch, pull_requests }: NewTrigger,
    ) -> Result<Trigger> {
        check_id("trigger", &name)?;
        let branch = branch.map(|branch| branch.trim_start_matches("refs/heads/").to_owned());
        if branch.as_deref() == Some("") {
            return Err(Error::new("the branch has no name").help("leave it out to act on every push"));
        }
        let stored = self.deployments().get(&deployment_id)?;
        let deployment = self.deployments().load(&stored)?;
        let pull_requests =
            pull_requests.map(|new| self.checked_settings(new, &start, branch.is_some())).transpose()?;
        let mut others = self.list()?.into_iter().filter(|own| own.deployment_id == deployment_id);
        // Each of two would undo what the other has applied.
        if let Some(other) = others.find(|own| own.pull_requests.is_some() && pull_requests.is_some()) {
            return Err(Error::new(format!(
                "`{deployment_id}` follows pull requests through `{}`",
                other.name
            ))
            .kind(ErrorKind::Conflict)
            .help("delete that trigger first"));
        }
        let (workflow_id, parameters) = match pull_requests {
            Some(_) => (WORKFLOW.to_owned(), Map::new()),
            None => (start.workflow_id.clone(), self.schedules().check_as_if_installed(&deployment, &start)?),
        };
        let trigger = Trigger {
            parameters,
            workflow_id,
            pull_requests,
            branch,
            secret: random_text()?,
            created_by: self.user.clone(),
            created_at: Timestamp::now(),
            name,
            deployment_id,
        };
        self.scopes().bind_to_user_if_it_fits(&deployment)?;
        if !self.audited("trigger.create", &trigger.name).add_trigger(stored.key, &trigger)? {
            return Err(Error::new(format!("there is already a trigger `{}`", trigger.name))
                .kind(ErrorKind::Conflict)
                .help("choose another name, or delete that one"));
        }
        if trigger.pull_requests.is_some() && !Presence::is_in(&self.home.machine.home) {
            (self.home.warn)(
                "no server is running, and pull requests are planned only while one is. Start it: kedge serve",
            );
        }
        Ok(trigger)
    }

    fn checked_settings(
        &self,
        new: NewPullRequests,
        start: &Start,
        has_branch: bool,
    ) -> Result<PullRequestSettings> {
        // The server would fetch the repository with its own logins.
        self.scopes().check_is_unscoped("make a trigger for pull requests")?;
        if !has_branch || !start.workflow_id.is_empty() || !start.parameters.is_empty() {
            return Err(Error::new(
                "a trigger for pull requests needs a branch, and takes no workflow or parameters",
            ));
        }
        let path = normalised(Path::new(new.path.trim()))
            .filter(|path| path.is_relative() && path.file_name().is_some());
        let path = path.ok_or_else(|| {
            Error::new(format!("`{}` is no path inside a repository", new.path))
                .help("give one such as infra/blueprint.yaml")
        })?;
        let repository = Repository::new(ForgeKind::named(&new.forge)?, &new.repo, new.api_url.as_deref())?;
        if repository.api_url.starts_with("http://") {
            (self.home.warn)(
                "the git host is reached over plain HTTP, so its token is not encrypted on the way",
            );
        }
        let token_secret = self.secrets().get(&new.token_secret)?.key;
        Ok(PullRequestSettings { repository, path: path.to_string_lossy().into_owned(), token_secret })
    }

    pub fn describe(&self, trigger: Trigger) -> Result<api::access::Trigger> {
        Ok(api::access::Trigger::new(self.store.repository_state(&trigger.name)?.problem, trigger))
    }

    pub fn describe_all(&self) -> Result<Vec<api::access::Trigger>> {
        self.list()?.into_iter().map(|trigger| self.describe(trigger)).collect()
    }

    pub fn list(&self) -> Result<Vec<Trigger>> {
        self.store.triggers(None)
    }

    pub fn find(&self, name: &str) -> Result<Option<Trigger>> {
        Ok(self.store.triggers(Some(name))?.pop())
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let trigger = self.find(name)?;
        let plans: Vec<String> =
            self.store.unsettled_pulls(name)?.into_iter().flat_map(|own| own.plans).collect();
        if self.audited("trigger.delete", name).delete_trigger(name)? {
            plans.iter().try_for_each(|id| self.store.delete_plan(id))?;
            let waiting = trigger.and_then(|trigger| self.schedule_of(&trigger));
            return waiting.into_iter().try_for_each(|schedule| self.store.delete_schedule(schedule.key));
        }
        Err(Error::not_found("trigger", name, &self.list()?.iter().map(|own| &own.name).collect::<Vec<_>>()))
    }

    /// Returns None if it has acted on this very push before. The run is a schedule's, so it waits for a busy
    /// deployment and outlasts a restart, and pushes that come meanwhile share it.
    pub fn fire(&self, trigger: &Trigger, push: &[u8], delivery: Delivery) -> Result<Option<StoredSchedule>> {
        let hash = match delivery {
            Delivery::Named(id) => BlobId::of(&[id.as_bytes(), b"\n", push].concat()),
            Delivery::Signed | Delivery::Unnamed => BlobId::of(push),
        };
        let is_repeated = match delivery {
            Delivery::Signed | Delivery::Named(_) => self.store.has_push(&trigger.name, &hash)?,
            Delivery::Unnamed => self.store.is_last_push(&trigger.name, &hash)?,
        };
        if is_repeated {
            return Ok(None);
        }
        if self.schedule_of(trigger).is_some_and(|own| !own.schedule.enabled) {
            return Err(Error::new(format!("the schedule `{}` is disabled", schedule_name(trigger)))
                .kind(ErrorKind::Conflict)
                .help("delete that schedule, and pushes start runs again"));
        }
        let new = NewSchedule {
            name: schedule_name(trigger),
            start: Start {
                workflow_id: trigger.workflow_id.clone(),
                parameters: already_typed(&trigger.parameters),
                ..Start::default()
            },
            timing: Timing { since: Some("+0s".to_owned()), ..Timing::default() },
            slip: 0,
            stop_on_fail: false,
            replaces: true,
        };
        let schedule = self
            .acting_as(&format!("{TRIGGER}{}", trigger.name))
            .schedules()
            .create(&trigger.deployment_id, &new)?;
        self.store.add_push(&trigger.name, &hash).map(|()| Some(schedule))
    }

    fn schedule_of(&self, trigger: &Trigger) -> Option<StoredSchedule> {
        self.schedules().get(&trigger.deployment_id, &schedule_name(trigger)).ok()
    }
}

fn schedule_name(trigger: &Trigger) -> String {
    format!("trigger-{}", trigger.name)
}
