//! The operations of a Module: apply, reload, refresh, check and destroy.

mod adopt;
mod amendment;
mod apply;
mod check;
mod checks;
mod commands;
mod desired;
mod destroy;
mod edit_log;
mod exec;
mod export;
mod finish;
mod flags;
mod foresight;
mod initialising;
mod location;
mod migration;
mod options;
mod origin;
mod overrides;
mod placement;
mod planner;
mod preview;
mod promotion;
mod protection;
mod publish;
mod push;
mod record;
mod recovery;
mod repair;
mod reversal;
mod saved;
mod sensitive;
mod session;
mod settings;
mod snapshot;
mod speculative;
mod state_copy;
mod transfer;
mod unlogged;
mod upgrades;
mod upstream;

pub use amendment::{Amended, Kept, amended, fingerprints_of, kept_of};
pub use exec::{EngineCommand, Reach};
pub use export::Exported;
pub use location::{Overlap, StateLocation};
pub use options::{FileSetting, Options};
pub use origin::{SOURCE_KEYS, spec_of, with_aws_identity};
pub use overrides::{Reload, has_other_values};
pub use placement::{HOSTED_BACKENDS, backend_in_note};
pub use promotion::{Promotion, promotion_of};
pub use protection::{is_about_protection, refusal as refuse_protected};
pub use sensitive::{sensitive_attributes_of, sensitive_variables_of};
pub use settings::{Values, check_settings, checked_environment, output_secrets, timeout};
pub use snapshot::{
    ReadFiles, Snapshot, UsedPaths, find_module, has_configuration, holds_state, is_cache, is_configuration,
    is_engine_file, is_state_file, mark_of_state_in, needed_outside,
};
pub use transfer::{EditedState, Place, StateEditor, Transfer, declared_moves, undoing};
pub use unlogged::UnloggedHistory;

use super::plan::PlanDocument;
use super::run::{PlanOptions, Run, Workdir};
use super::state::{StateRecorder, outputs_in};
use crate::model::{
    Answer, BlobId, Checkpoint, Context, Error, ErrorKind, Host, Level, Map, Purpose, Request, Result,
    Secrets, Value,
};
use crate::plugin::Machine;
use amendment::Amendment;
use record::{Applied, Record};
use session::RunMode;
use state_copy::{BackendSync, StateStorage};

pub struct Module<'a> {
    request: &'a Request,
    machine: &'a Machine,
    host: &'a dyn Host,
    /// The runtime properties to set.
    published: &'a mut Map,
    pub answer: Answer,
    record: Record,
    /// The state that drift is measured from.
    baseline: Option<BlobId>,
    recorder: StateRecorder<'a>,
    workdir: Workdir,
    /// The secrets that go into the module, which are masked in all that comes out of it.
    secrets: Secrets,
}

impl<'a> Module<'a> {
    pub fn open(
        request: &'a Request,
        machine: &'a Machine,
        host: &'a dyn Host,
        published: &'a mut Map,
    ) -> Result<Self> {
        let record = Record::read(request.record.as_ref())?;
        let applied = record.applied.as_ref().map(|applied| applied.values.to_value()).unwrap_or_default();
        let given = vec![
            applied,
            record.overrides.to_value(),
            record.former_secrets.clone().into(),
            request.properties.clone().into(),
            request.inputs.clone().into(),
        ];
        let workdir = Workdir::new(machine.instance_folder(request.deployment, &request.instance_id));
        let is_unstored =
            record.copy.storage == StateStorage::Skipped && record.copy.sync != BackendSync::BackendBehind;
        let mut module = Self {
            request,
            machine,
            host,
            published,
            answer: Answer::Nothing,
            recorder: StateRecorder::open(request, host, is_unstored)?,
            record,
            baseline: request.baseline.clone(),
            workdir,
            secrets: Secrets::default(),
        };
        module.conceal(&given.into());
        module.secrets.attributes = module.record.sensitive_attributes_at(machine);
        module.recover()?;
        // These two are the way out if the key is lost or the backend is locked.
        if ![super::PUSH_STATE, super::UNLOCK].contains(&request.implementation.as_str()) {
            module.decrypt_stored_state()?;
        }
        let amendment =
            request.options.amendment.as_ref().map(<Amendment as serde::Deserialize>::deserialize);
        let amendment = amendment.transpose().context(|| "cannot read the change")?;
        module.record.is_draft = amendment.is_some() || request.purpose == Purpose::Plan;
        amendment.into_iter().for_each(|amendment| amendment.apply_to(&mut module.record));
        Ok(module)
    }

    /// `run_on_host`: notes which engine the Module runs on.
    pub fn link_engine(&mut self) -> Result<()> {
        if self.request.peer_properties.is_none() {
            return Err(Error::new("`set_directory_config` belongs on a relationship")
                .help("use a `run_on_host` relationship"));
        }
        self.follow_engine()?;
        self.save()
    }

    /// Stores what the providers report now, then asks what an apply would change.
    pub fn refresh(&mut self) -> Result<()> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        // This is the `start` of an install: the apply has just filled the runtime properties.
        if applied
            .finished_by
            .as_ref()
            .is_some_and(|task| task.execution_id == self.request.task.execution_id)
        {
            return Ok(());
        }
        let current = self.current_values().inspect_err(|error| self.warn_of_old_values(error));
        current.iter().for_each(|current| self.conceal(&current.to_value()));
        let (mut plan, mut known_outputs) = (None, serde_json::Map::new());
        let ran = self.as_applied(&applied, |run| {
            // With the applied values: a new region, say, would find nothing and empty the state.
            if run.engine.version.drops_unknown_outputs() {
                known_outputs.extend(outputs_in(&run.recorder.starting_state())?);
            }
            run.refresh().map_err(retryable)?;
            if let Ok(current) = &current {
                run.values = run.values.clone().updated_by(current.clone());
            }
            let planned = run.plan(&PlanOptions { without_refresh: true, ..PlanOptions::default() })?;
            plan = (planned.has_changes || planned.may_fail_checks)
                .then(|| PlanDocument::read(&run.show()?))
                .transpose()?;
            Ok(())
        });
        if !known_outputs.is_empty() {
            self.record.lost_outputs.extend(known_outputs);
            self.save()?;
        }
        let published = self.publish();
        let sensitive = ran.and(published)?;
        self.secrets.learn(&sensitive);
        match plan {
            Some(plan) => {
                drop(self.publish_drifts(plan, None, &current.unwrap_or(applied.values).ignore_drift)?)
            }
            None => self.publish_clean(),
        }
        self.store_output_secrets()
    }

    /// Only brings the runtime properties up to date: opening the Module has done the rest.
    pub fn after_crash(&mut self) -> Result<()> {
        self.publish().and_then(|_| self.publish_source())
    }

    /// With `skip_state_storage`, the state is at hand only once the backend has been read.
    fn read_unstored_state(&mut self) -> Result<()> {
        let is_needed = self.recorder.skips_storage && self.recorder.content().is_none();
        let Some(applied) = self.record.applied.clone().filter(|_| is_needed) else { return Ok(()) };
        let values = self.with_current_secrets(&applied.values);
        self.session(applied.run_spec(values, RunMode::FreshInit), &mut |run| run.pull()).result
    }

    fn publish_clean(&mut self) {
        self.published.insert("is_drifted", false);
        self.published.insert("drifts", Map::new());
    }

    /// Runs on the source and values of the last apply. If that fails untouched and a secret has
    /// changed since, the old one has probably expired, so the new one gets a try.
    fn as_applied(&mut self, applied: &Applied, mut work: impl FnMut(&mut Run) -> Result<()>) -> Result<()> {
        let values = applied.values.clone();
        let is_preview = self.request.purpose == Purpose::Plan;
        let run_spec = |values| {
            let mode = if is_preview { RunMode::Preview } else { RunMode::ChangeState };
            applied.run_spec(values, mode)
        };
        let renewed = self.current_values().ok().and_then(|current| values.with_secrets_of(&current));
        let first = self.session(run_spec(values), &mut work);
        match (first.result, renewed) {
            (Err(error), Some(renewed))
                if !first.touched && matches!(error.kind, ErrorKind::Repeatable | ErrorKind::Transient) =>
            {
                self.conceal(&renewed.to_value());
                self.host.log(
                    Level::Warning,
                    "failed with the secrets of the last apply; trying the current ones",
                );
                self.session(run_spec(renewed), &mut work).result
            }
            (result, _) => result,
        }
    }

    fn conceal(&mut self, value: &Value) {
        self.secrets.learn(value);
        self.host.conceal(value);
    }

    fn with_current_secrets(&mut self, applied: &Values) -> Values {
        let renewed = self.current_values().ok().and_then(|current| applied.with_secrets_of(&current));
        renewed.inspect(|renewed| self.conceal(&renewed.to_value())).unwrap_or_else(|| applied.clone())
    }

    fn current_values(&self) -> Result<Values> {
        Values::read(super::properties(self.request)?, &self.record.overrides.evaluated(self.host)?)
    }

    fn save(&self) -> Result<()> {
        save(&self.record, self.host)
    }
}

fn save(record: &Record, host: &dyn Host) -> Result<()> {
    if record.is_draft {
        return Ok(());
    }
    let record = serde_json::to_value(record).context(|| "cannot store what is known about the module")?;
    host.checkpoint(Checkpoint::Record(&record))
}

fn not_installed(request: &Request) -> Error {
    Error::new(format!("`{}` has not been applied yet", request.instance_id))
        .help("run the `install` workflow first")
}

fn retryable(error: Error) -> Error {
    if error.kind == ErrorKind::Repeatable { error.kind(ErrorKind::Transient) } else { error }
}
