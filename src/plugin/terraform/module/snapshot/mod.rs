//! Fetches a Module's source and stores it, so that every later refresh and destroy sees the same files.

pub(super) mod added_files;
mod layout;
mod read_files;
mod references;
mod used_files;
mod used_paths;

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use self::layout::{Packed, pack};
pub use self::read_files::ReadFiles;
use self::references::PathReferences;
use self::used_files::{Tree, UsedFiles};
pub use self::used_paths::UsedPaths;
use super::origin::{Origin, base_for, fetch_file};
use super::record::Record;
use crate::model::{
    BlobId, Context, Error, Host, Level, Request, Result, Value, decode_text, listing, without_password,
};
use crate::plugin::machine::HostWatch;
use crate::plugin::{Machine, attachments};
use crate::source::{Fetched, archive};

const CONFIGURATION_ENDINGS: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];
const ENGINE_FILES: [&str; 6] = [
    ".terraform",
    "terraform.tfstate",
    "terraform.tfstate.backup",
    "terraform.tfstate.d",
    "errored.tfstate",
    ".terraform.tfstate.lock.info",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    /// A zip of the whole source, since a module may call its siblings.
    pub archive: BlobId,
    /// The module's folder in it.
    pub module: PathBuf,
    pub commit: Option<String>,
    /// The name and content of each of the origin's single files.
    #[serde(default)]
    pub fetched_files: Vec<(String, BlobId)>,
    /// A zip for the top of the working tree, with what the module reads outside `archive`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<BlobId>,
    /// The folder of `archive` that `source.location` names, if the module reads files around that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    location: Option<PathBuf>,
    /// A hash of the part of `archive` that the module can read. None if that may be all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    readable: Option<BlobId>,
    /// A zip of that part, if it is much smaller than `archive`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub readable_part: Option<BlobId>,
    /// A zip that is laid over `archive`, with the node's `files`. These may be secret, and so are kept apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added: Option<BlobId>,
}

impl Snapshot {
    pub fn fetch(
        origin: &Origin,
        record: &Record,
        request: &Request,
        machine: &Machine,
        host: &dyn Host,
    ) -> Result<Self> {
        let spec = origin.spec(request)?;
        let base = base_for(&spec, &request.blueprint, machine, host)?;
        let base = base.as_ref().map(|base| base.path());
        let fetched = machine.fetcher.fetch_partly(&spec, base, &HostWatch(host))?;
        let (root, module) = find_module(&fetched, &origin.source_path, &spec.location)
            .or_else(|error| fetched.require(is_configuration).and(Err(error)))?;

        let in_blueprint = base
            .zip(fetched.copy_of.as_ref())
            .and_then(|(base, folder)| Some((base, folder.strip_prefix(base).ok()?)));
        let had_state = in_blueprint
            .is_some_and(|(base, folder)| base.join(mark_of_state_in(&folder.join(&module))).exists());
        let is_adopted = record.has_adopted_state || request.implementation == crate::plugin::ADOPT;
        if !is_adopted && (had_state || holds_state(&root.join(&module))) {
            let advice = if request.state.is_none() { ", and `kedge state push` gives it one" } else { "" };
            host.log(
                Level::Warning,
                &format!(
                    "the source holds a terraform.tfstate, which is not used: kedge keeps its own{advice}"
                ),
            );
        }
        let around = fetched.copy_of.as_ref().map(|folder| layout::tree_around(folder, &module, base));
        let tree = match around.transpose()?.flatten() {
            Some(tree) => tree,
            None => Tree::at(&root, &module)?,
        };
        let mut settings = paths_in_settings(record, request);
        let store = |specification| {
            let (name, content) = fetch_file(specification, request, machine, host)?;
            let decoded = decode_text(&content);
            settings.add_text(&decoded.lossy);
            // What kedge cannot decode is left as it is, for the engine to judge.
            let blob = host.write_blob(decoded.strict(&name).map_or(&content[..], str::as_bytes))?;
            Ok((name, blob))
        };
        let fetched_files = origin.files.iter().map(store).collect::<Result<_>>()?;
        let added = added_files::fetch(&origin.added, request, machine, host)?;
        added.iter().for_each(|(_, content)| settings.add_text(&decode_text(content).lossy));
        let mut used_files = UsedFiles::of(&tree, settings)?;
        // The links on the way to the module are not among the files that it uses.
        used_files.is_open |= tree.location.join(&module) != tree.module;
        fetched.require(|path| used_files.is_open || used_files.touches(path))?;

        let applied = record.applied.as_ref().map(|applied| applied.snapshot.module.as_path());
        let Packed { archive, top, module, surroundings } =
            pack(&root, module, &tree, &used_files, applied, machine)?;
        let is_readable = |name: &Path| used_files.covers(&top.join(name));
        let readable =
            (!used_files.is_open && module != Path::new("")).then(|| archive::digest(&archive, is_readable));
        let is_on_the_way = |name: &Path| used_files.touches(&top.join(name));
        let readable_part =
            readable.as_ref().map(|_| layout::small_part(&archive, is_on_the_way)).transpose();
        let readable_part = readable_part.context(|| "cannot pack the source")?.flatten();
        let added = (!added.is_empty()).then(|| added_files::pack(&added, &module, machine)).transpose()?;
        Ok(Self {
            added: added.map(|zip| host.write_blob(&zip)).transpose()?,
            archive: host.write_blob(&archive)?,
            module,
            commit: fetched.commit.clone(),
            fetched_files,
            surroundings: surroundings.map(|zip| host.write_blob(&zip)).transpose()?,
            location: (top != tree.location).then_some(tree.location),
            readable: readable.transpose()?,
            readable_part: readable_part.map(|zip| host.write_blob(&zip)).transpose()?,
        })
    }

    /// Returns the same source with only the files that the module is known to read.
    pub fn narrowed(&self) -> Self {
        Self { archive: self.readable_part.clone().unwrap_or_else(|| self.archive.clone()), ..self.clone() }
    }

    /// A zip of the location alone. The files around it are there for the module, and are not to be shown.
    pub fn zip_of_location(&self, host: &dyn Host) -> Result<Vec<u8>> {
        let archive = host.read_blob(&self.archive)?;
        match &self.location {
            Some(location) => {
                layout::part_under(&archive, location).context(|| "cannot read the stored source")
            }
            None => Ok(archive),
        }
    }

    /// What tells it from another source. Saved plans hold a hash of this, so its form must not change.
    pub fn fingerprint(&self) -> Vec<String> {
        let parts = [self.archive.0.clone(), self.module.display().to_string()];
        parts
            .into_iter()
            .chain(self.surroundings.iter().chain(&self.added).map(|blob| blob.0.clone()))
            .collect()
    }

    pub fn has_same_files(&self, other: &Self) -> bool {
        self.archive == other.archive && self.seems_the_same(other)
    }

    /// Whether they differ only in what the module is not known to read. That is enough for a saved plan, which is
    /// applied with its own files. It is no reason to pass an edit by, since a path can be missed.
    pub fn seems_the_same(&self, other: &Self) -> bool {
        (self.archive == other.archive || (self.readable.is_some() && self.readable == other.readable))
            && self.module == other.module
            && self.surroundings == other.surroundings
            && self.added == other.added
            && self.fetched_files == other.fetched_files
    }
}

/// The paths that the node gives to its module, such as in `variables` and `var_files`.
fn paths_in_settings(record: &Record, request: &Request) -> PathReferences {
    let config = request.properties.get("resource_config").and_then(Value::as_map);
    let settings = config.into_iter().chain([&request.inputs]).flat_map(|settings| settings.iter());
    let given = settings.filter_map(|(name, value)| match name.text.as_str() {
        "source" | "source_path" | "state_links" | "files" => None,
        "backend" => value.get("config_file"),
        _ => Some(value),
    });
    let overrides = record.overrides.variables.values().chain(record.overrides.environment.values());
    let (mut values, mut references) =
        (given.chain(overrides).collect::<Vec<_>>(), PathReferences::default());
    while let Some(value) = values.pop() {
        values.extend(value.children());
        value.as_str().into_iter().for_each(|text| references.add_text(text));
    }
    references
}

/// Returns the paths outside `folder` that the module in it certainly reads.
pub fn needed_outside(folder: &Path) -> Result<Vec<PathBuf>> {
    let Some(tree) = layout::tree_around(folder, Path::new(""), None)? else { return Ok(Vec::new()) };
    let used_files = UsedFiles::of(&tree, PathReferences::default())?;
    Ok(used_files.needed_outside.iter().map(|path| tree.root.join(path)).collect())
}

fn is_left_out(path: &Path) -> bool {
    is_engine_file(path) || is_cache(path)
}

/// Whether it is a folder that a tool keeps for itself.
pub fn is_cache(path: &Path) -> bool {
    [".git", ".terraform", ".terragrunt-cache"].iter().any(|name| path.ends_with(name))
}

/// Whether it is named as a state is, or as a backup, a lock or the workspaces of one.
pub fn is_state_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".tfstate") || (name.contains(".tfstate.") && !is_configuration(path))
}

/// The empty file by which a blueprint's archive says that a state was left out of `folder`.
pub fn mark_of_state_in(folder: &Path) -> String {
    let folder: PathBuf = folder.components().collect();
    format!("{}/states/{}", attachments::FOLDER, BlobId::of(folder.as_os_str().as_encoded_bytes()).0)
}

/// State and providers, which are no part of a source.
pub fn is_engine_file(path: &Path) -> bool {
    ENGINE_FILES.iter().any(|name| path.ends_with(name))
}

/// The folder to keep, and the module's folder in it. An archive's single top folder is dropped, so
/// that the working path does not change with the version in its name.
pub fn find_module(fetched: &Fetched, source_path: &str, location: &str) -> Result<(PathBuf, PathBuf)> {
    let desired = inside(&format!("{}/{source_path}", fetched.subdir.as_deref().unwrap_or_default()))?;
    let top = archive::single_top_folder(fetched.root()).filter(|_| fetched.from_archive);
    let top_name = top.as_ref().and_then(|top| top.file_name());
    let without_top = top_name.and_then(|name| desired.strip_prefix(name).ok());
    let mut readings: Vec<&Path> = without_top.into_iter().chain([desired.as_path()]).collect();
    // Where both readings fit, Cloudify's wins: it drops the top folder of a download, and keeps a file's.
    if location.starts_with("http") {
        readings.reverse();
    }
    let root = top.as_deref().unwrap_or(fetched.root());
    if let Some(module) = readings.into_iter().find(|module| has_configuration(&root.join(module))) {
        return Ok((root.to_owned(), module.to_owned()));
    }

    let place = match desired.to_str() {
        Some("") => "at the top".to_owned(),
        _ => format!("in `{}`", desired.display()),
    };
    let error = Error::new(format!("there are no Terraform files {place} of {}", without_password(location)));
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let paths: Vec<PathBuf> = entries.map(|entry| entry.into_path()).collect();
    let modules = paths.iter().filter(|path| has_configuration(path)).map(|path| relative(path));
    let modules: Vec<String> =
        modules.map(|path| if path.is_empty() { ".".to_owned() } else { path }).collect();
    Err(error.help(match (modules.is_empty(), paths.len()) {
        (false, _) => format!("set `source_path` to a folder that has some: {}", listing(modules)),
        (true, 0 | 1) => "check `source.location`: this source is empty".to_owned(),
        (true, _) => format!(
            "check `source.location`: this source holds only {}",
            listing(paths[1..].iter().map(|path| relative(path)))
        ),
    }))
}

fn inside(path: &str) -> Result<PathBuf> {
    let mut folder = PathBuf::new();
    for component in Path::new(&path.replace('\\', "/")).components() {
        match component {
            Component::Normal(name) => folder.push(name),
            Component::ParentDir if !folder.pop() => {
                return Err(Error::new(format!(
                    "`source_path` `{}` leads out of the source",
                    path.trim_start_matches('/')
                ))
                .help("point `source.location` at a folder that holds the module"));
            }
            _ => {}
        }
    }
    Ok(folder)
}

pub fn has_configuration(folder: &Path) -> bool {
    let mut paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.any(|path| is_configuration(&path) && path.is_file())
}

/// Whether the engine reads a file of this name as part of a module.
pub fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && CONFIGURATION_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn holds_state(module: &Path) -> bool {
    module.join("terraform.tfstate").metadata().is_ok_and(|file| file.len() > 0)
}
