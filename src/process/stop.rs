//! Stops a child gently, and by force only when it does not stop.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

/// A provider may need minutes to finish the call that it is in.
const GRACE: Duration = Duration::from_secs(600);

pub struct Stopper {
    child: Pid,
    interrupted_at: Option<Instant>,
}

impl Stopper {
    pub fn new(child: Pid) -> Self {
        Self { child, interrupted_at: None }
    }

    pub fn has_begun(&self) -> bool {
        self.interrupted_at.is_some()
    }

    /// Takes the next step, if it is time to.
    pub fn advance(&mut self) {
        match self.interrupted_at {
            None => {
                // Interrupted once, an engine writes its state. A second interrupt can make it lose some.
                kill_process(self.child, Signal::INT).ok();
                self.interrupted_at = Some(Instant::now());
            }
            Some(since) if since.elapsed() > GRACE => kill_group(self.child),
            Some(_) => {}
        }
    }
}

/// For a child that has ended but is not reaped yet.
pub fn exited_cleanly(child: Pid) -> bool {
    let status = waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
    matches!(status, Ok(Some(status)) if status.exit_status() == Some(0))
}

pub fn kill_group(leader: Pid) {
    kill_process_group(leader, Signal::KILL).ok();
}
