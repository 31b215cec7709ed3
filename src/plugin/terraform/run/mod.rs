//! Runs engine commands in a working folder, and copies the state into the store as it changes.

mod attached;
mod command;
mod copy;
mod diagnostics;
mod encryption;
mod environment;
mod generated;
mod init;
mod journal;
mod lock_file;
mod plugin_cache;
mod progress;
mod relaying;
mod reserve;
mod result;
mod schemas;
mod shared_init;
mod state_links;
mod tuning;
mod watch;
mod workdir;
mod written;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

pub use command::PlanOptions;
pub use diagnostics::{EngineCause, explain_lock};
pub use init::Initialised;
pub use journal::Journal;
pub use lock_file::provider_versions;
pub use reserve::Reserve;
pub use result::{LastState, RunResult};
pub use schemas::remembered_attributes;
pub use shared_init::SharedInits;
pub use watch::{StateWatch, Watch};
pub use workdir::{
    DECRYPTION_FILE, ERRORED_STATE, GENERATED_PREFIXES, LOCK_FILE, Manifest, PROVIDERS, SOURCE_IN_TREE,
    Workdir, read_file, read_json, remove_file, write_file,
};
pub use written::{Part, WrittenFiles};

use super::access::{AssumedRole, InitCredentials};
use super::config::{Declarations, References};
use super::engine::Engine;
use super::module::{Snapshot, Values};
use super::state::{Edit, StateFile, StatePlace, StateRecorder};
use crate::model::{BlobId, Context, Error, ErrorKind, Host, Result, SensitiveAttributes};
use crate::plugin::Machine;
use crate::process;
use command::{Command, Output};
use tuning::Tuning;

const PLAN_HAS_CHANGES: i32 = 2;

pub struct Run<'a, 'host> {
    pub host: &'a dyn Host,
    pub machine: &'a Machine,
    pub engine: &'a Engine,
    pub workdir: &'a Workdir,
    pub snapshot: &'a Snapshot,
    pub values: Values,
    pub recorder: &'a mut StateRecorder<'host>,
    /// Where the last run found the state, until `init` has told where it is now.
    pub place: StatePlace,
    pub notes: RunNotes,
}

#[derive(Default)]
pub struct RunNotes {
    /// How the command that changes the state exited, if it did so by itself.
    pub exit_code: Option<i32>,
    /// Whether the backend has been read since that command.
    pub pulled: bool,
    /// When to give up on a command, for a run that nobody is watching.
    pub deadline: Option<Instant>,
    /// Whether no command will change the state.
    pub read_only: bool,
    /// Whether its plan is never applied, and so needs no state file where there is none yet.
    pub is_speculative: bool,
    /// The stored state as OpenTofu has encrypted it, if the run is to start from that very file.
    pub encrypted_file: Option<BlobId>,
    /// The moves, imports and forgets of the plan that is in the folder.
    pub planned_edits: Vec<Edit>,
    /// The outputs that this plan names. Its apply leaves out those that are null.
    pub planned_outputs: Vec<String>,
    /// Whether the run was refused because it would leave the state behind in another backend or workspace.
    pub would_move_state: bool,
    pub assumed_role: AssumedRole,
    /// The sensitive attributes that the engine does not mark itself.
    pub sensitive_attributes: SensitiveAttributes,
}

pub struct Planned {
    /// Whether anything would change, even if only an output.
    pub has_changes: bool,
    /// The addresses of the resources that would change. None for an engine without `-json`.
    pub addresses: Option<Vec<String>>,
    pub changes_outputs: bool,
    /// Whether a `check` block may have failed.
    pub may_fail_checks: bool,
}

impl Run<'_, '_> {
    pub fn apply(&mut self) -> Result<()> {
        self.change_state(Command::Apply)
    }

    pub fn destroy(&mut self) -> Result<()> {
        self.change_state(Command::Destroy)
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.change_state(Command::Refresh)
    }

    pub fn import(&mut self, address: &str, id: &str) -> Result<()> {
        self.change_state(Command::Import { address, id })
    }

    pub fn unlock(&mut self, id: &str) -> Result<()> {
        self.execute(Command::Unlock { id }, None).map(drop)
    }

    /// Saves the plan in the working folder, for `show` and `apply_plan`.
    pub fn plan(&mut self, options: &PlanOptions) -> Result<Planned> {
        self.check_can_save_plans()?;
        if !options.replace.is_empty() && !self.engine.version.has_json_output() {
            return Err(
                Error::new(format!("{} has no `-replace`", self.engine.version)).help("use a newer engine")
            );
        }
        let out = self.workdir.plan_file();
        let code = self.execute(Command::Plan { out: &out, options, locks: !self.notes.read_only }, None)?;
        let journal = Journal::read(&self.workdir.other_command().stdout())?;
        let addresses = journal.is_json.then(|| journal.unfinished.into_keys().collect());
        self.notes.planned_edits = journal.edits;
        self.notes.planned_outputs = journal.outputs.into_iter().collect();
        Ok(Planned {
            has_changes: code == PLAN_HAS_CHANGES,
            addresses,
            changes_outputs: journal.changes_outputs,
            may_fail_checks: journal.has_checks && journal.has_warnings,
        })
    }

    /// Returns where and why the engine has stopped, if the plan that has failed with `error` is saved in part.
    pub fn stops_of_partial_plan(&self, error: Error) -> Result<Vec<String>> {
        let stops = Journal::read(&self.workdir.other_command().stdout())?.stops;
        let is_partial =
            error.kind == ErrorKind::Repeatable && !stops.is_empty() && self.workdir.plan_file().exists();
        if is_partial && !EngineCause::NeedsInit.explains(&error) {
            Ok(stops.into_iter().collect())
        } else {
            Err(error)
        }
    }

    pub fn show(&mut self) -> Result<Vec<u8>> {
        let plan = self.document(Command::ShowPlan { plan: &self.workdir.plan_file(), as_json: true })?;
        self.with_schema_marks(plan)
    }

    pub fn show_text(&mut self) -> Result<String> {
        let text = self.document(Command::ShowPlan { plan: &self.workdir.plan_file(), as_json: false })?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    pub fn plan_file(&self) -> Result<Vec<u8>> {
        fs::read(self.workdir.plan_file()).context(|| "cannot read the engine's plan")
    }

    pub fn apply_saved(&mut self, plan_file: &[u8], edits: &[Edit]) -> Result<()> {
        self.notes.planned_edits = edits.to_vec();
        write_file(&self.workdir.plan_file(), plan_file).and_then(|()| self.apply_plan())
    }

    pub fn apply_plan(&mut self) -> Result<()> {
        self.workdir.note_edits(&self.notes.planned_edits)?;
        let version = &self.engine.version;
        let needs_files = version.evaluates_early() && !version.takes_variables_with_a_plan();
        let files = if needs_files { self.write_automatic_var_files()? } else { Vec::new() };
        let applied = self.change_state(Command::ApplyPlan { plan: &self.workdir.plan_file() });
        applied.and(files.iter().try_for_each(|file| remove_file(file)))
    }

    /// Any other command would create the workspace in a backend that lacks it.
    pub fn check_workspace_exists(&mut self) -> Result<()> {
        let Some(name) = self.values.workspace().filter(|_| matches!(self.place, StatePlace::Remote(_)))
        else {
            return Ok(());
        };
        let listed = String::from_utf8_lossy(&self.document(Command::ListWorkspaces)?).into_owned();
        let known: Vec<&str> = workspaces_in(&listed).collect();
        if known.contains(&name.as_str()) {
            Ok(())
        } else {
            Err(Error::not_found("workspace", &name, &known))
        }
    }

    /// Stores a copy of what the user's backend holds.
    pub fn pull(&mut self) -> Result<()> {
        if matches!(self.place, StatePlace::Database(_)) {
            return Ok(());
        }
        if let Some(state) = self.read_backend()? {
            self.recorder.copy(state.content)?;
        }
        self.notes.pulled = true;
        Ok(())
    }

    /// The state that the backend holds, decrypted. None if it holds none, or a file that a kill has cut short.
    pub fn read_backend(&mut self) -> Result<Option<StateFile>> {
        let Some(file) = self.place.file(&self.module()) else {
            let printed = Some(self.document(Command::PullState)?);
            return printed
                .filter(|state| !state.trim_ascii().is_empty())
                .map(StateFile::read_whole)
                .transpose();
        };
        let state = StateFile::read(read_file(&file)?.unwrap_or_default())?;
        state.map(|state| self.decrypted(state)).transpose()
    }

    /// Writes to the user's backend. Unless `force`, the engine refuses an older or unrelated state.
    pub fn push(&mut self, state: &[u8], force: bool) -> Result<()> {
        self.write_backend(state, force).and_then(|()| self.pull())
    }

    /// Writes to the user's backend as `push` does, but stores no copy.
    pub fn write_backend(&mut self, state: &[u8], force: bool) -> Result<()> {
        self.execute(Command::PushState { file: &self.workdir.write("pushed.tfstate", state)?, force }, None)
            .map(drop)
    }

    /// Takes a copy of a remote state afterwards, whether or not the command worked. A file is read when the run is finished.
    fn change_state(&mut self, command: Command<'_>) -> Result<()> {
        self.notes.pulled = false;
        let ran = self.execute(command, None).map(drop);
        // After a failure the backend may be what failed, and that has been said already.
        match if matches!(self.place, StatePlace::Remote(_)) { self.pull() } else { Ok(()) } {
            // One failed read must not leave kedge with an old copy of a state that has just changed.
            Err(error) if ran.is_ok() && error.kind != ErrorKind::Cancelled => self.pull().map_err(|error| {
                error
                    .help("the backend has the new state, but kedge's copy is the old one until the next run")
            }),
            pulled => ran.and(pulled),
        }
    }

    fn document(&mut self, command: Command<'_>) -> Result<Vec<u8>> {
        self.execute(command, None)?;
        fs::read(self.workdir.other_command().stdout())
            .context(|| format!("cannot read the output of `{}`", command.name()))
    }

    /// None for a module that cannot be read, whose faults are the engine's to report.
    pub fn declarations(&self) -> Option<Declarations> {
        Declarations::in_folder(&self.module(), self.engine.version.flavor).ok()
    }

    pub fn references(&self) -> Result<References> {
        References::in_folder(&self.module(), self.engine.version.flavor)
    }

    pub fn sensitive_variables(&self) -> Vec<String> {
        Declarations::sensitive_variables(&self.module(), self.engine.version.flavor).unwrap_or_default()
    }

    fn module(&self) -> PathBuf {
        self.workdir.module(self.snapshot)
    }

    /// Returns the exit code of a command that worked.
    fn execute(&mut self, command: Command<'_>, cli_config: Option<PathBuf>) -> Result<i32> {
        let version = &self.engine.version;
        // Reading a document is quick, and after a stop it is how the state gets saved.
        let is_document = command.output(version.has_json_output()) == Output::Document;
        if !is_document && self.host.stop_requested().is_some() {
            return Err(Error::cancelled());
        }
        let in_workspace = match command {
            Command::Init { .. } => self.inits_in_workspace(),
            Command::PullOtherState { .. } | Command::ListWorkspaces => false,
            _ => true,
        };
        if command.starts_providers() {
            self.write_state_links()?;
        }
        let relays = self.relays_for(command);
        let changes = command.changes_state();
        let state_size = self.recorder.content().map_or(0, <[u8]>::len);
        let tuning = Tuning::begin(state_size);
        let mut environment = environment::for_engine(&self.values, in_workspace, cli_config, &tuning);
        environment.extend(self.notes.assumed_role.variables(&self.values, is_document, self.host)?);
        if let Command::PullOtherState { data_folder } = command {
            environment.push(("TF_DATA_DIR".into(), Some(data_folder.into())));
        }
        let var_files = if command.takes_variables(version) { self.var_files()? } else { Vec::new() };
        let credentials = match command {
            Command::Init { .. } => InitCredentials::to_init(&self.values, &self.workdir.run(), self.host)?,
            _ => None,
        };
        environment.extend(credentials.iter().flat_map(|credentials| credentials.variables.clone()));
        let mut process = process::Command {
            program: self.engine.program.clone(),
            args: command.args(version.has_json_output(), &self.values.options, &var_files),
            folder: self.module(),
            environment,
            files: if changes { self.workdir.changing_command() } else { self.workdir.other_command() },
        };
        let mut reserve = changes.then(|| Reserve::make(&self.workdir.run(), state_size)).transpose()?;
        if !matches!(command, Command::Init { .. }) && self.lighten_lock_file()? {
            let variables =
                relays.map(|relays| self.put_in_place(&relays)).transpose()?.into_iter().flatten();
            process.environment.extend(variables.map(|(name, value)| (name.into(), Some(value.into()))));
        }
        let state_file = self.place.file(&process.folder).filter(|_| changes);
        let mut watch = Watch {
            host: self.host,
            log_stdout: self.values.log_stdout,
            interrupt_group: version.runs_behind_a_wrapper(),
            is_document,
            stop_at: self.notes.deadline,
            state: state_file.map(|file| StateWatch::new(self.recorder, file)),
            reserve: reserve.as_mut(),
        };
        let exit = process::run(&process, &mut watch);
        let restored = self.workdir.restore_providers(self.snapshot);
        let exit = exit?;
        if changes {
            self.notes.exit_code = exit.status.code();
        }
        restored?;
        match exit.status.code() {
            // An old engine that is interrupted reports what it has done so far as a success.
            Some(0) if !exit.stopped || version.has_json_output() => Ok(0),
            _ if reserve.is_some_and(|reserve| reserve.ran_out) => {
                Err(reserve::disk_is_full(&self.workdir.run(), "the engine was stopped"))
            }
            _ if exit.stopped && self.host.stop_requested().is_none() => {
                Err(Error::new(format!("`{}` got no answer in time", command.name())))
            }
            _ if exit.stopped => Err(Error::cancelled()),
            code => {
                let mut said = Journal::read(&process.files.stdout())?.errors.join("\n\n");
                if code == Some(PLAN_HAS_CHANGES)
                    && matches!(command, Command::Plan { .. })
                    && said.is_empty()
                {
                    return Ok(PLAN_HAS_CHANGES);
                }
                let stderr = read_file(&process.files.stderr())?.unwrap_or_default();
                let stderr = String::from_utf8_lossy(&stderr);
                match said.is_empty() {
                    true => said = progress::error_text(&stderr),
                    false => {
                        said.extend(progress::crash_report(&stderr).map(|report| format!("\n\n{report}")))
                    }
                }
                let how = if code.is_some() {
                    "failed".to_owned()
                } else {
                    format!("was killed ({})", exit.status)
                };
                let error = Error::new(format!("{} {} {how}", version.flavor, command.name()))
                    .kind(ErrorKind::Repeatable);
                Err(if said.is_empty() { error } else { error.detail(said) })
            }
        }
    }
}

/// Reads what `workspace list` has printed.
pub fn workspaces_in(listed: &str) -> impl Iterator<Item = &str> {
    listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  "))).map(str::trim)
}
