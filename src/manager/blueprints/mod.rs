//! Blueprints: checking, packing and storing uploads, and writing a first one for `blueprints init`.

pub(super) mod example;
pub(super) mod files;
mod import_cache;
mod needed;
pub(super) mod packed;
mod received;
pub(super) mod runnable;
pub(super) mod scaffold;
mod upload_filter;
pub(super) mod working_copy;

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Blueprints;
use super::arguments::{self, Arguments};
use crate::blueprint::{Blueprint, Topology};
use crate::home::Home;
use crate::model::{BlobId, Error, ErrorKind, Reason, Result, Reveal, Value, check_id, listing};
use crate::source::archive;
use crate::store::{BlueprintDetails, StoredBlueprint};
use files::BlueprintFiles;
use packed::Packed;

const UPLOADING: &str = "upload a blueprint";

/// An upload says where a blueprint's files are, and how to store them.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    pub location: String,
    pub main_file: Option<String>,
    pub id: Option<String>,
    pub labels: Vec<(String, String)>,
    pub visibility: String,
    /// The files at `location`, if that is on another machine. A request over the network must have them.
    #[serde(deserialize_with = "packed::required")]
    pub packed: Option<Packed>,
}

/// A blueprint that has passed every check, and is ready to be stored.
pub(super) struct Checked {
    pub id: String,
    pub blueprint: Blueprint,
    pub archive: Vec<u8>,
    pub details: BlueprintDetails,
    pub folder: Option<String>,
}

impl Home {
    /// Checks the language alone. Without `inputs`, whatever depends on one is unknown.
    pub fn inspect(
        &self,
        location: &str,
        main_file: Option<&str>,
        inputs: Option<&Arguments>,
    ) -> Result<Topology> {
        let blueprint = BlueprintFiles::open(self, location, main_file)?.load()?;
        let Some(inputs) = inputs else { return Ok(blueprint.outline().clone()) };
        blueprint.topology(arguments::typed(inputs, blueprint.inputs())?)
    }

    /// Checks the language, and that kedge can run all that the blueprint asks for.
    pub fn validate(&self, location: &str, main_file: Option<&str>) -> Result<Blueprint> {
        let files = BlueprintFiles::open(self, location, main_file)?;
        let blueprint = self.checked(&files)?;
        for warning in runnable::missing_sources(blueprint.outline(), &files.root) {
            (self.warn)(&warning);
        }
        files.attachments(&blueprint).map(|_| blueprint)
    }

    /// The file that `output` names for the blueprint's default id, and the folder as a tar.gz without that file.
    pub fn package(
        &self,
        location: &str,
        main_file: Option<&str>,
        output: impl Fn(&str) -> std::path::PathBuf,
    ) -> Result<(std::path::PathBuf, Vec<u8>)> {
        let files = BlueprintFiles::open(self, location, main_file)?;
        let output = output(&files.default_id);
        let earlier_package = output.canonicalize().ok();
        let filter = files.filter()?;
        filter.check_misses_nothing()?;
        let keep = |path: &Path| filter.keeps(path) && Some(files.root.join(path)) != earlier_package;
        Ok((output, archive::pack_tar_gz(&files.root, &files.default_id, &keep)?))
    }

    /// The id that `cfy` would give it.
    pub fn default_id(&self, upload: &Upload) -> Result<String> {
        Ok(BlueprintFiles::open(self, &upload.location, upload.main_file.as_deref())?.default_id)
    }

    pub(super) fn checked(&self, files: &BlueprintFiles) -> Result<Blueprint> {
        let blueprint = files.load()?;
        blueprint.warnings().iter().for_each(|warning| (self.warn)(warning));
        runnable::check(blueprint.outline())?;
        Ok(blueprint)
    }
}

impl Blueprints<'_> {
    pub fn upload(&self, upload: &Upload) -> Result<StoredBlueprint> {
        self.store_blueprint(&self.check_upload(upload)?)
    }

    pub(super) fn check_upload(&self, upload: &Upload) -> Result<Checked> {
        self.scopes().check_may_bring_code(UPLOADING)?;
        let files = match &upload.packed {
            Some(packed) => BlueprintFiles::packed(&self.home, packed)?,
            None => BlueprintFiles::open(&self.home, &upload.location, upload.main_file.as_deref())?,
        };
        self.check_files(&files, upload)
    }

    pub(super) fn check_files(&self, files: &BlueprintFiles, upload: &Upload) -> Result<Checked> {
        let id = upload.id.clone().unwrap_or_else(|| files.default_id.clone());
        check_id("blueprint", &id)?;
        let blueprint = self.home.checked(files).map_err(|error| error.because(Reason::InvalidBlueprint))?;
        self.scopes().check_blueprint(&blueprint)?;
        let details = BlueprintDetails {
            main_file: files.main_file.clone(),
            description: blueprint.outline().description.clone(),
            metadata: blueprint.metadata().clone(),
            labels: with_labels(&blueprint.outline().blueprint_labels, &upload.labels),
            fetched_imports: files.fetched_imports(),
            visibility: upload.visibility.clone(),
            created_by: self.user.clone(),
            made_for: None,
            scope: self.scope.clone(),
        };
        let (archive, folder) = match &upload.packed {
            Some(packed) => (packed.archive.0.clone(), packed.folder.clone()),
            None => (files.pack(&blueprint)?, files.own_folder()),
        };
        Ok(Checked { id, blueprint, archive, details, folder })
    }

    pub(super) fn store_blueprint(
        &self,
        Checked { id, archive, details, .. }: &Checked,
    ) -> Result<StoredBlueprint> {
        if !self.audited("blueprint.upload", id).add_blueprint(id, archive, details)? {
            return Err(id_is_taken(id));
        }
        self.get(id)
    }

    pub fn list(&self) -> Result<Vec<StoredBlueprint>> {
        self.store.blueprints()
    }

    pub fn get(&self, id: &str) -> Result<StoredBlueprint> {
        self.store.existing_blueprint(id)
    }

    pub fn load(&self, stored: &StoredBlueprint) -> Result<Blueprint> {
        let mut blueprint = self.files_of(stored)?.load()?;
        blueprint.conceal_variables(&self.store.sensitive_variables_of_blueprint(&stored.id)?);
        Ok(blueprint)
    }

    /// Returns a tar.gz with one top folder, which `upload` takes back.
    pub fn download(&self, id: &str) -> Result<Vec<u8>> {
        let files = self.files_of(&self.get(id)?)?;
        let filter = files.filter()?;
        archive::pack_tar_gz(&files.root, id, &|path| filter.keeps(path))
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        if !self.is_own(&self.get(id)?) {
            self.scopes().check_is_unscoped(&format!("delete the shared blueprint `{id}`"))?;
        }
        match self
            .store
            .named(self.audited("blueprint.delete", id).delete_blueprint_if_unused(id)?)
            .as_slice()
        {
            [] => Ok(()),
            users => Err(Error::new(format!("the blueprint `{id}` is in use by {}", listing(users)))
                .because(Reason::InUse)
                .help("uninstall or delete those deployments first")),
        }
    }

    /// Whether the user may delete it.
    pub(super) fn is_own(&self, StoredBlueprint { details, .. }: &StoredBlueprint) -> bool {
        self.scope.as_ref().is_none_or(|own| {
            details.scope.as_ref().is_some_and(|uploader| own.includes(uploader))
                || details.made_for.as_deref().is_some_and(|id| own.has_deployment(id))
        })
    }

    /// Makes an id from the deployment's id and the time, for files that the user has given none.
    pub(super) fn new_blueprint_id(&self, deployment_id: &str) -> Result<String> {
        let stem = format!("{deployment_id}-{}", Timestamp::now().strftime("%d-%m-%Y-%H-%M-%S"));
        let (mut id, mut number) = (stem.clone(), 1);
        while self.store.blueprint(&id)?.is_some() {
            number += 1;
            id = format!("{stem}-{number}");
        }
        Ok(id)
    }

    /// Returns `wanted`, or that with a number if it has gone to other files.
    pub(super) fn unclaimed_id(
        &self,
        wanted: &str,
        archive: &BlobId,
        details: &BlueprintDetails,
    ) -> Result<String> {
        let (mut id, mut number) = (wanted.to_owned(), 1);
        while let Some(stored) = self.store.blueprint(&id)?
            && !(stored.is(archive, details) && self.store.reaches_blueprint(&stored)?)
        {
            number += 1;
            id = format!("{wanted}-{number}");
        }
        Ok(id)
    }

    /// Deletes those that were stored for a deployment which is gone, unless another uses them.
    pub(super) fn delete_those_made_for(&self, deployment_id: &str) -> Result<()> {
        for StoredBlueprint { id, details, .. } in self.list()? {
            if details.made_for.as_deref() == Some(deployment_id) {
                self.audited("blueprint.delete", &id).delete_blueprint_if_unused(&id)?;
            }
        }
        Ok(())
    }

    pub(super) fn files_of(&self, stored: &StoredBlueprint) -> Result<BlueprintFiles<'_>> {
        BlueprintFiles::stored(&self.home, &stored.id, &self.store.blob(&stored.archive)?, &stored.details)
    }

    /// Returns what a blueprint that imports this one needs of it.
    pub fn for_import(&self, id: &str) -> Result<(Vec<u8>, BlueprintDetails)> {
        let stored = self.get(id)?;
        stored.check_may_be_imported(self.scopes().tagged())?;
        Ok((self.store.blob(&stored.archive)?, stored.details))
    }
}

/// The blueprint's labels, and then the user's.
pub(super) fn with_labels<'a>(
    declared: impl IntoIterator<Item = (&'a String, &'a Vec<Value>)>,
    given: &[(String, String)],
) -> Vec<(String, String)> {
    let text =
        |value: &Value| value.as_str().map_or_else(|| value.to_json(Reveal::No).to_string(), str::to_owned);
    let declared = declared
        .into_iter()
        .flat_map(|(key, values)| values.iter().map(move |value| (key.clone(), text(value))));
    declared.chain(given.iter().cloned()).collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

pub(super) fn id_is_taken(id: &str) -> Error {
    Error::new(format!("there is already a blueprint `{id}`")).kind(ErrorKind::Conflict).help(format!(
        "choose another id with `-b`, or remove it if no deployment uses it: kedge blueprints delete {id}"
    ))
}
