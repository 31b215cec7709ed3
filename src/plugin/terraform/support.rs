//! Tells, before anything runs, what a Terraform node asks for that kedge cannot do.

use super::engine::EngineSpec;
use super::module::{check_settings, declared_moves};
use super::node::RUN_ON_HOST;
use super::{ENGINE_TYPE, MODULE_TYPE};
use crate::blueprint::{Node, Topology};
use crate::model::{Error, Map, Result, closest};
use crate::plugin::fields::Fields;

/// Settings that Cloudify's plugin has and kedge does not, each with what to do instead.
const REFUSED: &[(&[&str], &str)] = &[
    (&["terratag_config", "enable"], "set the tags in the module"),
    (&["infracost_config", "enable"], "run infracost before kedge"),
];

pub fn refusals(topology: &Topology, node: &Node, properties: &Map) -> Vec<Error> {
    let mut errors = Vec::new();
    if node.is_a(ENGINE_TYPE) {
        errors.extend(EngineSpec::read(properties).err());
    }
    if node.is_a(MODULE_TYPE) {
        errors.extend(check_host(topology, node).err());
        errors.extend(check_settings(properties).err());
        errors.extend(check_moves(topology, node).err());
        errors.extend(super::checks::check_settings(properties).err());
        errors.extend(refused_settings(properties));
    }
    errors
}

pub fn refused_settings(properties: &Map) -> Vec<Error> {
    let refusal = |path: &[&str], instead: &str| {
        let (name, sections) = path.split_last()?;
        let fields = sections.iter().try_fold(Fields::of(properties), |at, name| at.section(name)).ok()?;
        fields.is_set(name).then(|| fields.error(name, "is not supported").help(instead))
    };
    REFUSED.iter().filter_map(|(path, instead)| refusal(path, instead)).collect()
}

fn check_moves(topology: &Topology, node: &Node) -> Result<()> {
    let others = topology.nodes.values().filter(|other| other.is_a(MODULE_TYPE) && other.id != node.id);
    let others: Vec<&str> = others.map(|other| other.id.as_str()).collect();
    let strangers =
        declared_moves(&node.properties)?.into_iter().filter(|own| !others.contains(&own.node_id.as_str()));
    Error::all(strangers.map(|entry| {
        Error::new(format!(
            "`moved` takes from `{}`, which is no other Module of this blueprint",
            entry.node_id
        ))
        .at(node.span.as_ref(), "in this node")
        .help(match entry.node_id == node.id {
            true => "to move within a module, write a `moved` block in it".to_owned(),
            false => closest(&entry.node_id, others.iter().copied()).map_or_else(
                || "to merge two Modules, keep the emptied one in the blueprint for one update".to_owned(),
                |meant| format!("did you mean `{meant}`?"),
            ),
        })
    }))
}

fn check_host(topology: &Topology, node: &Node) -> Result<()> {
    let mut hosts = node.relationships.iter().filter(|relationship| relationship.is_a(RUN_ON_HOST));
    let Some(host) = hosts.next() else {
        let engine = topology.nodes.values().find(|node| node.is_a(ENGINE_TYPE));
        let fix = match engine {
            Some(engine) => {
                format!("add to its relationships: {{type: {RUN_ON_HOST}, target: {}}}", engine.id)
            }
            None => format!("add a node of type `{ENGINE_TYPE}`, and a `{RUN_ON_HOST}` relationship to it"),
        };
        return Err(Error::new("a Module needs a `run_on_host` relationship, which names its engine")
            .at(node.span.as_ref(), "has none")
            .help(fix));
    };
    if let Some(second) = hosts.next() {
        return Err(Error::new("a Module runs on one engine, but has two `run_on_host` relationships")
            .at(second.span.as_ref(), "the second")
            .help("remove one"));
    }
    if !topology.nodes.get(&host.target_id).is_some_and(|target| target.is_a(ENGINE_TYPE)) {
        return Err(Error::new(format!("the `run_on_host` target `{}` is not an engine", host.target_id))
            .at(host.span.as_ref(), "declared here")
            .help(format!("point it at a node of type `{ENGINE_TYPE}`")));
    }
    Ok(())
}
