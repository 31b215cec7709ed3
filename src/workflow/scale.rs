//! `scale`: from its parameters to the topology that the deployment is to have.

use super::{BuiltWorkflow, Subject, flag};
use crate::blueprint::{COMPUTE, Choice, Topology, host_of};
use crate::model::{Error, Map, Result, Value, listing};

/// The topology that a scale leads to, and what to do if getting there fails.
pub struct Scale {
    pub topology: Topology,
    pub ignore_failure: bool,
    pub is_undone_on_failure: bool,
    /// Whether it also uninstalls what an earlier change has left to be destroyed.
    pub takes_leftovers: bool,
}

pub fn scale(subject: Subject, parameters: &Map) -> Result<BuiltWorkflow> {
    let delta =
        parameters.get("delta").and_then(|delta| delta.as_i64().or_else(|| delta.as_str()?.parse().ok()));
    let delta = delta.ok_or_else(|| Error::new("`delta` must be a whole number"))?;
    let chosen = [("include_instances", Choice::Remove), ("exclude_instances", Choice::Keep)]
        .map(|(name, choice)| named(subject, parameters.get(name), choice));
    let chosen = chosen.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if delta > 0 && !chosen.is_empty() {
        return Err(Error::new("`include_instances` and `exclude_instances` need a `delta` below zero"));
    }

    let mut topology = subject.topology.clone();
    topology.nodes.retain(|_, node| !node.is_removed);
    let mut name = parameters.get("scalable_entity_name").and_then(Value::as_str).unwrap_or_default();
    if flag(parameters, "scale_compute") == Some(true) && !topology.scaling_groups.contains_key(name) {
        let outwards = std::iter::successors(topology.nodes.get(name), |node| {
            Some(&topology.nodes[host_of(&topology, node)?])
        });
        name = outwards.filter(|node| node.is_a(COMPUTE)).last().map_or(name, |host| &host.id);
    }
    let takes_leftovers = flag(parameters, "abort_started") == Some(true);
    let leftovers = listing(subject.instances.iter().filter(|own| own.is_removed).map(|own| &own.id));
    // Or a user who repeats a scale-in that has failed would lose one more instance.
    if delta < 0 && !leftovers.is_empty() && !takes_leftovers {
        return Err(Error::new(format!("an earlier change has yet to destroy {leftovers}"))
            .help("resume it, or to destroy only that, scale with `-p 'delta=0;abort_started=true'`"));
    }
    Ok(BuiltWorkflow::Scale(Box::new(Scale {
        topology: topology.scaled_by(name, delta, &chosen)?,
        ignore_failure: flag(parameters, "ignore_failure") == Some(true),
        is_undone_on_failure: flag(parameters, "rollback_if_failed") != Some(false),
        takes_leftovers,
    })))
}

/// `ids` is one id or a list. With no declared type, a list from the command line is text.
fn named<'a>(
    subject: Subject<'a>,
    ids: Option<&Value>,
    choice: Choice,
) -> Result<Vec<(&'a str, usize, Choice)>> {
    let texts = ids.into_iter().flat_map(|ids| ids.children().chain([ids])).filter_map(Value::as_str);
    let current = || subject.instances.iter().filter(|instance| !instance.is_removed);
    let find = |id: &str| match current().find(|instance| instance.id == id) {
        Some(instance) => Ok((instance.node_id.as_str(), instance.index, choice)),
        None => Err(Error::not_found("node instance", id, &current().map(|own| &own.id).collect::<Vec<_>>())),
    };
    let ids = texts.flat_map(|text| text.split(['[', ',', ']'])).map(|id| id.trim_matches([' ', '"', '\'']));
    ids.filter(|id| !id.is_empty()).map(find).collect()
}
