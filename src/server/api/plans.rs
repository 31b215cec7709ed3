//! Plans: making, reading, deciding on and applying them.

use axum::http::{Method, StatusCode};
use serde_json::json;

use super::cloudify::executions::{EXECUTION, launched};
use super::request::{arguments, start};
use super::{listing, route};
use crate::manager::{NewBlueprint, PlanOf, PlanVerdict, UpdateRequest};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;
use crate::view::{plan, read_pair};

const PLAN: &str = "id, deployment_id, status, workflow_id, blueprint_id, add:integer, change:integer, destroy:integer, \
    move:integer, import:integer, forget:integer, invoke:integer, \
    nodes:array, inputs:array, settings:array, notes:array, follows, followed_by, stale_because:array, planned_by, execution_id, created_by, created_at, \
    allow_protected_by:array, approvals:array, approved_by, approved_at, rejected_by, rejected_at, comment";

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/plans", Role::Viewer, "List plans", list).query("deployment_id").lists(PLAN),
        route(Method::POST, "/plans", Role::Operator, "Start making a plan; its `planned_by` will be this execution", make)
            .takes("deployment_id!, inputs:object, blueprint_id, destroy:boolean, targets:array, replace:array, install_first:boolean, force:boolean, allow_protected:boolean")
            .gives(EXECUTION)
            .status(StatusCode::CREATED),
        route(Method::GET, "/plans/{id}", Role::Viewer, "Show a plan", |call| {
            listing::object(call, plan::to_json(&call.manager.plans().get(call.segment("id"))?, call.reveal()?))
        })
        .gives(PLAN),
        route(Method::GET, "/plans/{id}/diff", Role::Viewer, "What a plan changes, as lines that start with `+`, `-`, `!` or a space", diff)
            .lists("name, lines:array"),
        route(Method::GET, "/plans/{id}/nodes/{node}", Role::Operator, "The engine's own plan of a node, masked", of_engine)
            .query("_reveal:boolean")
            .gives_bytes("application/json"),
        route(Method::POST, "/plans/{id}/approve", Role::Operator, "Approve a plan", |call| decide(call, PlanVerdict::Approve))
            .takes("comment")
            .gives(PLAN),
        route(Method::POST, "/plans/{id}/reject", Role::Operator, "Reject a plan", |call| decide(call, PlanVerdict::Reject))
            .takes("comment")
            .gives(PLAN),
        route(Method::POST, "/plans/{id}/apply", Role::Operator, "Start applying a plan", |call| {
            launched(call, call.manager.plans().start_apply(call.segment("id"), &start(call)?)?)
        })
        .takes("force:boolean, allow_protected:boolean, rollback_on_failure:boolean")
        .gives(EXECUTION)
        .status(StatusCode::CREATED),
    ]
}

fn list(call: &Call) -> Answer {
    let reveal = call.reveal()?;
    let plans = listing::of_named_deployments(call, |id| call.manager.plans().list(id))?;
    listing::rows(call, plans.iter().map(|own| plan::to_json(own, reveal)))
}

fn make(call: &Call) -> Answer {
    let update = UpdateRequest {
        blueprint: call.text("blueprint_id").map(NewBlueprint::Stored),
        inputs: arguments(&call.json["inputs"]),
        install_first: call.flag("install_first")?,
        installs_all: true,
        ..UpdateRequest::default()
    };
    let (destroys, replace) = (call.flag("destroy")?, addresses(call, "replace")?);
    if destroys
        && (update.blueprint.is_some()
            || !update.inputs.is_empty()
            || update.install_first
            || !replace.is_empty())
    {
        return Err(Failure::bad_request(
            "`destroy` goes with no `inputs`, `blueprint_id`, `replace` or `install_first`",
        ));
    }
    let of = PlanOf { update: (!destroys).then_some(update), targets: addresses(call, "targets")?, replace };
    let deployment = call.manager.deployments().get(&call.text("deployment_id").unwrap_or_default())?;
    launched(call, call.manager.changes().start_plan(&deployment, &of, &start(call)?)?)
}

fn addresses(call: &Call, key: &str) -> Answer<Vec<(String, String)>> {
    let wrong = || {
        Failure::bad_request(format!("each of `{key}` must be NODE:ADDRESS, such as `network:aws_vpc.main`"))
    };
    let items = call.json[key].as_array().into_iter().flatten();
    items.map(|item| item.as_str().and_then(read_pair).ok_or_else(wrong)).collect()
}

fn diff(call: &Call) -> Answer {
    let view =
        plan::view(&call.manager, &call.manager.plans().get(call.segment("id"))?, None, call.reveal()?)?;
    listing::rows(call, view.diffs.iter().map(|(name, lines)| json!({"name": name, "lines": lines})))
}

fn of_engine(call: &Call) -> Answer {
    let plan = call.manager.plans().get(call.segment("id"))?;
    let document =
        call.manager.plans().engine_plan(call.manager.plans().node(&plan, call.segment("node"))?)?;
    reply::json(&document.plain(call.reveal()?))
}

fn decide(call: &Call, verdict: PlanVerdict) -> Answer {
    let reveal = call.reveal()?;
    listing::object(
        call,
        plan::to_json(
            &call.manager.plans().decide(call.segment("id"), verdict, call.text("comment"))?,
            reveal,
        ),
    )
}
