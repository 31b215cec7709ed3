//! Moves resources between the states of Modules: for `moved`, for a rollback across that, and for `state mv` and `rm`.
//!
//! All states that a move changes are stored in one transaction. Backends are written after it, also by the recovery
//! from a kill. Until a backend has its state, nothing reads or changes it.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::Change;
use super::spec::{ChangeSpec, PreparedChange, Work};
use crate::executor::{Answered, Deployment};
use crate::manager::runner::Runner;
use crate::model::{
    Answer, Effect, Error, Event, EventKind, Instance, Level, Result, TaskId, When, counted, listing,
    without_keys,
};
use crate::plugin::{self, Place, StateEditor, StateLocation, Transfer, declared_moves};
use crate::store::{RunningTask, StateEdits};
use crate::workflow::{self, TaskGraph, Update};

/// What a user asks to be done to the states, with no plan.
#[derive(Clone, Serialize, Deserialize)]
pub enum StateEdit {
    Move { from: Place, to: Place },
    Remove(Vec<Place>),
}

impl Runner<'_> {
    pub(in crate::manager) fn edit_states(
        &mut self,
        Change { spec, prepared, .. }: &mut Change,
    ) -> Result<()> {
        let (Work::EditStates(edit), deployment) = (&spec.work, &prepared.deployment) else {
            return Err(Error::bug());
        };
        let places = match edit {
            StateEdit::Move { from, to } => vec![from, to],
            StateEdit::Remove(places) => places.iter().collect(),
        };
        let Some(mut editor) = self.open_states(&places, deployment, prepared, spec)? else { return Ok(()) };
        let shown = |place: &Place| format!("{}:{}", node_of(deployment, place), place.address);
        let (action, done) = match edit {
            StateEdit::Move { from, to } => {
                let pairs = Some(editor.matching(from, to)?).filter(|pairs| !pairs.is_empty());
                let pairs = pairs.ok_or_else(|| editor.nothing_at(from))?;
                editor.move_each(&pairs, false)?;
                (
                    "state.move",
                    pairs
                        .iter()
                        .map(|(from, to)| format!("Moved {} to {}", shown(from), shown(to)))
                        .collect(),
                )
            }
            StateEdit::Remove(places) => {
                let removed =
                    places.iter().map(|place| editor.remove(place)).collect::<Result<Vec<_>>>()?.concat();
                (
                    "state.remove",
                    removed.iter().map(|address| format!("Removed {address}")).collect::<Vec<_>>(),
                )
            }
        };
        let subject = format!(
            "{}/{}",
            deployment.stored.id,
            places.iter().map(|own| shown(own)).collect::<Vec<_>>().join(", ")
        );
        let (key, edits) = (deployment.stored.key, StateEdits::of(editor)?);
        spec.edited = self.announce_writes(&edits, deployment, spec)?;
        self.job.store.overtake_others(key, &self.job.execution_id)?;
        self.job.store.audited(&self.author, action, &subject).edit_states(
            key,
            &deployment.instances,
            &self.job.execution_id,
            &edits,
        )?;
        done.iter().try_for_each(|line| {
            self.job.emit(&Event::new(EventKind::Log(Level::Info), None, line.as_str()))
        })?;
        self.edited = done;
        self.write_edited_states(prepared, spec)
    }

    /// Works out the moves of an update, and has its Modules planned with them. `commit` stores them.
    pub(super) fn follow_moves(&mut self, Change { spec, prepared, .. }: &mut Change) -> Result<()> {
        let Work::Update { update, definition: Some(_), back_to } = &spec.work else { return Ok(()) };
        if self.has_failed() {
            return Ok(());
        }
        let (deployment, store) = (Arc::clone(&prepared.deployment), Arc::clone(&self.job.store));
        let (key, current) = (deployment.stored.key, self.manager.deployments().reload(&deployment.stored)?);
        let mut wanted = match back_to {
            Some(revision) => {
                plugin::undoing(&store.transfers_since(key, *revision)?, |id| store.record(key, id))?
            }
            None => new_entries(&current, &deployment)?,
        };
        let stays =
            |place: &Place| deployment.instance(&place.instance_id).is_some_and(|own| !own.is_removed);
        wanted.retain(|(from, to)| deployment.instance(&from.instance_id).is_some() && stays(to));
        let places: Vec<&Place> = wanted.iter().flat_map(|(from, to)| [from, to]).collect();
        if places.is_empty()
            || places.iter().all(|place| {
                current
                    .instance(&place.instance_id)
                    .is_none_or(|own| !own.state.is_live() && own.resources == 0)
            })
        {
            return Ok(());
        }
        let Some(mut editor) = self.open_states(&places, &Arc::new(current), prepared, spec)? else {
            return Ok(());
        };
        let mut notes = Vec::new();
        if back_to.is_some() {
            wanted.retain(|(now, _)| editor.has(now));
            editor.move_each(&wanted, true)?;
        } else {
            // One entry may take on what another has brought.
            while let Some(place) = wanted
                .iter()
                .position(|(from, to)| editor.matching(from, to).map_or(true, |own| !own.is_empty()))
            {
                let (from, to) = wanted.remove(place);
                [&from, &to]
                    .into_iter()
                    .try_for_each(|place| check_is_updated(&deployment, update, place))?;
                editor.move_each(&editor.matching(&from, &to)?, false)?;
            }
            notes.extend(wanted.iter().map(|(from, to)| {
                format!(
                    "`moved` in `{}` has no effect: {}",
                    node_of(&deployment, to),
                    editor.nothing_at(from).message()
                )
            }));
        }
        let mut arrivals = IndexMap::<_, Vec<&str>>::new();
        for Transfer { from, to, .. } in &editor.transfers {
            arrivals
                .entry([from, to].map(|place| node_of(&deployment, place)))
                .or_default()
                .push(&from.address);
        }
        notes.extend(arrivals.iter().map(|([from, to], addresses)| {
            let resources: IndexSet<String> = addresses.iter().map(|own| without_keys(own)).collect();
            format!(
                "`{to}` takes {} over from `{from}`: {}",
                counted(addresses.len(), "resource"),
                listing(resources)
            )
        }));

        let edits = StateEdits::of(editor)?;
        for state in &edits.states {
            store.add_blob(key, &state.content)?;
            let is_own = |call: &&mut workflow::Call| {
                deployment.instances[call.instance].id == state.instance_id && call.effect() != Effect::None
            };
            prepared
                .graph
                .calls_mut()
                .filter(is_own)
                .for_each(|call| call.options.state_ahead = Some(state.ahead.clone()));
        }
        let merged = prepared.merged.as_mut().ok_or_else(Error::bug)?;
        merged.notes.extend(notes);
        merged.state_edits = edits;
        Ok(())
    }

    /// Reads the backends first. None if that has failed, which is then in the report.
    fn open_states(
        &mut self,
        places: &[&Place],
        current: &Arc<Deployment>,
        prepared: &PreparedChange,
        spec: &ChangeSpec,
    ) -> Result<Option<StateEditor>> {
        let ids: IndexSet<String> = places.iter().map(|place| place.instance_id.clone()).collect();
        let graph = self.sync_graph(current, ids.iter(), "kedge.read_state", spec);
        self.walk_aside(PreparedChange { deployment: Arc::clone(current), graph, merged: None }, spec)?;
        self.check_new_backends(&ids, current, prepared, spec)?;
        let (store, key) = (&self.job.store, current.stored.key);
        let mut editor = StateEditor::default();
        editor.allows_protected = spec.allow_protected;
        for id in ids.iter().filter(|_| !self.has_failed()) {
            let node = prepared.deployment.node(prepared.deployment.position(id).ok_or_else(Error::bug)?);
            let amended = prepared.merged.as_ref().and_then(|merged| merged.amended.get(id));
            let record = amended.map_or_else(|| store.record(key, id), |own| Ok(Some(own.record.clone())))?;
            let state = store.latest_state(key, id)?;
            editor.open(
                id,
                node,
                record.as_ref(),
                state.map(|state| store.blob(&state.blob)).transpose()?,
            )?;
        }
        Ok((!self.has_failed()).then_some(editor))
    }

    /// A Module that has never been applied gives its state to its backend only at its first apply. By then the resources
    /// have left their old state, so it must be known now that this backend will take them.
    fn check_new_backends(
        &mut self,
        ids: &IndexSet<String>,
        current: &Deployment,
        prepared: &PreparedChange,
        spec: &ChangeSpec,
    ) -> Result<()> {
        let (store, key, mut asked) = (Arc::clone(&self.job.store), current.stored.key, Vec::new());
        for id in ids.iter().filter(|_| !self.has_failed()) {
            let is_new = StateLocation::of_record(store.record(key, id)?.as_ref(), None)?.is_none();
            asked.extend(
                prepared
                    .deployment
                    .position(id)
                    .filter(|own| is_new && !prepared.deployment.instances[*own].is_removed),
            );
        }
        let when = if let Work::Update { update, .. } = &spec.work { update.when } else { When::Always };
        let job = Arc::clone(&self.job);
        for Answered { instance, result, .. } in self.locate(&asked, when, current, spec, prepared)? {
            let Instance { id, node_id, .. } = &prepared.deployment.instances[instance];
            let checked = result.and_then(|answer| {
                let Answer::Location(location) = answer else { return Ok(()) };
                let location = StateLocation::read(&location)?;
                let claim = location
                    .claim()
                    .filter(|own| store.claim_of(key, id).ok().flatten().as_ref() != Some(&own.place));
                match claim.map(|claim| store.holder_of(&claim.place)).transpose()?.flatten() {
                    Some((deployment, node)) => Err(Error::new(format!(
                        "{location} is in use by `{node}` of the deployment `{deployment}`"
                    ))
                    .help("give it a key or a `workspace` of its own")),
                    None if location.is_occupied => {
                        Err(Error::new(format!("{location} holds resources already")))
                    }
                    None => Ok(()),
                }
            });
            self.report.errors.extend(checked.err().map(|error| {
                error
                    .within(format!("nothing can move to `{node_id}` yet"))
                    .help("or add this Module in one update, and move to it in the next")
            }));
        }
        self.job = job;
        Ok(())
    }

    /// Stores the writes of the backends as running before the states are stored, so that a recovery takes them up.
    /// Returns the instances whose state is edited.
    pub(super) fn announce_writes(
        &self,
        edits: &StateEdits,
        deployment: &Deployment,
        spec: &ChangeSpec,
    ) -> Result<Vec<String>> {
        let known: HashSet<String> =
            self.job.store.instances(deployment.stored.key)?.into_iter().map(|own| own.id).collect();
        let ids: Vec<String> =
            edits.states.iter().map(|own| own.instance_id.clone()).filter(|id| known.contains(id)).collect();
        for call in self.sync_graph(deployment, ids.iter(), WRITE, spec).calls() {
            let task = RunningTask {
                id: TaskId {
                    execution_id: self.job.execution_id.clone(),
                    key: call.key(&deployment.instances),
                },
                instance_id: deployment.instances[call.instance].id.clone(),
                operation: call.name.clone(),
                implementation: call.operation.implementation.clone(),
            };
            let origin = deployment.origin_of(call);
            self.job.store.start_task(
                &task,
                &Event::new(EventKind::Log(Level::Info), Some(&origin), "Editing its state"),
            )?;
        }
        Ok(ids)
    }

    /// A failure goes into the report.
    pub(super) fn write_edited_states(&mut self, prepared: &PreparedChange, spec: &ChangeSpec) -> Result<()> {
        if spec.edited.is_empty() {
            return Ok(());
        }
        let graph = self.sync_graph(&prepared.deployment, spec.edited.iter(), WRITE, spec);
        self.walk_aside(
            PreparedChange { deployment: Arc::clone(&prepared.deployment), graph, merged: None },
            spec,
        )?;
        let help =
            "kedge has stored the new states, and gives a backend its own before the next run or refresh";
        self.report.errors =
            std::mem::take(&mut self.report.errors).into_iter().map(|error| error.help(help)).collect();
        Ok(())
    }

    /// Only a worker can reach its Module's backend, so a recovery on this machine leaves that one to the next run.
    fn sync_graph<'a>(
        &self,
        deployment: &Deployment,
        ids: impl Iterator<Item = &'a String>,
        name: &str,
        spec: &ChangeSpec,
    ) -> TaskGraph {
        let is_here = |position| self.job.tag_in(deployment, position).is_none();
        let task = |position| {
            (
                position,
                if name == WRITE && is_here(position) { plugin::FINISH_MOVE } else { plugin::SYNC_STATE },
            )
        };
        let mut graph = workflow::on_each(name, ids.filter_map(|id| deployment.position(id)).map(task));
        graph.calls_mut().for_each(|call| call.round.clone_from(&spec.round));
        graph
    }

    /// Its instances do not count as having got through the workflow.
    fn walk_aside(&mut self, aside: PreparedChange, spec: &ChangeSpec) -> Result<()> {
        let (job, instances) = (Arc::clone(&self.job), std::mem::take(&mut self.report.instances));
        self.turn_to(&aside, &ChangeSpec { done: HashSet::new(), ..spec.clone() }, None);
        let walked = self.walk(&aside.graph);
        (self.job, self.report.instances) = (job, instances);
        walked.map(drop)
    }
}

const WRITE: &str = "kedge.write_state";

fn node_of(deployment: &Deployment, place: &Place) -> String {
    deployment.instance(&place.instance_id).map(|own| own.node_id.clone()).unwrap_or_default()
}

/// An entry of `moved` takes effect when it comes into a deployment. So it is stored together with its effect, and does
/// nothing to a resource that is later made at the old address.
fn new_entries(current: &Deployment, new: &Deployment) -> Result<Vec<(Place, Place)>> {
    let known = entries(current)?;
    Ok(entries(new)?.into_iter().filter(|entry| !known.contains(entry)).collect())
}

fn entries(deployment: &Deployment) -> Result<Vec<(Place, Place)>> {
    let only_instance = |node_id: &str| {
        let all = deployment.instances_of(node_id).iter().map(|own| &deployment.instances[*own]);
        match all.filter(|own| !own.is_removed).collect::<Vec<&Instance>>()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.id.clone())),
            _ => Err(Error::new(format!(
                "`{node_id}` has several instances, so `moved` cannot tell which state is meant"
            ))
            .help("move each resource with `kedge state mv`, which takes the ids of instances")),
        }
    };
    let mut pairs = Vec::new();
    for node in deployment.topology.nodes.values().filter(|node| plugin::abilities(node).holds_state) {
        for entry in declared_moves(&node.properties)? {
            let place = |instance_id, address| Place { instance_id, address };
            let ids = only_instance(&entry.node_id)?.zip(only_instance(&node.id)?);
            pairs.extend(ids.map(|(from, to)| (place(from, entry.from), place(to, entry.to))));
        }
    }
    Ok(pairs)
}

fn check_is_updated(deployment: &Deployment, update: &Update, place: &Place) -> Result<()> {
    let why = match &place.instance_id {
        id if update.uninstall.contains(id) => "reinstalls it",
        id if update.left_alone.contains(id) => "does not target it",
        _ => return Ok(()),
    };
    Err(Error::new(format!(
        "`moved` changes the state of `{}`, and this change {why}",
        node_of(deployment, place)
    ))
    .help("make the move in an update of its own"))
}
