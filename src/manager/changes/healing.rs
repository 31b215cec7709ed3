//! Runs a heal: checks the instances, runs their heal operations, and reinstalls what those cannot put right.

use std::collections::HashSet;

use super::Change;
use super::spec::{ChangeSpec, Work};
use crate::executor::{Deployment, InstanceOutcome};
use crate::manager::Changes;
use crate::manager::runner::Runner;
use crate::model::{Event, EventKind, Instance, Level, Map, Result};
use crate::workflow::{Heal, Update};

impl Changes<'_> {
    /// Chooses what to do from the latest status checks.
    pub(in crate::manager) fn remedy(&self, deployment: &Deployment, heal: &Heal) -> Result<Update> {
        let status = |instance: &Instance| self.instances().is_healthy(deployment.stored.key, &instance.id);
        let statuses: Vec<Option<bool>> = deployment.instances.iter().map(status).collect::<Result<_>>()?;
        heal.remedy(&|instance| statuses[instance])
    }
}

impl Runner<'_> {
    pub(in crate::manager) fn heal(&mut self, check: &Change, parameters: &Map) -> Result<()> {
        let deployment = &check.prepared.deployment;
        let heal = Heal::read(deployment.subject(), parameters)?;
        if let Some(diagnosis) = parameters.get("diagnose_value").and_then(|value| value.as_str()) {
            self.job.emit(&Event::new(
                EventKind::Log(Level::Info),
                None,
                format!("Diagnosis: {diagnosis}"),
            ))?;
        }
        heal.notes().iter().try_for_each(|note| self.warn(note))?;
        self.check_status(&check.prepared.graph)?;
        if self.has_failed() {
            return Ok(());
        }
        // An instance that was found unhealthy has not failed to heal.
        self.report.instances.clear();
        let mut update = self.manager.changes().remedy(deployment, &heal)?;
        let treated = &update.heal | &update.install;
        if treated.is_empty() {
            return Ok(());
        }
        self.job.store.mark_not_a_check(&self.job.execution_id)?;

        // An approval is for one plan, which cannot wait to see whether a heal operation fails.
        if !deployment.stored.details.require_approval && !update.heal.is_empty() {
            let heals = std::mem::take(&mut update.heal);
            self.treat(
                check,
                Update { heal: heals, when: update.when, is_narrow: true, ..Update::default() },
            )?;
            if !self.fall_back(deployment, &heal, &mut update)? {
                return Ok(());
            }
        }
        if !update.heal.is_empty() || !update.install.is_empty() {
            self.treat(check, update)?;
        }
        if self.has_failed() { Ok(()) } else { self.note_healed(&treated) }
    }

    fn treat(&mut self, check: &Change, update: Update) -> Result<()> {
        let work = Work::Update { update: Box::new(update), definition: None, back_to: None };
        let spec = ChangeSpec { work, ..check.spec.clone() };
        let prepared = self
            .manager
            .changes()
            .prepare_change(self.manager.deployments().reload(&check.prepared.deployment.stored)?, &spec)?;
        self.change(Change { spec, prepared, plan: None, rolls_back: check.rolls_back })
    }

    /// Adds those whose heal has failed to what `update` reinstalls. False if the heal must end here.
    fn fall_back(&mut self, deployment: &Deployment, heal: &Heal, update: &mut Update) -> Result<bool> {
        if self.report.cancelled {
            return Ok(false);
        }
        let failed =
            self.report.instances.iter().filter(|instance| instance.verdict != InstanceOutcome::Succeeded);
        let failed: HashSet<usize> = failed.filter_map(|own| deployment.position(&own.instance_id)).collect();
        if failed.is_empty() {
            return Ok(!self.has_failed());
        }
        let more = heal.fallback(&failed)?;
        for error in std::mem::take(&mut self.report.errors) {
            self.warn(&format!("Reinstalling, after the failure of {error}"))?;
        }
        self.report.instances.retain(|instance| instance.verdict == InstanceOutcome::Succeeded);
        update.install.extend(more.install);
        update.uninstall.extend(more.uninstall);
        Ok(true)
    }
}
