//! After a run that has changed some nodes: what that means for those that it has not run on.

use crate::blueprint;
use crate::executor::{Deployment, StoredRuntime, View};
use crate::manager::runner::Runner;
use crate::model::{Event, EventKind, InstanceState, Level, Result, Value, listing};
use crate::plugin::{self, abilities};

/// The runtime properties in which an engine node and a Module say which engine they have.
const ENGINE: [&str; 2] = ["executable_path", "terraform_version"];

impl Runner<'_> {
    /// A script that has run again may give another result, and the Modules that read it are not applied for that.
    pub(in crate::manager) fn name_outdated_modules(&self, now: &Deployment) -> Result<()> {
        let (store, mut outdated) = (&*self.job.store, indexmap::IndexSet::new());
        for (position, instance) in now.instances.iter().enumerate() {
            let node = &now.topology.nodes[&instance.node_id];
            if instance.state != InstanceState::Started
                || instance.is_removed
                || !abilities(node).can_be_planned
            {
                continue;
            }
            let runtime =
                StoredRuntime { source: Some(position), ..StoredRuntime::of(store, now, View::Now) };
            let own = now.reference(position);
            let evaluate = |value: &Value| blueprint::evaluate(value, &now.topology, Some(&own), &runtime);
            let record = store.record(now.stored.key, &instance.id)?;
            // Values that cannot be evaluated any more are not those that were applied either.
            if plugin::has_other_values(record.as_ref(), &node.properties, &evaluate).unwrap_or(true) {
                outdated.insert(&node.id);
            }
        }
        if outdated.is_empty() {
            return Ok(());
        }
        self.warn(&format!(
            "not applied, though the values that they read have changed: {}. To see what that would change: kedge plan {}",
            listing(outdated),
            now.stored.id
        ))
    }

    /// A Module may keep or refuse an engine from `update_terraform_binary`, whatever its engine node has fetched.
    /// So where the Modules of an engine node agree, that node shows their engine.
    pub(in crate::manager) fn show_engines_in_use(&self, now: &Deployment) -> Result<()> {
        let (store, key) = (&self.job.store, now.stored.key);
        let engine_of = |id: &str| -> Result<Option<Vec<Value>>> {
            ENGINE.iter().map(|name| store.runtime_property(key, id, name)).collect()
        };
        let live = || now.instances.iter().enumerate().filter(|(_, instance)| instance.state.is_live());
        for (position, engine) in
            live().filter(|(_, own)| plugin::abilities(&now.topology.nodes[&own.node_id]).is_engine)
        {
            let mut in_use = Vec::new();
            for (_, module) in
                live().filter(|(_, own)| own.links.iter().any(|link| link.target_id == engine.id))
            {
                if plugin::engine_node(&now.topology.nodes[&module.node_id]) == Some(engine.node_id.as_str())
                {
                    in_use.extend(engine_of(&module.id)?);
                }
            }
            in_use.dedup();
            let [in_use] = &in_use[..] else { continue };
            if engine_of(&engine.id)?.as_ref() != Some(in_use) {
                let mut properties = store.runtime_properties(key, &engine.id)?;
                properties.extend(ENGINE.into_iter().zip(in_use.iter().cloned()));
                store.replace_runtime_properties(key, &engine.id, &properties)?;
                let text =
                    format!("Its Modules use the engine at {}", in_use[0].as_str().unwrap_or_default());
                self.job.emit(&Event::new(EventKind::Log(Level::Info), Some(&now.origin(position)), text))?;
            }
        }
        Ok(())
    }
}
