//! What the rest of kedge needs to know of a Terraform node, without running it.

use super::module::{output_secrets, timeout};
use super::{ENGINE_TYPE, MODULE_TYPE};
use crate::blueprint::{Call, Node};
use crate::model::{Map, Value};
use crate::plugin::fields::Fields;
use crate::source::is_relative_path;

pub const RUN_ON_HOST: &str = "cloudify.relationships.terraform.run_on_host";

/// The types of the engine node and of a Module, for a blueprint that kedge writes.
pub fn types_to_scaffold() -> [&'static str; 2] {
    [ENGINE_TYPE, MODULE_TYPE]
}

/// The source of a Module with these `properties`, if that is a plain path among the blueprint's files.
pub fn local_source<'a>(node: &Node, properties: &'a Map) -> Option<&'a str> {
    let location = properties.get("resource_config")?.get("source")?.get("location")?.as_str()?;
    let is_plain =
        is_relative_path(location) && !["::", "//", "?"].iter().any(|mark| location.contains(mark));
    (is_plain && node.is_a(MODULE_TYPE)).then_some(location)
}

/// The id of the node whose engine runs this one.
pub fn engine_node(node: &Node) -> Option<&str> {
    node.relationships
        .iter()
        .find(|relationship| relationship.is_a(RUN_ON_HOST))
        .map(|host| host.target_id.as_str())
}

/// The keys of the secrets that the node's outputs go to.
pub fn secrets_written(node: &Node) -> Vec<String> {
    let secrets =
        Fields::of(&node.properties).section("resource_config").and_then(|config| output_secrets(&config));
    let secrets = secrets.ok().filter(|_| node.is_a(MODULE_TYPE)).unwrap_or_default();
    secrets.values().filter_map(|key| key.as_str().map(str::to_owned)).collect()
}

/// A Module's `timeout`.
pub fn time_limit(properties: &Map) -> Option<f64> {
    timeout(&Fields::of(properties).section("resource_config").ok()?).ok()?
}

/// Whether a Module's runtime property of this name stays as it is, unless an apply changes something.
pub fn is_made_by_an_apply(name: &str) -> bool {
    ["outputs", "resources", "state"].contains(&name)
}

/// Returns a Module's settings as they are written, each with the variable that it is for. Any other setting comes
/// with its path, and a function that gives all variables with None.
pub fn written_variables(node: &Node) -> Vec<(Option<String>, &Value)> {
    fn entries(value: &Value) -> Option<&Map> {
        value.as_map().filter(|_| Call::of(value).is_none())
    }
    let Some(config) = node.properties.get("resource_config") else { return Vec::new() };
    let Some(settings) = entries(config) else { return vec![(None, config)] };
    let mut all = Vec::new();
    for (name, setting) in settings.iter() {
        match (name.text.as_str(), entries(setting)) {
            ("variables", None) => all.push((None, setting)),
            ("variables" | "environment_variables", Some(each)) => {
                for (name, value) in
                    each.iter().map(|(name, value)| (name.text.trim_start_matches("TF_VAR_"), value))
                {
                    match entries(value) {
                        Some(parts) => all.extend(
                            parts.iter().map(|(key, part)| (Some(format!("{name}.{}", key.text)), part)),
                        ),
                        None => all.push((Some(name.to_owned()), value)),
                    }
                }
            }
            (name, _) => all.push((Some(format!("resource_config.{name}")), setting)),
        }
    }
    all
}
