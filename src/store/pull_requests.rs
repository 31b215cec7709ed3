//! What a pull-request trigger knows of its repository and of each pull request.
//!
//! These are stored as JSON: a field may be added, with a default, but never renamed.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{Durability, Store, execute};
use crate::forge::{Merge, Repository};
use crate::model::Result;

/// The settings of a pull-request trigger.
#[derive(Clone, Serialize, Deserialize)]
pub struct PullRequestSettings {
    pub repository: Repository,
    /// The blueprint's main file, from the top of the repository.
    pub path: String,
    /// The key of the secret that holds the git host's token.
    pub token_secret: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RepositoryState {
    /// The count of webhooks, each of which asks for a look at the repository.
    pub wakes: u64,
    pub synced_at: Option<Timestamp>,
    /// The host has asked to be left alone until then.
    pub paused_until: Option<Timestamp>,
    pub is_private: bool,
    pub is_default_branch: bool,
    pub branch_commit: Option<String>,
    /// The last commit of the branch that has been dealt with.
    pub settled_commit: Option<String>,
    /// The plan that the last direct push has saved, and its commit.
    pub push_plan: Option<(String, String)>,
    pub replan: Option<Replan>,
    /// Why the host could not be read or written at the last try.
    pub problem: Option<String>,
}

/// The newest commit of the branch that matters, while its plan has failed or gone stale.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Replan {
    pub commit: String,
    /// This is the number of the pull request whose merge it is.
    pub pull: Option<u64>,
    pub failures: u32,
    /// This is None once kedge has given up, until someone asks.
    pub due: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TrackedPull {
    pub number: u64,
    pub head_commit: String,
    /// Whether that commit may be planned.
    pub is_allowed: bool,
    /// No comment up to this id can ask for a plan.
    pub last_comment: u64,
    /// The host's own time, which tells whether there may be new comments.
    pub updated_at: Timestamp,
    pub merge: Option<Merge>,
    pub stage: Stage,
    /// The branch's commit and the deployment's revision that `stage` was found with.
    pub basis: String,
    /// Every plan of the open pull request that has not been deleted.
    pub plans: Vec<String>,
    /// The plan that the comment shows, if it shows all of one.
    pub shown_plan: Option<String>,
    /// The commit that `shown_plan` is made from.
    pub shown_commit: String,
    pub comment_id: Option<u64>,
    /// The commit and the stage that the host has been told of.
    pub reported: Option<(String, Stage)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It is not known yet whether the commit touches the deployment.
    New,
    Untouched,
    /// It needs a `kedge plan` from somebody who may write.
    Held,
    Planning,
    Planned {
        plan: String,
        is_behind: bool,
    },
    PlanFailed {
        error: String,
        execution: Option<String>,
    },
    Closed,
    /// The merged commit has yet to be planned.
    Merged,
    /// The plan of a later commit includes this merge.
    Overtaken,
    Applying {
        plan: String,
    },
    Waiting {
        plan: String,
        why: String,
    },
    Applied {
        plan: String,
        execution: Option<String>,
    },
    ApplyFailed {
        plan: String,
        execution: String,
    },
    /// Its plan was rejected or deleted, or its failed run can no longer be resumed.
    Abandoned {
        plan: String,
        why: String,
    },
}

impl RepositoryState {
    /// Whether the newest commit that was planned has failed. The next is then planned even if it seems to touch nothing.
    pub fn has_failed(&self) -> bool {
        self.replan.as_ref().is_some_and(|own| own.failures > 0)
    }
}

impl TrackedPull {
    pub fn is_reported(&self) -> bool {
        self.reported
            .as_ref()
            .is_some_and(|(commit, stage)| *commit == self.head_commit && *stage == self.stage)
    }

    /// Whether nothing is left to do for it, unless it is opened again.
    fn is_settled(&self) -> bool {
        let is_over = match self.stage {
            Stage::Closed | Stage::Overtaken | Stage::Applied { .. } | Stage::Abandoned { .. } => true,
            Stage::Untouched | Stage::PlanFailed { .. } => self.merge.is_some(),
            _ => false,
        };
        is_over && self.is_reported() && self.plans.is_empty()
    }
}

impl Store {
    pub fn repository_state(&self, trigger: &str) -> Result<RepositoryState> {
        let sql = "SELECT state FROM repositories WHERE trigger_name = ?1";
        self.row(sql, [trigger], |row| self.cipher.open_json(row.get(0)?)).map(Option::unwrap_or_default)
    }

    pub fn amend_repository_state(
        &self,
        trigger: &str,
        amend: impl FnOnce(&mut RepositoryState),
    ) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            let sql = "SELECT state FROM repositories WHERE trigger_name = ?1";
            let sealed = db.query_row(sql, [trigger], |row| row.get(0)).optional()?;
            let mut state = sealed.map(|own| self.cipher.open_json(own)).transpose()?.unwrap_or_default();
            amend(&mut state);
            let sql = "INSERT OR REPLACE INTO repositories SELECT name, ?2 FROM triggers WHERE name = ?1";
            execute(db, sql, params![trigger, self.cipher.seal_json(&state)?]).map(drop)
        })
    }

    pub fn unsettled_pulls(&self, trigger: &str) -> Result<Vec<TrackedPull>> {
        let sql =
            "SELECT details FROM pull_requests WHERE trigger_name = ?1 AND NOT is_settled ORDER BY number";
        self.rows(sql, [trigger], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn tracked_pull(&self, trigger: &str, number: u64) -> Result<Option<TrackedPull>> {
        let sql = "SELECT details FROM pull_requests WHERE trigger_name = ?1 AND number = ?2";
        self.row(sql, params![trigger, number.cast_signed()], |row| self.cipher.open_json(row.get(0)?))
    }

    /// Reads it and stores what `amend` makes of it in one transaction. One that is not stored yet starts as `new`.
    pub fn amend_pull(
        &self,
        trigger: &str,
        new: &TrackedPull,
        amend: impl FnOnce(&mut TrackedPull),
    ) -> Result<()> {
        self.write(Durability::Synced, |db| {
            let (sql, number) = (
                "SELECT details FROM pull_requests WHERE trigger_name = ?1 AND number = ?2",
                new.number.cast_signed(),
            );
            let sealed = db.query_row(sql, params![trigger, number], |row| row.get(0)).optional()?;
            let before: Option<TrackedPull> = sealed.map(|own| self.cipher.open_json(own)).transpose()?;
            let mut pull = before.clone().unwrap_or_else(|| new.clone());
            amend(&mut pull);
            if before.as_ref() == Some(&pull) {
                return Ok(());
            }
            let sql =
                "INSERT OR REPLACE INTO pull_requests SELECT name, ?2, ?3, ?4 FROM triggers WHERE name = ?1";
            execute(db, sql, params![trigger, number, pull.is_settled(), self.cipher.seal_json(&pull)?])
                .map(drop)
        })
    }
}
