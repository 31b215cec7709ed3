//! What has changed in a deployment: its updates, and the differences between two revisions.

use indexmap::IndexMap;

use super::definition::Definition;
use crate::api::updates::{Step, Update, UpdateSummary, WORKFLOW};
use crate::manager::Changes;
use crate::model::{DeploymentKey, Difference, Error, ErrorKind, Result, Reveal, exact_differences};
use crate::store::{Execution, ExecutionFilter, Revision, StoredDeployment, Window};

/// This says how one revision differs from another.
pub struct Comparison {
    pub blueprint_ids: [String; 2],
    pub inputs: Vec<Difference>,
    /// Each node that differs, with the words for how.
    pub nodes: IndexMap<String, &'static str>,
}

impl Changes<'_> {
    /// With no deployment named, those of all.
    pub fn updates(&self, deployments: Vec<DeploymentKey>) -> Result<Vec<Execution>> {
        let filter =
            ExecutionFilter { deployments, workflows: vec![WORKFLOW.to_owned()], ..Default::default() };
        Ok(self.executions().page(&filter, Window::ALL)?.items)
    }

    pub fn summary_of_update(&self, execution: &Execution) -> Result<UpdateSummary> {
        Ok(UpdateSummary::new(
            execution,
            self.revisions_around(execution)?.map(|own| Some(own?.blueprint_id)),
        ))
    }

    /// What it has changed is known once it has succeeded.
    pub fn describe_update(&self, id: &str, reveal: Reveal) -> Result<Update> {
        let execution = self.executions().get(id)?;
        if execution.workflow_id != WORKFLOW {
            return Err(Error::new(format!("execution {id} is no update")).kind(ErrorKind::NotFound));
        }
        let [old, new] = self.revisions_around(&execution)?.map(|revision| {
            let Some(Revision { number, .. }) = revision else { return Ok::<_, Error>(None) };
            let definition = self.store.revision_definition(execution.deployment, number)?;
            definition.map(|own| Ok(self.masked_as_now(execution.deployment, own)?.topology)).transpose()
        });
        Ok(Update::new(self.summary_of_update(&execution)?, old?.as_ref(), new?.as_ref(), reveal))
    }

    pub fn compare_revisions(&self, stored: &StoredDeployment, numbers: [u32; 2]) -> Result<Comparison> {
        let [old, new] =
            numbers.map(|number| self.masked_as_now(stored.key, self.definition_of(stored, number)?));
        let (old, new) = (old?, new?);
        let mut nodes = IndexMap::new();
        for Step { action, mut entity_id, .. } in Step::between(&old.topology, &new.topology) {
            let words = match action {
                "add" => "added",
                "remove" => "removed",
                _ => "has other settings",
            };
            nodes.extend(entity_id.pop().map(|id| (id, words)));
        }
        for id in new.topology.nodes.keys() {
            let [before, after] = [&old, &new]
                .map(|side| side.members.iter().filter(|own| own.node_id == *id).collect::<Vec<_>>());
            let pairs = || before.iter().zip(&after);
            let findings = [
                (before.len() != after.len(), "has another number of instances"),
                (
                    pairs().any(|(was, is)| was.is_installed != is.is_installed),
                    "is installed in only one of them",
                ),
                (
                    pairs().any(|(was, is)| was.pin != is.pin),
                    "was applied with another source or other values",
                ),
                (pairs().any(|(was, is)| was.state != is.state), "has another state"),
            ];
            if let Some((_, words)) = findings.into_iter().find(|(holds, _)| *holds) {
                nodes.entry(id.clone()).or_insert(words);
            }
        }
        let inputs = exact_differences(&old.topology.inputs.into(), &new.topology.inputs.into());
        Ok(Comparison { blueprint_ids: [old.blueprint_id, new.blueprint_id], inputs, nodes })
    }

    /// An input that has become a secret may still have the value that it had before.
    fn masked_as_now(&self, deployment: DeploymentKey, mut definition: Definition) -> Result<Definition> {
        for (name, _) in self.store.topology(deployment)?.inputs.iter().filter(|(_, now)| now.holds_secret())
        {
            definition.topology.inputs.get_mut(&name.text).into_iter().for_each(|old| old.secret = true);
        }
        Ok(definition)
    }

    /// The revision that an execution has started from, and the one that it has made. None if it has made none.
    fn revisions_around(&self, execution: &Execution) -> Result<[Option<Revision>; 2]> {
        let mut revisions = self.store.revisions(execution.deployment)?;
        let made = revisions.extract_if(.., |revision| revision.execution_id == execution.id).last();
        let parent = made.as_ref().and_then(|made| made.parent);
        Ok([revisions.into_iter().find(|revision| Some(revision.number) == parent), made])
    }
}
