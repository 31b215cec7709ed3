//! One run per deployment. The lock is the kernel's, so it ends with the process that holds it.
//!
//! A process that only looks, or tidies up after a dead run, holds the lock too for a moment. It does so
//! inside a second lock, the gate. So whoever has the gate and finds the lock taken has met a real run.

use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant};

use super::Manager;
use crate::executor::Stop;
use crate::model::{Context, DeploymentKey, Error, ErrorKind, Result};
use crate::store::{Execution, StoredDeployment};

const POLL: Duration = Duration::from_millis(20);
/// A holder has no execution to be named by until its checks are done.
const POLLS_FOR_A_NAME: usize = 100;

pub struct Lock {
    _file: File,
}

/// The lock, if it was free, and the gate. The fields are dropped in this order.
pub(super) struct Tried {
    pub lock: Option<Lock>,
    _gate: File,
}

impl Manager {
    pub(super) fn lock(&self, deployment: &StoredDeployment) -> Result<Lock> {
        self.lock_to_take_over(deployment, None)
    }

    /// An engine that has outlived its kedge blocks as a live run does, unless it belongs to `execution_id`.
    pub(super) fn lock_to_take_over(
        &self,
        deployment: &StoredDeployment,
        execution_id: Option<&str>,
    ) -> Result<Lock> {
        let busy = |how: String| {
            Error::new(format!("the deployment `{}` is busy{how}", deployment.id)).kind(ErrorKind::Busy)
        };
        for _ in 0..POLLS_FOR_A_NAME {
            let mut tried = self.try_lock(deployment.key)?;
            if let Some(lock) = tried.lock.take() {
                return match self
                    .settle(deployment, &Stop::default())?
                    .filter(|alive| Some(alive.as_str()) != execution_id)
                {
                    None => Ok(lock),
                    Some(id) => Err(busy(format!(
                        ": the engine of execution {id} is still running, though its kedge is gone"
                    ))
                    .help(format!("to wait for it and go on: kedge executions resume {id}"))
                    .help(format!("to stop it: kedge executions cancel {id}"))),
                };
            }
            let unsettled = self.store.unsettled_executions(Some(deployment.key))?;
            if let Some(Execution { id, workflow_id, .. }) =
                unsettled.iter().find(|execution| execution.status.is_active())
            {
                return Err(busy(format!(" with execution {id} ({workflow_id})"))
                    .help(format!("wait for it with `--queue`, or stop it: kedge executions cancel {id}")));
            }
            drop(tried);
            std::thread::sleep(POLL);
        }
        Err(busy(String::new()).help("try again in a moment"))
    }

    pub(super) fn lock_within(&self, deployment: &StoredDeployment, longest_wait: Duration) -> Result<Lock> {
        let (started, mut told) = (Instant::now(), false);
        loop {
            match self.lock(deployment) {
                Err(error) if error.kind == ErrorKind::Busy && started.elapsed() < longest_wait => {
                    if !std::mem::replace(&mut told, true) {
                        (self.home.warn)(&format!("queued: {}", error.diagnostics()[0].message));
                    }
                    std::thread::sleep(POLL * 10);
                }
                locked => return locked,
            }
        }
    }

    pub(super) fn try_lock_unless_gated(&self, deployment: DeploymentKey) -> Result<Option<Tried>> {
        let gate = self.lock_file(&format!("{}.gate", deployment.0))?;
        gate.try_lock().ok().map(|()| self.try_lock_inside(gate, deployment)).transpose()
    }

    fn try_lock(&self, deployment: DeploymentKey) -> Result<Tried> {
        let gate = self.lock_file(&format!("{}.gate", deployment.0))?;
        gate.lock().context(|| "cannot take a lock")?;
        self.try_lock_inside(gate, deployment)
    }

    fn try_lock_inside(&self, gate: File, deployment: DeploymentKey) -> Result<Tried> {
        let file = self.lock_file(&deployment.0.to_string())?;
        match file.try_lock() {
            Err(TryLockError::Error(cause)) => Err(cause).context(|| "cannot take a lock"),
            locked => Ok(Tried { lock: locked.ok().map(|()| Lock { _file: file }), _gate: gate }),
        }
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.home.site.home.join("locks");
        let file = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(name)));
        file.context(|| format!("cannot take a lock in {}", folder.display()))
    }
}
