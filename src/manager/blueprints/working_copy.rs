//! The folder that a deployment's blueprint was uploaded from. Runs read the stored copy, never that folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files::{BlueprintFiles, DEFAULT_MAIN_FILE};
use crate::manager::{Blueprints, Upload};
use crate::model::{BlobId, Error, Result};
use crate::plugin::is_configuration;
use crate::store::StoredDeployment;

impl Blueprints<'_> {
    /// Warns if the folder differs from the uploaded blueprint, since a user may expect edits to be picked up.
    pub fn warn_of_edits(&self, deployment: &StoredDeployment) -> Result<()> {
        let Some(own) = self.working_copy(deployment)? else { return Ok(()) };
        if code_in(&own).ok() != code_in(&self.files_of(&self.get(&deployment.blueprint_id)?)?).ok() {
            let (folder, main) = (own.root.to_string_lossy(), own.main_file.as_str());
            let main = ["-n", main].into_iter().filter(|_| main != DEFAULT_MAIN_FILE);
            let words = ["kedge", "apply", &folder].into_iter().chain(main).chain(["-d", &deployment.id]);
            (self.home.warn)(&format!(
                "this uses the uploaded blueprint, which differs from its folder. For the edits: {} [--preview]",
                shlex::try_join(words).unwrap_or_default()
            ));
        }
        Ok(())
    }

    /// Checks a deployment that only a folder's name has picked, since two projects may each have an `infra`.
    pub fn check_is_same_project(&self, deployment: &StoredDeployment, upload: &Upload) -> Result<()> {
        let Some(earlier) = self.working_copy(deployment)? else {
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

    /// Returns None if the folder is unknown, gone or unreadable.
    fn working_copy(&self, deployment: &StoredDeployment) -> Result<Option<BlueprintFiles<'_>>> {
        let main_file = self.get(&deployment.blueprint_id)?.details.main_file;
        let folder = deployment.details.folder.as_deref().filter(|folder| Path::new(folder).is_dir());
        Ok(folder.and_then(|folder| BlueprintFiles::open(&self.home, folder, Some(&main_file)).ok()))
    }
}

/// Hashes only the code, because a folder also gathers inputs, notes and what its modules write.
fn code_in(files: &BlueprintFiles) -> Result<BTreeMap<PathBuf, BlobId>> {
    let filter = files.filter()?;
    let name = |path: &Path| path.strip_prefix(&files.root).unwrap_or(path).to_owned();
    let entries = WalkDir::new(&files.root).min_depth(1).follow_links(true).into_iter();
    let kept = entries.filter_entry(|entry| filter.keeps(&name(entry.path()))).flatten();
    Ok(kept
        .filter(|entry| entry.file_type().is_file())
        .filter(|entry| is_code(entry.path()) || name(entry.path()) == Path::new(&files.main_file))
        .filter_map(|entry| Some((name(entry.path()), BlobId::of(&fs::read(entry.path()).ok()?))))
        .collect())
}

fn is_code(path: &Path) -> bool {
    let name = path.to_string_lossy();
    is_configuration(path)
        || [".tfvars", ".tfvars.json", ".tftpl"].iter().any(|ending| name.ends_with(ending))
}
