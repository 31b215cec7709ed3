//! Runs an engine command that talks to the user's own terminal.

use super::tuning::Tuning;
use super::{Reserve, Run, StateWatch, Watch, environment};
use crate::model::Result;
use crate::process;

/// As a shell reports a command that a signal has ended.
const KILLED: u8 = 137;

impl Run<'_, '_> {
    /// Returns the exit code. The variables are in files that every command finds by itself.
    pub fn attached(&mut self, arguments: &[String], changes_state: bool) -> Result<u8> {
        self.write_automatic_var_files()?;
        self.write_state_links()?;
        let state_size = self.recorder.content().map_or(0, <[u8]>::len);
        let tuning = Tuning::begin(state_size);
        let mut environment = environment::for_engine(&self.values, true, None, &tuning);
        environment.extend(self.notes.assumed_role.variables(&self.values, false, self.host)?);
        let command = process::Command {
            program: self.engine.program.clone(),
            args: arguments.iter().map(Into::into).collect(),
            folder: self.module(),
            environment,
            files: self.workdir.changing_command(),
        };
        let mut reserve =
            changes_state.then(|| Reserve::make(&self.workdir.run(), state_size)).transpose()?;
        let state_file = self.place.file(&command.folder).filter(|_| changes_state);
        let mut watch = Watch {
            host: self.host,
            log_stdout: false,
            interrupt_group: self.engine.version.runs_behind_a_wrapper(),
            is_document: false,
            stop_at: None,
            state: state_file.map(|file| StateWatch::new(self.recorder, file)),
            reserve: reserve.as_mut(),
        };
        self.notes.pulled = false;
        let code = process::run_attached(&command, &mut watch)?.status.code();
        // Whatever it has written is kept, also by a command that has failed half way.
        self.notes.exit_code = changes_state.then_some(0);
        Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED))
    }

    /// The user's command has the last word, even if it has pushed another lineage. Returns whether the state has changed.
    pub fn store_state_after_attached(&mut self, before: &[u8]) -> Result<bool> {
        if let Some(state) = self.read_backend()?.filter(|state| state.content != before) {
            self.recorder.copy(state.content)?;
        }
        self.notes.pulled = true;
        Ok(self.recorder.content().is_some_and(|now| now != before))
    }
}
