//! A deployment's nodes as SVG, each with the state and drift of its instances.

mod layout;

use maud::{Markup, html};

use super::links;
use super::parts::panels::empty;
use super::parts::status::Tone;
use crate::blueprint::Node;
use crate::executor::Deployment;
use crate::model::counted;
use crate::view::graph::arrows;
use layout::{Layout, Need, lay_out};

/// The layout's cost grows with the square of this, and nobody could read more.
const MOST_NODES: usize = 400;
const MOST_ROOMY_NODES: usize = 16;
const MARGIN: f64 = 24.0;
const LANE: f64 = 14.0;
/// A drawing up to this wide shrinks to fit. A wider one scrolls, or its text would be too small.
const WIDEST_FITTED: f64 = 1450.0;

/// Of a node's box, and the gaps between boxes.
struct Size {
    width: f64,
    height: f64,
    across: f64,
    down: f64,
    /// How many characters of a name fit.
    letters: usize,
}

const ROOMY: Size = Size { width: 200.0, height: 58.0, across: 76.0, down: 22.0, letters: 18 };
const COMPACT: Size = Size { width: 160.0, height: 44.0, across: 40.0, down: 12.0, letters: 14 };

/// `conditions` has an entry for each instance.
pub fn draw(deployment: &Deployment, conditions: &[(Tone, String)], chosen: Option<&str>) -> Markup {
    let nodes = &deployment.plan.nodes;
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
    let size = if nodes.len() > MOST_ROOMY_NODES { COMPACT } else { ROOMY };
    let layout = lay_out(nodes.len(), &needs.collect::<Vec<_>>(), size.height + size.down, LANE);
    let (width, height) = (size.left(layout.columns) - size.across + MARGIN, layout.height + 2.0 * MARGIN);
    html! {
        div.canvas {
            svg.graph.fitted[width <= WIDEST_FITTED] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
                role="group" aria-label="The nodes, each to the right of what it needs" {
                (edges(&layout, &size))
                @for (node, slot) in nodes.values().zip(&layout.slots) {
                    g transform={ "translate(" (size.left(slot.column)) " " (MARGIN + slot.y - size.height / 2.0) ")" } {
                        (node_box(deployment, node, conditions, &size, chosen == Some(&node.id)))
                    }
                }
            }
        }
        p.legend { "An arrow points at what a node needs, and is dashed where it only reads a value. Those that others imply are left out." }
    }
}

impl Size {
    fn left(&self, column: usize) -> f64 {
        MARGIN + column as f64 * (self.width + self.across)
    }
}

fn edges(layout: &Layout, size: &Size) -> Markup {
    html! {
        @for ((left, right), is_dashed) in &layout.segments {
            @let (left, right) = (&layout.slots[*left], &layout.slots[*right]);
            @let (x1, x2) = (size.left(left.column) + size.width, size.left(right.column));
            @let (y1, y2, middle) = (MARGIN + left.y, MARGIN + right.y, (x1 + x2) / 2.0);
            @let end = if right.is_lane { x2 + size.width } else { x2 };
            path.edge.dashed[*is_dashed] d=(format!("M{x1} {y1}h6C{} {y1} {middle} {y2} {x2} {y2}H{end}", middle + 6.0)) {}
            @if !left.is_lane { path.head d=(format!("M{x1} {y1}l8 -4.5v9z")) {} }
        }
    }
}

fn node_box(
    deployment: &Deployment,
    node: &Node,
    conditions: &[(Tone, String)],
    size: &Size,
    is_chosen: bool,
) -> Markup {
    let positions = deployment.instances_of(&node.id);
    let own = || positions.iter().map(|position| &conditions[*position]);
    let (tone, condition) = match own().max_by_key(|(tone, _)| *tone) {
        None => (Tone::Idle, "no instances".to_owned()),
        Some((tone, word)) if positions.len() == 1 => (*tone, word.clone()),
        Some(worst @ (tone, word)) => {
            (*tone, format!("{}/{} {word}", own().filter(|other| *other == worst).count(), positions.len()))
        }
    };
    let resources: usize = positions.iter().map(|position| deployment.instances[*position].resources).sum();
    let summary = match resources {
        _ if node.is_removed => format!("removed · {condition}"),
        0 => condition.clone(),
        _ => format!("{condition} · {}", counted(resources, "resource")),
    };
    // The second line has smaller letters.
    let room = size.letters * 3 / 2 - 2;
    let second_line = if summary.chars().count() <= room { &summary } else { &condition };
    let middle = size.height / 2.0;
    html! {
        a class={ "node " (tone.class()) } href={ (links::query([("node", &*node.id)])) "#paged" } aria-current=[is_chosen.then_some("true")] {
            title { (node.id) ": " (summary) "\n" (node.type_name()) }
            @if positions.len() > 1 { rect.behind x="4" y="4" width=(size.width) height=(size.height) rx="10" {} }
            rect.box width=(size.width) height=(size.height) rx="10" {}
            g transform={ "translate(13 " (middle - 8.0) ")" } { path.mark d=(tone.icon().path()) {} }
            text.node-name x="38" y=(middle - 3.0) { (shortened(&node.id, size.letters)) }
            text.node-state x="38" y=(middle + 13.0) { (shortened(second_line, room)) }
        }
    }
}

/// In the middle, since names in one blueprint tend to differ at either end.
fn shortened(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
    let (head, tail) = (&letters[..most / 2], &letters[letters.len() - (most - 1) / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}
