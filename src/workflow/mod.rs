//! Turns a deployment and a workflow's parameters into a graph of tasks. Nothing here does I/O.

mod checks;
mod graph;
mod heal;
mod lifecycle;
mod maintenance;
mod operations;
mod passes;
mod scale;
mod selection;
mod steps;
#[cfg(test)]
mod tests;
mod update;

pub use checks::{repair, with_drift_check};
pub use graph::{Call, End, GraphKind, OnFailure, Task, TaskGraph};
pub use heal::Heal;
pub use maintenance::adopt;
pub use operations::{destroy_only, locate_states, on_each, on_one_instance, push_state, unlock_state};
pub use scale::Scale;
pub use update::{LinkChanges, LinkId, Update, can_update, update};

use crate::blueprint::LIFECYCLE;
use crate::blueprint::{Node, Topology, Workflow};
use crate::model::{Error, Instance, InstanceState, Map, Reason, Result, listing};

/// Every workflow takes this parameter, declared or not.
pub const ALLOW_PROTECTED: &str = "allow_protected";
const VALIDATION: &str = "cloudify.interfaces.validation";

/// The topology and the instances that a workflow is built from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub topology: &'a Topology,
    pub instances: &'a [Instance],
}

impl<'a> Subject<'a> {
    fn node(&self, instance: usize) -> &'a Node {
        &self.topology.nodes[&self.instances[instance].node_id]
    }
}

/// The result of building a workflow. A reinstall and a scale are changes that remember how far they have got, so their
/// graphs are built later.
pub enum BuiltWorkflow {
    Tasks(TaskGraph),
    Reinstall(Box<Update>),
    Scale(Box<Scale>),
}

enum Builder {
    Tasks(fn(Subject, &Map) -> Result<TaskGraph>),
    Change(fn(Subject, &Map) -> Result<BuiltWorkflow>),
}

/// Blueprints may declare these under other names, so a workflow is known by its mapping.
fn builder(workflow: &Workflow) -> Result<Builder> {
    const BUILT_IN: &str = "default_workflows.cloudify.plugins.workflows";
    const TERRAFORM: &str = "tf.cloudify_tf.workflows";
    Ok(Builder::Tasks(match workflow.plain_mapping().rsplit_once('.').unwrap_or_default() {
        (BUILT_IN, "reinstall") => return Ok(Builder::Change(lifecycle::reinstall)),
        (BUILT_IN, "scale_entity") => return Ok(Builder::Change(scale::scale)),
        (BUILT_IN, "install") => lifecycle::install,
        (BUILT_IN, "uninstall") => lifecycle::uninstall,
        (BUILT_IN, "rollback") => lifecycle::rollback,
        (BUILT_IN, "auto_heal_reinstall_node_subgraph") => heal::status_checks,
        (BUILT_IN, "execute_operation") => operations::execute_operation,
        (BUILT_IN, "start") => operations::start,
        (BUILT_IN, "stop") => operations::stop,
        (BUILT_IN, "restart") => operations::restart,
        (BUILT_IN, "pull") => operations::pull,
        (BUILT_IN, "check_drift") => checks::check_drift,
        (BUILT_IN, "check_status") => checks::check_status,
        (TERRAFORM, "refresh_resources") => operations::refresh,
        (TERRAFORM, "reload_resources") => operations::reload,
        (TERRAFORM, "terraform_plan") => operations::plan_reload,
        (TERRAFORM, "import_resource") => maintenance::import,
        (TERRAFORM, "migrate_state") => maintenance::migrate_state,
        (TERRAFORM, "update_terraform_binary") => maintenance::update_binary,
        _ => {
            return Err(Error::new(format!("kedge cannot run `{}`", workflow.mapping))
                .at(workflow.span.as_ref(), "declared here")
                .help(
                    "it runs the built-in workflows and the Terraform plugin's, and none written in Python",
                ));
        }
    }))
}

pub fn can_run(workflow: &Workflow) -> bool {
    builder(workflow).is_ok()
}

/// `parameters` are complete and of their declared types.
pub fn build(workflow: &Workflow, subject: Subject, parameters: &Map) -> Result<BuiltWorkflow> {
    match builder(workflow)? {
        Builder::Tasks(build) => build(subject, parameters).map(BuiltWorkflow::Tasks),
        Builder::Change(build) => build(subject, parameters),
    }
}

/// Refuses a `rollback` with nothing to undo: whoever starts that expects an earlier revision, and would not get it.
pub fn check_has_work(workflow: &Workflow, built: &BuiltWorkflow, deployment_id: &str) -> Result<()> {
    let is_idle = matches!(built, BuiltWorkflow::Tasks(graph) if !graph.changes_the_deployment());
    if !is_idle || !workflow.plain_mapping().ends_with(".rollback") {
        return Ok(());
    }
    Err(Error::new(
        "the `rollback` workflow only undoes an unfinished install, and no selected instance has a step to undo",
    )
    .because(Reason::UnavailableWorkflow)
    .help(format!("to go back to an earlier revision: kedge rollback {deployment_id}"))
    .help(format!("to list those: kedge deployments revisions {deployment_id}")))
}

/// Whether it can destroy, replace or stop what is there. One that is not known to be gentle can.
pub fn is_destructive(workflow: &Workflow) -> bool {
    const GENTLE: [&str; 8] = [
        "install",
        "start",
        "pull",
        "check_drift",
        "check_status",
        "refresh_resources",
        "terraform_plan",
        "import_resource",
    ];
    !workflow.plain_mapping().rsplit_once('.').is_some_and(|(_, function)| GENTLE.contains(&function))
}

/// Whether it is `stop` or `restart`, from which nobody expects a loss.
pub fn only_stops(workflow: &Workflow) -> bool {
    workflow
        .plain_mapping()
        .rsplit_once('.')
        .is_some_and(|(_, function)| ["stop", "restart"].contains(&function))
}

/// Cloudify's availability rules. The error says why not.
pub fn check_available(workflow: &Workflow, subject: Subject) -> Result<()> {
    let Some(rules) = &workflow.availability_rules else { return Ok(()) };
    let listed = |rule: &str| -> Vec<&str> {
        rules
            .get(rule)
            .into_iter()
            .flat_map(|list| list.children())
            .filter_map(|name| name.as_str())
            .collect()
    };
    if rules.get("available").and_then(|flag| flag.as_bool()) == Some(false) {
        return Err(Error::new("the blueprint switches it off with `available: false`"));
    }
    let required = listed("node_types_required");
    if !required.is_empty()
        && !subject.topology.nodes.values().any(|node| required.iter().any(|name| node.is_a(name)))
    {
        return Err(Error::new(format!("it needs a node of type {}", listing(required))));
    }
    let states = || subject.instances.iter().map(|instance| instance.state);
    let all_started = states().all(|state| state == InstanceState::Started);
    let holds = |condition: &&str| match *condition {
        "all" => all_started,
        "none" => !states().any(|state| state == InstanceState::Started),
        _ => !all_started && states().any(InstanceState::is_live),
    };
    let conditions = listed("node_instances_active");
    match (conditions.is_empty() || conditions.iter().any(holds), states().any(InstanceState::is_live)) {
        (true, _) => Ok(()),
        (false, false) => {
            Err(Error::new("the deployment is not installed").help("run the `install` workflow first"))
        }
        (false, true) => {
            Err(Error::new(format!("it needs {} of the instances started", conditions.join(" or "))))
        }
    }
}

fn flag(parameters: &Map, name: &str) -> Option<bool> {
    parameters.get(name)?.as_bool()
}

/// Says what a built-in workflow does. A blueprint has no place to describe one of its own.
pub fn description(workflow: &Workflow) -> &'static str {
    match workflow.plain_mapping().rsplit_once('.').map_or("", |(_, function)| function) {
        "install" => "Creates whatever is not installed yet.",
        "uninstall" => "Destroys the instances, dependents first.",
        "reinstall" => "Destroys the instances, and creates them again.",
        "rollback" => "Undoes the step in which an install stopped.",
        "auto_heal_reinstall_node_subgraph" => "Repairs unhealthy instances.",
        "scale_entity" => "Adds or removes instances.",
        "start" => "Runs each node's start operation.",
        "stop" => "Runs each node's stop operation.",
        "restart" => "Runs every stop operation, and then every start.",
        "pull" => "Refreshes each node through its pull operation.",
        "check_drift" => "Looks for changes that were made outside kedge.",
        "check_status" => "Checks whether the instances are healthy.",
        "execute_operation" => "Runs one operation on each instance that has it.",
        "refresh_resources" => "Brings each Module's state and outputs up to date.",
        "reload_resources" => "Fetches a Module's source again, and applies it.",
        "terraform_plan" => "Shows what a reload would change.",
        "import_resource" => "Takes an existing resource into a Module's state.",
        "migrate_state" => "Moves a state to another backend.",
        "update_terraform_binary" => "Changes the engine's version.",
        _ => "Comes from the blueprint.",
    }
}
