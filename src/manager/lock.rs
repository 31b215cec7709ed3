//! One run per deployment. The lock is the kernel's, so it ends with the process that holds it.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use super::Manager;
use crate::model::{Context, DeploymentKey, Error, Event, EventKind, ExecutionStatus, Result};
use crate::store::{Execution, StoredDeployment};

pub struct Lock {
    _file: File,
}

impl Manager {
    /// False too for one whose kedge has died.
    pub fn is_running(&self, execution: &Execution) -> bool {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        execution.status == ExecutionStatus::Started
            && File::open(self.lock_file(execution.deployment)).is_ok_and(is_held)
    }

    fn lock_file(&self, deployment: DeploymentKey) -> PathBuf {
        self.home.site.home.join("locks").join(deployment.0.to_string())
    }

    pub(super) fn lock(&self, deployment: &StoredDeployment) -> Result<Lock> {
        let path = self.lock_file(deployment.key);
        let locking = || format!("cannot lock {}", path.display());
        let file = path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| File::create(&path))
            .context(locking)?;
        let locked = file.try_lock();
        let running = self
            .store
            .latest_execution(deployment.key)?
            .filter(|latest| latest.status == ExecutionStatus::Started);
        match (locked, running) {
            (Err(TryLockError::Error(cause)), _) => Err(cause).context(locking),
            (Err(TryLockError::WouldBlock), running) => {
                let holder = running
                    .map(|run| format!(" with execution {} ({})", run.id, run.workflow_id))
                    .unwrap_or_default();
                Err(Error::new(format!("the deployment `{}` is busy{holder}", deployment.id))
                    .help("wait until that has ended"))
            }
            (Ok(()), Some(ownerless)) => {
                let reason = "interrupted: the kedge that ran it ended first";
                let event = Event::new(EventKind::WorkflowFailed, None, reason);
                self.store.end_execution(&ownerless.id, ExecutionStatus::Failed, Some(reason), &event)?;
                Ok(Lock { _file: file })
            }
            (Ok(()), None) => Ok(Lock { _file: file }),
        }
    }
}
