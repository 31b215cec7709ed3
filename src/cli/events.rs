//! An event as a line, in `cfy`'s two forms.

use super::output::printable;
use crate::api::{self, events::PrintedEvent};
use crate::manager::Execution;
use crate::model::{Event, EventKind, Level, Origin, Reveal};
pub use crate::text::events::{is_log, is_of_node, is_of_operation, short_operation};

pub fn to_json(execution: &Execution, event: &Event) -> String {
    api::to_json(&PrintedEvent::from(api::events::Event::new(execution, event, Reveal::No))).to_string()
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

fn place(origin: &Origin) -> String {
    match (&origin.between, short_operation(origin)) {
        (Some((source, target)), Some(operation)) => format!("{source}->{target}|{operation}"),
        (_, Some(operation)) => format!("{}.{operation}", origin.instance_id),
        _ => origin.instance_id.clone(),
    }
}
