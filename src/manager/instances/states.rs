//! The history of a Module's state: reading it, comparing versions, and making one current.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::executor::Deployment;
use crate::manager::changes::{ChangeSpec, Work};
use crate::manager::runner::Started;
use crate::manager::{Start, States};
use crate::model::{self, DeploymentKey, Error, Map, Result, changes, listing};
use crate::plugin::{self, abilities};
use crate::source::read_file_up_to;
use crate::store::StoredState;
use crate::workflow::{self, TaskGraph};

/// SQLite stores no larger value.
const LARGEST_STATE: u64 = 1_000_000_000;

/// This names the node or instance whose state is meant.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateOf {
    pub deployment_id: String,
    /// A node, or one of its instances.
    pub node: String,
    /// This picks one of the deleted deployments that had this id: 1 is the last.
    pub deleted: Option<usize>,
}

struct Found {
    deployment: DeploymentKey,
    instance_id: String,
}

impl States<'_> {
    pub fn history(&self, of: &StateOf) -> Result<Vec<StoredState>> {
        let Found { deployment, instance_id } = self.find_state(of)?;
        self.store.states(deployment, &instance_id)
    }

    /// The instances that have a state.
    pub fn holders<'a>(&self, deployment: &'a Deployment) -> Vec<&'a model::Instance> {
        deployment
            .instances
            .iter()
            .filter(|instance| abilities(&deployment.topology.nodes[&instance.node_id]).holds_state)
            .collect()
    }

    /// The file as the engine wrote it. By default the latest version.
    pub fn pull(&self, of: &StateOf, version: Option<u32>) -> Result<Vec<u8>> {
        self.store.blob(&self.version(of, version)?.blob)
    }

    fn version(&self, of: &StateOf, version: Option<u32>) -> Result<StoredState> {
        let mut history = self.history(of)?.into_iter();
        match version {
            Some(version) => history.find(|state| state.version == version).ok_or_else(|| {
                Error::new(format!("`{}` has no state version {version}", of.node))
                    .help("see `kedge state list`")
            }),
            None => history.rfind(|state| !state.is_late).ok_or_else(|| {
                Error::new(format!("`{}` has no stored state", of.node))
                    .help("it is not installed yet, or has `skip_state_storage`")
            }),
        }
    }

    pub fn diff(&self, of: &StateOf, from: u32, to: u32) -> Result<Vec<model::Change>> {
        Ok(changes(&self.objects(of, Some(from))?, &self.objects(of, Some(to))?))
    }

    /// Returns the marked attributes of each resource instance, and the outputs. By default those of the latest version.
    pub(super) fn objects(&self, of: &StateOf, version: Option<u32>) -> Result<Map> {
        let (Found { deployment, instance_id }, state) = (self.find_state(of)?, self.version(of, version)?);
        let mut secrets = self.store.state_secrets(deployment, &instance_id, state.version)?;
        self.store.unscoped().secrets()?.iter().for_each(|secret| secrets.learn(&secret.value));
        let record = self.store.record(deployment, &instance_id)?;
        secrets.attributes = plugin::sensitive_attributes_of(record.as_ref(), &self.home.machine)?;
        plugin::objects_in(self.store.blob(&state.blob)?, &secrets)
    }

    pub fn push(&self, of: &StateOf, content: &[u8], force: bool) -> Result<Started> {
        // A state names the providers that the engine fetches and runs.
        self.scopes().check_may_bring_code("push a state")?;
        if let Some(objection) = plugin::objection_to_state(content) {
            return Err(Error::new(format!("this is not a state file: {objection}")));
        }
        self.start_push(of, content, false, force)
    }

    pub fn restore(&self, of: &StateOf, version: u32, force: bool) -> Result<Started> {
        let content = self.pull(of, Some(version))?;
        if let Some(objection) = plugin::objection_to_state(&content) {
            return Err(Error::new(format!("version {version} cannot be restored: {objection}"))
                .help("choose another from `kedge state list`"));
        }
        self.start_push(&StateOf { deleted: None, ..of.clone() }, &content, true, force)
    }

    pub fn unlock(&self, of: &StateOf, lock_id: &str) -> Result<Started> {
        self.start_on(of, "state_unlock", false, |deployment, instance| {
            Ok(workflow::unlock_state(deployment.subject(), instance, lock_id))
        })
    }

    fn start_push(&self, of: &StateOf, content: &[u8], restore: bool, force: bool) -> Result<Started> {
        self.start_on(
            of,
            if restore { "state_restore" } else { "state_push" },
            force,
            |deployment, instance| {
                let state = self.store.add_blob(deployment.stored.key, content)?;
                Ok(workflow::push_state(deployment.subject(), instance, &state, restore))
            },
        )
    }

    fn start_on(
        &self,
        of: &StateOf,
        name: &str,
        force: bool,
        build: impl FnOnce(&Deployment, usize) -> Result<TaskGraph>,
    ) -> Result<Started> {
        let stored = self.deployments().get(&of.deployment_id)?;
        let (lock, deployment) = self.executions().take(&stored, &Start::default())?;
        let graph = build(&deployment, self.position(&deployment, of)?)?;
        let spec = ChangeSpec { force, ..ChangeSpec::of(Work::Nothing) };
        Ok(self.executions().start_own(name, deployment, graph, spec, lock))
    }

    pub(super) fn position(&self, deployment: &Deployment, of: &StateOf) -> Result<usize> {
        let position = deployment.position(&self.find_state(of)?.instance_id);
        position.ok_or_else(|| Error::new(format!("`{}` is no longer in the deployment", of.node)))
    }

    fn find_state(&self, StateOf { deployment_id, node, deleted }: &StateOf) -> Result<Found> {
        let live = self.store.deployment(deployment_id)?.filter(|_| deleted.is_none());
        let (deployment, modules) = match live {
            Some(live) => {
                let deployment = self.deployments().load(&live)?;
                let modules = deployment
                    .instances
                    .into_iter()
                    .filter(|instance| abilities(&deployment.topology.nodes[&instance.node_id]).holds_state);
                let mut modules: Vec<_> = modules.map(|instance| (instance.id, instance.node_id)).collect();
                // The history of what an update has removed stays readable.
                if !modules.iter().any(|(id, node_id)| id == node || node_id == node) {
                    let former = self.store.instances_with_state(live.key)?.into_iter();
                    modules.extend(former.filter(|(id, node_id)| id == node || node_id == node));
                }
                (live.key, modules)
            }
            None => {
                let keys = self.store.deleted_deployments(deployment_id)?;
                let Some(key) = keys.get(deleted.unwrap_or(1).wrapping_sub(1)) else {
                    self.deployments()
                        .get(deployment_id)
                        .map(drop)
                        .or_else(|error| if keys.is_empty() { Err(error) } else { Ok(()) })?;
                    return Err(Error::new(format!(
                        "the deployment `{deployment_id}` has been deleted only {} times",
                        keys.len()
                    )));
                };
                (*key, self.store.instances_with_state(*key)?)
            }
        };
        let named: Vec<&String> =
            modules.iter().filter(|(id, node_id)| id == node || node_id == node).map(|(id, _)| id).collect();
        match named[..] {
            [instance_id] => Ok(Found { deployment, instance_id: instance_id.clone() }),
            [] => Err(Error::not_found(
                "Module",
                node,
                &modules.iter().map(|(_, node_id)| node_id).collect::<Vec<_>>(),
            )),
            _ => Err(Error::new(format!("`{node}` has several instances"))
                .help(format!("name one with `-n`: {}", listing(named)))),
        }
    }
}

pub fn read_state_file(file: &Path, may_be_encrypted: bool) -> Result<Vec<u8>> {
    let name = file.display().to_string();
    let content = read_file_up_to(LARGEST_STATE, file, &name)?;
    let decoded = model::decode_text(&content).strict(&name)?.as_bytes().to_vec();
    drop(content);
    match plugin::objection_to_state(&decoded)
        .filter(|_| !(may_be_encrypted && plugin::is_encrypted_state(&decoded)))
    {
        Some(objection) => {
            Err(Error::new(format!("{name} is not a state file of Terraform 0.12 or later: {objection}"))
                .help("give a `terraform.tfstate`, or what `terraform state pull` prints"))
        }
        None => Ok(decoded),
    }
}
