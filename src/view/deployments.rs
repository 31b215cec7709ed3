//! Deployments.

use serde_json::{Value as Json, json};

use super::{labels_text, owned, time, verdict};
use crate::manager::{DeploymentStatus, Manager};
use crate::model::Result;
use crate::store::StoredDeployment;

/// kedge has no sites and counts no sub-deployments; their keys are there for scripts that read them.
pub fn row(manager: &Manager, deployment: &StoredDeployment) -> Result<Json> {
    let StoredDeployment { id, blueprint_id, details, created_at, .. } = deployment;
    let DeploymentStatus { installed, health, attention, drifted_instances, unavailable_instances, drift } =
        manager.deployments().status(deployment)?;
    let row = json!({
        "id": id,
        "display_name": details.display_name,
        "blueprint_id": blueprint_id,
        "created_at": time(*created_at),
        "updated_at": time(details.updated_at.unwrap_or(*created_at)),
        "site_name": null,
        "labels": labels_text(&details.labels),
        "deployment_status": health.word(),
        "attention": attention.map(|attention| attention.reason),
        "installation_status": if installed { "active" } else { "inactive" },
        "sub_services_count": 0,
        "sub_services_status": null,
        "sub_environments_count": 0,
        "sub_environments_status": null,
        "unavailable_instances": unavailable_instances,
        "drifted_instances": drifted_instances,
        "require_approval": details.require_approval,
        "rollback_on_failure": details.rollback_on_failure,
        "drift": drift.as_ref().map_or("not checked".to_owned(), verdict),
        "drift_status": drift.as_ref().map(|drift| drift.status),
        "drift_checked_at": drift.as_ref().map(|drift| time(drift.checked_at)),
        "drift_failed_instances": drift.as_ref().map(|drift| drift.failed),
        "drift_unchecked_instances": drift.as_ref().map(|drift| drift.unchecked),
    });
    Ok(owned(row, &details.visibility, &details.created_by))
}
