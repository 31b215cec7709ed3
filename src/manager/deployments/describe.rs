//! A deployment as the front doors give it.

use super::DeploymentStatus;
use crate::api::deployments::{Deployment, SitesAndParts};
use crate::api::{Owner, Time};
use crate::manager::Deployments;
use crate::model::Result;
use crate::store::StoredDeployment;
use crate::text;

impl Deployments<'_> {
    /// It has no `definition`, which costs more to read. `labels` gives those their form.
    pub fn describe<L>(
        &self,
        stored: &StoredDeployment,
        labels: fn(&[(String, String)]) -> L,
    ) -> Result<Deployment<L>> {
        let StoredDeployment { id, blueprint_id, details, created_at, .. } = stored;
        let DeploymentStatus {
            installed,
            health,
            attention,
            drifted_instances,
            unavailable_instances,
            drift,
        } = self.status(stored)?;
        let drift = drift.as_ref();
        Ok(Deployment {
            id: id.clone(),
            display_name: details.display_name.clone(),
            blueprint_id: blueprint_id.clone(),
            created_at: Time(*created_at),
            updated_at: Time(details.updated_at.unwrap_or(*created_at)),
            labels: labels(&details.labels),
            deployment_status: health.word(),
            attention: attention.map(|attention| attention.reason),
            installation_status: if installed { "active" } else { "inactive" },
            unavailable_instances,
            drifted_instances,
            require_approval: details.require_approval,
            separate_approver: details.separate_approver,
            rollback_on_failure: details.rollback_on_failure,
            drift: drift.map_or("not checked".to_owned(), text::verdict),
            drift_status: drift.map(|drift| drift.status.word()),
            drift_checked_at: drift.map(|drift| Time(drift.checked_at)),
            drift_failed_instances: drift.map(|drift| drift.failed),
            drift_unchecked_instances: drift.map(|drift| drift.unchecked),
            unused: SitesAndParts::default(),
            owner: Owner::new(&details.visibility, &details.created_by),
            definition: None,
        })
    }
}
