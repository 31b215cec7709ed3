//! The operations of a Module: apply, reload, refresh and destroy.

mod apply;
mod record;
mod session;
mod settings;
mod snapshot;

pub use settings::{Reload, Values, check_settings, mark_credentials};
pub use snapshot::{Snapshot, is_engine_file};

use super::engine::EngineSpec;
use super::run::{Run, Workdir};
use super::state::{Keeper, publish_drifts};
use crate::model::{
    Checkpoint, Context, Error, ErrorKind, Host, Level, Map, Request, Result, Secrets, Value, counted,
    listing,
};
use crate::plugin::Site;
use record::{Applied, Record};

pub struct Module<'a> {
    request: &'a Request,
    site: &'a Site,
    host: &'a dyn Host,
    /// The runtime properties to set.
    published: &'a mut Map,
    record: Record,
    keeper: Keeper<'a>,
    workdir: Workdir,
    /// Those that go into the module.
    secrets: Secrets,
}

impl<'a> Module<'a> {
    pub fn open(
        request: &'a Request,
        site: &'a Site,
        host: &'a dyn Host,
        published: &'a mut Map,
    ) -> Result<Self> {
        let record = request.record.as_ref().map(serde::Deserialize::deserialize).transpose();
        let record: Record =
            record.context(|| "cannot read what is stored about the module")?.unwrap_or_default();
        let applied = record.applied.as_ref().map(|applied| applied.values.to_value()).unwrap_or_default();
        let given = vec![
            applied,
            record.overrides.to_value(),
            request.properties.clone().into(),
            request.inputs.clone().into(),
        ];
        let workdir = Workdir::new(site.instance_folder(request.deployment, &request.instance_id));
        let mut module = Self {
            request,
            site,
            host,
            published,
            record,
            keeper: Keeper::open(request, host)?,
            workdir,
            secrets: Secrets::default(),
        };
        module.conceal(&given.into());
        module.recover()?;
        Ok(module)
    }

    /// `run_on_host`: notes which engine the Module runs on.
    pub fn link_engine(&mut self) -> Result<()> {
        let engine = self.request.peer_properties.as_ref().ok_or_else(|| {
            Error::new("`set_directory_config` belongs on a relationship")
                .help("use a `run_on_host` relationship")
        })?;
        self.record.engine = Some(EngineSpec::read(engine)?.pinned());
        self.save()
    }

    /// Stores what the providers report now, then asks what an apply would change.
    pub fn refresh(&mut self) -> Result<()> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        // This is the `start` of an install: the apply has just filled the runtime properties.
        if applied.finished_in.as_ref() == Some(&self.request.execution_id) {
            return Ok(());
        }
        let current = self.current_values();
        let mut plan = None;
        let ran = self.as_applied(&applied, |run| {
            // With the applied values: a new region, say, would find nothing and empty the state.
            run.refresh().map_err(retryable)?;
            run.values = run.values.clone().updated_by(current.clone()?);
            plan = run.plan()?.map(|file| run.show(&file)).transpose()?;
            Ok(())
        });
        let published = self.publish();
        let sensitive = ran.and(published)?;
        self.secrets.learn(&sensitive);
        let drifted = publish_drifts(plan.as_deref(), &self.secrets, self.published)?;
        if !drifted.is_empty() {
            self.host.log(Level::Warning, &format!("drifted: {}", listing(drifted)));
        }
        Ok(())
    }

    pub fn destroy(&mut self) -> Result<()> {
        self.destroy_applied()?;
        self.record = Record { engine: self.record.engine.take(), ..Record::default() };
        self.save()?;
        self.workdir.delete()
    }

    fn destroy_applied(&mut self) -> Result<()> {
        let applied = self.record.applied.clone();
        let mut ran = applied.map_or(Ok(()), |applied| self.as_applied(&applied, |run| run.destroy()));
        if ran.is_ok() && self.keeper.resources() > 0 {
            ran = Err(Error::new(format!("the state still holds {}", counted(self.keeper.resources(), "resource")))
                .help("check that nothing, such as `-target` in `TF_CLI_ARGS`, narrows the destroy, and run it again"));
        }
        if ran.is_ok() {
            self.record.applied = None;
        }
        let kept = self.save().and_then(|()| self.publish());
        ran.and(kept)?;
        publish_drifts(None, &self.secrets, self.published).map(drop)
    }

    /// Runs on the source and values of the last apply. If that fails untouched and a secret has
    /// changed since, the old one has probably expired, so the new one gets a try.
    fn as_applied(&mut self, applied: &Applied, mut work: impl FnMut(&mut Run) -> Result<()>) -> Result<()> {
        let values = Values { provider_upgrade: false, ..applied.values.clone() };
        let renewed = self.current_values().ok().and_then(|current| values.with_secrets_of(&current));
        let first = self.session(&applied.snapshot, values, &mut work);
        match (first.result, renewed) {
            (Err(error), Some(renewed)) if !first.touched && error.kind != ErrorKind::Cancelled => {
                self.host.log(
                    Level::Warning,
                    "failed with the secrets of the last apply; trying the current ones",
                );
                self.session(&applied.snapshot, renewed, &mut work).result
            }
            (result, _) => result,
        }
    }

    fn conceal(&mut self, value: &Value) {
        self.secrets.learn(value);
        self.host.conceal(value);
    }

    fn current_values(&self) -> Result<Values> {
        Values::read(super::properties(self.request)?, &self.record.overrides)
    }

    fn save(&self) -> Result<()> {
        save(&self.record, self.host)
    }
}

fn save(record: &Record, host: &dyn Host) -> Result<()> {
    let record = serde_json::to_value(record).context(|| "cannot store what is known about the module")?;
    host.checkpoint(Checkpoint::Record(&record))
}

fn not_installed(request: &Request) -> Error {
    Error::new(format!("`{}` has not been applied yet", request.instance_id))
        .help("run the `install` workflow first")
}

fn retryable(error: Error) -> Error {
    if error.kind == ErrorKind::Failed { error.kind(ErrorKind::Transient) } else { error }
}
