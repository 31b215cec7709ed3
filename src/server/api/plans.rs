//! Plans: making, reading, deciding on and applying them.

use axum::http::Method;

use super::cloudify::executions::launched;
use super::listing::List;
use super::request::{arguments, start};
use super::{get, listing, post, route};
use crate::api::executions::ExecutionResource;
use crate::api::lists::OfDeployments;
use crate::api::plans::{ApplyPlan, CreatePlan, Decide, Plan, PlanDiff, Unmask};
use crate::manager::{NewBlueprint, PlanOf, PlanVerdict, StoredPlan, UpdateRequest};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;
use crate::text::plan::Diff;
use crate::text::read_pair;

pub fn routes() -> Vec<Route> {
    vec![
        get("/plans", "List plans").lists(list).query::<OfDeployments>(),
        post("/plans", "Start making a plan; its `planned_by` will be this execution")
            .gives(make)
            .takes::<CreatePlan>()
            .creates(),
        get("/plans/{id}", "Show a plan").gives(|call| Ok(Plan::new(&stored(call)?, call.reveal()?))),
        get("/plans/{id}/diff", "What a plan changes, as lines").lists(diff),
        route(
            Method::GET,
            "/plans/{id}/nodes/{node}",
            Role::Operator,
            "The engine's own plan of a node, masked",
        )
        .gives_bytes("application/json", of_engine)
        .query::<Unmask>(),
        post("/plans/{id}/approve", "Approve a plan")
            .gives(|call| decide(call, PlanVerdict::Approve))
            .takes::<Decide>(),
        post("/plans/{id}/reject", "Reject a plan")
            .gives(|call| decide(call, PlanVerdict::Reject))
            .takes::<Decide>(),
        post("/plans/{id}/apply", "Start applying a plan").gives(apply).takes::<ApplyPlan>().creates(),
    ]
}

fn list(call: &Call) -> Answer<List<Plan>> {
    let reveal = call.reveal()?;
    let plans = listing::of_named_deployments(call, |id| call.manager.plans().list(id))?;
    listing::rows(call, plans.iter().map(|plan| Plan::new(plan, reveal)))
}

fn make(call: &Call) -> Answer<ExecutionResource> {
    let request: CreatePlan = call.body()?;
    let CreatePlan { blueprint_id, inputs, destroy, install_first, .. } = request;
    let (targets, replace) =
        (addresses("targets", &request.targets)?, addresses("replace", &request.replace)?);
    if destroy && (blueprint_id.is_some() || !inputs.is_empty() || install_first || !replace.is_empty()) {
        return Err(Failure::bad_request(
            "`destroy` goes with no `inputs`, `blueprint_id`, `replace` or `install_first`",
        ));
    }
    let update = UpdateRequest {
        blueprint: blueprint_id.map(NewBlueprint::Stored),
        inputs: arguments(inputs),
        install_first,
        installs_all: true,
        ..UpdateRequest::default()
    };
    let of = PlanOf { update: (!destroy).then_some(update), targets, replace };
    let deployment = call.manager.deployments().get(&request.deployment_id)?;
    let how = start(request.force, request.allow_protected, false);
    launched(call, call.manager.changes().start_plan(&deployment, &of, &how)?)
}

fn addresses(key: &str, written: &[String]) -> Answer<Vec<(String, String)>> {
    let wrong = || {
        Failure::bad_request(format!("each of `{key}` must be NODE:ADDRESS, such as `network:aws_vpc.main`"))
    };
    written.iter().map(|item| read_pair(item).ok_or_else(wrong)).collect()
}

fn diff(call: &Call) -> Answer<List<PlanDiff>> {
    let view = call.manager.plans().view(&stored(call)?, None, call.reveal()?)?;
    listing::rows(
        call,
        view.diffs.into_iter().map(|Diff { name, is_preview, lines }| PlanDiff { name, is_preview, lines }),
    )
}

fn of_engine(call: &Call) -> Answer {
    let (plans, plan) = (call.manager.plans(), stored(call)?);
    reply::json(&plans.engine_plan(plans.node(&plan, call.segment("node"))?)?.plain(call.reveal()?))
}

fn decide(call: &Call, verdict: PlanVerdict) -> Answer<Plan> {
    let Decide { comment } = call.body()?;
    Ok(Plan::new(&call.manager.plans().decide(call.segment("id"), verdict, comment)?, call.reveal()?))
}

fn apply(call: &Call) -> Answer<ExecutionResource> {
    let ApplyPlan { force, allow_protected, rollback_on_failure } = call.body()?;
    let how = start(force, allow_protected, rollback_on_failure);
    launched(call, call.manager.plans().start_apply(call.segment("id"), &how)?)
}

fn stored(call: &Call) -> Answer<StoredPlan> {
    Ok(call.manager.plans().get(call.segment("id"))?)
}
