//! Deployment updates. One is an execution here, and has that execution's id.

use std::time::Duration;

use indexmap::IndexSet;
use serde_json::json;

use super::common::{deployment_keys, refuse_runtime_only_evaluation, unsupported};
use crate::api::lists::OfDeployments;
use crate::api::updates::{StartUpdate, Step, Update, UpdateSummary, WORKFLOW};
use crate::manager::{Execution, NewBlueprint, PlannedNode, StoredPlan, UpdateRequest};
use crate::model::{Error, InstanceState, PlanOutcome};
use crate::server::api::listing::List;
use crate::server::api::request::{arguments, start};
use crate::server::api::{get, listing, post};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;

const PREVIEW_POLL: Duration = Duration::from_millis(50);

pub fn routes() -> Vec<Route> {
    let summary = "Start updating the deployment `id`; with `preview`, wait for a saved plan of that";
    vec![
        get("/deployment-updates", "List updates").lists(list).query::<OfDeployments>(),
        get("/deployment-updates/{id}", "Show an update; what it has changed is known once it has succeeded")
            .gives(|call| Ok(call.manager.changes().describe_update(call.segment("id"), call.reveal()?)?)),
        post("/deployment-updates/{id}/update/initiate", summary).gives(initiate).takes::<StartUpdate>(),
    ]
}

fn list(call: &Call) -> Answer<List<UpdateSummary>> {
    let deployments = deployment_keys(call, &call.query::<OfDeployments>()?.deployment_id)?;
    let all = call.manager.changes().updates(deployments)?;
    let cheap_keys = |own: &Execution| json!({"id": own.id, "created_at": crate::api::Time(own.created_at)});
    listing::list(call, all, cheap_keys, |execution| {
        Ok(call.manager.changes().summary_of_update(execution)?)
    })
}

fn initiate(call: &Call) -> Answer<Update> {
    let body: StartUpdate = call.body()?;
    let (how, request) = (start(body.force, body.allow_protected, body.rollback_on_failure), request(body)?);
    let deployments = call.manager.deployments();
    let old = deployments.load(&deployments.get(call.segment("id"))?)?;
    let started = call.manager.changes().start_update(&old.stored, &request, &how)?;
    let new = started.deployment();
    let summary =
        UpdateSummary::new(started.execution(), [&old, new].map(|own| Some(own.stored.blueprint_id.clone())));
    let update = Update::new(summary, Some(&old.topology), Some(&new.topology), call.reveal()?);
    let execution = call.launch(started)?;
    if request.only_previews { preview(call, execution, update) } else { Ok(update) }
}

fn request(body: StartUpdate) -> Answer<UpdateRequest> {
    refuse_runtime_only_evaluation(body.runtime_only_evaluation)?;
    if let Some(other) = body.workflow_id.filter(|id| id != WORKFLOW) {
        let help = "leave it out, and start that workflow afterwards";
        return Err(unsupported(&format!("an update with the `workflow_id` `{other}`"), help));
    }
    Ok(UpdateRequest {
        blueprint: body.blueprint_id.map(NewBlueprint::Stored),
        inputs: arguments(body.inputs),
        reinstall: body.reinstall_list,
        only_previews: body.preview,
        auto_correct_types: body.auto_correct_types,
        skip_install: body.skip_install,
        skip_uninstall: body.skip_uninstall,
        skip_reinstall: body.skip_reinstall,
        skip_drift_check: body.skip_drift_check,
        force_reinstall: body.force_reinstall,
        ignore_failure: body.ignore_failure,
        install_first: body.install_first,
        keeps_plugins: body.update_plugins == Some(false),
        ..UpdateRequest::default()
    })
}

/// `cfy` prints a preview from this very reply, so it waits for the plan.
fn preview(call: &Call, mut execution: Execution, update: Update) -> Answer<Update> {
    while execution.status.is_active() {
        std::thread::sleep(PREVIEW_POLL);
        execution = call.manager.executions().get(&execution.id)?;
    }
    let mut plans = call.manager.plans().list(Some(&execution.deployment_id))?.into_iter();
    let plan = plans.rfind(|plan| plan.details.planned_by.as_ref() == Some(&execution.id));
    let plan = plan.ok_or_else(|| execution.error.map_or_else(Error::cancelled, Error::new))?;
    let changed = plan.details.nodes.iter().filter(|node| node.outcome() != PlanOutcome::NoChanges);
    let steps: IndexSet<_> = changed.map(|node| (action(node, &plan), &node.node_id)).collect();
    let steps = steps.into_iter().map(|(action, node_id)| Step::new(action, node_id)).collect();
    let summary = UpdateSummary { state: "preview", ..update.summary };
    Ok(Update { summary, steps, plan_id: Some(plan.id), ..update })
}

/// To `cfy`, `modify` means a reinstall. So a change in place is an `update`.
fn action(node: &PlannedNode, plan: &StoredPlan) -> &'static str {
    let was = plan
        .details
        .basis
        .instances
        .iter()
        .find(|instance| instance.id == node.instance_id)
        .map(|own| own.state);
    match node.becomes {
        Some(InstanceState::Deleted) => "remove",
        Some(_) if was == Some(InstanceState::Started) => "modify",
        Some(_) => "add",
        None => "update",
    }
}
