//! One run per deployment. The lock is the kernel's, so it ends with the process that holds it.
//!
//! A process that only looks, or tidies up after a dead run, holds the lock too for a moment. It does so
//! inside a second lock, the gate. So whoever has the gate and finds the lock taken has met a real run.

use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

use crate::executor::Stop;
use crate::manager::Locks;
use crate::model::{Context, DeploymentKey, Error, ErrorKind, Result};
use crate::store::{Execution, StoredDeployment};

const POLL: Duration = Duration::from_millis(20);
/// A holder has no execution to be named by until its checks are done.
const POLLS_FOR_A_NAME: usize = 100;
const SILENT_WAIT: Duration = Duration::from_secs(2);

struct Busy {
    error: Error,
    with_a_check: bool,
}

pub struct Lock {
    _file: File,
}

/// The lock, if it was free, and the gate. The fields are dropped in this order.
pub(in crate::manager) struct Tried {
    pub lock: Option<Lock>,
    _gate: File,
}

impl Locks<'_> {
    pub(in crate::manager) fn lock(&self, deployment: &StoredDeployment) -> Result<Lock> {
        self.lock_to_take_over(deployment, None)
    }

    /// An engine that has outlived its kedge blocks as a live run does, unless it belongs to `execution_id`.
    pub(super) fn lock_to_take_over(
        &self,
        deployment: &StoredDeployment,
        execution_id: Option<&str>,
    ) -> Result<Lock> {
        self.lock_within(deployment, execution_id, Duration::ZERO, &Stop::default())
    }

    /// A check is waited for however long it takes, or a schedule would make commands fail at random.
    pub(super) fn lock_within(
        &self,
        deployment: &StoredDeployment,
        take_over: Option<&str>,
        longest_wait: Duration,
        stop: &Stop,
    ) -> Result<Lock> {
        let (started, mut told) = (Instant::now(), false);
        loop {
            let Busy { error, with_a_check } = match self.lock_now(deployment, take_over)? {
                Ok(lock) => return Ok(lock),
                Err(busy) => busy,
            };
            if stop.is_requested() || (!with_a_check && started.elapsed() >= longest_wait) {
                return Err(error);
            }
            if (!with_a_check || started.elapsed() > SILENT_WAIT) && !std::mem::replace(&mut told, true) {
                (self.home.warn)(&format!("queued: {}", error.message()));
            }
            std::thread::sleep(POLL * 2);
        }
    }

    fn lock_now(&self, deployment: &StoredDeployment, take_over: Option<&str>) -> Result<Result<Lock, Busy>> {
        let busy = |how: String| {
            Error::new(format!("the deployment `{}` is busy{how}", deployment.id)).kind(ErrorKind::Busy)
        };
        for _ in 0..POLLS_FOR_A_NAME {
            let mut tried = self.try_lock(deployment.key)?;
            if let Some(lock) = tried.lock.take() {
                let alive = self.executions().settle(deployment, &Stop::default())?;
                let Some(id) = alive.filter(|alive| Some(alive.as_str()) != take_over) else {
                    return Ok(Ok(lock));
                };
                let error = busy(format!(
                    ": an engine or a script of execution {id} is still running, though its kedge is gone"
                ))
                .help(format!("to wait for it and go on: kedge executions resume {id}"))
                .help(format!("to stop it: kedge executions cancel {id}"));
                return Ok(Err(Busy { error, with_a_check: self.executions().get(&id)?.is_check }));
            }
            let unsettled = self.store.unsettled_executions(Some(deployment.key))?;
            if let Some(Execution { id, workflow_id, is_check, .. }) =
                unsettled.iter().find(|execution| execution.status.is_active())
            {
                let error = busy(format!(" with execution {id} ({workflow_id})"))
                    .help(format!("wait for it with `--queue`, or stop it: kedge executions cancel {id}"));
                return Ok(Err(Busy { error, with_a_check: *is_check }));
            }
            drop(tried);
            std::thread::sleep(POLL);
        }
        Ok(Err(Busy { error: busy(String::new()).help("try again in a moment"), with_a_check: false }))
    }

    pub(in crate::manager) fn try_lock_unless_gated(
        &self,
        deployment: DeploymentKey,
    ) -> Result<Option<Tried>> {
        let gate = self.home.machine.lock_file(&format!("{}.gate", deployment.0))?;
        gate.try_lock().ok().map(|()| self.try_lock_inside(gate, deployment)).transpose()
    }

    pub(in crate::manager) fn try_lock(&self, deployment: DeploymentKey) -> Result<Tried> {
        let gate = self.home.machine.lock_file(&format!("{}.gate", deployment.0))?;
        gate.lock().context(|| "cannot take a lock")?;
        self.try_lock_inside(gate, deployment)
    }

    fn try_lock_inside(&self, gate: File, deployment: DeploymentKey) -> Result<Tried> {
        let file = self.home.machine.lock_file(&deployment.0.to_string())?;
        match file.try_lock() {
            Err(TryLockError::Error(cause)) => Err(cause).context(|| "cannot take a lock"),
            locked => Ok(Tried { lock: locked.ok().map(|()| Lock { _file: file }), _gate: gate }),
        }
    }
}
