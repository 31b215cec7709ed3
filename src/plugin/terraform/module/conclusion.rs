//! Stores all that a run has left in its folder. A run that kedge saw end and one that it finds after a
//! crash both end here, and are judged from the same files.

use std::fs;

use super::Module;
use super::record::Unreached;
use super::session::not_retried;
use crate::model::{Checkpoint, Error, Result};
use crate::plugin::terraform::declarations::Declarations;
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::run::{ERRORED_STATE, Journal, Manifest, Verdict, WrittenFiles};
use crate::plugin::terraform::state::{Inventory, StatePlace, publish_unfinished};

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
    /// `exit_code` is that of the command that changes the state, if it is known.
    ///
    /// The folder is removed only when all in it is stored. Otherwise the next command tries again.
    pub(super) fn conclude(&mut self, exit_code: Option<i32>) -> Result<Conclusion> {
        let Some(manifest) = self.workdir.manifest() else {
            return self.workdir.clear(None).map(|()| Conclusion::default());
        };
        if manifest.only_looks {
            return self.workdir.clear(Some(&manifest.snapshot)).map(|()| Conclusion::default());
        }
        let conclusion = self.store_run(&manifest, exit_code).map_err(|error| {
            error.help(format!(
                "what the engine saved stays in {}: correct this, and the next command stores it",
                self.workdir.run().display()
            ))
        })?;
        self.workdir.clear(Some(&manifest.snapshot))?;
        Ok(conclusion)
    }

    fn store_run(&mut self, manifest: &Manifest, exit_code: Option<i32>) -> Result<Conclusion> {
        let files = self.workdir.changing_command();
        let mut journal = Journal::read(&files.stdout());
        let verdict = Verdict::of(&journal, &files, exit_code);
        let (succeeded, errors) = (verdict.succeeded, journal.errors.clone());
        let mut troubles = Vec::from_iter(self.store_state(manifest, &mut journal)?);
        let state_is_final = !troubles.is_empty() || !(journal.failed_to_save || self.record.copy_is_stale);
        // Only `--force` gets an apply this far, and one that did nothing has not used it up.
        if self.record.attempt.as_ref().is_some_and(|attempt| !attempt.only_imports)
            && (succeeded || journal.touched)
        {
            self.record.untracked.clear();
        }
        let doubtful = verdict.doubtful_creates(&journal, state_is_final);
        if !doubtful.is_empty() {
            let before = manifest.started_from.as_ref().and_then(|blob| self.host.read_blob(blob).ok());
            let missing =
                Inventory::of(self.keeper.content()).lacks(&doubtful, &Inventory::of(before.as_deref()));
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

    /// Takes the best of the state file, `errored.tfstate` and a dump in the log.
    fn store_state(&mut self, manifest: &Manifest, journal: &mut Journal) -> Result<Option<Error>> {
        let module = self.workdir.module(&manifest.snapshot);
        match &manifest.place {
            StatePlace::Held(file) => self.keeper.offer(fs::read(module.join(file)).unwrap_or_default())?,
            StatePlace::File(_) if self.record.backend_is_behind => {}
            StatePlace::File(file) => self.keeper.copy(fs::read(file).unwrap_or_default())?,
            StatePlace::Remote(_) => {}
        }
        let errored = fs::read(module.join(ERRORED_STATE)).unwrap_or_default();
        if !self.keeper.rescue(errored)? && !self.keeper.rescue(journal.dump.take().unwrap_or_default())? {
            return Ok(None);
        }
        let kept = self.workdir.kept_errored_state();
        self.record.copy_is_stale = false;
        self.record.backend_is_behind = !matches!(manifest.place, StatePlace::Held(_));
        fs::write(&kept, self.keeper.starting_state()).ok();
        Ok(Some(
            Error::new(format!("the engine could not save its state. kedge has stored it, and kept it as {}", kept.display()))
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
