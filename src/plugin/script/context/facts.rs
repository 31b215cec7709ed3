//! What the context says about the operation, a node and an instance, under Cloudify's names.

use serde_json::json;

use super::Session;
use crate::blueprint::{COMPUTE, CONTAINED_IN};
use crate::model::{Error, InstanceFacts, LinkFacts, Map, Result, TENANT, Value};

impl Session<'_> {
    /// All that is not about one node or instance.
    pub(super) fn facts(&self) -> Map {
        let Self { request, script_context, .. } = self;
        let end =
            |(source, _): &(String, String)| if *source == request.instance_id { "source" } else { "target" };
        let operation = json!({
            "name": script_context.operation,
            "retry_number": script_context.retry_number,
            "max_retries": script_context.max_retries,
            "relationship": script_context.between.as_ref().map(end),
        });
        let deployment = json!({"id": request.deployment_id, "display_name": script_context.display_name, "creator": script_context.creator});
        Map::from_iter([
            (
                "type",
                if script_context.between.is_some() { "relationship-instance" } else { "node-instance" }
                    .into(),
            ),
            ("operation", operation.into()),
            ("deployment", deployment.into()),
            ("blueprint", json!({"id": script_context.blueprint_id}).into()),
            ("workflow_id", script_context.workflow_id.as_str().into()),
            ("execution_id", request.task.execution_id.as_str().into()),
            ("tenant_name", TENANT.into()),
        ])
    }

    pub(super) fn facts_for_python(&self) -> Value {
        let mut facts = self.facts();
        facts.insert("own", self.request.instance_id.as_str());
        facts.insert("between", json!(self.script_context.between));
        facts.into()
    }

    pub(super) fn instance_for_python(&self, id: &str) -> Result<Value> {
        let facts = self.host.instance(id)?;
        let relationships = facts.links.iter().map(|link| relationship(link, link.target_id.as_str().into()));
        let mut instance = instance(id, &facts);
        instance.insert("node", node(&facts));
        instance.insert("relationships", relationships.collect::<Vec<_>>());
        Ok(instance.into())
    }

    /// The `ip` of the Compute node that the instance is, or is inside of.
    pub(super) fn host_ip(&self, id: &str) -> Result<Value> {
        let is = |hierarchy: &[String], name: &str| hierarchy.iter().any(|other| other == name);
        let facts = self.host.instance(id)?;
        if !is(&facts.type_hierarchy, COMPUTE) {
            let container = facts.links.iter().find(|link| is(&link.type_hierarchy, CONTAINED_IN));
            let nowhere = || Error::new("there is no `host_ip`, since the node is not inside a Compute node");
            return self.host_ip(&container.ok_or_else(nowhere)?.target_id);
        }
        let ip = |mut properties: Map| properties.remove("ip").filter(Value::is_truthy);
        if let Some(ip) = ip(self.host.runtime_properties(id)?) {
            return Ok(ip);
        }
        ip(self.host.node_properties(id)?).ok_or_else(|| {
            Error::new(format!("`{}` has no `ip` as a property or a runtime property", facts.node_id))
        })
    }
}

/// Without its properties.
pub fn node(facts: &InstanceFacts) -> Map {
    Map::from_iter([
        ("id", facts.node_id.as_str().into()),
        ("name", facts.node_id.as_str().into()),
        ("type", json!(facts.type_hierarchy.last()).into()),
        ("type_hierarchy", json!(facts.type_hierarchy).into()),
        ("number_of_instances", json!(facts.number_of_instances).into()),
    ])
}

/// Without what has to be looked up.
pub fn instance(id: &str, facts: &InstanceFacts) -> Map {
    Map::from_iter([("id", id.into()), ("index", json!(facts.index).into())])
}

pub fn relationship(link: &LinkFacts, target: Value) -> Value {
    let hierarchy = &link.type_hierarchy;
    Map::from_iter([
        ("type", json!(hierarchy.last()).into()),
        ("type_hierarchy", json!(hierarchy).into()),
        ("target", target),
    ])
    .into()
}
