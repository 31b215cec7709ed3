//! The events of executions, in the two forms that Cloudify has for them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Time, readable, word};
use crate::model::{self, EventKind, Reveal};
use crate::store::Execution;

/// The parameters of a list of events.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindEvents {
    pub execution_id: Vec<String>,
    pub deployment_id: Vec<String>,
    pub r#type: Vec<String>,
    pub node_id: Vec<String>,
    pub operation: Vec<String>,
    pub _sort: Vec<String>,
    /// Written as `timestamp,FROM,TO`.
    pub _range: Vec<String>,
}

/// An event as the REST API gives it.
#[derive(Serialize, JsonSchema)]
pub struct Event {
    pub message: String,
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(flatten)]
    pub place: Place,
    pub node_instance_id: Option<String>,
    pub error_causes: Option<Vec<Cause>>,
}

/// An event as `cfy` prints it as JSON, and so as kedge does.
#[derive(Serialize, JsonSchema)]
pub struct PrintedEvent {
    #[serde(flatten)]
    pub kind: Kind,
    pub message: Message,
    pub context: Context,
}

/// What kind of event it is, and when it happened.
#[derive(Serialize, JsonSchema)]
pub struct Kind {
    pub r#type: &'static str,
    pub event_type: Option<String>,
    pub level: Option<String>,
    pub logger: Option<String>,
    pub timestamp: Time,
    pub reported_timestamp: Time,
}

/// Where in which execution an event happened.
#[derive(Serialize, JsonSchema)]
pub struct Place {
    pub deployment_id: String,
    pub execution_id: String,
    pub workflow_id: String,
    pub node_name: Option<String>,
    pub operation: Option<String>,
    pub source_id: Option<String>,
    pub target_id: Option<String>,
}

/// The text of a printed event.
#[derive(Serialize, JsonSchema)]
pub struct Message {
    pub text: String,
    pub arguments: Option<Json>,
}

/// The place of a printed event.
#[derive(Serialize, JsonSchema)]
pub struct Context {
    #[serde(flatten)]
    pub place: Place,
    /// The node instance.
    pub node_id: Option<String>,
    pub task_error_causes: Option<Vec<Cause>>,
}

/// Why a task has failed.
#[derive(Serialize, JsonSchema)]
pub struct Cause {
    pub message: String,
}

impl Event {
    pub fn new(execution: &Execution, event: &model::Event, reveal: Reveal) -> Self {
        let (origin, message) = (event.origin.as_ref(), readable(&event.message, reveal));
        let (source_id, target_id) = origin.and_then(|origin| origin.between.clone()).unzip();
        let node_instance_id = origin.map(|origin| origin.instance_id.clone());
        let (r#type, event_type, level) = match event.kind {
            EventKind::Log(level) => ("cloudify_log", None, Some(word(level))),
            other => ("cloudify_event", Some(word(other)), None),
        };
        let (logger, at) = (level.as_ref().and(node_instance_id.clone()), Time(event.at));
        Self {
            kind: Kind { r#type, event_type, level, logger, timestamp: at, reported_timestamp: at },
            place: Place {
                deployment_id: execution.deployment_id.clone(),
                execution_id: execution.id.clone(),
                workflow_id: execution.workflow_id.clone(),
                node_name: origin.map(|origin| origin.node_id.clone()),
                operation: origin.and_then(|origin| origin.operation.clone()),
                source_id,
                target_id,
            },
            node_instance_id,
            error_causes: (event.kind == EventKind::TaskFailed)
                .then(|| vec![Cause { message: message.clone() }]),
            message,
        }
    }
}

impl From<Event> for PrintedEvent {
    fn from(Event { message, kind, place, node_instance_id, error_causes }: Event) -> Self {
        let context = Context { place, node_id: node_instance_id, task_error_causes: error_causes };
        Self { kind, message: Message { text: message, arguments: None }, context }
    }
}
