//! The runs that a server owns, which the next server takes up if that one dies.

use super::recovery::INTERRUPTED;
use crate::manager::{Executions, Manager, Start, Started};
use crate::model::{Error, ErrorKind, ExecutionStatus, Result};
use crate::store::Execution;

/// Starts are limited, so that a run which brings the server down does not do so for ever.
const MOST_STARTS: u32 = 4;

impl Started {
    /// A check is not worth taking up: the next one does the same.
    pub fn for_a_server(mut self) -> Self {
        self.execution.served +=
            u32::from(!self.execution.is_check || self.run_kind == crate::manager::runner::RunKind::Heal);
        self
    }
}

impl Executions<'_> {
    /// Returns the executions whose server has died, and which recovery has ended.
    pub fn orphaned(&self) -> Result<Vec<Execution>> {
        self.store.ended_served_executions()
    }

    /// Resumes an orphan, or returns None if it needs no resuming or is busy. After an error it is not tried again.
    pub fn resume_orphan(&self, orphan: &Execution) -> Result<Option<(Manager, Started)>> {
        if orphan.status != ExecutionStatus::Failed {
            return self.store.release_from_server(&orphan.id).map(|()| None);
        }
        let manager = self.acting_for(orphan.author(), &orphan.deployment_id)?;
        let resumed = match orphan.served {
            MOST_STARTS.. => Err(Error::new(format!("it has been interrupted {MOST_STARTS} times"))),
            // An apply that has gone wrong meanwhile is not run again unasked.
            _ if orphan.error.as_deref() != Some(INTERRUPTED) => {
                Err(Error::new("an operation has failed meanwhile"))
            }
            _ => manager.executions().resume(&orphan.id, &Start::default()),
        };
        match resumed {
            // Another server may have taken it up and ended it while this one waited for the lock.
            Ok(mut started) if self.get(&orphan.id)?.served == orphan.served => {
                started.execution.served = orphan.served;
                started.execution.resumed_by.clone_from(&orphan.resumed_by);
                Ok(Some((manager, started)))
            }
            Ok(_) => Ok(None),
            Err(error) if error.kind == ErrorKind::Busy => Ok(None),
            Err(error) => self.store.release_from_server(&orphan.id).and(Err(error)),
        }
    }
}
