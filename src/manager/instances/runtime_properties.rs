//! Reading runtime properties, and editing them by hand.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::manager::Instances;
use crate::manager::arguments::{Arguments, Given};
use crate::manager::executions::lock::Lock;
use crate::model::{Data, DeploymentKey, Error, Instance, Map, Result, Reveal, Value, suggestion};
use crate::plugin::{abilities, mark_module_properties};
use crate::store::StoredDeployment;

/// A dotted key may have this many parts. Each is a level of nesting, and values are walked by recursion.
const MOST_PARTS: usize = 100;
pub(in crate::manager) const DRIFT_FLAG: &str = "is_drifted";

/// This says whether the given runtime properties are merged in or removed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Edit {
    Merge,
    /// Only the keys count, not their values.
    Remove,
}

impl Instances<'_> {
    pub fn runtime_properties(&self, deployment: &StoredDeployment, instance: &Instance) -> Result<Map> {
        self.store.runtime_properties(deployment.key, &instance.id)
    }

    /// The node and the address of each resource that may exist, though no state has it.
    pub fn untracked_resources(&self, deployment: DeploymentKey) -> Result<Vec<(String, String)>> {
        let mut all = Vec::new();
        for instance in self.store.instances(deployment)? {
            let listed =
                self.store.runtime_property(deployment, &instance.id, crate::plugin::UNTRACKED_RESOURCES)?;
            let addresses = listed.iter().flat_map(Value::children).filter_map(|own| own.get("address"));
            all.extend(
                addresses.map(|own| (instance.node_id.clone(), crate::text::cell(&own.to_json(Reveal::No)))),
            );
        }
        for child in self.store.children(deployment)?.iter().filter(|own| self.store.reaches(&own.id)) {
            let inside = self.untracked_resources(child.key)?.into_iter();
            all.extend(inside.map(|(node, address)| (format!("{}/{node}", child.id), address)));
        }
        Ok(all)
    }

    /// Cloudify's `is_drifted`, if an operation has set it.
    pub(in crate::manager) fn drift_flag(
        &self,
        deployment: DeploymentKey,
        instance: &Instance,
    ) -> Result<Option<bool>> {
        Ok(self.store.runtime_property(deployment, &instance.id, DRIFT_FLAG)?.and_then(|flag| flag.as_bool()))
    }

    pub fn count_drifted<'a>(
        &self,
        deployment: DeploymentKey,
        instances: impl IntoIterator<Item = &'a Instance>,
    ) -> Result<usize> {
        let is_drifted = |instance| Ok(usize::from(self.drift_flag(deployment, instance)? == Some(true)));
        // Most have no flag, and one query says so for all of them.
        let flagged: HashSet<_> =
            HashSet::from_iter(self.store.instances_with_runtime_property(deployment, DRIFT_FLAG)?);
        instances.into_iter().filter(|instance| flagged.contains(&instance.id)).map(is_drifted).sum()
    }

    /// The engine's state is kept apart, so no edit here can harm it.
    pub fn edit_runtime_properties(
        &self,
        instance_id: &str,
        edit: Edit,
        arguments: &Arguments,
    ) -> Result<()> {
        let (deployment, instance, _lock) = self.lock_for_an_edit(instance_id)?;
        let mut properties = self.runtime_properties(&deployment, &instance)?;
        for (key, given) in arguments {
            let (key, mut value) = match given {
                Given::Typed(value) => (key.text.as_str(), value.clone()),
                Given::Text(_) if key.text.split('.').count() > MOST_PARTS => {
                    return Err(Error::new(format!("a path may have at most {MOST_PARTS} parts")));
                }
                Given::Text(text) => nested(&key.text, text),
            };
            if let Edit::Merge = edit {
                self.fill_in_secrets(&mut value)?;
            }
            apply(&mut properties, key, value, edit)?;
        }
        if self
            .store
            .topology(deployment.key)?
            .nodes
            .get(&instance.node_id)
            .is_some_and(|node| abilities(node).holds_state)
        {
            mark_module_properties(&mut properties);
        }
        self.audited("node_instance.update", format!("{}/{instance_id}", deployment.id))
            .replace_runtime_properties(deployment.key, &instance.id, &properties)
    }

    /// A source or an environment variable may be made of a runtime property.
    pub(super) fn lock_for_an_edit(&self, instance_id: &str) -> Result<(StoredDeployment, Instance, Lock)> {
        let (deployment, instance) = self.get(instance_id)?;
        self.scopes().check_may_bring_code("edit runtime properties")?;
        let lock = self.locks().lock(&deployment)?;
        self.scopes().bind_to_user_if_it_fits(&self.deployments().load(&deployment)?)?;
        Ok((deployment, instance, lock))
    }

    /// Cloudify keeps `{get_secret: NAME}` in runtime properties, and private keys in clear. Both become secret values.
    fn fill_in_secrets(&self, value: &mut Value) -> Result<()> {
        let only_entry = value.get("get_secret").filter(|_| value.children().count() == 1);
        if let Some(name) = only_entry.and_then(Value::as_str) {
            *value = self.secrets().get(name)?.value;
            return Ok(());
        }
        value.secret |= value.as_str().is_some_and(|text| text.contains("PRIVATE KEY-----"));
        value.children_mut().try_for_each(|child| self.fill_in_secrets(child))
    }
}

/// `a.b=v` means `{a: {b: v}}`.
fn nested<'a>(path: &'a str, text: &str) -> (&'a str, Value) {
    match path.split_once('.') {
        Some((first, rest)) => (first, Map::from_iter([nested(rest, text)]).into()),
        None => (path, text.into()),
    }
}

fn apply(properties: &mut Map, key: &str, value: Value, edit: Edit) -> Result<()> {
    if let (Some(Data::Map(existing)), Data::Map(entries)) =
        (properties.get_mut(key).map(|value| &mut value.data), &value.data)
    {
        return entries.iter().try_for_each(|(key, value)| apply(existing, &key.text, value.clone(), edit));
    }
    match edit {
        Edit::Merge => properties.insert(key, value),
        Edit::Remove if properties.remove(key).is_some() => {}
        Edit::Remove => {
            return Err(Error::new(format!("there is no runtime property `{key}`")).help(suggestion(
                key,
                properties.names(),
                "keys",
            )));
        }
    }
    Ok(())
}
