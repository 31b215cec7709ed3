//! How a script's run ends: what it has asked for, weighed against its exit status.

use std::os::unix::process::ExitStatusExt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::model::{Answer, Error, ErrorKind, Result};
use crate::process::Exit;

/// What a script may ask for, once.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Returns(Json),
    Abort(String),
    Retry { message: String, seconds: Option<f64> },
}

/// An exception that a Python script did not catch.
#[derive(Clone, Serialize, Deserialize)]
pub struct Exception {
    message: String,
    traceback: String,
    is_final: bool,
}

#[derive(Clone, Default)]
pub struct ScriptReport {
    ending: Option<Ending>,
    asked_twice: bool,
    pub exception: Option<Exception>,
}

const ONLY_ONE: &str =
    "only one of `returns`, `abort-operation` and `retry-operation` may be used, and only once";

impl ScriptReport {
    pub fn ask(&mut self, ending: Ending) -> Result<()> {
        if matches!(self.ending, None | Some(Ending::Returns(Json::Null))) {
            self.ending = Some(ending);
            return Ok(());
        }
        self.asked_twice = true;
        Err(Error::new(ONLY_ONE))
    }

    /// For Python's exceptions and `ctx.operation.retry`, which go before all but an abort.
    pub fn insist_on_retry(&mut self, message: String, seconds: Option<f64>) {
        if !matches!(self.ending, Some(Ending::Abort(_))) {
            self.ending = Some(Ending::Retry { message, seconds });
        }
    }

    pub fn asks_for_retry(&self) -> bool {
        matches!(self.ending, Some(Ending::Retry { .. })) && !self.asked_twice && self.exception.is_none()
    }
}

pub fn judge(
    name: &str,
    exit: &Exit,
    report: ScriptReport,
    last_lines: impl FnOnce() -> Option<String>,
) -> Result<Answer> {
    let error = |what: &str| Error::new(format!("`{name}` {what}"));
    let saying = |what: &str, message: &str| {
        if message.is_empty() { error(what) } else { error(&format!("{what}: {message}")) }
    };
    match (report.ending, report.exception) {
        // Even with status 0: a shell goes on after the command that the interrupt has ended.
        _ if exit.stopped => Err(Error::cancelled()),
        _ if report.asked_twice => Err(saying("failed", ONLY_ONE)),
        (Some(Ending::Abort(message)), _) => Err(saying("aborted", &message)),
        (_, Some(Exception { message, traceback, is_final })) => {
            let error = saying("failed", &message).kind(if is_final {
                ErrorKind::Failed
            } else {
                ErrorKind::Transient
            });
            Err(if traceback.is_empty() { error } else { error.detail(traceback) })
        }
        (Some(Ending::Retry { message, seconds }), None) => {
            let after_millis = seconds.map(|seconds| (seconds * 1000.0) as u64);
            Err(saying("asked for a retry", &message).kind(ErrorKind::RetryAsked { after_millis }))
        }
        _ if !exit.status.success() => {
            let error = match exit.status.code() {
                Some(code) => error(&format!("exited with status {code}")),
                None => error(&format!("was killed by signal {}", exit.status.signal().unwrap_or_default())),
            };
            Err(last_lines().into_iter().fold(error, Error::detail).kind(ErrorKind::Transient))
        }
        (Some(Ending::Returns(value)), None) => Ok(Answer::Returned(value.into())),
        (None, None) => Ok(Answer::Nothing),
    }
}
