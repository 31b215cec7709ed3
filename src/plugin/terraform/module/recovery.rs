//! Picks up a run whose kedge has died.

use super::{Module, Values};
use crate::model::{Error, ErrorKind, Level, Purpose, Result};
use crate::plugin::terraform::run::{Manifest, Run, StateWatch, Watch};
use crate::plugin::terraform::state::StatePlace;
use crate::process;

impl Module<'_> {
    /// An operation waits for an engine that is still alive. A mere look does not, unless it is to stop it.
    pub(super) fn recover(&mut self) -> Result<()> {
        if !self.workdir.run().exists() {
            return Ok(());
        }
        let manifest = self.workdir.manifest();
        let commands = [self.workdir.changing_command(), self.workdir.other_command()];
        if let Some(alive) = commands.iter().find(|command| command.is_alive()) {
            if self.request.purpose == Purpose::Recover && self.host.stop_requested().is_none() {
                return Err(Error::new("its engine is still running").kind(ErrorKind::Busy));
            }
            self.host
                .log(Level::Info, "Waiting for the engine, which has outlived the kedge that started it");
            let engine = self.engine()?;
            let state_file = manifest
                .as_ref()
                .and_then(|manifest| manifest.place.file(&self.workdir.module(&manifest.snapshot)));
            let mut watch = Watch {
                host: self.host,
                is_logged: alive.stdout() == commands[0].stdout(),
                log_stdout: self.record.applied.as_ref().is_some_and(|applied| applied.values.log_stdout),
                stoppable: Some(engine.version.runs_behind_a_wrapper()),
                state: state_file.map(|file| StateWatch::new(&mut self.keeper, file)),
                reserve: None,
            };
            process::adopt(alive, &mut watch);
        }
        if !crate::plugin::terraform::run::Journal::read(&commands[0].stdout()).completed {
            commands.iter().for_each(|command| command.kill_orphans(&self.workdir.run()));
        }
        if let Some(manifest) = manifest.filter(|manifest| {
            matches!(manifest.place, StatePlace::Remote(_)) && !self.record.backend_is_behind
        }) && let Err(error) = self.pull_after_crash(manifest)
        {
            self.host.log(
                Level::Warning,
                &format!("cannot read the backend, so kedge's copy of the state may be old: {error}"),
            );
        }
        for trouble in self.conclude(None)?.troubles {
            self.host.log(Level::Warning, &trouble.to_string());
        }
        self.publish().map(drop)
    }

    /// The folder is still initialised.
    fn pull_after_crash(&mut self, Manifest { snapshot, place, .. }: Manifest) -> Result<()> {
        let values: Values = match &self.record.applied {
            Some(applied) => applied.values.clone(),
            None => self.current_values()?,
        };
        let engine = self.engine()?;
        let (host, workdir, keeper) = (self.host, &self.workdir, &mut self.keeper);
        Run { host, engine: &engine, workdir, snapshot: &snapshot, values, keeper, place, exit_code: None }
            .pull()
    }
}
