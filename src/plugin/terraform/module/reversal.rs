//! Takes a state back to the addresses that an earlier source knows, so that a rollback keeps what was moved,
//! spares what was imported, and does not create again what was forgotten.
//!
//! No generated `moved` or `removed` block can do this: such blocks would clash with the earlier source's own.

use std::collections::{HashMap, HashSet};
use std::io::Cursor;

use super::preview::{Directed, Made};
use super::session::Visit;
use super::{Module, Snapshot};
use crate::model::{BlobId, Level, Result, When, without_keys};
use crate::plugin::terraform::declarations::Declarations;
use crate::plugin::terraform::plan::{EnginePlan, PlanDocument};
use crate::plugin::terraform::run::{PlanOptions, Run};
use crate::plugin::terraform::state::{Edit, Form, Inventory, Mark, Objects, StateFile, Undoing, imported};
use crate::source::archive;

/// What a rollback has to undo in a Module's state.
pub struct Reversal {
    edits: Vec<Edit>,
    imported: HashSet<String>,
    /// The state of the revision.
    earlier: Option<Objects>,
}

/// A state that has been taken back, and is not written yet.
pub struct Reversed {
    state: Vec<u8>,
    edits: Vec<Edit>,
    for_log: Vec<Edit>,
}

impl Module<'_> {
    /// For an apply. None unless it is a rollback with something to undo.
    pub(super) fn reversal(&mut self) -> Result<Option<Reversal>> {
        let goes_back = self.record.applied.is_some() && self.request.directions.when != When::Always;
        let Some(pin) = self.record.pin.clone().filter(|_| goes_back) else {
            return Ok(None);
        };
        let edits = self.record.edits.since(pin.edits);
        let mut reversal = Reversal { imported: imported(&edits), edits, earlier: None };
        // The log has no edit that was made by hand in a backend, or before there was a log.
        if let Some(earlier) = pin.state.map(|state| self.plain_state(&state)).transpose()?.flatten() {
            let (then, now) = (Inventory::of(Some(&earlier))?, self.keeper.inventory()?);
            let added: Vec<&str> = now.addresses().filter(|address| !then.has(address)).collect();
            if !added.is_empty() && self.record.edits.end().is_start() {
                let targets = self.import_targets(&pin.snapshot)?;
                let named = added.iter().filter(|address| targets.contains(&without_keys(address)));
                reversal.imported.extend(named.map(|address| (*address).to_owned()));
            }
            if !added.is_empty() && then.addresses().any(|address| !now.has(address)) {
                reversal.earlier = Some(Objects::of(&earlier)?);
            }
        }
        self.unless_idle(reversal)
    }

    /// For a destroy. None unless it is part of a rollback, and something was imported.
    pub(super) fn reversal_of_imports(&mut self) -> Result<Option<Reversal>> {
        if !self.request.directions.rolls_back {
            return Ok(None);
        }
        let imported = imported(&self.record.edits.since(Mark::default()));
        self.unless_idle(Reversal { edits: Vec::new(), imported, earlier: None })
    }

    fn unless_idle(&mut self, reversal: Reversal) -> Result<Option<Reversal>> {
        if reversal.edits.is_empty() && reversal.imported.is_empty() && reversal.earlier.is_none() {
            return Ok(None);
        }
        self.read_unstored_state()?;
        let undoing = reversal.begin(&self.keeper.starting_state(), &|blob| self.host.read_blob(blob))?;
        Ok((undoing.has_optional() || !undoing.edits().is_empty()).then_some(reversal))
    }

    /// None for one that is stored as OpenTofu has encrypted it.
    fn plain_state(&self, blob: &BlobId) -> Result<Option<Vec<u8>>> {
        let state = StateFile::read_whole(self.host.read_blob(blob)?)?;
        Ok((state.form != Form::Encrypted).then_some(state.content))
    }

    /// The resources that the `import` blocks of the applied source name, unless that is the `earlier` one.
    fn import_targets(&self, earlier: &Snapshot) -> Result<HashSet<String>> {
        let applied = self.record.applied.as_ref().map(|applied| &applied.snapshot);
        let Some(snapshot) = applied.filter(|applied| !applied.has_same_files(earlier)) else {
            return Ok(HashSet::new());
        };
        let folder = self.site.fetcher.temp_dir()?;
        archive::unpack(Cursor::new(self.host.read_blob(&snapshot.archive)?), folder.path())?;
        // A source that cannot be read is what many a rollback is for, and its imports are in the log.
        let module =
            Declarations::in_folder(&folder.path().join(&snapshot.module), self.engine()?.version.flavor);
        Ok(module.iter().flat_map(|module| &module.imports).map(|to| without_keys(to)).collect())
    }

    /// Applies or destroys, after `reversal` if there is one. That is planned on a copy of the state first, so that
    /// nothing is changed if `directed` refuses that plan.
    pub(super) fn carry_out(
        &mut self,
        visit: Visit,
        mut directed: Directed,
        reversal: Option<Reversal>,
    ) -> Result<()> {
        let mut reversed = None;
        if let Some(reversal) = reversal {
            let mut try_out = |run: &mut Run| {
                reversed =
                    Some(reversal.plan(run, &mut directed, |directed, _, made| directed.check(&made))?);
                Ok(())
            };
            self.session(visit.as_preview(), &mut try_out).result?;
        }
        let mut work = |run: &mut Run| {
            // The work is repeated if the engine asks for an `init`, and the state is written only once.
            reversed.as_ref().map_or(Ok(()), |reversed| reversed.write(run))?;
            reversed = None;
            directed.carry_out(run)
        };
        self.session(visit, &mut work).result
    }
}

impl Reversal {
    fn begin(&self, state: &[u8], read_blob: &dyn Fn(&BlobId) -> Result<Vec<u8>>) -> Result<Undoing> {
        let mut states = HashMap::new();
        let forgotten = |edit: &Edit| {
            let Edit::Forget { address, state: Some(state) } = edit else { return Ok(None) };
            if !states.contains_key(state) {
                states.insert(state.clone(), Objects::of(&read_blob(state)?)?);
            }
            Ok(states[state].get(address))
        };
        let imported = |address: &str| self.imported.contains(address);
        Undoing::new(Objects::of(state)?, &self.edits, imported, forgotten, self.earlier.as_ref())
    }

    /// Hands `then` the plan of the reversed state, which also lists the edits. The run's own state stays as it is.
    pub fn plan(
        &self,
        run: &mut Run,
        directed: &mut Directed,
        then: impl FnOnce(&mut Directed, &mut Run, Made) -> Result<()>,
    ) -> Result<Reversed> {
        let current = run
            .read_backend()?
            .map_or_else(|| run.keeper.starting_state().into_owned(), |state| state.content);
        let mut undoing = self.begin(&current, &|blob| run.host.read_blob(blob))?;
        if undoing.has_optional() && !directed.destroys {
            let plan = run.on_copy(undoing.to_state()?, |run| {
                run.plan(&PlanOptions { without_refresh: true, ..PlanOptions::default() })?;
                Ok(EnginePlan::of(PlanDocument::read(&run.show()?)?, &mut directed.secrets))
            })?;
            let missing = plan.outline().filter(|(_, action)| action == "create" || action == "import");
            let missing: HashSet<&str> = missing.map(|(address, _)| address).collect();
            undoing.put_back(|address| missing.contains(address));
        }
        let reversed =
            Reversed { state: undoing.to_state()?, edits: undoing.edits(), for_log: undoing.edits_for_log() };
        run.on_copy(reversed.state.clone(), |run| {
            let mut made = directed.plan(run)?;
            made.plan.add_edits(&reversed.edits, &directed.secrets);
            then(directed, run, made)
        })?;
        Ok(reversed)
    }
}

impl Reversed {
    /// The engine refuses it if the state has changed since it was read.
    fn write(&self, run: &mut Run) -> Result<()> {
        if self.edits.is_empty() {
            return Ok(());
        }
        run.workdir.note_edits(&self.for_log)?;
        run.push(&self.state, false)?;
        self.edits.iter().for_each(|edit| run.host.log(Level::Info, &edit.to_string()));
        Ok(())
    }
}
