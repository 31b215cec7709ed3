//! A blueprint with its types resolved and its inputs filled in: what a deployment is made from.
//!
//! Static functions are evaluated. Runtime functions stay as written, as one-key maps. A deployment
//! stores its topology, so a field may be added (with a serde default) but never renamed or removed.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::operations::Operations;
use super::problems::unsupported;
use super::schema::{DataTypes, even_null};
use crate::model::{BlobId, Error, Map, Package, Span, Value, without_password};

/// The function that runs every script. A blueprint may also name it, with the input `script_path`.
pub const RUN_SCRIPT: &str = "script.script_runner.tasks.run";
/// This stands for every function of an uploaded plugin. No blueprint can name it, as it has no dot.
pub const RUN_UPLOADED: &str = "an uploaded plugin's function";
/// The input that holds what an import gives its plugin. As an input, it is evaluated and masked like any other.
pub const PLUGIN_PROPERTIES: &str = "__plugin_properties";
/// Messages show this in place of the name of a script that is written in the blueprint itself.
pub const INLINE_SCRIPT: &str = "inline script";

/// A blueprint's nodes, outputs and workflows, with types resolved and inputs filled in.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Topology {
    pub description: Option<String>,
    pub inputs: Map,
    /// The nodes are keyed by id, in the order written.
    pub nodes: IndexMap<String, Node>,
    pub outputs: IndexMap<String, Output>,
    pub capabilities: IndexMap<String, Output>,
    pub workflows: IndexMap<String, Workflow>,
    /// This maps each label's name to its values.
    pub labels: IndexMap<String, Vec<Value>>,
    pub blueprint_labels: IndexMap<String, Vec<Value>>,
    #[serde(default)]
    pub groups: IndexMap<String, Group>,
    /// The groups that a scaling policy targets.
    #[serde(default)]
    pub scaling_groups: IndexMap<String, ScalingGroup>,
    #[serde(default)]
    pub deployment_settings: DeploymentSettings,
    /// Functions in these stay as written.
    #[serde(default)]
    pub resource_tags: Map,
    #[serde(default)]
    pub(super) scaled: super::numbering::Scaled,
    /// Valid parts of the blueprint that only a Cloudify manager acts on, each with its place.
    #[serde(skip)]
    pub(super) for_a_manager: Vec<(String, Option<Span>)>,
}

/// A named set of nodes, from the blueprint's `groups`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// A member is a node or another group.
    pub members: Vec<String>,
    #[serde(skip)]
    pub span: Option<Span>,
}

/// A group whose members are scaled together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScalingGroup {
    /// A member that is inside another is left out.
    pub members: Vec<String>,
    /// Those of `default_instances`, `min_instances` and `max_instances` that the policy gives.
    pub scalable: Map,
    #[serde(skip)]
    pub span: Option<Span>,
}

/// The blueprint's `deployment_settings`: the name, groups and schedules that a new deployment gets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeploymentSettings {
    pub display_name: Option<Value>,
    pub id_template: Option<Value>,
    pub default_groups: Vec<Value>,
    /// These are as written, except that an absolute `since` or `until` is `YYYY-MM-DD HH:MM:SS` in UTC.
    pub default_schedules: Map,
    /// Each schedule's `since`, `until` and `timezone` as written: its recurrence follows local time.
    #[serde(default)]
    pub schedule_times: Map,
}

/// A node template, merged with all that it inherits from its type.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    /// The types run from the root type to the node's own.
    pub type_hierarchy: Vec<String>,
    pub properties: Map,
    pub operations: Operations,
    /// The relationships are in the order written.
    pub relationships: Vec<Relationship>,
    /// Nodes whose attributes this one reads, and so waits for, though it has no relationship to them.
    pub reads_from: Vec<String>,
    /// Those of `default_instances`, `min_instances` and `max_instances` that the blueprint gives.
    #[serde(default)]
    pub scalable: Map,
    /// An update has taken it out of the blueprint, and it has instances left.
    #[serde(default)]
    pub is_removed: bool,
    /// For a removed node, this holds the files of the last blueprint that had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<BlobId>,
    /// The lifecycle operations that the template itself lists, even with no implementation.
    #[serde(skip)]
    pub(super) lifecycle_listed: Vec<String>,
    /// False if its type or a relationship is wrong, so that what follows from them is not reported too.
    #[serde(skip)]
    pub(super) is_sound: bool,
    /// The node's name in `node_templates`.
    #[serde(skip)]
    pub span: Option<Span>,
}

/// A node's dependency on another node, with the operations that run at each end.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relationship {
    pub type_hierarchy: Vec<String>,
    pub target_id: String,
    pub properties: Map,
    pub source_operations: Operations,
    pub target_operations: Operations,
    #[serde(skip)]
    pub span: Option<Span>,
}

/// What a blueprint runs for one step of a node or a relationship, with its inputs and its rules for retries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Operation {
    /// This is as written: `PLUGIN.module.function`, or a script's path, URL or text.
    pub implementation: String,
    /// What imports put before the plugin's name, such as `a--b--`. Empty for a script.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_script: bool,
    /// This is set for a function of an uploaded plugin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Package>,
    pub inputs: Map,
    pub max_retries: Option<i64>,
    /// This is in seconds.
    pub retry_interval: Option<f64>,
    /// This is in seconds.
    pub timeout: Option<f64>,
    pub timeout_recoverable: Option<bool>,
    /// `central_deployment_agent` or `host_agent`, if the operation or its plugin says which.
    #[serde(default)]
    pub executor: Option<String>,
    /// Where the implementation is named.
    #[serde(skip)]
    pub span: Option<Span>,
}

/// An output or a capability.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub value: Value,
    pub description: Option<String>,
}

/// A workflow as the blueprint declares it: what implements it, and which parameters it takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workflow {
    /// This is as written: `PLUGIN.module.function`, or a script's path.
    pub mapping: String,
    /// What imports put before the plugin's name, such as `a--b--`. Empty for a script.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_script: bool,
    /// Whether it is a function of an uploaded plugin.
    #[serde(skip)]
    pub is_uploaded: bool,
    pub parameters: IndexMap<String, Parameter>,
    pub is_cascading: bool,
    pub availability_rules: Option<Value>,
    /// The data types that the parameters use, so that a stored topology can check them.
    #[serde(default)]
    pub data_types: DataTypes,
    #[serde(skip)]
    pub span: Option<Span>,
}

/// The declaration of a blueprint's input or of a workflow's parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub type_name: Option<String>,
    pub item_type: Option<String>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    pub description: Option<String>,
    pub required: bool,
    pub constraints: Vec<Value>,
    /// Its value is a secret.
    #[serde(skip)]
    pub is_hidden: bool,
    /// The name in the declaration.
    #[serde(skip)]
    pub span: Option<Span>,
}

/// One instance of a node. Instances refer to each other by their place in the list of all.
#[derive(Clone, Debug)]
pub struct PlannedInstance {
    pub node_id: String,
    /// For each link: the place in the node's `relationships`, and the target instance.
    pub links: Vec<(usize, usize)>,
    /// Among the node's instances, counted from 1.
    pub index: usize,
    /// Each scaling group that it is in, innermost first, and which of that group's instances in the
    /// whole deployment, counted from 0.
    pub groups: Vec<(String, usize)>,
}

impl Topology {
    /// What the language accepts but only a Cloudify manager acts on, each as an error at its place.
    pub fn needs_of_a_manager(&self) -> Vec<Error> {
        self.for_a_manager.iter().map(|(what, span)| unsupported(what, span.as_ref())).collect()
    }
}

impl DeploymentSettings {
    /// Returns a schedule that does not depend on the day that it was read on, so that two can be compared.
    pub fn written_schedule(&self, name: &str) -> Option<Map> {
        let mut schedule = self.default_schedules.get(name)?.as_map()?.clone();
        schedule.extend(self.schedule_times.get(name).and_then(Value::as_map).cloned().unwrap_or_default());
        Some(schedule)
    }
}

impl Operation {
    fn is_inline_script(&self) -> bool {
        self.is_script && self.implementation.trim().contains('\n')
    }

    /// What events and messages call it.
    pub fn shown(&self) -> String {
        if self.is_inline_script() {
            INLINE_SCRIPT.to_owned()
        } else {
            without_password(&self.implementation)
        }
    }

    /// `tf.cloudify_tf.tasks.apply`, whichever namespace the plugin was imported under. For a script it is
    /// `RUN_SCRIPT`, and for an uploaded plugin `RUN_UPLOADED`.
    pub fn plain_implementation(&self) -> &str {
        match self.package {
            _ if self.is_script => RUN_SCRIPT,
            Some(_) => RUN_UPLOADED,
            None => self.implementation.strip_prefix(&self.namespace).unwrap_or(&self.implementation),
        }
    }

    /// Whether it runs code that kedge cannot see into: a script, or an uploaded plugin.
    pub fn runs_foreign_code(&self) -> bool {
        matches!(self.plain_implementation(), RUN_SCRIPT | RUN_UPLOADED)
    }
}

impl Workflow {
    /// The mapping, whichever namespace its plugin was imported under.
    pub fn plain_mapping(&self) -> &str {
        self.mapping.strip_prefix(&self.namespace).unwrap_or(&self.mapping)
    }
}

impl Node {
    /// `archive` holds the deployment's files before the update.
    pub fn as_removed(&self, archive: &BlobId) -> Self {
        let archive = Some(self.archive.as_ref().unwrap_or(archive).clone());
        Self { is_removed: true, archive, ..self.clone() }
    }

    /// Yields the node's own operations, and those at both ends of its relationships.
    pub fn all_operations(&self) -> impl Iterator<Item = (&String, &Operation)> {
        let links = self.relationships.iter();
        self.operations
            .iter()
            .chain(links.flat_map(|link| link.source_operations.iter().chain(&link.target_operations)))
    }

    /// Yields the uploaded plugin of each operation that has one.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.all_operations().filter_map(|(_, operation)| operation.package.as_ref())
    }

    pub fn type_name(&self) -> &str {
        self.type_hierarchy.last().map_or("", String::as_str)
    }

    pub fn is_a(&self, type_name: &str) -> bool {
        self.type_hierarchy.iter().any(|name| name == type_name)
    }

    /// The properties and operation inputs of the node and of its relationships.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let links = self.relationships.iter();
        let inputs = self.all_operations().map(|(_, operation)| &operation.inputs);
        [&self.properties]
            .into_iter()
            .chain(links.map(|link| &link.properties))
            .chain(inputs)
            .flat_map(Map::values)
    }
}

impl Relationship {
    pub fn type_name(&self) -> &str {
        self.type_hierarchy.last().map_or("", String::as_str)
    }

    pub fn is_a(&self, type_name: &str) -> bool {
        self.type_hierarchy.iter().any(|name| name == type_name)
    }
}
