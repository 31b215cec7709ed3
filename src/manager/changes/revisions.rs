//! Revisions, and going back to one.

use std::collections::{HashMap, HashSet};

use super::definition::Definition;
use super::spec::Work;
use super::updates::{UpdateRequest, steps};
use crate::api;
use crate::executor::Deployment;
use crate::manager::{Changes, Start, Started};
use crate::model::{DeploymentKey, Error, Result, When};
use crate::plugin::{UnloggedHistory, abilities, deployment_named};
use crate::store::{Position, Revision, RevisionStatus, StoredDeployment};

impl Changes<'_> {
    pub fn revisions(&self, deployment: &StoredDeployment) -> Result<Vec<api::history::Revision>> {
        let (revisions, position) =
            (self.store.revisions(deployment.key)?, self.store.position(deployment.key)?);
        Ok(revisions.into_iter().map(|revision| api::history::Revision::new(revision, position)).collect())
    }

    /// The revision that it was last taken to, and whether that has only undone a change that failed.
    pub fn last_revision(&self, deployment: &StoredDeployment) -> Result<Option<(u32, bool)>> {
        let Position { revision, status } = self.store.position(deployment.key)?;
        Ok(revision.map(|number| (number, status == RevisionStatus::Restored)))
    }

    pub fn start_rollback(
        &self,
        stored: &StoredDeployment,
        to: Option<u32>,
        only_previews: bool,
        start: &Start,
    ) -> Result<Started> {
        let (lock, current) = self.executions().take(stored, start)?;
        let spec = start.spec(self.rollback_work(&current, to)?)?;
        self.executions().start_change(current, spec, only_previews, start, lock)
    }

    /// By default it goes on with a rollback that has not finished. With none, it goes to the revision in force if a
    /// change has failed since, and otherwise to the last that differs.
    pub(in crate::manager) fn rollback_work(&self, current: &Deployment, to: Option<u32>) -> Result<Work> {
        let (id, key) = (&current.stored.id, current.stored.key);
        let (revisions, position) = (self.store.revisions(key)?, self.store.position(key)?);
        let by_default = match (position.revision, position.status) {
            (_, RevisionStatus::RollingBackTo(goal)) => Some(goal),
            (Some(number), RevisionStatus::Current) => {
                self.last_other_revision(current.stored.key, &revisions, number)?
            }
            (in_force, _) => in_force,
        };
        let see = || format!("see `kedge deployments revisions {id}`");
        let number = to.or(by_default).ok_or_else(|| {
            let error = Error::new(format!("`{id}` has no revision to go back to, so nothing is changed"));
            if revisions.len() > 1 {
                error.help(format!("name one with `--to`: {}", see()))
            } else {
                error.help(format!("to destroy what it has made: kedge uninstall {id}"))
            }
        })?;
        let mut definition = self.definition_of(&current.stored, number)?;
        self.deployments().check_secrets(&definition.topology)?;
        if !definition.has_edit_log {
            let since: Vec<_> = revisions.into_iter().filter(|revision| revision.number >= number).collect();
            definition.unlogged = self.unlogged_history(current, &since)?;
        }

        let (merged, _) = self.merge(current, &definition)?;
        let reinstall = self.with_another_deployment(current, &definition)?;
        let request = UpdateRequest { installs_all: true, reinstall, ..UpdateRequest::default() };
        let mut update = steps(current, &merged, &request)?;
        update.when = When::IfChanged;
        let absent: HashSet<_> = definition
            .members
            .iter()
            .filter(|member| !member.is_installed)
            .map(|member| (&member.node_id, member.index))
            .collect();
        for instance in
            merged.instances.iter().filter(|instance| absent.contains(&(&instance.node_id, instance.index)))
        {
            update.install.remove(&instance.id);
            update.uninstall.insert(instance.id.clone());
        }
        Ok(Work::Update {
            update: Box::new(update),
            definition: Some(Box::new(definition)),
            back_to: Some(number),
        })
    }

    /// The instances that stand for another deployment than in `old`. A rollback takes no list of what to reinstall.
    fn with_another_deployment(&self, current: &Deployment, old: &Definition) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for member in &old.members {
            let Some(now) = current.position(&member.id).map(|position| current.node(position)) else {
                continue;
            };
            let named =
                old.topology.nodes.get(&member.node_id).and_then(deployment_named).zip(deployment_named(now));
            if named.is_some_and(|(then, now)| then != now)
                || (abilities(now).has_a_deployment
                    && self.components().has_another_child(
                        current.stored.key,
                        &member.id,
                        member.pin.as_ref(),
                    )?)
            {
                ids.push(member.id.clone());
            }
        }
        Ok(ids)
    }

    pub(super) fn definition_of(
        &self,
        StoredDeployment { key, id, .. }: &StoredDeployment,
        number: u32,
    ) -> Result<Definition> {
        self.store.revision_definition(*key, number)?.ok_or_else(|| {
            Error::new(format!("`{id}` has no revision {number}"))
                .help(format!("see `kedge deployments revisions {id}`"))
        })
    }

    /// Finds what may have imported or forgotten each instance's resources since the first of `revisions`.
    fn unlogged_history(
        &self,
        current: &Deployment,
        revisions: &[Revision],
    ) -> Result<HashMap<String, UnloggedHistory>> {
        const IMPORTING: [&str; 2] = ["import_terraform_resource", "state_push"];
        let (key, mut history) = (current.stored.key, HashMap::<String, UnloggedHistory>::new());
        let Some((goal, later)) = revisions.split_first() else { return Ok(history) };
        for revision in later {
            let definition = self.store.revision_definition::<Definition>(key, revision.number)?;
            for member in definition.into_iter().filter(|own| !own.has_edit_log).flat_map(|own| own.members) {
                history.entry(member.id).or_default().pins.extend(member.pin);
            }
        }
        let mut importing = self.store.executions(Some(key))?;
        importing
            .retain(|run| run.created_at > goal.created_at && IMPORTING.contains(&run.workflow_id.as_str()));
        for instance in &current.instances {
            let mut before = None;
            for state in self.store.states(key, &instance.id)?.into_iter().filter(|state| !state.is_late) {
                if importing.iter().any(|run| run.id == state.execution_id) {
                    history
                        .entry(instance.id.clone())
                        .or_default()
                        .imports
                        .push((before, state.blob.clone()));
                }
                before = Some(state.blob);
            }
        }
        Ok(history)
    }

    /// Passes over those that are like `number`: an apply that changes nothing makes a revision too.
    fn last_other_revision(
        &self,
        key: DeploymentKey,
        revisions: &[Revision],
        number: u32,
    ) -> Result<Option<u32>> {
        Ok(parent_of(revisions, self.first_alike_revision(key, number)?))
    }

    /// The earliest of those that lead up to `number` and are like it.
    pub(in crate::manager) fn first_alike_revision(
        &self,
        key: DeploymentKey,
        mut number: u32,
    ) -> Result<u32> {
        let content = |number: u32| {
            let definition = self.store.revision_definition::<Definition>(key, number)?;
            Ok::<_, Error>(definition.map(|own| serde_json::json!([own.archive, own.topology, own.members])))
        };
        let (revisions, in_force) = (self.store.revisions(key)?, content(number)?);
        while let Some(earlier) = parent_of(&revisions, number)
            && content(earlier)? == in_force
        {
            number = earlier;
        }
        Ok(number)
    }
}

fn parent_of(revisions: &[Revision], number: u32) -> Option<u32> {
    revisions.iter().find(|revision| revision.number == number)?.parent
}
