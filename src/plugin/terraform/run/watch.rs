//! Watches a running engine: its output, its state file, and whether it should stop.

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::Run;
use super::command::Output;
use crate::model::Level;
use crate::process;

/// Copying a large state may take a fifth of the time, and no more.
const REST_PER_COPY: u32 = 4;

pub struct Watch<'run, 'a, 'host> {
    run: &'run mut Run<'a, 'host>,
    output: Output,
    stoppable: bool,
    state_file: Option<PathBuf>,
    last_seen: Option<(SystemTime, u64)>,
    next_copy: Instant,
}

impl<'run, 'a, 'host> Watch<'run, 'a, 'host> {
    pub fn new(
        run: &'run mut Run<'a, 'host>,
        output: Output,
        stoppable: bool,
        state_file: Option<PathBuf>,
    ) -> Self {
        let last_seen = stamp(state_file.as_ref());
        Self { run, output, stoppable, state_file, last_seen, next_copy: Instant::now() }
    }

    /// Terraform empties the file before each write, so a kill can leave nothing but these copies.
    fn copy_state_if_changed(&mut self) {
        let (started, seen) = (Instant::now(), stamp(self.state_file.as_ref()));
        let Some(file) =
            self.state_file.as_ref().filter(|_| seen != self.last_seen && started >= self.next_copy)
        else {
            return;
        };
        // A copy that fails is no reason to disturb the engine. The one after the run is reported.
        if self.run.keeper.offer_file(file).is_ok() {
            self.last_seen = seen;
        }
        self.next_copy = Instant::now() + started.elapsed() * REST_PER_COPY;
    }
}

impl process::Watcher for Watch<'_, '_, '_> {
    fn line(&mut self, line: &str) {
        let Run { host, values, transcript, .. } = self.run;
        transcript.read(line, self.output, &|level, text| {
            if values.log_stdout || level == Level::Warning {
                host.log(level, text);
            }
        });
    }

    fn keep_going(&mut self) -> bool {
        self.copy_state_if_changed();
        !(self.stoppable && self.run.host.stop_requested())
    }
}

fn stamp(file: Option<&PathBuf>) -> Option<(SystemTime, u64)> {
    let file = file?.metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}
