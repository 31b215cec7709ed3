//! Runs one operation, given a request and a host. Nothing here can reach the store.

mod fields;
mod keys;
mod script;
mod site;
mod terraform;

pub use site::Site;
pub use terraform::{
    Amended, CHANGE_ENGINE, ENGINE_TYPE, FETCH_ENGINE, Kept, MODULE_TYPE, PUSH_STATE, REPAIR, UNLOCK,
    amended, fingerprints_of, kept_of, mark_credentials, objects_in, refuse_protected, resources_in,
    time_limit,
};
pub use terraform::{Declarations, Declared, DefaultValue};

use crate::blueprint::{Node, Operation, Plan, RUN_SCRIPT};
use crate::model::{Effect, Error, Host, Map, Outcome, Request, Result};

enum Task {
    Terraform(terraform::Task),
    Keys(keys::Task),
    Script,
}

impl Task {
    fn named(implementation: &str) -> Option<Self> {
        (terraform::Task::named(implementation).map(Self::Terraform))
            .or_else(|| keys::Task::named(implementation).map(Self::Keys))
            .or_else(|| (implementation == RUN_SCRIPT).then_some(Self::Script))
    }

    /// Refuses what it would not honour.
    fn check(&self, plan: &Plan, node: &Node, operation: &Operation) -> Result<()> {
        match self {
            Self::Script => script::check(plan, node, operation),
            _ if operation.executor.as_deref() == Some("host_agent") => {
                Err(no_agents("`executor: host_agent`")
                    .at(operation.span.as_ref(), "this operation")
                    .help("remove the `executor`"))
            }
            Self::Terraform(task) => task.check_inputs(&operation.inputs),
            Self::Keys(task) => task.check_inputs(&operation.inputs),
        }
    }
}

pub fn run(request: &Request, site: &Site, host: &dyn Host) -> Outcome {
    let mut runtime_properties = Map::new();
    let result = match Task::named(&request.implementation) {
        Some(Task::Terraform(task)) => task.run(request, site, host, &mut runtime_properties),
        Some(Task::Keys(task)) => task.run(request, host, &mut runtime_properties),
        Some(Task::Script) => return script::run(request, site, host),
        None => Err(unsupported(&request.implementation)),
    };
    Outcome { runtime_properties, result }
}

/// Whether the operation has something to fetch or check before a workflow touches any node.
pub fn needs_preparation(implementation: &str) -> bool {
    terraform::Task::named(implementation).is_some_and(terraform::Task::needs_preparation)
}

/// An operation with an effect can be planned, and needs approval where that is required.
pub fn effect(implementation: &str) -> Effect {
    match Task::named(implementation) {
        Some(Task::Terraform(task)) => task.effect(),
        Some(Task::Script | Task::Keys(_)) => Effect::Unforeseeable,
        None => Effect::None,
    }
}

/// The keys of the secrets that the node is known to set.
pub fn secrets_written(node: &Node) -> Vec<String> {
    [terraform::secrets_written(node), keys::secrets_written(node)].concat()
}

/// The node whose properties the operation needs beside its own.
pub fn runs_on<'a>(implementation: &str, node: &'a Node) -> Option<&'a str> {
    terraform::Task::named(implementation)
        .filter(|task| task.needs_engine_node())
        .and(terraform::engine_node(node))
}

/// Every reason why kedge cannot run `node`. In `properties`, what only a run can tell is unknown.
pub fn refusals(plan: &Plan, node: &Node, properties: &Map) -> Vec<Error> {
    let of_relationships = node.relationships.iter().flat_map(|relationship| {
        relationship.source_operations.iter().chain(&relationship.target_operations)
    });
    let mut errors = Vec::new();
    for (name, operation) in node.operations.iter().chain(of_relationships) {
        let checked = match Task::named(operation.plain_implementation()) {
            Some(task) => task.check(plan, node, operation),
            None => Err(unsupported(&operation.implementation).at(operation.span.as_ref(), "named here")),
        };
        errors.extend(checked.err().map(|error| error.within(format!("operation `{name}`"))));
    }
    errors.extend(check_needs_no_agent(node, properties).err());
    errors.extend(terraform::refusals(plan, node, properties));
    errors.extend(keys::refusals(node, properties));
    errors.into_iter().map(|error| error.within(format!("node `{}`", node.id))).collect()
}

fn check_needs_no_agent(node: &Node, properties: &Map) -> Result<()> {
    let method = properties.get("agent_config").and_then(|config| config.get("install_method"));
    let declined = method.is_some_and(|method| !method.is_known() || method.as_str() == Some("none"))
        || properties.get("install_agent").is_some_and(|old| !old.is_known() || old.as_bool() == Some(false));
    if declined || !node.is_a("cloudify.nodes.Compute") {
        return Ok(());
    }
    Err(no_agents("a Compute node")
        .at(node.span.as_ref(), "this one")
        .help("set `agent_config: {install_method: none}`"))
}

fn no_agents(what: &str) -> Error {
    Error::new(format!("{what} asks for Cloudify's host agent, and kedge has none"))
}

fn unsupported(implementation: &str) -> Error {
    let name = implementation.lines().next().unwrap_or_default();
    Error::new(format!("kedge cannot run `{name}`")).help(
        "it runs scripts, and the operations of the Terraform plugin and of RSAKey, but no other plugin's",
    )
}
