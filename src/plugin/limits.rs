//! What a node needs that kedge has nothing of: another plugin, a Cloudify manager or a host agent.

use super::{Task, script};
use crate::blueprint::{COMPUTE, Limit, Limits, Node, Operation, Operations, Topology, is_bundled};
use crate::blueprint::{HOST_AGENT, OWN_PLUGINS};
use crate::model::{Map, Span};

/// In `properties`, what only a run can tell is unknown.
pub fn add_limits(topology: &Topology, node: &Node, properties: &Map, limits: &mut Limits) {
    let user = format!("node `{}`", node.id);
    let own = Owner {
        topology,
        node,
        user: &user,
        kind: "node",
        hierarchy: &node.type_hierarchy,
        span: node.span.as_ref(),
    };
    own.add_limits(&node.operations, limits);
    for link in &node.relationships {
        let user = &format!("{user}, in its relationship to `{}`", link.target_id);
        let link_owner = Owner {
            user,
            kind: "relationship",
            hierarchy: &link.type_hierarchy,
            span: link.span.as_ref(),
            ..own
        };
        link_owner.add_limits(&link.source_operations, limits);
        link_owner.add_limits(&link.target_operations, limits);
    }
    if installs_agent(node, properties) {
        limits.add_use(host_agent(), &format!("{user} is a Compute node that installs one"), own.span);
    }
}

/// For a function that kedge does not have, as `PLUGIN.module.function`.
pub fn limit_of(implementation: &str) -> Limit {
    match implementation.split('.').next().filter(|plugin| !OWN_PLUGINS.contains(plugin)) {
        Some(plugin) => Limit::plugin(plugin),
        None => Limit {
            message: format!("kedge cannot run `{}`", implementation.lines().next().unwrap_or_default()),
            help: "check the spelling: kedge has that plugin, but no such function of it",
        },
    }
}

/// A node or a relationship.
struct Owner<'a> {
    topology: &'a Topology,
    /// For a relationship, its source.
    node: &'a Node,
    user: &'a str,
    kind: &'static str,
    hierarchy: &'a [String],
    span: Option<&'a Span>,
}

impl Owner<'_> {
    fn add_limits(&self, operations: &Operations, limits: &mut Limits) {
        let is_lacking = |operation: &&Operation| Task::named(operation.plain_implementation()).is_none();
        let is_built_in = |operation: &Operation| operation.span.as_ref().is_some_and(is_bundled);
        let (of_type, named): (Vec<_>, Vec<_>) =
            operations.values().filter(is_lacking).partition(|own| is_built_in(own));
        if !of_type.is_empty() {
            limits.add_use(self.limit_of_type(), self.user, self.span);
        }
        // A template repeats its type's implementation to give it inputs.
        let is_of_type =
            |own: &Operation| !of_type.is_empty() && own.implementation.starts_with("cfy_extensions.");
        for operation in named.into_iter().filter(|own| !is_of_type(own)) {
            limits.add_use(limit_of(operation.plain_implementation()), self.user, self.place_of(operation));
        }
        if let Some((operation, why)) =
            operations.values().find_map(|own| Some((own, self.need_of_agent(own)?)))
        {
            let user = format!("{}: `{}` {why}", self.user, operation.shown());
            limits.add_use(host_agent(), &user, self.place_of(operation));
        }
    }

    fn need_of_agent(&self, operation: &Operation) -> Option<String> {
        match Task::named(operation.plain_implementation())? {
            _ if operation.executor.as_deref() == Some(HOST_AGENT) => {
                Some("has `executor: host_agent`".to_owned())
            }
            Task::Script => script::agent_host(self.topology, self.node, operation)
                .map(|host| format!("would run on the host agent of `{}`", host.id)),
            _ => None,
        }
    }

    /// An operation that comes from a type in another file is shown by its owner.
    fn place_of<'a>(&'a self, operation: &'a Operation) -> Option<&'a Span> {
        let is_beside = |span: &&Span| self.span.is_some_and(|own| own.file.name == span.file.name);
        operation.span.as_ref().filter(is_beside).or(self.span)
    }

    fn limit_of_type(&self) -> Limit {
        let name =
            self.hierarchy.iter().rfind(|name| name.starts_with("cloudify.")).map_or("", String::as_str);
        let help = if name.contains("FileSystem") || name.contains("file_system") {
            "it needs a host agent: prepare the disk in a Module or a script"
        } else {
            "upload the blueprint first, or let a Component do that"
        };
        Limit::unsupported(format_args!("the {} type `{name}`", self.kind), help)
    }
}

fn host_agent() -> Limit {
    let help = "give a Compute node `agent_config: {install_method: none}`; to run an operation on kedge's own machine, give it `executor: central_deployment_agent`";
    Limit::unsupported("Cloudify's host agent", help)
}

pub(super) fn installs_agent(node: &Node, properties: &Map) -> bool {
    let method = properties.get("agent_config").and_then(|config| config.get("install_method"));
    let declined = method.is_some_and(|method| !method.is_known() || method.as_str() == Some("none"))
        || properties.get("install_agent").is_some_and(|old| !old.is_known() || old.as_bool() == Some(false));
    node.is_a(COMPUTE) && !declined
}
