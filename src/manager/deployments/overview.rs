//! What someone who browses a home wants to know at a glance. Nothing here changes anything.

use crate::blueprint::Workflow;
use crate::executor::Deployment;
use crate::manager::{DeploymentStatus, Deployments};
use crate::model::{Instance, Result};
use crate::plugin::{self, abilities};
use crate::store::{Execution, StoredDeployment, StoredPlan, Window};
use crate::workflow;

/// Only a few plans are counted, because each has to be checked for staleness.
const COUNTED_PLANS: Window = Window::newest(0, 10);

/// An overview is a deployment with its status, its latest execution and the plans that wait.
pub struct Overview {
    pub stored: StoredDeployment,
    pub status: DeploymentStatus,
    /// Whether any instance is installed, even in part.
    pub is_live: bool,
    /// The one that is running, or else the latest of any kind.
    pub latest: Option<Execution>,
    /// Only the newest few are listed.
    pub waiting_plans: Vec<StoredPlan>,
    /// The deployments of its Components.
    pub children: Vec<StoredDeployment>,
}

/// This is one resource in a Module's state, without its attributes.
pub struct Resource<'a> {
    pub instance: &'a Instance,
    pub address: String,
    pub type_name: String,
}

/// This is one of a deployment's workflows, and whether it can run now.
pub struct OfferedWorkflow<'a> {
    pub name: &'a str,
    /// The error says why it cannot run now.
    pub availability: Result<()>,
    pub is_destructive: bool,
    pub description: &'static str,
}

impl Overview {
    pub fn running(&self) -> Option<&Execution> {
        self.latest.as_ref().filter(|execution| execution.status.is_active())
    }
}

impl<'a> OfferedWorkflow<'a> {
    pub fn all(deployment: &'a Deployment) -> impl Iterator<Item = Self> {
        deployment.topology.workflows.iter().map(|(name, workflow)| Self::new(deployment, name, workflow))
    }

    pub fn new(deployment: &Deployment, name: &'a str, workflow: &Workflow) -> Self {
        let availability = workflow::check_available(workflow, deployment.subject());
        Self {
            name,
            availability,
            is_destructive: workflow::is_destructive(workflow),
            description: workflow::description(workflow),
        }
    }
}

impl Deployments<'_> {
    pub fn overview(&self, stored: StoredDeployment) -> Result<Overview> {
        // A resumed execution is running without being the latest.
        let mut unsettled = self.store.unsettled_executions(Some(stored.key))?.into_iter();
        let latest = match unsettled.find(|execution| execution.status.is_active()) {
            None => self.recent_executions(Some(&stored), Window::newest(0, 1))?.pop(),
            running => running,
        };
        Ok(Overview {
            status: self.status(&stored)?,
            is_live: self.store.instances(stored.key)?.iter().any(|instance| instance.state.is_live()),
            latest,
            waiting_plans: self.plans().waiting(Some(&stored), COUNTED_PLANS)?,
            children: self.components().children(&stored)?,
            stored,
        })
    }

    /// Returns the newest executions first.
    pub fn recent_executions(&self, of: Option<&StoredDeployment>, window: Window) -> Result<Vec<Execution>> {
        self.store.recent_executions(of.map(|deployment| deployment.key), window)
    }

    /// Lists the resources of one node or all. Only as many states are read as it takes to fill the window.
    pub fn resources<'a>(
        &self,
        deployment: &'a Deployment,
        node_id: Option<&str>,
        window: Window,
    ) -> Result<Vec<Resource<'a>>> {
        let (skip, most, mut found) = (window.offset, window.size, Vec::new());
        let is_wanted = |instance: &&Instance| {
            node_id.is_none_or(|id| id == instance.node_id)
                && deployment
                    .topology
                    .nodes
                    .get(&instance.node_id)
                    .is_some_and(|node| abilities(node).holds_state)
        };
        for instance in deployment.instances.iter().filter(is_wanted) {
            if found.len() >= skip.saturating_add(most) {
                break;
            }
            let state = self.store.runtime_property(deployment.stored.key, &instance.id, "state")?;
            let listed = state.iter().flat_map(plugin::resources_in);
            found.extend(listed.map(|(address, type_name)| Resource { instance, address, type_name }));
        }
        Ok(found.into_iter().skip(skip).take(most).collect())
    }
}
