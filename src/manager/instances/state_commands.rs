//! What users do to a Module with the engine's own commands: `exec`, and `state show`, `rm` and `mv`.

use super::states::StateOf;
use crate::executor::Deployment;
use crate::manager::changes::{StateEdit, Work};
use crate::manager::runner::{RunKind, Started};
use crate::manager::{Start, States};
use crate::model::{Error, Map, Result, Value, suggestion};
use crate::plugin::{self, EngineCommand, Place, Reach, Target};
use crate::workflow;

impl States<'_> {
    /// Returns the attributes of each resource instance at or in `address`.
    pub fn show(&self, of: &StateOf, address: &str) -> Result<Map> {
        let (target, all) = (Target::read(address)?, self.objects(of, None)?);
        let found: Map = all
            .iter()
            .filter(|(own, _)| target.rest_of(&own.text).is_some())
            .map(|(own, value)| (own.clone(), value.clone()))
            .collect();
        if found.is_empty() {
            let known = all.names().filter(|own| !own.starts_with("output."));
            return Err(Error::new(format!("the state of `{}` has nothing at `{address}`", of.node))
                .help(suggestion(address, known, "addresses")));
        }
        Ok(found)
    }

    pub fn remove(&self, of: &StateOf, addresses: &[String], start: &Start) -> Result<Started> {
        self.start_edit(of, "state_rm", start, |deployment| {
            addresses
                .iter()
                .map(|address| self.place(deployment, of, address))
                .collect::<Result<_>>()
                .map(StateEdit::Remove)
        })
    }

    /// Each address comes with its node.
    pub fn move_resources(
        &self,
        from: (&StateOf, &str),
        to: (&StateOf, &str),
        start: &Start,
    ) -> Result<Started> {
        self.start_edit(from.0, "state_mv", start, |deployment| {
            let (from, to) = (self.place(deployment, from.0, from.1)?, self.place(deployment, to.0, to.1)?);
            if deployment.instance(&to.instance_id).is_some_and(|own| own.is_removed) {
                return Err(Error::new(
                    "that Module is no longer in the blueprint, and the next update destroys what it holds",
                ));
            }
            if from == to {
                return Err(Error::new(format!("`{}` is there already", to.address)));
            }
            Ok(StateEdit::Move { from, to })
        })
    }

    pub fn exec(&self, of: &StateOf, arguments: &[String], start: &Start) -> Result<Started> {
        let EngineCommand { name, reach } = EngineCommand::read(arguments)?;
        let (lock, deployment) =
            self.executions().take(&self.deployments().get(&of.deployment_id)?, start)?;
        let instance = self.position(&deployment, of)?;
        let bound =
            self.store.binding(deployment.stored.key)?.and_then(|scope| scope.tags.into_iter().next());
        if let Some(tag) =
            bound.as_deref().or(self.home.workers.tag_of(&deployment.topology, deployment.node(instance)))
        {
            return Err(Error::new(format!(
                "`{}` runs on workers with the tag `{tag}`, and `exec` runs here",
                of.node
            ))
            .help("`kedge state` and the workflows work with workers"));
        }
        if deployment.stored.details.require_approval
            && matches!(reach, Reach::EditsState | Reach::ChangesResources)
        {
            return Err(Error::new(format!(
                "`{}` requires approval, and no plan would cover `{name}`",
                of.deployment_id
            ))
            .help(format!("make a plan: kedge plan {}", of.deployment_id)));
        }
        let inputs = Map::from_iter([(
            "arguments",
            arguments.iter().map(|own| own.as_str().into()).collect::<Vec<Value>>().into(),
        )]);
        let implementation = if reach == Reach::Reads { plugin::EXEC_TO_READ } else { plugin::EXEC };
        let (mut graph, spec) = (
            workflow::on_one_instance(deployment.subject(), instance, implementation, inputs),
            start.spec(Work::Nothing)?,
        );
        graph.calls_mut().for_each(|call| call.options.allow_protected = spec.allow_protected);
        let mut started = self.executions().start_own("exec", deployment, graph, spec, lock);
        started.execution.parameters = Map::from_iter([("command", format!("{name} in {}", of.node).into())]);
        Ok(started)
    }

    fn start_edit(
        &self,
        of: &StateOf,
        name: &str,
        start: &Start,
        edit: impl FnOnce(&Deployment) -> Result<StateEdit>,
    ) -> Result<Started> {
        let (lock, deployment) =
            self.executions().take(&self.deployments().get(&of.deployment_id)?, start)?;
        let spec = start.spec(Work::EditStates(edit(&deployment)?))?;
        let started = self.executions().start_own(name, deployment, workflow::on_each(name, []), spec, lock);
        Ok(Started { run_kind: RunKind::EditStates, ..started })
    }

    fn place(&self, deployment: &Deployment, of: &StateOf, address: &str) -> Result<Place> {
        Target::read(address)?;
        Ok(Place {
            instance_id: deployment.instances[self.position(deployment, of)?].id.clone(),
            address: address.to_owned(),
        })
    }
}
