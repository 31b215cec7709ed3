//! Stops a child in steps: one interrupt, a wait, its helpers, another wait, and then its whole group.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::group;

/// With its helpers gone, a child has only to write what it knows.
const LAST_WAIT: Duration = Duration::from_secs(15);

/// Says how a child process is to be stopped.
#[derive(Clone, Copy)]
pub struct Manner {
    /// This is how long to wait after the interrupt before taking the next step.
    pub patience: Duration,
    /// This is the prefix of the names of the helper processes that the child may be stuck on.
    pub helpers: &'static str,
    /// This is for a child that ignores an interrupt, and counts on the terminal to send it to the whole group.
    pub interrupt_group: bool,
}

pub struct Stopper {
    marker: PathBuf,
    manner: Option<Manner>,
    step: Step,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    NotAsked,
    Interrupted(Instant),
    HelpersKilled(Instant),
}

impl Stopper {
    pub fn new(marker: PathBuf) -> Self {
        Self { marker, manner: None, step: Step::NotAsked }
    }

    pub fn has_begun(&self) -> bool {
        self.step != Step::NotAsked
    }

    /// Takes the next step, if it is time to. A stop that has begun goes on, asked for or not.
    pub fn advance(&mut self, child: Pid, asked: Option<Manner>) {
        self.manner = asked.or(self.manner);
        let Some(manner) = self.manner else { return };
        match self.step {
            Step::NotAsked => {
                // Interrupted once, an engine writes its state. A second interrupt can make it lose some.
                let repeated = File::create_new(&self.marker)
                    .is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
                if !repeated {
                    let send = if manner.interrupt_group { kill_process_group } else { kill_process };
                    send(child, Signal::INT).ok();
                }
                self.step = Step::Interrupted(Instant::now());
            }
            Step::Interrupted(since) if since.elapsed() >= manner.patience => {
                tracing::debug!(pid = child.as_raw_pid(), "killing its helpers");
                group::kill_named(child, manner.helpers);
                self.step = Step::HelpersKilled(Instant::now());
            }
            Step::HelpersKilled(since) if since.elapsed() >= LAST_WAIT => group::kill(child),
            _ => {}
        }
    }
}
