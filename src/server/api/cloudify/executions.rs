//! Executions.

use serde_json::{Value as Json, json};

use crate::model::Reveal;
use crate::store::Execution;

pub const EXECUTION: &str = "id, deployment_id, workflow_id, status, error, parameters:object";

pub fn execution(execution: &Execution, reveal: Reveal) -> Json {
    json!({
        "id": execution.id,
        "deployment_id": execution.deployment_id,
        "workflow_id": execution.workflow_id,
        "status": execution.status,
        "error": execution.error.as_deref().unwrap_or_default(),
        "parameters": execution.parameters.plain(reveal),
    })
}
