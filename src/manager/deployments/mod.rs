//! Deployments: creating, installing, reading and deleting them, and telling their status.

mod attention;
pub(super) mod create;
mod describe;
mod export;
pub(super) mod install;
mod marking;
pub(super) mod overview;
mod references;
mod settings;

use indexmap::IndexMap;

use super::Deployments;
use crate::blueprint::{self, Output, Topology};
use crate::executor::{Deployment, StoredRuntime, View};
use crate::model::{Context, Error, Instance, InstanceState, Reason, Result, Value, counted, listing};
use crate::store::{DriftVerdict, StoredDeployment};
use attention::Attention;

/// This sums up a deployment's condition: its installation, health and drift.
pub struct DeploymentStatus {
    /// Whether every instance is started.
    pub installed: bool,
    pub health: Health,
    pub attention: Option<Attention>,
    pub drifted_instances: usize,
    pub unavailable_instances: usize,
    /// This is None before the first check, and while nothing is installed.
    pub drift: Option<DriftVerdict>,
}

/// This says whether a deployment is well, is being changed, or needs attention.
#[derive(Clone, Copy)]
pub enum Health {
    Good,
    InProgress,
    RequiresAttention,
}

impl Health {
    pub fn word(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::InProgress => "in_progress",
            Self::RequiresAttention => "requires_attention",
        }
    }
}

/// These are a deployment's outputs or capabilities, as they evaluate now.
pub struct Values {
    /// One that cannot be evaluated is null.
    pub entries: IndexMap<String, Output>,
    /// Why not, if the deployment is installed and so all of them should have a value.
    pub problems: Result<()>,
}

pub(super) struct Checks {
    pub for_resources: bool,
    pub for_users: bool,
}

impl Deployments<'_> {
    pub fn list(&self) -> Result<Vec<StoredDeployment>> {
        self.store.deployments()
    }

    pub fn get(&self, id: &str) -> Result<StoredDeployment> {
        self.store.existing_deployment(id)
    }

    pub fn find(&self, id: &str) -> Result<Option<StoredDeployment>> {
        self.store.deployment(id)
    }

    /// Loads the deployment with its topology and instances.
    pub fn load(&self, stored: &StoredDeployment) -> Result<Deployment> {
        Deployment::load(&self.store, stored)
    }

    /// Loads the deployment afresh, since an update may have changed it after `stored` was read.
    pub(super) fn reload(&self, stored: &StoredDeployment) -> Result<Deployment> {
        let now = self.store.deployment(&stored.id)?.filter(|now| now.key == stored.key);
        self.load(now.as_ref().unwrap_or(stored))
    }

    pub fn status(&self, deployment: &StoredDeployment) -> Result<DeploymentStatus> {
        let instances = self.store.instances(deployment.key)?;
        let installed = all_started(&instances);
        let drift = self.drift().verdict(deployment, &instances)?;
        let (health, attention) = self.health(deployment, installed, drift.as_ref())?;
        Ok(DeploymentStatus {
            installed,
            health,
            attention,
            drifted_instances: self.instances().count_drifted(deployment.key, &instances)?,
            unavailable_instances: self.instances().count_unavailable(deployment.key, &instances)?,
            drift,
        })
    }

    /// `section` picks the outputs or the capabilities.
    pub fn values(&self, id: &str, section: fn(&Topology) -> &IndexMap<String, Output>) -> Result<Values> {
        let deployment = self.load(&self.get(id)?)?;
        let store = self.scopes().store_for(&deployment.stored)?;
        let runtime = StoredRuntime::of(&store, &deployment, View::Now);
        let (mut entries, mut errors) = (section(&deployment.topology).clone(), Vec::new());
        for (name, Output { value, .. }) in &mut entries {
            *value =
                blueprint::evaluate(value, &deployment.topology, None, &runtime).unwrap_or_else(|error| {
                    errors.push(error.within(format!("`{name}`")));
                    Value::null()
                });
        }
        let problems = if all_started(&deployment.instances) { Error::all(errors) } else { Ok(()) };
        Ok(Values { entries, problems })
    }

    /// With `force`, resources that still exist are left alone, and kedge stops managing them.
    pub fn delete(&self, id: &str, force: bool, with_logs: bool) -> Result<()> {
        let deployment = self.get(id)?;
        if !force {
            self.components().check_has_no_parent(&deployment)?;
        }
        self.check_and_delete(&deployment, Checks { for_resources: !force, for_users: !force }, with_logs)
    }

    pub(super) fn check_and_delete(
        &self,
        deployment: &StoredDeployment,
        checks: Checks,
        with_logs: bool,
    ) -> Result<()> {
        let _lock = self.locks().lock(deployment)?;
        if checks.for_resources {
            self.check_nothing_is_left(deployment)?;
        }
        if checks.for_users {
            self.check_not_in_use(deployment)?;
        }
        self.components().release_children(deployment)?;
        self.audited("deployment.delete", &deployment.id).delete_deployment(deployment.key, with_logs)?;
        let folder = self.home.machine.deployment_folder(deployment.key);
        if folder.exists() {
            std::fs::remove_dir_all(&folder).context(|| format!("cannot remove {}", folder.display()))?;
        }
        Ok(())
    }

    pub(super) fn check_not_in_use(&self, deployment: &StoredDeployment) -> Result<()> {
        let users = self.components().users(deployment)?;
        if users.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!(
            "the deployment `{}` is in use by {}",
            deployment.id,
            listing(self.store.named(users))
        ))
        .because(Reason::InUse)
        .help("uninstall those first, or add `--force`"))
    }

    pub(super) fn check_nothing_is_left(
        &self,
        StoredDeployment { key, id, .. }: &StoredDeployment,
    ) -> Result<()> {
        let instances = self.store.instances(*key)?;
        let resources = instances.iter().map(|instance| instance.resources).sum();
        let left = match (resources, instances.iter().filter(|instance| instance.state.is_live()).count()) {
            (0, 0) => return Ok(()),
            (0, live) => counted(live, "live node instance"),
            (resources, _) => counted(resources, "resource"),
        };
        Err(Error::new(format!("the deployment `{id}` still has {left}"))
            .because(Reason::InUse)
            .help(format!("to destroy what it made and delete it: kedge uninstall {id}"))
            .help(format!("to leave that running, unmanaged: kedge deployments delete {id} --force")))
    }
}

fn all_started(instances: &[Instance]) -> bool {
    instances.iter().all(|instance| instance.state == InstanceState::Started)
}
