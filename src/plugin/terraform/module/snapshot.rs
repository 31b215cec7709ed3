//! Fetches a Module's source and stores it, so that every later refresh and destroy sees the same files.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::origin::{Origin, base_for, fetch_file};
use crate::model::{BlobId, Error, Host, Level, Request, Result, listing, without_password};
use crate::plugin::Site;
use crate::plugin::site::HostWatch;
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
}

impl Snapshot {
    pub fn fetch(origin: &Origin, request: &Request, site: &Site, host: &dyn Host) -> Result<Self> {
        let spec = origin.spec()?;
        let base = base_for(&spec, &request.blueprint, site, host)?;
        let fetched = site.fetcher.fetch(&spec, base.as_ref().map(|base| base.path()), &HostWatch(host))?;
        let (root, module) = find_module(&fetched, &origin.source_path, &spec.location)?;

        if holds_state(&root.join(&module)) {
            let advice = if request.state.is_none() { ", and `kedge state push` gives it one" } else { "" };
            host.log(
                Level::Warning,
                &format!(
                    "the source holds a terraform.tfstate, which is not used: kedge keeps its own{advice}"
                ),
            );
        }
        let archive = host.write_blob(&archive::pack(&root, &|path| !is_engine_file(path))?)?;
        let store = |specification| {
            let (name, content) = fetch_file(specification, request, site, host)?;
            Ok((name, host.write_blob(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content))?))
        };
        let fetched_files = origin.files.iter().map(store).collect::<Result<_>>()?;
        Ok(Self { archive, module, commit: fetched.commit.clone(), fetched_files })
    }

    pub fn has_same_files(&self, other: &Self) -> bool {
        self.archive == other.archive
            && self.module == other.module
            && self.fetched_files == other.fetched_files
    }
}

/// State and providers, which are no part of a source.
pub fn is_engine_file(path: &Path) -> bool {
    ENGINE_FILES.iter().any(|name| path.ends_with(name))
}

/// The folder to keep, and the module's folder in it. An archive's single top folder is dropped, so
/// that the working path does not change with the version in its name.
pub fn find_module(fetched: &Fetched, source_path: &str, location: &str) -> Result<(PathBuf, PathBuf)> {
    let wanted = inside(&format!("{}/{source_path}", fetched.subdir.as_deref().unwrap_or_default()))?;
    let top = archive::single_top_folder(fetched.root()).filter(|_| fetched.from_archive);
    let top_name = top.as_ref().and_then(|top| top.file_name());
    let without_top = top_name.and_then(|name| wanted.strip_prefix(name).ok());
    let mut readings: Vec<&Path> = without_top.into_iter().chain([wanted.as_path()]).collect();
    // Where both readings fit, Cloudify's wins: it drops the top folder of a download, and keeps a file's.
    if location.starts_with("http") {
        readings.reverse();
    }
    let root = top.as_deref().unwrap_or(fetched.root());
    if let Some(module) = readings.into_iter().find(|module| has_configuration(&root.join(module))) {
        return Ok((root.to_owned(), module.to_owned()));
    }

    let place = match wanted.to_str() {
        Some("") => "at the top".to_owned(),
        _ => format!("in `{}`", wanted.display()),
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
