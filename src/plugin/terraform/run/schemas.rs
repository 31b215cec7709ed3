//! Asks the providers which attributes are sensitive, for an engine that does not mark those in states and plans.
//!
//! That takes seconds for a large provider, so each package is asked once on a machine.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use walkdir::{DirEntry, WalkDir};

use super::Run;
use super::command::Command;
use super::lock_file::{PACKAGE_DEPTH, installed_packages};
use super::workdir::{PROVIDERS, write_file};
use crate::model::{BlobId, Context, Data, Result, SensitiveAttributes, Value, from_deep_json};
use crate::plugin::Machine;
use crate::plugin::terraform::engine::packages;
use crate::plugin::terraform::plan::MARKED_SIDES;

const FOLDER: &str = "sensitive-attributes";
/// Where Terraform 0.13 installs providers. It writes no lock file.
const OLD_PROVIDERS: &str = ".terraform/plugins";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Schemas {
    provider_schemas: HashMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    resource_schemas: HashMap<String, Part>,
    data_source_schemas: HashMap<String, Part>,
}

/// A resource, a block, an attribute, or the type of a nested attribute.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    sensitive: bool,
    nesting_mode: String,
    #[serde(alias = "nested_type")]
    block: Option<Box<Part>>,
    attributes: HashMap<String, Part>,
    block_types: HashMap<String, Part>,
}

impl Run<'_, '_> {
    /// Fills `notes.sensitive_attributes`. The folder must be initialised.
    pub fn read_schemas(&mut self) -> Result<()> {
        if self.engine.version.marks_states_by_schema() {
            return Ok(());
        }
        let note = |(address, package): (String, PathBuf)| {
            let checksum = packages::checksum(&package, self.machine)
                .context(|| format!("cannot read {}", package.display()))?;
            Ok((address, self.machine.tools().join(FOLDER).join(BlobId::of(checksum.as_bytes()).0)))
        };
        let notes: Vec<(String, PathBuf)> =
            providers(&self.module()).into_iter().map(note).collect::<Result<_>>()?;
        let is_complete = || notes.iter().all(|(_, note)| read_note(note).is_some());
        if !is_complete() {
            // Those who come meanwhile wait for this one, rather than start every provider too.
            let turn = self.machine.lock_file(FOLDER)?;
            turn.lock().context(|| "cannot wait for the providers' schemas")?;
            if !is_complete() {
                self.write_notes(&notes)?;
            }
        }
        for attributes in notes.iter().filter_map(|(_, note)| read_note(note)) {
            self.notes.sensitive_attributes.add_all(&attributes);
        }
        Ok(())
    }

    fn write_notes(&mut self, notes: &[(String, PathBuf)]) -> Result<()> {
        let schemas: Schemas = from_deep_json(&self.document(Command::Schemas)?)
            .context(|| "cannot read the providers' schemas")?;
        let folder = self.machine.tools().join(FOLDER);
        fs::create_dir_all(&folder).context(|| format!("cannot create {}", folder.display()))?;
        for (address, note) in notes {
            if let Some(provider) = schemas.provider_schemas.get(address) {
                write_file(note, json!(provider.sensitive_attributes()).to_string())?;
            }
        }
        Ok(())
    }

    /// The JSON form of a plan, with the marks that a newer engine would have put into it.
    pub(super) fn with_schema_marks(&self, plan: Vec<u8>) -> Result<Vec<u8>> {
        if self.engine.version.marks_plans_by_schema() || self.notes.sensitive_attributes.is_empty() {
            return Ok(plan);
        }
        let mut plan: Json = from_deep_json(&plan).context(|| "cannot read the plan")?;
        mark_resources(&mut plan, &self.notes.sensitive_attributes);
        Ok(plan.to_string().into_bytes())
    }
}

/// Of every provider that has been asked on this machine.
pub fn remembered_attributes(machine: &Machine) -> SensitiveAttributes {
    let mut all = SensitiveAttributes::default();
    let notes = fs::read_dir(machine.tools().join(FOLDER)).into_iter().flatten().flatten();
    notes.filter_map(|note| read_note(&note.path())).for_each(|attributes| all.add_all(&attributes));
    all
}

/// None also for one that was cut short.
fn read_note(note: &Path) -> Option<SensitiveAttributes> {
    serde_json::from_slice(&fs::read(note).ok()?).ok()
}

/// The address and the folder of each that is installed.
fn providers(module: &Path) -> Vec<(String, PathBuf)> {
    let found_in = |folder: &str| {
        let entries = WalkDir::new(module.join(folder)).min_depth(PACKAGE_DEPTH).max_depth(PACKAGE_DEPTH);
        entries
            .into_iter()
            .flatten()
            .map(DirEntry::into_path)
            .filter(|path| path.is_dir())
            .collect::<Vec<_>>()
    };
    let locked = installed_packages(module).unwrap_or_else(|| found_in(PROVIDERS));
    let with_address = |package: PathBuf| {
        let top = package.ancestors().nth(PACKAGE_DEPTH)?;
        let address = package.parent()?.parent()?.strip_prefix(top).ok()?.to_str()?.to_owned();
        Some((address, package))
    };
    locked.into_iter().chain(found_in(OLD_PROVIDERS)).filter_map(with_address).collect()
}

impl Provider {
    fn sensitive_attributes(&self) -> SensitiveAttributes {
        let mut found = SensitiveAttributes::default();
        for (resource_type, schema) in self.resource_schemas.iter().chain(&self.data_source_schemas) {
            schema.find(Vec::new(), &mut |path| found.add(resource_type, path));
        }
        found
    }
}

impl Part {
    fn find(&self, mut path: Vec<String>, found: &mut dyn FnMut(Vec<String>)) {
        if self.sensitive {
            return found(path);
        }
        if ["list", "set", "map"].contains(&self.nesting_mode.as_str()) {
            path.push(SensitiveAttributes::EACH.to_owned());
        }
        self.block.iter().for_each(|block| block.find(path.clone(), found));
        for (name, part) in self.attributes.iter().chain(&self.block_types) {
            part.find([&path[..], std::slice::from_ref(name)].concat(), found);
        }
    }
}

fn mark_resources(json: &mut Json, sensitive: &SensitiveAttributes) {
    if let Some(resource_type) = json["type"].as_str().filter(|_| json["mode"].is_string()).map(str::to_owned)
    {
        let holder = if json["change"].is_object() { &mut json["change"] } else { json };
        for (side, marks) in MARKED_SIDES.into_iter().filter(|_| sensitive.has_any_of(&resource_type)) {
            let mut values = Value::from(holder[side].clone());
            sensitive.mark(&resource_type, &mut values);
            if values.holds_secret() {
                add_marks(&values, &mut holder[marks]);
            }
        }
        return;
    }
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| mark_resources(item, sensitive)),
        Json::Object(entries) => entries.values_mut().for_each(|entry| mark_resources(entry, sensitive)),
        _ => {}
    }
}

/// `marks` has the shape of `value`, with `true` where that is sensitive.
fn add_marks(value: &Value, marks: &mut Json) {
    match &value.data {
        _ if value.secret || *marks == true => *marks = true.into(),
        Data::Map(entries) => {
            if !marks.is_object() {
                *marks = json!({});
            }
            for (key, entry) in entries.iter().filter(|(_, entry)| entry.holds_secret()) {
                add_marks(entry, &mut marks[&key.text]);
            }
        }
        Data::List(items) => {
            let mut of_items = marks.as_array().cloned().unwrap_or_default();
            of_items.resize(items.len(), false.into());
            items.iter().zip(&mut of_items).for_each(|(item, marks)| add_marks(item, marks));
            *marks = of_items.into();
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_marked_inside_nested_blocks_and_attributes() {
        let key = json!({"attributes": {"key": {"sensitive": true}, "name": {}}});
        let schema = json!({"resource_schemas": {"db": {"block": {
            "attributes": {"logins": {"nested_type": {"nesting_mode": "map", "attributes": key["attributes"]}}},
            "block_types": {"user": {"nesting_mode": "set", "block": key}, "admin": {"nesting_mode": "single", "block": key}},
        }}}});
        let sensitive = Provider::deserialize(schema).unwrap().sensitive_attributes();
        let login = json!({"key": "k", "name": "n"});
        let after = json!({"logins": {"a": login}, "user": [login], "admin": login});
        let change = json!({"before": null, "after": after, "after_sensitive": {"admin": {"name": true}}});
        let mut plan = json!({"resource_changes": [{"mode": "managed", "type": "db", "change": change}]});
        mark_resources(&mut plan, &sensitive);
        assert_eq!(
            plan["resource_changes"][0]["change"]["after_sensitive"],
            json!({"logins": {"a": {"key": true}}, "user": [{"key": true}], "admin": {"key": true, "name": true}})
        );
    }
}
