//! Destroys what a Module has made, with the source and values of its last apply.

use super::Module;
use super::planner::Planner;
use super::record::Applied;
use super::session::{RunMode, not_retried};
use super::state_copy::BackendSync;
use crate::model::{Checkpoint, Error, Level, Result, counted, listing};

impl Module<'_> {
    pub fn prepare_destroy(&mut self) -> Result<()> {
        let saved = self.saved()?;
        self.verify(&saved)?;
        self.check_may_roll_back_install()?;
        self.applied_to_destroy()?;
        if saved.plan.is_none() && self.request.options.targets.is_empty() {
            self.check_may_destroy_all()?;
        }
        Ok(())
    }

    pub fn destroy(&mut self) -> Result<()> {
        let mut ran = self.destroy_applied();
        let is_whole = self.request.options.targets.is_empty();
        if is_whole {
            ran = ran.and_then(|()| self.check_nothing_is_left_untracked());
        }
        if ran.is_ok() && is_whole {
            for untracked in &self.record.untracked {
                self.host
                    .log(Level::Warning, &format!("not destroyed, because it is untracked: {untracked}"));
            }
            self.record = std::mem::take(&mut self.record).after_destroy();
            self.save()?;
            self.host.checkpoint(Checkpoint::Claim(None))?;
            self.publish_clean();
            self.withdraw_plan();
            self.workdir.delete()?;
        }
        let published = self.publish().map(drop);
        ran.and(published)
    }

    pub(super) fn destroy_applied(&mut self) -> Result<()> {
        let is_partial = !self.request.options.targets.is_empty();
        let Some(applied) = self.applied_to_destroy()? else { return Ok(()) };
        self.record.applied.iter_mut().for_each(|applied| applied.is_partial |= is_partial);
        let before = self.recorder.resources();
        let mut planner = Planner { destroys: true, ..self.planner(None) };
        let ran = match (self.saved()?.plan, self.reversal_of_imports()?) {
            (Some(plan), reversal) if plan.outline.is_some() || self.plans_again() => {
                planner.shown.clone_from(&plan.outline);
                self.carry_out(plan.run_spec(RunMode::ChangeState), planner, reversal)
            }
            (Some(plan), _) => self.apply_saved(&plan, RunMode::ChangeState),
            (None, None) => self.as_applied(&applied, |run| planner.carry_out(run)),
            (None, reversal) => {
                let values = self.with_current_secrets(&applied.values);
                self.carry_out(applied.run_spec(values, RunMode::ChangeState), planner, reversal)
            }
        };
        // What a destroy has taken away, even one that failed, is no outside drift.
        if self.recorder.resources() < before {
            self.host.checkpoint(Checkpoint::Applied)?;
        }
        if ran.is_err() || is_partial {
            return ran;
        }
        match self.recorder.resources() {
            0 => Ok(()),
            left => Err(Error::new(format!("the state still holds {}", counted(left, "resource")))
                .help("check that nothing, such as `-target` in `TF_CLI_ARGS`, narrows the destroy, and run it again")),
        }
    }

    /// None if there is nothing to destroy. A source whose apply has failed may not even be one that the engine can read.
    pub(super) fn applied_to_destroy(&mut self) -> Result<Option<Applied>> {
        let is_certain = self.record.copy.sync == BackendSync::InSync
            && !self.recorder.skips_storage
            && self.recorder.encrypted().is_none();
        match self.record.applied.clone() {
            Some(applied) if applied.finished_by.is_some() || !is_certain => Ok(Some(applied)),
            applied => match self.inventory_ahead()?.addresses().collect::<Vec<_>>().as_slice() {
                [] if is_certain || self.recorder.resources() == 0 => Ok(None),
                _ if applied.is_some() => Ok(applied),
                held => Err(Error::new(format!(
                    "no source has been applied to its state, which still holds {}",
                    listing(held)
                ))
                .help("run `install` first; if a move has put them there, `kedge rollback` takes them back")),
            },
        }
    }

    /// Deleting the deployment would lose the only list of them.
    fn check_nothing_is_left_untracked(&self) -> Result<()> {
        if self.record.untracked.is_empty() || self.request.accepts_untracked {
            return Ok(());
        }
        let help = "the rest of this Module is destroyed: look for each, delete it, and run this again with `--force`";
        Err(not_retried(self.untracked_list().help(help)))
    }
}
