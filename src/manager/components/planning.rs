//! Plans a Component's deployment, and makes that plan a part of the parent's.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Component;
use super::blueprint::PinnedBlueprint;
use super::following::Saved;
use super::forwarding::Forwarder;
use super::goal::Goal;
use super::running::within;
use crate::executor::{CAPABILITIES, DEPLOYMENT, Deployment, Job, fingerprint};
use crate::manager::changes::{Change, ChangeSpec, InstanceIds, Planned, Work, steps};
use crate::manager::runner::{RunKind, Runner};
use crate::manager::{Started, UpdateRequest};
use crate::model::{
    BlobId, Difference, Error, ErrorKind, Foreseen, InstanceState, Map, PlanOutcome, Preview, Result, Value,
};
use crate::store::{ChangedSetting, Read, SettingKind, StoredDeployment};

/// A change of the child that has passed its checks.
enum Ready {
    Nothing(Option<StoredDeployment>),
    Stored(StoredDeployment, Box<Started>),
    /// The deployment is not there yet.
    Draft(Box<Change>),
}

impl Component<'_> {
    pub(super) fn preview(&mut self) -> Result<Preview> {
        let (ready, blueprint) = match self.get_ready() {
            Ok(ready) => ready,
            Err(error) if error.kind != ErrorKind::Cancelled && self.may_work_later() => {
                return Ok(Preview::without_speculation(error.message()));
            }
            Err(error) => return Err(error),
        };
        let mut saved = Saved { blueprint: blueprint.clone(), ..Saved::default() };
        let (mut child, capabilities, stored, id) = match ready {
            Ready::Nothing(stored) => {
                let id = stored.as_ref().map(|own| own.id.clone());
                (Planned::default(), self.unchanged_capabilities(stored.as_ref())?, stored, id)
            }
            Ready::Stored(stored, started) => {
                (saved.instances, saved.made_on) =
                    (InstanceIds::from(started.deployment()), Some(stored.key));
                let (child, capabilities) = self.plan_stored(&stored, *started)?;
                (child, capabilities, Some(stored.clone()), Some(stored.id))
            }
            Ready::Draft(change) => {
                saved.instances = InstanceIds::from(&*change.prepared.deployment);
                // Another deployment may take the suffix first.
                let id = (!self.settings.adds_suffix).then(|| self.asked_id());
                let (child, capabilities) = self.plan_draft(&change)?;
                (child, capabilities, None, id)
            }
        };
        blueprint.into_iter().try_for_each(|own| self.report_secret_inputs(own, stored.as_ref()))?;

        let has_changes = child.nodes.iter().any(|node| node.outcome() != PlanOutcome::NoChanges)
            || self.parent().instances[self.call.instance].state != InstanceState::Started
            || self.is_uninstalled_first()
            || self.is_leaving()
            || self.published_capabilities()?.as_map().is_some_and(|old| *old != capabilities.properties);
        self.name_after_component(&mut child);
        let id = Map::from_iter([("id", id.map_or_else(Value::unknown, Value::from))]);
        let properties =
            Map::from_iter([(DEPLOYMENT, id.into()), (CAPABILITIES, capabilities.properties.into())]);
        Ok(Preview {
            outcome: if has_changes { PlanOutcome::Changes } else { PlanOutcome::NoChanges },
            saved: Some(json!(saved)),
            child: Some(json!(child)),
            foreseen: Some(Foreseen { properties, ..capabilities }),
            ..Preview::default()
        })
    }

    /// What it names may be made by a node before it.
    fn may_work_later(&self) -> bool {
        self.call.outer_plan.as_ref().is_some_and(|outer| outer.follows_a_change)
            || (self.is_linked() && !self.call.job.leaving.is_empty() && self.target().is_ok())
            || (self.request.unresolved.is_none() && !self.settings.is_known)
    }

    fn get_ready(&self) -> Result<(Ready, Option<PinnedBlueprint>)> {
        let (child, goal) = self.goal()?;
        let is_new = child.is_none() || self.is_uninstalled_first();
        let blueprint = match &goal {
            Goal::Blueprint(own) => Some(*own.clone()),
            Goal::Workflow(..) if is_new && !self.is_linked() => {
                Some(self.check_settings().and_then(|()| self.blueprint())?)
            }
            _ => None,
        };
        let ready = match (child, &blueprint) {
            (child, Some(blueprint)) if is_new => {
                let old = child.filter(|own| self.check_is_the_same(own).is_ok());
                Ready::Draft(Box::new(self.change_of_draft(blueprint, old.as_ref(), &goal)?))
            }
            (Some(child), _) if !matches!(goal, Goal::Nothing) => {
                let started = self.start(&child, &goal)?;
                match started.run_kind {
                    RunKind::Change => Ready::Stored(child, Box::new(started)),
                    RunKind::Heal => {
                        drop(started);
                        Ready::Stored(child.clone(), Box::new(self.start(&child, &Goal::Heal)?))
                    }
                    _ => Ready::Nothing(Some(child)),
                }
            }
            (child, _) => Ready::Nothing(child),
        };
        Ok((ready, blueprint))
    }

    /// A plan stores no deployment. So a new one is planned under the parent's key, like the new instances of an update.
    fn change_of_draft(
        &self,
        blueprint: &PinnedBlueprint,
        old: Option<&StoredDeployment>,
        goal: &Goal,
    ) -> Result<Change> {
        let is_parent_stored = self
            .manager
            .store
            .deployment(&self.request.deployment_id)?
            .is_some_and(|own| own.key == self.request.deployment);
        let (id, instance_ids) = match old {
            Some(old) => (old.id.clone(), InstanceIds::from(&self.manager.deployments().load(old)?)),
            None if is_parent_stored => (self.free_id()?, InstanceIds::default()),
            None => (self.asked_id(), InstanceIds::default()),
        };
        let mut draft: Deployment =
            self.draft(&self.load(blueprint.clone())?, &id, &instance_ids)?.deployment;
        draft.stored.key = self.request.deployment;
        let mut update = steps(
            &draft,
            &draft,
            &UpdateRequest { installs_all: self.installs(), ..UpdateRequest::default() },
        )?;
        update.at_commit.clone_from(&self.request.options.at_commit);
        let work = match goal {
            Goal::Workflow(id, parameters) => {
                Work::Workflow { id: id.clone(), parameters: parameters.clone() }
            }
            _ => Work::Update { update: Box::new(update), definition: None, back_to: None },
        };
        let spec: ChangeSpec = self.promoted(self.options().spec(work)?, &draft)?;
        let prepared = self.manager.changes().prepare_change(draft, &spec)?;
        Ok(Change { spec, prepared, plan: None, rolls_back: false })
    }

    fn plan_draft(&self, change: &Change) -> Result<(Planned, Foreseen)> {
        let mut manager = self.manager.clone();
        if let Some(nest) = manager.nest.as_mut().map(Arc::make_mut) {
            let outer = nest.outer_plan.as_mut().map(Arc::make_mut);
            outer.into_iter().for_each(|outer| outer.follows_a_destroy = !nest.leaving.is_empty());
        }
        let job = Job {
            nesting: Arc::new(manager.clone()),
            observer: Forwarder::of(self, false),
            stop: self.stop.child(),
            ..self.call.job.clone()
        };
        let mut runner = Runner::new(&manager, job, Default::default());
        let (answers, plan_context) = runner.walk_preview(change)?;
        let deployment = &change.prepared.deployment;
        for instance in &deployment.instances {
            std::fs::remove_dir_all(runner.job.machine.instance_folder(deployment.stored.key, &instance.id))
                .ok();
        }
        Error::all(runner.report.errors.into_iter().chain(runner.report.cancelled.then(Error::cancelled)))
            .map_err(|error| within(error, &deployment.stored.id))?;
        self.add_reads(plan_context.reads());
        let mut child = change.planned_nodes(answers)?;
        child.notes.extend(change.spec.notes.clone());
        Ok((child, plan_context.foresee_capabilities(&runner.job.store, deployment)))
    }

    /// The child saves its plan for a moment, since that is what gets its secrets marked.
    fn plan_stored(&self, child: &StoredDeployment, mut started: Started) -> Result<(Planned, Foreseen)> {
        started.change.spec.is_proposal = true;
        let finished = self.execute(started.only_previewing())?;
        finished.result?;
        let (plan, store) = (finished.plan.ok_or_else(Error::cancelled)?, &self.manager.store);
        store.share_blobs(child.key, self.request.deployment, &blobs_in(&json!(plan.details.nodes)))?;
        store.delete_plan(&plan.id)?;
        let details = plan.details;
        self.add_reads(details.basis.reads);
        let inputs = details.inputs.into_iter().map(|input| ChangedSetting {
            node_id: None,
            kind: SettingKind::Variable,
            difference: Difference { path: format!("inputs.{}", input.path), ..input },
        });
        let settings = details.settings.into_iter().chain(inputs).collect();
        Ok((Planned { nodes: details.nodes, settings, notes: details.notes }, finished.capabilities))
    }

    /// The parent's plan is out of date once they change.
    fn unchanged_capabilities(&self, child: Option<&StoredDeployment>) -> Result<Foreseen> {
        let Some(child) = child.filter(|_| self.installs() && !self.is_leaving()) else {
            return Ok(Foreseen::default());
        };
        let properties = self.capabilities(child)?;
        let reads = properties
            .iter()
            .map(|(name, value)| (Read::Capability(child.id.clone(), name.text.clone()), fingerprint(value)));
        self.add_reads(reads.collect());
        Ok(Foreseen { properties, ..Foreseen::default() })
    }

    fn add_reads(&self, reads: Vec<(Read, BlobId)>) {
        self.call.job.plan_context.iter().for_each(|plan_context| plan_context.add_reads(reads.clone()));
    }

    fn name_after_component(&self, child: &mut Planned) {
        let (node_id, instance_id) = (&self.node().id, &self.request.instance_id);
        for node in &mut child.nodes {
            node.node_id = format!("{node_id}/{}", node.node_id);
            node.instance_id = format!("{instance_id}/{}", node.instance_id);
        }
        for setting in &mut child.settings {
            setting.node_id =
                Some(setting.node_id.as_ref().map_or(node_id.clone(), |own| format!("{node_id}/{own}")));
            // The parent would show it once its own sources are read.
            for side in [&mut setting.difference.before, &mut setting.difference.after] {
                side.secret |= !side.undecided_parts().is_empty();
            }
        }
        child.notes.iter_mut().for_each(|note| *note = format!("`{node_id}`: {note}"));
    }
}

/// Every text that may name a blob. Only the plugins know where their saved plans have those.
pub(super) fn blobs_in(stored: &Json) -> Vec<BlobId> {
    match stored {
        Json::String(text) if text.len() == 64 => vec![BlobId(text.clone())],
        Json::Array(items) => items.iter().flat_map(blobs_in).collect(),
        Json::Object(entries) => entries.values().flat_map(blobs_in).collect(),
        _ => Vec::new(),
    }
}
