//! Turns a worker's message into a call of the host here.

use serde::Serialize;

use super::access::WorkerAccess;
use crate::executor::host::LocalHost;
use crate::model::remote::{HostCall, Message, frame, unframe};
use crate::model::{Checkpoint, Host, Result, StateVersion};

/// The reply is the call's `Result`, framed.
pub fn answer(host: &LocalHost, message: &[u8]) -> Result<Vec<u8>> {
    let (Message { logs, secrets, call }, content) = match unframe(message) {
        Ok(parts) => parts,
        Err(error) => return reply::<()>(Err(error)),
    };
    secrets.into_iter().for_each(|secrets| host.conceal_all(secrets));
    logs.iter().for_each(|(level, text)| host.log(*level, text));
    let Some(call) = call else { return reply(Ok(())) };
    let access = WorkerAccess { job: host.job, instance: host.instance };
    match call {
        HostCall::State { lineage, serial, resources, interim } => {
            reply(host.checkpoint(Checkpoint::State(StateVersion {
                content,
                lineage: &lineage,
                serial,
                resources,
                interim,
            })))
        }
        HostCall::Applied => reply(host.checkpoint(Checkpoint::Applied)),
        HostCall::Record(record) => reply(host.checkpoint(Checkpoint::Record(&record))),
        HostCall::Resources(count) => reply(host.checkpoint(Checkpoint::Resources(count))),
        HostCall::Claim(place) => reply(host.checkpoint(Checkpoint::Claim(place.as_ref()))),
        HostCall::Evaluate(value) => {
            reply(access.check_functions(&value).and_then(|()| host.evaluate(&value)))
        }
        HostCall::ReadSecret(key) => reply(access.check_secret(&key).and_then(|()| host.read_secret(&key))),
        HostCall::WriteSecret(key, value) => {
            reply(access.check_secret(&key).and_then(|()| host.write_secret(&key, &value)))
        }
        HostCall::DeleteSecret(key) => {
            reply(access.check_secret(&key).and_then(|()| host.delete_secret(&key)))
        }
        HostCall::OthersWithSecret(key) => {
            reply(access.check_secret(&key).and_then(|()| host.others_with_secret(&key)))
        }
        HostCall::ListSecrets => reply(host.list_secrets().and_then(|all| access.only_reachable(all))),
        HostCall::EditSecret(edit) => {
            reply(access.check_secret(&edit.key).and_then(|()| host.edit_secret(&edit)))
        }
        HostCall::Instance(id) => reply(host.instance(&id)),
        HostCall::NodeProperties(id) => reply(host.node_properties(&id)),
        HostCall::RuntimeProperties(id) => reply(host.runtime_properties(&id)),
        HostCall::EditRuntimeProperties { instance_id, before, after } => {
            reply(host.edit_runtime_properties(&instance_id, &before, &after))
        }
    }
}

fn reply<T: Serialize>(result: Result<T>) -> Result<Vec<u8>> {
    frame(&result, b"")
}
