//! Picks, from what the engine prints, the lines that are worth an event.

use std::fmt::Write;

use serde_json::Value as Json;

use super::workdir::GENERATED_PREFIXES;
use crate::model::{Level, without_password};

const MOST_LINES: usize = 60;
/// In the text of `init`, and of engines without `-json`.
const TEXT_STARTS: &[&str] = &["- Installing ", "Downloading ", "Apply complete!", "Destroy complete!"];
const TEXT_PARTS: &[&str] = &[
    ": Creating...",
    ": Modifying...",
    ": Destroying...",
    " complete after ",
    ": Still ",
    "-exec): ",
    ": Provisioning with ",
];
const EVENTS: &[&str] = &[
    "planned_change",
    "change_summary",
    "apply_start",
    "apply_progress",
    "apply_complete",
    "apply_errored",
    "provision_start",
    "provision_progress",
    "provision_errored",
    // What an action prints is left out: the engine does not hide the sensitive values in it.
    "planned_action_invocation",
    "action_start",
    "action_complete",
];

/// Errors are left out: they are reported once, when the command has failed.
pub fn worth_logging(line: &str) -> Option<(Level, String)> {
    let Ok(event) = serde_json::from_str::<Json>(line) else {
        let shown = TEXT_PARTS.iter().any(|words| line.contains(words))
            || TEXT_STARTS.iter().any(|words| line.starts_with(words));
        return shown.then(|| (Level::Info, without_password(line.trim_start_matches("- "))));
    };
    match event["type"].as_str()? {
        "diagnostic" if event["diagnostic"]["severity"] != "error" => {
            Some((Level::Warning, describe(&event["diagnostic"])))
        }
        kind if EVENTS.contains(&kind) => Some((Level::Info, event["@message"].as_str()?.to_owned())),
        _ => None,
    }
}

/// Standard error from its first error on, without the trace lines that `TF_LOG` adds.
pub fn error_text(stderr: &str) -> String {
    let is_trace = |line: &&str| ["[TRACE]", "[DEBUG]", "[INFO]"].iter().any(|level| line.contains(level));
    // An engine that can write its state nowhere else prints it, secrets and all.
    let is_state = |line: &&str| line.contains("\"lineage\"") || line.trim_start().starts_with('"');
    let from_error = stderr.find("\nError: ").map_or(stderr, |start| &stderr[start..]);
    let lines = from_error.lines().filter(|line| !line.trim().is_empty() && !is_trace(line));
    let has_state = stderr.contains("\"lineage\"");
    lines.filter(|line| !(has_state && is_state(line))).take(MOST_LINES).collect::<Vec<_>>().join("\n")
}

/// Returns the last words of a provider that has crashed, which the engine prints beside its diagnostics.
pub fn crash_report(stderr: &str) -> Option<String> {
    stderr
        .find("Stack trace from the ")
        .map(|start| stderr[start..].lines().take(MOST_LINES).collect::<Vec<_>>().join("\n"))
}

/// A diagnostic as the engine would print it.
pub fn describe(diagnostic: &Json) -> String {
    let mut text = diagnostic["summary"].as_str().unwrap_or_default().to_owned();
    let mut add = |line: std::fmt::Arguments| write!(text, "\n{line}").ok();
    let (range, snippet) = (&diagnostic["range"], &diagnostic["snippet"]);
    if let Some(address) = diagnostic["address"].as_str() {
        add(format_args!("  with {address},"));
    }
    // The lines of a variables file, and of kedge's own files, hold the values of secrets.
    if let Some(file) = range["filename"].as_str().filter(|file| !is_generated(file)) {
        let context = snippet["context"].as_str().map(|block| format!(", in {block}")).unwrap_or_default();
        add(format_args!("  on {file} line {}{context}:", range["start"]["line"]));
        let first = snippet["start_line"].as_u64().unwrap_or(1);
        for (number, code) in (first..).zip(snippet["code"].as_str().unwrap_or_default().lines()) {
            add(format_args!("  {number:>3}: {code}"));
        }
        for value in snippet["values"].as_array().into_iter().flatten() {
            let part = |name: &str| value[name].as_str().unwrap_or_default();
            add(format_args!("       {} {}", part("traversal"), part("statement")));
        }
    }
    if let Some(detail) = diagnostic["detail"].as_str().filter(|detail| !detail.is_empty()) {
        add(format_args!("{}", detail.trim_end()));
    }
    text
}

fn is_generated(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.starts_with("kedge.") || GENERATED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
