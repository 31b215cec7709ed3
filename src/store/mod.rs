//! The SQLite database of a home. All SQL is in this folder, and no business rule.
//!
//! Each method is one transaction, and several processes may use one database at once.

mod alerts;
mod audit;
mod backup;
mod blobs;
mod blueprints;
mod cipher;
mod claims;
mod columns;
mod connections;
mod deployments;
mod dispatches;
mod drift;
mod executions;
mod format;
mod instances;
mod marking;
mod messages;
mod pages;
mod plans;
mod plugins;
mod pruning;
mod pull_requests;
mod redefinition;
mod revisions;
mod runtime_properties;
mod schedules;
mod scopes;
mod secrets;
mod short_ids;
mod state_edits;
mod states;
mod system_properties;
mod tasks;
mod tokens;
mod triggers;
mod workers;

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, Params, Row, TransactionBehavior};

pub use audit::AuditEntry;
pub use blueprints::{BlueprintDetails, StoredBlueprint};
pub use deployments::{DeploymentDetails, Parent, StoredDeployment};
pub use dispatches::{Dispatch, DispatchStatus, RemoteOperation};
pub use drift::{DriftVerdict, NewReport};
pub use executions::Execution;
pub use format::{DATABASE, KEY_FILE, key_from_environment, key_origin, stored_format, try_key};
pub use marking::Column;
pub use messages::OUTCOME;
pub use pages::{ExecutionFilter, Page, Window};
pub use plans::{
    ChangedSetting, Decision, InstanceFingerprints, PlanDetails, PlanFingerprints, PlanStatus, PlannedNode,
    PlannedTask, Read, SettingKind, StoredPlan,
};
pub use plugins::StoredPlugin;
pub use pull_requests::{PullRequestSettings, Replan, RepositoryState, Stage, TrackedPull};
pub use redefinition::Redefinition;
pub use revisions::{Position, Revision, RevisionStatus};
pub use schedules::{LastRun, Schedule, ScheduleKey, Skip, StoredSchedule};
pub use secrets::Secret;
pub use short_ids::Identified;
pub use state_edits::StateEdits;
pub use states::{LateState, NewState, StoredState};
pub use tasks::{RunningTask, TaskEnd};
pub use tokens::Token;
pub use triggers::Trigger;
pub use workers::Worker;

use crate::model::{Error, ErrorKind, Result, Scope};
use cipher::Cipher;
use connections::Connections;

/// The store is a handle on a home's SQLite database, with the key that encrypts its contents.
#[derive(Clone)]
pub struct Store {
    connections: Arc<Connections>,
    cipher: Arc<Cipher>,
    /// What a change through this handle adds to the audit trail.
    audited_as: Option<AuditEntry>,
    /// It reaches only what all of these allow.
    scopes: Vec<Scope>,
}

/// Whether a commit waits for the disk. Either kind survives a crash of kedge.
#[derive(Clone, Copy)]
enum Durability {
    /// The write survives a power cut too.
    Synced,
    /// This suits the many small writes of a run, such as events.
    Buffered,
}

impl Store {
    /// Opens the database in `home`, making it and its key if they are not there yet.
    pub fn open(home: &Path) -> Result<Self> {
        let (connection, cipher) = format::open(home)?;
        Ok(Self {
            connections: Arc::new(Connections::new(connection, home.join(DATABASE))),
            cipher: Arc::new(cipher),
            audited_as: None,
            scopes: Vec::new(),
        })
    }

    fn write<T>(&self, durability: Durability, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connections.writer();
        let synchronous = match durability {
            Durability::Synced => "FULL",
            Durability::Buffered => "NORMAL",
        };
        connection.pragma_update(None, "synchronous", synchronous)?;
        // Taking the write lock first is what lets SQLite wait for it instead of failing as busy.
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let changes_before = transaction.total_changes();
        let value = change(&transaction)?;
        if let Some(entry) = self.audited_as.as_ref().filter(|_| transaction.total_changes() > changes_before)
        {
            entry.insert(&transaction)?;
        }
        transaction.commit()?;
        Ok(value)
    }

    fn rows<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
        self.connections.read(|db| db.prepare_cached(sql)?.query_and_then(params, read)?.collect())
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.connections.read(|db| db.prepare_cached(sql)?.query_and_then(params, read)?.next().transpose())
    }
}

fn execute(connection: &Connection, sql: &str, params: impl Params) -> Result<usize> {
    Ok(connection.prepare_cached(sql)?.execute(params)?)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Error::new(format!("cannot use the database: {cause}"))
            .kind(ErrorKind::Internal)
            .help("check that the disk of kedge's home has room, and that `kedge.db` there is writable")
    }
}
