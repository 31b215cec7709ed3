//! The host of an operation on a worker: each call becomes a message.

use std::sync::Mutex;
use std::time::Duration;

use reqwest::Method;
use serde::de::DeserializeOwned;

use super::channel::{MessageChannel, Persistence};
use crate::model::remote::{HostCall, Message};
use crate::model::{
    BlobId, Checkpoint, Error, Host, InstanceFacts, Level, Map, Result, SecretEdit, SecretFacts, Secrets,
    StateVersion, Value, locked,
};

/// The most log lines that may wait for the server. An engine may go on writing for hours.
const MOST_LINES: usize = 20_000;

/// The `Host` of an operation on a worker, which forwards each call to the server.
pub struct RemoteHost<'a> {
    channel: &'a MessageChannel<'a>,
    stop: &'a (dyn Fn() -> Option<Duration> + Sync),
    secrets: Mutex<Secrets>,
    unsent: Mutex<Vec<(Level, String)>>,
    /// All so far, if they are wanted.
    pub warnings: Option<Mutex<Vec<String>>>,
}

impl<'a> RemoteHost<'a> {
    pub fn new(
        channel: &'a MessageChannel<'a>,
        stop: &'a (dyn Fn() -> Option<Duration> + Sync),
        keeps_warnings: bool,
    ) -> Self {
        Self {
            channel,
            stop,
            secrets: Mutex::default(),
            unsent: Mutex::default(),
            warnings: keeps_warnings.then(Mutex::default),
        }
    }

    pub fn redact(&self, text: &str) -> String {
        locked(&self.secrets).redact(text)
    }

    pub fn mark(&self, value: &mut Value) {
        locked(&self.secrets).mark(value);
    }

    pub fn send_logs(&self) {
        if !locked(&self.unsent).is_empty() {
            self.exchange::<()>(None, b"", Persistence::UntilItArrives).ok();
        }
    }

    fn call<T: DeserializeOwned>(&self, call: HostCall) -> Result<T> {
        self.exchange(Some(call), b"", Persistence::UntilItArrives)
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        call: Option<HostCall>,
        attachment: &[u8],
        persistence: Persistence,
    ) -> Result<T> {
        let stores_values =
            matches!(call, Some(HostCall::State { .. } | HostCall::EditRuntimeProperties { .. }));
        let message = || Message {
            logs: if persistence == Persistence::Once {
                Vec::new()
            } else {
                std::mem::take(&mut locked(&self.unsent))
            },
            secrets: stores_values.then(|| locked(&self.secrets).clone()),
            call,
        };
        self.channel.exchange(message, attachment, persistence)
    }

    fn concealed_map(&self, call: HostCall) -> Result<Map> {
        self.call(call).inspect(|values: &Map| values.values().for_each(|value| self.conceal(value)))
    }
}

impl Host for RemoteHost<'_> {
    fn log(&self, level: Level, message: &str) {
        let text = self.redact(message);
        if let Some(warnings) = self.warnings.as_ref().filter(|_| level == Level::Warning) {
            locked(warnings).push(text.clone());
        }
        let mut unsent = locked(&self.unsent);
        match unsent.len() {
            ..MOST_LINES => unsent.push((level, text)),
            MOST_LINES => {
                unsent.push((Level::Warning, "lines are missing here: the server did not keep up".to_owned()))
            }
            _ => {}
        }
    }

    fn conceal(&self, value: &Value) {
        locked(&self.secrets).learn(value);
    }

    fn checkpoint(&self, checkpoint: Checkpoint<'_>) -> Result<()> {
        match checkpoint {
            Checkpoint::State(StateVersion { content, lineage, serial, resources, interim }) => {
                let call = HostCall::State { lineage: lineage.to_owned(), serial, resources, interim };
                self.exchange(
                    Some(call),
                    content,
                    if interim { Persistence::Once } else { Persistence::UntilItArrives },
                )
            }
            Checkpoint::Applied => self.call(HostCall::Applied),
            Checkpoint::Record(record) => self.call(HostCall::Record(record.clone())),
            Checkpoint::Resources(count) => self.call(HostCall::Resources(count)),
            Checkpoint::Claim(place) => self.call(HostCall::Claim(place.cloned())),
        }
    }

    fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        let content =
            self.channel.send(Method::GET, &format!("/blobs/{}", id.0), b"", Persistence::UntilItArrives)?;
        content
            .filter(|content| BlobId::of(content) == *id)
            .ok_or_else(|| Error::new(format!("the blob {} has not arrived whole", id.0)))
    }

    fn write_blob(&self, content: &[u8]) -> Result<BlobId> {
        self.channel
            .send(Method::POST, "/blobs", content, Persistence::UntilItArrives)
            .map(|_| BlobId::of(content))
    }

    fn evaluate(&self, value: &Value) -> Result<Value> {
        self.call(HostCall::Evaluate(value.clone())).inspect(|value| self.conceal(value))
    }

    fn read_secret(&self, key: &str) -> Result<Option<Value>> {
        let secret: Option<Value> = self.call(HostCall::ReadSecret(key.to_owned()))?;
        Ok(secret.inspect(|value| self.conceal(value)))
    }

    fn write_secret(&self, key: &str, value: &str) -> Result<()> {
        self.call(HostCall::WriteSecret(key.to_owned(), value.to_owned()))
    }

    fn delete_secret(&self, key: &str) -> Result<()> {
        self.call(HostCall::DeleteSecret(key.to_owned()))
    }

    fn others_with_secret(&self, key: &str) -> Result<Vec<String>> {
        self.call(HostCall::OthersWithSecret(key.to_owned()))
    }

    fn list_secrets(&self) -> Result<Vec<SecretFacts>> {
        self.call(HostCall::ListSecrets)
    }

    fn edit_secret(&self, edit: &SecretEdit) -> Result<bool> {
        edit.value.iter().for_each(|value| self.conceal(&value.clone().into_secret()));
        self.call(HostCall::EditSecret(edit.clone()))
    }

    fn instance(&self, id: &str) -> Result<InstanceFacts> {
        self.call(HostCall::Instance(id.to_owned()))
    }

    fn node_properties(&self, instance_id: &str) -> Result<Map> {
        self.concealed_map(HostCall::NodeProperties(instance_id.to_owned()))
    }

    fn runtime_properties(&self, instance_id: &str) -> Result<Map> {
        self.concealed_map(HostCall::RuntimeProperties(instance_id.to_owned()))
    }

    fn edit_runtime_properties(&self, instance_id: &str, before: &Map, after: &Map) -> Result<()> {
        self.call(HostCall::EditRuntimeProperties {
            instance_id: instance_id.to_owned(),
            before: before.clone(),
            after: after.clone(),
        })
    }

    fn stop_requested(&self) -> Option<Duration> {
        (self.stop)()
    }
}
