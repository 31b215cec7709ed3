//! Executions: starting, steering and reading them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Owner, Time, USUAL_VISIBILITY, readable, word};
use crate::model::{ExecutionStatus, Reveal};
use crate::store::{self, StoredSchedule};

/// A request to run a workflow.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["deployment_id", "workflow_id"]))]
pub struct StartExecution {
    pub deployment_id: String,
    pub workflow_id: String,
    pub parameters: Object,
    pub allow_custom_parameters: bool,
    pub force: bool,
    pub dry_run: bool,
    pub queue: bool,
    pub scheduled_time: Option<String>,
    pub wait_after_fail: Option<u32>,
}

/// A request to cancel or resume an execution. The flags are for a resume.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["action"]))]
pub struct ActOnExecution {
    pub action: String,
    pub force: bool,
    pub allow_protected: bool,
    pub rollback_on_failure: bool,
}

/// The parameters of a list of executions.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindExecutions {
    pub deployment_id: Vec<String>,
    pub workflow_id: Vec<String>,
    pub status: Vec<String>,
    pub _include_system_workflows: bool,
}

/// An execution as the command line lists it.
#[derive(Serialize, JsonSchema)]
pub struct ExecutionSummary {
    /// A run that is queued or scheduled has none until it starts.
    pub id: Option<String>,
    pub workflow_id: String,
    pub status: String,
    pub is_dry_run: bool,
    pub deployment_id: String,
    pub created_at: Time,
    pub started_at: Option<Time>,
    pub scheduled_for: Option<Time>,
    #[serde(flatten)]
    pub owner: Owner,
}

/// An execution, with its parameters and its error.
#[derive(Serialize, JsonSchema)]
pub struct Execution {
    #[serde(flatten)]
    pub summary: ExecutionSummary,
    pub blueprint_id: Option<String>,
    pub resumed_by: Option<String>,
    /// The execution whose Component or SharedResource has started it.
    pub part_of: Option<String>,
    pub ended_at: Option<Time>,
    pub error: String,
    pub parameters: Json,
}

/// An execution as the REST API gives it. Its `status` is one that `cfy` knows.
#[derive(Serialize, JsonSchema)]
pub struct ExecutionResource {
    #[serde(flatten)]
    pub execution: Execution,
    pub status_display: &'static str,
    pub is_system_workflow: bool,
    /// The schedule that will start a run that is queued or scheduled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_id: Option<String>,
}

impl From<&store::Execution> for ExecutionSummary {
    fn from(execution: &store::Execution) -> Self {
        Self {
            id: Some(execution.id.clone()),
            workflow_id: execution.workflow_id.clone(),
            status: execution.status.shown().to_owned(),
            is_dry_run: execution.is_dry_run,
            deployment_id: execution.deployment_id.clone(),
            created_at: Time(execution.created_at),
            started_at: Some(Time(execution.created_at)),
            scheduled_for: execution.scheduled_for.map(Time),
            owner: Owner::new(USUAL_VISIBILITY, &execution.created_by),
        }
    }
}

impl Execution {
    pub fn new(execution: &store::Execution, reveal: Reveal) -> Self {
        Self {
            summary: execution.into(),
            blueprint_id: Some(execution.blueprint_id.clone()),
            resumed_by: execution.resumed_by.clone(),
            part_of: execution.part_of.clone(),
            ended_at: execution.ended_at.map(Time),
            error: readable(execution.error.as_deref().unwrap_or_default(), reveal),
            parameters: execution.parameters.to_json(reveal),
        }
    }
}

impl ExecutionResource {
    pub fn new(stored: &store::Execution, reveal: Reveal) -> Self {
        let (mut execution, status) = (Execution::new(stored, reveal), stored.status);
        // `cfy` takes any execution with no error for a success.
        if execution.error.is_empty() && !status.is_active() && status != ExecutionStatus::Terminated {
            execution.error = format!("the execution has ended as {}", status.shown());
        }
        execution.summary.status = word(known_to_cfy(status));
        Self {
            execution,
            status_display: status.shown(),
            is_system_workflow: stored.is_system,
            schedule_id: None,
        }
    }

    /// The run that a schedule of one occurrence will start.
    pub fn to_come(stored: StoredSchedule, status: &'static str, reveal: Reveal) -> Self {
        let StoredSchedule { deployment_id, schedule, .. } = stored;
        let summary = ExecutionSummary {
            id: None,
            workflow_id: schedule.workflow_id,
            status: status.to_owned(),
            is_dry_run: false,
            deployment_id,
            created_at: Time(schedule.created_at),
            started_at: None,
            scheduled_for: Some(Time(schedule.timetable.since.at)),
            owner: Owner::new(USUAL_VISIBILITY, &schedule.created_by),
        };
        let (error, parameters) = (String::new(), schedule.parameters.to_json(reveal));
        let execution = Execution {
            summary,
            blueprint_id: None,
            resumed_by: None,
            part_of: None,
            ended_at: None,
            error,
            parameters,
        };
        Self {
            execution,
            status_display: status,
            is_system_workflow: false,
            schedule_id: Some(schedule.name),
        }
    }
}

/// `cfy` would wait for ever on a final status that it does not know.
pub fn known_to_cfy(status: ExecutionStatus) -> ExecutionStatus {
    if status == ExecutionStatus::AwaitingApproval { ExecutionStatus::Cancelled } else { status }
}
