//! Draws a topology's nodes, and what each waits for, as a diagram.
//!
//! An arrow points at what a node needs. It is dashed where only a runtime function makes it.

use crate::blueprint::Topology;
use crate::text::graph::{Arrow, arrows};

pub fn mermaid(topology: &Topology) -> String {
    // A node's name may be any text, so it appears only in a label, with what Mermaid would read as entities.
    let text = |text: &str| -> String {
        let plain = |c: char| c.is_alphanumeric() || " _-.".contains(c);
        text.chars().map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
    };
    let id = |name: &str| format!("n{}", topology.nodes.get_index_of(name).unwrap_or_default());
    let mut lines = vec!["flowchart BT".to_owned()];
    lines.extend(
        topology.nodes.values().map(|node| {
            format!("    {}[\"{}<br/>{}\"]", id(&node.id), text(&node.id), text(node.type_name()))
        }),
    );
    lines.extend(topology.nodes.values().flat_map(arrows).map(|Arrow { from, to, relationship }| {
        match relationship {
            Some(name) => format!("    {} -->|\"{}\"| {}", id(from), text(name), id(to)),
            None => format!("    {} -.->|\"reads\"| {}", id(from), id(to)),
        }
    }));
    lines.join("\n")
}

pub fn dot(topology: &Topology) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let mut lines = vec![
        "digraph blueprint {".to_owned(),
        "    rankdir=BT;".to_owned(),
        "    node [shape=box];".to_owned(),
    ];
    lines.extend(topology.nodes.values().map(|node| {
        format!("    {} [label={}];", quoted(&node.id), quoted(&format!("{}\n{}", node.id, node.type_name())))
    }));
    lines.extend(topology.nodes.values().flat_map(arrows).map(|Arrow { from, to, relationship }| {
        let look = relationship
            .map_or("label=\"reads\", style=dashed".to_owned(), |name| format!("label={}", quoted(name)));
        format!("    {} -> {} [{look}];", quoted(from), quoted(to))
    }));
    lines.push("}".to_owned());
    lines.join("\n")
}
