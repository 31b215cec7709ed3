//! Keeps an update from destroying a state that a Module of the new definition uses.
//!
//! A new Module whose backend holds the state of a removed one is that one under another name. It takes the
//! instance over, with its record and its history. Any other overlap is refused before a node is touched.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::spec::{ChangeSpec, PreparedChange, Work, directed};
use super::{Change, links};
use crate::executor::{Answered, Deployment};
use crate::manager::runner::Runner;
use crate::model::{Answer, Error, ErrorKind, Instance, InstanceState, Result, When, listing};
use crate::plugin::{Overlap, StateLocation, abilities};
use crate::workflow::{self, LinkId, Update};

/// A Module that the change removes, and where its state is.
struct Removed {
    instance: Instance,
    location: StateLocation,
}

struct Rename {
    old: Instance,
    new: Instance,
    /// This says in words where the state is kept.
    place: String,
}

impl Runner<'_> {
    /// Rewrites the change for each rename that it finds. A refusal goes into the report.
    pub(super) fn follow_renames(&mut self, change: &mut Change) -> Result<()> {
        // A backend may be set from the outputs of a node that is renamed too, so one rename can show another.
        loop {
            let (renames, refusals) = self.find_renames(change)?;
            if renames.is_empty() || self.report.cancelled {
                self.report.errors.extend(refusals);
                return Ok(());
            }
            if change.plan.is_some() {
                self.report.errors.extend(renames.iter().map(|Rename { old, new, .. }| {
                    Error::new(format!("`{}` now has the state of `{}`", new.node_id, old.node_id))
                        .kind(ErrorKind::Stale)
                }));
                return Ok(());
            }
            self.take_over(change, &renames)?;
        }
    }

    fn find_renames(&mut self, Change { spec, prepared, .. }: &Change) -> Result<(Vec<Rename>, Vec<Error>)> {
        let (mut renames, mut refusals) = (Vec::<Rename>::new(), Vec::new());
        let Work::Update { update, definition: Some(_), .. } = &spec.work else {
            return Ok((renames, refusals));
        };
        let (deployment, removed) = (&prepared.deployment, self.removed_modules(&prepared.deployment)?);
        if removed.is_empty() {
            return Ok((renames, refusals));
        }
        let current = self.manager.deployments().reload(&deployment.stored)?;
        let is_destroyed = |old: &Removed| {
            update.uninstall.contains(&old.instance.id) && !update.left_alone.contains(&old.instance.id)
        };
        // With `install_first`, an instance is refused a state that another holds before that one is destroyed.
        let at_risk = removed.iter().filter(|old| old.location.is_in_a_backend() && is_destroyed(old));
        let at_risk: Vec<&Removed> = at_risk.filter(|_| !update.install_first).collect();

        for Answered { instance, result, .. } in self.locate_states(&current, spec, prepared, update)? {
            let new = &deployment.instances[instance];
            let location = match result {
                Ok(Answer::Location(location)) => StateLocation::read(&location)?,
                Err(error) if error.kind == ErrorKind::Conflict => {
                    refusals.push(error.kind(ErrorKind::Failed).within(format!("node `{}`", new.node_id)));
                    continue;
                }
                Err(error) if error.kind != ErrorKind::Cancelled && !at_risk.is_empty() => {
                    refusals.push(cannot_tell(deployment, new, &at_risk, error));
                    continue;
                }
                _ => continue,
            };
            for old in &removed {
                let is_free = current.instance(&new.id).is_none()
                    && renames.iter().all(|taken| taken.old.id != old.instance.id && taken.new.id != new.id);
                match location.overlap_with(&old.location) {
                    Some(Overlap::SameState) if is_free => renames.push(Rename {
                        old: old.instance.clone(),
                        new: new.clone(),
                        place: location.to_string(),
                    }),
                    Some(overlap) if is_destroyed(old) => {
                        refusals.push(would_destroy(deployment, new, old, overlap, &location));
                    }
                    _ => {}
                }
            }
        }
        Ok((renames, refusals))
    }

    fn removed_modules(&self, deployment: &Deployment) -> Result<Vec<Removed>> {
        let (store, key, mut removed) = (&self.job.store, deployment.stored.key, Vec::new());
        for instance in deployment.instances.iter().filter(|own| own.is_removed && is_module(deployment, own))
        {
            let state = store.latest_state(key, &instance.id)?.filter(|state| state.resources > 0);
            let (record, lineage) = (store.record(key, &instance.id)?, state.map(|state| state.lineage));
            let location = StateLocation::of_record(record.as_ref(), lineage)?;
            removed.extend(location.map(|location| Removed { instance: instance.clone(), location }));
        }
        Ok(removed)
    }

    /// Asks the Modules that the update may apply.
    fn locate_states(
        &mut self,
        current: &Deployment,
        spec: &ChangeSpec,
        prepared: &PreparedChange,
        update: &Update,
    ) -> Result<Vec<Answered>> {
        let deployment = &prepared.deployment;
        let is_asked = |position: &usize| {
            let instance @ Instance { id, .. } = &deployment.instances[*position];
            is_module(deployment, instance)
                && !(instance.is_removed || update.uninstall.contains(id) || update.left_alone.contains(id))
                && (!update.is_narrow || update.install.contains(id))
        };
        let asked: Vec<usize> = (0..deployment.instances.len()).filter(is_asked).collect();
        self.locate(&asked, update.when, current, spec, prepared)
    }

    /// A failure is only in its answer, and not in the report.
    pub(super) fn locate(
        &mut self,
        asked: &[usize],
        when: When,
        current: &Deployment,
        spec: &ChangeSpec,
        prepared: &PreparedChange,
    ) -> Result<Vec<Answered>> {
        let (deployment, graph) = (&prepared.deployment, workflow::locate_states(asked, when));
        let locating =
            PreparedChange { deployment: Arc::clone(deployment), graph, merged: prepared.merged.clone() };
        let locating = directed(locating, spec);

        self.turn_to(&locating, spec, None);
        let report = std::mem::take(&mut self.report);
        let answers = self.walk(&locating.graph);
        self.report = report;
        self.report.cancelled |= self.job.stop.is_requested();
        for instance in deployment.instances.iter().filter(|own| current.instance(&own.id).is_none()) {
            std::fs::remove_dir_all(self.job.machine.instance_folder(deployment.stored.key, &instance.id))
                .ok();
        }
        answers.map(|mut answers| {
            answers.sort_by_key(|answered| answered.instance);
            answers
        })
    }

    /// Gives each new place in the definition the old instance, which is then updated like any that stays.
    fn take_over(&self, Change { spec, prepared, .. }: &mut Change, renames: &[Rename]) -> Result<()> {
        let current = self.manager.deployments().reload(&prepared.deployment.stored)?;
        let Work::Update { update, definition: Some(definition), .. } = &mut spec.work else {
            return Ok(());
        };
        for Rename { old, new, .. } in renames {
            let mut members = definition.members.iter_mut();
            let member = members.find(|member| member.node_id == new.node_id && member.index == new.index);
            member.ok_or_else(Error::bug)?.id.clone_from(&old.id);
            if update.install.remove(&new.id) && old.state != InstanceState::Started {
                update.install.insert(old.id.clone());
            }
            update.uninstall.remove(&old.id);
            update.left_alone.remove(&old.id);
        }
        let old_ids: HashMap<&String, &String> =
            renames.iter().map(|Rename { old, new, .. }| (&new.id, &old.id)).collect();
        for (id, _) in spec.targets.iter_mut().chain(&mut spec.replace) {
            if let Some(old) = old_ids.get(id) {
                id.clone_from(old);
            }
        }

        // The other links stay as they were, since the update may have been told to skip some.
        let renamed: HashSet<&String> = old_ids.iter().flat_map(|(new, old)| [*new, *old]).collect();
        let is_renamed = |link: &LinkId| renamed.contains(&link.source) || renamed.contains(&link.target);
        let (now, kept) = (
            links::changes(&current, &self.manager.changes().merge(&current, definition)?.0),
            &mut update.links,
        );
        for (kept, now) in [(&mut kept.added, now.added), (&mut kept.changed, now.changed)] {
            kept.retain(|link| !is_renamed(link));
            kept.extend(now.into_iter().filter(is_renamed));
        }
        kept.removed.retain(|(link, _)| !is_renamed(link));
        kept.removed.extend(now.removed.into_iter().filter(|(link, _)| is_renamed(link)));

        let mut notes = std::mem::take(&mut prepared.graph.notes);
        notes.extend(renames.iter().map(|Rename { old, new, place }| {
            format!(
                "`{}` takes over from `{}`, since both have their state in {place}",
                new.node_id, old.node_id
            )
        }));
        *prepared = self.manager.changes().prepare_change(current, spec)?;
        prepared.graph.notes = notes;
        Ok(())
    }
}

fn is_module(deployment: &Deployment, instance: &Instance) -> bool {
    abilities(&deployment.topology.nodes[&instance.node_id]).holds_state
}

fn would_destroy(
    deployment: &Deployment,
    new: &Instance,
    removed @ Removed { instance: old, .. }: &Removed,
    overlap: Overlap,
    place: &StateLocation,
) -> Error {
    let (new, old, id) = (&new.node_id, &old.node_id, &deployment.stored.id);
    let (has, to_keep) = match overlap {
        Overlap::SameState => (
            "the state",
            format!("leave `{new}` out of one update that still has `{old}`, and rename `{old}` in the next"),
        ),
        Overlap::Copy => (
            "a copy of the state",
            format!(
                "give `{old}` the backend of `{new}` with the `migrate_state` workflow, and update again"
            ),
        ),
    };
    Error::new(format!(
        "`{new}` has {has} of `{old}` in {place}, and removing `{old}` would destroy its resources"
    ))
    .help(format!("to keep them, {to_keep}"))
    .help(format!("to destroy them: {}", uninstall_command(id, &[removed])))
}

fn cannot_tell(deployment: &Deployment, new: &Instance, at_risk: &[&Removed], why: Error) -> Error {
    let old = listing(at_risk.iter().map(|old| &old.instance.node_id).collect::<indexmap::IndexSet<_>>());
    why.kind(ErrorKind::Failed)
        .within(format!("cannot tell whether `{}` uses the state of {old}, which this destroys", new.node_id))
        .help("for a rename, first make what its backend depends on, in an update of its own")
        .help(format!(
            "otherwise update with `--install-first`, or first run: {}",
            uninstall_command(&deployment.stored.id, at_risk)
        ))
}

fn uninstall_command(deployment_id: &str, removed: &[&Removed]) -> String {
    let ids: Vec<&str> = removed.iter().map(|old| old.instance.id.as_str()).collect();
    format!("kedge executions start uninstall -d {deployment_id} -p 'node_instance_ids=[{}]'", ids.join(", "))
}
