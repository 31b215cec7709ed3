//! Picks up a run whose kedge has died.

use std::time::{Duration, Instant};

use super::session::RunMode;
use super::state_copy::{BackendSync, SyncEvent};
use super::{Module, Values};
use crate::model::{BlobId, Checkpoint, Error, ErrorKind, Level, Purpose, Result};
use crate::plugin::terraform::run::{
    DECRYPTION_FILE, Journal, Manifest, Reserve, Run, RunNotes, StateWatch, Watch, WrittenFiles, remove_file,
};
use crate::plugin::terraform::state::{StatePlace, Untracked};
use crate::process;

/// The user has asked for something else, and is waiting.
const LONGEST_PULL: Duration = Duration::from_secs(20);

impl Module<'_> {
    /// An operation waits for an engine that is still alive. A request that only recovers does not, unless it is to stop it.
    pub(super) fn recover(&mut self) -> Result<()> {
        if !self.workdir.has_run()? {
            return self.give_up_on_lost_run();
        }
        let kept = |error| self.with_folder_kept(error);
        let manifest = self.workdir.manifest().map_err(kept)?;
        let commands = [self.workdir.changing_command(), self.workdir.other_command()];
        let alive = commands[0].survivor().map_err(kept)?.or(commands[1].survivor().map_err(kept)?);
        self.recorder.encrypted_seed = manifest.as_ref().and_then(|manifest| manifest.encrypted_seed.clone());
        if let Some(alive) = &alive {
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
                Reserve::make(&self.workdir.run(), self.recorder.content().map_or(0, <[u8]>::len)).ok();
            let mut watch = Watch {
                host: self.host,
                is_document: false,
                log_stdout: alive.files.stdout() == commands[0].stdout()
                    && self.record.applied.as_ref().is_some_and(|applied| applied.values.log_stdout),
                interrupt_group: engine.version.runs_behind_a_wrapper(),
                stop_at: None,
                state: state_file.map(|file| StateWatch::new(&mut self.recorder, file)),
                reserve: reserve.as_mut(),
            };
            process::adopt(alive, &mut watch);
        } else if self.record.applied.as_ref().is_some_and(|applied| applied.values.log_stdout) {
            Watch::log_unread(&commands[0], self.host);
        }
        if !Journal::read(&commands[0].stdout()).is_ok_and(|journal| journal.completed) {
            commands.iter().for_each(|command| command.kill_orphans(&self.workdir.run()));
        }
        if let Some(manifest) = &manifest {
            if alive.is_none() && !manifest.read_only {
                let earlier = self.record.written.as_ref();
                WrittenFiles::refill_emptied(earlier, &self.workdir, &manifest.snapshot, self.host)
                    .map_err(|error| self.with_folder_kept(error))?;
            }
            remove_file(&self.workdir.module(&manifest.snapshot).join(DECRYPTION_FILE))?;
        }
        if let Some(manifest) = manifest.filter(|manifest| {
            matches!(manifest.place, StatePlace::Remote(_))
                && self.record.copy.sync != BackendSync::BackendBehind
                && !manifest.read_only
        }) && let Err(error) = self.pull_after_crash(&manifest)
        {
            self.host.log(
                Level::Warning,
                &format!("cannot read the backend, so kedge's copy of the state may be old: {error}"),
            );
        }
        let summary = self.finish_run(None, None)?;
        self.publish()?;
        let failure = (!summary.errors.is_empty()).then(|| {
            Error::new("the engine failed after its kedge had died").detail(summary.errors.join("\n\n"))
        });
        // A resume that has waited for the engine takes its result. Only a later one applies again.
        if alive.is_some() && self.request.purpose != Purpose::Recover {
            let stopped = self.host.stop_requested().map(|_| Error::cancelled());
            return summary.added_to(stopped.or(failure).map_or(Ok(()), Err));
        }
        for problem in failure.iter().filter(|_| alive.is_none()).chain(&summary.problems) {
            self.host.log(Level::Warning, &problem.to_string());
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

    fn pull_after_crash(&mut self, manifest: &Manifest) -> Result<()> {
        self.in_run_folder(manifest, None, &mut |run| {
            run.notes.deadline = Some(Instant::now() + LONGEST_PULL);
            run.pull()
        })?;
        self.record.copy.note(SyncEvent::Pulled);
        Ok(())
    }

    /// Runs `work` in the folder that a run has left, which is still initialised. If the run's `values` are not
    /// known, it has those of the last apply, and then today's secrets.
    pub(super) fn in_run_folder<T>(
        &mut self,
        Manifest { snapshot, place, .. }: &Manifest,
        values: Option<&Values>,
        work: &mut dyn FnMut(&mut Run) -> Result<T>,
    ) -> Result<T> {
        let (first, renewed) = match (values, self.record.applied.clone()) {
            (Some(values), _) => (values.clone(), None),
            (None, Some(applied)) => {
                (applied.values.clone(), Some(self.with_current_secrets(&applied.values)))
            }
            (None, None) => (self.current_values()?, None),
        };
        let renewed = renewed.filter(|renewed| *renewed != first);
        let engine = self.engine()?;
        let Self { host, machine, workdir, recorder, .. } = self;
        let (place, notes) = (place.clone(), RunNotes::default());
        let mut run = Run {
            host: *host,
            machine,
            engine: &engine,
            workdir,
            snapshot,
            values: first,
            recorder,
            place,
            notes,
        };
        work(&mut run).or_else(|error| {
            run.values = renewed.ok_or(error)?;
            work(&mut run)
        })
    }

    /// The latest stored state is still encrypted if the folder of its run was lost, as with a worker.
    pub(super) fn decrypt_stored_state(&mut self) -> Result<()> {
        let Some(encrypted) = self.recorder.encrypted().map(<[u8]>::to_vec) else { return Ok(()) };
        // With nothing applied, the next apply starts from the encrypted file and decrypts what it ends with.
        let Some(applied) = self.record.applied.clone() else { return Ok(()) };
        let mut work = |run: &mut Run| {
            let state = run.decrypt(&encrypted)?;
            run.recorder.copy(state.content).map(drop)
        };
        let renewed = self.with_current_secrets(&applied.values);
        let mut decrypted =
            self.session(applied.run_spec(applied.values.clone(), RunMode::FreshInit), &mut work).result;
        if decrypted.is_err() && renewed != applied.values {
            decrypted = self.session(applied.run_spec(renewed, RunMode::FreshInit), &mut work).result;
        }
        decrypted.map_err(|error| {
            error.help("give the Module its key, or `kedge state push` a decrypted state")
        })?;
        if self.baseline == Some(BlobId::of(&encrypted)) {
            self.baseline = self.recorder.blob();
            self.host.checkpoint(Checkpoint::Applied)?;
        }
        self.publish().map(drop)
    }
}
