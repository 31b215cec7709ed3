//! `install` and `uninstall`: a blueprint, a deployment and a workflow in one command.

use serde::{Deserialize, Serialize};

use super::Checks;
use super::create::{NewDeployment, id_is_taken};
use crate::manager::Deployments;
use crate::manager::blueprints::{Checked, Upload};
use crate::manager::executions::starting::Start;
use crate::manager::runner::Started;
use crate::model::{BlobId, Error, ExecutionStatus, InstanceState, Result};
use crate::store::StoredDeployment;

/// This says what has become of a deleted deployment's blueprint.
#[derive(Serialize, Deserialize)]
pub enum Removed {
    WithItsBlueprint,
    /// The blueprint stays because other deployments use it.
    BlueprintStays,
    /// The blueprint stays because it is not the token's, or the parent's, to delete.
    BlueprintIsShared,
}

impl Deployments<'_> {
    /// Uploads the blueprint, creates the deployment and starts the workflow. A mistake in any of the
    /// three is found before anything is stored.
    ///
    /// A blueprint that `upload` gives no id gets `default_id`, or else the name of its folder.
    pub fn install(
        &self,
        upload: &Upload,
        default_id: Option<String>,
        new: &NewDeployment,
        start: &Start,
    ) -> Result<Started> {
        let checked = self
            .blueprints()
            .check_upload(&Upload { id: upload.id.clone().or(default_id), ..upload.clone() })?;
        self.executions()
            .start(&self.create_with_blueprint(checked, upload.id.is_some(), new, Some(start))?, start)
    }

    /// `is_named` says that the user has chosen the blueprint's id. `start` is checked too before anything is stored.
    /// An adoption has none.
    pub(in crate::manager) fn create_with_blueprint(
        &self,
        mut checked: Checked,
        is_named: bool,
        new: &NewDeployment,
        start: Option<&Start>,
    ) -> Result<StoredDeployment> {
        let archive = BlobId::of(&checked.archive);
        let mut draft = self.draft(&checked.blueprint, &checked.id, archive.clone(), None, new)?;
        start.map(|start| self.executions().build(&draft.deployment, start)).transpose()?;

        let id = draft.deployment.stored.id.clone();
        draft.deployment.stored.details.follows_defaults = start.is_none();
        draft.deployment.stored.details.folder = checked.folder.clone();
        checked.details.made_for = (!is_named).then(|| id.clone());
        if let Some(existing) = self.store.deployment(&id)? {
            let is_like_it = existing.blueprint_id == checked.id
                || (checked.folder.is_some() && existing.details.folder == checked.folder);
            if !is_like_it || !self.never_got_started(&existing)? {
                return Err(id_is_taken(&id));
            }
            self.remove(&existing, false)?;
        }
        match self.store.blueprint(&checked.id)? {
            // A second deployment of the very same files shares their blueprint.
            Some(stored) if stored.is(&archive, &checked.details) => {}
            Some(_) if !is_named => {
                checked.id = self.blueprints().new_blueprint_id(&id)?;
                draft.deployment.stored.blueprint_id = self.blueprints().store_blueprint(&checked)?.id;
            }
            _ => _ = self.blueprints().store_blueprint(&checked)?,
        }
        self.store_deployment(&draft)
    }

    /// Starts the workflow of `kedge uninstall`. The execution that completes it also deletes the deployment.
    pub fn uninstall(&self, deployment: &StoredDeployment, start: &Start) -> Result<Started> {
        let mut started = self.executions().start(deployment, start)?;
        started.change.spec.deletes_deployment = true;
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

    /// Deletes a deployment that has been uninstalled, its blueprint, and the earlier ones that were made for it,
    /// unless another deployment uses them.
    pub(in crate::manager) fn remove(
        &self,
        deployment: &StoredDeployment,
        even_if_in_use: bool,
    ) -> Result<Removed> {
        let blueprint = self.blueprints().get(&deployment.blueprint_id)?;
        let is_external = (deployment.details.parent.as_ref())
            .is_some_and(|parent| blueprint.details.made_for.as_ref() != Some(&parent.deployment_id));
        let is_own = !is_external && self.blueprints().is_own(&blueprint);
        self.check_and_delete(deployment, Checks { for_resources: true, for_users: !even_if_in_use }, false)?;
        let delete = |id: &str| {
            self.audited("blueprint.delete", id).delete_blueprint_if_unused(id).map(|users| users.is_empty())
        };
        let is_gone = is_own && delete(&deployment.blueprint_id)?;
        self.blueprints().delete_those_made_for(&deployment.id)?;
        Ok(match (is_gone, is_own) {
            (true, _) => Removed::WithItsBlueprint,
            (_, true) => Removed::BlueprintStays,
            _ => Removed::BlueprintIsShared,
        })
    }

    /// After an install that stopped at, say, a mistyped source, the same command must work again.
    fn never_got_started(&self, deployment: &StoredDeployment) -> Result<bool> {
        let untouched = self
            .store
            .instances(deployment.key)?
            .iter()
            .all(|instance| instance.state == InstanceState::Uninitialized && instance.resources == 0);
        let latest = self.store.latest_execution(deployment.key)?.map(|execution| execution.status);
        let has_failed = matches!(latest, Some(ExecutionStatus::Failed | ExecutionStatus::Cancelled));
        Ok(untouched && (has_failed || self.is_only_previewed(deployment)?))
    }

    /// Whether `apply --preview` has made it, and nothing has been done with it since that a new one would lose.
    fn is_only_previewed(&self, deployment: &StoredDeployment) -> Result<bool> {
        let (details, executions) = (&deployment.details, self.store.executions(Some(deployment.key))?);
        let has_only_planned =
            executions.iter().all(|own| own.is_system && own.is_check && !own.status.is_active());
        Ok(details.folder.is_some()
            && !details.require_approval
            && !executions.is_empty()
            && has_only_planned)
    }
}
