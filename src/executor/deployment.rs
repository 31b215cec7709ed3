//! A deployment as a run sees it: its plan, and its instances as they stood at the start.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::blueprint::{CONTAINED_IN, InstanceRef, Node, Topology, nodes_read_singly};
use crate::model::{Error, Instance, Origin, Result, counted};
use crate::store::{Store, StoredDeployment};
use crate::workflow::{Call, Subject};

/// A stored deployment with its topology and instances, loaded for running or for reading values.
pub struct Deployment {
    pub stored: StoredDeployment,
    pub topology: Topology,
    pub instances: Vec<Instance>,
    /// The keys of the secrets that its own nodes set.
    pub secrets_written: HashSet<String>,
    /// The deployments that its Components and SharedResources name outright. They may not be there yet.
    pub deployments_named: HashSet<String>,
    of_node: HashMap<String, Vec<usize>>,
    by_id: HashMap<String, usize>,
}

/// Something that an instance is inside of.
#[derive(PartialEq)]
enum Scope<'a> {
    Instance(usize),
    Group(&'a (String, usize)),
}

impl Deployment {
    pub fn load(store: &Store, stored: &StoredDeployment) -> Result<Self> {
        Ok(Self::new(stored.clone(), store.topology(stored.key)?, store.instances(stored.key)?))
    }

    pub fn new(stored: StoredDeployment, topology: Topology, instances: Vec<Instance>) -> Self {
        let (mut of_node, mut by_id) = (HashMap::<String, Vec<usize>>::new(), HashMap::new());
        for (position, instance) in instances.iter().enumerate() {
            of_node.entry(instance.node_id.clone()).or_default().push(position);
            by_id.insert(instance.id.clone(), position);
        }
        let secrets_written = topology.nodes.values().flat_map(crate::plugin::secrets_written).collect();
        let deployments_named = topology.nodes.values().filter_map(crate::plugin::deployment_named).collect();
        Self { stored, topology, instances, secrets_written, deployments_named, of_node, by_id }
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { topology: &self.topology, instances: &self.instances }
    }

    pub fn instances_of(&self, node_id: &str) -> &[usize] {
        self.of_node.get(node_id).map_or(&[], Vec::as_slice)
    }

    /// Those that an update has removed count only for a reader that is on its way out too.
    pub(super) fn current_instances_of(&self, node_id: &str, reader: Option<usize>) -> Vec<usize> {
        let is_removed = |instance: usize| self.instances[instance].is_removed;
        let all = self.instances_of(node_id).iter().copied();
        all.filter(|instance| !is_removed(*instance) || reader.is_some_and(is_removed)).collect()
    }

    pub fn position(&self, instance_id: &str) -> Option<usize> {
        self.by_id.get(instance_id).copied()
    }

    pub fn instance(&self, id: &str) -> Option<&Instance> {
        self.position(id).map(|position| &self.instances[position])
    }

    /// The node's only instance. Of several: the one at hand, else the only one that is linked to,
    /// else the only one in the nearest group or host that they share.
    pub(super) fn instance_meant(
        &self,
        node_id: &str,
        source: Option<usize>,
        target: Option<usize>,
    ) -> Result<Option<usize>> {
        let candidates = &self.current_instances_of(node_id, source);
        if candidates.len() <= 1 {
            return Ok(candidates.first().copied());
        }
        let only = |mut found: Vec<usize>| {
            found.dedup();
            found.pop().filter(|_| found.is_empty())
        };
        let is_candidate = |position: &usize| self.instances[*position].node_id == node_id;
        let at_hand = || [source, target].into_iter().flatten();
        let linked = |own: usize| {
            let targets = self.instances[own].links.iter().filter_map(|link| self.position(&link.target_id));
            only(targets.filter(is_candidate).collect())
        };
        let near = |own: usize| {
            self.scopes(own).iter().find_map(|scope| {
                let inside =
                    || candidates.iter().copied().filter(|other| self.scopes(*other).contains(scope));
                // A group that stays may have been given the number of one that is on its way out.
                let is_alike =
                    |other: &usize| self.instances[*other].is_removed == self.instances[own].is_removed;
                only(inside().collect()).or_else(|| only(inside().filter(is_alike).collect()))
            })
        };
        let meant = at_hand()
            .find(is_candidate)
            .or_else(|| at_hand().find_map(linked))
            .or_else(|| at_hand().find_map(near));
        meant.map(Some).ok_or_else(|| {
            Error::new(format!(
                "`{node_id}` has {}, and nothing says which is meant",
                counted(candidates.len(), "instance")
            ))
            .help("read them all with `get_attributes_list`, or put both nodes in one scaling group")
        })
    }

    /// Why the node's properties could not be evaluated, for want of knowing which instance they read.
    pub fn ambiguous_reads(&self, node: &Node) -> Vec<Error> {
        let readers = self.current_instances_of(&node.id, None);
        let reads = nodes_read_singly(&node.properties).into_iter();
        reads
            .filter_map(|read| {
                readers.iter().find_map(|own| self.instance_meant(&read, Some(*own), None).err())
            })
            .collect()
    }

    /// From the instance itself outwards.
    fn scopes(&self, instance: usize) -> Vec<Scope<'_>> {
        let container = |inner: &usize| {
            let relationships = &self.node(*inner).relationships;
            let link = self.instances[*inner]
                .links
                .iter()
                .find(|link| relationships[link.relationship].is_a(CONTAINED_IN))?;
            self.position(&link.target_id)
        };
        let of = |position: usize| {
            [Scope::Instance(position)]
                .into_iter()
                .chain(self.instances[position].groups.iter().map(Scope::Group))
        };
        std::iter::successors(Some(instance), container).flat_map(of).collect()
    }

    /// All that it waits for, by a relationship or by reading, directly or not. The nearest come first.
    pub(super) fn upstream_of(&self, instance: usize) -> Vec<usize> {
        let (mut found, mut nodes_read) = (IndexSet::from([instance]), HashSet::new());
        for next in 0.. {
            let Some(&own) = found.get_index(next) else { break };
            found.extend(self.instances[own].links.iter().filter_map(|link| self.position(&link.target_id)));
            let read = self.node(own).reads_from.iter().filter(|node_id| nodes_read.insert(*node_id));
            found.extend(read.flat_map(|node_id| self.instances_of(node_id)));
        }
        found.into_iter().skip(1).collect()
    }

    pub(super) fn linked_instance(&self, source: usize, node_id: &str) -> Option<usize> {
        let mut targets =
            self.instances[source].links.iter().filter_map(|link| self.position(&link.target_id));
        targets.find(|target| self.instances[*target].node_id == node_id)
    }

    pub fn node(&self, instance: usize) -> &Node {
        &self.topology.nodes[&self.instances[instance].node_id]
    }

    pub fn reference(&self, instance: usize) -> InstanceRef {
        let Instance { id, node_id, index, .. } = &self.instances[instance];
        InstanceRef { id: id.clone(), node_id: node_id.clone(), index: *index }
    }

    pub fn origin_of(&self, call: &Call) -> Origin {
        let id = |instance: usize| self.instances[instance].id.clone();
        Origin {
            operation: Some(call.name.clone()),
            between: call.link.map(|(target, _)| (id(call.instance), id(target))),
            ..self.origin(call.own_and_peer().0)
        }
    }

    pub fn origin(&self, instance: usize) -> Origin {
        let Instance { id, node_id, .. } = &self.instances[instance];
        Origin { node_id: node_id.clone(), instance_id: id.clone(), operation: None, between: None }
    }
}
