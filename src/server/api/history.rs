//! A deployment's past: drift reports, state versions and revisions, and going back to one.

use axum::http::Method;

use super::cloudify::executions::launched;
use super::listing::List;
use super::request::start;
use super::{get, listing, post, route};
use crate::api::drift::{CheckDrift, DriftReport};
use crate::api::executions::ExecutionResource;
use crate::api::history::{
    DiffStates, PullState, RestoreState, Revision, RollBack, StateChange, StateVersion,
};
use crate::manager::{Start, StateOf, StoredDeployment};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    let of_operator = |path, summary| route(Method::GET, path, Role::Operator, summary);
    vec![
        get("/deployments/{id}/drift", "Each node's latest drift result").gives(latest_report),
        post("/deployments/{id}/drift", "Start a drift check").gives(check).takes::<CheckDrift>().creates(),
        get("/deployments/{id}/drift/history", "List drift reports").lists(reports),
        get("/deployments/{id}/revisions", "List what a rollback can go back to").lists::<Revision>(|call| {
            listing::rows(call, call.manager.changes().revisions(&deployment(call)?)?)
        }),
        post(
            "/deployments/{id}/rollback",
            "Start going back to a revision, or with `preview`, planning that",
        )
        .gives(roll_back)
        .takes::<RollBack>()
        .creates(),
        get("/deployments/{id}/states/{node}", "List the versions of a Module's state")
            .lists::<StateVersion>(|call| {
                listing::rows(call, call.manager.states().history(&state_of(call))?)
            }),
        of_operator("/deployments/{id}/states/{node}/file", "A state file, unmasked; by default the latest")
            .gives_bytes("application/json", pull)
            .query::<PullState>(),
        of_operator("/deployments/{id}/states/{node}/diff", "What differs between two versions")
            .lists(diff)
            .query::<DiffStates>(),
        post("/deployments/{id}/states/{node}/restore", "Start making an earlier version the current one")
            .gives(restore)
            .takes::<RestoreState>()
            .creates(),
    ]
}

fn latest_report(call: &Call) -> Answer<DriftReport> {
    let deployment = deployment(call)?;
    let verdict = call.manager.deployments().status(&deployment)?.drift;
    let (report, verdict) = call.manager.drift().current(&deployment)?.zip(verdict).ok_or_else(|| {
        let id = &deployment.id;
        Failure::not_found(format!("`{id}` is not installed, or its drift has not been checked yet"))
    })?;
    Ok(DriftReport { status: verdict.status.word().to_owned(), ..DriftReport::new(report, call.reveal()?) })
}

fn check(call: &Call) -> Answer<ExecutionResource> {
    let CheckDrift { remediate } = call.body()?;
    launched(call, call.manager.executions().start(&deployment(call)?, &Start::drift_check(remediate))?)
}

fn reports(call: &Call) -> Answer<List<DriftReport>> {
    let (reports, reveal) = (call.manager.drift().history(call.segment("id"))?, call.reveal()?);
    listing::list(call, reports, |_| (), |report| Ok(DriftReport::new(report.clone(), reveal)))
}

fn roll_back(call: &Call) -> Answer<ExecutionResource> {
    let RollBack { to, preview, force, allow_protected } = call.body()?;
    let how = start(force, allow_protected, false);
    launched(call, call.manager.changes().start_rollback(&deployment(call)?, to, preview, &how)?)
}

fn pull(call: &Call) -> Answer {
    let PullState { version } = call.query()?;
    reply::bytes("application/json", call.manager.states().pull(&state_of(call), version)?)
}

fn diff(call: &Call) -> Answer<List<StateChange>> {
    let (DiffStates { from, to }, reveal) = (call.query()?, call.reveal()?);
    let changes = call.manager.states().diff(&state_of(call), from, to)?;
    listing::rows(call, changes.into_iter().map(|change| StateChange::new(change, reveal)))
}

fn restore(call: &Call) -> Answer<ExecutionResource> {
    let RestoreState { version, force } = call.body()?;
    launched(call, call.manager.states().restore(&state_of(call), version, force)?)
}

fn deployment(call: &Call) -> Answer<StoredDeployment> {
    Ok(call.manager.deployments().get(call.segment("id"))?)
}

fn state_of(call: &Call) -> StateOf {
    StateOf {
        deployment_id: call.segment("id").to_owned(),
        node: call.segment("node").to_owned(),
        deleted: None,
    }
}
