//! The deployment's nodes and instances, in the shape of Cloudify's REST API.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::manager_api::{Query, Session};
use crate::blueprint::{COMPUTE, CONTAINED_IN};
use crate::model::{Error, ErrorKind, InstanceFacts, LinkFacts, ListedInstance, Result, Reveal, Value};

impl Session<'_> {
    pub fn listed(&self, id: &str) -> Result<&ListedInstance> {
        let found = self.plugin.instances.iter().find(|own| own.id == id);
        found.ok_or_else(|| {
            Error::new(format!("the deployment has no instance `{id}`")).kind(ErrorKind::NotFound)
        })
    }

    pub fn instance(&self, id: &str) -> Result<Json> {
        let (listed, facts) = (self.listed(id)?, self.journal.host.instance(id)?);
        let (version, properties) = self.journal.runtime_properties(id)?;
        let relationship = |link: &LinkFacts| {
            let target_name = &self.listed(&link.target_id)?.node_id;
            Ok(
                json!({"type": link.type_hierarchy.last(), "target_id": link.target_id, "target_name": target_name}),
            )
        };
        Ok(json!({
            "id": id,
            "node_id": listed.node_id,
            "deployment_id": self.request.deployment_id,
            "state": listed.state,
            "index": facts.index,
            "host_id": self.host_id(id, &facts)?,
            "version": version,
            "runtime_properties": properties.to_json(Reveal::Yes),
            "system_properties": {},
            "scaling_groups": [],
            "relationships": facts.links.iter().map(relationship).collect::<Result<Vec<_>>>()?,
        }))
    }

    pub fn instances(&self, query: &Query) -> Result<Vec<Json>> {
        query.check_filters(&["deployment_id", "id", "node_id", "state"])?;
        let is_wanted = |own: &&ListedInstance| {
            query.admits("id", &own.id)
                && query.admits("node_id", &own.node_id)
                && query.admits("state", &own.state.to_string())
        };
        self.plugin.instances.iter().filter(is_wanted).map(|own| self.instance(&own.id)).collect()
    }

    /// A node's functions are evaluated for the instance that the query names, or else for its first.
    pub fn nodes(&self, query: &Query) -> Result<Vec<Json>> {
        query.check_filters(&["deployment_id", "id"])?;
        let mut chosen = IndexMap::new();
        for instance in self.plugin.instances.iter().filter(|own| query.admits("id", &own.node_id)) {
            if !chosen.contains_key(&instance.node_id) || query.get("_instance_context") == Some(&instance.id)
            {
                chosen.insert(&instance.node_id, &instance.id);
            }
        }
        chosen.values().map(|id| self.node_of(id)).collect()
    }

    fn node_of(&self, instance_id: &str) -> Result<Json> {
        let host = self.journal.host;
        let (facts, properties) =
            (host.instance(instance_id)?, Value::from(host.node_properties(instance_id)?));
        self.journal.note_given(&properties)?;
        let relationship = |LinkFacts { type_hierarchy, target_id }: &LinkFacts| {
            let target_id = &self.listed(target_id)?.node_id;
            Ok(
                json!({"type": type_hierarchy.last(), "type_hierarchy": type_hierarchy, "target_id": target_id}),
            )
        };
        Ok(json!({
            "id": facts.node_id,
            "deployment_id": self.request.deployment_id,
            "blueprint_id": self.context.blueprint_id,
            "type": facts.type_hierarchy.last(),
            "type_hierarchy": facts.type_hierarchy,
            "number_of_instances": facts.number_of_instances,
            "properties": properties.to_json(Reveal::Yes),
            "relationships": facts.links.iter().map(relationship).collect::<Result<Vec<_>>>()?,
        }))
    }

    /// The Compute instance that this one is, or is inside of.
    fn host_id(&self, id: &str, facts: &InstanceFacts) -> Result<Option<String>> {
        if facts.type_hierarchy.iter().any(|name| name == COMPUTE) {
            return Ok(Some(id.to_owned()));
        }
        match facts.links.iter().find(|link| link.type_hierarchy.iter().any(|name| name == CONTAINED_IN)) {
            Some(link) => self.host_id(&link.target_id, &self.journal.host.instance(&link.target_id)?),
            None => Ok(None),
        }
    }
}
