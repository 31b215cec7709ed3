//! The folder that a deployment's blueprint was uploaded from. Runs read the stored copy, never that folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::files::{BlueprintFiles, DEFAULT_MAIN_FILE};
use crate::home::Home;
use crate::manager::{Blueprints, Upload};
use crate::model::{BlobId, Error, Result};
use crate::plugin::is_configuration;
use crate::store::StoredDeployment;

/// The folder is on the machine of whoever gave the command, so only a command looks at it.
#[derive(Serialize, Deserialize)]
pub struct WorkingCopy {
    deployment_id: String,
    folder: Option<String>,
    main_file: String,
}

impl Blueprints<'_> {
    pub fn working_copy(&self, deployment: &StoredDeployment) -> Result<WorkingCopy> {
        Ok(WorkingCopy {
            deployment_id: deployment.id.clone(),
            folder: deployment.details.folder.clone(),
            main_file: self.get(&deployment.blueprint_id)?.details.main_file,
        })
    }

    pub fn hash_of_code(&self, deployment: &StoredDeployment) -> Result<Option<BlobId>> {
        Ok(code_in(&self.files_of(&self.get(&deployment.blueprint_id)?)?).ok())
    }
}

impl WorkingCopy {
    /// Warns if the folder differs from the uploaded blueprint, since a user may expect edits to be picked up.
    pub fn warn_of_edits(
        &self,
        home: &Home,
        uploaded: impl FnOnce() -> Result<Option<BlobId>>,
    ) -> Result<()> {
        let Some(own) = self.open(home) else { return Ok(()) };
        if code_in(&own).ok() != uploaded()? {
            let (folder, main) = (own.root.to_string_lossy(), own.main_file.as_str());
            let main = ["-n", main].into_iter().filter(|_| main != DEFAULT_MAIN_FILE);
            let words =
                ["kedge", "apply", &folder].into_iter().chain(main).chain(["-d", &self.deployment_id]);
            (home.warn)(&format!(
                "this uses the uploaded blueprint, which differs from its folder. For the edits: {} [--preview]",
                shlex::try_join(words).unwrap_or_default()
            ));
        }
        Ok(())
    }

    /// Checks a deployment that only a folder's name has picked, since two projects may each have an `infra`.
    pub fn check_is_same_project(&self, home: &Home, upload: &Upload) -> Result<()> {
        let Some(earlier) = self.open(home) else {
            return Ok(());
        };
        let now = BlueprintFiles::open(home, &upload.location, upload.main_file.as_deref())?;
        if now.own_folder().is_none() || now.root == earlier.root {
            return Ok(());
        }
        let id = &self.deployment_id;
        Err(Error::new(format!("the deployment `{id}` is from another folder, {}", earlier.root.display()))
            .help("for a new deployment, choose another id with `-d`")
            .help(format!("to update it from this folder all the same, add `-d {id}`")))
    }

    /// Returns None if the folder is unknown, gone or unreadable.
    fn open<'a>(&self, home: &'a Home) -> Option<BlueprintFiles<'a>> {
        let folder = self.folder.as_deref().filter(|folder| Path::new(folder).is_dir())?;
        BlueprintFiles::open(home, folder, Some(&self.main_file)).ok()
    }
}

/// Hashes only the code, because a folder also gathers inputs, notes and what its modules write.
fn code_in(files: &BlueprintFiles) -> Result<BlobId> {
    let filter = files.filter()?;
    let name = |path: &Path| path.strip_prefix(&files.root).unwrap_or(path).to_owned();
    let entries = WalkDir::new(&files.root).min_depth(1).follow_links(true).into_iter();
    let kept = entries.filter_entry(|entry| filter.keeps(&name(entry.path()))).flatten();
    let hashes: BTreeMap<_, _> = kept
        .filter(|entry| entry.file_type().is_file())
        .filter(|entry| is_code(entry.path()) || name(entry.path()) == Path::new(&files.main_file))
        .filter_map(|entry| Some((name(entry.path()), BlobId::of(&fs::read(entry.path()).ok()?))))
        .collect();
    Ok(BlobId::of(format!("{hashes:?}").as_bytes()))
}

fn is_code(path: &Path) -> bool {
    let name = path.to_string_lossy();
    is_configuration(path)
        || [".tfvars", ".tfvars.json", ".tftpl"].iter().any(|ending| name.ends_with(ending))
}
