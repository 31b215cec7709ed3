//! Blueprints.

use axum::http::header::CONTENT_DISPOSITION;
use axum::http::{HeaderValue, Method, StatusCode};
use serde_json::{Value as Json, json};

use super::common::labels;
use super::upload;
use crate::model::Role;
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{self, Answer};
use crate::server::route::{Fields, Route};
use crate::store::StoredBlueprint;
use crate::view::{blueprints, extended, workflows};

const BLUEPRINT: &str = "id, description, main_file_name, state, error, error_traceback, labels:array, \
    upload_execution:object, plan:object, created_at, updated_at, visibility, tenant_name, created_by";
const ARCHIVE: &str = "application/gzip";

pub fn routes() -> Vec<Route> {
    vec![
        route(
            Method::GET,
            "/blueprints",
            Role::Viewer,
            "List blueprints; `plan` comes only if `_include` names it",
            list,
        )
        .lists(BLUEPRINT),
        route(Method::GET, "/blueprints/{id}", Role::Viewer, "Show a blueprint", |call| {
            listing::object(call, with_plan(call, &call.manager.blueprints().get(call.segment("id"))?)?)
        })
        .gives(BLUEPRINT),
        route(
            Method::PUT,
            "/blueprints/{id}",
            Role::Operator,
            "Check and store a blueprint, from the parts `params` and `blueprint_archive`",
            store,
        )
        .takes_bytes(upload::MEDIA_TYPE, upload::LARGEST)
        .gives(BLUEPRINT)
        .status(StatusCode::CREATED),
        route(
            Method::PUT,
            "/blueprints/{id}/validate",
            Role::Operator,
            "Check a blueprint as an upload does, and store nothing",
            validate,
        )
        .takes_bytes(upload::MEDIA_TYPE, upload::LARGEST)
        .status(StatusCode::NO_CONTENT),
        route(
            Method::GET,
            "/blueprints/{id}/archive",
            Role::Operator,
            "A blueprint's files, as a tar.gz",
            download,
        )
        .gives_bytes(ARCHIVE),
        // In Cloudify `force` overrides imports by other blueprints. Here those keep a copy.
        route(
            Method::DELETE,
            "/blueprints/{id}",
            Role::Operator,
            "Delete a blueprint that no deployment uses",
            |call| {
                call.manager.blueprints().delete(call.segment("id"))?;
                reply::nothing()
            },
        )
        .query("force:boolean")
        .status(StatusCode::NO_CONTENT),
    ]
}

fn list(call: &Call) -> Answer {
    let needs_plan = listing::needs_any(call, Fields("plan"));
    listing::list(call, call.manager.blueprints().list()?, row, |stored| {
        if needs_plan { with_plan(call, stored) } else { Ok(row(stored)) }
    })
}

fn store(call: &Call) -> Answer {
    call.reveal()?;
    let (upload, archive) = upload::read(call)?;
    listing::object(
        call,
        with_plan(call, &call.manager.blueprints().upload_received(&upload, archive.as_deref())?)?,
    )
}

fn validate(call: &Call) -> Answer {
    let (upload, archive) = upload::read(call)?;
    call.manager.blueprints().validate_received(&upload, archive.as_deref())?;
    reply::nothing()
}

fn download(call: &Call) -> Answer {
    let id = call.segment("id");
    let mut response = reply::bytes(ARCHIVE, call.manager.blueprints().download(id)?)?;
    let name = HeaderValue::try_from(format!("attachment; filename={id}.tar.gz"));
    response.headers_mut().extend(name.ok().map(|name| (CONTENT_DISPOSITION, name)));
    Ok(response)
}

/// An upload is no execution here, and `cfy` needs the key all the same.
fn row(stored: &StoredBlueprint) -> Json {
    let more = json!({"labels": labels(&stored.details.labels), "error_traceback": null, "upload_execution": {"id": null}});
    extended(blueprints::row(stored), more)
}

/// Of Cloudify's plan, the parts that tell how to use the blueprint.
fn with_plan(call: &Call, stored: &StoredBlueprint) -> Answer<Json> {
    let (blueprint, reveal) = (call.manager.blueprints().load(stored)?, call.reveal()?);
    let plan = json!({
        "description": stored.details.description,
        "metadata": stored.details.metadata.plain(reveal),
        "inputs": workflows::parameters(blueprint.inputs(), reveal),
    });
    Ok(extended(row(stored), json!({"plan": plan})))
}
