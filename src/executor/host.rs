//! The host of an operation that runs in this process.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::Job;
use crate::model::{
    BlobId, Checkpoint, Event, EventKind, Host, Instance, Level, Origin, Result, Secrets, Value,
};

pub struct LocalHost<'a> {
    pub job: &'a Job,
    pub instance: &'a Instance,
    pub origin: &'a Origin,
    pub deadline: Option<Instant>,
    pub secrets: Mutex<Secrets>,
}

impl LocalHost<'_> {
    pub fn redact(&self, text: &str) -> String {
        self.secrets().redact(text)
    }

    pub fn is_overdue(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for LocalHost<'_> {
    fn log(&self, level: Level, message: &str) {
        // A line that cannot be stored is no reason to disturb an engine at work.
        if let Err(error) =
            self.job.emit(&Event::new(EventKind::Log(level), Some(self.origin), self.redact(message)))
        {
            tracing::warn!(%error, "an event was not stored");
        }
    }

    fn conceal(&self, value: &Value) {
        self.secrets().learn(value);
    }

    fn checkpoint(&self, checkpoint: Checkpoint<'_>) -> Result<()> {
        let Job { store, deployment, execution_id, .. } = self.job;
        match checkpoint {
            Checkpoint::State(state) => {
                tracing::debug!(instance = self.instance.id, state.serial, state.resources, "storing state");
                store.add_state(deployment.stored.key, self.instance, execution_id, &state)
            }
            Checkpoint::Record(record) => store.set_record(deployment.stored.key, &self.instance.id, record),
        }
    }

    fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.job.store.blob(id)
    }

    fn write_blob(&self, content: &[u8]) -> Result<BlobId> {
        self.job.store.add_blob(self.job.deployment.stored.key, content)
    }

    fn stop_requested(&self) -> bool {
        self.job.stop.is_requested() || self.is_overdue()
    }
}
