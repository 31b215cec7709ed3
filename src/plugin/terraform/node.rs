//! What the rest of kedge needs to know of a Terraform node, without running it.

use super::module::{output_secrets, timeout};
use super::{ENGINE_TYPE, MODULE_TYPE};
use crate::blueprint::Node;
use crate::model::Map;
use crate::plugin::fields::Fields;

pub const RUN_ON_HOST: &str = "cloudify.relationships.terraform.run_on_host";

/// Whether it only provides the program that other nodes run on.
pub fn is_engine(node: &Node) -> bool {
    node.is_a(ENGINE_TYPE)
}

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
