//! Picks up a run whose kedge has died.

use std::time::{Duration, Instant};

use super::{Module, Values};
use crate::model::{Error, ErrorKind, Level, Purpose, Result};
use crate::plugin::terraform::run::{Journal, Manifest, Notes, Reserve, Run, StateWatch, Watch};
use crate::plugin::terraform::state::{StatePlace, Untracked};
use crate::process;

/// The user has asked for something else, and is waiting.
const LONGEST_PULL: Duration = Duration::from_secs(20);

impl Module<'_> {
    /// An operation waits for an engine that is still alive. A mere look does not, unless it is to stop it.
    pub(super) fn recover(&mut self) -> Result<()> {
        if !self.workdir.run().exists() {
            return self.give_up_on_lost_run();
        }
        let manifest = self.workdir.manifest();
        let commands = [self.workdir.changing_command(), self.workdir.other_command()];
        let alive = commands.iter().find(|command| command.is_alive());
        if let Some(alive) = alive {
            if self.request.purpose == Purpose::Recover && self.host.stop_requested().is_none() {
                return Err(Error::new("its engine is still running").kind(ErrorKind::Busy));
            }
            self.host
                .log(Level::Info, "Waiting for the engine, which has outlived the kedge that started it");
            let engine = self.engine()?;
            let state_file = manifest
                .as_ref()
                .and_then(|manifest| manifest.place.file(&self.workdir.module(&manifest.snapshot)));
            let mut reserve =
                Reserve::make(&self.workdir.run(), self.keeper.content().map_or(0, <[u8]>::len)).ok();
            let mut watch = Watch {
                host: self.host,
                is_document: false,
                log_stdout: alive.stdout() == commands[0].stdout()
                    && self.record.applied.as_ref().is_some_and(|applied| applied.values.log_stdout),
                interrupt_group: engine.version.runs_behind_a_wrapper(),
                stop_at: None,
                state: state_file.map(|file| StateWatch::new(&mut self.keeper, file)),
                reserve: reserve.as_mut(),
            };
            process::adopt(alive, &mut watch);
        }
        if !Journal::read(&commands[0].stdout()).completed {
            commands.iter().for_each(|command| command.kill_orphans(&self.workdir.run()));
        }
        if let Some(manifest) = manifest.filter(|manifest| {
            matches!(manifest.place, StatePlace::Remote(_))
                && !self.record.backend_is_behind
                && !manifest.only_looks
        }) && let Err(error) = self.pull_after_crash(manifest)
        {
            self.host.log(
                Level::Warning,
                &format!("cannot read the backend, so kedge's copy of the state may be old: {error}"),
            );
        }
        let conclusion = self.conclude(None)?;
        self.publish()?;
        let failure = (!conclusion.errors.is_empty()).then(|| {
            Error::new("the engine failed after its kedge had died").detail(conclusion.errors.join("\n\n"))
        });
        // A resume that has waited for the engine takes its result. Only a later one applies again.
        if alive.is_some() && self.request.purpose != Purpose::Recover {
            let stopped = self.host.stop_requested().map(|_| Error::cancelled());
            return conclusion.added_to(stopped.or(failure).map_or(Ok(()), Err));
        }
        for trouble in failure.iter().filter(|_| alive.is_none()).chain(&conclusion.troubles) {
            self.host.log(Level::Warning, &trouble.to_string());
        }
        Ok(())
    }

    /// An apply was under way, and its folder is not here: it ran on a worker that has been lost, or this home is from a backup.
    fn give_up_on_lost_run(&mut self) -> Result<()> {
        if self.record.attempt.take().is_none() {
            return Ok(());
        }
        self.record.untracked.push(Untracked::anything());
        let help = "the log of its last apply is gone, as with a lost worker or a backup taken during the run; restore or push a later state if there is one";
        self.host.log(Level::Warning, &self.untracked_error().help(help).to_string());
        self.save()
    }

    /// The folder is still initialised.
    fn pull_after_crash(&mut self, Manifest { snapshot, place, .. }: Manifest) -> Result<()> {
        let values: Values = match &self.record.applied {
            Some(applied) => applied.values.clone(),
            None => self.current_values()?,
        };
        let engine = self.engine()?;
        let (host, workdir, keeper) = (self.host, &self.workdir, &mut self.keeper);
        let notes = Notes { deadline: Some(Instant::now() + LONGEST_PULL), ..Notes::default() };
        Run {
            host,
            site: self.site,
            engine: &engine,
            workdir,
            snapshot: &snapshot,
            values,
            keeper,
            place,
            notes,
        }
        .pull()?;
        self.record.copy_is_stale = false;
        Ok(())
    }
}
