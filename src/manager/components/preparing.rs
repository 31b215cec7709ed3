//! Finds a broken blueprint, a wrong input or a protected resource in a child, before the parent touches any node.

use std::sync::Arc;

use super::Component;
use super::goal::Goal;
use super::running::within;
use crate::executor::Unwatched;
use crate::model::Result;
use crate::plugin;
use crate::store::StoredDeployment;

impl Component<'_> {
    /// A plan has found all of this already, and so has the execution that a resume goes on with.
    pub(super) fn prepare(&mut self) -> Result<()> {
        if self.plan.is_some() || self.earlier_try().is_some() {
            return Ok(());
        }
        if self.is_leaving() {
            let (Some(child), goal @ Goal::Workflow(..)) = self.goal()? else { return Ok(()) };
            return self.execute(self.start(&child, &goal)?.only_preparing())?.result;
        }
        let settings = &self.settings.blueprint;
        // An earlier node may yet upload or make what it names.
        let is_there = match &settings.id {
            Some(id) if settings.is_external => self.manager.store.blueprint(id)?.is_some(),
            _ => !self.has_a_url() || self.staying_child()?.is_some(),
        };
        if self.check_settings().is_err() || self.is_linked() || !is_there {
            return Ok(());
        }
        let (child, goal) = self.goal()?;
        if let Goal::Blueprint(blueprint) = &goal {
            self.report_secret_inputs(*blueprint.clone(), child.as_ref())?;
            let topology = self.load(*blueprint.clone())?.blueprint.topology(self.input_values()?);
            topology.map_err(|error| error.within("its blueprint"))?;
        }
        self.staying_child()?.iter().try_for_each(|child| self.check_protection(child, &goal))
    }

    /// Any other fault may be gone once the nodes before the Component are applied.
    fn check_protection(&self, child: &StoredDeployment, goal: &Goal) -> Result<()> {
        if matches!(goal, Goal::Nothing) || self.request.options.allow_protected {
            return Ok(());
        }
        let Ok(started) = self.start(child, goal) else { return Ok(()) };
        let (deployment, machine) = (Arc::clone(&started.change.prepared.deployment), &self.call.job.machine);
        let current = self.manager.deployments().reload(child)?;
        if !deployment.topology.nodes.values().chain(current.topology.nodes.values()).any(plugin::may_protect)
        {
            return Ok(());
        }
        let finished = self.manager.executions().run(
            started.only_preparing(),
            Arc::new(Unwatched),
            self.stop.child(),
        )?;
        for new in deployment.instances.iter().filter(|own| current.position(&own.id).is_none()) {
            std::fs::remove_dir_all(machine.instance_folder(child.key, &new.id)).ok();
        }
        finished.result.or_else(|error| {
            if plugin::is_about_protection(&error) { Err(within(error, &child.id)) } else { Ok(()) }
        })
    }
}
