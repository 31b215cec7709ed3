//! `install` and `uninstall`: a blueprint, a deployment and a workflow in one command.

use super::Manager;
use super::blueprints::{Checked, Upload};
use super::deployments::Checks;
use super::new_deployment::{NewDeployment, id_is_taken};
use super::running::Started;
use super::starting::Start;
use crate::model::{BlobId, Error, ExecutionStatus, InstanceState, Result};
use crate::store::{StoredBlueprint, StoredDeployment};

impl Manager {
    /// Uploads the blueprint, creates the deployment and starts the workflow. A mistake in any of the
    /// three is found before anything is stored.
    pub fn install(&self, upload: &Upload, new: &NewDeployment, start: &Start) -> Result<Started> {
        let checked = self.check_upload(upload)?;
        let draft = self.draft(&checked.blueprint, &checked.id, BlobId::of(&checked.archive), new)?;
        self.build(&draft.deployment, start)?;

        let id = &draft.deployment.stored.id;
        if let Some(existing) = self.store.deployment(id)? {
            if existing.blueprint_id != checked.id || !self.never_got_started(&existing)? {
                return Err(id_is_taken(id));
            }
            self.remove(&existing, false)?;
        }
        self.store_unless_same(&checked)?;
        self.start_execution(&self.store_deployment(&draft)?, start)
    }

    /// Starts the workflow of `kedge uninstall`, which is followed by `remove`.
    pub fn uninstall(&self, deployment: &StoredDeployment, start: &Start) -> Result<Started> {
        let started = self.start_execution(deployment, start)?;
        let narrows = |name: &&str| {
            started.execution.parameters.get(name).is_some_and(|names| names.children().next().is_some())
        };
        match ["node_ids", "node_instance_ids", "type_names"].into_iter().find(narrows) {
            Some(filter) => Err(Error::new(format!(
                "`kedge uninstall` deletes the whole deployment, so it takes no `{filter}`"
            ))
            .help(format!("to uninstall a part: kedge executions start uninstall -d {}", deployment.id))),
            None => Ok(started),
        }
    }

    /// Deletes a deployment that has been uninstalled, and its blueprint unless another one uses that.
    /// Returns whether the blueprint went too.
    pub fn remove(&self, deployment: &StoredDeployment, even_if_in_use: bool) -> Result<bool> {
        self.delete(deployment, Checks { for_resources: true, for_users: !even_if_in_use }, false)?;
        let is_gone = self.store.delete_blueprint_if_unused(&deployment.blueprint_id)?.is_empty();
        is_gone.then(|| self.audit("blueprint.delete", &deployment.blueprint_id)).transpose()?;
        Ok(is_gone)
    }

    /// After an install that stopped at, say, a mistyped source, the same command must work again.
    fn never_got_started(&self, deployment: &StoredDeployment) -> Result<bool> {
        let untouched = self
            .store
            .instances(deployment.key)?
            .iter()
            .all(|instance| instance.state == InstanceState::Uninitialized && instance.resources == 0);
        let latest = self.store.latest_execution(deployment.key)?.map(|execution| execution.status);
        Ok(untouched && matches!(latest, Some(ExecutionStatus::Failed | ExecutionStatus::Cancelled)))
    }

    /// A second deployment of the very same files shares their blueprint.
    fn store_unless_same(&self, checked: &Checked) -> Result<StoredBlueprint> {
        let same = |stored: &StoredBlueprint| stored.is(&BlobId::of(&checked.archive), &checked.details);
        self.store.blueprint(&checked.id)?.filter(same).map_or_else(|| self.store_blueprint(checked), Ok)
    }
}
