//! Checks that kedge can run a topology. All that it cannot run is refused at once, before anything starts.

use std::path::Path;

use crate::blueprint::{
    self, InstanceRef, Limit, Limits, Node, Runtime, Topology, Workflow, is_bundled, is_of_a_plugin,
};
use crate::manager::changes::renamed;
use crate::model::{Error, Map, Result, Value};
use crate::{plugin, workflow};

pub fn check(topology: &Topology) -> Result<()> {
    Error::all(refusals(topology).into_iter().chain(topology.unmet_minimums()))
}

/// What kedge lacks comes first: it decides whether the rest is worth fixing.
pub fn refusals(topology: &Topology) -> Vec<Error> {
    let (mut limits, mut of_settings) = (Limits::default(), Vec::new());
    for node in topology.nodes.values() {
        let properties = known_properties(topology, node);
        plugin::add_limits(topology, node, &properties, &mut limits);
        of_settings.extend(plugin::refusals(topology, node, &properties));
        of_settings.extend(renamed::check(topology, node).err());
    }
    for (name, workflow) in topology.workflows.iter().filter(|(_, workflow)| !workflow::can_run(workflow)) {
        // One that only kedge's own files or a plugin's declare is refused if it is ever started.
        if !workflow.span.as_ref().is_some_and(|span| is_bundled(span) || is_of_a_plugin(span)) {
            limits.add_use(limit_of(workflow), &format!("workflow `{name}`"), workflow.span.as_ref());
        }
    }
    limits.into_errors().chain(topology.needs_of_a_manager()).chain(of_settings).collect()
}

/// Warnings only: a reload may give a Module another source.
pub fn missing_sources(topology: &Topology, folder: &Path) -> Vec<String> {
    let missing = |node: &Node| {
        let properties = known_properties(topology, node);
        let location = match plugin::written_settings(node) {
            Some(own) => own
                .blueprint
                .archive
                .filter(|at| own.is_known && !own.blueprint.is_external && !at.contains("://"))?,
            None => plugin::local_source(node, &properties)?.to_owned(),
        };
        let is_there = !location.starts_with("../") && folder.join(location.trim()).exists();
        (!is_there)
            .then(|| format!("the source of `{}`, `{location}`, is not in the blueprint's folder", node.id))
    };
    topology
        .nodes
        .values()
        .filter(|node| plugin::abilities(node).is_updated_in_place)
        .filter_map(missing)
        .collect()
}

fn limit_of(workflow: &Workflow) -> Limit {
    if workflow.is_script || workflow.is_uploaded || workflow.plain_mapping() == blueprint::RUN_SCRIPT {
        let help = "make each step an operation of a node, and run it with `execute_operation`";
        return Limit::unsupported("custom workflows", help);
    }
    plugin::limit_of(workflow.plain_mapping())
}

fn known_properties(topology: &Topology, node: &Node) -> Map {
    let own = InstanceRef { id: node.id.clone(), node_id: node.id.clone(), index: 1 };
    let known = |value| {
        blueprint::evaluate(value, topology, Some(&own), &Unknowns).unwrap_or_else(|_| Value::unknown())
    };
    node.properties.iter().map(|(name, value)| (name.clone(), known(value))).collect()
}

/// Answers "unknown" for all that only a run can tell, so that a blueprint can be checked.
struct Unknowns;

impl Runtime for Unknowns {
    fn knows_nothing(&self) -> bool {
        true
    }

    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        Ok(Some(InstanceRef { id: reference.to_owned(), node_id: reference.to_owned(), index: 1 }))
    }

    fn runtime_property(&self, _: &str, _: &str) -> Result<Option<Value>> {
        Ok(Some(Value::unknown()))
    }

    fn instances(&self, _: &str) -> Result<Vec<InstanceRef>> {
        Ok(Vec::new())
    }

    fn capability(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn group_members(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn label(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn system(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn secret(&self, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }
}
