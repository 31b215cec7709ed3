//! Where a Module's state is or would be, so that an update can tell which Modules have the same one.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::desired::{ModuleSettings, Source};
use super::record::Record;
use super::session::RunMode;
use super::{Module, Values};
use crate::model::{Answer, Context, Error, ErrorKind, Result, StateClaim, Value};
use crate::plugin::terraform::config::{Declarations, has_computed_backend};
use crate::plugin::terraform::run::{Run, Workdir};
use crate::plugin::terraform::state::{Form, StatePlace};

/// This says where a Module's state is or would be, and which state is there.
#[derive(Serialize, Deserialize)]
pub struct StateLocation {
    place: StatePlace,
    /// The lineage of the state that is there, if it is known.
    lineage: Option<String>,
    /// Whether a backend has resources that the Module has never applied.
    #[serde(default)]
    pub is_occupied: bool,
}

/// This says in which way two Modules have the same state.
#[derive(Clone, Copy)]
pub enum Overlap {
    SameState,
    /// The places differ, but one state has been copied from the other.
    Copy,
}

impl StateLocation {
    pub fn read(answer: &Json) -> Result<Self> {
        Self::deserialize(answer).context(|| "cannot read where the state is")
    }

    /// None for a Module that has not been applied, and so has nothing that a destroy would take.
    pub fn of_record(record: Option<&Json>, lineage: Option<String>) -> Result<Option<Self>> {
        let Record { applied, place, unstored_lineage, .. } = Record::read(record)?;
        Ok(applied.map(|_| Self { place, lineage: unstored_lineage.or(lineage), is_occupied: false }))
    }

    pub fn claim(&self) -> Option<StateClaim> {
        self.place.identity()
    }

    pub fn is_in_a_backend(&self) -> bool {
        !matches!(self.place, StatePlace::Database(_))
    }

    pub fn overlap_with(&self, old: &Self) -> Option<Overlap> {
        let is_related = self.lineage.is_some() && self.lineage == old.lineage;
        // With no copy of the old state to compare, whatever another server has under its name may be it.
        let is_on_that_server = !self.place.may_be_on_another_server_than(&old.place)
            || is_related
            || (self.lineage.is_some() && old.lineage.is_none());
        if self.is_in_a_backend() && self.place.is_same_state(&old.place) && is_on_that_server {
            return Some(Overlap::SameState);
        }
        is_related.then_some(Overlap::Copy)
    }
}

impl fmt::Display for StateLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.fmt(f)
    }
}

impl Module<'_> {
    /// Answers where the state would be. A Module with resources gives no answer, or a `Conflict` if its state would move.
    pub fn locate_state(&mut self) -> Result<()> {
        self.record.is_draft = true;
        let ModuleSettings { origin, values, .. } = self.read_settings()?;
        self.follow_engine()?;
        let source = self.source(origin.ok_or_else(|| not_known_yet("source"))?)?;
        let applied = self.record.applied.as_ref();
        let is_settled = applied.is_some() && self.recorder.resources() > 0;
        if applied.is_some_and(|applied| {
            applied.snapshot.has_same_files(&source.snapshot)
                && applied.values.is_placed_as(&values)
                && (applied.values.environment == values.environment
                    || !values.environment.values().all(Value::is_known))
        }) {
            return Ok(());
        }
        let has_backend = self.has_backend(&source, &values)?;
        if is_settled {
            if !has_backend && matches!(self.record.place, StatePlace::Database(_)) {
                return Ok(());
            }
            let ended = self.session(source.run_spec(&values, RunMode::Preview), &mut |_| Ok(()));
            return ended.result.or_else(|error| match error {
                _ if ended.would_move_state => Err(error.kind(ErrorKind::Conflict)),
                _ if error.kind == ErrorKind::Cancelled => Err(error),
                // Whatever else is wrong, it will not run on another state than its own.
                _ => Ok(()),
            });
        }
        let pushed = self.recorder.identity().filter(|_| self.recorder.resources() > 0);
        let mut found = StateLocation {
            place: StatePlace::default(),
            lineage: pushed.map(|own| own.lineage.clone()),
            is_occupied: false,
        };
        if has_backend {
            let mut look = |run: &mut Run| {
                found.place = run.place.clone();
                if found.is_in_a_backend() {
                    let there = run.read_backend()?;
                    found.is_occupied =
                        there.as_ref().is_some_and(|own| own.form != Form::Plain { resources: 0 });
                    let there = there.map(|there| there.identity.lineage);
                    // A file that was missing has just been seeded. Its own Module must still find it missing.
                    if let (StatePlace::File(file), true) =
                        (&run.place, there.as_ref() == Some(&run.recorder.seed_lineage))
                    {
                        return std::fs::remove_file(file)
                            .context(|| format!("cannot remove {}", file.display()));
                    }
                    found.lineage = found.lineage.take().or(there.filter(|lineage| !lineage.is_empty()));
                }
                Ok(())
            };
            self.session(source.run_spec(&values, RunMode::FreshInit), &mut look).result?;
        }
        self.answer =
            Answer::Location(serde_json::to_value(found).context(|| "cannot say where the state is")?);
        Ok(())
    }

    /// It is an error if a value that is not known yet may decide where the backend is.
    fn has_backend(&self, source: &Source, values: &Values) -> Result<bool> {
        let folder = self.machine.fetcher.temp_dir()?;
        let workdir = Workdir::new(folder.path().to_owned());
        workdir.build(&source.snapshot, self.host)?;
        let (module, flavor) = (workdir.module(&source.snapshot), self.engine()?.version.flavor);

        let config = self.request.properties.get("resource_config");
        let setting_is_known =
            |name: &str| config.and_then(|config| config.get(name)).is_none_or(Value::is_known);
        if !setting_is_known("backend") {
            return Err(not_known_yet("backend"));
        }
        // Of a module that kedge cannot read, the engine has to tell.
        let declares_none = Declarations::in_folder(&module, flavor).is_ok_and(|own| own.backend.is_none());
        if values.backend_name.is_none() && declares_none {
            return Ok(false);
        }
        let mut needed = vec!["workspace", "environment_variables", "flags_override"];
        if values.backend_name.is_none() && has_computed_backend(&module, flavor)? {
            needed.extend(["variables", "var_files", "tfvars"]);
        }
        needed
            .into_iter()
            .find(|name| !setting_is_known(name))
            .map_or(Ok(true), |name| Err(not_known_yet(name)))
    }
}

fn not_known_yet(setting: &str) -> Error {
    Error::new(format!("its `{setting}` reads a value that is not there yet"))
}
