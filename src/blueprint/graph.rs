//! Orders things that depend on each other, and names the members of a cycle.
//!
//! Things are known by their place in a list. Nothing here recurses, however long a chain is.

use std::collections::HashSet;

use indexmap::IndexSet;
use petgraph::Direction::{self, Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// A thing, and a thing that it needs.
pub type Edge = (usize, usize);

pub struct Dependencies(DiGraph<(), (), usize>);

pub struct Order {
    /// Everything that is in no cycle, each after what it needs.
    pub sorted: Vec<usize>,
    /// One cycle from each tangle. A member needs the next, and the last needs the first.
    pub cycles: Vec<Vec<usize>>,
}

impl Dependencies {
    pub fn new(count: usize, edges: impl IntoIterator<Item = Edge>) -> Self {
        let mut graph = DiGraph::with_capacity(count, count);
        for _ in 0..count {
            graph.add_node(());
        }
        graph.extend_with_edges(edges);
        Self(graph)
    }

    pub fn order(&self) -> Order {
        let mut order = Order { sorted: Vec::new(), cycles: Vec::new() };
        for tangle in kosaraju_scc(&self.0) {
            match tangle[..] {
                [alone] if !self.0.contains_edge(alone, alone) => order.sorted.push(alone.index()),
                _ => order.cycles.push(self.cycle_in(&tangle)),
            }
        }
        order
    }

    /// Every member of a tangle needs another, so a walk that stays inside must come back on itself.
    fn cycle_in(&self, tangle: &[NodeIndex<usize>]) -> Vec<usize> {
        let inside: HashSet<_> = tangle.iter().collect();
        let mut walk = IndexSet::new();
        let mut next = tangle.iter().copied().min();
        while let Some(member) = next {
            if let (first_visit, false) = walk.insert_full(member.index()) {
                return walk.into_iter().skip(first_visit).collect();
            }
            next = self.0.neighbors(member).find(|needed| inside.contains(needed));
        }
        walk.into_iter().collect()
    }

    /// Searches from both ends in turn, so that the end of a long chain is not charged for all of it.
    fn has_path(&self, from: usize, to: usize) -> bool {
        let mut both_ends = self.reachable(from, Outgoing).zip(self.reachable(to, Incoming));
        both_ends.any(|(ahead, behind)| ahead == to || behind == from)
    }

    /// Nearest first, starting with `start`. Unlike petgraph's walks, it costs only what it visits.
    fn reachable(&self, start: usize, direction: Direction) -> impl Iterator<Item = usize> {
        let mut seen = IndexSet::from([start]);
        (0..).map_while(move |visited| {
            let next = *seen.get_index(visited)?;
            seen.extend(self.0.neighbors_directed(next.into(), direction).map(NodeIndex::index));
            Some(next)
        })
    }
}

/// Those of `wanted` that, taken in order, close no cycle with `fixed` or with each other.
pub fn acyclic_additions(count: usize, fixed: &[Edge], wanted: &[Edge]) -> Vec<Edge> {
    let mut tangle_of = vec![0; count];
    let everything = Dependencies::new(count, fixed.iter().chain(wanted).copied());
    for (tangle, members) in kosaraju_scc(&everything.0).into_iter().enumerate() {
        members.into_iter().for_each(|member| tangle_of[member.index()] = tangle);
    }
    // Only an edge inside a tangle can be part of a cycle, so most blueprints need no search at all.
    let tangled = |&(from, to): &Edge| tangle_of[from] == tangle_of[to];
    let mut accepted = Dependencies::new(count, fixed.iter().copied().filter(tangled));
    let mut fits = |&(from, to): &Edge| {
        let closes_cycle = accepted.has_path(to, from);
        if !closes_cycle {
            accepted.0.add_edge(from.into(), to.into(), ());
        }
        !closes_cycle
    };
    wanted.iter().copied().filter(|edge| !tangled(edge) || fits(edge)).collect()
}

/// "`a` -> `b` -> `a`", with the middle of a very long cycle left out.
pub fn describe_cycle<'a>(cycle: &[usize], name: impl Fn(usize) -> &'a str) -> String {
    const MOST_NAMED: usize = 50;
    let quoted = |member: &usize| format!("`{}`", name(*member));
    let more = (cycle.len() > MOST_NAMED).then(|| format!("({} more)", cycle.len() - MOST_NAMED));
    let names = cycle.iter().take(MOST_NAMED).map(quoted).chain(more).chain(cycle.first().map(quoted));
    names.collect::<Vec<_>>().join(" -> ")
}
