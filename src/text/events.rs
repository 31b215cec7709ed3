//! How events are named, and which of them a filter selects.

use crate::model::{Event, EventKind, Origin};

pub fn is_log(event: &Event) -> bool {
    matches!(event.kind, EventKind::Log(_))
}

pub fn short_operation(origin: &Origin) -> Option<&str> {
    origin.operation.as_deref()?.rsplit('.').next()
}

/// `name` is a node or an instance.
pub fn is_of_node(event: &Event, name: &str) -> bool {
    event.origin.as_ref().is_some_and(|origin| origin.node_id == name || origin.instance_id == name)
}

/// `name` is an operation's full or last name.
pub fn is_of_operation(event: &Event, name: &str) -> bool {
    let origin = event.origin.as_ref();
    origin.is_some_and(|origin| [origin.operation.as_deref(), short_operation(origin)].contains(&Some(name)))
}
