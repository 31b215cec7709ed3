//! Explains a backend's lock, which outlives an engine that was killed.

use crate::model::{Error, Request};

pub fn explain_lock(error: Error, request: &Request) -> Error {
    let said = error.to_string();
    if !said.contains("Error acquiring the state lock") {
        return error;
    }
    // The http backend names the holder's id in its message, and may list the engine's own attempt below it.
    let in_message = said.split_once("ID=").and_then(|(_, rest)| rest.split_whitespace().next());
    let listed = || said.lines().find_map(|line| line.trim().strip_prefix("ID:")).map(str::trim);
    let is_plain =
        |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    let Some(id) = in_message.or_else(listed).filter(is_plain) else { return error };
    let instance = request.instance_id.replace('\'', "'\\''");
    error.help("the backend's state is locked: another run is at work on it, or one was killed and left its lock").help(format!(
        "if none is running, release it: kedge state unlock {id} -d {} -n '{instance}'",
        request.deployment_id
    ))
}
