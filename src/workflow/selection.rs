//! A workflow's filters. A name that matches nothing is an error, never an empty success.

use std::collections::HashSet;

use super::Subject;
use crate::model::{Error, Map, Result, Reveal, suggestion};

pub struct Selection {
    /// For each instance of the deployment.
    chosen: Vec<bool>,
    /// Whether the user named nodes or instances, rather than getting them by default or by type.
    pub by_name: bool,
}

impl Selection {
    /// Filters combine with AND, and an empty one lets all through.
    pub fn read(subject: Subject, parameters: &Map) -> Result<Self> {
        let nodes = || subject.topology.nodes.values();
        let types =
            filter(parameters, "type_names", "node type", nodes().flat_map(|node| &node.type_hierarchy));
        let node_ids = filter(parameters, "node_ids", "node", nodes().map(|node| &node.id));
        let instance_ids = filter(
            parameters,
            "node_instance_ids",
            "node instance",
            subject.instances.iter().map(|instance| &instance.id),
        );
        Error::all(
            [&types, &node_ids, &instance_ids].into_iter().filter_map(|names| names.as_ref().err().cloned()),
        )?;
        let (types, node_ids, instance_ids) = (types?, node_ids?, instance_ids?);

        let passes = |names: &HashSet<String>, name: &String| names.is_empty() || names.contains(name);
        let chosen: Vec<bool> = (subject.instances.iter().enumerate())
            .map(|(position, instance)| {
                subject.node(position).type_hierarchy.iter().any(|name| passes(&types, name))
                    && passes(&node_ids, &instance.node_id)
                    && passes(&instance_ids, &instance.id)
            })
            .collect();
        if !chosen.is_empty() && !chosen.contains(&true) {
            return Err(Error::new("no node instance matches all of the filters")
                .help("an instance must match every filter that is given"));
        }
        Ok(Self { chosen, by_name: !node_ids.is_empty() || !instance_ids.is_empty() })
    }

    pub fn has(&self, instance: usize) -> bool {
        self.chosen[instance]
    }
}

fn filter<'a>(
    parameters: &Map,
    name: &str,
    kind: &str,
    known: impl Iterator<Item = &'a String>,
) -> Result<HashSet<String>> {
    let given = parameters.get(name).into_iter().flat_map(|list| list.children());
    let given: Vec<String> = given
        .map(|item| item.as_str().map_or_else(|| item.to_json(Reveal::No).to_string(), str::to_owned))
        .collect();
    if !given.is_empty() {
        let known: indexmap::IndexSet<&str> = known.map(String::as_str).collect();
        Error::all(given.iter().filter(|given| !known.contains(given.as_str())).map(|given| {
            Error::new(format!("`{name}` names `{given}`, and the deployment has no such {kind}"))
                .help(suggestion(given, known.iter().copied(), &format!("{kind}s")))
        }))?;
    }
    Ok(given.into_iter().collect())
}
