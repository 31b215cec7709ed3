//! `promote`: a plan that brings one deployment to the blueprint and sources that another runs.

use super::spec::{ChangeSpec, Work};
use super::updates::{NewBlueprint, UpdateRequest};
use crate::executor::Deployment;
use crate::manager::{Changes, Start, Started};
use crate::model::{Error, Instance, Result, When};
use crate::plugin::{self, Promotion, abilities};
use crate::store::StoredDeployment;

impl Changes<'_> {
    /// `request` may give `to` new inputs.
    pub fn start_promotion(
        &self,
        from: &StoredDeployment,
        to: &StoredDeployment,
        request: UpdateRequest,
        start: &Start,
    ) -> Result<Started> {
        if from.key == to.key {
            return Err(
                Error::new(format!("`{}` cannot be promoted to itself", to.id)).help("name two deployments")
            );
        }
        let (lock, current) = self.executions().take(to, start)?;
        let (from, revision) = self.at_a_revision(from)?;
        let blueprint = Some(NewBlueprint::Stored(from.stored.blueprint_id.clone()));
        let request = UpdateRequest { blueprint, installs_all: true, skip_reinstall: true, ..request };
        let (work, merged) = self.update_work(&current, &request, When::Always)?;
        self.scopes().check_may_get_code(to, self.store.binding(from.stored.key)?.as_ref())?;
        let mut spec = start.spec(work)?;
        spec.notes.push(format!("It promotes revision {revision} of `{}`", from.stored.id));
        self.promote_sources(&from, &merged, &mut spec)?;
        // It is not locked, since a drift check of it must not keep a promotion out.
        if self.at_a_revision(&from.stored)?.1 != revision {
            return Err(
                Error::new(format!("`{}` has just been changed", from.stored.id)).help("promote it again")
            );
        }
        self.executions().start_change(current, spec, true, start, lock)
    }

    fn at_a_revision(&self, stored: &StoredDeployment) -> Result<(Deployment, u32)> {
        let revision = self.store.position(stored.key)?.current().ok_or_else(|| {
            Error::new(format!("`{}` is not installed, or has a change that is not finished", stored.id))
                .help(format!(
                    "install it, finish the change or roll it back: see `kedge deployments revisions {}`",
                    stored.id
                ))
        })?;
        Ok((self.deployments().reload(stored)?, revision))
    }

    /// Gives each Module of `to` the source that it runs in `from`, and each Component that of its deployment.
    pub(in crate::manager) fn promote_sources(
        &self,
        from: &Deployment,
        to: &Deployment,
        spec: &mut ChangeSpec,
    ) -> Result<()> {
        let Work::Update { update, .. } = &mut spec.work else { return Ok(()) };
        for instance in to.instances.iter().filter(|own| !own.is_removed) {
            // An instance follows the one with its index, or else the node's first.
            let theirs =
                from.instances_of(&instance.node_id).iter().map(|position| &from.instances[*position]);
            let theirs = theirs.filter(|own| !own.is_removed).min_by_key(|own| own.index != instance.index);
            let pin = theirs.map(|own| self.pin_of_child(from, own)).transpose()?.flatten();
            update.promoted.extend(pin.map(|pin| (instance.id.clone(), pin)));
            if abilities(&to.topology.nodes[&instance.node_id]).holds_state {
                let Promotion { source, commit, blobs } = self.promotion_for(instance, theirs, from)?;
                blobs.iter().try_for_each(|blob| self.store.keep_blob(to.stored.key, blob))?;
                let note = commit.map(|commit| format!("`{}` gets commit {commit}", instance.node_id));
                spec.notes.extend(note.filter(|note| !spec.notes.contains(note)));
                update.promoted.insert(instance.id.clone(), source);
            }
        }
        Ok(())
    }

    fn promotion_for(
        &self,
        instance: &Instance,
        theirs: Option<&Instance>,
        from: &Deployment,
    ) -> Result<Promotion> {
        let record = theirs.map(|own| self.store.record(from.stored.key, &own.id)).transpose()?.flatten();
        plugin::promotion_of(record.as_ref(), &from.stored.id)?.ok_or_else(|| {
            Error::new(format!(
                "`{}` has not applied all of `{}`, so it has no source to promote",
                from.stored.id, instance.node_id
            ))
            .help(format!("apply it first: kedge plan {}", from.stored.id))
        })
    }
}
