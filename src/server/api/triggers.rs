//! Triggers, and the route that a git host posts its pushes to.

use axum::http::{Method, StatusCode};
use ring::hmac;
use serde_json::Value as Json;

use super::request::arguments;
use super::{get, listing, post, route};
use crate::api::access::{self, CreateTrigger, CreatedTrigger, PushResult};
use crate::manager::{Delivery, NewPullRequests, NewTrigger, Start, Trigger};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::call::last;
use crate::server::gate;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Access;
use crate::server::route::Route;

/// A push lists its commits with their files, and the sender is not known until all of it is read.
const LARGEST_PUSH: usize = 5 << 20;

/// The headers in which GitLab names an event. The first two stay the same when it is sent again by hand.
const EVENT_IDS: [&str; 3] = ["idempotency-key", "webhook-id", "x-gitlab-event-uuid"];

pub fn routes() -> Vec<Route> {
    let push = post("/triggers/{name}/push", "A git host's push, signed with the trigger's secret")
        .gives(push)
        .takes_bytes("application/json", LARGEST_PUSH)
        .status(StatusCode::ACCEPTED);
    vec![
        get("/triggers", "List triggers, without their secrets")
            .lists::<access::Trigger>(|call| listing::rows(call, call.manager.triggers().describe_all()?)),
        route(Method::POST, "/triggers", Role::Admin, "Create a trigger; only this reply has its secret")
            .gives(create)
            .takes::<CreateTrigger>()
            .creates(),
        route(Method::DELETE, "/triggers/{name}", Role::Admin, "Delete a trigger")
            .gives_nothing(|call| Ok(call.manager.triggers().delete(call.segment("name"))?)),
        Route { access: Access::Signed, ..push },
    ]
}

fn create(call: &Call) -> Answer<CreatedTrigger> {
    let given: CreateTrigger = call.body()?;
    let CreateTrigger {
        name,
        deployment_id,
        workflow_id,
        branch,
        forge,
        repo,
        api_url,
        path,
        token_secret,
        ..
    } = given;
    let has_settings =
        api_url.is_some() || [&forge, &repo, &path, &token_secret].iter().any(|own| !own.is_empty());
    if !given.pull_requests && (has_settings || workflow_id.is_empty()) {
        return Err(Failure::bad_request(
            "a trigger needs either a `workflow_id`, or `pull_requests` with its keys",
        ));
    }
    let pull_requests =
        given.pull_requests.then_some(NewPullRequests { forge, repo, api_url, path, token_secret });
    let start = Start { workflow_id, parameters: arguments(given.parameters), ..Start::default() };
    let trigger =
        call.manager.triggers().create(NewTrigger { name, deployment_id, start, branch, pull_requests })?;
    Ok(CreatedTrigger { secret: trigger.secret.clone(), trigger: call.manager.triggers().describe(trigger)? })
}

/// Only what is signed decides. A trigger that is not there looks like a wrong signature.
fn push(call: &Call) -> Answer<PushResult> {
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
    if trigger.pull_requests.is_some() {
        call.manager.triggers().wake(&trigger)?;
        return Ok(PushResult {
            started: true,
            message: "the repository's pull requests are being read".to_owned(),
        });
    }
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
    Ok(PushResult { started: skipped.is_none(), message: skipped.unwrap_or_else(started) })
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
