//! How many instances each node has, and which instances a relationship links.
//!
//! Nodes and scaling groups form a forest: each is inside its group, or else inside its host, and has
//! its own count in every instance of that parent. Instances are numbered parent by parent, so those
//! inside one instance of any ancestor are a run of numbers, and all else is arithmetic.

use std::iter::successors;
use std::ops::Range;

use super::graph::{Dependencies, describe_cycle};
use super::order::{ALL_TO_ONE, CONTAINED_IN, host_of};
use super::problems::Problems;
use super::scaling;
use super::topology::{PlannedInstance, Relationship, Topology};
use crate::model::{Error, Map, Result, Span, Value};

pub(super) const MOST_INSTANCES: usize = 100_000;
const MOST_LINKS: usize = 1_000_000;
pub const DEEPEST_GROUP: usize = 50;

impl Topology {
    /// Node by node, in the order written. A count that is not known yet is taken as one.
    pub fn instances(&self) -> Result<Vec<PlannedInstance>> {
        let layout = Layout::of(self)?;
        let mut instances = Vec::new();
        for (place, (node, reaches)) in self.nodes.values().zip(layout.reaches()?).enumerate() {
            for number in 0..layout.totals[place] {
                let links = reaches
                    .iter()
                    .flat_map(|reach| reach.targets(number).map(|target| (reach.relationship, target)));
                let groups = layout
                    .groups_around(place)
                    .map(|group| (layout.name(group).to_owned(), number / layout.in_each(place, group)));
                instances.push(PlannedInstance {
                    node_id: node.id.clone(),
                    links: links.collect(),
                    index: self.scaled.index(&node.id, number),
                    groups: groups.collect(),
                });
            }
        }
        Ok(instances)
    }

    /// As in Cloudify, the language checks a minimum only where the counts are written out. This also
    /// finds those that inputs break, for whoever is about to deploy the topology.
    pub fn unmet_minimums(&self) -> impl Iterator<Item = Error> {
        scalables(self).filter_map(|(scalable, what, span)| scaling::check_minimum(scalable, &what, span))
    }
}

fn scalables(topology: &Topology) -> impl Iterator<Item = (&Map, String, Option<&Span>)> {
    let nodes = topology.nodes.values().filter(|node| !node.scalable.is_empty());
    let groups = topology
        .scaling_groups
        .iter()
        .map(|(name, group)| (&group.scalable, format!("group `{name}`"), group.span.as_ref()));
    nodes.map(|node| (&node.scalable, format!("node `{}`", node.id), node.span.as_ref())).chain(groups)
}

pub fn check_counts(topology: &Topology, problems: &Problems) {
    for (scalable, what, span) in scalables(topology) {
        scaling::check(scalable, &what, span, problems);
    }
    problems.keep(Layout::of(topology).and_then(|layout| layout.reaches()));
}

/// A unit is a node or a scaling group, known by its place: the nodes first, and then the groups.
pub(super) struct Layout<'a> {
    pub topology: &'a Topology,
    parents: Vec<Option<usize>>,
    /// Of each unit, in the whole deployment.
    totals: Vec<usize>,
    /// The nearest group that holds each unit, directly or through a host.
    enclosing: Vec<Option<usize>>,
    /// Where each node's instances start in the list of all.
    starts: Vec<usize>,
}

/// The links of one relationship: each run of sources links to the run of targets with the same number.
struct Reach {
    relationship: usize,
    first_target: usize,
    sources_in_run: usize,
    targets_in_run: usize,
}

impl Reach {
    fn targets(&self, source: usize) -> Range<usize> {
        let start = self.first_target + source / self.sources_in_run * self.targets_in_run;
        start..start + self.targets_in_run
    }
}

impl<'a> Layout<'a> {
    pub fn of(topology: &'a Topology) -> Result<Self> {
        let units = topology.nodes.len() + topology.scaling_groups.len();
        let mut layout = Self {
            topology,
            parents: Vec::new(),
            totals: vec![0; units],
            enclosing: vec![None; units],
            starts: Vec::new(),
        };
        let parents = layout.parents()?;
        let edges = parents.iter().enumerate().filter_map(|(unit, parent)| Some((unit, (*parent)?)));
        let order = Dependencies::new(units, edges).order();
        // A cycle of nodes alone is one of relationships, and is reported as that.
        if let Some(cycle) = order.cycles.iter().find(|cycle| cycle.iter().any(|unit| layout.is_group(*unit)))
        {
            let members = describe_cycle(cycle, |unit| layout.name(unit));
            return Err(Error::new(format!("groups and hosts are inside each other: {members}"))
                .at(cycle.first().and_then(|unit| layout.span(*unit)), "the cycle starts here"));
        }
        for unit in order.sorted {
            let around = parents[unit].map_or(1, |parent| layout.totals[parent]);
            layout.totals[unit] = around.saturating_mul(layout.count(unit));
            layout.enclosing[unit] = parents[unit].and_then(|parent| {
                if layout.is_group(parent) { Some(parent) } else { layout.enclosing[parent] }
            });
            if layout.groups_around(unit).count() > DEEPEST_GROUP {
                return Err(layout.too_many(DEEPEST_GROUP, "scaling groups inside each other", unit));
            }
        }
        let mut end = 0_usize;
        for place in 0..topology.nodes.len() {
            layout.starts.push(end);
            end = end.saturating_add(layout.totals[place]);
            if end > MOST_INSTANCES {
                return Err(layout.too_many(MOST_INSTANCES, "instances", place));
            }
        }
        Ok(Self { parents, ..layout })
    }

    /// A member's host becomes the parent of its outermost group.
    fn parents(&self) -> Result<Vec<Option<usize>>> {
        let Topology { nodes, scaling_groups, .. } = self.topology;
        let mut groups = vec![None; self.totals.len()];
        for (place, group) in scaling_groups.values().enumerate() {
            for member in &group.members {
                let as_group = || Some(nodes.len() + scaling_groups.get_index_of(member)?);
                if let Some(unit) = nodes.get_index_of(member).or_else(as_group) {
                    groups[unit] = Some(nodes.len() + place);
                }
            }
        }
        // A host that is in no group, and of which its own host has one, counts as the same place as that.
        let place_of = |host: usize| {
            let outer = |inner: &usize| {
                let node = &nodes[*inner];
                host_of(self.topology, node).filter(|_| groups[*inner].is_none() && self.count(*inner) == 1)
            };
            successors(Some(host), outer).take(nodes.len()).last().unwrap_or(host)
        };
        let mut parents = groups.clone();
        for (place, node) in nodes.values().enumerate() {
            let Some(host) = host_of(self.topology, node) else { continue };
            let outermost = successors(Some(place), |unit| groups[*unit]).take(DEEPEST_GROUP + 1).last();
            let outermost = outermost.unwrap_or(place);
            if let Some(other) = parents[outermost].replace(host).filter(|other| *other != host) {
                if !self.is_group(other) && place_of(other) == place_of(host) {
                    parents[outermost] = Some(place_of(host));
                    continue;
                }
                let (group, one, other) = (self.name(outermost), self.name(other), self.name(host));
                return Err(Error::new(format!(
                    "group `{group}` has members inside both `{one}` and `{other}`"
                ))
                .at(self.span(outermost), "scaled here")
                .help("a group is copied as a whole, so add the hosts to it, or split it"));
            }
        }
        Ok(parents)
    }

    /// For each node, those of its relationships that make any link.
    fn reaches(&self) -> Result<Vec<Vec<Reach>>> {
        let mut links = 0_usize;
        let mut all = Vec::new();
        for (source, node) in self.topology.nodes.values().enumerate() {
            let mut reaches = Vec::new();
            for (place, link) in node.relationships.iter().enumerate() {
                let Some(reach) = self.reach(source, place, link)? else { continue };
                links = links.saturating_add(self.totals[source].saturating_mul(reach.targets_in_run));
                if links > MOST_LINKS {
                    return Err(self.too_many(MOST_LINKS, "links between instances", source));
                }
                reaches.push(reach);
            }
            all.push(reaches);
        }
        Ok(all)
    }

    fn reach(&self, source: usize, relationship: usize, link: &Relationship) -> Result<Option<Reach>> {
        let target = self.topology.nodes.get_index_of(&link.target_id);
        let Some(target) = target.filter(|target| self.totals[source] > 0 && self.totals[*target] > 0) else {
            return Ok(None);
        };
        let to_one = link.properties.get("connection_type").and_then(Value::as_str) == Some(ALL_TO_ONE);
        let shared =
            self.groups_around(source).find(|group| self.groups_around(target).any(|other| other == *group));
        let (sources_in_run, targets_in_run) = match shared {
            _ if link.is_a(CONTAINED_IN) => (self.in_each(source, target), 1),
            None => (self.totals[source], if to_one { 1 } else { self.totals[target] }),
            Some(group) if to_one => {
                let (source, group) = (self.name(source), self.name(group));
                return Err(Error::new(format!(
                    "`{source}` cannot link `{ALL_TO_ONE}` to `{}`, because both are in the group `{group}`",
                    link.target_id
                ))
                .at(link.span.as_ref(), "linked here")
                .help("use `all_to_all`: in a group, it links only within each instance of the group"));
            }
            Some(group) => (self.in_each(source, group), self.in_each(target, group)),
        };
        Ok(Some(Reach { relationship, first_target: self.starts[target], sources_in_run, targets_in_run }))
    }

    pub fn unit(&self, name: &str) -> Option<usize> {
        let Topology { nodes, scaling_groups, .. } = self.topology;
        scaling_groups.get_index_of(name).map(|place| nodes.len() + place).or(nodes.get_index_of(name))
    }

    /// In each instance of its parent.
    pub fn count(&self, unit: usize) -> usize {
        let scaled = self.topology.scaled.counts.get(self.name(unit));
        scaled.copied().unwrap_or_else(|| scaling::own_count(self.scalable(unit)))
    }

    pub fn total(&self, unit: usize) -> usize {
        self.totals[unit]
    }

    /// From the unit itself to the outermost that holds it.
    pub fn outwards(&self, unit: usize) -> impl Iterator<Item = usize> {
        successors(Some(unit), |inner| self.parents[*inner])
    }

    /// How many instances of `unit` are in each instance of `ancestor`.
    pub fn in_each(&self, unit: usize, ancestor: usize) -> usize {
        self.totals[unit].checked_div(self.totals[ancestor]).unwrap_or(1).max(1)
    }

    /// Innermost first.
    fn groups_around(&self, unit: usize) -> impl Iterator<Item = usize> {
        successors(self.enclosing[unit], |group| self.enclosing[*group])
    }

    fn is_group(&self, unit: usize) -> bool {
        unit >= self.topology.nodes.len()
    }

    pub fn name(&self, unit: usize) -> &'a str {
        match unit.checked_sub(self.topology.nodes.len()) {
            Some(place) => self.topology.scaling_groups.get_index(place).map_or("", |(name, _)| name),
            None => &self.topology.nodes[unit].id,
        }
    }

    pub fn scalable(&self, unit: usize) -> &'a Map {
        match unit.checked_sub(self.topology.nodes.len()) {
            Some(place) => &self.topology.scaling_groups[place].scalable,
            None => &self.topology.nodes[unit].scalable,
        }
    }

    fn span(&self, unit: usize) -> Option<&'a Span> {
        match unit.checked_sub(self.topology.nodes.len()) {
            Some(place) => self.topology.scaling_groups[place].span.as_ref(),
            None => self.topology.nodes[unit].span.as_ref(),
        }
    }

    fn too_many(&self, limit: usize, things: &str, unit: usize) -> Error {
        Error::new(format!("the deployment would have more than {limit} {things}"))
            .at(self.span(unit), "the limit is passed here")
    }
}
