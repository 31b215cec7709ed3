//! Where a plan holds functions, and what they read from beyond the deployment.

use indexmap::IndexMap;

use super::functions::{Function, any_call};
use super::plan::{DeploymentSettings, Plan};
use crate::model::{Span, Value};

/// Every value of a plan in which functions are evaluated.
pub fn values(plan: &Plan) -> impl Iterator<Item = &Value> {
    let of_nodes = plan.nodes.values().flat_map(|node| node.values().chain(node.scalable.values()));
    let outputs = plan.outputs.values().chain(plan.capabilities.values()).map(|output| &output.value);
    let of_groups = plan.scaling_groups.values().flat_map(|group| group.scalable.values());
    let DeploymentSettings { display_name, default_groups, default_schedules, .. } =
        &plan.deployment_settings;
    let settings = display_name.iter().chain(default_groups).chain(default_schedules.values());
    of_nodes.chain(outputs).chain(plan.labels.values().flatten()).chain(of_groups).chain(settings)
}

impl Plan {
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
