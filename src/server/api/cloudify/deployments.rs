//! Deployments, with their inputs, workflows, outputs and capabilities.

use axum::http::Method;
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::common::{self, refuse_flag};
use crate::api::deployments::{
    CreateDeployment, CreateOptions, Definition, DeleteDeployment, Evaluated, FindDeployments, ReadDeployment,
};
use crate::api::labels::{LabelRule, SearchDeployments, SetLabels};
use crate::api::{self, Label, Time};
use crate::blueprint::{Output, Topology};
use crate::manager::{Approval, NewDeployment, NewId, StoredDeployment, Values};
use crate::model::Role;
use crate::server::api::listing::List;
use crate::server::api::request::arguments;
use crate::server::api::{get, listing, route};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;

type Deployment = api::deployments::Deployment<Vec<Label>>;

const OF_THE_DEFINITION: [&str; 5] = ["description", "inputs", "workflows", "outputs", "capabilities"];

pub fn routes() -> Vec<Route> {
    let of_one = |method, summary| route(method, "/deployments/{id}", Role::Operator, summary);
    vec![
        get("/deployments", "List deployments; what needs the blueprint comes only if `_include` names it")
            .lists(|call| list(call, &[]))
            .query::<FindDeployments>(),
        route(
            Method::POST,
            "/searches/deployments",
            Role::Viewer,
            "List the deployments whose labels pass some rules",
        )
        .lists(|call| list(call, &call.body::<SearchDeployments>()?.filter_rules))
        .query::<FindDeployments>()
        .takes::<SearchDeployments>(),
        get("/deployments/{id}", "Show a deployment").gives(show).query::<ReadDeployment>(),
        of_one(Method::PUT, "Create a deployment, without installing it")
            .gives(create)
            .query::<CreateOptions>()
            .takes::<CreateDeployment>()
            .creates(),
        of_one(Method::PATCH, "Replace a deployment's labels").gives(set_labels).takes::<SetLabels>(),
        of_one(Method::DELETE, "Delete a deployment; its state history is kept")
            .gives_nothing(delete)
            .query::<DeleteDeployment>(),
        get("/deployments/{id}/outputs", "The outputs as they are now")
            .gives(|call| evaluated(call, |topology| &topology.outputs)),
        get("/deployments/{id}/capabilities", "The capabilities as they are now").gives(|call| {
            let evaluated = evaluated(call, |topology| &topology.capabilities)?;
            Ok(Evaluated { capabilities: evaluated.outputs, outputs: None, ..evaluated })
        }),
    ]
}

fn list(call: &Call, rules: &[LabelRule]) -> Answer<List<Deployment>> {
    let mut all = call.manager.deployments().labelled(rules)?;
    if let Some(part) = call.query::<FindDeployments>()?._search_name {
        all.retain(|stored| stored.details.display_name.to_lowercase().contains(&part.to_lowercase()));
    }
    let needs_definition = listing::needs_any(call, &OF_THE_DEFINITION)?;
    listing::list(call, all, cheap_keys, |stored| described(call, stored, needs_definition))
}

fn show(call: &Call) -> Answer<Deployment> {
    let help = "leave it out; a Module's state is under /deployments/ID/states";
    refuse_flag(call.query::<ReadDeployment>()?.include_workdir, "include_workdir", help)?;
    described(call, &call.manager.deployments().get(call.segment("id"))?, true)
}

fn create(call: &Call) -> Answer<Deployment> {
    let request: CreateDeployment = call.body()?;
    common::refuse_runtime_only_evaluation(request.runtime_only_evaluation)?;
    let new = NewDeployment {
        id: NewId::Given(call.segment("id").to_owned()),
        inputs: arguments(request.inputs),
        // `cfy` sends the id when it is given no name, which must not hide the blueprint's `display_name`.
        display_name: request.display_name.filter(|name| name != call.segment("id")),
        labels: common::read_labels(&request.labels)?,
        visibility: common::visibility_or_usual(request.visibility.as_deref())?,
        approval: Approval::new(request.require_approval, request.separate_approver),
        rollback_on_failure: request.rollback_on_failure,
    };
    described(call, &call.manager.deployments().create(&request.blueprint_id, &new)?, true)
}

fn set_labels(call: &Call) -> Answer<Deployment> {
    let labels = common::read_labels(&call.body::<SetLabels>()?.labels)?;
    described(call, &call.manager.deployments().replace_labels(call.segment("id"), labels)?, true)
}

fn delete(call: &Call) -> Answer<()> {
    let DeleteDeployment { force, delete_logs, recursive } = call.query()?;
    refuse_flag(recursive, "recursive", "delete each deployment by itself, those that use others first")?;
    Ok(call.manager.deployments().delete(call.segment("id"), force, delete_logs)?)
}

fn evaluated(call: &Call, section: fn(&Topology) -> &IndexMap<String, Output>) -> Answer<Evaluated> {
    let (id, reveal) = (call.segment("id"), call.reveal()?);
    let Values { entries, problems } = call.manager.deployments().values(id, section)?;
    let values = entries.into_iter().map(|(name, output)| (name, output.value.to_json(reveal))).collect();
    let error = problems.err().map(|error| call.readable(&error.to_string()));
    Ok(Evaluated { deployment_id: id.to_owned(), outputs: Some(values), capabilities: None, error })
}

/// The keys that need no more than the deployment's own row.
fn cheap_keys(StoredDeployment { id, blueprint_id, details, created_at, .. }: &StoredDeployment) -> Json {
    json!({
        "id": id,
        "display_name": details.display_name,
        "blueprint_id": blueprint_id,
        "created_at": Time(*created_at),
        "created_by": details.created_by,
    })
}

fn described(call: &Call, stored: &StoredDeployment, with_definition: bool) -> Answer<Deployment> {
    let (deployments, reveal) = (call.manager.deployments(), call.reveal()?);
    let loaded = with_definition.then(|| deployments.load(stored)).transpose()?;
    let definition = loaded.map(|deployment| Definition::new(&deployment, reveal));
    Ok(Deployment { definition, ..deployments.describe(stored, Label::list)? })
}
