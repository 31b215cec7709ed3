//! What a command did, read from its output. That is a file, so this works after any crash too.
//!
//! The engine prints that it starts on a resource before it calls the provider. So whatever it may have
//! created is in here, even if no state ever recorded it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value as Json;

use super::EngineCause;
use super::diagnostics::in_short;
use super::progress::describe;
use super::workdir::unless_absent;
use crate::model::{Context, Result, from_deep_json};
use crate::plugin::terraform::state::{Address, Create, Edit, Progress};

#[derive(Default)]
pub struct Journal {
    pub is_json: bool,
    /// Whether a line was cut short.
    pub is_damaged: bool,
    pub failed_to_save: bool,
    /// The engine's own diagnostics.
    pub errors: Vec<String>,
    /// Each of `errors` in a few words, which quote no source.
    pub stops: IndexSet<String>,
    /// Whether it began to create, change or destroy anything.
    pub touched: bool,
    /// Whether it got to the end of an apply or a destroy.
    pub completed: bool,
    /// The outputs that the module declares, if it got as far as planning them.
    pub outputs: IndexSet<String>,
    /// The addresses that it began to work on.
    pub reached: IndexSet<String>,
    /// How far each create got, by the resource's address.
    pub creates: IndexMap<String, Create>,
    /// The name and actions of each planned change that has not been completed, by address.
    pub unfinished: IndexMap<String, (String, Vec<String>)>,
    /// The moves, imports and forgets that it has planned. The apply of a saved plan leaves most of them out.
    pub edits: Vec<Edit>,
    /// Whether it has warned. That is all that a failed `check` block does.
    pub has_warnings: bool,
    /// Whether the module has a `check` block with a data source, or one that has failed.
    pub has_checks: bool,
    /// Whether it has planned a change to an output.
    pub changes_outputs: bool,
    /// The state, if the engine could write it nowhere else.
    pub dump: Option<Vec<u8>>,
}

impl Journal {
    /// A command that has not been started has no output, and has done nothing.
    pub fn read(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot read {}", path.display());
        let mut journal = Self::default();
        let file = unless_absent(File::open(path)).context(cannot)?;
        for line in file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            let line = line.context(cannot)?;
            match from_deep_json::<Json>(&line) {
                Ok(event) if event.is_object() => journal.read_event(&event),
                Err(_) if line.starts_with(b"{") => journal.is_damaged = true,
                _ => journal.read_text(String::from_utf8_lossy(&line).trim_end()),
            }
        }
        journal.completed &= journal.errors.is_empty();
        Ok(journal)
    }

    fn read_error(&mut self, diagnostic: &Json) {
        self.errors.push(format!("Error: {}", describe(diagnostic)));
        self.stops.insert(in_short(diagnostic));
        let summary = diagnostic["summary"].as_str().unwrap_or_default();
        self.failed_to_save |= EngineCause::StateNotSaved.is_in(summary);
        if EngineCause::ProviderDied.is_in(summary) {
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
        let action = hook["action"].as_str().unwrap_or_default();
        self.touched |= action != "read";
        let Some(address) = managed_address(&hook["resource"]).map(|parts| parts.to_string()) else { return };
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
            "diagnostic" => {
                self.has_warnings = true;
                self.has_checks |= event["diagnostic"]["summary"]
                    .as_str()
                    .is_some_and(|said| EngineCause::CheckFailed.is_in(said));
            }
            "outputs" => {
                let outputs = event["outputs"].as_object().into_iter().flatten();
                self.changes_outputs |= outputs.clone().any(|(_, output)| output["action"] != "noop");
                self.outputs.extend(
                    outputs.filter(|(_, output)| output["action"] != "delete").map(|(name, _)| name.clone()),
                );
            }
            "planned_change" => self.read_planned(&event["change"]),
            "action_start" => self.touched = true,
            "change_summary" => self.completed |= event["changes"]["operation"] != "plan",
            _ => {}
        }
    }

    fn read_planned(&mut self, change: &Json) {
        let (resource, action) = (&change["resource"], change["action"].as_str().unwrap_or_default());
        self.has_checks |= change["reason"] == "read_because_check_nested";
        let Some(parts) = managed_address(resource) else { return };
        let (address, name) = (parts.to_string(), parts.name.clone());
        if let Some(from) = managed_address(&change["previous_resource"]) {
            self.edits.extend(Edit::of_move(from, parts));
        }
        if action == "import" || change["importing"].is_object() {
            self.edits.push(Edit::Import { address: address.clone() });
        }
        let actions = match action {
            "noop" | "move" | "import" => return,
            "replace" => vec!["delete".to_owned(), "create".to_owned()],
            "remove" | "forget" => {
                self.edits.push(Edit::Forget { address: address.clone(), state: None });
                vec!["forget".to_owned()]
            }
            other => vec![other.to_owned()],
        };
        self.unfinished.insert(address, (name, actions));
    }

    /// Reads a line from an engine that has no `-json`.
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

/// None for a data source or an ephemeral resource.
fn managed_address(resource: &Json) -> Option<Address> {
    let part = |name: &str| resource[name].as_str().map(str::to_owned);
    let (kind, key) = (part("resource_type")?, resource["resource_key"].clone());
    part("resource").filter(|relative| relative.starts_with(&format!("{kind}.")))?;
    Some(Address { module: part("module").unwrap_or_default(), kind, name: part("resource_name")?, key })
}
