//! A profile's `credential_process`. The SDK's own provider could not give it the node's environment.

use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;

use super::{Credentials, Variables, keys};
use crate::model::{Context, Error, Result};
use crate::process::OWN_SECRETS;
use crate::source::transfer::{LONGEST_SILENCE, POLL_INTERVAL};
use crate::source::{Watch, check_stop};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

/// No error quotes `line`, whose arguments may be secret.
pub fn credentials(line: &str, variables: &Variables, watch: &dyn Watch) -> Result<Credentials> {
    let running = || "cannot run its `credential_process`";
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    OWN_SECRETS.iter().for_each(|name| _ = command.env_remove(name));
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let child = command.spawn().context(running)?;
    let (pid, started, (sender, receiver)) = (Pid::from_child(&child), Instant::now(), mpsc::channel());
    thread::spawn(move || sender.send(child.wait_with_output()).ok());
    let output = loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(output) => break output.context(running)?,
            Err(RecvTimeoutError::Timeout)
                if !watch.stop_requested() && started.elapsed() < LONGEST_SILENCE => {}
            Err(_) => {
                kill_process(pid, Signal::KILL).ok();
                check_stop(watch)?;
                let seconds = LONGEST_SILENCE.as_secs();
                return Err(Error::new(format!(
                    "its `credential_process` gave no answer in {seconds} seconds"
                ))
                .help("check that it needs no input"));
            }
        }
    };
    if !output.status.success() {
        return Err(Error::new(format!("its `credential_process` ended with {}", output.status))
            .detail(String::from_utf8_lossy(&output.stderr).trim())
            .help("run that command by hand to see what it needs"));
    }
    read(&output.stdout)
}

fn read(stdout: &[u8]) -> Result<Credentials> {
    // The parser's own message could quote a key.
    let printed = serde_json::from_slice::<Printed>(stdout).ok().filter(|printed| printed.version == 1);
    let printed = printed.ok_or_else(|| {
        Error::new("its `credential_process` printed no credentials")
            .help("it must print JSON with `\"Version\": 1`, `AccessKeyId` and `SecretAccessKey`")
    })?;
    let expiry = printed.expiration.and_then(|time| time.parse::<Timestamp>().ok());
    if let Some(expiry) = expiry.filter(|expiry| *expiry < Timestamp::now()) {
        return Err(Error::new(format!(
            "its `credential_process` printed credentials that expired at {expiry}"
        ))
        .help("log in again with that program"));
    }
    let token = printed.session_token.as_deref().filter(|token| !token.is_empty());
    Ok(keys(&printed.access_key_id, &printed.secret_access_key, token))
}
