//! `renamed_from`: a node of a new definition takes over the instances of one that is no longer in it.

use std::collections::HashMap;

use super::definition::Member;
use crate::blueprint::{Call, Node, Topology};
use crate::executor::Deployment;
use crate::model::{Error, Result, Value};
use crate::plugin::abilities;

pub const RENAMED_FROM: &str = "renamed_from";

pub fn former_name(node: &Node) -> Option<&str> {
    node.properties.get(RENAMED_FROM)?.as_str().filter(|name| !name.is_empty())
}

/// Refuses what would leave it open which node gets the instances.
pub fn check(topology: &Topology, node: &Node) -> Result<()> {
    let Some(written) = node.properties.get(RENAMED_FROM).filter(|own| own.is_truthy() && own.is_known())
    else {
        return Ok(());
    };
    let claims = |other: &&Node| other.id != node.id && former_name(other) == former_name(node);
    let problem = match former_name(node) {
        None if Call::of(written).is_some_and(|call| call.name == "get_input") => return Ok(()),
        None => "must be a node's name".to_owned(),
        Some(old) if topology.nodes.contains_key(old) => {
            format!("names `{old}`, which is still in the blueprint")
        }
        Some(old) => match topology.nodes.values().find(claims) {
            Some(other) => format!("names `{old}`, as that of `{}` does", other.id),
            None => return Ok(()),
        },
    };
    Err(Error::new(format!("node `{}`: `{RENAMED_FROM}` {problem}", node.id))
        .at(written.span.as_ref(), "set here")
        .help("to take only some resources from another Module, use `moved`"))
}

/// Gives the members of each renamed node the ids of the instances that it takes over.
pub fn take_over(members: &mut [Member], topology: &Topology, current: &Deployment) -> Result<()> {
    for node in topology.nodes.values() {
        let Some(old) = former_name(node).and_then(|old| current.topology.nodes.get(old)) else { continue };
        let instances = current.instances_of(&old.id).iter().map(|own| &current.instances[*own]);
        let refusal = |why: &str| {
            Error::new(format!("`{}` cannot take over from `{}`: {why}", node.id, old.id))
                .at(node.span.as_ref(), "this node")
        };
        if !current.instances_of(&node.id).is_empty() {
            return Err(refusal("the deployment has both")
                .help(format!("remove its `{RENAMED_FROM}`, or use `moved`")));
        }
        if !abilities(old).is_of_the_kind_of(abilities(node)) {
            return Err(refusal("they are not both Modules, or both Components"));
        }
        for instance in instances {
            match members
                .iter_mut()
                .find(|member| member.node_id == node.id && member.index == instance.index)
            {
                Some(member) => member.id.clone_from(&instance.id),
                None if instance.is_removed => {}
                None => {
                    return Err(refusal("it has fewer instances")
                        .help("give it as many, and change their number in another update"));
                }
            }
        }
    }
    Ok(())
}

/// Returns the new name of each node whose instances `merged` has under another.
pub fn new_names<'a>(current: &'a Deployment, merged: &'a Deployment) -> HashMap<&'a str, &'a str> {
    let names = merged
        .instances
        .iter()
        .filter_map(|new| Some((current.instance(&new.id)?.node_id.as_str(), new.node_id.as_str())));
    names.filter(|(old, new)| old != new).collect()
}

/// Makes the functions in `value` read the nodes by their new names, so that a rename alone changes no node.
pub fn follow(value: &mut Value, new_names: &HashMap<&str, &str>) {
    let reads_a_node = |call: &Call| call.name == "get_property" || call.name.starts_with("get_attribute");
    let renamed = Call::of(value)
        .filter(reads_a_node)
        .and_then(|call| Some((call.name.to_owned(), *new_names.get(call.subject()?)?)));
    if let Some((function, name)) = renamed {
        value
            .get_mut(&function)
            .and_then(|own| own.children_mut().next())
            .into_iter()
            .for_each(|node| *node = name.into());
    }
    value.children_mut().for_each(|child| follow(child, new_names));
}
