//! Deployment updates. One is an execution here, and has that execution's id.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use super::common::{deployment_keys, refuse_runtime_only_evaluation, unsupported};
use crate::api::lists::OfDeployments;
use crate::api::updates::{StartUpdate, Step, Update, UpdateSummary};
use crate::blueprint::{Node, Topology};
use crate::manager::{
    Execution, ExecutionFilter, NewBlueprint, PlannedNode, StoredPlan, UpdateRequest, Window,
};
use crate::model::{Error, InstanceState, PlanOutcome, Reveal, without_marks};
use crate::server::api::listing::List;
use crate::server::api::request::{arguments, start};
use crate::server::api::{get, listing, post};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;

const WORKFLOW: &str = "update";
const PREVIEW_POLL: Duration = Duration::from_millis(50);

pub fn routes() -> Vec<Route> {
    let summary = "Start updating the deployment `id`; with `preview`, wait for a saved plan of that";
    vec![
        get("/deployment-updates", "List updates").lists(list).query::<OfDeployments>(),
        get("/deployment-updates/{id}", "Show an update; what it has changed is known once it has succeeded")
            .gives(show),
        post("/deployment-updates/{id}/update/initiate", summary).gives(initiate).takes::<StartUpdate>(),
    ]
}

fn list(call: &Call) -> Answer<List<UpdateSummary>> {
    let deployments = deployment_keys(call, &call.query::<OfDeployments>()?.deployment_id)?;
    let filter = ExecutionFilter { deployments, workflows: vec![WORKFLOW.to_owned()], ..Default::default() };
    let all = call.manager.executions().page(&filter, Window::ALL)?.items;
    let cheap_keys = |own: &Execution| json!({"id": own.id, "created_at": crate::api::Time(own.created_at)});
    listing::list(call, all, cheap_keys, |execution| {
        let revisions = call.manager.changes().revisions_around(execution)?;
        Ok(UpdateSummary::new(execution, revisions.map(|own| Some(own?.blueprint_id))))
    })
}

fn show(call: &Call) -> Answer<Update> {
    let (id, changes) = (call.segment("id"), call.manager.changes());
    let execution = call.manager.executions().get(id)?;
    if execution.workflow_id != WORKFLOW {
        return Err(Failure::not_found(format!("execution {id} is no update")));
    }
    let revisions = changes.revisions_around(&execution)?;
    let [old, new] = revisions.each_ref().map(|own| {
        own.as_ref().map_or(Ok(None), |own| changes.topology_of_revision(execution.deployment, own.number))
    });
    let summary = UpdateSummary::new(&execution, revisions.map(|own| Some(own?.blueprint_id)));
    Ok(update(summary, old?.as_ref(), new?.as_ref(), call.reveal()?))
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
    let update = update(summary, Some(&old.topology), Some(&new.topology), call.reveal()?);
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

/// The steps are those that the two definitions tell of. Only a preview has asked the engine.
fn update(summary: UpdateSummary, old: Option<&Topology>, new: Option<&Topology>, reveal: Reveal) -> Update {
    let nodes = |topology: &Topology| -> IndexMap<String, Json> {
        let kept = topology.nodes.values().filter(|node| !node.is_removed);
        kept.map(|node: &Node| {
            (node.id.clone(), without_marks(json!([node.type_hierarchy, node.properties, node.operations])))
        })
        .collect()
    };
    let (before, after) = old.zip(new).map(|(old, new)| (nodes(old), nodes(new))).unwrap_or_default();
    let removed = before.keys().filter(|id| !after.contains_key(*id)).map(|id| Step::new("remove", id));
    let others = after.iter().filter_map(|(id, node)| match before.get(id) {
        None => Some(Step::new("add", id)),
        Some(was) => (was != node).then(|| Step::new("update", id)),
    });
    let [old_inputs, new_inputs] = [old, new].map(|topology| topology.map(|own| own.inputs.to_json(reveal)));
    let steps = removed.chain(others).collect();
    Update { summary, old_inputs, new_inputs, steps, recursive_dependencies: None, plan_id: None }
}
