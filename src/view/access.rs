//! Tokens, triggers, workers and the audit trail.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::time;
use crate::model::Reveal;
use crate::model::remote::API_PREFIX;
use crate::store::{AuditEntry, Token, Trigger, Worker};

pub fn token(token: &Token) -> Json {
    let status = match token.revoked_at {
        Some(_) => "revoked",
        None if token.is_valid_at(Timestamp::now()) => "active",
        None => "expired",
    };
    json!({
        "name": token.name,
        "role": token.role,
        "tags": token.tags,
        "status": status,
        "created_by": token.created_by,
        "created_at": time(token.created_at),
        "expires_at": token.expires_at.map(time),
        "revoked_at": token.revoked_at.map(time),
    })
}

pub fn trigger(trigger: &Trigger) -> Json {
    json!({
        "name": trigger.name,
        "deployment_id": trigger.deployment_id,
        "workflow_id": trigger.workflow_id,
        "parameters": trigger.parameters.plain(Reveal::No),
        "branch": trigger.branch,
        "path": format!("{API_PREFIX}/triggers/{}/push", trigger.name),
        "created_by": trigger.created_by,
        "created_at": time(trigger.created_at),
    })
}

pub fn audit_entry(AuditEntry { at, author, action, subject }: &AuditEntry) -> Json {
    json!({"at": time(*at), "author": author, "action": action, "subject": subject})
}

pub fn worker(worker @ Worker { name, heartbeat, heard_at }: &Worker) -> Json {
    let status = match &heartbeat.pause {
        _ if !worker.is_online() => "offline".to_owned(),
        Some(why) => format!("paused: {why}"),
        None => "online".to_owned(),
    };
    json!({
        "name": name,
        "id": heartbeat.id,
        "host": heartbeat.host,
        "status": status,
        "tags": heartbeat.tags,
        "running": heartbeat.tickets.len(),
        "capacity": heartbeat.capacity,
        "version": heartbeat.version,
        "last_seen": time(*heard_at),
    })
}
