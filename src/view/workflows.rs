//! Workflows, and the declarations of parameters and inputs.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::blueprint::{Parameter, Workflow};
use crate::executor::Deployment;
use crate::model::Reveal;
use crate::workflow;

pub fn row(deployment: &Deployment, name: &str, workflow: &Workflow) -> Json {
    json!({
        "name": name,
        "blueprint_id": deployment.stored.blueprint_id,
        "deployment_id": deployment.stored.id,
        "availability_rules": workflow.availability_rules.as_ref().map(|rules| rules.to_json(Reveal::No)),
        "is_available": workflow::check_available(workflow, deployment.subject()).is_ok(),
    })
}

pub fn parameters(declared: &IndexMap<String, Parameter>, reveal: Reveal) -> Json {
    declared.iter().map(|(name, declared)| (name.clone(), parameter(declared, reveal))).collect()
}

/// Only the keys that were declared, since a missing `default` is how `cfy` marks a mandatory one.
fn parameter(declared: &Parameter, reveal: Reveal) -> Json {
    let entries = [
        ("type", declared.type_name.as_deref().map(Json::from)),
        ("default", declared.default.as_ref().map(|default| default.to_json(reveal))),
        ("description", declared.description.as_deref().map(Json::from)),
    ];
    Json::Object(entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect())
}
