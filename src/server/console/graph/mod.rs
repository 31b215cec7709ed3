//! A deployment's nodes as SVG, each with the state and drift of its instances.

mod layout;
mod node;

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::parts::panels::empty;
use super::parts::status::Tone;
use crate::executor::Deployment;
use crate::text::graph::arrows;
use layout::{Layout, Need, lay_out};
use node::{Density, NodeBox};

/// The layout's cost grows with the square of this, and nobody could read more.
const MOST_NODES: usize = 400;
const MOST_ROOMY_NODES: usize = 16;
const MARGIN: f64 = 24.0;
const COLUMN_GAP: f64 = 72.0;
const LANE: f64 = 14.0;
/// A drawing up to this wide shrinks to fit. A wider one scrolls, or its text would be too small.
const WIDEST_FITTED: f64 = 1550.0;

#[derive(Clone, Copy, Default)]
struct Column {
    left: f64,
    width: f64,
}

/// `conditions` has an entry for each instance.
pub fn draw(deployment: &Deployment, conditions: &[(Tone, String)], chosen: Option<&str>) -> Markup {
    let nodes = &deployment.topology.nodes;
    if nodes.is_empty() || nodes.len() > MOST_NODES {
        let explanation = format!("A graph is drawn for 1 to {MOST_NODES} nodes. To list them:");
        return empty(
            "No graph",
            &explanation,
            Some(&format!("kedge nodes list -d {}", deployment.stored.id)),
        );
    }
    let needs = nodes.values().flat_map(arrows).filter_map(|arrow| {
        let (from, to) = (nodes.get_index_of(arrow.from)?, nodes.get_index_of(arrow.to)?);
        Some(Need { from, to, is_dashed: arrow.relationship.is_none() })
    });
    let (density, box_height, gap) = if nodes.len() > MOST_ROOMY_NODES {
        (Density::Compact, 30.0, 10.0)
    } else {
        (Density::Roomy, 58.0, 22.0)
    };
    let layout = lay_out(nodes.len(), &needs.collect::<Vec<_>>(), box_height + gap, LANE);
    let boxes: Vec<NodeBox> =
        nodes.values().map(|node| NodeBox::new(deployment, node, conditions, density)).collect();
    let columns = columns(&layout, &boxes);
    let width = columns.last().map_or(0.0, |last| last.left + last.width) + MARGIN;
    let height = layout.height + 2.0 * MARGIN;
    let key: BTreeSet<_> =
        boxes.iter().filter(|_| density == Density::Compact).map(|own| (own.tone, own.word)).collect();
    html! {
        div.canvas {
            svg.graph.fitted[width <= WIDEST_FITTED] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                role="group" aria-label="The nodes, each to the right of what it needs" {
                (edges(&layout, &columns, chosen.and_then(|id| nodes.get_index_of(id))))
                @for (node, slot) in boxes.iter().zip(&layout.slots) {
                    @let column = columns[slot.column];
                    g transform={ "translate(" (column.left) " " (MARGIN + slot.y - box_height / 2.0) ")" } {
                        (node.draw(column.width, box_height, chosen))
                    }
                }
            }
        }
        p.legend {
            @for (tone, word) in key { (tone.label(word)) }
            span { "An arrow points at what a node needs, and is dashed where it only reads a value. Those that others imply are left out." }
        }
    }
}

/// Each is as wide as its widest box.
fn columns(layout: &Layout, boxes: &[NodeBox]) -> Vec<Column> {
    let mut columns = vec![Column::default(); layout.columns];
    for (node, slot) in boxes.iter().zip(&layout.slots) {
        columns[slot.column].width = columns[slot.column].width.max(node.least_width());
    }
    let mut left = MARGIN;
    for column in &mut columns {
        column.left = left;
        left += column.width + COLUMN_GAP;
    }
    columns
}

/// Those of the chosen node stand out, and are drawn over the rest.
fn edges(layout: &Layout, columns: &[Column], chosen: Option<usize>) -> Markup {
    let is_chosen =
        |needs: &[Need]| needs.iter().any(|need| chosen == Some(need.from) || chosen == Some(need.to));
    let mut segments: Vec<_> = layout.segments.iter().collect();
    segments.sort_by_key(|(_, needs)| is_chosen(needs));
    html! {
        @for ((left, right), needs) in segments {
            @let (is_dashed, is_chosen) = (needs.iter().all(|need| need.is_dashed), is_chosen(needs));
            @let (left, right) = (&layout.slots[*left], &layout.slots[*right]);
            @let (from, to) = (columns[left.column], columns[right.column]);
            @let (x1, y1, x2, y2) = (from.left + from.width, MARGIN + left.y, to.left, MARGIN + right.y);
            @let (bend, end) = ((x1 + 8.0 + x2) / 2.0, if right.is_lane { x2 + to.width } else { x2 });
            path.edge.dashed[is_dashed].chosen[is_chosen] d=(format!("M{x1} {y1}h8C{bend} {y1} {bend} {y2} {x2} {y2}H{end}")) {}
            @if !left.is_lane { path.head.chosen[is_chosen] d=(format!("M{x1} {y1}l8 -4.5v9z")) {} }
        }
    }
}
