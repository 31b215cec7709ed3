//! Deployment updates. One is an execution here, and has that execution's id.

use std::time::Duration;

use axum::http::Method;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value as Json, json};

use super::common::{named_deployments, refuse_runtime_only_evaluation, unsupported};
use crate::blueprint::{Node, Topology};
use crate::manager::{NewBlueprint, UpdateRequest};
use crate::model::{Error, ExecutionStatus, InstanceState, PlanOutcome, Reveal, Role, without_marks};
use crate::server::api::request::{arguments, start, texts};
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;
use crate::store::{Execution, ExecutionFilter, PlanFingerprints, PlannedNode, Revision, Window};
use crate::view::{USUAL_VISIBILITY, extended, owned, time};

const UPDATE: &str = "id, deployment_id, execution_id, state, old_blueprint_id, new_blueprint_id, created_at, \
    visibility, tenant_name, created_by, plan_id, old_inputs:object, new_inputs:object, steps:array, recursive_dependencies:array";
const LISTED: &str = "id, deployment_id, execution_id, state, old_blueprint_id, new_blueprint_id, created_at, \
    visibility, tenant_name, created_by";
/// An update never heals, there are no plugins to update, and statuses are always up to date.
const REQUEST: &str = "blueprint_id, inputs:object, preview:boolean, reinstall_list:array, skip_install:boolean, \
    skip_uninstall:boolean, skip_reinstall:boolean, skip_drift_check:boolean, force_reinstall:boolean, ignore_failure:boolean, \
    install_first:boolean, auto_correct_types:boolean, force:boolean, allow_protected:boolean, rollback_on_failure:boolean, \
    workflow_id, runtime_only_evaluation:boolean, skip_heal:boolean, update_plugins:boolean, reevaluate_active_statuses:boolean";
const WORKFLOW: &str = "update";
const PREVIEW_POLL: Duration = Duration::from_millis(50);

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/deployment-updates", Role::Viewer, "List updates", list)
            .query("deployment_id")
            .lists(LISTED),
        route(
            Method::GET,
            "/deployment-updates/{id}",
            Role::Viewer,
            "Show an update; what it has changed is known once it has succeeded",
            get,
        )
        .gives(UPDATE),
        route(
            Method::POST,
            "/deployment-updates/{id}/update/initiate",
            Role::Operator,
            "Start updating the deployment `id`; with `preview`, wait for a saved plan of that",
            initiate,
        )
        .takes(REQUEST)
        .gives(UPDATE),
    ]
}

fn list(call: &Call) -> Answer {
    let filter = ExecutionFilter {
        deployments: named_deployments(call)?.iter().map(|deployment| deployment.key).collect(),
        workflows: vec![WORKFLOW.to_owned()],
        ..ExecutionFilter::default()
    };
    listing::list(call, call.manager.executions().page(&filter, Window::ALL)?.items, brief, |execution| {
        Ok(between(execution, &call.manager.changes().revisions_around(execution)?))
    })
}

fn get(call: &Call) -> Answer {
    let id = call.segment("id");
    let execution = call.manager.executions().get(id)?;
    if execution.workflow_id != WORKFLOW {
        return Err(Failure::not_found(format!("execution {id} is no update")));
    }
    let revisions = call.manager.changes().revisions_around(&execution)?;
    let [old, new] = revisions.each_ref().map(|revision| {
        revision.as_ref().map_or(Ok(None), |own| {
            call.manager.changes().topology_of_revision(execution.deployment, own.number)
        })
    });
    let changes = changes(old?.as_ref(), new?.as_ref(), call.reveal()?);
    listing::object(call, extended(between(&execution, &revisions), changes))
}

fn initiate(call: &Call) -> Answer {
    let (request, reveal) = (request(call)?, call.reveal()?);
    let old = call.manager.deployments().load(&call.manager.deployments().get(call.segment("id"))?)?;
    let started = call.manager.changes().start_update(&old.stored, &request, &start(call)?)?;
    let new = started.deployment();
    let known = extended(
        json!({"old_blueprint_id": old.stored.blueprint_id, "new_blueprint_id": new.stored.blueprint_id}),
        changes(Some(&old.topology), Some(&new.topology), reveal),
    );
    let execution = call.launch(started)?;
    let update = extended(brief(&execution), known);
    listing::object(
        call,
        if request.only_previews { extended(update, preview(call, execution)?) } else { update },
    )
}

fn request(call: &Call) -> Answer<UpdateRequest> {
    refuse_runtime_only_evaluation(call)?;
    if let Some(other) = call.text("workflow_id").filter(|id| id != WORKFLOW) {
        let help = "leave it out, and start that workflow afterwards";
        return Err(unsupported(&format!("an update with the `workflow_id` `{other}`"), help));
    }
    Ok(UpdateRequest {
        blueprint: call.text("blueprint_id").map(NewBlueprint::Stored),
        inputs: arguments(&call.json["inputs"]),
        auto_correct_types: call.flag("auto_correct_types")?,
        reinstall: texts(call, "reinstall_list")?,
        skip_install: call.flag("skip_install")?,
        skip_uninstall: call.flag("skip_uninstall")?,
        skip_reinstall: call.flag("skip_reinstall")?,
        skip_drift_check: call.flag("skip_drift_check")?,
        force_reinstall: call.flag("force_reinstall")?,
        ignore_failure: call.flag("ignore_failure")?,
        install_first: call.flag("install_first")?,
        only_previews: call.flag("preview")?,
        ..UpdateRequest::default()
    })
}

/// `cfy` prints a preview from this very reply, so it waits for the plan.
fn preview(call: &Call, mut execution: Execution) -> Answer<Json> {
    while execution.status.is_active() {
        std::thread::sleep(PREVIEW_POLL);
        execution = call.manager.executions().get(&execution.id)?;
    }
    let mut plans = call.manager.plans().list(Some(&execution.deployment_id))?.into_iter();
    let plan = plans.rfind(|plan| plan.details.planned_by.as_ref() == Some(&execution.id));
    let plan = plan.ok_or_else(|| execution.error.map_or_else(Error::cancelled, Error::new))?;
    let changed = plan.details.nodes.iter().filter(|node| node.outcome() != PlanOutcome::NoChanges);
    let steps: IndexSet<_> = changed.map(|node| (action(node, &plan.details.basis), &node.node_id)).collect();
    let steps: Json = steps.into_iter().map(|(action, node_id)| step(action, node_id)).collect();
    Ok(json!({"state": "preview", "plan_id": plan.id, "steps": steps}))
}

/// To `cfy`, `modify` means a reinstall. So a change in place is an `update`.
fn action(node: &PlannedNode, basis: &PlanFingerprints) -> &'static str {
    let was = basis.instances.iter().find(|instance| instance.id == node.instance_id).map(|own| own.state);
    match node.becomes {
        Some(InstanceState::Deleted) => "remove",
        Some(_) if was == Some(InstanceState::Started) => "modify",
        Some(_) => "add",
        None => "update",
    }
}

fn brief(execution: &Execution) -> Json {
    let state = match execution.status {
        ExecutionStatus::Terminated => "successful",
        status if status.is_active() => "updating",
        status => status.shown(),
    };
    let row = json!({
        "id": execution.id,
        "deployment_id": execution.deployment_id,
        "execution_id": execution.id,
        "state": state,
        "created_at": time(execution.created_at),
    });
    owned(row, USUAL_VISIBILITY, &execution.created_by)
}

fn between(execution: &Execution, revisions: &[Option<Revision>; 2]) -> Json {
    let [old, new] = revisions.each_ref().map(|revision| revision.as_ref().map(|own| &own.blueprint_id));
    extended(brief(execution), json!({"old_blueprint_id": old, "new_blueprint_id": new}))
}

/// The steps are those that the two definitions tell of. Only a preview has asked the engine.
fn changes(old: Option<&Topology>, new: Option<&Topology>, reveal: Reveal) -> Json {
    let nodes = |topology: &Topology| -> IndexMap<String, Json> {
        let kept = topology.nodes.values().filter(|node| !node.is_removed);
        kept.map(|node: &Node| {
            (node.id.clone(), without_marks(json!([node.type_hierarchy, node.properties, node.operations])))
        })
        .collect()
    };
    let (before, after) = old.zip(new).map(|(old, new)| (nodes(old), nodes(new))).unwrap_or_default();
    let removed = before.keys().filter(|id| !after.contains_key(*id)).map(|id| step("remove", id));
    let others = after.iter().filter_map(|(id, node)| match before.get(id) {
        None => Some(step("add", id)),
        Some(was) => (was != node).then(|| step("update", id)),
    });
    json!({
        "old_inputs": old.map(|topology| topology.inputs.plain(reveal)),
        "new_inputs": new.map(|topology| topology.inputs.plain(reveal)),
        "steps": removed.chain(others).collect::<Json>(),
        "recursive_dependencies": null,
    })
}

fn step(action: &str, node_id: &str) -> Json {
    json!({"action": action, "entity_type": "node", "entity_id": ["nodes", node_id]})
}
