//! Creating a deployment: every check first, and then one write.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::blueprint::PARENT_LABEL;
use crate::blueprint::{Blueprint, Node, PlannedInstance, Topology};
use crate::executor::{Deployment, WORKER_TAG};
use crate::manager::Deployments;
use crate::manager::arguments::{self, Arguments};
use crate::manager::blueprints::runnable;
use crate::model::{
    BlobId, DeploymentKey, Error, ErrorKind, Instance, InstanceState, Link, Map, Reason, Result, Scope,
    Secrets, Value, check_id, closest, new_instance_id,
};
use crate::plugin::{mark_credentials, mark_undecided_inputs, secrets_written};
use crate::store::{DeploymentDetails, Schedule, StoredDeployment};

/// This is a request to create a deployment.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewDeployment {
    pub id: NewId,
    #[serde(with = "arguments::as_written")]
    pub inputs: Arguments,
    pub display_name: Option<String>,
    pub labels: Vec<(String, String)>,
    pub visibility: String,
    pub approval: Approval,
    pub rollback_on_failure: bool,
}

/// This says whose approval a change needs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Approval {
    None,
    Anyone,
    NotTheAuthor,
}

impl Approval {
    pub fn new(is_required: bool, is_separate: bool) -> Self {
        match (is_required, is_separate) {
            (_, true) => Self::NotTheAuthor,
            (true, false) => Self::Anyone,
            (false, false) => Self::None,
        }
    }
}

/// This says where a new deployment's id comes from.
#[derive(Serialize, Deserialize)]
pub enum NewId {
    Given(String),
    OfBlueprint,
    /// The id comes from the blueprint's `id_template`, or else is a UUID.
    Generated,
}

/// A deployment that has passed every check, and is not stored yet.
pub(in crate::manager) struct Draft {
    pub deployment: Deployment,
    /// The deployments that it uses.
    providers: Vec<DeploymentKey>,
    schedules: Vec<Schedule>,
    binding: Option<Scope>,
}

impl Deployments<'_> {
    pub fn create(&self, blueprint_id: &str, new: &NewDeployment) -> Result<StoredDeployment> {
        let stored = self.blueprints().get(blueprint_id)?;
        self.store_deployment(&self.draft(
            &self.blueprints().load(&stored)?,
            blueprint_id,
            stored.archive.clone(),
            stored.details.scope.as_ref(),
            new,
        )?)
    }

    /// `origin` is the scope of the blueprint's uploader.
    pub(super) fn draft(
        &self,
        blueprint: &Blueprint,
        blueprint_id: &str,
        archive: BlobId,
        origin: Option<&Scope>,
        new: &NewDeployment,
    ) -> Result<Draft> {
        let mut draft = self.unlinked_draft(blueprint, blueprint_id, archive, origin, new)?;
        self.link_draft(&mut draft).map(|()| draft)
    }

    /// Finds the deployments that it uses, which must be there by now.
    pub(in crate::manager) fn link_draft(&self, draft: &mut Draft) -> Result<()> {
        draft.providers = self.within(draft.binding.as_ref()).deployments().providers(&draft.deployment)?;
        Ok(())
    }

    pub(in crate::manager) fn unlinked_draft(
        &self,
        blueprint: &Blueprint,
        blueprint_id: &str,
        archive: BlobId,
        origin: Option<&Scope>,
        new: &NewDeployment,
    ) -> Result<Draft> {
        let inputs = arguments::typed(&new.inputs, blueprint.inputs())?;
        let plan = self.checked_topology(blueprint, inputs, None, &[])?;
        let template = plan.deployment_settings.id_template.as_ref().and_then(Value::as_str);
        let id = match &new.id {
            NewId::Given(id) => id.clone(),
            NewId::OfBlueprint => blueprint_id.to_owned(),
            NewId::Generated => (template.unwrap_or("{uuid}").replace("{blueprint_id}", blueprint_id))
                .replace("{uuid}", &uuid::Uuid::new_v4().to_string()),
        };
        check_id("deployment", &id)?;
        self.store.check_deployment(&id)?;
        let binding = self.scopes().binding_of_new(&id, origin)?;
        let details = DeploymentDetails {
            archive,
            display_name: new.display_name.clone().unwrap_or_else(|| id.clone()),
            labels: new.labels.clone(),
            groups: Vec::new(),
            visibility: new.visibility.clone(),
            created_by: self.user.clone(),
            updated_at: None,
            folder: None,
            require_approval: new.approval != Approval::None,
            separate_approver: new.approval == Approval::NotTheAuthor,
            rollback_on_failure: new.rollback_on_failure,
            follows_defaults: false,
            parent: None,
        };
        let stored = StoredDeployment {
            key: DeploymentKey(0),
            id,
            blueprint_id: blueprint_id.to_owned(),
            details,
            created_at: Timestamp::now(),
        };
        let instances = instantiate(&plan.instances()?, |_| None);
        let mut deployment = Deployment::new(stored, plan, instances);
        self.scopes().check_fits(&deployment, binding.as_ref())?;
        let manager = self.within(binding.as_ref());
        let within = manager.deployments();
        within.check_references(blueprint.inputs(), &deployment.topology.inputs, &deployment)?;
        within.apply_settings(&mut deployment, &new.labels, new.display_name.is_some())?;
        Ok(Draft {
            providers: Vec::new(),
            schedules: manager.schedules().default_schedules(&deployment, |_| true)?,
            binding,
            deployment,
        })
    }

    /// `read` are the sources whose sensitive variables the deployment knows.
    pub(in crate::manager) fn checked_topology(
        &self,
        blueprint: &Blueprint,
        inputs: Map,
        current: Option<&Topology>,
        read: &[(String, BlobId)],
    ) -> Result<Topology> {
        let mut topology = blueprint.topology(inputs.clone())?;
        self.scopes().check_inputs(blueprint, &inputs, &topology, current)?;
        let mut inputs = topology.inputs.clone();
        mark_undecided_inputs(&mut inputs, blueprint, &topology, read);
        if inputs.values().any(|input| !input.undecided_parts().is_empty()) {
            topology = blueprint.topology(inputs)?;
        }
        Error::all(
            [
                runnable::check(&topology).err(),
                self.check_secrets(&topology).err(),
                self.check_worker_tags(&topology).err(),
            ]
            .into_iter()
            .flatten(),
        )?;
        mark_passwords(&mut topology);
        Ok(topology)
    }

    pub(in crate::manager) fn store_deployment(
        &self,
        Draft { deployment, providers, schedules, binding }: &Draft,
    ) -> Result<StoredDeployment> {
        let Deployment { stored, topology, instances, .. } = deployment;
        if !self.audited("deployment.create", &stored.id).add_deployment(
            stored,
            topology,
            instances,
            providers,
            schedules,
            binding.as_ref(),
        )? {
            return Err(id_is_taken(&stored.id));
        }
        if schedules.iter().any(|schedule| schedule.next.is_some()) {
            self.schedules().warn_unless_served();
        }
        self.get(&stored.id)
    }

    /// Finds the deployments that this one reads. One that an attribute names is noted only when first read.
    pub(in crate::manager) fn providers(&self, deployment: &Deployment) -> Result<Vec<DeploymentKey>> {
        let parents: Vec<Value> = deployment.stored.label(PARENT_LABEL).map(Value::from).collect();
        if parents.is_empty() && deployment.topology.reads_environment() {
            return Err(Error::new(
                "the blueprint uses `get_environment_capability`, and the deployment has no environment",
            )
            .help(format!("name one with the label `{PARENT_LABEL}:DEPLOYMENT`")));
        }
        let (mut keys, mut errors, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for written in parents.into_iter().chain(deployment.topology.deployments_read()) {
            let id =
                self.evaluate_ahead(deployment, &written).ok().and_then(|id| id.as_str().map(str::to_owned));
            match id
                .filter(|id| {
                    *id != deployment.stored.id
                        && !deployment.deployments_named.contains(id)
                        && seen.insert(id.clone())
                })
                .map(|id| self.get(&id))
            {
                Some(Ok(provider)) => keys.push(provider.key),
                Some(Err(error)) => errors.push(error.at(written.span.as_ref(), "needed here")),
                None => {}
            }
        }
        Error::all(errors).map(|()| keys)
    }

    /// A tag is needed before an operation's values are evaluated, so it cannot come from a node or a secret.
    fn check_worker_tags(&self, topology: &Topology) -> Result<()> {
        let check = |node: &Node| {
            let Some(written) =
                node.properties.get(WORKER_TAG).filter(|tag| !tag.is_null() && tag.as_str() != Some(""))
            else {
                return Ok(());
            };
            let tag = written
                .as_str()
                .ok_or_else(|| Error::new("`worker_tag` must be text, or come from an input"));
            let checked = tag
                .and_then(|tag| check_id("worker tag", tag).and_then(|()| self.home.workers.temporal(tag)));
            checked.map(drop).map_err(|error| {
                error.at(written.span.as_ref(), "this tag").within(format!("node `{}`", node.id))
            })
        };
        Error::all(topology.nodes.values().filter_map(|node| check(node).err()))
    }

    pub(in crate::manager) fn check_secrets(&self, topology: &Topology) -> Result<()> {
        topology.secrets_named().iter().try_for_each(|(key, span)| {
            self.store.check_secret(key).map_err(|error| error.at(span.as_ref(), "needed here"))
        })?;
        let known: Vec<String> = self.store.secrets()?.into_iter().map(|secret| secret.key).collect();
        let mut seen: HashSet<String> =
            known.iter().cloned().chain(topology.nodes.values().flat_map(secrets_written)).collect();
        Error::all(topology.secrets_named().into_iter().filter(|(key, _)| seen.insert(key.clone())).map(
            |(key, span)| {
                let error = Error::new(format!("there is no secret `{key}`"))
                    .because(Reason::UnknownSecret)
                    .at(span.as_ref(), "needed here");
                match closest(&key, known.iter().map(String::as_str)) {
                    Some(meant) => error.help(format!("did you mean `{meant}`?")),
                    None => error,
                }
                .help(format!("create it: kedge secrets create {key} -f FILE"))
            },
        ))
    }
}

pub(in crate::manager) fn id_is_taken(id: &str) -> Error {
    Error::new(format!("there is already a deployment `{id}`"))
        .kind(ErrorKind::Conflict)
        .help(format!("to go on installing it: kedge executions start install -d {id}"))
        .help(format!(
            "to bring it up to date with edited files or other inputs: kedge apply BLUEPRINT -d {id}"
        ))
        .help("for a second one, choose another id")
}

/// An instance that `known_id` has none for gets a new one.
pub(in crate::manager) fn instantiate(
    planned: &[PlannedInstance],
    known_id: impl Fn(&PlannedInstance) -> Option<String>,
) -> Vec<Instance> {
    let mut taken = HashSet::new();
    let mut unused_id = |instance: &PlannedInstance| loop {
        let id = new_instance_id(&instance.node_id);
        if taken.insert(id.clone()) {
            break id;
        }
    };
    let ids: Vec<String> =
        planned.iter().map(|instance| known_id(instance).unwrap_or_else(|| unused_id(instance))).collect();
    let link =
        |&(relationship, target): &(usize, usize)| Link { relationship, target_id: ids[target].clone() };
    (planned.iter().zip(&ids))
        .map(|(instance, id)| Instance {
            id: id.clone(),
            node_id: instance.node_id.clone(),
            index: instance.index,
            groups: instance.groups.clone(),
            state: InstanceState::Uninitialized,
            resources: 0,
            is_removed: false,
            links: instance.links.iter().map(link).collect(),
        })
        .collect()
}

/// A source's password is a secret even when it was written in clear, and so is the input that gave it.
pub(super) fn mark_passwords(topology: &mut Topology) {
    let mut passwords = Secrets::default();
    for node in topology.nodes.values_mut() {
        let inputs = node.operations.values_mut().flat_map(|operation| operation.inputs.values_mut());
        for value in node.properties.values_mut().chain(inputs) {
            mark_credentials(value);
            passwords.learn(value);
        }
    }
    topology.inputs.values_mut().for_each(|input| passwords.mark(input));
}
