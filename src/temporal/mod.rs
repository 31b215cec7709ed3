//! Carries tickets to workers through Temporal: one workflow of one activity for each, on the task queue of a tag.
//!
//! A ticket is all that Temporal sees. Every call here blocks, and is tried once.

mod connection;
mod decision;

use std::time::Duration;

use temporalio_client::tonic::Code;
use temporalio_common::protos::temporal::api::common::v1::{
    Payload, Payloads, WorkflowExecution, WorkflowType,
};
use temporalio_common::protos::temporal::api::enums::v1::{PendingActivityState, WorkflowIdConflictPolicy};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::*;

use crate::model::Result;
pub use connection::{Temporal, TemporalSettings};

const WORKFLOW: &str = "kedge.operation";
const QUICK: Duration = Duration::from_secs(3);
/// Temporal ends a poll that has found nothing after a minute.
const POLL: Duration = Duration::from_secs(70);

/// An activity that a worker has been given.
pub struct Activity {
    pub ticket: String,
    pub token: Vec<u8>,
}

impl Temporal {
    /// Does nothing if the ticket is on its way already. A worker that is silent for `lost_after` loses its activity.
    pub fn offer(&self, ticket: &str, tag: &str, lost_after: Duration) -> Result<()> {
        let request = StartWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_id: ticket.to_owned(),
            workflow_type: Some(WorkflowType { name: WORKFLOW.to_owned() }),
            task_queue: Some(queue(tag)),
            input: Some(payload(&lost_after.as_secs().into())),
            request_id: uuid::Uuid::new_v4().to_string(),
            workflow_id_conflict_policy: WorkflowIdConflictPolicy::UseExisting.into(),
            ..Default::default()
        };
        self.call(QUICK, request, async |service, request| service.start_workflow_execution(request).await)
            .map(drop)
    }

    /// Whether a worker has its activity, and has not gone silent.
    pub fn is_in_hand(&self, ticket: &str) -> Result<bool> {
        let request =
            DescribeWorkflowExecutionRequest { namespace: self.namespace(), execution: workflow(ticket) };
        let described = self.call(QUICK, request, async |service, request| {
            service.describe_workflow_execution(request).await
        })?;
        let mut activities = described.into_iter().flat_map(|described| described.pending_activities);
        Ok(activities.any(|activity| activity.state() != PendingActivityState::Scheduled))
    }

    /// The worker learns of it with its next heartbeat.
    pub fn cancel(&self, ticket: &str) -> Result<()> {
        let request = RequestCancelWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_execution: workflow(ticket),
            ..Default::default()
        };
        self.call(QUICK, request, async |service, request| {
            service.request_cancel_workflow_execution(request).await
        })
        .map(drop)
    }

    /// For one that no worker is going to end.
    pub fn withdraw(&self, ticket: &str, reason: &str) -> Result<()> {
        let request = TerminateWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_execution: workflow(ticket),
            reason: reason.to_owned(),
            ..Default::default()
        };
        self.call(QUICK, request, async |service, request| {
            service.terminate_workflow_execution(request).await
        })
        .map(drop)
    }

    /// Fails unless Temporal answers, and has the namespace.
    pub fn check(&self) -> Result<()> {
        let request = DescribeNamespaceRequest { namespace: self.namespace(), ..Default::default() };
        let found =
            self.call(QUICK, request, async |service, request| service.describe_namespace(request).await)?;
        found.map(drop).ok_or_else(|| self.error(Code::NotFound, "there is no such namespace"))
    }

    /// Waits for a workflow on the tag's queue to need its next step, and takes that.
    pub fn advance_a_workflow(&self, tag: &str, identity: &str) -> Result<()> {
        let request = PollWorkflowTaskQueueRequest {
            namespace: self.namespace(),
            task_queue: Some(queue(tag)),
            identity: identity.to_owned(),
            ..Default::default()
        };
        let task = self
            .call(POLL, request, async |service, request| service.poll_workflow_task_queue(request).await)?;
        let Some(task) = task.filter(|task| !task.task_token.is_empty()) else { return Ok(()) };
        let ticket = task.workflow_execution.unwrap_or_default().workflow_id;
        let request = RespondWorkflowTaskCompletedRequest {
            namespace: self.namespace(),
            identity: identity.to_owned(),
            commands: decision::next(&ticket, tag, &task.history.unwrap_or_default().events)
                .into_iter()
                .collect(),
            task_token: task.task_token,
            ..Default::default()
        };
        self.call(QUICK, request, async |service, request| {
            service.respond_workflow_task_completed(request).await
        })
        .map(drop)
    }

    /// Waits for up to a minute.
    pub fn next_activity(&self, tag: &str, identity: &str) -> Result<Option<Activity>> {
        let request = PollActivityTaskQueueRequest {
            namespace: self.namespace(),
            task_queue: Some(queue(tag)),
            identity: identity.to_owned(),
            ..Default::default()
        };
        let task = self
            .call(POLL, request, async |service, request| service.poll_activity_task_queue(request).await)?;
        let task = task.filter(|task| !task.task_token.is_empty());
        Ok(task.map(|task| Activity { ticket: task.activity_id, token: task.task_token }))
    }

    /// Returns whether it is to be cancelled.
    pub fn heartbeat(&self, activity: &Activity) -> Result<bool> {
        let request = RecordActivityTaskHeartbeatRequest {
            namespace: self.namespace(),
            task_token: activity.token.clone(),
            ..Default::default()
        };
        let reply = self.call(QUICK, request, async |service, request| {
            service.record_activity_task_heartbeat(request).await
        })?;
        Ok(reply.is_some_and(|reply| reply.cancel_requested))
    }

    /// With no result: the outcome has gone to the server.
    pub fn complete(&self, activity: &Activity) -> Result<()> {
        let request = RespondActivityTaskCompletedRequest {
            namespace: self.namespace(),
            task_token: activity.token.clone(),
            ..Default::default()
        };
        self.call(QUICK, request, async |service, request| {
            service.respond_activity_task_completed(request).await
        })
        .map(drop)
    }
}

fn queue(tag: &str) -> TaskQueue {
    TaskQueue { name: format!("kedge-{tag}"), ..Default::default() }
}

fn workflow(ticket: &str) -> Option<WorkflowExecution> {
    Some(WorkflowExecution { workflow_id: ticket.to_owned(), run_id: String::new() })
}

fn payload(value: &serde_json::Value) -> Payloads {
    let metadata = [("encoding".to_owned(), b"json/plain".to_vec())].into();
    Payloads { payloads: vec![Payload { metadata, data: value.to_string().into(), ..Default::default() }] }
}
