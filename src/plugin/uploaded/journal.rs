//! The files with which an operation's runtime properties outlast the death of kedge.
//!
//! kedge notes each version of them that it serves, and the runner notes each edit before it sends that. Whoever
//! closes the journal, this kedge or the next, stores the edits that have not arrived.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::creation::CREATIONS;
use crate::model::{BlobId, Context, Error, Host, Level, Map, Result, Value, from_deep_json};
use crate::plugin::UNTRACKED_RESOURCES;
use crate::plugin::script::Folder;
use crate::source::replace_file;

#[derive(Clone, Copy)]
pub struct Journal<'a> {
    pub folder: &'a Folder,
    pub host: &'a dyn Host,
    pub instance_id: &'a str,
}

impl Journal<'_> {
    /// Notes the secrets in `value`, so that the next kedge too can mask their copies.
    pub fn note_given(&self, value: &Value) -> Result<()> {
        match value.secret_parts() {
            parts if parts.is_empty() => Ok(()),
            parts => self.write("given", &Value::from(parts).into_secret()).map(drop),
        }
    }

    /// Returns them with their version, which an edit names as the one that it started from.
    pub fn runtime_properties(&self, id: &str) -> Result<(u64, Map)> {
        let mut properties = self.host.runtime_properties(id)?;
        properties.remove(UNTRACKED_RESOURCES);
        properties.remove(CREATIONS);
        self.note_given(&properties.clone().into())?;
        Ok((self.write("served", &properties)?, properties))
    }

    /// `edit` is the body of a `PATCH`. What others have stored since its version is kept.
    pub fn store(&self, id: &str, edit: &Json) -> Result<()> {
        self.sides(id, edit).and_then(|(before, after)| self.store_sides(id, &before, &after))
    }

    fn store_sides(&self, id: &str, before: &Map, after: &Map) -> Result<()> {
        if before == after {
            return Ok(());
        }
        self.host.edit_runtime_properties(id, before, after)?;
        self.write("stored", &id).map(drop)
    }

    /// Returns the runtime properties before and after an edit.
    fn sides(&self, id: &str, edit: &Json) -> Result<(Map, Map)> {
        if let Some(key) = ["relationships", "system_properties"].iter().find(|key| !edit[key].is_null()) {
            return Err(Error::new(format!("a plugin cannot set the `{key}` of an instance")));
        }
        let after = Value::from(edit["runtime_properties"].clone());
        let Some(after) = after.as_map() else { return Ok(Default::default()) };
        let served =
            edit["version"].as_u64().map(|version| self.folder.run.join(format!("{version}.served")));
        let served = served.filter(|file| file.is_file()).ok_or_else(|| {
            Error::new(format!("an edit of `{id}` must name the `version` that it was read with"))
        })?;
        Ok((read(&served)?, after.clone()))
    }

    /// A plugin may put a password in a runtime property first, and make a secret of it then.
    pub fn mark_secrets_again(&self) -> Result<()> {
        self.files("stored")?.iter().try_for_each(|file| {
            let id: String = read(file)?;
            let properties = self.host.runtime_properties(&id)?;
            self.host.edit_runtime_properties(&id, &properties, &properties)
        })
    }

    /// Whether the operation has changed its own instance.
    pub fn has_stored(&self) -> Result<bool> {
        let ids = self.files("stored")?.iter().map(|file| read(file)).collect::<Result<Vec<String>>>()?;
        Ok(ids.iter().any(|id| id == self.instance_id))
    }

    /// Stores what an operation that has ended has left, and removes its folder.
    pub fn close(&self) -> Result<()> {
        let run = &self.folder.run;
        if !run.try_exists().context(|| format!("cannot read {}", run.display()))? {
            return Ok(());
        }
        for file in self.files("given")? {
            self.host.conceal(&read(&file)?);
        }
        for file in self.files("unsent")? {
            let (id, edit): (String, Json) = read(&file)?;
            match self.sides(&id, &edit) {
                Ok((before, after)) if id == self.instance_id => self.store_sides(&id, &before, &after)?,
                // One that kedge would have refused must not keep the folder, which holds secrets.
                sides => {
                    let stored = sides.and_then(|(before, after)| self.store_sides(&id, &before, &after));
                    stored.unwrap_or_else(|error| self.host.log(Level::Warning, &error.to_string()));
                }
            }
        }
        self.note_ending()?;
        self.folder.remove()
    }

    /// The file is named by a number that its content decides, which is returned.
    fn write(&self, extension: &str, content: &impl serde::Serialize) -> Result<u64> {
        let writing = || "cannot write the operation's journal";
        let content = serde_json::to_vec(content).context(writing)?;
        let number = u64::from_str_radix(&BlobId::of(&content).0[..13], 16).context(writing)?;
        let file = self.folder.run.join(format!("{number}.{extension}"));
        if !file.exists() {
            replace_file(&file, |mut file| file.write_all(&content)).context(writing)?;
        }
        Ok(number)
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let listed =
            fs::read_dir(&self.folder.run).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = listed.context(|| "cannot read the operation's journal")?;
        files.retain(|file| file.extension().is_some_and(|own| own == extension));
        Ok(files)
    }
}

pub fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let reading = || format!("cannot read {}", file.display());
    from_deep_json(&fs::read(file).context(reading)?).context(reading)
}
