//! `migrate_state`: copies the state to another backend, and goes on from there.
//!
//! The old backend is only read, and the record changes last, so a failure at any point loses nothing.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::placement::Placement;
use super::session::RunMode;
use super::state_copy::StateStorage;
use super::{Module, Values, not_installed};
use crate::model::{Checkpoint, Error, Level, Map, Result, Value, counted};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::run::Run;
use crate::plugin::terraform::state::{Inventory, StatePlace, are_alike};

impl Module<'_> {
    pub fn migrate_state(&mut self) -> Result<()> {
        let mut applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        let mut overrides = self.record.overrides.clone();
        overrides.placement = Some(Placement {
            backend: self.new_backend()?,
            workspace: overrides.placement.and_then(|old| old.workspace),
        });
        let desired =
            Values::read(super::super::properties(self.request)?, &overrides.evaluated(self.host)?)?;
        self.conceal(&desired.to_value());
        let mut values = self.with_current_secrets(&applied.values);
        values.environment.extend(desired.backend_credentials.clone());
        values = Values {
            backend_name: desired.backend_name,
            backend_options: desired.backend_options,
            backend_config: desired.backend_config,
            backend_credentials: desired.backend_credentials,
            skip_state_storage: desired.skip_state_storage,
            ..values
        };

        self.as_applied(&applied, |run| run.pull())?;
        let (from, force, mut arrival) = (self.record.place.clone(), self.request.force, None);
        let run_spec = applied.run_spec(values.clone(), RunMode::FreshInit);
        let mut work = |run: &mut Run| {
            copy_to_backend(run, &from, force).map(|state| arrival = Some((run.place.clone(), state)))
        };
        self.session(run_spec, &mut work)
            .result
            .map_err(|error| error.help(format!("the state stays in {from}")))?;
        let Some((place, state)) = arrival else { return Ok(()) };

        self.host.checkpoint(Checkpoint::Claim(place.identity().as_ref()))?;
        self.recorder.set_skips_storage(values.skip_state_storage);
        self.recorder.copy(state)?;
        self.record.copy.storage = StateStorage::skipped_if(self.recorder.skips_storage);
        let resources = counted(self.recorder.resources(), "resource");
        self.host.log(Level::Info, &format!("The state, with {resources}, is now in {place}"));
        if !matches!(from, StatePlace::Database(_)) && from != place {
            self.host.log(Level::Warning, &format!("a copy is left in {from}, and is no longer used"));
        }
        applied.values = values;
        (self.record.applied, self.record.overrides, self.record.place) =
            (Some(applied.clone()), overrides, place);
        self.save()?;
        // Shows that it works from there, and notes what `init` says of the new backend.
        self.as_applied(&applied, |run| run.pull()).and_then(|()| self.publish().map(drop))
    }

    /// Returns the new backend with its functions unevaluated, so that a secret in it is read anew each time.
    fn new_backend(&self) -> Result<Map> {
        let inputs = Fields::of(&self.request.inputs);
        let as_written = |name: &str| -> Result<Map> {
            let (checked, written) =
                (inputs.map(name)?, self.request.written_inputs.get(name).and_then(Value::as_map));
            Ok(written.filter(|written| written.names().eq(checked.names())).cloned().unwrap_or(checked))
        };
        let (mut backend, section) = (as_written("backend")?, inputs.section("backend")?);
        if section.text("name")?.is_none() {
            return Err(inputs
                .error("backend", "needs a `name`")
                .help("name the backend, such as `s3`; `local` means kedge's database"));
        }
        if section
            .value("config_file")
            .is_some_and(|file| !file.as_str().is_some_and(crate::source::is_relative_path))
        {
            return Err(section
                .error("config_file", "must be a path in the module here")
                .help("give its settings as `options`"));
        }
        let mut options = backend.get("options").and_then(Value::as_map).cloned().unwrap_or_default();
        options.extend(as_written("backend_config")?);
        backend.insert("options", options);
        Ok(backend)
    }
}

/// Returns the state as the new backend gives it back.
fn copy_to_backend(run: &mut Run, from: &StatePlace, force: bool) -> Result<Vec<u8>> {
    let state = run.recorder.starting_state().into_owned();
    if matches!(run.place, StatePlace::Database(_)) || run.place == *from {
        return Ok(state);
    }
    // Only to learn that it is free: until the record changes, the old place is the one in use.
    run.claim()?;
    run.host.checkpoint(Checkpoint::Claim(from.identity().as_ref()))?;
    let there = run.read_backend()?;
    let is_earlier_copy = (run.recorder.identity().zip(there.as_ref()))
        .is_some_and(|(ours, theirs)| ours.follows(&theirs.identity));
    let there = there.map(|there| there.content);
    let resources = |state: &mut Json| state.get_mut("resources").map(Json::take).unwrap_or_default();
    let held = Inventory::of(there.as_deref())?.addresses().count();
    let is_other =
        there.is_some_and(|there| held > 0 && !is_earlier_copy && !are_alike([&state, &there], resources));
    if is_other && !force {
        return Err(Error::new(format!(
            "{} already holds another state, with {}",
            run.place,
            counted(held, "resource")
        ))
        .help("choose another place, or add `--force` to overwrite it"));
    }
    run.write_backend(&state, true)?;
    let arrived = run.read_backend()?.map(|arrived| arrived.content);
    let addresses = |state| {
        Inventory::of(state).map(|state| state.addresses().map(str::to_owned).collect::<BTreeSet<_>>())
    };
    if addresses(arrived.as_deref())? != addresses(Some(&state))? {
        return Err(Error::new(format!("{} does not give back the state that was written to it", run.place)));
    }
    Ok(arrived.unwrap_or(state))
}
