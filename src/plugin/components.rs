//! The operations and settings of a Component and a SharedResource.
//!
//! The operations run workflows of other deployments, so the manager carries them out, and never a worker.

use super::fields::{Fields, as_text, forget_functions};
use crate::blueprint::{LIFECYCLE, Node, Operation};
use crate::model::{Effect, Error, Map, Result, Value};

pub(super) const COMPONENT_TYPE: &str = "cloudify.nodes.Component";
pub(super) const SHARED_TYPE: &str = "cloudify.nodes.SharedResource";
pub const REPAIR_CHILD: &str = "cfy_extensions.cloudify_types.kedge.repair";

/// What an operation of a Component or a SharedResource does to the deployment that it stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ComponentTask {
    Upload,
    Create,
    RunWorkflow,
    Update,
    Heal,
    Repair,
    CheckDrift,
    CheckStatus,
    Delete,
    Connect,
    Disconnect,
}

/// The evaluated `resource_config` of a Component or a SharedResource.
pub struct ComponentSettings {
    pub blueprint: ChildBlueprint,
    pub id: Option<String>,
    pub adds_suffix: bool,
    pub is_external: bool,
    pub display_name: Option<String>,
    pub inputs: Map,
    pub labels: Vec<(String, String)>,
    pub copies_logs: bool,
    /// Whether all is known but for the values of inputs.
    pub is_known: bool,
}

/// Where the blueprint of a Component's deployment comes from.
pub struct ChildBlueprint {
    pub id: Option<String>,
    pub is_external: bool,
    pub archive: Option<String>,
    pub main_file: Option<String>,
    pub labels: Vec<(String, String)>,
}

impl ComponentTask {
    pub fn named(implementation: &str) -> Option<Self> {
        Some(match implementation.strip_prefix("cfy_extensions.cloudify_types.")? {
            "component.upload_blueprint" => Self::Upload,
            "component.create" => Self::Create,
            "component.execute_start" | "shared_resource.execute_workflow" => Self::RunWorkflow,
            "component.update" => Self::Update,
            "component.heal" => Self::Heal,
            "kedge.repair" => Self::Repair,
            "component.check_drift" | "shared_resource.check_drift" => Self::CheckDrift,
            "component.check_status" | "shared_resource.check_status" => Self::CheckStatus,
            "component.delete" => Self::Delete,
            "shared_resource.connect_deployment" => Self::Connect,
            "shared_resource.disconnect_deployment" => Self::Disconnect,
            _ => return None,
        })
    }

    /// The node's lifecycle operation of this name, unless the blueprint has replaced it or mapped it to nothing.
    pub fn kept_by<'a>(node: &'a Node, name: &str) -> Option<&'a Operation> {
        let operation = node.operations.get(&format!("{LIFECYCLE}.{name}"));
        operation.filter(|own| Self::named(own.plain_implementation()).is_some())
    }

    /// The workflow that a `RunWorkflow` with these inputs runs.
    pub fn workflow_in(inputs: &Map) -> &str {
        inputs.get("workflow_id").and_then(Value::as_str).unwrap_or("install")
    }

    pub(super) fn effect(self, inputs: &Map) -> Effect {
        match self {
            Self::RunWorkflow if Self::workflow_in(inputs) == "uninstall" => Effect::Destroys,
            Self::Disconnect => Effect::Destroys,
            Self::RunWorkflow | Self::Update | Self::Heal | Self::Connect => Effect::Applies,
            Self::Repair => Effect::Repairs,
            Self::Upload | Self::Create | Self::Delete | Self::CheckDrift | Self::CheckStatus => Effect::None,
        }
    }

    pub(super) fn needs_preparation(self) -> bool {
        matches!(self, Self::RunWorkflow | Self::Update | Self::Disconnect)
    }

    pub fn check_inputs(self, inputs: &Map) -> Result<()> {
        let fields = Fields::of(inputs);
        fields.allow_only(match self {
            Self::RunWorkflow => &["workflow_id", "parameters", "timeout", "interval"],
            Self::Repair => &["addresses"],
            _ => &["timeout", "interval"],
        })?;
        if fields.value("parameters").is_some_and(|own| own.get("allow_protected").is_some()) {
            return Err(fields
                .error("parameters", "cannot have `allow_protected`")
                .help("whoever runs the parent gives that"));
        }
        match fields.value("timeout").filter(|own| own.as_map().is_none() && own.as_i64().is_none()) {
            Some(_) => Err(fields.error("timeout", "must be a whole number of seconds")),
            None => Ok(()),
        }
    }
}

impl ComponentSettings {
    pub fn read(properties: &Map) -> Result<Self> {
        let fields = Fields::of(properties);
        let config = fields.section("resource_config")?;
        let (blueprint, deployment) = (config.section("blueprint")?, config.section("deployment")?);
        let mut without_inputs = properties.get("resource_config").cloned().unwrap_or_default();
        let inputs = without_inputs.get_mut("deployment").and_then(|own| own.get_mut("inputs"));
        inputs.into_iter().flat_map(Value::children_mut).for_each(|input| *input = Value::null());
        let unsupported = [
            (&fields, "client", "run kedge where that deployment is"),
            (&fields, "plugins", "upload them first: kedge plugins upload PATH_OR_URL"),
            (&fields, "secrets", "create them first, or give the values in `deployment.inputs`"),
            (&fields, "worker_tag", "give the tag to the nodes of the other blueprint"),
            (&config, "executions_start_args", "give `parameters` to the `start` or `stop` operation"),
        ];
        let is_given = |fields: &Fields, name: &str| {
            fields.value(name).is_some_and(|own| match own.as_map() {
                Some(entries) if name == "client" => entries.values().any(Value::is_truthy),
                _ => own.is_truthy(),
            })
        };
        Error::all(unsupported.into_iter().filter(|(fields, name, _)| is_given(fields, name)).map(
            |(fields, name, help)| fields.error(name, "is not supported on this type of node").help(help),
        ))?;
        Ok(Self {
            blueprint: ChildBlueprint {
                id: blueprint.text("id")?,
                is_external: blueprint.flag("external_resource")?,
                archive: blueprint.text("blueprint_archive")?,
                main_file: blueprint.text("main_file_name")?,
                labels: labels(&blueprint)?,
            },
            id: deployment.text("id")?,
            adds_suffix: deployment.flag("auto_inc_suffix")?,
            is_external: deployment.flag("external_resource")?,
            display_name: deployment.text("display_name")?,
            inputs: deployment.map("inputs")?,
            labels: labels(&deployment)?,
            copies_logs: deployment.value("logs").is_none() || deployment.flag("logs")?,
            is_known: without_inputs.is_known(),
        })
    }

    /// Refuses what is missing, or would have no effect. Only known settings can be judged.
    pub fn check(&self, node: &Node) -> Result<()> {
        let is_linked = self.is_external || node.is_a(SHARED_TYPE);
        let is_described = !self.inputs.is_empty() || !self.labels.is_empty() || self.display_name.is_some();
        let blueprint = &self.blueprint;
        let (problem, help) = match is_linked {
            _ if !self.is_known => return Ok(()),
            true if self.id.is_none() => ("`deployment.id` is missing", "name the deployment that exists"),
            true if is_described || self.adds_suffix || blueprint.archive.is_some() => (
                "an external deployment is used as it is, so it takes only an `id`",
                "leave out `blueprint_archive` and the deployment's other settings, or `external_resource`",
            ),
            false if blueprint.is_external && blueprint.id.is_none() => {
                ("`blueprint.id` is missing", "name the blueprint that has been uploaded")
            }
            false if !blueprint.is_external && blueprint.archive.is_none() => (
                "`blueprint.blueprint_archive` is missing",
                "give a folder, an archive or a URL, or name an uploaded blueprint with `id` and `external_resource: true`",
            ),
            _ => return Ok(()),
        };
        Err(Error::new(problem).at(node.span.as_ref(), "this node").help(help))
    }
}

fn labels(section: &Fields) -> Result<Vec<(String, String)>> {
    let mut labels = Vec::new();
    for item in section.value("labels").into_iter().flat_map(Value::children).filter(|own| own.is_known()) {
        let pairs = item
            .as_map()
            .filter(|own| !item.holds_secret() && !own.is_empty())
            .ok_or_else(|| section.error("labels", "must be a list of `KEY: VALUE`, and hold no secret"))?;
        labels.extend(pairs.iter().map(|(key, value)| (key.text.clone(), as_text(value))));
    }
    Ok(labels)
}

pub(super) fn refusal(node: &Node, properties: &Map) -> Option<Error> {
    let check = || ComponentSettings::read(properties)?.check(node);
    super::abilities(node).has_a_deployment.then(check)?.err()
}

/// The settings as far as the blueprint says them outright, if the node has a deployment.
pub fn written_settings(node: &Node) -> Option<ComponentSettings> {
    let mut properties = super::abilities(node).has_a_deployment.then(|| node.properties.clone())?;
    properties.values_mut().for_each(forget_functions);
    ComponentSettings::read(&properties).ok()
}

/// The id of the node's deployment, if that is certain.
pub fn deployment_named(node: &Node) -> Option<String> {
    written_settings(node).filter(|settings| !settings.adds_suffix)?.id
}
