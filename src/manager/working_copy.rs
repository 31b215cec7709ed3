//! The folder that a deployment's blueprint was uploaded from. Runs read the stored copy, never that folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::blueprint_files::BlueprintFiles;
use super::{Manager, Upload};
use crate::model::{BlobId, Error, Result};
use crate::plugin::is_configuration;
use crate::store::{StoredBlueprint, StoredDeployment};

impl Manager {
    /// For a command that a user may expect to pick up an edit.
    pub fn warn_of_edits(&self, deployment: &StoredDeployment) -> Result<()> {
        let blueprint = self.blueprint(&deployment.blueprint_id)?;
        let Some(own) = self.working_copy(&blueprint) else { return Ok(()) };
        if code_in(&own) != code_in(&self.files_of(&blueprint)?) {
            let path = own.root.join(&own.main_file);
            (self.home.warn)(&format!(
                "{} has been edited, and this uses the uploaded copy. For the edits: kedge apply {} -d {} [--preview]",
                own.root.display(),
                path.display(),
                deployment.id
            ));
        }
        Ok(())
    }

    /// For a deployment that only the name of a folder has picked. Two projects may each have an `infra`.
    pub fn check_is_same_project(&self, deployment: &StoredDeployment, upload: &Upload) -> Result<()> {
        let Some(earlier) = self.working_copy(&self.blueprint(&deployment.blueprint_id)?) else {
            return Ok(());
        };
        let now = BlueprintFiles::open(&self.home, &upload.location, upload.main_file.as_deref())?;
        if now.own_folder().is_none() || now.root == earlier.root {
            return Ok(());
        }
        let id = &deployment.id;
        Err(Error::new(format!("the deployment `{id}` is from another folder, {}", earlier.root.display()))
            .help("for a new deployment, choose another id with `-d`")
            .help(format!("to update it from this folder all the same, add `-d {id}`")))
    }

    /// None if it is gone.
    fn working_copy(&self, StoredBlueprint { details, .. }: &StoredBlueprint) -> Option<BlueprintFiles<'_>> {
        let folder = details.folder.as_deref().filter(|folder| Path::new(folder).is_dir())?;
        BlueprintFiles::open(&self.home, folder, Some(&details.main_file)).ok()
    }
}

/// Not every file: a folder also gathers inputs, notes and what its modules write.
fn code_in(files: &BlueprintFiles) -> BTreeMap<PathBuf, BlobId> {
    let name = |path: &Path| path.strip_prefix(&files.root).unwrap_or(path).to_owned();
    let entries = WalkDir::new(&files.root).min_depth(1).into_iter();
    let kept = entries.filter_entry(|entry| files.keeps(&name(entry.path()))).flatten();
    kept.filter(|entry| entry.file_type().is_file())
        .filter(|entry| is_configuration(entry.path()) || name(entry.path()) == Path::new(&files.main_file))
        .filter_map(|entry| Some((name(entry.path()), BlobId::of(&fs::read(entry.path()).ok()?))))
        .collect()
}
