//! Lays a new definition over a deployment. What it no longer has stays, marked as removed, until it is destroyed.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

use super::definition::Definition;
use super::renamed;
use super::spec::{ChangeSpec, PreparedChange, Work};
use crate::blueprint::Topology;
use crate::executor::Deployment;
use crate::manager::deployments::create::instantiate;
use crate::manager::{Changes, components};
use crate::model::{DeploymentKey, Difference, Error, Instance, Link, Result, exact_differences, listing};
use crate::plugin::{self, Amended, abilities};
use crate::store::{BlueprintDetails, Redefinition, Schedule, StateEdits, StoredDeployment};

/// This is what an update stores beside the deployment itself.
#[derive(Clone)]
pub struct Merged {
    /// The keys are instance ids.
    pub amended: HashMap<String, Amended>,
    pub inputs: Vec<Difference>,
    pub notes: Vec<String>,
    pub state_edits: StateEdits,
    blueprint: BlueprintDetails,
    providers: Vec<DeploymentKey>,
    schedules: Vec<(String, Option<Schedule>)>,
}

impl Changes<'_> {
    pub(super) fn merge(
        &self,
        current: &Deployment,
        definition: &Definition,
    ) -> Result<(Deployment, Merged)> {
        check_kinds(current, definition)?;
        let mut topology = definition.topology.clone();
        let removed =
            current.topology.nodes.values().filter(|node| !definition.topology.nodes.contains_key(&node.id));
        topology
            .nodes
            .extend(removed.map(|node| (node.id.clone(), node.as_removed(&current.stored.details.archive))));
        let mut stored = current.stored.clone();
        stored.blueprint_id = self.blueprints().unclaimed_id(
            &definition.blueprint_id,
            &definition.archive,
            &definition.blueprint,
        )?;
        (stored.details.archive, stored.details.updated_at) =
            (definition.archive.clone(), Some(Timestamp::now()));
        stored.details.folder = definition.folder.clone().or(stored.details.folder);
        let instances = merged_instances(current, definition, &topology)?;
        let mut deployment = Deployment::new(stored, topology, instances);
        self.deployments().follow_settings(&mut deployment, current, &definition.labels)?;

        let (mut amended, mut notes) = (HashMap::new(), Vec::new());
        let renames = renamed::new_names(current, &deployment).into_iter();
        let renames =
            renames.filter(|(old, new)| renamed::former_name(&deployment.topology.nodes[*new]) == Some(old));
        notes.extend(
            renames.map(|(old, new)| format!("`{new}` takes over from `{old}`")).collect::<BTreeSet<_>>(),
        );
        let pins: HashMap<_, _> =
            definition.members.iter().map(|member| ((&member.node_id, member.index), member)).collect();
        for instance in &deployment.instances {
            let unlogged = definition.unlogged.get(&instance.id).cloned().unwrap_or_default();
            if instance.is_removed && unlogged.is_empty() {
                continue;
            }
            let new = &deployment.topology.nodes[&instance.node_id];
            let old_id = &current.instance(&instance.id).unwrap_or(instance).node_id;
            let old = current.topology.nodes.get(old_id).unwrap_or(new);
            let pin = pins
                .get(&(&instance.node_id, instance.index))
                .and_then(|member| Some((member.pin.as_ref()?, member.state.as_ref())));
            let record = self.store.record(current.stored.key, &instance.id)?;
            let change = match abilities(new).has_a_deployment {
                true => components::amended(record.as_ref(), pin.map(|(pin, _)| pin)),
                false => plugin::amended(record.as_ref(), &old.properties, &new.properties, pin, unlogged),
            };
            let Some(change) = change? else { continue };
            if !change.dropped.is_empty() {
                let (node, dropped) = (&instance.node_id, listing(&change.dropped));
                notes.push(format!("`{node}`: the update changes {dropped}, so its override is dropped"));
            }
            amended.insert(instance.id.clone(), change);
        }
        let merged = Merged {
            amended,
            inputs: exact_differences(
                &current.topology.inputs.clone().into(),
                &deployment.topology.inputs.clone().into(),
            ),
            notes,
            state_edits: StateEdits::default(),
            blueprint: definition.blueprint.clone(),
            providers: self.deployments().providers(&deployment)?,
            schedules: self.changed_schedules(current, &deployment)?,
        };
        Ok((deployment, merged))
    }

    /// Stores the prepared change's new definition, if it has one. From then on the change spec needs none.
    pub(super) fn commit(
        &self,
        prepared: &mut PreparedChange,
        spec: &mut ChangeSpec,
        execution_id: &str,
    ) -> Result<()> {
        if let Work::Update { definition, .. } = &mut spec.work {
            *definition = None;
        }
        let Some(merged) = prepared.merged.take() else { return self.store.set_spec(execution_id, spec) };
        self.store.overtake_others(prepared.deployment.stored.key, execution_id)?;
        prepared
            .graph
            .calls_mut()
            .for_each(|call| (call.options.amendment, call.options.state_ahead) = (None, None));
        let records: Vec<_> =
            merged.amended.iter().map(|(id, amended)| (id.as_str(), &amended.record)).collect();
        let Deployment { stored, topology, instances, .. } = &*prepared.deployment;
        self.store.redefine(&Redefinition {
            stored,
            blueprint: &merged.blueprint,
            topology,
            instances,
            records: &records,
            state_edits: &merged.state_edits,
            providers: &merged.providers,
            schedules: &merged.schedules,
            execution_id,
            spec,
        })
    }

    /// Takes the removed instances that have nothing left off the list. Returns the deployment as it is then.
    pub(super) fn forget_destroyed(&self, stored: &StoredDeployment) -> Result<Deployment> {
        let mut deployment = self.deployments().reload(stored)?;
        let is_gone =
            |instance: &Instance| instance.is_removed && !instance.state.is_live() && instance.resources == 0;
        if !deployment.instances.iter().any(is_gone)
            && !deployment.topology.nodes.values().any(|node| node.is_removed)
        {
            return Ok(deployment);
        }
        let (gone, mut rest): (Vec<Instance>, Vec<Instance>) =
            std::mem::take(&mut deployment.instances).into_iter().partition(is_gone);
        let gone_ids: HashSet<&String> = gone.iter().map(|instance| &instance.id).collect();
        rest.iter_mut()
            .for_each(|instance| instance.links.retain(|link| !gone_ids.contains(&link.target_id)));
        deployment
            .topology
            .nodes
            .retain(|id, node| !node.is_removed || rest.iter().any(|instance| instance.node_id == *id));
        self.store.forget_instances(stored.key, &gone, &deployment.topology, &rest)?;
        Ok(Deployment::new(deployment.stored, deployment.topology, rest))
    }

    /// Returns only the schedules whose definition changes, so that the rest keep a user's edits.
    fn changed_schedules(
        &self,
        old: &Deployment,
        new: &Deployment,
    ) -> Result<Vec<(String, Option<Schedule>)>> {
        let [before, after] = [old, new].map(|deployment| &deployment.topology.deployment_settings);
        let is_changed = |name: &str| before.written_schedule(name) != after.written_schedule(name);
        let mut changes: Vec<_> = before
            .default_schedules
            .names()
            .filter(|name| is_changed(name))
            .map(|name| (name.to_owned(), None))
            .collect();
        changes.extend(
            self.schedules()
                .default_schedules(new, is_changed)?
                .into_iter()
                .map(|schedule| (schedule.name.clone(), Some(schedule))),
        );
        Ok(changes)
    }
}

/// An instance keeps its id for as long as its node has one in that place. Otherwise it moves to the place that the
/// definition gives its id, as in a rename, or is removed.
fn merged_instances(
    current: &Deployment,
    definition: &Definition,
    topology: &Topology,
) -> Result<Vec<Instance>> {
    let existing: HashMap<_, _> =
        current.instances.iter().map(|instance| ((&instance.node_id, instance.index), instance)).collect();
    let planned = definition.topology.instances()?;
    let staying = planned.iter().filter_map(|planned| existing.get(&(&planned.node_id, planned.index)));
    let staying: HashSet<&String> = staying.map(|instance| &instance.id).collect();
    let given = definition.members.iter().filter(|member| !staying.contains(&member.id));
    let given: HashMap<_, _> = given.map(|member| ((&member.node_id, member.index), &member.id)).collect();
    let mut instances = instantiate(&planned, |planned| {
        let place = (&planned.node_id, planned.index);
        existing.get(&place).map(|instance| &instance.id).or(given.get(&place).copied()).cloned()
    });
    for instance in &mut instances {
        if let Some(old) = current.instance(&instance.id) {
            (instance.state, instance.resources) = (old.state, old.resources);
        }
    }
    let kept: HashSet<String> = instances.iter().map(|instance| instance.id.clone()).collect();
    for old in current.instances.iter().filter(|instance| !kept.contains(&instance.id)) {
        // A node that only has fewer instances now may list its relationships otherwise.
        let relink = |link: &Link| {
            let was = &current.topology.nodes[&old.node_id].relationships[link.relationship];
            let mut now = topology.nodes[&old.node_id].relationships.iter();
            let relationship =
                now.position(|now| now.target_id == was.target_id && now.type_name() == was.type_name())?;
            Some(Link { relationship, target_id: link.target_id.clone() })
        };
        instances.push(Instance {
            is_removed: true,
            links: old.links.iter().filter_map(relink).collect(),
            ..old.clone()
        });
    }
    Ok(instances)
}

/// Refuses to turn an installed node into one of another kind, which could not manage what the first has made.
fn check_kinds(current: &Deployment, definition: &Definition) -> Result<()> {
    let is_live = |id: &str| {
        current.instances_of(id).iter().any(|instance| current.instances[*instance].state.is_live())
    };
    Error::all(definition.topology.nodes.values().filter_map(|new| {
        let old = current
            .topology
            .nodes
            .get(&new.id)
            .filter(|old| !abilities(old).is_of_the_kind_of(abilities(new)) && is_live(&old.id))?;
        let error = Error::new(format!(
            "`{}` is installed as a `{}`, and cannot become a `{}`",
            new.id,
            old.type_name(),
            new.type_name()
        ));
        Some(error.at(new.span.as_ref(), "this node").help("give the new node another name"))
    }))
}
