//! Runs engine commands in a working folder, and copies the state into the store as it changes.

mod command;
mod environment;
mod transcript;
mod watch;
mod workdir;

use std::fs;
use std::path::PathBuf;

pub use workdir::{Manifest, Workdir, WrittenFiles};

use super::engine::{Engine, Flavor, Setup};
use super::module::{Snapshot, Values};
use super::state::{Keeper, StatePlace};
use crate::model::{Context, Error, Host, Result, Reveal, counted};
use crate::process;
use command::{Command, Output};
use transcript::Transcript;
use watch::Watch;
use workdir::{OVERRIDE_FILE, VAR_FILE, write_file};

/// The standard output of the current command. The engine holds it locked while it lives.
const STDOUT: &str = "engine.out";
const STDERR: &str = "engine.err";
const PLAN_HAS_CHANGES: i32 = 2;

pub struct Run<'a, 'host> {
    pub host: &'a dyn Host,
    pub engine: &'a Engine,
    pub workdir: &'a Workdir,
    pub snapshot: &'a Snapshot,
    pub values: Values,
    pub keeper: &'a mut Keeper<'host>,
    /// Where the last run found the state, until `init` has told where it is now.
    pub place: StatePlace,
    /// Of all commands so far.
    pub transcript: Transcript,
}

impl Run<'_, '_> {
    /// After this the state is where the engine will look for it.
    pub fn init(&mut self) -> Result<()> {
        let module = self.module();
        if let Some(backend) = self.values.backend_block(self.engine.version.flavor == Flavor::OpenTofu) {
            write_file(&module.join(OVERRIDE_FILE), backend.to_string())?;
        }
        // `init` installs the providers that the state names, too, so the state has to be there first.
        let early = self.place.file(&module).filter(|_| matches!(self.place, StatePlace::Held(_)));
        let early = early.filter(|_| self.keeper.resources() > 0);
        if let Some(file) = &early {
            write_file(file, self.keeper.starting_state())?;
        }
        self.run_init().map_err(|error| match error.to_string() {
            said if early.is_some() && said.contains("migrat") => self.state_would_move("another backend"),
            said if said.contains("init -upgrade") => {
                error.help("to let providers change version, set `provider_upgrade: true` on the node")
            }
            _ => error,
        })?;

        let workspace = self.values.environment.get("TF_WORKSPACE").map(crate::plugin::fields::as_text);
        let place = StatePlace::after_init(&module, &self.workdir.run(), workspace.as_deref());
        if self.keeper.resources() > 0 && !place.is_same_state(&self.place) {
            return Err(self.state_would_move(&place.to_string()));
        }
        early.map(fs::remove_file);
        if let Some(file) = place.file(&module)
            && (matches!(place, StatePlace::Held(_)) || !file.metadata().is_ok_and(|file| file.len() > 0))
        {
            write_file(&file, self.keeper.starting_state())?;
        }
        self.place = place.clone();
        self.workdir.write_manifest(&Manifest { snapshot: self.snapshot.clone(), place })
    }

    fn run_init(&mut self) -> Result<()> {
        let upgrade = self.values.provider_upgrade;
        let setup = self.engine.providers.offer(
            &self.module(),
            self.engine.version.flavor,
            &self.values.environment,
        )?;
        let (only_folder, config) = match &setup {
            Setup::AsItIs => (None, None),
            Setup::OnlyFolder(folder) => (Some(folder.as_path()), None),
            Setup::Config(text) => (None, Some(self.workdir.write("cli.tfrc", text)?)),
        };
        self.execute(Command::Init { upgrade, only_folder }, config).map(drop)
    }

    fn state_would_move(&self, to: &str) -> Error {
        let resources = counted(self.keeper.resources(), "resource");
        Error::new(format!(
            "this would change the backend: {resources} in {} would be left behind for {to}",
            self.place
        ))
        .help("keep the backend as it was, or reload with `-p destroy_previous=true`")
    }

    pub fn apply(&mut self) -> Result<()> {
        self.change_state(Command::Apply { var_file: &self.var_file()? })
    }

    pub fn destroy(&mut self) -> Result<()> {
        self.change_state(Command::Destroy { var_file: &self.var_file()? })
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.change_state(Command::Refresh { var_file: &self.var_file()? })
    }

    /// The file of a saved plan, if it plans anything.
    pub fn plan(&mut self) -> Result<Option<PathBuf>> {
        let out = self.workdir.run().join("plan");
        let code = self.execute(Command::Plan { var_file: &self.var_file()?, out: &out }, None)?;
        Ok((code == PLAN_HAS_CHANGES).then_some(out))
    }

    pub fn show(&mut self, plan: &std::path::Path) -> Result<Vec<u8>> {
        self.document(Command::ShowPlan { plan })
    }

    /// Takes a copy of a remote state afterwards, whether or not the command worked.
    fn change_state(&mut self, command: Command<'_>) -> Result<()> {
        let ran = self.execute(command, None).map(drop);
        let copied = match self.place {
            StatePlace::Remote(_) => {
                self.document(Command::PullState).and_then(|state| self.keeper.copy(state))
            }
            _ => collect_state(self.workdir, self.snapshot, &self.place, self.keeper),
        };
        Error::all(ran.err().into_iter().chain(copied.err()))
    }

    fn document(&mut self, command: Command<'_>) -> Result<Vec<u8>> {
        self.execute(command, None)?;
        fs::read(self.workdir.run().join(STDOUT))
            .context(|| format!("cannot read the output of `{}`", command.name()))
    }

    fn var_file(&self) -> Result<PathBuf> {
        self.workdir.write(VAR_FILE, format!("{:#}", self.values.variables.to_json(Reveal::Yes)))
    }

    fn module(&self) -> PathBuf {
        self.workdir.module(self.snapshot)
    }

    /// Returns the exit code of a command that worked.
    fn execute(&mut self, command: Command<'_>, cli_config: Option<PathBuf>) -> Result<i32> {
        let has_json = self.engine.version.has_json_output();
        let output = command.output(has_json);
        // Reading a document is quick, and after a stop it is how the state gets saved.
        let stoppable = output != Output::Document;
        if stoppable && self.host.stop_requested() {
            return Err(Error::cancelled());
        }
        let process = process::Command {
            program: self.engine.program.clone(),
            args: command.args(has_json),
            folder: self.module(),
            environment: environment::for_engine(&self.values, cli_config),
            stdout: self.workdir.run().join(STDOUT),
            stderr: self.workdir.run().join(STDERR),
        };
        let watched = self.place.file(&process.folder).filter(|_| !matches!(command, Command::Init { .. }));
        let mut watch = Watch::new(self, output, stoppable, watched);
        let exit = process::run(&process, &mut watch)?;

        let errors = std::mem::take(&mut self.transcript.errors);
        match exit.status.code() {
            Some(0) => Ok(0),
            Some(PLAN_HAS_CHANGES) if matches!(command, Command::Plan { .. }) && errors.is_empty() => {
                Ok(PLAN_HAS_CHANGES)
            }
            _ if exit.stopped => Err(Error::cancelled()),
            code => {
                let stderr =
                    String::from_utf8_lossy(&fs::read(&process.stderr).unwrap_or_default()).into_owned();
                let said = if errors.is_empty() { last_words(&stderr) } else { errors.join("\n\n") };
                let how = if code.is_some() {
                    "failed".to_owned()
                } else {
                    format!("was killed ({})", exit.status)
                };
                let error = Error::new(format!("{} {} {how}", self.engine.version.flavor, command.name()));
                Err(if said.is_empty() { error } else { error.detail(said) })
            }
        }
    }
}

/// Stores the best of what a run left on disk. The engine writes `errored.tfstate` when it cannot
/// write the real one.
pub fn collect_state(
    workdir: &Workdir,
    snapshot: &Snapshot,
    place: &StatePlace,
    keeper: &mut Keeper<'_>,
) -> Result<()> {
    let module = workdir.module(snapshot);
    match place {
        StatePlace::Held(file) => keeper.offer_file(&module.join(file))?,
        StatePlace::File(file) => keeper.copy(fs::read(file).unwrap_or_default())?,
        StatePlace::Remote(_) => {}
    }
    keeper.offer_file(&module.join("errored.tfstate"))
}

pub fn engine_is_alive(workdir: &Workdir) -> bool {
    process::is_writing_to(&workdir.run().join(STDOUT))
}

/// Standard error from its first error on, without the trace lines that `TF_LOG` adds.
fn last_words(stderr: &str) -> String {
    const MOST_LINES: usize = 60;
    let is_trace = |line: &&str| ["[TRACE]", "[DEBUG]", "[INFO]"].iter().any(|level| line.contains(level));
    let from_error = stderr.find("\nError: ").map_or(stderr, |start| &stderr[start..]);
    let lines = from_error.lines().filter(|line| !line.trim().is_empty() && !is_trace(line));
    lines.take(MOST_LINES).collect::<Vec<_>>().join("\n")
}
