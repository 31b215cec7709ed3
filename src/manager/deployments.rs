//! Creating, reading and deleting deployments.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::arguments::{self, Arguments};
use super::blueprints::with_labels;
use super::{Manager, not_found, runnable};
use crate::blueprint::{self, Blueprint, Output, Plan, PlannedInstance};
use crate::executor::{Deployment, StoredRuntime};
use crate::model::{
    Context, Error, ExecutionStatus, Instance, InstanceState, Link, Result, Secrets, Value, check_id,
    closest, counted, new_instance_id,
};
use crate::plugin::mark_credentials;
use crate::store::{DeploymentDetails, StoredBlueprint, StoredDeployment};

pub struct NewDeployment {
    /// By default the blueprint's.
    pub id: Option<String>,
    pub inputs: Arguments,
    pub display_name: Option<String>,
    pub labels: Vec<(String, String)>,
    pub visibility: String,
}

pub struct DeploymentStatus {
    /// Whether every instance is started.
    pub installed: bool,
    pub health: Health,
    pub drifted_instances: usize,
}

#[derive(Clone, Copy)]
pub enum Health {
    Good,
    InProgress,
    RequiresAttention,
}

/// Outputs or capabilities as they are now.
pub struct Values {
    /// One that cannot be evaluated is null.
    pub entries: IndexMap<String, Output>,
    /// Why not, if the deployment is installed and so all of them should have a value.
    pub problems: Result<()>,
}

impl Manager {
    pub fn create_deployment(&self, blueprint_id: &str, new: &NewDeployment) -> Result<StoredDeployment> {
        let blueprint = self.blueprint(blueprint_id)?;
        let plan = self.plan_deployment(&self.load_blueprint(&blueprint)?, new)?;
        self.store_deployment(&blueprint, &plan, new)
    }

    /// Every check of a new deployment, with nothing stored.
    pub(super) fn plan_deployment(&self, blueprint: &Blueprint, new: &NewDeployment) -> Result<Plan> {
        new.id.iter().try_for_each(|id| check_id("deployment", id))?;
        let mut plan = blueprint.plan(arguments::typed(&new.inputs, blueprint.inputs())?)?;
        Error::all([runnable::check(&plan).err(), self.check_secrets(&plan).err()].into_iter().flatten())?;
        mark_passwords(&mut plan);
        Ok(plan)
    }

    pub(super) fn store_deployment(
        &self,
        blueprint: &StoredBlueprint,
        plan: &Plan,
        new: &NewDeployment,
    ) -> Result<StoredDeployment> {
        let id = new.id.as_ref().unwrap_or(&blueprint.id);
        let details = DeploymentDetails {
            archive: blueprint.archive.clone(),
            display_name: new.display_name.clone().unwrap_or_else(|| id.clone()),
            labels: with_labels(&plan.labels, &new.labels),
            visibility: new.visibility.clone(),
            created_by: self.user.clone(),
        };
        if !self.store.add_deployment(id, &blueprint.id, &details, plan, &instantiate(&plan.instances()?))? {
            return Err(id_is_taken(id));
        }
        self.deployment(id)
    }

    fn check_secrets(&self, plan: &Plan) -> Result<()> {
        let known: Vec<String> = self.store.secrets()?.into_iter().map(|secret| secret.key).collect();
        let mut seen: HashSet<String> = known.iter().cloned().collect();
        Error::all(plan.secrets_named().into_iter().filter(|(key, _)| seen.insert(key.clone())).map(
            |(key, span)| {
                let error =
                    Error::new(format!("there is no secret `{key}`")).at(span.as_ref(), "needed here");
                match closest(&key, known.iter().map(String::as_str)) {
                    Some(meant) => error.help(format!("did you mean `{meant}`?")),
                    None => error,
                }
                .help(format!("create it: kedge secrets create {key} -f FILE"))
            },
        ))
    }

    pub fn deployments(&self) -> Result<Vec<StoredDeployment>> {
        self.store.deployments()
    }

    pub fn deployment(&self, id: &str) -> Result<StoredDeployment> {
        self.store.deployment(id)?.map_or_else(
            || {
                Err(not_found(
                    "deployment",
                    id,
                    &self.deployments()?.into_iter().map(|known| known.id).collect::<Vec<_>>(),
                ))
            },
            Ok,
        )
    }

    /// With its plan and instances.
    pub fn load_deployment(&self, stored: &StoredDeployment) -> Result<Deployment> {
        Deployment::load(&self.store, stored)
    }

    pub fn status(&self, deployment: &StoredDeployment) -> Result<DeploymentStatus> {
        let instances = self.store.instances(deployment.key)?;
        let installed = all_started(&instances);
        let health = match self.store.latest_execution(deployment.key)?.map(|execution| execution.status) {
            Some(ExecutionStatus::Started) => Health::InProgress,
            Some(ExecutionStatus::Terminated) if installed => Health::Good,
            _ => Health::RequiresAttention,
        };
        Ok(DeploymentStatus {
            installed,
            health,
            drifted_instances: self.count_drifted(deployment.key, &instances)?,
        })
    }

    /// `section` picks the outputs or the capabilities.
    pub fn values(&self, id: &str, section: fn(&Plan) -> &IndexMap<String, Output>) -> Result<Values> {
        let deployment = self.load_deployment(&self.deployment(id)?)?;
        let runtime = StoredRuntime {
            store: &self.store,
            deployment: &deployment,
            source: None,
            target: None,
            ahead_of_run: false,
        };
        let (mut entries, mut errors) = (section(&deployment.plan).clone(), Vec::new());
        for (name, Output { value, .. }) in &mut entries {
            *value = blueprint::evaluate(value, &deployment.plan, None, &runtime).unwrap_or_else(|error| {
                errors.push(error.within(format!("`{name}`")));
                Value::null()
            });
        }
        let problems = if all_started(&deployment.instances) { Error::all(errors) } else { Ok(()) };
        Ok(Values { entries, problems })
    }

    /// With `force`, resources that still exist are left alone, and kedge stops managing them.
    pub fn delete_deployment(&self, id: &str, force: bool, with_logs: bool) -> Result<()> {
        let deployment = self.deployment(id)?;
        let _lock = self.lock(&deployment)?;
        if !force {
            self.check_nothing_is_left(&deployment)?;
        }
        self.store.delete_deployment(deployment.key, with_logs)?;
        let folder = self.home.site.deployment_folder(deployment.key);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).context(|| format!("cannot remove {}", folder.display()))?;
        }
        Ok(())
    }

    fn check_nothing_is_left(&self, StoredDeployment { key, id, .. }: &StoredDeployment) -> Result<()> {
        let instances = self.store.instances(*key)?;
        let resources = instances
            .iter()
            .map(|instance| self.store.resource_count(*key, &instance.id))
            .sum::<Result<usize>>()?;
        let left = match (resources, instances.iter().filter(|instance| instance.state.is_live()).count()) {
            (0, 0) => return Ok(()),
            (0, live) => counted(live, "live node instance"),
            (resources, _) => counted(resources, "resource"),
        };
        Err(Error::new(format!("the deployment `{id}` still has {left}"))
            .help(format!("to destroy what it made and delete it: kedge uninstall {id}"))
            .help(format!("to leave that running, unmanaged: kedge deployments delete {id} --force")))
    }
}

pub(super) fn id_is_taken(id: &str) -> Error {
    Error::new(format!("there is already a deployment `{id}`"))
        .help(format!("to go on installing it: kedge executions start install -d {id}"))
        .help("for a second one, choose another id")
}

fn all_started(instances: &[Instance]) -> bool {
    instances.iter().all(|instance| instance.state == InstanceState::Started)
}

pub(super) fn instantiate(planned: &[PlannedInstance]) -> Vec<Instance> {
    let mut taken = HashSet::new();
    let unused_id = |instance: &PlannedInstance| loop {
        let id = new_instance_id(&instance.node_id);
        if taken.insert(id.clone()) {
            break id;
        }
    };
    let ids: Vec<String> = planned.iter().map(unused_id).collect();
    let link =
        |&(relationship, target): &(usize, usize)| Link { relationship, target_id: ids[target].clone() };
    (planned.iter().zip(&ids))
        .map(|(instance, id)| Instance {
            id: id.clone(),
            node_id: instance.node_id.clone(),
            state: InstanceState::Uninitialized,
            links: instance.links.iter().map(link).collect(),
        })
        .collect()
}

/// A source's password is a secret even when it was written in clear, and so is the input that gave it.
fn mark_passwords(plan: &mut Plan) {
    let mut passwords = Secrets::default();
    for node in plan.nodes.values_mut() {
        let inputs = node.operations.values_mut().flat_map(|operation| operation.inputs.values_mut());
        for value in node.properties.values_mut().chain(inputs) {
            mark_credentials(value);
            passwords.learn(value);
        }
    }
    plan.inputs.values_mut().for_each(|input| passwords.mark(input));
}
