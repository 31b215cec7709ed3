//! Node instances, and their runtime properties.

use axum::http::Method;

use super::common::refuse_evaluation;
use crate::api::lists::OfDeployments;
use crate::api::nodes::{InstanceSummary, NodeInstance, OverwriteInstance, ReadInstance, UpdateInstance};
use crate::model::Role;
use crate::server::api::listing::List;
use crate::server::api::{get, listing, route};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;

/// `cfy` sends all the properties back, a Module's source and state among them.
const LARGEST_PROPERTIES: usize = 64 << 20;

pub fn routes() -> Vec<Route> {
    let summary = "Replace the runtime properties; a value that comes back masked stays as it is";
    let update = route(Method::PATCH, "/node-instances/{id}", Role::Operator, summary).gives(update);
    vec![
        get("/node-instances", "List node instances").lists(list).query::<OfDeployments>(),
        get("/node-instances/{id}", "Show a node instance").gives(show).query::<ReadInstance>(),
        Route { largest_body: LARGEST_PROPERTIES, ..update }
            .query::<OverwriteInstance>()
            .takes::<UpdateInstance>(),
    ]
}

fn list(call: &Call) -> Answer<List<NodeInstance>> {
    let (instances, reveal) = (call.manager.instances(), call.reveal()?);
    let all = listing::of_named_deployments(call, |id| instances.list(id, None))?;
    let brief = |(deployment, instance): &(_, _)| InstanceSummary::new(deployment, instance);
    listing::list(call, all, brief, |own| Ok(instances.describe(own, true, reveal)?))
}

fn show(call: &Call) -> Answer<NodeInstance> {
    refuse_evaluation(call.query::<ReadInstance>()?._evaluate_functions)?;
    let instances = call.manager.instances();
    Ok(instances.describe(&instances.get(call.segment("id"))?, true, call.reveal()?)?)
}

fn update(call: &Call) -> Answer<NodeInstance> {
    let (UpdateInstance { runtime_properties, version }, OverwriteInstance { force }) =
        (call.body()?, call.query()?);
    if version.is_none() && !force {
        return Err(Failure::bad_request("send the `version` that you have read, or `force=true`"));
    }
    let read_at = version.filter(|_| !force);
    call.manager.instances().replace_runtime_properties(call.segment("id"), &runtime_properties, read_at)?;
    show(call)
}
