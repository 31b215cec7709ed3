//! The arrows of a diagram of nodes. Each points at what a node needs.

use crate::blueprint::Node;

/// An arrow in a diagram points from a node to one that it needs.
pub struct Arrow<'a> {
    pub from: &'a str,
    pub to: &'a str,
    /// The last part of the relationship's type, if there is a relationship.
    pub relationship: Option<&'a str>,
}

pub fn arrows(node: &Node) -> impl Iterator<Item = Arrow<'_>> {
    let related =
        node.relationships.iter().map(|link| (&link.target_id, link.type_name().rsplit('.').next()));
    let read = node.reads_from.iter().map(|target| (target, None));
    related.chain(read).map(|(to, relationship)| Arrow { from: &node.id, to, relationship })
}
