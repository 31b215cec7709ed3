//! Events, and which of them a filter selects.

use serde_json::{Value as Json, json};

use super::time;
use crate::model::{Event, EventKind, Origin};
use crate::store::Execution;

pub fn is_log(event: &Event) -> bool {
    matches!(event.kind, EventKind::Log(_))
}

pub fn to_json(execution: &Execution, event: &Event) -> Json {
    let origin = event.origin.as_ref();
    let between = origin.and_then(|origin| origin.between.as_ref());
    let (kind, event_type, level) = match event.kind {
        EventKind::Log(level) => ("cloudify_log", None, Some(level)),
        other => ("cloudify_event", Some(other), None),
    };
    json!({
        "type": kind,
        "event_type": event_type,
        "level": level,
        "logger": level.and(origin).map(|origin| &origin.instance_id),
        "timestamp": time(event.at),
        "reported_timestamp": time(event.at),
        "message": {"text": event.message, "arguments": null},
        "context": {
            "deployment_id": execution.deployment_id,
            "execution_id": execution.id,
            "workflow_id": execution.workflow_id,
            "node_name": origin.map(|origin| &origin.node_id),
            "node_id": origin.map(|origin| &origin.instance_id),
            "operation": origin.and_then(|origin| origin.operation.as_ref()),
            "source_id": between.map(|(source, _)| source),
            "target_id": between.map(|(_, target)| target),
            "task_error_causes": (event.kind == EventKind::TaskFailed).then(|| json!([{"message": event.message}])),
        },
    })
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
