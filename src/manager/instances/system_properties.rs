//! Notes what checks said of each instance, in Cloudify's shape.

use std::collections::HashSet;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::json;

use crate::executor::{Answered, is_own_note};
use crate::manager::Instances;
use crate::manager::runner::Runner;
use crate::model::{Answer, DeploymentKey, Drift, Instance, Map, Result, Value, time_text};
use crate::store::StoredDeployment;
use crate::workflow::{End, TaskGraph};

const STATUS: &str = "status";

impl Instances<'_> {
    pub fn system_properties(&self, deployment: &StoredDeployment, instance: &Instance) -> Result<Map> {
        let all = self.store.system_properties(deployment.key, &instance.id)?;
        Ok(all.into_iter().filter(|(name, _)| !is_own_note(&name.text)).collect())
    }

    /// Returns None if the instance has had no `check_status`.
    pub(in crate::manager) fn is_healthy(
        &self,
        deployment: DeploymentKey,
        instance_id: &str,
    ) -> Result<Option<bool>> {
        let status = self.store.system_property(deployment, instance_id, STATUS)?;
        Ok(status.and_then(|status| status.get("ok")?.as_bool()))
    }

    /// Counts the installed instances that failed their latest `check_status`.
    pub fn count_unavailable<'a>(
        &self,
        deployment: DeploymentKey,
        instances: impl IntoIterator<Item = &'a Instance>,
    ) -> Result<usize> {
        let is_unavailable =
            |instance: &Instance| Ok(usize::from(self.is_healthy(deployment, &instance.id)? == Some(false)));
        let checked: HashSet<_> =
            HashSet::from_iter(self.store.instances_with_system_property(deployment, STATUS)?);
        let counts = |instance: &&Instance| instance.state.is_live() && checked.contains(&instance.id);
        instances.into_iter().filter(counts).map(is_unavailable).sum()
    }
}

impl Runner<'_> {
    pub(in crate::manager) fn check_status(&mut self, graph: &TaskGraph) -> Result<()> {
        let answers = self.walk(graph)?;
        if self.report.cancelled { Ok(()) } else { self.note_answers(STATUS, &answers) }
    }

    pub(in crate::manager) fn note_healed(&self, instance_ids: &HashSet<String>) -> Result<()> {
        let status = json!({"ok": true, "timestamp": time_text(Timestamp::now()), "task": null, "result": null, "healed": true});
        let deployment = &self.job.deployment;
        let mut entries = Vec::new();
        // With no check to say so again, it would count as healthy for ever.
        for id in instance_ids {
            if self.manager.instances().is_healthy(deployment.stored.key, id)?.is_some() {
                entries.push((id.as_str(), STATUS, status.clone().into()));
            }
        }
        self.job.store.set_system_properties(deployment.stored.key, &entries)
    }

    /// A relationship's answers are kept by the instance at its other end.
    pub(in crate::manager) fn note_answers(&self, name: &str, answers: &[Answered]) -> Result<()> {
        let (store, deployment) = (&self.job.store, &self.job.deployment);
        let id = |instance: usize| deployment.instances[instance].id.as_str();
        let mut entries: IndexMap<(&str, String), Value> = IndexMap::new();
        for answered in answers {
            let (own, side, peer) = match answered.link {
                Some((target, End::Source)) => (answered.instance, "source", target),
                Some((target, End::Target)) => (target, "target", answered.instance),
                None => {
                    let own = id(answered.instance);
                    if name == STATUS {
                        let previous = store.system_property(deployment.stored.key, own, name)?;
                        entries.insert((own, "previous_status".to_owned()), previous.unwrap_or_default());
                    }
                    entries.insert((own, name.to_owned()), record(answered));
                    continue;
                }
            };
            let by_peer = entries.entry((id(own), format!("{side}_relationships_{name}"))).or_default();
            let mut records = by_peer.as_map().cloned().unwrap_or_default();
            records.insert(id(peer), record(answered));
            *by_peer = records.into();
        }
        let entries: Vec<_> =
            entries.iter().map(|((id, name), value)| (*id, name.as_str(), value.clone())).collect();
        store.set_system_properties(deployment.stored.key, &entries)
    }
}

/// Scripts take a `result` that is not empty for drift, if `ok` is true.
fn record(Answered { operation, result, .. }: &Answered) -> Value {
    let found = match result {
        Ok(Answer::Drift(drifts) | Answer::PartialDrift(drifts, _)) if !drifts.is_empty() => {
            drifts.iter().map(brief).collect::<Vec<_>>().into()
        }
        Ok(Answer::Returned(value)) => value.clone(),
        Ok(_) => Value::null(),
        Err(error) => error.to_string().into(),
    };
    Map::from_iter([
        ("ok", result.is_ok().into()),
        ("timestamp", time_text(Timestamp::now()).into()),
        ("task", operation.as_str().into()),
        ("result", found),
    ])
    .into()
}

fn brief(drift: &Drift) -> Value {
    json!({"address": drift.address, "kind": drift.cause, "actions": drift.actions}).into()
}
