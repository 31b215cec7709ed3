//! Keeps a plugin from creating a resource twice, or losing one.
//!
//! Many of the plugins' create functions make a new resource whenever they are called, and note its id over the old
//! one. So kedge notes in two runtime properties, which no plugin sees, how far each create has got.

use serde_json::json;

use super::ending::{self, Ending};
use super::journal::{Journal, read};
use crate::blueprint::LIFECYCLE;
use crate::model::{
    BlobId, Error, Level, Map, PluginContext, Request, Result, ScriptContext, Value, is_a_check, listing,
};
use crate::plugin::UNTRACKED_RESOURCES;

/// For each operation that creates: `BEGUN`, or the task in which it has succeeded. A delete removes it.
pub const CREATIONS: &str = "kedge_creations";
/// It has stored something, and not succeeded.
const BEGUN: &str = "begun";
/// kedge writes this file for a create. The runner keeps `UNFINISHED` for as long as the function may have lost an id.
const CREATES: &str = "creates";
const UNFINISHED: &str = "unfinished";

/// What the earlier tries of an operation that creates mean for this one.
#[derive(PartialEq)]
pub enum Earlier {
    Nothing,
    Begun,
    /// This very task has succeeded, after the kedge that started it had died.
    Succeeded,
}

pub fn creates(context: &ScriptContext, plugin: &PluginContext) -> bool {
    let name = plugin.function.rsplit('.').next().unwrap_or_default();
    context.between.is_none()
        && !is_a_check(&context.operation)
        && name.split('_').any(|word| word == "create")
}

impl Journal<'_> {
    pub fn earlier(
        &self,
        request: &Request,
        context: &ScriptContext,
        plugin: &PluginContext,
    ) -> Result<Earlier> {
        let properties = self.host.runtime_properties(self.instance_id)?;
        // A heal goes on past a delete that fails, and whoever names the operation wants it run.
        let is_meant =
            request.accepts_untracked || ["heal", "execute_operation"].contains(&&*context.workflow_id);
        match properties.get(CREATIONS).and_then(|all| all.get(&context.operation)?.as_str()) {
            Some(BEGUN) => Ok(Earlier::Begun),
            Some(task) if task == task_name(request) => Ok(Earlier::Succeeded),
            Some(_)
                if plugin.has_delete && context.operation == format!("{LIFECYCLE}.create") && !is_meant =>
            {
                Err(Error::new(
                    "its resource has been created and not deleted, so a second create could lose it",
                )
                .help("resume the run that was cut short, or uninstall first")
                .help("if the resource is gone, run this again with `--force`"))
            }
            _ => Ok(Earlier::Nothing),
        }
    }

    /// Stores beforehand that a resource may be untracked, so that this is known even if the machine is lost.
    pub fn expect_a_resource(&self, request: &Request, operation: &str, function: &str) -> Result<()> {
        self.folder.write(CREATES, json!([operation, task_name(request)]).to_string())?;
        self.set(UNTRACKED_RESOURCES, json!([{"address": format!("what `{function}` was creating")}]).into())
    }

    /// Notes how a create has ended.
    pub fn note_ending(&self) -> Result<()> {
        let run = &self.folder.run;
        if !run.join(CREATES).exists() || run.join(UNFINISHED).exists() {
            return Ok(());
        }
        let (operation, task): (String, String) = read(&run.join(CREATES))?;
        let (ending, has_stored) = (ending::of(self.folder), self.has_stored()?);
        if ending == Ending::Succeeded || has_stored {
            let progress = if ending == Ending::Succeeded { task } else { BEGUN.to_owned() };
            self.set(CREATIONS, json!({operation: progress}).into())?;
        }
        // It may have failed with its resource made, and a second try would then lose that.
        let may_have_made_it =
            ending == Ending::FailedUnexpectedly || (has_stored && ending == Ending::Failed);
        if may_have_made_it { Ok(()) } else { self.remove(UNTRACKED_RESOURCES) }
    }

    pub fn note_deleted(&self) -> Result<()> {
        self.remove(CREATIONS)
    }

    pub fn check_nothing_is_untracked(&self, is_accepted: bool) -> Result<()> {
        let properties = self.host.runtime_properties(self.instance_id)?;
        let listed = properties.get(UNTRACKED_RESOURCES).into_iter().flat_map(Value::children);
        let addresses: Vec<&str> = listed.filter_map(|own| own.get("address")?.as_str()).collect();
        match (addresses.is_empty(), is_accepted) {
            (true, _) => Ok(()),
            (false, true) => {
                let warning = format!("going on by force, though untracked: {}", listing(addresses));
                self.host.log(Level::Warning, &warning);
                self.remove(UNTRACKED_RESOURCES)
            }
            (false, false) => {
                Err(Error::new("an earlier create was cut short, so a resource may be untracked")
                    .detail(addresses.join("\n"))
                    .help("look for it, delete it if it exists, and run this again with `--force`"))
            }
        }
    }

    /// A map is merged into the one that is stored.
    fn set(&self, name: &str, value: Value) -> Result<()> {
        self.host.edit_runtime_properties(self.instance_id, &Map::new(), &Map::from_iter([(name, value)]))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.host.edit_runtime_properties(
            self.instance_id,
            &Map::from_iter([(name, Value::null())]),
            &Map::new(),
        )
    }
}

fn task_name(request: &Request) -> String {
    BlobId::of(format!("{}{}", request.task.execution_id, request.task.key).as_bytes()).0[..16].to_owned()
}
