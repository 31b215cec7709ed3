//! The context of a running script: what its `ctx` command and Python's `cloudify` package talk to.

mod facts;
mod path;
mod resources;
mod secrets;
mod socket;
mod template;
mod words;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use secrets::{SecretCall, use_secrets};
pub use socket::{Socket, ask_context};

use super::attachments::Files;
use super::ending::{Ending, Exception, ScriptReport};
use super::folder::Folder;
use super::output::Output;
use super::settings::ScriptSettings;
use crate::model::{Host, Level, Map, Request, Result, ScriptContext, Value, locked};
use resources::Resource;

pub const CTX_COMMAND: &str = "ctx";
/// The environment variable that says how to reach the context.
pub const CTX_SOCKET: &str = "CTX_SOCKET_URL";

type Object = serde_json::Map<String, Json>;

/// The `ctx` command sends `Words`. The rest are for `plugins/python`, and each `String` alone is an instance's id.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Call {
    Words {
        words: Vec<Json>,
        folder: PathBuf,
    },
    Facts,
    Parameters,
    Instance(String),
    NodeProperties(String),
    RuntimeProperties(String),
    HostIp(String),
    Store {
        instance: String,
        before: Object,
        after: Object,
    },
    Log {
        level: Level,
        message: String,
    },
    /// Answers in base64.
    Read(Resource),
    Download {
        resource: Resource,
        to: Option<PathBuf>,
    },
    Secrets(SecretCall),
    End(Ending),
    Retry {
        message: String,
        seconds: Option<f64>,
    },
    Raised(Exception),
}

pub struct Session<'a> {
    request: &'a Request,
    script_context: &'a ScriptContext,
    host: &'a dyn Host,
    settings: &'a ScriptSettings,
    files: &'a Files,
    folder: &'a Folder,
    pub output: &'a Output<'a>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    report: ScriptReport,
    /// The runtime properties that the script has set, by instance.
    written: HashMap<String, Map>,
    downloads: usize,
}

impl<'a> Session<'a> {
    pub fn new(
        request: &'a Request,
        script_context: &'a ScriptContext,
        host: &'a dyn Host,
        settings: &'a ScriptSettings,
        files: &'a Files,
        folder: &'a Folder,
        output: &'a Output<'a>,
    ) -> Self {
        Self { request, script_context, host, settings, files, folder, output, notes: Mutex::default() }
    }

    pub fn report(&self) -> ScriptReport {
        self.notes().report.clone()
    }

    fn answer(&self, call: Call) -> Result<Value> {
        let map =
            |entries: Object| entries.into_iter().map(|(key, json)| (key, json.into())).collect::<Map>();
        match call {
            Call::Words { words, folder } => {
                return self.follow(&words.into_iter().map(Value::from).collect::<Vec<_>>(), &folder);
            }
            Call::Facts => return Ok(self.facts_for_python()),
            Call::Parameters => return Ok(self.settings.parameters.clone().into()),
            Call::Instance(id) => return self.instance_for_python(&id),
            Call::NodeProperties(id) => return self.host.node_properties(&id).map(Value::from),
            Call::RuntimeProperties(id) => return self.host.runtime_properties(&id).map(Value::from),
            Call::HostIp(id) => return self.host_ip(&id),
            Call::Read(resource) => return Ok(BASE64_STANDARD.encode(self.content_of(&resource)?).into()),
            Call::Download { resource, to } => return self.download(&resource, to),
            Call::Secrets(call) => {
                let answer = use_secrets(self.host, call);
                return self.mark_secrets_again().and(answer).map(Value::from);
            }
            Call::Store { instance, before, after } => self.store(&instance, &map(before), &map(after))?,
            Call::Log { level, message } => self.log(level, &message),
            Call::End(ending) => self.notes().report.ask(ending)?,
            Call::Retry { message, seconds } => self.notes().report.insist_on_retry(message, seconds),
            Call::Raised(exception) => self.notes().report.exception = Some(exception),
        }
        Ok(Value::null())
    }

    fn store(&self, instance_id: &str, before: &Map, after: &Map) -> Result<()> {
        self.host.edit_runtime_properties(instance_id, before, after)?;
        self.notes().written.entry(instance_id.to_owned()).or_default().extend(after.clone());
        Ok(())
    }

    /// A script may put a password in a runtime property first, and make a secret of it then.
    fn mark_secrets_again(&self) -> Result<()> {
        let written = self.notes().written.clone();
        written
            .iter()
            .try_for_each(|(id, properties)| self.host.edit_runtime_properties(id, properties, properties))
    }

    fn log(&self, level: Level, message: &str) {
        // What the script printed before comes first.
        self.output.relay();
        self.host.log(level, message);
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        locked(&self.notes)
    }
}
