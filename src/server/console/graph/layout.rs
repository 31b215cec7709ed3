//! Places a graph's nodes in columns, each to the right of what it needs, and routes its arrows between them.
//!
//! An arrow that passes a column gets a lane there, so none runs under a node. Arrows to the same
//! node share their lanes, which keeps a hub with fifty dependents readable.

use std::collections::{BTreeMap, HashMap};

/// How many nodes a column may hold before it spills into the next. The first that fits the page is taken.
const CAPACITIES: [usize; 4] = [10, 14, 20, 28];
const COLUMNS_ON_A_PAGE: usize = 6;
const SWEEPS: usize = 3;

/// A node, and one that it needs.
#[derive(Clone, Copy)]
pub struct Need {
    pub from: usize,
    pub to: usize,
    pub is_dashed: bool,
}

/// A node's place, or a lane's.
pub struct Slot {
    pub column: usize,
    /// This is the vertical position of the slot's middle.
    pub y: f64,
    pub is_lane: bool,
}

pub struct Layout {
    /// First one for each node, in order, and then the lanes.
    pub slots: Vec<Slot>,
    /// A slot and one in the next column, with the arrows that pass between them.
    pub segments: BTreeMap<(usize, usize), Vec<Need>>,
    pub columns: usize,
    pub height: f64,
}

/// The heights include the gap to the next slot.
pub fn lay_out(nodes: usize, needs: &[Need], node_height: f64, lane_height: f64) -> Layout {
    let width = |columns: &Vec<usize>| columns.iter().max().map_or(0, |last| last + 1);
    let candidates = CAPACITIES.into_iter().map(|capacity| columns(nodes, needs, capacity));
    let columns = candidates.min_by_key(|columns| width(columns).max(COLUMNS_ON_A_PAGE)).unwrap_or_default();
    let mut layout = Layout {
        slots: columns.iter().map(|column| Slot { column: *column, y: 0.0, is_lane: false }).collect(),
        segments: BTreeMap::new(),
        columns: width(&columns),
        height: 0.0,
    };
    let mut lanes = HashMap::new();
    for need in essential(&columns, needs) {
        let mut left = need.to;
        for column in columns[need.to] + 1..=columns[need.from] {
            let right = match column == columns[need.from] {
                true => need.from,
                false => *lanes.entry((need.to, column)).or_insert_with(|| {
                    layout.slots.push(Slot { column, y: 0.0, is_lane: true });
                    layout.slots.len() - 1
                }),
            };
            layout.segments.entry((left, right)).or_default().push(need);
            left = right;
        }
    }
    layout.arrange(|slot| if slot.is_lane { lane_height } else { node_height });
    layout
}

fn columns(nodes: usize, needs: &[Need], capacity: usize) -> Vec<usize> {
    let mut needed = vec![Vec::new(); nodes];
    needs.iter().for_each(|need| needed[need.from].push(need.to));
    let (mut columns, mut filled) = (vec![None::<usize>; nodes], vec![0; nodes + 1]);
    while let Some(first) = columns.iter().position(Option::is_none) {
        let is_ready =
            |node: &usize| columns[*node].is_none() && needed[*node].iter().all(|to| columns[*to].is_some());
        let ready: Vec<usize> = (0..nodes).filter(is_ready).collect();
        // Only a cycle leaves none ready.
        for node in if ready.is_empty() { vec![first] } else { ready } {
            let least = needed[node].iter().filter_map(|to| columns[*to]).max().map_or(0, |last| last + 1);
            let column = (least..nodes).find(|column| filled[*column] < capacity).unwrap_or(least);
            filled[column] += 1;
            columns[node] = Some(column);
        }
    }
    columns.into_iter().flatten().collect()
}

/// Without those that a longer path implies: every Module needs the engine, and one arrow can say so.
fn essential(columns: &[usize], needs: &[Need]) -> Vec<Need> {
    let mut forward: Vec<Need> =
        needs.iter().copied().filter(|need| columns[need.to] < columns[need.from]).collect();
    forward.sort_by_key(|need| columns[need.from]);
    // Whether a node reaches another in two steps or more, and in any number.
    let mut indirectly = vec![vec![false; columns.len()]; columns.len()];
    let mut at_all = indirectly.clone();
    for Need { from, to, .. } in forward.iter().copied() {
        for further in 0..columns.len() {
            indirectly[from][further] |= at_all[to][further];
            at_all[from][further] |= at_all[to][further] || further == to;
        }
    }
    forward.retain(|need| !indirectly[need.from][need.to]);
    forward
}

impl Layout {
    /// Sweeps to and fro, sorting each column by where its slots' neighbours are, which untangles most arrows.
    fn arrange(&mut self, height_of: impl Fn(&Slot) -> f64) {
        let mut stacks = vec![Vec::new(); self.columns];
        self.slots.iter().enumerate().for_each(|(index, slot)| stacks[slot.column].push(index));
        let heights: Vec<f64> =
            stacks.iter().map(|stack| stack.iter().map(|slot| height_of(&self.slots[*slot])).sum()).collect();
        self.height = heights.iter().copied().fold(0.0, f64::max);
        let (mut lefts, mut rights) =
            (vec![Vec::new(); self.slots.len()], vec![Vec::new(); self.slots.len()]);
        for (left, right) in self.segments.keys() {
            lefts[*right].push(*left);
            rights[*left].push(*right);
        }
        for sweep in 0..SWEEPS {
            let is_forward = sweep.is_multiple_of(2);
            let neighbours = if is_forward { &lefts } else { &rights };
            for step in 0..self.columns {
                let column = if is_forward { step } else { self.columns - 1 - step };
                let pull = |slot: &usize| match &neighbours[*slot][..] {
                    [] => self.slots[*slot].y,
                    some => some.iter().map(|other| self.slots[*other].y).sum::<f64>() / some.len() as f64,
                };
                stacks[column].sort_by(|one, other| pull(one).total_cmp(&pull(other)));
                let mut top = (self.height - heights[column]) / 2.0;
                for slot in &stacks[column] {
                    let height = height_of(&self.slots[*slot]);
                    self.slots[*slot].y = top + height / 2.0;
                    top += height;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn laid_out(nodes: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Layout {
        let needs: Vec<Need> =
            pairs.into_iter().map(|(from, to)| Need { from, to, is_dashed: false }).collect();
        lay_out(nodes, &needs, 10.0, 2.0)
    }

    #[test]
    fn an_implied_arrow_is_left_out_and_a_hub_gets_one_lane_in_each_column() {
        let chain = laid_out(3, [(2, 0), (2, 1), (1, 0)]);
        assert_eq!(chain.segments.into_keys().collect::<Vec<_>>(), [(0, 1), (1, 2)]);
        let hub = laid_out(50, (1..50).map(|node| (node, 0)));
        assert_eq!((hub.columns, hub.slots.len(), hub.height), (6, 54, 102.0));
    }

    proptest! {
        #[test]
        fn no_nodes_overlap_even_with_cycles(pairs in prop::collection::vec((0..30_usize, 0..30_usize), 0..60)) {
            let Layout { slots, segments, .. } = laid_out(30, pairs);
            for (place, one) in slots[..30].iter().enumerate() {
                prop_assert!(slots[..place].iter().all(|other| other.column != one.column || (other.y - one.y).abs() >= 10.0));
            }
            prop_assert!(segments.keys().all(|(left, right)| slots[*left].column + 1 == slots[*right].column));
        }
    }
}
