//! Turns the engine's diagnostics into typed causes. No other module knows how the engine words an error.

use crate::model::{Error, ErrorKind, Request};

/// What a diagnostic is about. One text can have several causes, so the caller asks for the one that it can act on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EngineCause {
    /// The working folder lacks something that `init` provides.
    NeedsInit,
    /// The lock file holds a provider at a version that the module does not allow.
    NeedsUpgrade,
    /// `init` has found a state, and would have to move it to another backend.
    NeedsMigration,
    /// A registry or a server has failed `init`, so the module itself may be right.
    DownloadFailed,
    /// `state push` has found a newer or an unrelated state in the backend.
    PushRefused,
    StateLocked,
    StateNotSaved,
    /// A provider has died in the middle of a call.
    ProviderDied,
    /// An engine without `-json`, or its provider, has died before it wrote all that it knew.
    Crashed,
    CheckFailed,
    /// The module or its values are wrong, whatever other nodes do first.
    InvalidModule,
    DestroyPrevented,
}

impl EngineCause {
    /// `said` is the text of a failed command, or the summary of one `-json` diagnostic.
    pub fn is_in(self, said: &str) -> bool {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let has_in_any_case =
            |phrases: &[&str]| phrases.iter().any(|phrase| said.to_lowercase().contains(phrase));
        match self {
            Self::NeedsInit => {
                has_in_any_case(&["terraform init", "tofu init", "required plugins", "unavailable provider"])
            }
            Self::NeedsUpgrade => has(&["init -upgrade"]),
            Self::NeedsMigration => has(&["migrat"]),
            Self::DownloadFailed => has_in_any_case(&[
                "could not connect",
                "connection reset",
                "connection refused",
                "timeout",
                "failed to download module",
                "bad response code: 5",
                "unexpected eof",
            ]),
            Self::PushRefused => has(&["cannot import state"]),
            Self::StateLocked => has(&["Error acquiring the state lock"]),
            Self::StateNotSaved => said.eq_ignore_ascii_case("Failed to save state"),
            Self::ProviderDied => {
                matches!(said, "Plugin did not respond" | "Plugin error" | "Request cancelled")
            }
            Self::Crashed => {
                has(&["transport is closing", "TERRAFORM CRASH", "plugin exited", "Failed to save state"])
            }
            Self::CheckFailed => said == "Check block assertion failed",
            Self::DestroyPrevented => has(&["Error: Instance cannot be destroyed"]),
            Self::InvalidModule => {
                Self::DestroyPrevented.is_in(said)
                    || has(&[
                        "Error: Argument or block definition required",
                        "Error: Invalid value for",
                        "Error: Missing required argument",
                        "Error: No value for required variable",
                        "Error: Reference to undeclared",
                        "Error: Unclosed configuration block",
                        "Error: Unsupported",
                    ])
            }
        }
    }

    pub fn explains(self, error: &Error) -> bool {
        // These two lead to another try, which only a failure of the engine itself may do.
        let is_retried = matches!(self, Self::NeedsInit | Self::DownloadFailed);
        (!is_retried || error.kind == ErrorKind::Repeatable) && self.is_in(&error.to_string())
    }
}

/// Says where a `-json` diagnostic has stopped a plan, and why.
pub fn in_short(diagnostic: &serde_json::Value) -> String {
    let text = |part: &serde_json::Value| part.as_str().unwrap_or_default().to_owned();
    let (summary, detail) = (text(&diagnostic["summary"]), text(&diagnostic["detail"]));
    let block = text(&diagnostic["snippet"]["context"]).replace('"', "").replace(' ', ".");
    let block = block.strip_prefix("resource.").unwrap_or(&block);
    let is_unknown = ["until apply", "after apply"].iter().any(|words| detail.contains(words));
    let argument =
        ["count", "for_each"].into_iter().find(|name| summary == format!("Invalid {name} argument"));
    match argument.filter(|_| is_unknown) {
        Some(argument) => format!("the `{argument}` of `{block}` is known only after apply"),
        None if block.is_empty() => format!("the engine stopped: {summary}"),
        None => format!("the engine stopped at `{block}`: {summary}"),
    }
}

/// Whether an engine without `-json` has reported an error and then ended by itself.
pub fn failed_in_order(stderr: &str) -> bool {
    stderr.contains("Error:") && !EngineCause::Crashed.is_in(stderr)
}

/// Adds how to release a backend's lock, which outlives an engine that was killed.
pub fn explain_lock(error: Error, request: &Request) -> Error {
    let said = error.to_string();
    let Some(id) = lock_id(&said) else { return error };
    let instance = request.instance_id.replace('\'', "'\\''");
    error.help("the backend's state is locked: another run is at work on it, or one was killed and left its lock").help(format!(
        "if none is running, release it: kedge state unlock {id} -d {} -n '{instance}'",
        request.deployment_id
    ))
}

fn lock_id(said: &str) -> Option<&str> {
    // The http backend names the holder's id in its message, and may list the engine's own attempt below it.
    let in_message = said.split_once("ID=").and_then(|(_, rest)| rest.split_whitespace().next());
    let listed = || said.lines().find_map(|line| line.trim().strip_prefix("ID:")).map(str::trim);
    let is_plain =
        |id: &&str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    in_message.or_else(listed).filter(is_plain).filter(|_| EngineCause::StateLocked.is_in(said))
}

#[cfg(test)]
mod tests {
    use super::{EngineCause::*, *};

    #[test]
    fn each_cause_is_told_from_the_engines_words() {
        for (cause, said) in [
            (NeedsInit, "Error: Required plugins are not installed"),
            (NeedsInit, "Error: Backend initialization required, please run \"tofu init\""),
            (NeedsUpgrade, "must use terraform init -upgrade to allow selection of new versions"),
            (
                NeedsMigration,
                "Error: Can't ask approval for state migration when interactive input is disabled.",
            ),
            (DownloadFailed, "Error: Failed to download module"),
            (
                PushRefused,
                "Failed to write state: cannot import state with serial 1 over newer state with serial 3",
            ),
            (StateNotSaved, "Failed to save state"),
            (ProviderDied, "Plugin did not respond"),
            (Crashed, "Error: rpc error: code = Unavailable desc = transport is closing"),
            (CheckFailed, "Check block assertion failed"),
            (InvalidModule, "Error: Invalid value for variable"),
        ] {
            assert!(cause.is_in(said) && !cause.is_in("Error: Cycle"), "{cause:?}");
        }
        let timeout = Error::new("timeout");
        assert!(!DownloadFailed.explains(&timeout));
        assert!(DownloadFailed.explains(&timeout.kind(ErrorKind::Repeatable)));
    }

    #[test]
    fn a_lock_is_named_by_its_holders_id() {
        let locked =
            |rest: &str| format!("Error: Error acquiring the state lock\n{rest}\nLock Info:\n  ID:  own-1");
        assert_eq!(lock_id(&locked("resource temporarily unavailable")), Some("own-1"));
        assert_eq!(lock_id(&locked("HTTP remote state already locked: ID=holder-2")), Some("holder-2"));
        assert_eq!(lock_id(&locked("ID=$(x)")), None);
        assert_eq!(lock_id("Error: no instance with ID=i-1"), None);
    }
}
