//! Runs a shell or Python script as an operation.
//!
//! The script is a child process, and reaches its `context` through a socket. What it writes there is stored
//! at once, so it is kept however the script, or kedge, ends.

pub mod attachments;
mod check;
mod context;
mod ending;
mod environment;
mod folder;
mod launch;
mod notation;
mod output;
mod python;
mod recovery;
mod settings;

use std::time::Duration;

pub use check::{agent_host, check};
pub use context::{CTX_COMMAND, CTX_SOCKET, SecretCall, ask_context, use_secrets};
pub use folder::Folder;
pub use notation::python_json;
pub use python::python_on_path;

use super::Machine;
use crate::model::{Answer, Error, Host, Level, Purpose, Request, Result};
use crate::process::{self, Manner, Watcher};
use attachments::Files;
use context::{Session, Socket};
use launch::Script;
use output::Output;
use settings::ScriptSettings;

/// A script has no state to save, only its traps to run.
const LONGEST_PATIENCE: Duration = Duration::from_secs(5);

pub fn run(request: &Request, machine: &Machine, host: &dyn Host) -> Result<Answer> {
    let folder = Folder::of(request, machine);
    recovery::settle(&folder, request.purpose, host)?;
    if request.purpose != Purpose::Run {
        return Ok(Answer::Nothing);
    }
    let result = execute(request, machine, host, &folder);
    folder.remove().unwrap_or_else(|error| host.log(Level::Warning, &error.to_string()));
    result
}

fn execute(request: &Request, machine: &Machine, host: &dyn Host, folder: &Folder) -> Result<Answer> {
    let script_context =
        request.script_context.as_ref().ok_or_else(|| Error::new("the request names no operation"))?;
    let settings = ScriptSettings::read(script_context.script.as_deref(), &request.inputs)?;
    let files = Files::new(host.read_blob(&request.blueprint)?);
    folder.create()?;
    let script = Script::place(&settings, &files, folder, machine, host)?;
    let socket = Socket::open(folder)?;
    let command = script.command(&settings, folder, &socket.url())?;

    let output = Output::open(folder, &settings, host)?;
    let session = Session::new(request, script_context, host, &settings, &files, folder, &output);
    let mut watch = Watch { host, session: Some(&session) };
    let exit = socket.serve_during(&session, || process::run(&command, &mut watch))?;
    output.finish();
    ending::judge(&script.name, &exit, session.report(), || output.last_lines())
}

struct Watch<'a> {
    host: &'a dyn Host,
    session: Option<&'a Session<'a>>,
}

impl Watcher for Watch<'_> {
    /// The script writes to files of its own.
    fn line(&mut self, _: &str) {}

    fn should_stop(&mut self) -> Option<Manner> {
        self.session.inspect(|session| session.output.relay());
        let patience = self.host.stop_requested()?.min(LONGEST_PATIENCE);
        Some(Manner { patience, helpers: "", interrupt_group: true })
    }

    /// A script may start a server, and ask to be retried until that answers.
    fn spares_group(&self) -> bool {
        self.session.is_some_and(|session| session.report().asks_for_retry())
    }
}
