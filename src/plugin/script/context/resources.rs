//! Hands a script the files of its blueprint.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Session;
use crate::model::{Context, Result, Value};
use crate::plugin::script::folder::create_private;

#[derive(Serialize, Deserialize)]
pub struct Resource {
    pub path: String,
    /// Only for a file that is to be rendered.
    pub variables: Option<Json>,
}

impl Session<'_> {
    pub(super) fn content_of(&self, Resource { path, variables }: &Resource) -> Result<Vec<u8>> {
        let content = self.files.read(path, self.settings.origin.path())?;
        match variables {
            Some(variables) => self.render(path, content, &variables.clone().into()),
            None => Ok(content),
        }
    }

    /// Answers with where it has put the file.
    pub(super) fn download(&self, resource: &Resource, to: Option<PathBuf>) -> Result<Value> {
        let content = self.content_of(resource)?;
        let to = to.map_or_else(|| self.place_for(resource), Ok)?;
        fs::write(&to, content).context(|| format!("cannot write {}", to.display()))?;
        Ok(to.to_string_lossy().into_owned().into())
    }

    fn place_for(&self, resource: &Resource) -> Result<PathBuf> {
        // What was rendered may hold secrets, and so goes when the run ends.
        let parent = if resource.variables.is_some() { &self.folder.run } else { &self.folder.resources };
        let mut notes = self.notes();
        notes.downloads += 1;
        let folder = parent.join(notes.downloads.to_string());
        create_private(&folder)?;
        Ok(folder.join(Path::new(&resource.path).file_name().unwrap_or("resource".as_ref())))
    }
}
