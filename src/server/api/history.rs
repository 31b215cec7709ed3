//! A deployment's past: drift reports, state versions and revisions, and going back to one.

use axum::http::{Method, StatusCode};

use super::cloudify::executions::{EXECUTION, launched};
use super::request::start;
use super::{listing, route};
use crate::manager::{Start, StateOf};
use crate::model::{DriftReport, Role};
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Route;
use crate::view::history;

const REPORT: &str = "execution_id, deployment_id, checked_at, status, error, nodes:array, unchecked:array";

pub fn routes() -> Vec<Route> {
    let starting = |route: Route| route.gives(EXECUTION).status(StatusCode::CREATED);
    vec![
        route(Method::GET, "/deployments/{id}/drift", Role::Viewer, "Each node's latest drift result", latest_report)
            .gives(REPORT),
        starting(
            route(Method::POST, "/deployments/{id}/drift", Role::Operator, "Start a drift check", check)
                .takes("remediate:boolean"),
        ),
        route(Method::GET, "/deployments/{id}/drift/history", Role::Viewer, "List drift reports", reports)
            .lists(REPORT),
        route(
            Method::GET,
            "/deployments/{id}/revisions",
            Role::Viewer,
            "List what a rollback can go back to",
            revisions,
        )
        .lists("revision:integer, blueprint_id, created_at, execution_id, current:boolean, note"),
        starting(
            route(
                Method::POST,
                "/deployments/{id}/rollback",
                Role::Operator,
                "Start going back to a revision, or with `preview`, planning that",
                roll_back,
            )
            .takes("to:integer, preview:boolean, force:boolean, allow_protected:boolean"),
        ),
        route(
            Method::GET,
            "/deployments/{id}/states/{node}",
            Role::Viewer,
            "List the versions of a Module's state",
            |call| {
                listing::rows(call, call.manager.states().history(&state_of(call))?.iter().map(history::state))
            },
        )
        .lists("version:integer, serial:integer, lineage, resources:integer, execution_id, created_at, late:boolean"),
        route(
            Method::GET,
            "/deployments/{id}/states/{node}/file",
            Role::Operator,
            "A state file, unmasked; by default the latest",
            |call| {
                reply::bytes(
                    "application/json",
                    call.manager.states().pull(&state_of(call), call.number("version")?)?,
                )
            },
        )
        .query("version:integer")
        .gives_bytes("application/json"),
        route(
            Method::GET,
            "/deployments/{id}/states/{node}/diff",
            Role::Operator,
            "What differs between two versions",
            diff,
        )
        .query("from:integer!, to:integer!")
        .lists("address, change, attributes:array"),
        starting(
            route(
                Method::POST,
                "/deployments/{id}/states/{node}/restore",
                Role::Operator,
                "Start making an earlier version the current one",
                restore,
            )
            .takes("version:integer!, force:boolean"),
        ),
    ]
}

fn latest_report(call: &Call) -> Answer {
    let deployment = call.manager.deployments().get(call.segment("id"))?;
    let verdict = call.manager.deployments().status(&deployment)?.drift;
    let (report, verdict) = call.current_drift(&deployment)?.zip(verdict).ok_or_else(|| {
        Failure::not_found(format!(
            "`{}` is not installed, or its drift has not been checked yet",
            deployment.id
        ))
    })?;
    let mut shown = report.to_json(call.reveal()?);
    shown["status"] = verdict.status.word().into();
    listing::object(call, shown)
}

fn check(call: &Call) -> Answer {
    let deployment = call.manager.deployments().get(call.segment("id"))?;
    launched(
        call,
        call.manager.executions().start(&deployment, &Start::drift_check(call.flag("remediate")?))?,
    )
}

fn reports(call: &Call) -> Answer {
    let reveal = call.reveal()?;
    let row = |report: &DriftReport| report.to_json(reveal);
    listing::list(call, call.drift_history(call.segment("id"))?, row, |report| Ok(row(report)))
}

fn revisions(call: &Call) -> Answer {
    let (revisions, position) =
        call.manager.changes().revisions(&call.manager.deployments().get(call.segment("id"))?)?;
    listing::rows(call, revisions.iter().map(|revision| history::revision(revision, position)))
}

fn roll_back(call: &Call) -> Answer {
    let deployment = call.manager.deployments().get(call.segment("id"))?;
    launched(
        call,
        call.manager.changes().start_rollback(
            &deployment,
            call.number("to")?,
            call.flag("preview")?,
            &start(call)?,
        )?,
    )
}

fn diff(call: &Call) -> Answer {
    let (from, to, reveal) =
        (call.number("from")?.unwrap_or(0), call.number("to")?.unwrap_or(0), call.reveal()?);
    let changes = call.manager.states().diff(&state_of(call), from, to)?;
    listing::rows(call, changes.iter().map(|change| history::change(change, reveal)))
}

fn restore(call: &Call) -> Answer {
    let version = call.number("version")?.unwrap_or(0);
    launched(call, call.manager.states().restore(&state_of(call), version, call.flag("force")?)?)
}

fn state_of(call: &Call) -> StateOf {
    StateOf {
        deployment_id: call.segment("id").to_owned(),
        node: call.segment("node").to_owned(),
        deleted: None,
    }
}
