//! Executions.

use serde_json::{Value as Json, json};

use super::{USUAL_VISIBILITY, extended, owned, time};
use crate::model::Reveal;
use crate::store::Execution;

pub fn row(execution: &Execution) -> Json {
    let row = json!({
        "id": execution.id,
        "workflow_id": execution.workflow_id,
        "status": execution.status.shown(),
        "is_dry_run": execution.is_dry_run,
        "deployment_id": execution.deployment_id,
        "created_at": time(execution.created_at),
        "started_at": time(execution.created_at),
        "scheduled_for": execution.scheduled_for.map(time),
    });
    owned(row, USUAL_VISIBILITY, &execution.created_by)
}

pub fn in_full(execution: &Execution, reveal: Reveal) -> Json {
    let more = json!({
        "blueprint_id": execution.blueprint_id,
        "resumed_by": execution.resumed_by,
        "ended_at": execution.ended_at.map(time),
        "error": execution.error.as_deref().unwrap_or_default(),
        "parameters": execution.parameters.to_json(reveal),
    });
    extended(row(execution), more)
}
