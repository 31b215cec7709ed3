//! Stores all that a run has left in its folder. A run that kedge saw end and one that it finds after a
//! crash both end here, and are judged from the same files.

use super::record::{EncryptedFile, FailedApplies};
use super::session::not_retried;
use super::state_copy::{BackendSync, StateStorage, SyncEvent};
use super::{Module, Values};
use crate::model::{Checkpoint, Error, Result};
use crate::plugin::terraform::config::Declarations;
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::run::{
    ERRORED_STATE, Journal, LastState, Manifest, RunResult, WrittenFiles, read_file, write_file,
};
use crate::plugin::terraform::state::{Form, Identity, Inventory, StateFile, StatePlace, publish_unfinished};

#[derive(Default)]
pub struct RunSummary {
    pub touched: bool,
    /// The engine's own diagnostics.
    pub errors: Vec<String>,
    /// What the user must know beyond the engine's own error.
    pub problems: Vec<Error>,
}

impl RunSummary {
    pub fn added_to(&self, result: Result<()>) -> Result<()> {
        if self.problems.is_empty() {
            return result;
        }
        Error::all(result.err().into_iter().chain(self.problems.clone())).map_err(not_retried)
    }
}

impl Module<'_> {
    /// `exit_code` is that of the command that changes the state, and `values` are those of the run, if they are known.
    ///
    /// The folder is removed only when all in it is stored. Otherwise the next command tries again.
    pub(super) fn finish_run(
        &mut self,
        exit_code: Option<i32>,
        values: Option<Values>,
    ) -> Result<RunSummary> {
        let manifest = self.workdir.manifest().map_err(|error| self.with_folder_kept(error))?;
        let summary = match manifest.as_ref().filter(|manifest| !manifest.read_only) {
            Some(manifest) => self.store_run(manifest, exit_code, values.as_ref()),
            None => Ok(RunSummary::default()),
        };
        let summary = summary.map_err(|error| self.with_folder_kept(error))?;
        self.workdir.clear(manifest.as_ref().map(|manifest| &manifest.snapshot))?;
        Ok(summary)
    }

    pub(super) fn with_folder_kept(&self, error: Error) -> Error {
        not_retried(error).help(format!(
            "what the engine saved stays in {}: correct this, and the next command stores it",
            self.workdir.run().display()
        ))
    }

    fn store_run(
        &mut self,
        manifest: &Manifest,
        exit_code: Option<i32>,
        values: Option<&Values>,
    ) -> Result<RunSummary> {
        let has_state_file = self.store_state_file(manifest, values)?;
        let files = self.workdir.changing_command();
        let mut journal = Journal::read(&files.stdout())?;
        let result = RunResult::of(&journal, &files, exit_code)?;
        let (succeeded, errors) = (result.succeeded, journal.errors.clone());
        let mut problems = Vec::from_iter(self.rescue_state(manifest, &mut journal, values)?);
        let last_state = match () {
            () if !problems.is_empty() => LastState::Stored,
            () if journal.failed_to_save || !has_state_file => LastState::Lost,
            () if self.record.copy.sync == BackendSync::CopyStale => LastState::InBackend,
            () => LastState::Stored,
        };
        self.log_edits_of_run(manifest, &journal)?;
        if let Some(Identity { lineage, .. }) = self.recorder.identity() {
            self.record.unstored_lineage =
                (self.recorder.skips_storage && self.recorder.resources() > 0).then(|| lineage.clone());
        }
        // Only `--force` gets an apply this far, and one that did nothing has not used it up.
        if self.record.attempt.as_ref().is_some_and(|attempt| !attempt.only_imports)
            && (succeeded || journal.touched)
        {
            self.record.untracked.clear();
        }
        let doubtful = result.doubtful_creates(&journal, last_state);
        if !doubtful.is_empty() {
            let before = Inventory::of(self.state_before(manifest)?.as_deref())?;
            let missing = self.recorder.inventory()?.lacks(&doubtful, &before);
            if !missing.is_empty() {
                self.record.untracked.retain(|known| {
                    !missing.iter().any(|new| (&new.address, &new.id) == (&known.address, &known.id))
                });
                self.record.untracked.extend(missing);
                problems.push(self.untracked_error());
            }
        }
        if succeeded || journal.touched {
            self.record.written = Some(WrittenFiles::capture(&self.workdir, manifest, self.host)?);
        }
        self.settle_attempt(manifest, succeeded, &journal)?;
        self.save()?;
        Ok(RunSummary { touched: journal.touched, errors, problems })
    }

    pub(super) fn state_before(&self, manifest: &Manifest) -> Result<Option<Vec<u8>>> {
        let blob =
            manifest.started_from.as_ref().filter(|_| self.record.copy.storage == StateStorage::Stored);
        blob.map(|blob| self.host.read_blob(blob)).transpose()
    }

    /// Returns false if the engine was to leave a state file, and that is gone, cut short or of another state.
    fn store_state_file(&mut self, manifest: &Manifest, values: Option<&Values>) -> Result<bool> {
        let Some(file) = manifest.place.file(&self.workdir.module(&manifest.snapshot)) else {
            return Ok(true);
        };
        let is_held = matches!(manifest.place, StatePlace::Database(_));
        if !is_held && self.record.copy.sync == BackendSync::BackendBehind {
            return Ok(true);
        }
        let content = read_file(&file)?.unwrap_or_default();
        let stored = if is_held { self.recorder.offer(content) } else { self.recorder.copy(content) };
        let is_whole = stored.map_err(|error| error.within(file.display()))?;
        if let Some(encrypted) = self.recorder.encrypted().map(<[u8]>::to_vec) {
            let state = self.in_run_folder(manifest, values, &mut |run| run.decrypt(&encrypted))?;
            self.recorder.copy(state.content)?;
            if let Some(state) = self.recorder.blob().filter(|_| is_held) {
                self.record.encrypted =
                    Some(EncryptedFile { file: self.host.write_blob(&encrypted)?, state });
            }
        }
        Ok(is_whole)
    }

    /// Stores a dump in the log, or `errored.tfstate`. If there is one, it returns what the user must be told.
    fn rescue_state(
        &mut self,
        manifest: &Manifest,
        journal: &mut Journal,
        values: Option<&Values>,
    ) -> Result<Option<Error>> {
        let errored = self.workdir.module(&manifest.snapshot).join(ERRORED_STATE);
        // The engine dumps its state only if it could not write that file either.
        let state = match StateFile::read(journal.dump.take().unwrap_or_default())? {
            None => StateFile::read(read_file(&errored)?.unwrap_or_default())?,
            dumped => dumped,
        };
        let Some(mut state) = state else { return Ok(None) };
        let kept = self.workdir.kept_errored_state();
        let encrypted = (state.form == Form::Encrypted).then(|| std::mem::take(&mut state.content));
        if let Some(encrypted) = &encrypted {
            state = self.in_run_folder(manifest, values, &mut |run| run.decrypt(encrypted))?;
        }
        self.recorder.rescue(state)?;
        self.record.copy.note(SyncEvent::NotSaved(&manifest.place));
        // On a full disk there may be no room for it, and the stored state is enough.
        let written = write_file(&kept, encrypted.as_deref().unwrap_or(&self.recorder.starting_state()));
        let also =
            written.map_or_else(|_| String::new(), |()| format!(", and kept it as {}", kept.display()));
        Ok(Some(
            Error::new(format!("the engine could not save its state. kedge has stored it{also}"))
                .help("correct the cause, then go on with `kedge executions resume`: kedge puts the state back first, so push nothing by hand"),
        ))
    }

    fn settle_attempt(&mut self, manifest: &Manifest, succeeded: bool, journal: &Journal) -> Result<()> {
        let Some(attempt) = self.record.attempt.take() else { return Ok(()) };
        if attempt.before.is_none() {
            self.record.last_location = Some(attempt.location.clone());
        }
        self.record.keep_former_secrets(&attempt);
        if succeeded {
            // An old engine's log does not name them.
            let declared = || {
                let module =
                    Declarations::in_folder(&self.workdir.module(&manifest.snapshot), Flavor::Terraform);
                module.unwrap_or_default().outputs.into_keys().collect()
            };
            let outputs =
                if journal.is_json { journal.outputs.iter().cloned().collect() } else { declared() };
            self.record.finish(attempt, outputs);
        } else if !journal.touched && (attempt.before.is_some() || self.recorder.resources() == 0) {
            // It changed nothing, so a source that cannot even be planned does not block a destroy.
            self.record.applied = attempt.before;
            // The earlier source may not have the key that this run has written the file with.
            self.record.encrypted.take_if(|own| Some(&own.file) != manifest.encrypted_seed.as_ref());
            return Ok(());
        } else if let Some(baseline) =
            self.request.baseline.clone().filter(|_| attempt.before.is_some() && journal.is_json)
        {
            let failed_applies =
                self.record.failed_applies.get_or_insert(FailedApplies { baseline, reached: Vec::new() });
            failed_applies.reached.extend(journal.reached.iter().cloned());
        }
        self.host.checkpoint(Checkpoint::Applied)?;
        let unfinished =
            journal.unfinished.iter().filter(|(_, (_, actions))| !succeeded && !actions.is_empty());
        publish_unfinished(unfinished, &self.secrets, self.published);
        Ok(())
    }

    pub(super) fn untracked_list(&self) -> Error {
        let lines: Vec<String> = self.record.untracked.iter().map(ToString::to_string).collect();
        Error::new("these resources may exist, but are untracked: the engine died before its state had them")
            .detail(lines.join("\n"))
    }

    pub(super) fn untracked_error(&self) -> Error {
        self.untracked_list()
            .help("look for each, and delete it, or add an `import` block for it to the source")
            .help("then resume or reload with `--force`: without it, this node is not applied again")
    }
}
