//! What an apply is to apply: its settings, and the source that goes with them.

use super::Module;
use super::origin::Origin;
use super::overrides::Reload;
use super::record::Staged;
use super::saved::Saved;
use super::session::{RestoredFiles, RunMode, RunSpec};
use super::settings::Values;
use super::snapshot::Snapshot;
use super::speculative::Unknowns;
use crate::model::{Error, ErrorKind, Key, Level, Result, Value, When, without_password};
use crate::plugin::fields::{Fields, as_text};
use crate::plugin::terraform::engine::EngineSpec;
use crate::plugin::terraform::run::WrittenFiles;
use crate::plugin::terraform::{properties, support};

pub struct ModuleSettings {
    pub reload: Reload,
    /// None while a part of it is unknown.
    pub origin: Option<Origin>,
    pub values: Values,
    pub is_known: bool,
    /// None if more than variables is unknown, so that not even a speculative plan can be made.
    pub unknowns: Option<Unknowns>,
}

pub struct Source {
    pub origin: Origin,
    pub snapshot: Snapshot,
    pub was_fetched: bool,
    /// The lock file and child modules to use, in place of fetching those again.
    pub dependencies: Option<WrittenFiles>,
}

impl Source {
    pub fn run_spec(&self, values: &Values, mode: RunMode) -> RunSpec<'_> {
        let files = self
            .dependencies
            .as_ref()
            .map_or(RestoredFiles::WithoutChildModules, RestoredFiles::WithDependenciesOf);
        RunSpec { snapshot: &self.snapshot, values: values.clone(), files, mode }
    }

    /// Returns what a plan keeps of it.
    pub fn saved(&self) -> Saved {
        let fetched = self.was_fetched.then(|| (self.origin.clone(), self.snapshot.clone()));
        Saved { fetched, origin: Some(self.origin.clone()), ..Saved::default() }
    }

    /// Returns the location without its password, so that it may be shown.
    pub fn location_of(origin: &Origin) -> Value {
        let location = origin.location();
        Value { secret: location.secret, ..without_password(&as_text(&location)).into() }
    }
}

impl Module<'_> {
    pub(super) fn read_settings(&mut self) -> Result<ModuleSettings> {
        let properties = properties(self.request)?;
        Error::all(support::refused_settings(properties))?;
        let reload = Reload::read(self.request, &self.record.overrides, self.host)?;
        let overrides = reload.overrides.evaluated(self.host)?;
        self.conceal(&overrides.to_value());
        let (origin, mut values) =
            (Origin::read(properties, &overrides)?, Values::read(properties, &overrides)?);
        self.conceal(&values.to_value());
        let origin = origin.filter(|_| reload.origin_is_known);
        // No state file can hold an unknown value, so a preview reads the outputs of the last apply, as too early.
        let applied = self.record.applied.as_ref().map(|applied| &applied.values.state_links);
        let as_known = |(path, outputs): (Key, Value)| match outputs.is_known() {
            true => Some((path, outputs)),
            false => applied?.get(&path.text).map(|earlier| (path, earlier.clone())),
        };
        values.state_links =
            std::mem::take(&mut values.state_links).into_iter().filter_map(as_known).collect();

        let mut needed = Value::from(properties.clone());
        for (name, entries) in
            [("variables", &overrides.variables), ("environment_variables", &overrides.environment)]
        {
            for key in entries.names() {
                let hidden =
                    ["resource_config", name, key].iter().try_fold(&mut needed, |at, key| at.get_mut(key));
                hidden.into_iter().for_each(|hidden| *hidden = Value::null());
            }
        }
        let engine = Value::from(self.request.peer_properties.clone().unwrap_or_default());
        let inputs = Value::from(self.request.inputs.clone());
        let is_known = [&needed, &overrides.to_value(), &inputs, &engine].into_iter().all(Value::is_known);
        let settings = needed.get("resource_config").into_iter().chain([&inputs]);
        let unknowns = Unknowns::take_from(&mut values, settings).filter(|_| engine.is_known());
        Ok(ModuleSettings { reload, origin, values, is_known, unknowns })
    }

    /// Returns the engine that the engine node names, or None while that is unknown.
    pub(super) fn engine_of_node(&self) -> Result<Option<EngineSpec>> {
        let known =
            self.request.peer_properties.as_ref().filter(|engine| engine.values().all(Value::is_known));
        known.map(EngineSpec::read).transpose()
    }

    /// Follows the engine node, if an update has changed that. Returns whether it has.
    pub(super) fn follow_engine(&mut self) -> Result<bool> {
        let Some(mut desired) = self.engine_of_node()? else { return Ok(false) };
        self.record.engine_choice.take_if(|choice| choice.instead_of != desired.program);
        desired.program =
            self.record.engine_choice.as_ref().map_or(desired.program, |choice| choice.program.clone());
        let is_new = !self.record.engine.as_ref().is_some_and(|current| current.meets(&desired));
        if is_new {
            self.record.engine = Some(desired.pinned());
        }
        Ok(is_new)
    }

    /// An update keeps the stored source of a location that it does not change, and a rollback its revision's.
    pub(super) fn source(&mut self, origin: Origin) -> Result<Source> {
        if let Some(promoted) = &self.request.options.promoted {
            return self.promoted_source(origin, promoted);
        }
        let keeps = self.request.options.when != When::Always;
        let upgrades = Fields::of(&self.request.properties).flag("provider_upgrade")?;
        let stored = |origin, snapshot: &Snapshot, dependencies: &Option<WrittenFiles>| Source {
            origin,
            snapshot: snapshot.clone(),
            was_fetched: false,
            dependencies: dependencies.clone(),
        };
        if let Some(pin) = self.record.pin.as_ref().filter(|_| keeps) {
            return Ok(stored(pin.origin.clone().unwrap_or(origin), &pin.snapshot, &pin.written));
        }
        let applied = self.record.applied.clone().filter(|applied| keeps && applied.finished_by.is_some());
        // A path in the blueprint may hold something else in a new one.
        if let Some(applied) = applied.as_ref().filter(|_| !origin.is_in_blueprint())
            && applied.origin.as_ref().is_some_and(|applied| applied.is_same_place(&origin))
        {
            return Ok(stored(origin, &applied.snapshot, &self.record.written.clone().filter(|_| !upgrades)));
        }
        let snapshot = self.staged_source(origin.clone())?;
        let is_same = applied.is_some_and(|applied| applied.snapshot.has_same_files(&snapshot));
        Ok(Source {
            origin,
            snapshot,
            was_fetched: true,
            dependencies: self.record.written.clone().filter(|_| is_same && !upgrades),
        })
    }

    /// Whether an update can pass the Module by.
    pub(super) fn is_untouched(
        &mut self,
        source: &Source,
        values: &Values,
        has_new_engine: bool,
    ) -> Result<bool> {
        let options = &self.request.options;
        let is_as_applied = self.record.applied.as_ref().is_some_and(|applied| {
            applied.finished_by.is_some()
                && !applied.is_partial
                && applied.snapshot.has_same_files(&source.snapshot)
                && applied.values.gives_the_same_as(values)
                && applied.values.is_placed_as(values)
                && (&applied.values.options, applied.values.skip_state_storage)
                    == (&values.options, values.skip_state_storage)
                && (applied.values.provider_upgrade || !values.provider_upgrade)
        });
        Ok(match options.when {
            _ if !is_as_applied || has_new_engine || options.names_addresses() => false,
            When::Always => false,
            _ if self.may_see_upstream_change()? => false,
            When::IfChanged => true,
            // The plan that is being applied has looked, and what has drifted since is not part of it.
            When::IfChangedOrDrifted if options.is_cleared => true,
            When::IfChangedOrDrifted => !self.needs_an_apply()?,
        })
    }

    /// One execution fetches a source once, however often it is retried or resumed.
    pub(super) fn staged_source(&mut self, origin: Origin) -> Result<Snapshot> {
        let execution_id = &self.request.task.execution_id;
        if let Some(staged) = self
            .record
            .staged
            .as_ref()
            .filter(|staged| staged.execution_id == *execution_id && staged.origin == origin)
        {
            return Ok(staged.snapshot.clone());
        }
        let snapshot = Snapshot::fetch(&origin, &self.record, self.request, self.machine, self.host)
            .map_err(|error| match error.kind {
                ErrorKind::Cancelled => error,
                _ => error.kind(ErrorKind::Repeatable),
            })?;
        if let Some(commit) = &snapshot.commit {
            self.host.log(Level::Info, &format!("The source is at commit {commit}"));
        }
        self.record.staged =
            Some(Staged { execution_id: execution_id.clone(), origin, snapshot: snapshot.clone() });
        Ok(snapshot)
    }
}
