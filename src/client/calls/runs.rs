//! Starts an execution, reports its events, and answers when it has ended.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Table;
use super::plans::ShownPlan;
use super::states::StateCommand;
use crate::client::{Call, Caller, Progress};
use crate::executor::InstanceReport;
use crate::manager::{
    Execution, Finished, NewDeployment, PlanOf, Removed, Start, Started, UpdateRequest, Upload,
};
use crate::model::{DriftReport, Error, ErrorKind, ExecutionStatus, Result};

pub const ALL: Table = &[&RUN, &REJOIN];

const POLL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub work: Work,
    pub start: Start,
    pub plan_as_json: bool,
}

/// What is to be run. An id is a deployment's, unless its name says otherwise.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Work {
    Install { upload: Box<Upload>, default_id: Option<String>, new: NewDeployment, only_previews: bool },
    Uninstall { id: String },
    Workflow { id: String },
    Resume { execution_id: String },
    Update { id: String, request: Box<UpdateRequest> },
    Plan { id: String, of: Box<PlanOf> },
    Apply { plan_id: String },
    Promote { from: String, to: String, request: Box<UpdateRequest> },
    Rollback { id: String, to: Option<u32>, only_previews: bool },
    State(StateCommand),
}

/// An execution that has passed its checks, and is about to run.
#[derive(Clone, Serialize, Deserialize)]
pub struct Beginning {
    pub execution: Execution,
    /// The nodes that have several instances.
    pub scaled_nodes: HashSet<String>,
}

/// As `Finished`, with only what the caller may see.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub execution: Execution,
    /// This is None if the server that began the run has not lived to tell.
    pub instances: Option<Vec<InstanceReport>>,
    pub drift: Option<DriftReport>,
    pub plan: Option<ShownPlan>,
    pub rolled_back_to: Option<u32>,
    pub has_alerts: bool,
    pub is_resumable: bool,
    pub removed: Option<Removed>,
    pub edited: Vec<String>,
    pub result: Result<()>,
}

/// A run whose server has been restarted.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rejoin {
    pub execution_id: String,
    /// The time of the last event that has been seen.
    pub after: Option<Timestamp>,
    pub plan_as_json: bool,
}

pub const RUN: Call<Run, Ending> = Call::runs("runs.start", |caller, run| {
    let started = begin(caller, run.work, &Start { stop: caller.stop.clone(), ..run.start })?;
    let started = if caller.is_served { started.for_a_server() } else { started };
    caller.tell(Progress::Began(Box::new(Beginning::of(&started))));
    let Finished {
        execution,
        instances,
        drift,
        plan,
        removed,
        edited,
        result,
        rolled_back_to,
        has_alerts,
        is_resumable,
        ..
    } = caller.executions().run(started, caller.observer(), caller.stop.clone())?;
    Ok(Ending {
        instances: Some(instances),
        drift: drift.map(|report| report.revealing(caller.reveal)),
        plan: plan.map(|plan| ShownPlan::new(caller, &plan, None, run.plan_as_json)).transpose()?,
        execution,
        rolled_back_to,
        has_alerts,
        is_resumable,
        removed,
        edited,
        result,
    })
});

/// Follows a run by what is stored of it, while the server that has taken it up goes on with it.
pub const REJOIN: Call<Rejoin, Ending> = Call::runs("runs.rejoin", |caller, rejoin| {
    let (executions, mut read) = (caller.executions(), 0);
    let execution = loop {
        let execution = executions.get(&rejoin.execution_id)?;
        let is_over = !execution.status.is_active()
            && executions.orphaned()?.iter().all(|orphan| orphan.id != execution.id)
            && !executions.get(&execution.id)?.status.is_active();
        let events = executions.events(&execution, read)?;
        read += events.len();
        let unseen = events.into_iter().filter(|event| Some(event.at) > rejoin.after);
        unseen.for_each(|event| caller.tell(Progress::Event(event)));
        if is_over {
            break execution;
        }
        if caller.stop.is_requested() && execution.status == ExecutionStatus::Started {
            executions.cancel(&execution.id, false)?;
        }
        std::thread::sleep(POLL);
    };
    let kind = match execution.status {
        ExecutionStatus::AwaitingApproval => ErrorKind::NeedsApproval,
        _ => ErrorKind::Failed,
    };
    let plan = caller.plans().left_by(&execution)?;
    Ok(Ending {
        result: match execution.status {
            ExecutionStatus::Terminated => Ok(()),
            status => Err(Error::new(execution.error.as_deref().unwrap_or(status.shown())).kind(kind)),
        },
        plan: plan.map(|plan| ShownPlan::new(caller, &plan, None, rejoin.plan_as_json)).transpose()?,
        is_resumable: executions.is_resumable(&execution)?,
        execution,
        instances: None,
        drift: None,
        rolled_back_to: None,
        has_alerts: false,
        removed: None,
        edited: Vec::new(),
    })
});

impl Beginning {
    pub fn of(started: &Started) -> Self {
        let (mut seen, nodes) =
            (HashSet::new(), started.deployment().instances.iter().map(|own| &own.node_id));
        let scaled_nodes = nodes.filter(|node_id| !seen.insert(*node_id)).cloned().collect();
        Self { execution: started.execution().clone(), scaled_nodes }
    }
}

fn begin(caller: &Caller, work: Work, start: &Start) -> Result<Started> {
    let (deployments, changes) = (caller.deployments(), caller.changes());
    match work {
        Work::Install { upload, default_id, new, only_previews } => {
            let started = deployments.install(&upload, default_id, &new, start)?;
            Ok(if only_previews { started.only_previewing() } else { started })
        }
        Work::Uninstall { id } => deployments.uninstall(&deployments.get(&id)?, start),
        Work::Workflow { id } => caller.executions().start(&deployments.get(&id)?, start),
        Work::Resume { execution_id } => caller.executions().resume(&execution_id, start),
        Work::Update { id, request } => changes.start_update(&deployments.get(&id)?, &request, start),
        Work::Plan { id, of } => changes.start_plan(&deployments.get(&id)?, &of, start),
        Work::Apply { plan_id } => caller.plans().start_apply(&plan_id, start),
        Work::Promote { from, to, request } => {
            changes.start_promotion(&deployments.get(&from)?, &deployments.get(&to)?, *request, start)
        }
        Work::Rollback { id, to, only_previews } => {
            changes.start_rollback(&deployments.get(&id)?, to, only_previews, start)
        }
        Work::State(command) => command.start(caller, start),
    }
}
