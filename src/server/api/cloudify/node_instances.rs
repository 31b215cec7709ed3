//! Node instances, and their runtime properties.

use axum::http::Method;
use serde_json::json;

use super::common::{guarded, refuse_evaluation};
use crate::manager::properties_version;
use crate::model::{Instance, Map, Reveal, Role, WITHHELD};
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;
use crate::store::StoredDeployment;
use crate::view::nodes::instance_row;
use crate::view::{Row, extended};

const INSTANCE: &str = "id, deployment_id, host_id, node_id, index:integer, state, removed:boolean, version:integer, \
    runtime_properties:object, system_properties:object, visibility, tenant_name, created_by";
/// `cfy` sends all the properties back, a Module's source and state among them.
const LARGEST_PROPERTIES: usize = 64 << 20;

pub fn routes() -> Vec<Route> {
    let update = route(
        Method::PATCH,
        "/node-instances/{id}",
        Role::Operator,
        "Replace the runtime properties; a value that comes back masked stays as it is",
        update,
    );
    vec![
        route(Method::GET, "/node-instances", Role::Viewer, "List node instances", list)
            .query("deployment_id")
            .lists(INSTANCE),
        route(Method::GET, "/node-instances/{id}", Role::Viewer, "Show a node instance", get)
            .query("_evaluate_functions:boolean")
            .gives(INSTANCE),
        Route { largest_body: LARGEST_PROPERTIES, ..update }
            .query("force:boolean")
            .takes("runtime_properties:object!, version:integer")
            .gives(INSTANCE),
    ]
}

fn list(call: &Call) -> Answer {
    let (all, reveal) =
        (listing::of_named_deployments(call, |id| call.manager.instances().list(id, None))?, call.reveal()?);
    listing::list(
        call,
        all,
        |(deployment, instance)| instance_row(deployment, instance),
        |own| in_full(call, own, reveal),
    )
}

fn get(call: &Call) -> Answer {
    refuse_evaluation(call)?;
    listing::object(call, in_full(call, &call.manager.instances().get(call.segment("id"))?, call.reveal()?)?)
}

fn update(call: &Call) -> Answer {
    let read_at = match call.number("version")? {
        _ if call.flag("force")? => None,
        None => return Err(Failure::bad_request("send the `version` that you have read, or `force=true`")),
        version => version,
    };
    let (id, reveal, none) = (call.segment("id"), call.reveal()?, serde_json::Map::new());
    let sent = call.json["runtime_properties"].as_object().unwrap_or(&none);
    call.manager.instances().replace_runtime_properties(id, sent, read_at)?;
    listing::object(call, in_full(call, &call.manager.instances().get(id)?, reveal)?)
}

fn in_full(
    call: &Call,
    (deployment, instance): &(StoredDeployment, Instance),
    reveal: Reveal,
) -> Answer<Row> {
    // A program would not expect a note in the place of `resources`, so what is withheld whole is left out.
    let properties = call.manager.instances().runtime_properties(deployment, instance)?.into_iter();
    let properties: Map =
        properties.filter(|(_, value)| reveal.placeholder(value) != Some(WITHHELD)).collect();
    let more = json!({
        "version": properties_version(&properties),
        "runtime_properties": null,
        "system_properties": call.manager.instances().system_properties(deployment, instance)?.plain(reveal),
    });
    let details = guarded(call, extended(instance_row(deployment, instance), more), &["system_properties"]);
    Ok(Row::with_large(details, "runtime_properties", properties.into(), reveal))
}
