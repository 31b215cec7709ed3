//! Tokens, triggers, workers and the audit trail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Time};
use crate::model::Reveal;
use crate::model::remote::{API_PREFIX, Heartbeat};
use crate::store;

/// A request for a token.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["name", "role"]))]
pub struct CreateToken {
    pub name: String,
    pub role: String,
    pub deployments: Vec<String>,
    pub secrets: Vec<String>,
    pub tags: Vec<String>,
    pub expires: Option<String>,
}

/// A token for the server.
#[derive(Serialize, JsonSchema)]
pub struct Token {
    pub name: String,
    pub role: &'static str,
    /// This and `secrets` are null unless the token is scoped.
    pub deployments: Option<Vec<String>>,
    pub secrets: Option<Vec<String>>,
    pub tags: Vec<String>,
    pub status: &'static str,
    pub created_by: String,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
}

/// A token with its value, which only the answer to its creation has.
#[derive(Serialize, JsonSchema)]
pub struct CreatedToken {
    #[serde(flatten)]
    pub token: Token,
    pub value: String,
}

/// A request for a trigger.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["name", "deployment_id"]))]
pub struct CreateTrigger {
    pub name: String,
    pub deployment_id: String,
    pub workflow_id: String,
    pub parameters: Object,
    pub branch: Option<String>,
    /// Such a trigger takes the keys below, and no workflow.
    pub pull_requests: bool,
    pub forge: String,
    pub repo: String,
    pub api_url: Option<String>,
    /// The blueprint's file in the repository.
    pub path: String,
    pub token_secret: String,
}

/// A workflow that a git host's push starts.
#[derive(Serialize, JsonSchema)]
pub struct Trigger {
    pub name: String,
    pub deployment_id: String,
    pub workflow_id: String,
    pub parameters: Json,
    pub branch: Option<String>,
    pub path: String,
    /// This and the next three are set for a trigger of pull requests.
    pub forge: Option<&'static str>,
    pub repo: Option<String>,
    pub blueprint_path: Option<String>,
    pub token_secret: Option<String>,
    /// Why the git host could not be read or written at the last try.
    pub problem: Option<String>,
    pub created_by: String,
    pub created_at: Time,
}

/// A trigger with its secret, which only the answer to its creation has.
#[derive(Serialize, JsonSchema)]
pub struct CreatedTrigger {
    #[serde(flatten)]
    pub trigger: Trigger,
    pub secret: String,
}

/// What has come of a push.
#[derive(Serialize, JsonSchema)]
pub struct PushResult {
    pub started: bool,
    pub message: String,
}

/// One change, with its author.
#[derive(Serialize, JsonSchema)]
pub struct AuditEntry {
    pub subject: String,
    pub action: String,
    pub author: String,
    pub at: Time,
}

/// A worker that the server has heard from.
#[derive(Serialize, JsonSchema)]
pub struct Worker {
    pub name: String,
    pub id: String,
    pub host: String,
    pub status: String,
    pub tags: Vec<String>,
    pub running: usize,
    pub capacity: usize,
    pub version: String,
    pub last_seen: Time,
}

/// The parameters with which a worker claims an operation.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claim {
    pub worker: String,
    pub restarted: bool,
}

impl From<store::Token> for Token {
    fn from(token: store::Token) -> Self {
        let status = match token.revoked_at {
            Some(_) => "revoked",
            None if token.is_valid_at(jiff::Timestamp::now()) => "active",
            None => "expired",
        };
        let store::Token { name, role, tags, scope, created_by, created_at, .. } = token;
        let (deployments, secrets) = scope.map(|scope| (scope.deployments, scope.secrets)).unzip();
        let [expires_at, revoked_at] = [token.expires_at, token.revoked_at].map(|at| at.map(Time));
        Self {
            name,
            role: role.name(),
            deployments,
            secrets,
            tags,
            status,
            created_by,
            created_at: Time(created_at),
            expires_at,
            revoked_at,
        }
    }
}

impl Trigger {
    pub fn new(problem: Option<String>, trigger: store::Trigger) -> Self {
        let settings = trigger.pull_requests.as_ref();
        let store::Trigger { name, deployment_id, workflow_id, branch, created_by, created_at, .. } = trigger;
        let (path, parameters) =
            (format!("{API_PREFIX}/triggers/{name}/push"), trigger.parameters.to_json(Reveal::No));
        Self {
            name,
            deployment_id,
            workflow_id,
            parameters,
            branch,
            path,
            forge: settings.map(|own| own.repository.kind.name()),
            repo: settings.map(|own| own.repository.url.clone()),
            blueprint_path: settings.map(|own| own.path.clone()),
            token_secret: settings.map(|own| own.token_secret.clone()),
            problem,
            created_by,
            created_at: Time(created_at),
        }
    }
}

impl From<store::AuditEntry> for AuditEntry {
    fn from(store::AuditEntry { at, author, action, subject }: store::AuditEntry) -> Self {
        Self { subject, action, author, at: Time(at) }
    }
}

impl From<store::Worker> for Worker {
    fn from(worker: store::Worker) -> Self {
        let status = match &worker.heartbeat.pause {
            _ if !worker.is_online() => "offline".to_owned(),
            Some(why) => format!("paused: {why}"),
            None => "online".to_owned(),
        };
        let Heartbeat { id, version, host, tags, capacity, tickets, .. } = worker.heartbeat;
        let (name, last_seen) = (worker.name, Time(worker.heard_at));
        Self { name, id, host, status, tags, running: tickets.len(), capacity, version, last_seen }
    }
}
