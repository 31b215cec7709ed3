//! Small jobs on an installed Module: importing a resource, releasing a lock, and changing its engine.

use super::Module;
use super::checks::plan_checked;
use super::desired::{ModuleSettings, Source};
use super::origin::Origin;
use super::record::{Applied, Attempt, EngineChoice};
use super::session::RunMode;
use super::state_copy::SyncEvent;
use crate::model::{Error, Level, Result};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::checks::Checks;
use crate::plugin::terraform::engine::Program;
use crate::plugin::terraform::run::{PlanOptions, Run};
use crate::plugin::terraform::state::Edit;

impl Module<'_> {
    /// The source and values that it is imported with become the Module's, as after a reload, and nothing is applied.
    pub fn import_resource(&mut self) -> Result<()> {
        let inputs = Fields::of(&self.request.inputs);
        let required = |name| inputs.text(name)?.ok_or_else(|| inputs.error(name, "is needed"));
        let (address, id) = (required("resource_address")?, required("resource_id")?);
        if address.starts_with('-') {
            return Err(inputs.error("resource_address", "is not an address, such as `aws_vpc.main`"));
        }
        let ModuleSettings { reload, origin, values, .. } = self.read_settings()?;
        let source = self.source(origin.ok_or_else(Origin::missing)?)?;
        // Later runs take the Module's source as checked.
        let is_known = |applied: &Applied| {
            applied.snapshot.has_same_files(&source.snapshot) && applied.values.gives_the_same_as(&values)
        };
        let checks = if self.record.applied.as_ref().is_some_and(is_known) {
            Checks::default()
        } else {
            self.checks()?
        };
        let secrets = self.secrets.clone();
        let attempt = Attempt {
            task: self.request.task.clone(),
            before: self.record.applied.clone(),
            overrides: reload.overrides,
            location: Source::location_of(&source.origin),
            origin: Some(source.origin.clone()),
            is_partial: true,
            only_imports: true,
            outputs: None,
        };
        let ran = self
            .session(source.run_spec(&values, RunMode::Apply(Box::new(attempt))), &mut |run| {
                match checks.need_a_plan() {
                    true => plan_checked(run, &PlanOptions::default(), &checks, &secrets)?,
                    false => checks.on_source(run, &secrets)?,
                }
                if !run.recorder.inventory()?.has(&address) {
                    run.workdir.note_edits(&[Edit::Import { address: address.clone() }])?;
                }
                run.import(&address, &id)
            })
            .result;
        let published = self.publish().and_then(|_| self.publish_source());
        ran.and(published)?;
        let state = self.recorder.inventory()?;
        self.record
            .untracked
            .retain(|untracked| !state.has(&untracked.address) || untracked.address != address);
        self.save()?;
        self.host.log(Level::Info, &format!("Imported {address}"));
        self.baseline = self.recorder.blob().filter(|_| !self.recorder.skips_storage);
        self.publish().and_then(|_| self.find_drift().map(drop))
    }

    /// The input is `id`, the lock's.
    pub fn unlock(&mut self) -> Result<()> {
        let id = Fields::of(&self.request.inputs).text("id")?.filter(|id| !id.starts_with('-'));
        let id = id.ok_or_else(|| Error::new("that is not the id of a lock"))?;
        self.record.is_draft = true;
        // A lock may be why the backend is behind, so that must not refuse this. The draft is never stored.
        self.record.copy.note(SyncEvent::Reconciled);
        let mut work = |run: &mut Run| run.unlock(&id);
        if let Some(applied) = self.record.applied.clone() {
            let values = self.with_current_secrets(&applied.values);
            return self.session(applied.run_spec(values, RunMode::FreshInit), &mut work).result;
        }
        self.follow_engine()?;
        let ModuleSettings { origin, values, .. } = self.read_settings()?;
        let source = self.source(origin.ok_or_else(Origin::missing)?)?;
        self.session(source.run_spec(&values, RunMode::FreshInit), &mut work).result
    }

    /// Takes the engine in the input `installation_source`, if that can plan the Module.
    pub fn change_engine(&mut self) -> Result<()> {
        let program = Program::named_by(&self.request.inputs)?;
        let instead_of =
            self.engine_of_node()?.ok_or_else(|| Error::new("its engine node is not known"))?.program;
        self.record.engine_choice = Some(EngineChoice { program, instead_of });
        self.follow_engine()?;
        if let Some(applied) = self.record.applied.clone() {
            let run_spec = applied.run_spec(self.with_current_secrets(&applied.values), RunMode::FreshInit);
            let mut trial_plan = |run: &mut Run| match run.is_hosted() {
                true => Ok(()),
                false => run.plan(&PlanOptions { without_refresh: true, ..PlanOptions::default() }).map(drop),
            };
            self.session(run_spec, &mut trial_plan)
                .result
                .map_err(|error| error.help("the Module keeps its engine"))?;
        }
        self.engine()?.publish(self.published);
        self.save()
    }
}
