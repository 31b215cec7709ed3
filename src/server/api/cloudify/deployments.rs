//! Deployments, with their inputs, workflows, outputs and capabilities.

use axum::http::{Method, StatusCode};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::common::{self, guarded, refuse_flag};
use crate::blueprint::{Output, Topology};
use crate::manager::{NewDeployment, NewId, Values};
use crate::model::{Reveal, Role};
use crate::server::api::request::arguments;
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{self, Answer};
use crate::server::route::{Fields, Route};
use crate::store::StoredDeployment;
use crate::view::{deployments, extended, time, workflows};

const DEPLOYMENT: &str = "id, display_name, blueprint_id, labels:array, deployment_status, attention, installation_status, \
    unavailable_instances:integer, drifted_instances:integer, drift, drift_status, drift_checked_at, \
    drift_failed_instances:integer, drift_unchecked_instances:integer, \
    require_approval:boolean, rollback_on_failure:boolean, site_name, sub_services_count:integer, sub_services_status, \
    sub_environments_count:integer, sub_environments_status, created_at, updated_at, visibility, tenant_name, created_by, \
    description, inputs:object, workflows:array, outputs:object, capabilities:object";
const FROM_THE_PLAN: Fields = Fields("description, inputs, workflows, outputs, capabilities");

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/deployments", Role::Viewer, "List deployments; `description`, `inputs`, `workflows`, `outputs` and `capabilities` come only if `_include` names one", list)
            .query("_search_name")
            .lists(DEPLOYMENT),
        // No deployment is counted as another's part, so `all_sub_deployments` adds nothing.
        route(Method::GET, "/deployments/{id}", Role::Viewer, "Show a deployment", get)
            .query("all_sub_deployments:boolean, include_workdir:boolean")
            .gives(DEPLOYMENT),
        // There are no plugins to check for, and a deployment is ready when it is answered for.
        route(Method::PUT, "/deployments/{id}", Role::Operator, "Create a deployment, without installing it", create)
            .query("async_create:boolean")
            .takes("blueprint_id!, inputs:object, display_name, labels:array, visibility, require_approval:boolean, rollback_on_failure:boolean, skip_plugins_validation:boolean, runtime_only_evaluation:boolean")
            .gives(DEPLOYMENT)
            .status(StatusCode::CREATED),
        route(Method::DELETE, "/deployments/{id}", Role::Operator, "Delete a deployment; its state history is kept", delete)
            .query("force:boolean, delete_logs:boolean, recursive:boolean")
            .status(StatusCode::NO_CONTENT),
        route(Method::GET, "/deployments/{id}/outputs", Role::Viewer, "The outputs as they are now", |call| {
            evaluated(call, "outputs", |topology| &topology.outputs)
        })
        .gives("deployment_id, outputs:object, error"),
        route(Method::GET, "/deployments/{id}/capabilities", Role::Viewer, "The capabilities as they are now", |call| {
            evaluated(call, "capabilities", |topology| &topology.capabilities)
        })
        .gives("deployment_id, capabilities:object, error"),
    ]
}

fn list(call: &Call) -> Answer {
    let (mut all, reveal) = (call.manager.deployments().list()?, call.reveal()?);
    if let Some(part) = call.parameter("_search_name").map(str::to_lowercase) {
        all.retain(|stored| stored.details.display_name.to_lowercase().contains(&part));
    }
    let needs_plan = listing::needs_any(call, FROM_THE_PLAN);
    listing::list(call, all, brief, |stored| {
        if needs_plan { in_full(call, stored, reveal) } else { row(call, stored) }
    })
}

fn get(call: &Call) -> Answer {
    refuse_flag(call, "include_workdir", "leave it out; a Module's state is under /deployments/ID/states")?;
    listing::object(
        call,
        in_full(call, &call.manager.deployments().get(call.segment("id"))?, call.reveal()?)?,
    )
}

fn create(call: &Call) -> Answer {
    common::refuse_runtime_only_evaluation(call)?;
    let new = NewDeployment {
        id: NewId::Given(call.segment("id").to_owned()),
        inputs: arguments(&call.json["inputs"]),
        // `cfy` sends the id when it is given no name, which must not hide the blueprint's `display_name`.
        display_name: call.text("display_name").filter(|name| name != call.segment("id")),
        labels: common::read_labels(&call.json["labels"])?,
        visibility: common::visibility_or_usual(call.json["visibility"].as_str())?,
        require_approval: call.flag("require_approval")?,
        rollback_on_failure: call.flag("rollback_on_failure")?,
    };
    let (blueprint_id, reveal) = (call.text("blueprint_id").unwrap_or_default(), call.reveal()?);
    listing::object(call, in_full(call, &call.manager.deployments().create(&blueprint_id, &new)?, reveal)?)
}

fn delete(call: &Call) -> Answer {
    refuse_flag(call, "recursive", "delete each deployment by itself, those that use others first")?;
    call.manager.deployments().delete(call.segment("id"), call.flag("force")?, call.flag("delete_logs")?)?;
    reply::nothing()
}

/// One that cannot be evaluated is null, and `error` says why.
fn evaluated(call: &Call, key: &str, section: fn(&Topology) -> &IndexMap<String, Output>) -> Answer {
    let (id, reveal) = (call.segment("id"), call.reveal()?);
    let Values { entries, problems } = call.manager.deployments().values(id, section)?;
    let values: Json =
        entries.into_iter().map(|(name, output)| (name, output.value.to_json(reveal))).collect();
    let reply =
        json!({"deployment_id": id, key: values, "error": problems.err().map(|error| error.to_string())});
    listing::object(call, guarded(call, reply, &["error"]))
}

/// What needs no more than the deployment's own row.
fn brief(StoredDeployment { id, blueprint_id, details, created_at, .. }: &StoredDeployment) -> Json {
    json!({
        "id": id,
        "display_name": details.display_name,
        "blueprint_id": blueprint_id,
        "created_at": time(*created_at),
        "created_by": details.created_by,
    })
}

fn row(call: &Call, stored: &StoredDeployment) -> Answer<Json> {
    Ok(extended(
        deployments::row(&call.manager, stored)?,
        json!({"labels": common::labels(&stored.details.labels)}),
    ))
}

fn in_full(call: &Call, stored: &StoredDeployment, reveal: Reveal) -> Answer<Json> {
    let deployment = call.manager.deployments().load(stored)?;
    let topology = &deployment.topology;
    let workflows = topology.workflows.iter().map(|(name, workflow)| {
        let parameters = workflows::parameters(&workflow.parameters, reveal);
        extended(workflows::row(&deployment, name, workflow), json!({"parameters": parameters}))
    });
    let more = json!({
        "description": topology.description,
        "inputs": topology.inputs.plain(reveal),
        "workflows": workflows.collect::<Json>(),
        "outputs": as_written(&topology.outputs, reveal),
        "capabilities": as_written(&topology.capabilities, reveal),
    });
    Ok(extended(row(call, stored)?, more))
}

fn as_written(section: &IndexMap<String, Output>, reveal: Reveal) -> Json {
    let entry = |Output { value, description }: &Output| match description {
        Some(description) => json!({"value": value.plain(reveal), "description": description}),
        None => json!({"value": value.plain(reveal)}),
    };
    section.iter().map(|(name, output)| (name.clone(), entry(output))).collect()
}
