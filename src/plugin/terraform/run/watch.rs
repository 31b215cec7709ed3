//! Watches a running engine: its output, its state file, the disk, and whether it should stop.

use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::progress;
use super::reserve::Reserve;
use crate::model::{Host, Level};
use crate::plugin::terraform::relay::PROGRAM_PREFIX;
use crate::plugin::terraform::state::StateRecorder;
use crate::process::{Files, Manner, Watcher};

/// Copying a large state may take a fifth of the time, and no more.
const REST_PER_COPY: u32 = 4;
const LEAST_TIME_TO_READ: Duration = Duration::from_secs(10);
/// For a stop that the disk forces, and that nobody can hurry.
const PATIENCE_WHEN_FULL: Duration = Duration::from_secs(60);

pub struct Watch<'a, 'host> {
    pub host: &'a dyn Host,
    /// A document has secrets in it, and so is not logged. Reading one is how a state gets saved after a
    /// stop, so that is given time to finish.
    pub is_document: bool,
    pub log_stdout: bool,
    pub interrupt_group: bool,
    pub stop_at: Option<Instant>,
    pub state: Option<StateWatch<'a, 'host>>,
    pub reserve: Option<&'a mut Reserve>,
}

pub struct StateWatch<'a, 'host> {
    recorder: &'a mut StateRecorder<'host>,
    file: PathBuf,
    last_seen: Option<(SystemTime, u64)>,
    next_copy: Instant,
}

impl<'a, 'host> StateWatch<'a, 'host> {
    pub fn new(recorder: &'a mut StateRecorder<'host>, file: PathBuf) -> Self {
        Self { recorder, file, last_seen: None, next_copy: Instant::now() }
    }

    /// Terraform empties the file before each write, so a kill can leave nothing but these copies.
    fn copy_if_changed(&mut self) {
        let started = Instant::now();
        let seen = self.file.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
        if seen == self.last_seen || started < self.next_copy {
            return;
        }
        // A copy that fails is no reason to disturb the engine. The one after the run is reported.
        if self.recorder.offer_interim(&self.file).is_ok() {
            self.last_seen = seen;
        }
        self.next_copy = Instant::now() + started.elapsed() * REST_PER_COPY;
    }
}

impl Watch<'_, '_> {
    /// What an engine has printed between the death of its kedge and its own end.
    pub fn log_unread(files: &Files, host: &dyn Host) {
        files.unread_lines(|line| {
            // Not as a warning, which would be taken for a trouble of the recovery.
            progress::worth_logging(line).into_iter().for_each(|(_, text)| host.log(Level::Info, &text));
        });
    }
}

impl Watcher for Watch<'_, '_> {
    fn line(&mut self, line: &str) {
        if !self.is_document
            && let Some((level, text)) = progress::worth_logging(line)
            && (self.log_stdout || level == Level::Warning)
        {
            self.host.log(level, &text);
        }
    }

    /// Only a command that changes the state has a reserve, and its log names what a crash leaves untracked.
    fn needs_durable_output(&self) -> bool {
        self.reserve.is_some()
    }

    fn should_stop(&mut self) -> Option<Manner> {
        let disk_is_full = self.reserve.as_mut().is_some_and(|reserve| reserve.check());
        self.state.iter_mut().for_each(StateWatch::copy_if_changed);
        let asked = self.host.stop_requested().or(disk_is_full.then_some(PATIENCE_WHEN_FULL));
        if let Some(patience) = asked.filter(|_| self.is_document) {
            self.stop_at.get_or_insert_with(|| Instant::now() + patience.max(LEAST_TIME_TO_READ));
        }
        if self.stop_at.is_some_and(|at| Instant::now() >= at) {
            // It has no state of its own to save, so every process of it counts as a helper.
            return Some(Manner { patience: Duration::ZERO, helpers: "", interrupt_group: false });
        }
        let patience = asked.filter(|_| !self.is_document)?;
        Some(Manner { patience, helpers: PROGRAM_PREFIX, interrupt_group: self.interrupt_group })
    }
}
