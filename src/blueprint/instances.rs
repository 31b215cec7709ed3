//! How many instances each node has, and which instances a relationship links.
//!
//! A contained node has its own count in each instance of its host, and links only to that one.

use std::ops::Range;

use super::graph::Dependencies;
use super::plan::{Node, Plan, PlannedInstance, Relationship};
use super::problems::{Problems, quotable_span, shown};
use super::topology::{ALL_TO_ONE, CONTAINED_IN, relationship_edges};
use crate::model::{Error, Result, Value};

pub const SCALE_KEYS: [&str; 3] = ["default_instances", "min_instances", "max_instances"];
const MOST_INSTANCES: usize = 100_000;
const MOST_LINKS: usize = 1_000_000;

impl Plan {
    /// Node by node, in the order written. A count that is not known yet is taken as one.
    pub fn instances(&self) -> Result<Vec<PlannedInstance>> {
        let places = self.instance_places()?;
        let mut instances = Vec::new();
        let mut link_count = 0;
        for (node, own) in self.nodes.values().zip(&places) {
            for number in 0..own.len() {
                let mut links = Vec::new();
                for (place, link) in node.relationships.iter().enumerate() {
                    let Some(target) = self.nodes.get_index_of(&link.target_id) else { continue };
                    let targets = linked(link, number / own_count(node).max(1), places[target].clone());
                    link_count += targets.len();
                    if link_count > MOST_LINKS {
                        return Err(too_many(MOST_LINKS, "links between instances", node));
                    }
                    links.extend(targets.map(|target| (place, target)));
                }
                instances.push(PlannedInstance {
                    node_id: node.id.clone(),
                    links,
                    index: number + 1,
                    groups: Vec::new(),
                });
            }
        }
        Ok(instances)
    }

    /// For each node, where its instances are in the list of all.
    fn instance_places(&self) -> Result<Vec<Range<usize>>> {
        let mut totals = vec![0_usize; self.nodes.len()];
        for place in Dependencies::new(totals.len(), relationship_edges(self)).order().sorted {
            let node = &self.nodes[place];
            let container = node.relationships.iter().find(|link| link.is_a(CONTAINED_IN));
            let host = container.and_then(|link| self.nodes.get_index_of(&link.target_id));
            totals[place] = host.map_or(1, |host| totals[host]).saturating_mul(own_count(node));
        }
        let mut end = 0_usize;
        let places = self.nodes.values().zip(totals).map(|(node, total)| {
            let start = end;
            end = end.saturating_add(total);
            if end > MOST_INSTANCES {
                Err(too_many(MOST_INSTANCES, "instances", node))
            } else {
                Ok(start..end)
            }
        });
        places.collect()
    }
}

/// Which of the target's instances to link to, for an instance in the host numbered `host`.
fn linked(link: &Relationship, host: usize, all: Range<usize>) -> Range<usize> {
    let only = |number: usize| all.start + number..(all.start + number + 1).min(all.end);
    if link.is_a(CONTAINED_IN) {
        only(host)
    } else if link.properties.get("connection_type").and_then(Value::as_str) == Some(ALL_TO_ONE) {
        only(0)
    } else {
        all
    }
}

fn own_count(node: &Node) -> usize {
    node.scalable.get("default_instances").and_then(count).unwrap_or(1)
}

fn count(value: &Value) -> Option<usize> {
    value.as_i64()?.try_into().ok()
}

fn too_many(limit: usize, things: &str, node: &Node) -> Error {
    Error::new(format!("the deployment would have more than {limit} {things}"))
        .at(node.span.as_ref(), "the limit is passed here")
}

pub fn check_counts(plan: &Plan, problems: &Problems) {
    for node in plan.nodes.values() {
        problems.keep(check_bounds(node));
    }
    problems.keep(plan.instance_places());
}

fn check_bounds(node: &Node) -> Result<()> {
    let read = |key: &str, default: usize| match node.scalable.get(key) {
        None => Ok(Some(default)),
        Some(value) if !value.is_known() => Ok(None),
        Some(value)
            if key == "max_instances"
                && (value.as_i64() == Some(-1) || value.as_str() == Some("UNBOUNDED")) =>
        {
            Ok(Some(usize::MAX))
        }
        Some(value) => count(value).map(Some).ok_or_else(|| {
            Error::new(format!("`{key}` of node `{}` must be a count, but is {}", node.id, shown(value)))
                .at(quotable_span(value).or(node.span.as_ref()), "expected 0 or more")
        }),
    };
    let (least, most) = (read("min_instances", 0)?, read("max_instances", usize::MAX)?);
    let Some(wanted) = read("default_instances", 1)? else { return Ok(()) };
    let broken = match (least, most) {
        (Some(least), _) if wanted < least => format!("below its `min_instances` of {least}"),
        (_, Some(most)) if wanted > most => format!("above its `max_instances` of {most}"),
        _ => return Ok(()),
    };
    Err(Error::new(format!("`default_instances` of node `{}` is {wanted}, {broken}", node.id))
        .at(node.span.as_ref(), "declared here"))
}
