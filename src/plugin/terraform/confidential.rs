//! What is confidential about a Module: the runtime properties that are made of its state and source, and the
//! values that it is given for sensitive variables.

use std::collections::HashMap;
use std::path::{Component, Path};

use super::MODULE_TYPE;
use super::config::Declarations;
use super::engine::Flavor;
use super::module::find_module;
use crate::blueprint::{Blueprint, Call, Node};
use crate::model::{Data, Map, Value};
use crate::plugin::Machine;
use crate::source::{Spec, is_relative_path};

const MADE_OF_STATE_OR_SOURCE: [&str; 7] =
    ["terraform_source", "state", "resources", "untracked_resources", "plan", "plain_text_plan", "drifts"];
/// Travels among the runtime properties of an outcome, and is not stored as one.
const SENSITIVE_VARIABLES: &str = "sensitive_variables";

const SECRETS_OF_A_SOURCE: [&str; 3] = ["password", "token", "ssh_key"];
/// The arguments of a backend, and the environment variables, that log in, by how their names end.
const LOGIN_ENDINGS: [&str; 9] = [
    "secret_key",
    "password",
    "token",
    "secret",
    "access_key",
    "conn_str",
    "api_key",
    "encryption_key",
    "private_key_pem",
];

/// Whether an argument of a backend, or an environment variable, logs in.
pub(super) fn is_login(name: &str) -> bool {
    LOGIN_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// Marks the logins of each source, backend and environment in `value`, where they were written in clear.
pub fn mark_credentials(value: &mut Value) {
    let mark = |login: &mut Value| login.secret |= login.as_map().is_none() && !login.is_null();
    let mark_by_name = |settings: &mut Value| {
        let names = settings.as_map().into_iter().flat_map(Map::names).filter(|name| is_login(name));
        for name in names.map(str::to_owned).collect::<Vec<_>>() {
            settings.get_mut(&name).into_iter().for_each(mark);
        }
    };
    if value.get("location").is_some() {
        SECRETS_OF_A_SOURCE.iter().for_each(|key| value.get_mut(key).into_iter().for_each(mark));
    }
    if let Some(backend) = value.get_mut("backend") {
        backend.get_mut("credentials").into_iter().flat_map(Value::children_mut).for_each(mark);
        backend.get_mut("options").into_iter().for_each(mark_by_name);
    }
    for key in ["backend_config", "environment_variables", "env"] {
        value.get_mut(key).into_iter().for_each(mark_by_name);
    }
    value.children_mut().for_each(mark_credentials);
}

/// This is where a state or a source gets its mark, which then goes wherever the value does.
pub fn mark_module_property(name: &str, value: &mut Value) {
    if MADE_OF_STATE_OR_SOURCE.contains(&name) {
        value.restrict();
    }
}

pub fn mark_module_properties(runtime_properties: &mut Map) {
    for name in MADE_OF_STATE_OR_SOURCE {
        runtime_properties.get_mut(name).into_iter().for_each(Value::restrict);
    }
}

/// `is_whole` says that no file of the module has been passed over.
pub fn report_sensitive_variables(names: &[String], is_whole: bool, published: &mut Map) {
    published.insert(SENSITIVE_VARIABLES, serde_json::json!({"names": names, "is_whole": is_whole}));
}

/// Takes out the names of the sensitive variables that an operation has found, and whether those are all.
pub fn take_sensitive_variables(published: &mut Map) -> (Vec<String>, bool) {
    let report = published.remove(SENSITIVE_VARIABLES).unwrap_or_default();
    let names = report.get("names").into_iter().flat_map(Value::children).filter_map(Value::as_str);
    (names.map(str::to_owned).collect(), report.get("is_whole").and_then(Value::as_bool) == Some(true))
}

/// Marks the environment variables among a workflow's parameters, and the variables that are `sensitive`. They may
/// be nested, as in the `operation_kwargs` of `execute_operation`.
pub fn mark_parameters(parameters: &mut Map, sensitive: &[(String, String)]) {
    // A call of `get_secret` holds no more than a name.
    let conceal = |value: &mut Value| value.secret |= !value.is_null() && value.get("get_secret").is_none();
    if let Some(environment) = parameters.get_mut("environment_variables") {
        match environment.as_map().is_some() && Call::of(environment).is_none() {
            true => environment.children_mut().for_each(conceal),
            false => conceal(environment),
        }
    }
    if let Some(variables) = parameters.get_mut("variables") {
        sensitive.iter().for_each(|(_, name)| variables.get_mut(name).into_iter().for_each(conceal));
    }
    for value in parameters.values_mut() {
        if let Data::Map(inner) = &mut value.data {
            mark_parameters(inner, sensitive);
        }
    }
}

/// Returns the node and name of each sensitive variable, for the Modules whose source is in `root`. A source that
/// cannot be read has none: saying why is left to the run that needs it.
pub fn sensitive_variables_in(
    blueprint: &Blueprint,
    root: &Path,
    machine: &Machine,
) -> Vec<(String, String)> {
    let is_module = |node: &&Node| node.is_a(MODULE_TYPE);
    let has_inputs =
        blueprint.outline().nodes.values().filter(is_module).any(|node| source_of(node).is_none());
    let by_default = has_inputs.then(|| blueprint.outline_by_default());
    let (mut read, mut found) = (HashMap::new(), Vec::new());
    for node in by_default.as_ref().unwrap_or(blueprint.outline()).nodes.values().filter(is_module) {
        let Some(source) = source_of(node).filter(|(location, _)| is_relative_path(location)) else {
            continue;
        };
        let names: &Vec<String> = read
            .entry(source)
            .or_insert_with(|| sensitive_variables_at(source, root, machine).unwrap_or_default());
        found.extend(names.iter().map(|name| (node.id.clone(), name.clone())));
    }
    found
}

/// Its `location` and `source_path`, if they are known.
pub(super) fn source_of(node: &Node) -> Option<(&str, &str)> {
    let config = node.properties.get("resource_config")?;
    let source_path =
        config.get("source_path").filter(|path| !path.is_null()).map_or(Some(""), Value::as_str);
    config.get("source")?.get("location")?.as_str().zip(source_path)
}

fn sensitive_variables_at(
    (location, source_path): (&str, &str),
    root: &Path,
    machine: &Machine,
) -> Option<Vec<String>> {
    let path = Path::new(location).join(source_path);
    let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    // A fetch would copy the folder.
    if is_inside && root.join(&path).is_dir() {
        return Declarations::sensitive_variables(&root.join(path), Flavor::OpenTofu).ok();
    }
    let fetched = machine
        .fetcher
        .fetch(&Spec { location: location.to_owned(), ..Spec::default() }, Some(root), &())
        .ok()?;
    let (top, module) = find_module(&fetched, source_path, location).ok()?;
    // Only the original of a copied folder has the child modules that lie beside it.
    Declarations::sensitive_variables(
        &fetched.copy_of.as_ref().unwrap_or(&top).join(module),
        Flavor::OpenTofu,
    )
    .ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{MASK, Reveal};

    #[test]
    fn logins_are_marked_in_backends_and_environments_and_nothing_else_is() {
        let with = |login: &str| {
            json!({
                "backend": {"options": {"bucket": "states", "secret_key": login}},
                "backend_config": {"username": "ci", "password": login},
                "environment_variables": {"AWS_REGION": "eu-west-1", "AWS_SECRET_ACCESS_KEY": login},
                "operation_kwargs": {"tflint_config": {"env": {"GITHUB_TOKEN": login}}},
                "variables": {"token": "judged by its declaration"},
            })
        };
        let mut settings = Value::from(with("hunter2"));
        mark_credentials(&mut settings);
        assert_eq!(settings.to_json(Reveal::No), with(MASK));
    }
}
