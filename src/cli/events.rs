//! An event as a line, in `cfy`'s two forms.

use serde_json::{Value as Json, json};

use super::output::{printable, time};
use crate::model::{Event, EventKind, Level, Origin};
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

pub fn to_text(execution: &Execution, event: &Event) -> String {
    let (kind, level) = match event.kind {
        EventKind::Log(Level::Debug) => ("LOG", "DEBUG: "),
        EventKind::Log(Level::Error) => ("LOG", "ERROR: "),
        EventKind::Log(Level::Info) => ("LOG", "INFO: "),
        EventKind::Log(Level::Warning) => ("LOG", "WARNING: "),
        _ => ("CFY", ""),
    };
    let place = event.origin.as_ref().map(|origin| format!("[{}] ", place(origin))).unwrap_or_default();
    let at = event.at.strftime("%F %T%.3f");
    printable(&format!("{at}  {kind} <{}> {place}{level}{}", execution.deployment_id, event.message))
}

pub fn short_operation(origin: &Origin) -> Option<&str> {
    origin.operation.as_deref()?.rsplit('.').next()
}

fn place(origin: &Origin) -> String {
    match (&origin.between, short_operation(origin)) {
        (Some((source, target)), Some(operation)) => format!("{source}->{target}|{operation}"),
        (_, Some(operation)) => format!("{}.{operation}", origin.instance_id),
        _ => origin.instance_id.clone(),
    }
}
