//! Blueprints.

use axum::http::header::CONTENT_DISPOSITION;
use axum::http::{HeaderValue, Method};

use super::upload;
use crate::api::blueprints::{BlueprintResource, Declaration, DeleteBlueprint, Usage};
use crate::manager::StoredBlueprint;
use crate::model::Role;
use crate::server::api::listing::List;
use crate::server::api::{get, listing, route};
use crate::server::call::Call;
use crate::server::reply::{self, Answer};
use crate::server::route::Route;

const ARCHIVE: &str = "application/gzip";

pub fn routes() -> Vec<Route> {
    let of_operator = |method, path, summary| route(method, path, Role::Operator, summary);
    vec![
        get("/blueprints", "List blueprints; `plan` comes only if `_include` names it").lists(list),
        get("/blueprints/{id}", "Show a blueprint")
            .gives(|call| with_usage(call, &call.manager.blueprints().get(call.segment("id"))?)),
        of_operator(Method::PUT, "/blueprints/{id}", "Check and store `blueprint_archive`, with `params`")
            .gives(store)
            .takes_bytes(upload::MEDIA_TYPE, upload::LARGEST)
            .creates(),
        of_operator(Method::PUT, "/blueprints/{id}/validate", "Check as an upload does, and store nothing")
            .gives_nothing(validate)
            .takes_bytes(upload::MEDIA_TYPE, upload::LARGEST),
        of_operator(Method::GET, "/blueprints/{id}/archive", "A blueprint's files, as a tar.gz")
            .gives_bytes(ARCHIVE, download),
        of_operator(Method::DELETE, "/blueprints/{id}", "Delete a blueprint that no deployment uses")
            .gives_nothing(|call| Ok(call.manager.blueprints().delete(call.segment("id"))?))
            .query::<DeleteBlueprint>(),
    ]
}

fn list(call: &Call) -> Answer<List<BlueprintResource>> {
    let (needs_usage, brief) =
        (listing::needs_any(call, &["plan"])?, |stored: &_| BlueprintResource::new(stored, None));
    listing::list(call, call.manager.blueprints().list()?, brief, |stored| {
        if needs_usage { with_usage(call, stored) } else { Ok(brief(stored)) }
    })
}

fn store(call: &Call) -> Answer<BlueprintResource> {
    let (upload, archive) = upload::read(call)?;
    with_usage(call, &call.manager.blueprints().upload_received(&upload, archive.as_deref())?)
}

fn validate(call: &Call) -> Answer<()> {
    let (upload, archive) = upload::read(call)?;
    call.manager.blueprints().validate_received(&upload, archive.as_deref())?;
    Ok(())
}

fn download(call: &Call) -> Answer {
    let id = call.segment("id");
    let mut response = reply::bytes(ARCHIVE, call.manager.blueprints().download(id)?)?;
    let name = HeaderValue::try_from(format!("attachment; filename={id}.tar.gz"));
    response.headers_mut().extend(name.ok().map(|name| (CONTENT_DISPOSITION, name)));
    Ok(response)
}

fn with_usage(call: &Call, stored: &StoredBlueprint) -> Answer<BlueprintResource> {
    let (blueprint, reveal) = (call.manager.blueprints().load(stored)?, call.reveal()?);
    let (description, metadata) =
        (stored.details.description.clone(), stored.details.metadata.to_json(reveal));
    let inputs = Declaration::of_each(blueprint.inputs(), reveal);
    Ok(BlueprintResource::new(stored, Some(Usage { description, metadata, inputs })))
}
