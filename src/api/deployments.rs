//! Deployments, with their inputs, workflows, outputs and capabilities.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::blueprints::Declaration;
use super::{Object, Owner, Time};
use crate::blueprint;
use crate::executor;
use crate::model::Reveal;
use crate::workflow::check_available;

/// A request to create a deployment. There are no plugins to validate.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["blueprint_id"]))]
pub struct CreateDeployment {
    pub blueprint_id: String,
    pub inputs: Object,
    pub display_name: Option<String>,
    pub visibility: Option<String>,
    pub labels: Vec<Json>,
    pub require_approval: bool,
    pub separate_approver: bool,
    pub rollback_on_failure: bool,
    pub skip_plugins_validation: bool,
    pub runtime_only_evaluation: bool,
}

/// The parameter of a creation. A deployment is ready when it is answered for, either way.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CreateOptions {
    pub async_create: bool,
}

/// The parameter of a list of deployments.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindDeployments {
    /// A part of the display name.
    pub _search_name: Option<String>,
}

/// The parameters for reading a deployment. None is counted as another's part, so the first adds nothing.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadDeployment {
    pub all_sub_deployments: bool,
    pub include_workdir: bool,
}

/// The parameters of a deletion.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeleteDeployment {
    pub force: bool,
    pub delete_logs: bool,
    pub recursive: bool,
}

/// A deployment and how it stands. `L` is the form of its labels.
#[derive(Serialize, JsonSchema)]
pub struct Deployment<L> {
    pub id: String,
    pub display_name: String,
    pub blueprint_id: String,
    pub created_at: Time,
    pub updated_at: Time,
    pub labels: L,
    pub deployment_status: &'static str,
    /// Why it requires attention, if it does.
    pub attention: Option<String>,
    pub installation_status: &'static str,
    pub unavailable_instances: usize,
    pub drifted_instances: usize,
    pub require_approval: bool,
    pub separate_approver: bool,
    pub rollback_on_failure: bool,
    pub drift: String,
    pub drift_status: Option<&'static str>,
    pub drift_checked_at: Option<Time>,
    pub drift_failed_instances: Option<usize>,
    pub drift_unchecked_instances: Option<usize>,
    #[serde(flatten)]
    pub unused: SitesAndParts,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub definition: Option<Definition>,
}

/// kedge has no sites and counts no sub-deployments. These keys are there for scripts that read them.
#[derive(Default, Serialize, JsonSchema)]
pub struct SitesAndParts {
    pub site_name: Option<String>,
    pub sub_services_status: Option<String>,
    pub sub_environments_status: Option<String>,
    pub sub_services_count: usize,
    pub sub_environments_count: usize,
}

/// The keys that need the deployment's blueprint and inputs to be read.
#[derive(Serialize, JsonSchema)]
pub struct Definition {
    pub description: Option<String>,
    pub inputs: Json,
    pub workflows: Vec<Workflow>,
    pub outputs: IndexMap<String, Output>,
    pub capabilities: IndexMap<String, Output>,
}

/// An output or a capability.
#[derive(Serialize, JsonSchema)]
pub struct Output {
    pub value: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// The outputs or the capabilities as they are now. One that cannot be evaluated is null, and `error` says why.
#[derive(Serialize, JsonSchema)]
pub struct Evaluated {
    pub deployment_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Object>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Object>,
    pub error: Option<String>,
}

/// A workflow of a deployment.
#[derive(Serialize, JsonSchema)]
pub struct Workflow {
    pub name: String,
    pub blueprint_id: String,
    pub deployment_id: String,
    pub availability_rules: Option<Json>,
    pub is_available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<IndexMap<String, Declaration>>,
}

impl Definition {
    pub fn new(deployment: &executor::Deployment, reveal: Reveal) -> Self {
        let topology = &deployment.topology;
        let as_written = |section: &IndexMap<String, blueprint::Output>| {
            let one = |own: &blueprint::Output| Output {
                value: own.value.to_json(reveal),
                description: own.description.clone(),
            };
            section.iter().map(|(name, output)| (name.clone(), one(output))).collect()
        };
        let workflows =
            topology.workflows.iter().map(|(name, own)| Workflow::new(deployment, name, own, Some(reveal)));
        Self {
            description: topology.description.clone(),
            inputs: topology.inputs.to_json(reveal),
            workflows: workflows.collect(),
            outputs: as_written(&topology.outputs),
            capabilities: as_written(&topology.capabilities),
        }
    }
}

impl Workflow {
    /// Its parameters are left out unless there is a `reveal` to show them with.
    pub fn new(
        deployment: &executor::Deployment,
        name: &str,
        workflow: &blueprint::Workflow,
        reveal: Option<Reveal>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            blueprint_id: deployment.stored.blueprint_id.clone(),
            deployment_id: deployment.stored.id.clone(),
            availability_rules: workflow.availability_rules.as_ref().map(|rules| rules.to_json(Reveal::No)),
            is_available: check_available(workflow, deployment.subject()).is_ok(),
            parameters: reveal.map(|reveal| Declaration::of_each(&workflow.parameters, reveal)),
        }
    }
}
