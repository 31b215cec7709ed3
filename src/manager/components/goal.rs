//! Says what an operation wants of the Component's deployment, and starts the execution that does that.

use std::collections::HashSet;
use std::time::Duration;

use super::Component;
use super::blueprint::PinnedBlueprint;
use super::record::{Pin, read};
use crate::executor::Deployment;
use crate::manager::arguments::{Given, already_typed};
use crate::manager::changes::{ChangeSpec, UNDO, Work};
use crate::manager::{Start, Started, UpdateRequest};
use crate::model::{Error, InstanceState, Map, PassedDown, Purpose, Result, Upstream, Value, When};
use crate::plugin::{ComponentTask, abilities};
use crate::store::StoredDeployment;
use crate::workflow::{ALLOW_PROTECTED, Heal, Update};

pub(super) enum Goal {
    Nothing,
    /// The deployment is created or updated, so that it has this blueprint and the Component's inputs.
    Blueprint(Box<PinnedBlueprint>),
    Revision(u32),
    Workflow(String, Map),
    Heal,
    Repair,
}

impl Component<'_> {
    /// Returns the deployment too, if there is one.
    pub(super) fn goal(&self) -> Result<(Option<StoredDeployment>, Goal)> {
        let (task, workflow) = (self.call.task, ComponentTask::workflow_in(&self.request.inputs));
        let on_child = |goal| Ok((Some(self.existing_child()?), goal));
        match task {
            _ if self.is_leaving() => self.goal_of_uninstall(),
            ComponentTask::RunWorkflow
                if !is_a_plain_install(&self.request.inputs) || abilities(self.node()).is_shared =>
            {
                let goal = Goal::Workflow(workflow.to_owned(), self.parameters());
                match self.request.purpose {
                    Purpose::Run => on_child(goal),
                    _ if self.is_linked() => {
                        Ok((Some(self.check_settings().and_then(|()| self.target())?), goal))
                    }
                    _ => Ok((self.child()?, goal)),
                }
            }
            ComponentTask::Heal => on_child(Goal::Heal),
            ComponentTask::Repair => on_child(Goal::Repair),
            ComponentTask::Update if !self.installs() && self.child()?.is_none() => Ok((None, Goal::Nothing)),
            _ => self.check_settings().and_then(|()| self.goal_of_settings()),
        }
    }

    /// A relationship's workflow is the user's own wish, whatever its name.
    pub(super) fn is_uninstall(&self) -> bool {
        self.call.task == ComponentTask::RunWorkflow
            && ComponentTask::workflow_in(&self.request.inputs) == "uninstall"
            && !abilities(self.node()).is_shared
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.call.task == ComponentTask::Disconnect || self.is_uninstall()
    }

    /// A blueprint may map `start` to nothing, or to another workflow.
    pub(super) fn installs(&self) -> bool {
        let start = ComponentTask::kept_by(self.node(), "start");
        self.call.task == ComponentTask::RunWorkflow
            || abilities(self.node()).is_shared
            || start.is_some_and(|own| is_a_plain_install(&own.inputs))
    }

    fn goal_of_settings(&self) -> Result<(Option<StoredDeployment>, Goal)> {
        if self.is_linked() {
            let target = self.target()?;
            let goal = if self.installs() { self.goal_to_use(&target)? } else { Goal::Nothing };
            return Ok((Some(target), goal));
        }
        let child = self.child()?;
        let staying = child.as_ref().filter(|_| !self.is_uninstalled_first());
        staying.iter().try_for_each(|child| self.check_is_the_same(child))?;
        let goal = match self.back_to()?.filter(|pin| staying.is_some_and(|own| own.key == pin.key)) {
            Some(pin) => Goal::Revision(pin.revision),
            None => Goal::Blueprint(Box::new(self.blueprint()?)),
        };
        Ok((child, goal))
    }

    fn goal_of_uninstall(&self) -> Result<(Option<StoredDeployment>, Goal)> {
        let child = self.child()?;
        let goal = match (&child, &self.record.link) {
            (Some(target), Some(link)) => self.goal_to_leave(target, link)?,
            (Some(child), None) if self.is_live(child)? => self.uninstall(),
            _ => Goal::Nothing,
        };
        Ok((child, goal))
    }

    pub(super) fn uninstall(&self) -> Goal {
        let mut parameters = self.parameters();
        parameters.extend(
            self.request.options.passed_down.ignore_failure.then(|| ("ignore_failure", Value::from(true))),
        );
        Goal::Workflow("uninstall".to_owned(), parameters)
    }

    fn parameters(&self) -> Map {
        self.request.inputs.get("parameters").and_then(Value::as_map).cloned().unwrap_or_default()
    }

    /// A busy deployment is waited for.
    pub(super) fn options(&self) -> Start {
        let allowance =
            self.request.options.allow_protected.then(|| (ALLOW_PROTECTED.into(), Given::Typed(true.into())));
        Start {
            parameters: allowance.into_iter().collect(),
            force: self.request.force,
            longest_wait: Duration::MAX,
            stop: self.stop.clone(),
            ..Start::default()
        }
    }

    pub(super) fn start_workflow(
        &self,
        child: &StoredDeployment,
        id: &str,
        parameters: &Map,
    ) -> Result<Started> {
        let mut start = Start { workflow_id: id.to_owned(), ..self.options() };
        start.parameters.extend(already_typed(parameters));
        self.manager.executions().start(child, &start)
    }

    pub(super) fn start(&self, child: &StoredDeployment, goal: &Goal) -> Result<Started> {
        let (changes, start) = (self.manager.changes(), self.options());
        if let Goal::Workflow(id, parameters) = goal {
            let mut started = self.start_workflow(child, id, parameters)?;
            // A resource that kedge did not create is then forgotten, and not destroyed.
            if self.request.options.rolls_back {
                started.change.prepared.graph.calls_mut().for_each(|call| call.options.rolls_back = true);
            }
            return Ok(started);
        }
        let (lock, mut current) = self.manager.executions().take(child, &start)?;
        let spec = match goal {
            Goal::Blueprint(blueprint) => self.update(&mut current, blueprint, &start)?,
            Goal::Revision(number) => start.spec(changes.rollback_work(&current, Some(*number))?)?,
            Goal::Heal => {
                let update =
                    Box::new(changes.remedy(&current, &Heal::read(current.subject(), &Map::new())?)?);
                let work = Work::Update { update, definition: None, back_to: None };
                ChangeSpec { name: Some("heal".to_owned()), ..start.spec(work)? }
            }
            _ => start.spec(self.repair(&current)?)?,
        };
        self.manager.executions().start_change(current, spec, false, &start, lock)
    }

    fn update(
        &self,
        current: &mut Deployment,
        blueprint: &PinnedBlueprint,
        start: &Start,
    ) -> Result<ChangeSpec> {
        let (details, options) = (&mut current.stored.details, &self.request.options);
        let before = details.parent.replace(self.as_parent()).map(|own| own.labels).unwrap_or_default();
        details.labels.retain(|label| !before.contains(label) || self.settings.labels.contains(label));
        self.settings.display_name.iter().for_each(|name| details.display_name.clone_from(name));
        let PassedDown { skip_install, skip_uninstall, skip_reinstall, install_first, ignore_failure } =
            options.passed_down;
        let request = UpdateRequest {
            inputs: self.inputs()?,
            labels: self.settings.labels.clone(),
            skip_install,
            skip_uninstall,
            skip_reinstall,
            install_first,
            ignore_failure,
            installs_all: self.installs(),
            at_commit: options.at_commit.clone(),
            replaces_inputs: true,
            instance_ids: self.planned_instances(),
            ..UpdateRequest::default()
        };
        // A data source may see what has changed before the Component.
        let when = match options.when {
            When::IfChanged if options.upstream != Upstream::Unchanged => When::IfChangedOrDrifted,
            when => when,
        };
        self.manager.store.keep_blob(current.stored.key, &blueprint.archive)?;
        let (work, merged) =
            self.manager.changes().update_to(current, self.load(blueprint.clone())?, &request, when)?;
        let mut spec = self.promoted(start.spec(work)?, &merged)?;
        if let Work::Update { update, .. } = &mut spec.work {
            self.add_unfinished(update, current)?;
        }
        let is_first = !current.instances.iter().any(|own| own.state == InstanceState::Started);
        spec.name = (is_first && self.installs()).then(|| "install".to_owned());
        spec.round = options.rolls_back.then(|| UNDO.to_owned()).filter(|_| !is_first);
        Ok(spec)
    }

    /// An update that has stored its definition and then stopped has left work that no comparison finds again.
    fn add_unfinished(&self, update: &mut Update, current: &Deployment) -> Result<()> {
        let Some(spec) = self.unfinished_spec()? else { return Ok(()) };
        let Work::Update { update: earlier, definition: None, .. } = &spec.work else { return Ok(()) };
        let prepared = self
            .manager
            .changes()
            .prepare_change(self.manager.deployments().reload(&current.stored)?, &spec)?;
        let left = prepared.graph.calls().filter(|call| !spec.done.contains(&prepared.key(call)));
        let left: HashSet<String> =
            left.map(|call| prepared.deployment.instances[call.instance].id.clone()).collect();
        update.changed.extend(&earlier.changed & &left);
        for id in &(&earlier.install & &earlier.uninstall) & &left {
            if current.instance(&id).is_some_and(|own| own.state == InstanceState::Started) {
                update.install.insert(id.clone());
                update.uninstall.insert(id);
            }
        }
        update
            .links
            .added
            .extend(earlier.links.added.iter().filter(|own| left.contains(&own.source)).cloned());
        update
            .links
            .changed
            .extend(earlier.links.changed.iter().filter(|own| left.contains(&own.source)).cloned());
        Ok(())
    }

    /// In a promotion, this is the deployment of the same Component in the parent that is promoted.
    pub(super) fn promoted_from(&self) -> Result<Option<Deployment>> {
        let Some(pin) = read::<Pin>(self.request.options.promoted.as_ref())? else { return Ok(None) };
        let from = self.manager.deployments().get(&pin.id)?;
        if self
            .manager
            .components()
            .pin_of(&from)?
            .is_none_or(|now| (now.key, now.revision) != (pin.key, pin.revision))
        {
            return Err(Error::new(format!("`{}` has been changed since it was promoted", pin.id))
                .help("promote it again"));
        }
        self.manager.deployments().load(&from).map(Some)
    }

    pub(super) fn promoted(&self, mut spec: ChangeSpec, to: &Deployment) -> Result<ChangeSpec> {
        if let Some(from) = self.promoted_from()? {
            self.manager.changes().promote_sources(&from, to, &mut spec)?;
        }
        Ok(spec)
    }
}

fn is_a_plain_install(inputs: &Map) -> bool {
    ComponentTask::workflow_in(inputs) == "install" && !inputs.get("parameters").is_some_and(Value::is_truthy)
}
