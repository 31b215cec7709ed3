//! The workflow: schedule one activity, pass a cancel on to it, and end when it does.

use std::time::Duration;

use temporalio_common::protos::temporal::api::command::v1::command::Attributes as Step;
use temporalio_common::protos::temporal::api::command::v1::*;
use temporalio_common::protos::temporal::api::common::v1::{ActivityType, RetryPolicy};
use temporalio_common::protos::temporal::api::enums::v1::{CommandType, EventType};
use temporalio_common::protos::temporal::api::failure::v1::Failure;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes as Happened;

/// Temporal insists on a limit. An operation's own is kedge's to enforce.
const LONGEST_ACTIVITY: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn next(ticket: &str, tag: &str, history: &[HistoryEvent]) -> Option<Command> {
    let find = |kind| history.iter().find(|event| event.event_type() == kind);
    let has = |kind| find(kind).is_some();
    let is_cancelled = has(EventType::WorkflowExecutionCancelRequested);
    let (kind, step) = match find(EventType::ActivityTaskScheduled) {
        _ if has(EventType::ActivityTaskCompleted) => (
            CommandType::CompleteWorkflowExecution,
            Step::CompleteWorkflowExecutionCommandAttributes(Default::default()),
        ),
        _ if has(EventType::ActivityTaskTimedOut) || has(EventType::ActivityTaskFailed) => {
            let failure =
                Some(Failure { message: "its worker has gone silent".to_owned(), ..Default::default() });
            let step = FailWorkflowExecutionCommandAttributes { failure };
            (CommandType::FailWorkflowExecution, Step::FailWorkflowExecutionCommandAttributes(step))
        }
        scheduled if is_cancelled && (scheduled.is_none() || has(EventType::ActivityTaskCanceled)) => (
            CommandType::CancelWorkflowExecution,
            Step::CancelWorkflowExecutionCommandAttributes(Default::default()),
        ),
        Some(scheduled) if is_cancelled && !has(EventType::ActivityTaskCancelRequested) => {
            let step = RequestCancelActivityTaskCommandAttributes { scheduled_event_id: scheduled.event_id };
            (CommandType::RequestCancelActivityTask, Step::RequestCancelActivityTaskCommandAttributes(step))
        }
        Some(_) => return None,
        None => {
            let step = ScheduleActivityTaskCommandAttributes {
                activity_id: ticket.to_owned(),
                activity_type: Some(ActivityType { name: super::WORKFLOW.to_owned() }),
                task_queue: Some(super::queue(tag)),
                start_to_close_timeout: LONGEST_ACTIVITY.try_into().ok(),
                heartbeat_timeout: lost_after(history).and_then(|limit| limit.try_into().ok()),
                retry_policy: Some(RetryPolicy { maximum_attempts: 1, ..Default::default() }),
                ..Default::default()
            };
            (CommandType::ScheduleActivityTask, Step::ScheduleActivityTaskCommandAttributes(step))
        }
    };
    Some(Command { command_type: kind.into(), attributes: Some(step), ..Default::default() })
}

/// The workflow's input.
fn lost_after(history: &[HistoryEvent]) -> Option<Duration> {
    let Happened::WorkflowExecutionStartedEventAttributes(start) = history.first()?.attributes.as_ref()?
    else {
        return None;
    };
    serde_json::from_slice(&start.input.as_ref()?.payloads.first()?.data).ok().map(Duration::from_secs)
}
