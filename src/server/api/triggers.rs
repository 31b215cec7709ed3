//! Triggers, and the route that a git host posts its pushes to.

use axum::http::{Method, StatusCode};
use ring::hmac;
use serde_json::{Value as Json, json};

use super::request::arguments;
use super::{listing, route};
use crate::manager::{Delivery, NewTrigger, Start};
use crate::model::Role;
use crate::server::call::{Call, last};
use crate::server::gate;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::{Access, Route};
use crate::store::Trigger;
use crate::view::{access, extended};

/// A push lists its commits with their files, and the sender is not known until all of it is read.
const LARGEST_PUSH: usize = 5 << 20;

/// The headers in which GitLab names an event. The first two stay the same when it is sent again by hand.
const EVENT_IDS: [&str; 3] = ["idempotency-key", "webhook-id", "x-gitlab-event-uuid"];

pub fn routes() -> Vec<Route> {
    let push = route(
        Method::POST,
        "/triggers/{name}/push",
        Role::Operator,
        "A git host's push, signed with the trigger's secret",
        push,
    )
    .takes_bytes("application/json", LARGEST_PUSH)
    .gives("started:boolean, message")
    .status(StatusCode::ACCEPTED);
    vec![
        route(Method::GET, "/triggers", Role::Viewer, "List triggers, without their secrets", |call| {
            listing::rows(call, call.manager.triggers().list()?.iter().map(access::trigger))
        })
        .lists("name, deployment_id, workflow_id, parameters:object, branch, path, created_by, created_at"),
        route(Method::POST, "/triggers", Role::Admin, "Create a trigger; only this reply has its secret", create)
            .takes("name!, deployment_id!, workflow_id!, parameters:object, branch")
            .gives("name, deployment_id, workflow_id, parameters:object, branch, path, secret, created_by, created_at")
            .status(StatusCode::CREATED),
        route(Method::DELETE, "/triggers/{name}", Role::Admin, "Delete a trigger", |call| {
            call.manager.triggers().delete(call.segment("name"))?;
            reply::nothing()
        })
        .status(StatusCode::NO_CONTENT),
        Route { access: Access::Signed, ..push },
    ]
}

fn create(call: &Call) -> Answer {
    let text = |key| call.text(key).unwrap_or_default();
    let trigger = call.manager.triggers().create(NewTrigger {
        name: text("name"),
        deployment_id: text("deployment_id"),
        start: Start {
            workflow_id: text("workflow_id"),
            parameters: arguments(&call.json["parameters"]),
            ..Start::default()
        },
        branch: call.text("branch"),
    })?;
    listing::object(call, extended(access::trigger(&trigger), json!({"secret": trigger.secret})))
}

/// Only what is signed decides. A trigger that is not there looks like a wrong signature.
fn push(call: &Call) -> Answer {
    let trigger =
        call.manager.triggers().find(call.segment("name"))?.filter(|trigger| is_signed(call, trigger));
    let trigger = trigger.ok_or_else(|| {
        let refusal = Failure::unauthorized(
            "this needs the trigger's signature in `X-Hub-Signature-256`, or its secret in `X-Gitlab-Token`",
        );
        gate::failed_login(
            &call.server,
            call.peer,
            &call.headers,
            "a push is not signed by its trigger",
            refusal,
        )
    })?;
    // GitHub sends a form unless it is told otherwise.
    let as_form = || serde_json::from_str(last(&call.form(), "payload")?).ok();
    let push: Json = (serde_json::from_slice(&call.body).ok().or_else(as_form))
        .ok_or_else(|| Failure::bad_request("the body must be JSON, or a form with JSON in `payload`"))?;
    let is_deletion = push["after"].as_str().is_some_and(|commit| commit.bytes().all(|digit| digit == b'0'));
    let skipped = match (push["ref"].as_str().filter(|name| name.starts_with("refs/")), &trigger.branch) {
        (None, _) => Some("it is no push".to_owned()),
        _ if is_deletion => Some("the push deletes its branch".to_owned()),
        (Some(pushed), Some(branch)) if pushed != format!("refs/heads/{branch}") => {
            Some(format!("it is no push to `{branch}`"))
        }
        _ => call
            .manager
            .triggers()
            .fire(&trigger, &call.body, delivery(call, &trigger))?
            .is_none()
            .then(|| "this push has been delivered before".to_owned()),
    };
    let started =
        || format!("`{}` runs on `{}` as soon as that is free", trigger.workflow_id, trigger.deployment_id);
    listing::object(call, json!({"started": skipped.is_none(), "message": skipped.unwrap_or_else(started)}))
}

fn is_signed(call: &Call, Trigger { secret, .. }: &Trigger) -> bool {
    let signature =
        call.header("x-hub-signature-256").and_then(|text| hex::decode(text.strip_prefix("sha256=")?).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    signature.is_some_and(|signature| hmac::verify(&key, &call.body, &signature).is_ok())
        || has_token(call, secret)
}

fn has_token(call: &Call, secret: &str) -> bool {
    call.header("x-gitlab-token").is_some_and(|given| gate::is_same(given, secret))
}

/// A signature covers no header, so whoever has seen a signed push could send it again under any name.
fn delivery<'a>(call: &'a Call, trigger: &Trigger) -> Delivery<'a> {
    if !has_token(call, &trigger.secret) {
        return Delivery::Signed;
    }
    let id = EVENT_IDS.iter().find_map(|name| call.header(name).filter(|id| !id.is_empty()));
    id.map_or(Delivery::Unnamed, Delivery::Named)
}
