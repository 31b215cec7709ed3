//! Reads what the engine prints: passes progress on as it comes, and notes what the run did.

use std::fmt::Write;

use serde_json::Value as Json;

use super::command::Output;
use crate::model::{Level, without_password};

/// Progress worth a line, in the text of `init` and of engines without `-json`.
const TEXT_STARTS: &[&str] = &["- Installing ", "Downloading ", "Apply complete!", "Destroy complete!"];
const TEXT_CHANGES: &[&str] = &[": Creating...", ": Modifying...", ": Destroying..."];
const TEXT_PROGRESS: &[&str] = &[" complete after ", ": Still ", "-exec): "];

#[derive(Default)]
pub struct Transcript {
    /// The engine's own diagnostics, as it would print them.
    pub errors: Vec<String>,
    /// Whether it began to create, change or destroy anything.
    pub touched: bool,
    /// The outputs that the module declares, if it got as far as planning them.
    pub outputs: Vec<String>,
}

impl Transcript {
    pub fn read(&mut self, line: &str, output: Output, log: &dyn Fn(Level, &str)) {
        match output {
            Output::Document => {}
            Output::Events if let Ok(event) = serde_json::from_str::<Json>(line) => {
                self.read_event(&event, log)
            }
            Output::Text | Output::Events => {
                let changes = TEXT_CHANGES.iter().any(|words| line.contains(words));
                self.touched |= changes;
                let progress = TEXT_PROGRESS.iter().any(|words| line.contains(words));
                if changes || progress || TEXT_STARTS.iter().any(|words| line.starts_with(words)) {
                    log(Level::Info, &without_password(line.trim_start_matches("- ")));
                }
            }
        }
    }

    fn read_event(&mut self, event: &Json, log: &dyn Fn(Level, &str)) {
        let message = event["@message"].as_str().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "diagnostic" => {
                let diagnostic = &event["diagnostic"];
                if diagnostic["severity"] == "error" {
                    self.errors.push(format!("Error: {}", describe(diagnostic)));
                } else {
                    log(Level::Warning, &describe(diagnostic));
                }
            }
            "outputs" => {
                let outputs = event["outputs"].as_object().into_iter().flatten();
                for (name, _) in outputs.filter(|(_, output)| output["action"] != "delete") {
                    if !self.outputs.contains(name) {
                        self.outputs.push(name.clone());
                    }
                }
            }
            "apply_start" => {
                self.touched |= event["hook"]["action"] != "read";
                log(Level::Info, message);
            }
            "planned_change" | "change_summary" | "apply_progress" | "apply_complete" | "apply_errored"
            | "provision_progress" | "provision_errored" => log(Level::Info, message),
            _ => {}
        }
    }
}

fn describe(diagnostic: &Json) -> String {
    let mut text = diagnostic["summary"].as_str().unwrap_or_default().to_owned();
    let mut add = |line: std::fmt::Arguments| write!(text, "\n{line}").ok();
    let (range, snippet) = (&diagnostic["range"], &diagnostic["snippet"]);
    if let Some(address) = diagnostic["address"].as_str() {
        add(format_args!("  with {address},"));
    }
    // The variables file is kedge's own, and its lines hold the values of secrets.
    if let Some(file) = range["filename"].as_str().filter(|file| !file.ends_with(super::workdir::VAR_FILE)) {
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
