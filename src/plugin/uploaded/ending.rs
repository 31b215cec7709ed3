//! Turns what the dispatcher has written into the operation's result.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::model::{Answer, Error, ErrorKind, Result, ScriptContext, from_deep_json};
use crate::plugin::script::Folder;
use crate::process::Exit;

const LINES_IN_AN_ERROR: usize = 15;
/// The AWS plugin and the Kubernetes plugin report drift by failing, with these words.
const WORDS_OF_DRIFT: [&str; 2] = ["configuration has drifts", "The resource has drifted"];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", tag = "type", content = "payload")]
enum Output {
    Result(Json),
    Error(Exception),
}

#[derive(Deserialize)]
struct Exception {
    /// The class that was raised.
    exception_type: String,
    /// The one of Cloudify's that it counts as.
    known_exception_type: String,
    /// For one that is to be retried, this has the seconds to wait.
    known_exception_type_args: Vec<Json>,
    #[serde(default)]
    known_exception_type_kwargs: Json,
    message: String,
    traceback: Option<String>,
}

#[derive(PartialEq)]
pub enum Ending {
    Succeeded,
    AsksForRetry,
    /// It has raised an exception that the plugin did not mean to, such as a time-out.
    FailedUnexpectedly,
    Failed,
}

pub fn of(folder: &Folder) -> Ending {
    match output(folder) {
        Some(Output::Result(_)) => Ending::Succeeded,
        Some(Output::Error(raised)) if raised.asks_for_retry() => Ending::AsksForRetry,
        Some(Output::Error(raised)) if raised.known_exception_type == "RecoverableError" => {
            Ending::FailedUnexpectedly
        }
        _ => Ending::Failed,
    }
}

/// Returns None if the process has ended before it wrote all of that.
fn output(folder: &Folder) -> Option<Output> {
    from_deep_json(&fs::read(folder.run.join("output.json")).ok()?).ok()
}

pub fn judge(function: &str, context: &ScriptContext, exit: &Exit, folder: &Folder) -> Result<Answer> {
    let checks_drift = context.operation.ends_with(".check_drift");
    match output(folder) {
        Some(Output::Result(Json::Null)) => Ok(Answer::Nothing),
        // The Kubernetes plugin gives an answer for each resource of the node.
        Some(Output::Result(Json::Array(each))) if checks_drift && each.iter().all(Json::is_null) => {
            Ok(Answer::Nothing)
        }
        Some(Output::Result(value)) => Ok(Answer::Returned(value.into())),
        _ if exit.stopped => Err(Error::cancelled()),
        Some(Output::Error(raised))
            if checks_drift && WORDS_OF_DRIFT.iter().any(|words| raised.text().contains(words)) =>
        {
            Ok(Answer::Returned(raised.text().into()))
        }
        Some(Output::Error(raised)) => Err(raised.into_error(function)),
        None => Err(Error::new(format!("`{function}` has ended with no result ({})", exit.status))
            .detail(last_lines(&folder.launcher().stderr()))),
    }
}

pub fn last_lines(file: &Path) -> String {
    let text =
        fs::read(file).map(|content| String::from_utf8_lossy(&content).into_owned()).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(LINES_IN_AN_ERROR)..].join("\n")
}

impl Exception {
    /// A plugin that raises `RecoverableError` itself is waiting for something, such as a machine that boots.
    fn asks_for_retry(&self) -> bool {
        self.known_exception_type == "OperationRetry" || self.exception_type == "RecoverableError"
    }

    /// A plugin may wrap the reason in an exception that says nothing itself.
    fn text(&self) -> String {
        let causes = self.known_exception_type_kwargs["causes"].as_array().into_iter().flatten();
        let causes =
            causes.filter_map(|cause| cause["message"].as_str()).filter(|own| !self.message.contains(own));
        [self.message.as_str()].into_iter().chain(causes).collect::<Vec<_>>().join(": ")
    }

    fn into_error(self, function: &str) -> Error {
        let seconds = self.known_exception_type_args.first().and_then(Json::as_f64);
        let asked = ErrorKind::RetryAsked { after_millis: seconds.map(|seconds| (seconds * 1000.0) as u64) };
        let (kind, what) = match &*self.known_exception_type {
            _ if self.asks_for_retry() => (asked, "asked for a retry"),
            "RecoverableError" => (ErrorKind::Transient, "failed"),
            _ => (ErrorKind::Failed, "failed"),
        };
        let error = Error::new(format!("`{function}` {what}: {}", self.text())).kind(kind);
        self.traceback.into_iter().filter(|_| kind != asked).fold(error, Error::detail)
    }
}
