//! What the rest of kedge needs to know of a Terraform node, without running it.

use super::module::{output_secrets, timeout};
use super::{ENGINE_TYPE, MODULE_TYPE};
use crate::blueprint::Node;
use crate::model::Map;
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
