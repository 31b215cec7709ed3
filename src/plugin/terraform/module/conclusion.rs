//! Stores all that a run has left in its folder. A run that kedge saw end and one that it finds after a
//! crash both end here, and are judged from the same files.

use super::record::{EncryptedFile, Unreached};
use super::session::not_retried;
use super::state_copy::{BackendSync, StateStorage, SyncEvent};
use super::{Module, Values};
use crate::model::{Checkpoint, Error, Result};
use crate::plugin::terraform::declarations::Declarations;
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::run::{
    ERRORED_STATE, Journal, LastState, Manifest, RunResult, WrittenFiles, read_file, write_file,
};
use crate::plugin::terraform::state::{Form, Identity, Inventory, StateFile, StatePlace, publish_unfinished};

#[derive(Default)]
pub struct Conclusion {
    pub touched: bool,
    /// The engine's own diagnostics.
    pub errors: Vec<String>,
    /// What the user must know beyond the engine's own error.
    pub troubles: Vec<Error>,
}

impl Conclusion {
    pub fn added_to(&self, result: Result<()>) -> Result<()> {
        if self.troubles.is_empty() {
            return result;
        }
        Error::all(result.err().into_iter().chain(self.troubles.clone())).map_err(not_retried)
    }
}

impl Module<'_> {
    /// `exit_code` is that of the command that changes the state, and `values` are those of the run, if they are known.
    ///
    /// The folder is removed only when all in it is stored. Otherwise the next command tries again.
    pub(super) fn conclude(&mut self, exit_code: Option<i32>, values: Option<Values>) -> Result<Conclusion> {
        let manifest = self.workdir.manifest().map_err(|error| self.with_folder_kept(error))?;
        let conclusion = match manifest.as_ref().filter(|manifest| !manifest.only_looks) {
            Some(manifest) => self.store_run(manifest, exit_code, values.as_ref()),
            None => Ok(Conclusion::default()),
        };
        let conclusion = conclusion.map_err(|error| self.with_folder_kept(error))?;
        self.workdir.clear(manifest.as_ref().map(|manifest| &manifest.snapshot))?;
        Ok(conclusion)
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
    ) -> Result<Conclusion> {
        let has_state_file = self.store_state_file(manifest, values)?;
        let files = self.workdir.changing_command();
        let mut journal = Journal::read(&files.stdout())?;
        let verdict = RunResult::of(&journal, &files, exit_code)?;
        let (succeeded, errors) = (verdict.succeeded, journal.errors.clone());
        let mut troubles = Vec::from_iter(self.rescue_state(manifest, &mut journal, values)?);
        let last_state = match () {
            () if !troubles.is_empty() => LastState::Stored,
            () if journal.failed_to_save || !has_state_file => LastState::Lost,
            () if self.record.copy.sync == BackendSync::CopyStale => LastState::InBackend,
            () => LastState::Stored,
        };
        self.log_edits_of_run(manifest, &journal)?;
        if let Some(Identity { lineage, .. }) = self.keeper.identity() {
            self.record.unstored_lineage =
                (self.keeper.forgets && self.keeper.resources() > 0).then(|| lineage.clone());
        }
        // Only `--force` gets an apply this far, and one that did nothing has not used it up.
        if self.record.attempt.as_ref().is_some_and(|attempt| !attempt.only_imports)
            && (succeeded || journal.touched)
        {
            self.record.untracked.clear();
        }
        let doubtful = verdict.doubtful_creates(&journal, last_state);
        if !doubtful.is_empty() {
            let before = Inventory::of(self.state_before(manifest)?.as_deref())?;
            let missing = self.keeper.inventory()?.lacks(&doubtful, &before);
            if !missing.is_empty() {
                self.record.untracked.retain(|known| {
                    !missing.iter().any(|new| (&new.address, &new.id) == (&known.address, &known.id))
                });
                self.record.untracked.extend(missing);
                troubles.push(self.untracked_error());
            }
        }
        if succeeded || journal.touched {
            self.record.written = Some(WrittenFiles::capture(&self.workdir, manifest, self.host)?);
        }
        self.settle_attempt(manifest, succeeded, &journal)?;
        self.save()?;
        Ok(Conclusion { touched: journal.touched, errors, troubles })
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
        let is_held = matches!(manifest.place, StatePlace::Held(_));
        if !is_held && self.record.copy.sync == BackendSync::BackendBehind {
            return Ok(true);
        }
        let content = read_file(&file)?.unwrap_or_default();
        let stored = if is_held { self.keeper.offer(content) } else { self.keeper.copy(content) };
        let is_whole = stored.map_err(|error| error.within(file.display()))?;
        if let Some(encrypted) = self.keeper.encrypted().map(<[u8]>::to_vec) {
            let state = self.in_run_folder(manifest, values, &mut |run| run.decrypt(&encrypted))?;
            self.keeper.copy(state.content)?;
            if let Some(state) = self.keeper.blob().filter(|_| is_held) {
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
        self.keeper.rescue(state)?;
        self.record.copy.note(SyncEvent::NotSaved(&manifest.place));
        // On a full disk there may be no room for it, and the stored state is enough.
        let written = write_file(&kept, encrypted.as_deref().unwrap_or(&self.keeper.starting_state()));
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
        } else if !journal.touched && (attempt.before.is_some() || self.keeper.resources() == 0) {
            // It changed nothing, so a source that cannot even be planned does not block a destroy.
            self.record.applied = attempt.before;
            // The earlier source may not have the key that this run has written the file with.
            self.record.encrypted.take_if(|own| Some(&own.file) != manifest.encrypted_seed.as_ref());
            return Ok(());
        } else if let Some(baseline) =
            self.request.baseline.clone().filter(|_| attempt.before.is_some() && journal.is_json)
        {
            let unreached = self.record.unreached.get_or_insert(Unreached { baseline, reached: Vec::new() });
            unreached.reached.extend(journal.reached.iter().cloned());
        }
        self.host.checkpoint(Checkpoint::Applied)?;
        let unfinished =
            journal.unfinished.iter().filter(|(_, (_, actions))| !succeeded && !actions.is_empty());
        publish_unfinished(unfinished, &self.secrets, self.published);
        Ok(())
    }

    pub(super) fn untracked_error(&self) -> Error {
        let lines: Vec<String> = self.record.untracked.iter().map(ToString::to_string).collect();
        Error::new("these resources may exist, but are untracked: the engine died before its state had them")
            .detail(lines.join("\n"))
            .help("look for each, and delete it, or add an `import` block for it to the source")
            .help("then resume or reload with `--force`: without it, this node is not applied again")
    }
}
