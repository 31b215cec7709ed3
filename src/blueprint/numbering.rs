//! Scaling a topology, and keeping each instance's index when the counts around it change.
//!
//! An index may be part of a resource's name, so it must not move to another instance. `instances.rs`
//! numbers instances without gaps; this maps those numbers to indices.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::instances::{Layout, MOST_INSTANCES};
use super::scaling;
use super::topology::Topology;
use crate::model::{Error, Result, counted};

/// How a deployment's topology differs from its blueprint's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scaled {
    /// By node or group, in place of its `default_instances`.
    pub(super) counts: IndexMap<String, usize>,
    /// By node, where they are not 1, 2, 3 and so on.
    indices: IndexMap<String, Vec<usize>>,
}

/// Whether an instance should be among those that a scale-in removes. The most expendable come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    Remove,
    Either,
    Keep,
}

/// An instance, by its node and its index.
pub type Chosen<'a> = (&'a str, usize, Choice);

/// For one node or group: in each instance of what holds it, the places of those that stay.
struct Survivors<'a> {
    unit: &'a str,
    places: Vec<Vec<usize>>,
}

impl Scaled {
    pub(super) fn index(&self, node_id: &str, number: usize) -> usize {
        self.indices.get(node_id).and_then(|indices| indices.get(number)).map_or(number + 1, |index| *index)
    }
}

impl Topology {
    /// With `delta` more of the node or group `name` in each instance of what holds it.
    pub fn scaled_by(&self, name: &str, delta: i64, chosen: &[Chosen]) -> Result<Self> {
        let layout = Layout::of(self)?;
        let unit = layout.unit(name).ok_or_else(|| {
            let known: Vec<&String> = self.nodes.keys().chain(self.scaling_groups.keys()).collect();
            Error::not_found("node or scaling group", name, &known)
        })?;
        let (before, bounds) = (layout.count(unit), scaling::bounds(layout.scalable(unit)));
        let after = isize::try_from(delta).ok().and_then(|delta| before.checked_add_signed(delta));
        let after = after.filter(|after| bounds.contains(after)).ok_or_else(|| {
            let limit = match delta < 0 {
                true => format!("fewer than {}", bounds.start()),
                false => format!("more than {}", bounds.end()),
            };
            Error::new(format!("`{name}` has {}, and cannot have {limit}", counted(before, "instance")))
                .help("choose another `delta`, or change `min_instances` or `max_instances`")
        })?;
        // A group whose members have no instances gets past the limit on those.
        if layout.total(unit).max(before).max(after) > MOST_INSTANCES {
            return Err(Error::new(format!("`{name}` cannot have more than {MOST_INSTANCES} instances"))
                .help("give it a lower count"));
        }
        let mut topology = self.clone();
        topology.scaled.counts.insert(name.to_owned(), after);
        let survivors = Survivors { unit: name, places: survivors(&layout, unit, after, chosen)? };
        topology.scaled.indices = indices(&topology, &layout, Some(&survivors))?;
        Ok(topology)
    }

    /// For an update. What has been scaled stays so, unless the blueprint now gives it another count.
    pub fn keep_scale_of(&mut self, old: &Self) -> Result<()> {
        let (before, now) = (Layout::of(old)?, Layout::of(self)?);
        let kept = old.scaled.counts.iter().filter_map(|(name, count)| {
            let (was, is) = (before.scalable(before.unit(name)?), now.scalable(now.unit(name)?));
            let bounds = scaling::bounds(is);
            (scaling::own_count(was) == scaling::own_count(is))
                .then(|| (name.clone(), (*count).min(*bounds.end()).max(*bounds.start())))
        });
        self.scaled.counts = kept.collect();
        self.scaled.indices = indices(self, &before, None)?;
        Ok(())
    }
}

fn survivors(layout: &Layout, unit: usize, after: usize, chosen: &[Chosen]) -> Result<Vec<Vec<usize>>> {
    let (name, before) = (layout.name(unit), layout.count(unit));
    let mut choices = vec![Choice::Either; layout.total(unit)];
    for &(node_id, index, choice) in chosen {
        let node = layout.unit(node_id).filter(|node| layout.outwards(*node).any(|outer| outer == unit));
        let number = node.and_then(|node| {
            let number =
                (0..layout.total(node)).find(|at| layout.topology.scaled.index(node_id, *at) == index)?;
            Some(number / layout.in_each(node, unit))
        });
        let Some(number) = number else {
            return Err(Error::new(format!(
                "an instance of `{node_id}` is named, and is no part of `{name}`"
            )));
        };
        if ![Choice::Either, choice].contains(&std::mem::replace(&mut choices[number], choice)) {
            return Err(Error::new(format!("one instance of `{name}` is both included and excluded")));
        }
    }
    let of_one_parent = |choices: &[Choice]| {
        if choices.iter().filter(|choice| **choice == Choice::Keep).count() > after {
            return Err(Error::new(format!("more instances of `{name}` are excluded than would be left")));
        }
        let mut places: Vec<usize> = (0..before).collect();
        places.sort_by_key(|place| std::cmp::Reverse(choices[*place]));
        places.truncate(after);
        places.sort_unstable();
        Ok(places)
    };
    choices.chunks(before.max(1)).map(of_one_parent).collect()
}

fn indices(
    topology: &Topology,
    old: &Layout,
    survivors: Option<&Survivors>,
) -> Result<IndexMap<String, Vec<usize>>> {
    let (new, mut all) = (Layout::of(topology)?, IndexMap::new());
    for (node, id) in topology.nodes.keys().enumerate() {
        let Some(was) = old.unit(id) else { continue };
        let old_index = |number| old.topology.scaled.index(id, number);
        let mut highest = (0..old.total(was)).map(old_index).max().unwrap_or(0);
        let index = |number| match old_number((&new, node), (old, was), number, survivors) {
            Some(number) => old_index(number),
            None => {
                highest += 1;
                highest
            }
        };
        let indices: Vec<usize> = (0..new.total(node)).map(index).collect();
        if !indices.iter().copied().eq(1..=indices.len()) {
            all.insert(id.clone(), indices);
        }
    }
    Ok(all)
}

/// The instance that had the same place in the same host or group, if there was one.
fn old_number(
    (new, node): (&Layout, usize),
    (old, was): (&Layout, usize),
    number: usize,
    survivors: Option<&Survivors>,
) -> Option<usize> {
    let units: Vec<(usize, usize)> = new.outwards(node).zip(old.outwards(was)).collect();
    if !new.outwards(node).map(|unit| new.name(unit)).eq(old.outwards(was).map(|unit| old.name(unit))) {
        return Some(number).filter(|number| *number < old.total(was));
    }
    units.into_iter().rev().try_fold(0, |parent, (unit, old_unit)| {
        let place = number / new.in_each(node, unit) % new.count(unit);
        let place = match survivors.filter(|survivors| survivors.unit == new.name(unit)) {
            Some(survivors) => *survivors.places.get(parent)?.get(place)?,
            None => Some(place).filter(|place| *place < old.count(old_unit))?,
        };
        Some(parent * old.count(old_unit) + place)
    })
}
