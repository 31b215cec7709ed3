//! Takes a state that was applied by hand as the Module's own, and applies nothing.

use super::Module;
use super::desired::{ModuleSettings, Source};
use super::origin::Origin;
use super::planner::Planner;
use super::record::{Applied, Attempt};
use super::session::RunMode;
use super::state_copy::StateStorage;
use crate::model::{Answer, Checkpoint, Error, Globs, Result};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::run::{Run, WrittenFiles};
use crate::plugin::terraform::state::Baseline;

impl Module<'_> {
    /// With the input `plans`, it also answers what an apply would change. Its outputs are those of the state either way,
    /// as other roots have read them until now.
    pub fn adopt(&mut self) -> Result<()> {
        let plans = Fields::of(&self.request.inputs).flag("plans")?;
        let ModuleSettings { reload, origin, values, .. } = self.read_settings()?;
        self.follow_engine()?;
        let source = self.source(origin.ok_or_else(Origin::missing)?)?;
        let (mut planner, mut found) = (Planner { must_refresh: true, ..self.planner(Some(&values)) }, None);
        let mut work = |run: &mut Run| {
            run.claim().and_then(|()| run.check_workspace_exists())?;
            if let Some(encrypted) = run.recorder.encrypted().map(<[u8]>::to_vec) {
                let state = run.decrypt(&encrypted)?;
                run.recorder.copy(state.content)?;
            }
            run.pull()?;
            Baseline::read(&run.recorder.starting_state(), &mut planner.secrets)?;
            let manifest = run.workdir.manifest()?.ok_or_else(Error::bug)?;
            let written = WrittenFiles::capture(run.workdir, &manifest, run.host)?;
            let plan = plans.then(|| planner.plan(run)).transpose()?;
            let kept = plan.map(|plan| planner.keep(run, plan, &Globs::default(), false)).transpose()?;
            let outputs = run.declarations().unwrap_or_default().outputs.into_keys().collect();
            found = Some((manifest.place, written, outputs, kept));
            Ok(())
        };
        self.session(source.run_spec(&values, RunMode::FreshInit), &mut work).result?;
        let (place, written, outputs, kept) = found.ok_or_else(Error::bug)?;

        let attempt = Attempt {
            task: self.request.task.clone(),
            before: None,
            overrides: reload.overrides,
            location: Source::location_of(&source.origin),
            origin: Some(source.origin.clone()),
            is_partial: false,
            only_imports: false,
            outputs: None,
        };
        let record = &mut self.record;
        (record.place, record.written, record.has_adopted_state) = (place, Some(written), true);
        record.copy.storage = StateStorage::skipped_if(self.recorder.skips_storage);
        record.applied = Some(Applied::begun(&source.snapshot, &values, &attempt));
        record.finish(attempt, outputs);
        self.save()?;
        self.host.checkpoint(Checkpoint::Applied)?;
        self.publish_clean();
        self.publish().and_then(|_| self.publish_source()).and_then(|()| self.store_output_secrets())?;
        self.answer = kept.map_or(Answer::Nothing, |kept| Answer::Preview(Box::new(kept.preview)));
        Ok(())
    }
}
