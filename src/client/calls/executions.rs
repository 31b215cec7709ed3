//! Executions, their events, and the workflows that a deployment offers.

use super::{Table, rows};
use crate::api::deployments::Workflow;
use crate::api::executions::{Execution, ExecutionSummary};
use crate::api::{Row, ToRow, readable};
use crate::client::Call;
use crate::manager;
use crate::model::Event;
use crate::model::Role::{Operator, Viewer};

pub const ALL: Table = &[&LIST, &GET, &CANCEL, &EVENTS, &WORKFLOWS, &WORKFLOW];

/// Takes a deployment, and whether kedge's own executions are wanted too.
pub const LIST: Call<(Option<String>, bool), Vec<Row>> =
    Call::reads("executions.list", Viewer, |caller, (id, with_system)| {
        let executions = caller.executions().list(id.as_deref())?;
        Ok(rows(executions.iter().filter(|own| with_system || !own.is_system).map(ExecutionSummary::from)))
    });

pub const GET: Call<String, Row> = Call::reads("executions.get", Viewer, |caller, id| {
    Ok(Execution::new(&caller.executions().get(&id)?, caller.reveal).to_row())
});

/// Takes the execution, and whether it is to be killed.
pub const CANCEL: Call<(String, bool), manager::Execution> =
    Call::changes("executions.cancel", Operator, |caller, (id, kill)| caller.executions().cancel(&id, kill));

/// Takes the execution, and the number of events to leave out. Its status is that from before they were read.
pub const EVENTS: Call<(String, usize), (manager::Execution, Vec<Event>)> =
    Call::reads("events.list", Viewer, |caller, (id, skip)| {
        // A server does this by itself.
        if skip > 0 && !caller.is_served {
            caller.executions().recover();
        }
        let execution = caller.executions().get(&id)?;
        let mut events = caller.executions().events(&execution, skip)?;
        events.iter_mut().for_each(|event| event.message = readable(&event.message, caller.reveal));
        Ok((execution, events))
    });

/// Takes the deployment, and whether those that cannot run now are wanted too.
pub const WORKFLOWS: Call<(String, bool), Vec<Row>> =
    Call::reads("workflows.list", Viewer, |caller, (id, all)| {
        let deployment = caller.deployments().load(&caller.deployments().get(&id)?)?;
        let each = deployment
            .topology
            .workflows
            .iter()
            .map(|(name, own)| Workflow::new(&deployment, name, own, None));
        Ok(rows(each.filter(|row| all || row.is_available)))
    });

/// Takes the deployment and the workflow.
pub const WORKFLOW: Call<(String, String), Row> =
    Call::reads("workflows.get", Viewer, |caller, (id, name)| {
        let deployment = caller.deployments().load(&caller.deployments().get(&id)?)?;
        let workflow = caller.executions().workflow(&deployment, &name)?;
        Ok(Workflow::new(&deployment, &name, &workflow, Some(caller.reveal)).to_row())
    });
