//! The part of Cloudify's REST API and file server that plugins use. Any other call is refused by name.

use std::io::Cursor;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use percent_encoding::percent_decode_str;
use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use super::endpoint::{Call, Reply};
use super::journal::Journal;
use crate::model::{
    Context, Error, ErrorKind, Level, PluginContext, Request, Result, Reveal, ScriptContext, TENANT, Value,
    from_deep_json, locked,
};
use crate::plugin::script::{SecretCall, attachments, use_secrets};
use crate::source::{archive, normalised};

/// A plugin that logs without end must not fill the database.
const MOST_LINES: usize = 20_000;

pub struct Session<'a> {
    pub request: &'a Request,
    pub context: &'a ScriptContext,
    pub plugin: &'a PluginContext,
    pub journal: &'a Journal<'a>,
    /// The instances whose `poststart` the plugin wants to have run again.
    pub to_repeat: Mutex<Vec<String>>,
    logged: AtomicUsize,
}

/// A URL's query.
pub struct Query(Vec<(String, String)>);

impl<'a> Session<'a> {
    pub fn new(
        request: &'a Request,
        context: &'a ScriptContext,
        plugin: &'a PluginContext,
        journal: &'a Journal<'a>,
    ) -> Self {
        Self { request, context, plugin, journal, to_repeat: Mutex::default(), logged: AtomicUsize::new(0) }
    }

    pub fn answer(&self, call: &Call) -> Reply {
        self.route(call).unwrap_or_else(|error| {
            let (status, code) = match error.kind {
                ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found_error"),
                ErrorKind::Busy => (StatusCode::CONFLICT, "conflict_error"),
                _ => (StatusCode::BAD_REQUEST, "bad_parameters_error"),
            };
            (status, json!({"message": error.to_string(), "error_code": code}).to_string().into())
        })
    }

    fn route(&self, Call { method, uri, body }: &Call) -> Result<Reply> {
        let (host, path) = (self.journal.host, percent_decode_str(uri.path()).decode_utf8_lossy());
        let query =
            Query(url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()).into_owned().collect());
        let body: Json = match body.is_empty() {
            true => Json::Null,
            false => from_deep_json(body).context(|| "cannot read the call")?,
        };
        let steps: Vec<&str> = path.strip_prefix("/api/v3.1").unwrap_or(&path).split('/').skip(1).collect();
        let is_own = |id: Option<&str>| id.is_none_or(|id| id == self.request.deployment_id);
        let reply = match (method.as_str(), &steps[..]) {
            ("POST", ["events"]) => return Ok(self.log(&body)),
            ("GET", ["resources", "blueprints", _, id, file @ ..]) if *id == self.context.blueprint_id => {
                return Ok((StatusCode::OK, self.resource(&file.join("/"))?));
            }
            ("GET", ["resources", ..]) => return Ok((StatusCode::NOT_FOUND, Vec::new())),
            ("GET", ["nodes"]) if is_own(query.get("deployment_id")) => page(self.nodes(&query)?),
            ("GET", ["node-instances"]) if is_own(query.get("deployment_id")) => {
                page(self.instances(&query)?)
            }
            ("GET", ["node-instances", id @ ..]) if !id.is_empty() => self.instance(&id.join("/"))?,
            ("PATCH", ["node-instances", id @ ..]) => {
                self.journal.store(&id.join("/"), &body).and_then(|()| self.instance(&id.join("/")))?
            }
            ("POST", ["evaluate", "functions"]) if is_own(body["deployment_id"].as_str()) => {
                let value = host.evaluate(&body["payload"].clone().into())?;
                self.journal.note_given(&value)?;
                json!({"deployment_id": self.request.deployment_id, "payload": value.to_json(Reveal::Yes)})
            }
            ("GET", ["secrets"]) => {
                let Json::Array(all) = use_secrets(host, SecretCall::List)? else { return Err(Error::bug()) };
                page(
                    all.into_iter()
                        .filter(|own| query.admits("key", own["key"].as_str().unwrap_or("")))
                        .collect(),
                )
            }
            ("DELETE", ["secrets", key]) => {
                use_secrets(host, SecretCall::Delete((*key).to_owned()))?;
                return Ok((StatusCode::NO_CONTENT, Vec::new()));
            }
            (method @ ("GET" | "PUT" | "PATCH"), ["secrets", key]) => self.secret(method, key, &body)?,
            ("GET", ["blueprints", id]) if *id == self.context.blueprint_id => {
                json!({"id": id, "visibility": "tenant", "tenant_name": TENANT, "plan": {"namespaces_mapping": {}}})
            }
            // During an update, the Ansible plugin asks this way which blueprint is the new one.
            ("GET", ["deployment-updates"])
                if is_own(query.get("deployment_id")) && self.context.workflow_id == "update" =>
            {
                page(vec![self.update()])
            }
            ("GET", ["deployment-updates", id]) if *id == self.request.task.execution_id => self.update(),
            ("GET", ["api", "version"]) => version(),
            ("GET", ["provider", "context"]) => json!({"name": "provider", "context": {}}),
            ("GET", ["config"]) => page(Vec::new()),
            // The AWS plugin asks for this in the middle of an install. Runs never overlap, so this one does it.
            ("POST", ["executions"])
                if is_own(body["deployment_id"].as_str())
                    && body["parameters"]["operation"] == "cloudify.interfaces.lifecycle.poststart" =>
            {
                let named = body["parameters"]["node_instance_ids"].as_array().into_iter().flatten();
                locked(&self.to_repeat).extend(named.filter_map(Json::as_str).map(str::to_owned));
                let execution = json!({"id": self.request.task.execution_id, "status": "pending"});
                return Ok((StatusCode::CREATED, execution.to_string().into()));
            }
            _ => {
                // A plugin may catch the error, and go on as if there were nothing.
                let refusal = format!("kedge does not answer a plugin's call `{method} {uri}`");
                host.log(Level::Warning, &refusal);
                return Err(Error::new(refusal));
            }
        };
        Ok((StatusCode::OK, reply.to_string().into()))
    }

    fn log(&self, body: &Json) -> Reply {
        for entry in ["logs", "events"].iter().filter_map(|kind| body[kind].as_array()).flatten() {
            let level = match entry["level"].as_str() {
                Some("critical") => Level::Error,
                _ => serde_json::from_value(entry["level"].clone()).unwrap_or(Level::Info),
            };
            match self.logged.fetch_add(1, Ordering::Relaxed) {
                ..MOST_LINES => self
                    .journal
                    .host
                    .log(level, &crate::blueprint::python::text(&entry["message"]["text"].clone().into())),
                MOST_LINES => self.journal.host.log(Level::Warning, "The rest of this log is left out"),
                _ => {}
            }
        }
        (StatusCode::NO_CONTENT, Vec::new())
    }

    fn update(&self) -> Json {
        json!({
            "id": self.request.task.execution_id,
            "deployment_id": self.request.deployment_id,
            "new_blueprint_id": self.context.blueprint_id,
        })
    }

    fn secret(&self, method: &str, key: &str, body: &Json) -> Result<Json> {
        let change = json!({
            "key": key,
            "value": body["value"],
            "hidden": body["is_hidden_value"],
            "visibility": body["visibility"],
        });
        let call = match method {
            "GET" => json!({"get": key}),
            "PUT" => {
                json!({"create": {"change": change, "update_if_exists": body["update_if_exists"] == true}})
            }
            _ => json!({"update": change}),
        };
        let call = serde_json::from_value(call).context(|| "cannot read the call")?;
        let secret = use_secrets(self.journal.host, call)?;
        self.journal.note_given(&Value::from(secret["value"].clone()).into_secret())?;
        self.journal.mark_secrets_again().map(|()| secret)
    }

    /// A file of the blueprint. For a folder, it is a JSON map whose keys are the files in that.
    fn resource(&self, path: &str) -> Result<Vec<u8>> {
        let Journal { host, folder, .. } = self.journal;
        let (content, unpacked) = (host.read_blob(&self.request.blueprint)?, folder.run.join("blueprint"));
        let missing = match attachments::Files::new(content.clone()).read(path, None) {
            Err(error) if error.kind == ErrorKind::NotFound => error,
            found => return found,
        };
        if std::fs::create_dir(&unpacked).is_ok() {
            archive::unpack(Cursor::new(content), &unpacked)?;
        }
        let inside = normalised(path.as_ref()).filter(|inside| inside.is_relative());
        let top = inside.map(|inside| unpacked.join(inside)).filter(|top| top.is_dir()).ok_or(missing)?;
        let mut files = serde_json::Map::new();
        for entry in WalkDir::new(&top).into_iter().filter_entry(|own| own.file_name() != attachments::FOLDER)
        {
            let path = entry.context(|| "cannot read the blueprint")?.into_path();
            let name = path.strip_prefix(&top).ok().filter(|_| path.is_file());
            files.extend(name.map(|name| (name.to_string_lossy().into_owned(), Json::Null)));
        }
        Ok(Json::Object(files).to_string().into())
    }
}

impl Query {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// A filter may repeat, and one that is not given admits all.
    pub fn admits(&self, key: &str, value: &str) -> bool {
        self.get(key).is_none() || self.0.iter().any(|(name, wanted)| name == key && wanted == value)
    }

    /// A filter that was ignored would make a list too long. A key with `_` in front filters nothing.
    pub fn check_filters(&self, known: &[&str]) -> Result<()> {
        let is_known =
            |name: &str| name.starts_with('_') && !name.starts_with("_search") || known.contains(&name);
        match self.0.iter().find(|(name, _)| !is_known(name)) {
            Some((name, _)) => Err(Error::new(format!("kedge does not filter a plugin's list by `{name}`"))),
            None => Ok(()),
        }
    }
}

/// The release of Cloudify that kedge stands in for.
pub fn version() -> Json {
    json!({"version": "7.0.5", "edition": "community"})
}

fn page(items: Vec<Json>) -> Json {
    json!({"metadata": {"pagination": {"total": items.len(), "size": items.len(), "offset": 0}}, "items": items})
}
