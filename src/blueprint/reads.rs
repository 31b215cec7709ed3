//! Where a topology holds functions, and what they read from beyond the deployment.

use indexmap::IndexMap;

use super::functions::{Function, any_call};
use super::topology::{DeploymentSettings, Topology};
use crate::model::{Reveal, Span, Value};

/// Every value of a topology in which functions are evaluated.
pub fn values(topology: &Topology) -> impl Iterator<Item = &Value> {
    let of_nodes = topology.nodes.values().flat_map(|node| node.values().chain(node.scalable.values()));
    let outputs = topology.outputs.values().chain(topology.capabilities.values()).map(|output| &output.value);
    let of_groups = topology.scaling_groups.values().flat_map(|group| group.scalable.values());
    let DeploymentSettings { display_name, default_groups, default_schedules, .. } =
        &topology.deployment_settings;
    let settings = display_name.iter().chain(default_groups).chain(default_schedules.values());
    of_nodes.chain(outputs).chain(topology.labels.values().flatten()).chain(of_groups).chain(settings)
}

/// The calls in `value` that read a secret, or another deployment.
pub fn outside_reads(value: &Value) -> Vec<OutsideRead> {
    let mut reads = Vec::new();
    any_call(value, &mut |call| {
        let as_written = || {
            let arguments = Value::from(call.arguments().to_vec());
            OutsideRead::Call { function: call.name.to_owned(), arguments: arguments.to_json(Reveal::Yes) }
        };
        reads.extend(match (call.function, call.subject()) {
            (Function::GetSecret, Some(key)) => Some(OutsideRead::Secret(key.to_owned())),
            (
                Function::GetSecret
                | Function::GetCapability
                | Function::GetEnvironmentCapability
                | Function::GetGroupCapability,
                _,
            ) => Some(as_written()),
            _ => None,
        });
        false
    });
    reads
}

/// What a function reads beyond its own deployment.
#[derive(PartialEq)]
pub enum OutsideRead {
    Secret(String),
    /// A capability, or a secret whose name only a run can tell.
    Call {
        function: String,
        arguments: serde_json::Value,
    },
}

impl Topology {
    /// Of every function in it.
    pub fn outside_reads(&self) -> Vec<OutsideRead> {
        let all = values(self).chain(self.inputs.values()).chain(self.resource_tags.values());
        all.flat_map(outside_reads).collect()
    }

    /// The secrets that are named outright, each once, with the first place that names it.
    pub fn secrets_named(&self) -> Vec<(String, Option<Span>)> {
        let mut named = IndexMap::new();
        for value in values(self) {
            any_call(value, &mut |call| {
                if let Some(key) = call.subject().filter(|_| call.function == Function::GetSecret) {
                    named.entry(key.to_owned()).or_insert_with(|| call.span.cloned());
                }
                false
            });
        }
        named.into_iter().collect()
    }

    /// The deployment that each `get_capability` reads. It may itself be a runtime function.
    pub fn deployments_read(&self) -> Vec<Value> {
        let mut read = Vec::new();
        for value in values(self).chain(self.inputs.values()).chain(self.resource_tags.values()) {
            any_call(value, &mut |call| {
                if call.function == Function::GetCapability {
                    read.extend(call.arguments().first().cloned());
                }
                false
            });
        }
        read
    }

    /// Whether `get_environment_capability` is used anywhere.
    pub fn reads_environment(&self) -> bool {
        let mut all = values(self).chain(self.inputs.values()).chain(self.resource_tags.values());
        all.any(|value| any_call(value, &mut |call| call.function == Function::GetEnvironmentCapability))
    }
}
