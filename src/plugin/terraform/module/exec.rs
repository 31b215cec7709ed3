//! `kedge exec`: an engine command that the user has typed, in a Module's working folder.

use super::Module;
use super::desired::ModuleSettings;
use super::origin::Origin;
use super::session::RunMode;
use crate::model::{Checkpoint, Error, ErrorKind, Result, Value, listing};
use crate::plugin::terraform::run::Run;
use crate::plugin::terraform::state::Objects;

/// The most that a command can do.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Reads,
    /// It writes what the providers report into the state.
    Refreshes,
    /// It changes the state, and takes nothing out of it.
    AddsToState,
    EditsState,
    ChangesResources,
}

/// A command line for the engine.
pub struct EngineCommand {
    /// Such as `state rm`. The other arguments may hold secrets.
    pub name: String,
    pub reach: Reach,
}

impl EngineCommand {
    /// Refuses a command that would take the engine to another state than the Module's.
    pub fn read(arguments: &[String]) -> Result<Self> {
        let mut words = arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
        let (first, second) = (words.next().unwrap_or("help"), words.next().unwrap_or_default());
        let name = if ["state", "workspace", "env"].contains(&first) {
            format!("{first} {second}")
        } else {
            first.to_owned()
        };
        let flags: Vec<&str> = (arguments.iter().filter(|word| word.starts_with('-')))
            .filter_map(|flag| flag.trim_start_matches('-').split('=').next())
            .collect();
        let elsewhere =
            ["chdir", "state", "state-out", "backend-config", "migrate-state", "force-copy", "from-module"];
        if let Some(flag) = flags.iter().find(|flag| elsewhere.contains(flag)) {
            return Err(Error::new(format!("`-{flag}` would take the engine away from the Module's own source or state"))
                .help("to move resources, use `kedge state mv`; to change the backend, the `migrate_state` workflow"));
        }
        let reach = match name.trim() {
            "console" | "plan" | "show" | "output" | "graph" | "validate" | "providers" | "version"
            | "help" | "fmt" | "get" | "init" | "metadata" | "modules" | "query" | "force-unlock"
            | "state" | "state list" | "state ls" | "state show" | "state pull" | "state identities"
            | "workspace" | "workspace list" | "workspace show" => Reach::Reads,
            _ if ["workspace", "env"].contains(&first) => {
                return Err(Error::new(format!("`{name}` cannot run here"))
                    .help("a Module's `workspace` setting chooses it"));
            }
            _ if arguments.last().is_some_and(|last| last == "-help")
                && arguments.len() <= 3
                && flags.len() == 1 =>
            {
                Reach::Reads
            }
            // With another region, say, it would find nothing and empty the state.
            "refresh" if flags.iter().any(|flag| flag.starts_with("var")) => Reach::EditsState,
            "refresh" => Reach::Refreshes,
            "import" | "untaint" => Reach::AddsToState,
            "taint" => Reach::EditsState,
            _ if first == "state" => Reach::EditsState,
            _ => Reach::ChangesResources,
        };
        Ok(Self { name: name.trim().to_owned(), reach })
    }
}

impl Module<'_> {
    /// The input `arguments` is the engine's command line.
    pub fn exec(&mut self) -> Result<()> {
        let arguments = self.request.inputs.get("arguments").into_iter().flat_map(Value::children);
        let arguments: Vec<String> = arguments.filter_map(Value::as_str).map(str::to_owned).collect();
        let EngineCommand { name, reach } = EngineCommand::read(&arguments)?;
        let guard = self.guard(None);
        let (mut code, mut has_changed) = (0, false);
        let mut work = |run: &mut Run| {
            run.pull()?;
            let (before, state) = (run.recorder.starting_state().into_owned(), run.recorder.inventory()?);
            let protected: Vec<&str> =
                state.addresses().filter(|address| guard.covers(address, None)).collect();
            if matches!(reach, Reach::EditsState | Reach::ChangesResources) && !protected.is_empty() {
                return Err(Error::new(format!("`{name}` could destroy, replace or forget what is protected: {}", listing(protected)))
                    .help("use `kedge plan` or `kedge state`, which look at each resource, or add `-p allow_protected=true`"));
            }
            code = run.attached(&arguments, reach != Reach::Reads)?;
            has_changed = run.store_state_after_attached(&before)?;
            if has_changed && matches!(reach, Reach::AddsToState | Reach::EditsState) {
                let edits = Objects::of(&run.recorder.starting_state())?.edits_since(&Objects::of(&before)?);
                run.workdir.note_edits(&edits)?;
            }
            Ok(())
        };
        let ran = match self.record.applied.clone() {
            Some(applied) => {
                let values = self.with_current_secrets(&applied.values);
                self.session(applied.run_spec(values, RunMode::ChangeState), &mut work).result
            }
            // No destroy would know the source of what it has made.
            None if reach != Reach::Reads => Err(super::not_installed(self.request)),
            None => {
                self.record.is_draft = true;
                self.follow_engine()?;
                let ModuleSettings { origin, values, .. } = self.read_settings()?;
                let source = self.source(origin.ok_or_else(Origin::missing)?)?;
                self.session(source.run_spec(&values, RunMode::FreshInit), &mut work).result
            }
        };
        // What a refresh has found is still drift.
        let only_refreshes = arguments.iter().any(|flag| flag.ends_with("-refresh-only"));
        if has_changed && !matches!(reach, Reach::Reads | Reach::Refreshes) && !only_refreshes {
            self.host.checkpoint(Checkpoint::Applied)?;
        }
        let published =
            self.publish().and_then(|_| if has_changed { self.store_output_secrets() } else { Ok(()) });
        ran.and(published)?;
        if code == 0 {
            Ok(())
        } else {
            Err(Error::new(format!("`{name}` exited with {code}")).kind(ErrorKind::Exited { code }))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_is_not_known_to_be_harmless_counts_as_one_that_changes_resources() {
        let read = |line: &str| EngineCommand::read(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        for (line, reach) in [
            ("plan -destroy", Reach::Reads),
            ("-version", Reach::Reads),
            ("state -no-color list", Reach::Reads),
            ("state remove a.b", Reach::EditsState),
            ("-no-color apply plan", Reach::ChangesResources),
            ("apply -help", Reach::Reads),
            ("refresh -var region=other", Reach::EditsState),
            ("test", Reach::ChangesResources),
            ("stacks", Reach::ChangesResources),
        ] {
            assert!(read(line).unwrap().reach == reach, "{line}");
        }
        for line in
            ["-chdir=.. plan", "apply --state=x", "init -migrate-state", "workspace new a", "env select a"]
        {
            assert!(read(line).is_err(), "{line}");
        }
    }
}
