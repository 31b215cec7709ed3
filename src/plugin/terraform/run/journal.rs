//! What a command did, read from its output. That is a file, so this works after any crash too.
//!
//! The engine prints that it starts on a resource before it calls the provider. So whatever it may have
//! created is in here, even if no state ever recorded it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::progress::describe;
use crate::model::from_deep_json;
use crate::plugin::terraform::state::{Create, Progress, address};

/// The summaries of an engine's diagnostics when a provider dies in the middle of a call.
const PROVIDER_DIED: &[&str] = &["Plugin did not respond", "Plugin error", "Request cancelled"];
const STATE_NOT_SAVED: &str = "Failed to save state";

#[derive(Default)]
pub struct Journal {
    pub is_json: bool,
    /// Whether a line was cut short.
    pub is_damaged: bool,
    pub failed_to_save: bool,
    /// The engine's own diagnostics.
    pub errors: Vec<String>,
    /// Whether it began to create, change or destroy anything.
    pub touched: bool,
    /// Whether it got to the end of an apply or a destroy.
    pub completed: bool,
    /// The outputs that the module declares, if it got as far as planning them.
    pub outputs: IndexSet<String>,
    /// The addresses that it began to work on.
    pub reached: IndexSet<String>,
    /// By address.
    pub creates: IndexMap<String, Create>,
    /// The name and actions of each planned change that has not been completed, by address.
    pub unfinished: IndexMap<String, (String, Vec<String>)>,
    /// The state, if the engine could write it nowhere else.
    pub dump: Option<Vec<u8>>,
}

impl Journal {
    pub fn read(path: &Path) -> Self {
        let mut journal = Self::default();
        for line in File::open(path)
            .into_iter()
            .flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
        {
            match from_deep_json::<Json>(&line) {
                Ok(event) if event.is_object() => journal.read_event(&event),
                Err(_) if line.starts_with(b"{") => journal.is_damaged = true,
                _ => journal.read_text(String::from_utf8_lossy(&line).trim_end()),
            }
        }
        journal.completed &= journal.errors.is_empty();
        journal
    }

    fn read_error(&mut self, diagnostic: &Json) {
        self.errors.push(format!("Error: {}", describe(diagnostic)));
        let summary = diagnostic["summary"].as_str().unwrap_or_default();
        self.failed_to_save |= summary.eq_ignore_ascii_case(STATE_NOT_SAVED);
        if PROVIDER_DIED.contains(&summary) {
            // It has not said that its create failed. With no address, that may be any of them.
            let address =
                diagnostic["address"].as_str().filter(|address| self.creates.contains_key(*address));
            for (_, create) in
                self.creates.iter_mut().filter(|(own, _)| address.is_none_or(|address| address == *own))
            {
                if create.progress == Progress::Failed {
                    create.progress = Progress::Started;
                }
            }
        }
    }

    fn read_event(&mut self, event: &Json) {
        self.is_json = true;
        if event["state"].is_object() {
            self.dump = Some(event["state"].to_string().into_bytes());
        }
        let hook = &event["hook"];
        let progress = match event["type"].as_str().unwrap_or_default() {
            "apply_start" => Progress::Started,
            "apply_complete" => Progress::Finished,
            "apply_errored" => Progress::Failed,
            kind => return self.read_summary(kind, event),
        };
        let address = address_of(&hook["resource"]);
        let action = hook["action"].as_str().unwrap_or_default();
        self.touched |= action != "read";
        self.reached.insert(address.clone());
        if let Some((_, actions)) =
            self.unfinished.get_mut(&address).filter(|_| progress == Progress::Finished)
        {
            actions.retain(|planned| planned != action);
        }
        if action == "create" {
            let id = hook["id_key"].as_str().zip(hook["id_value"].as_str());
            self.creates.insert(
                address,
                Create { progress, id: id.map(|(key, id)| (key.to_owned(), id.to_owned())) },
            );
        }
    }

    fn read_summary(&mut self, kind: &str, event: &Json) {
        match kind {
            "diagnostic" if event["diagnostic"]["severity"] == "error" => {
                self.read_error(&event["diagnostic"])
            }
            "outputs" => {
                let outputs = event["outputs"].as_object().into_iter().flatten();
                self.outputs.extend(
                    outputs.filter(|(_, output)| output["action"] != "delete").map(|(name, _)| name.clone()),
                );
            }
            "planned_change" => {
                let resource = &event["change"]["resource"];
                let actions = match event["change"]["action"].as_str().unwrap_or_default() {
                    "replace" => vec!["delete".to_owned(), "create".to_owned()],
                    action @ ("create" | "update" | "delete") => vec![action.to_owned()],
                    _ => return,
                };
                let name = resource["resource_name"].as_str().unwrap_or_default().to_owned();
                self.unfinished.insert(address_of(resource), (name, actions));
            }
            "change_summary" => self.completed |= event["changes"]["operation"] != "plan",
            _ => {}
        }
    }

    /// For engines without `-json`.
    fn read_text(&mut self, line: &str) {
        self.completed |= line.starts_with("Apply complete!") || line.starts_with("Destroy complete!");
        self.touched |=
            [": Creating...", ": Modifying...", ": Destroying..."].iter().any(|words| line.contains(words));
        if let Some(address) = line.strip_suffix(": Creating...") {
            self.creates.insert(address.to_owned(), Create { progress: Progress::Started, id: None });
        } else if let Some((address, rest)) = line.split_once(": Creation complete after ") {
            let id = rest.split_once('[').and_then(|(_, id)| id.strip_suffix(']')?.split_once('='));
            let id = id.map(|(key, id)| (key.to_owned(), id.to_owned()));
            self.creates.insert(address.to_owned(), Create { progress: Progress::Finished, id });
        }
    }
}

/// Built from its parts, as a state's addresses are, so that the two agree on quoting.
fn address_of(resource: &Json) -> String {
    let part = |name: &str| resource[name].as_str().unwrap_or_default();
    let mode = if part("resource").starts_with("data.") { "data" } else { "managed" };
    address(part("module"), mode, part("resource_type"), part("resource_name"), &resource["resource_key"])
}
