//! Who may be scaled together, and which members their hosts already bring along.

use std::collections::{HashMap, HashSet};
use std::iter::successors;

use indexmap::IndexMap;

use crate::blueprint::graph::{Dependencies, describe_cycle};
use crate::blueprint::instances::DEEPEST_GROUP;
use crate::blueprint::order::{host_of, hosts_first};
use crate::blueprint::problems::Problems;
use crate::blueprint::topology::{ScalingGroup, Topology};
use crate::model::{Error, Result, Span};

type Groups = IndexMap<String, ScalingGroup>;

/// `groups` without the members that are inside another member. If the groups do not fit together,
/// that is noted and they are left with no members, so that counting instances finds nothing more.
pub fn settle(mut groups: Groups, topology: &Topology, problems: &Problems) -> Groups {
    if groups.is_empty() {
        return groups;
    }
    let implied = problems.keep(Membership::of(&groups, topology).and_then(|all| all.implied_members()));
    for group in groups.values_mut() {
        group.members.retain(|member| implied.as_ref().is_some_and(|implied| !implied.contains(member)));
    }
    groups
}

struct Membership<'a> {
    topology: &'a Topology,
    /// For each node or group that is a member, its group.
    group_of: HashMap<&'a str, &'a str>,
}

impl<'a> Membership<'a> {
    fn of(groups: &'a Groups, topology: &'a Topology) -> Result<Self> {
        let mut all = Self { topology, group_of: HashMap::new() };
        let mut errors = Vec::new();
        let mut nesting = Vec::new();
        for (place, (name, group)) in groups.iter().enumerate() {
            for member in &group.members {
                if let Some(other) = all.group_of.insert(member, name) {
                    errors.push(
                        Error::new(format!("`{member}` is in two scaling groups, `{other}` and `{name}`"))
                            .at(all.span(name), "a member here")
                            .at(all.span(other), "and here")
                            .help("keep it in one, or make one group a member of the other"),
                    );
                }
                if let Some(inner) = groups.get_index_of(member) {
                    nesting.push((place, inner));
                } else if !topology.nodes.contains_key(member) {
                    errors.push(
                        Error::new(format!(
                            "scaling group `{name}` holds the group `{member}`, which no policy scales"
                        ))
                        .at(all.span(name), "declared here")
                        .help(format!("list the nodes of `{member}` here, or make it a policy's target")),
                    );
                }
            }
        }
        let names: Vec<&str> = groups.keys().map(String::as_str).collect();
        for cycle in Dependencies::new(groups.len(), nesting).order().cycles {
            errors.push(
                Error::new(format!(
                    "groups are members of each other: {}",
                    describe_cycle(&cycle, |at| names[at])
                ))
                .at(cycle.first().and_then(|first| all.span(names[*first])), "the cycle starts here"),
            );
        }
        Error::all(errors)?;
        match names.iter().find(|name| all.around(name).nth(DEEPEST_GROUP).is_some()) {
            Some(name) => Err(Error::new(format!("scaling groups nest more than {DEEPEST_GROUP} deep"))
                .at(all.span(name), "the limit is passed here")),
            None => Ok(all),
        }
    }

    /// A member that shares a group with one of its hosts is copied with that host. What leaves the
    /// shared group is the member, or else the inner group that holds it.
    fn implied_members(&self) -> Result<HashSet<String>> {
        let nodes = &self.topology.nodes;
        let mut bottom: Vec<usize> = (0..nodes.len()).collect();
        let mut member_host = vec![None; nodes.len()];
        for place in hosts_first(self.topology) {
            if let Some(host) = host_of(self.topology, &nodes[place]) {
                bottom[place] = bottom[host];
                let is_member = self.group_of.contains_key(nodes[host].id.as_str());
                member_host[place] = if is_member { Some(host) } else { member_host[host] };
            }
        }
        self.check_hosts(&bottom)?;

        let mut implied = HashSet::new();
        for (place, id) in nodes.keys().enumerate() {
            let Some(own_group) = self.group_of.get(id.as_str()) else { continue };
            let path: Vec<&str> = [id.as_str()].into_iter().chain(self.around(id)).collect();
            for host in successors(member_host[place], |host| member_host[*host]).map(|host| &nodes[host].id)
            {
                let shared = self.around(host).find_map(|group| path.iter().position(|own| *own == group));
                implied
                    .extend(shared.and_then(|at| path.get(at.checked_sub(1)?)).map(|name| name.to_string()));
                // The hosts further down have the same effect on this host, which has its own turn.
                if self.group_of.get(host.as_str()) == Some(own_group) {
                    break;
                }
            }
        }
        Ok(implied)
    }

    /// A group's nodes must all stand on one node, or else the group must hold all that they stand on.
    fn check_hosts(&self, bottom: &[usize]) -> Result<()> {
        let nodes = &self.topology.nodes;
        let mut by_group: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for (place, id) in nodes.keys().enumerate() {
            if let Some(outermost) = self.around(id).last() {
                by_group.entry(outermost).or_default().push(place);
            }
        }
        Error::all(by_group.iter().filter_map(|(group, members)| {
            let stands_outside =
                |place: &&usize| self.around(&nodes[bottom[**place]].id).last() != Some(group);
            let hosted = *members.iter().find(stands_outside)?;
            let apart = *members.iter().find(|other| bottom[**other] != bottom[hosted])?;
            let (host, hosted, apart) = (&nodes[bottom[hosted]].id, &nodes[hosted].id, &nodes[apart].id);
            Some(
                Error::new(format!(
                    "group `{group}` scales `{hosted}` with `{apart}`, but only `{hosted}` is inside `{host}`"
                ))
                .at(self.span(group), "declared here")
                .help(format!("add `{host}` to the group, or scale the two apart")),
            )
        }))
    }

    /// The groups that hold `member`, innermost first.
    fn around(&self, member: &str) -> impl Iterator<Item = &'a str> {
        successors(self.group_of.get(member).copied(), |group| self.group_of.get(group).copied())
    }

    fn span(&self, group: &str) -> Option<&'a Span> {
        self.topology.groups.get(group)?.span.as_ref()
    }
}
