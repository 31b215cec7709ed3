//! Takes a state back to the addresses that an earlier source knows, so that a rollback keeps what was moved,
//! spares what was imported, and does not create again what was forgotten.
//! A change that moves resources between Modules is planned in the same way, on a copy of the state that it will make.
//!
//! No generated `moved` or `removed` block can do this: such blocks would clash with the earlier source's own.

use std::collections::{HashMap, HashSet};

use super::Module;
use super::planner::{NewPlan, Planner};
use super::session::RunSpec;
use super::transfer::StateAhead;
use crate::model::{BlobId, Error, ErrorKind, Level, Result, Secrets, When};
use crate::plugin::terraform::plan::{EnginePlan, PlanDocument};
use crate::plugin::terraform::run::{PlanOptions, Run};
use crate::plugin::terraform::state::{
    Baseline, Edit, Form, Inventory, Mark, Objects, StateFile, Undoing, imported,
};

/// What a rollback has to undo in a Module's state.
#[derive(Default)]
pub struct Reversal {
    /// This takes the place of the current state.
    pub state_ahead: Option<StateAhead>,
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
    /// Returns the state edits that an apply must undo first. Only a rollback has any.
    pub(super) fn reversal(&mut self) -> Result<Option<Reversal>> {
        let goes_back = self.request.options.when != When::Always;
        let Some(pin) = self.record.pin.clone().filter(|_| goes_back) else {
            return self.unless_idle(Reversal::default());
        };
        let (mut edits, mut earlier, mut inventory) = (self.record.edits.since(pin.edits), None, None);
        if let Some(state) = pin.state.as_ref().map(|state| self.plain_state(state)).transpose()?.flatten() {
            let (then, now) = (Inventory::of(Some(&state))?, self.inventory_ahead()?);
            let added: Vec<&str> = now.addresses().filter(|address| !then.has(address)).collect();
            let gone: Vec<&str> = then.addresses().filter(|address| !now.has(address)).collect();
            if pin.edits.is_start() {
                edits.splice(..0, self.unlogged_edits(&added, &gone, pin.state.as_ref())?);
            }
            // A move that the log lacks is told by the resource's id.
            if !added.is_empty() && !gone.is_empty() {
                earlier = Some(Objects::of(&state)?);
            }
            inventory = Some(then);
        }
        let existed = |address: &str| inventory.as_ref().is_none_or(|then| then.has(address));
        self.unless_idle(Reversal { imported: imported(&edits, existed), edits, earlier, state_ahead: None })
    }

    /// Returns the imports that a destroy must undo first. Only the destroy of a rollback has any.
    pub(super) fn reversal_of_imports(&mut self) -> Result<Option<Reversal>> {
        if !self.request.options.rolls_back {
            return Ok(None);
        }
        self.check_may_roll_back_install()?;
        let now = self.inventory_ahead()?;
        let unlogged = self.unlogged_edits(&now.addresses().collect::<Vec<_>>(), &[], None)?;
        let imported = imported(unlogged.iter().chain(&self.record.edits.since(Mark::default())), |_| false);
        self.unless_idle(Reversal { imported, ..Reversal::default() })
    }

    /// Forgetting would empty a state that was the user's before, and destroying is worse.
    pub(super) fn check_may_roll_back_install(&self) -> Result<()> {
        if !self.request.options.rolls_back || !self.record.has_adopted_state {
            return Ok(());
        }
        Err(Error::new(format!(
            "a rollback would destroy the resources that were in {} before kedge took it over",
            self.record.place
        ))
        .help("undo the rest with an update that keeps this node")
        .help("if they are to be destroyed, remove the node in an update, or uninstall it"))
    }

    fn unless_idle(&mut self, reversal: Reversal) -> Result<Option<Reversal>> {
        if let Some(ahead) = self.state_ahead()? {
            return Ok(Some(Reversal { state_ahead: Some(ahead), ..reversal }));
        }
        if !reversal.undoes_edits() {
            return Ok(None);
        }
        self.read_unstored_state()?;
        let undoing = reversal.begin(&self.recorder.starting_state(), &|blob| self.host.read_blob(blob))?;
        Ok((undoing.has_optional() || !undoing.edits().is_empty()).then_some(reversal))
    }

    /// None for one that is stored as OpenTofu has encrypted it.
    pub(super) fn plain_state(&self, blob: &BlobId) -> Result<Option<Vec<u8>>> {
        let state = StateFile::read_whole(self.host.read_blob(blob)?)?;
        Ok((state.form != Form::Encrypted).then_some(state.content))
    }

    /// Applies or destroys, after `reversal` if there is one. That is planned on a copy of the state first, so that
    /// nothing is changed if `directed` refuses that plan.
    pub(super) fn carry_out(
        &mut self,
        run_spec: RunSpec,
        mut planner: Planner,
        reversal: Option<Reversal>,
    ) -> Result<()> {
        let mut reversed = None;
        if let Some(reversal) = reversal {
            let mut trial_plan = |run: &mut Run| {
                reversed =
                    Some(reversal.plan(run, &mut planner, |planner, _, new_plan| planner.check(&new_plan))?);
                Ok(())
            };
            self.session(run_spec.as_preview(), &mut trial_plan).result?;
        }
        let mut work = |run: &mut Run| {
            // The work is repeated if the engine asks for an `init`, and the state is written only once.
            reversed.as_ref().map_or(Ok(()), |reversed| reversed.write(run))?;
            reversed = None;
            planner.carry_out(run)
        };
        self.session(run_spec, &mut work).result
    }
}

impl Reversal {
    pub fn undoes_edits(&self) -> bool {
        !self.edits.is_empty() || !self.imported.is_empty() || self.earlier.is_some()
    }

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
        planner: &mut Planner,
        then: impl FnOnce(&mut Planner, &mut Run, NewPlan) -> Result<()>,
    ) -> Result<Reversed> {
        let current = match &self.state_ahead {
            Some(ahead) => run.host.read_blob(&ahead.state)?,
            None => run
                .read_backend()?
                .map_or_else(|| run.recorder.starting_state().into_owned(), |state| state.content),
        };
        Baseline::read(&current, &mut planner.secrets)?;
        let mut undoing = self.begin(&current, &|blob| run.host.read_blob(blob))?;
        if undoing.has_optional() && !planner.destroys {
            put_back_what_is_declared(&mut undoing, run, &mut planner.secrets)?;
        }
        let reversed =
            Reversed { state: undoing.to_state()?, edits: undoing.edits(), for_log: undoing.edits_for_log() };
        run.on_copy(reversed.state.clone(), |run| {
            let mut new_plan = planner.plan(run)?;
            new_plan.plan.add_edits(&reversed.edits, &planner.secrets);
            self.state_ahead.iter().for_each(|ahead| new_plan.plan.add_arrivals(&ahead.arrivals));
            then(planner, run, new_plan)
        })?;
        Ok(reversed)
    }
}

/// Asks the engine which of the optional objects the source declares.
fn put_back_what_is_declared(undoing: &mut Undoing, run: &mut Run, secrets: &mut Secrets) -> Result<()> {
    let mut addresses_with = |undoing: &Undoing, desired: &[&str]| -> Result<HashSet<String>> {
        run.on_copy(undoing.to_state()?, |run| {
            // This plan is a question, and its lines would read as what is going to happen.
            run.values.log_stdout = false;
            run.plan(&PlanOptions { without_refresh: true, ..PlanOptions::default() })?;
            let plan = EnginePlan::of(PlanDocument::read(&run.show()?)?, secrets);
            let found = plan.outline().filter(|(_, action)| desired.contains(&action.as_str()));
            Ok(found.map(|(address, _)| address.to_owned()).collect())
        })
    };
    // First without them, since the source may lack the settings of an imported one's provider.
    match addresses_with(undoing, &["create", "import"]) {
        Ok(missing) => undoing.put_back(|address| missing.contains(address)),
        // A `for_each` or a `prevent_destroy` may depend on one of them.
        Err(error) if error.kind == ErrorKind::Repeatable => {
            let mut with_all = undoing.clone();
            with_all.put_back(|_| true);
            let unwanted = addresses_with(&with_all, &["delete", "forget"])?;
            undoing.put_back(|address| !unwanted.contains(address));
        }
        Err(error) => return Err(error),
    }
    Ok(())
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
