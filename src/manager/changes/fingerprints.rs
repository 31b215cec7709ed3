//! What a plan was made from, and what of that has changed since.

use crate::blueprint::Runtime;
use crate::executor::{Deployment, StoredRuntime, View, fingerprint};
use crate::manager::Plans;
use crate::model::{BlobId, Instance, Result};
use crate::plugin;
use crate::store::{InstanceFingerprints, PlanFingerprints, Read};

impl Plans<'_> {
    pub(in crate::manager) fn fingerprints(
        &self,
        deployment: &Deployment,
        reads: Vec<(Read, BlobId)>,
    ) -> Result<PlanFingerprints> {
        let (stored, children) = (&deployment.stored, self.store.children(deployment.stored.key)?);
        let of_instance = |Instance { id, node_id, state, .. }: &Instance| {
            let [source, overrides] = plugin::fingerprints_of(self.store.record(stored.key, id)?.as_ref())?;
            let engine_state = self.store.latest_state(stored.key, id)?.map(|state| state.blob);
            let child = children
                .iter()
                .find(|own| own.details.parent.as_ref().is_some_and(|own| own.instance_id == *id));
            Ok(InstanceFingerprints {
                child: child.map(|child| self.components().fingerprint(child)).transpose()?,
                id: id.clone(),
                node_id: node_id.clone(),
                state: *state,
                engine_state,
                source,
                overrides,
            })
        };
        Ok(PlanFingerprints {
            labels: Some(stored.details.labels.iter().cloned().collect()),
            blueprint_id: stored.blueprint_id.clone(),
            archive: stored.details.archive.clone(),
            inputs: deployment.topology.inputs.clone(),
            instances: deployment.instances.iter().map(of_instance).collect::<Result<_>>()?,
            reads,
        })
    }

    /// A sentence for each. Sources and backends are looked at only when the plan is applied.
    pub(super) fn changes_since(
        &self,
        then: &PlanFingerprints,
        deployment: &Deployment,
    ) -> Result<Vec<String>> {
        let now = self.fingerprints(deployment, Vec::new())?;
        let mut changes = indexmap::IndexSet::new();
        if (&then.blueprint_id, &then.archive) != (&now.blueprint_id, &now.archive) {
            changes.insert(format!(
                "the blueprint has changed from `{}` to `{}`",
                then.blueprint_id, now.blueprint_id
            ));
        }
        if then.labels.is_some() && then.labels != now.labels {
            changes.insert("the labels have changed".to_owned());
        }
        let inputs = then
            .inputs
            .names()
            .chain(now.inputs.names())
            .filter(|name| then.inputs.get(name) != now.inputs.get(name));
        changes.extend(inputs.map(|name| format!("the input `{name}` has changed")));

        // A plan must not go stale because somebody who cannot read its secrets has looked at it.
        let store = self.store.unscoped();
        let runtime = StoredRuntime::of(&store, deployment, View::Now);
        for (read, hash) in &then.reads {
            let (value, what) = match read {
                Read::Secret(key) => (runtime.secret(key), format!("the secret `{key}`")),
                Read::Capability(id, name) => {
                    (runtime.capability(id, name), format!("the capability `{name}` of `{id}`"))
                }
            };
            changes.extend(
                (!value.is_ok_and(|value| fingerprint(&value) == *hash))
                    .then(|| format!("{what} has changed")),
            );
        }
        let known: std::collections::HashSet<&String> = then.instances.iter().map(|old| &old.id).collect();
        let added = now.instances.iter().filter(|new| !known.contains(&new.id));
        changes.extend(added.map(|new| format!("`{}` has a new instance", new.node_id)));
        for old in &then.instances {
            let node = &old.node_id;
            let Some(new) = deployment.position(&old.id).map(|position| &now.instances[position]) else {
                changes.insert(format!("`{node}` is gone"));
                continue;
            };
            let parts = [
                (old.state != new.state, format!("`{node}` was {}, and is now {}", old.state, new.state)),
                (old.engine_state != new.engine_state, format!("the state of `{node}` has changed")),
                (old.source != new.source, format!("the source of `{node}` has changed")),
                (old.child != new.child, format!("the deployment of `{node}` has changed")),
                (old.overrides != new.overrides, format!("what a reload has set on `{node}` has changed")),
            ];
            changes.extend(parts.into_iter().filter(|part| part.0).map(|part| part.1));
        }
        Ok(changes.into_iter().collect())
    }
}
