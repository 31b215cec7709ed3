//! A blueprint's folder, wherever it came from, as the resolver that the language reads through.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::{any::Any, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;
use url::Url;

use super::packed::Packed;
use super::upload_filter::UploadFilter;
use crate::blueprint::STORED_PREFIX;
use crate::blueprint::{Blueprint, Resolver};
use crate::home::Home;
use crate::model::{Context, Error, PluginImport, PluginTypes, Result, suggestion, without_password};
use crate::plugin::{
    ReadFiles, attachments, has_configuration, holds_state, is_configuration, mark_of_state_in,
};
use crate::source::{Content, Spec, archive, normalised, read_small_file};
use crate::store::BlueprintDetails;

pub const DEFAULT_MAIN_FILE: &str = "blueprint.yaml";

pub struct BlueprintFiles<'a> {
    pub(super) home: &'a Home,
    pub root: PathBuf,
    pub main_file: String,
    /// The id that `cfy` would give it.
    pub default_id: String,
    /// What was imported from beyond the folder, by URL or path, in base64.
    fetched_imports: RefCell<BTreeMap<String, String>>,
    /// The files in the folder that loading it has asked for.
    files_read: RefCell<BTreeSet<PathBuf>>,
    /// A stored blueprint reads nothing that was not stored with it.
    is_stored: bool,
    /// These are the blueprints that `blueprint:` imports name, by id.
    imported_blueprints: RefCell<BTreeMap<String, Self>>,
    /// Only a blueprint in the user's own folder may import files from beyond it.
    is_local: bool,
    /// One that has come over the network may not name a file of this machine by URL either.
    is_received: bool,
    /// One in a checkout of a repository imports no file from beyond this folder.
    checkout: Option<PathBuf>,
    /// The main file, if it is not on disk.
    unsaved: Option<String>,
    _temporary_folder: Option<Box<dyn Any>>,
}

impl<'a> BlueprintFiles<'a> {
    /// `location` is a YAML file, a folder, or an archive by path or URL.
    pub fn open(home: &'a Home, location: &str, main_file: Option<&str>) -> Result<Self> {
        let fetcher = &home.machine.fetcher;
        let is_url = location.contains("://");
        let path = if is_url { PathBuf::from(location) } else { existing(Path::new(location))? };
        let mut temporary_folder = None;
        let (root, main, name) = match (path.parent(), file_name(&path)) {
            (_, name) if path.is_dir() => (path.clone(), main_file.map(str::to_owned), name),
            (Some(folder), name) if !is_url && !is_archive(&path) => {
                (folder.to_owned(), Some(name), file_name(folder))
            }
            (_, name) => {
                let location = path.to_string_lossy().into_owned();
                let fetched = fetcher.fetch(&Spec { location, ..Spec::default() }, None, &())?;
                let top = archive::single_top_folder(fetched.root());
                let name = top
                    .as_deref()
                    .map_or_else(|| name.split('.').next().unwrap_or_default().to_owned(), file_name);
                // A subfolder may be named with the archive's top folder, or without it.
                let subdir = fetched.subdir.as_deref().unwrap_or_default();
                let in_top = top.map(|top| top.join(subdir)).filter(|root| root.is_dir());
                let root = in_top.unwrap_or_else(|| fetched.root().join(subdir));
                temporary_folder = Some(Box::new(fetched) as Box<dyn Any>);
                (root, main_file.map(str::to_owned), name)
            }
        };
        let main = main.unwrap_or_else(|| DEFAULT_MAIN_FILE.to_owned());
        if is_configuration(Path::new(&main)) {
            return Err(is_a_module(location, &root.to_string_lossy()));
        }
        if !root.join(&main).is_file() {
            let yaml = yaml_files(&root);
            if yaml.iter().all(|name| name.starts_with('.')) && has_configuration(&root) {
                return Err(is_a_module(location, location));
            }
            return Err(Error::new(format!("{} holds no `{main}`", without_password(location)))
                .help(suggestion(&main, yaml.iter().map(String::as_str), "YAML files at its top"))
                .help("name the main file with `-n`"));
        }
        Ok(Self {
            default_id: default_id(&name, main_file),
            is_local: temporary_folder.is_none(),
            _temporary_folder: temporary_folder,
            ..Self::at(home, root, main)
        })
    }

    fn at(home: &'a Home, root: PathBuf, main_file: String) -> Self {
        Self {
            home,
            root,
            main_file,
            default_id: String::new(),
            fetched_imports: RefCell::default(),
            files_read: RefCell::default(),
            is_stored: false,
            imported_blueprints: RefCell::default(),
            is_local: true,
            is_received: false,
            checkout: None,
            unsaved: None,
            _temporary_folder: None,
        }
    }

    /// The blueprint that the folder of `file` would be, if that file had this text.
    pub fn unsaved(home: &'a Home, file: &Path, text: &str) -> Self {
        Self {
            unsaved: Some(text.to_owned()),
            ..Self::at(home, file.parent().unwrap_or(file).to_owned(), file_name(file))
        }
    }

    /// `path` leads from the top of the checkout to the main file.
    pub fn in_checkout(home: &'a Home, checkout: &Path, path: &str) -> Result<Self> {
        let file = checkout.join(path);
        if !file.is_file() {
            return Err(Error::new(format!("the repository has no file `{path}` at this commit")));
        }
        let opened = Self::at(home, file.parent().unwrap_or(checkout).to_owned(), file_name(&file));
        Ok(Self {
            is_received: true,
            checkout: Some(checkout.to_owned()),
            default_id: "blueprint".to_owned(),
            ..opened
        })
    }

    /// `folder` is inside the files of another blueprint, which are at `top`.
    pub fn inside(home: &'a Home, top: &Path, folder: &Path, main_file: Option<&str>) -> Result<Self> {
        check_is_inside(main_file)?;
        let opened = Self::open(home, &folder.to_string_lossy(), main_file)?;
        Ok(Self { is_received: true, checkout: Some(top.to_owned()), ..opened })
    }

    /// The files that loading it has read, as paths from the top of the checkout. `folder` is its own there.
    pub fn paths_read(&self, folder: &Path) -> Vec<PathBuf> {
        let (inside, beyond) = (self.files_read.borrow(), self.fetched_imports.borrow());
        let all = inside.iter().map(PathBuf::as_path).chain(beyond.keys().map(Path::new));
        all.filter_map(|path| normalised(&folder.join(path))).collect()
    }

    /// Opens an archive that somebody has sent, which is at `url`.
    pub fn received(home: &'a Home, url: &Url, main_file: Option<&str>) -> Result<Self> {
        check_is_inside(main_file)?;
        Ok(Self { is_received: true, ..Self::open(home, url.as_str(), main_file)? })
    }

    pub fn stored(home: &'a Home, id: &str, content: &[u8], details: &BlueprintDetails) -> Result<Self> {
        let folder = home.machine.fetcher.temp_dir()?;
        archive::unpack(Cursor::new(content), folder.path())?;
        Ok(Self::unpacked(home, folder, id, &details.main_file, &details.fetched_imports))
    }

    /// Like a stored blueprint, one that a command has sent reads nothing but what has come with it.
    pub fn packed(home: &'a Home, packed: &Packed) -> Result<Self> {
        check_is_inside(Some(&packed.main_file))?;
        let folder = home.machine.fetcher.temp_dir()?;
        archive::unpack_received(Cursor::new(&packed.archive.0), folder.path())?;
        Ok(Self::unpacked(home, folder, &packed.default_id, &packed.main_file, &packed.fetched_imports))
    }

    fn unpacked(
        home: &'a Home,
        folder: TempDir,
        id: &str,
        main_file: &str,
        fetched_imports: &BTreeMap<String, String>,
    ) -> Self {
        let opened = Self::at(home, folder.path().to_owned(), main_file.to_owned());
        Self {
            default_id: id.to_owned(),
            fetched_imports: RefCell::new(fetched_imports.clone()),
            is_stored: true,
            is_local: false,
            _temporary_folder: Some(Box::new(folder)),
            ..opened
        }
    }

    pub fn load(&self) -> Result<Blueprint> {
        let mut blueprint = Blueprint::load_with(&self.main_file, self, super::runnable::refusals)?;
        blueprint.conceal_variables(&crate::plugin::sensitive_variables_in(
            &blueprint,
            &self.root,
            &self.home.machine,
        ));
        Ok(blueprint)
    }

    pub fn own_folder(&self) -> Option<String> {
        self.root.to_str().filter(|_| self.is_local && self.checkout.is_none()).map(str::to_owned)
    }

    pub fn fetched_imports(&self) -> BTreeMap<String, String> {
        self.fetched_imports.borrow().clone()
    }

    /// What the blueprint's scripts need from beyond its folder, by its path in the stored archive.
    pub fn attachments(&self, blueprint: &Blueprint) -> Result<BTreeMap<String, Vec<u8>>> {
        let archive_of = |id: &str| {
            self.with_imported(id, |files| archive::pack(&files.root, &|_| true).map(Some))?
                .ok_or_else(|| not_stored(id))
        };
        attachments::gather(blueprint, |url| self.home.fetch_import(url), archive_of)
    }

    /// Tells which paths in the folder are part of the blueprint.
    pub fn filter(&self) -> Result<UploadFilter> {
        let mut filter = UploadFilter::of(&self.root, &self.home.machine.home)?;
        let ReadFiles { named, unnamed, .. } =
            if filter.has_rules() { self.files_needed() } else { ReadFiles::default() };
        filter.needed = &*self.files_read.borrow() | &named;
        match self.is_stored {
            true => filter.needed.extend(unnamed),
            false => filter.missed = unnamed.into_iter().filter(|file| filter.ignores(file)).collect(),
        }
        Ok(filter)
    }

    /// The folder as it is stored, with what its scripts need from beyond it.
    pub fn pack(&self, blueprint: &Blueprint) -> Result<Vec<u8>> {
        let (filter, mut added) = (self.filter()?, self.attachments(blueprint)?);
        let has_state = |file: &&PathBuf| holds_state(&self.root.join(file).with_file_name(""));
        let states =
            filter.left_out.iter().filter(|file| file.ends_with("terraform.tfstate")).filter(has_state);
        added.extend(states.map(|file| (mark_of_state_in(&file.with_file_name("")), Vec::new())));
        added.extend(self.unsaved.clone().map(|text| (self.main_file.clone(), text.into_bytes())));
        filter.check_misses_nothing()?;
        archive::with_files(archive::pack(&self.root, &|path| filter.keeps(path))?, &added)
    }

    fn remembering(
        &self,
        name: &str,
        read: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        if let Some(encoded) = self.fetched_imports.borrow().get(name) {
            return BASE64_STANDARD.decode(encoded).map(Some).context(|| "cannot read a stored import");
        }
        let content = read()?;
        self.fetched_imports
            .borrow_mut()
            .extend(content.iter().map(|content| (name.to_owned(), BASE64_STANDARD.encode(content))));
        Ok(content)
    }

    fn with_imported(
        &self,
        id: &str,
        read: impl FnOnce(&Self) -> Result<Option<Vec<u8>>>,
    ) -> Result<Option<Vec<u8>>> {
        if self.is_stored {
            return Ok(None);
        }
        let mut imported = self.imported_blueprints.borrow_mut();
        if !imported.contains_key(id) {
            let (archive, details) = self.home.stored_blueprint(id)?;
            imported.insert(id.to_owned(), Self::stored(self.home, id, &archive, &details)?);
        }
        read(&imported[id])
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some(text) = self.unsaved.as_ref().filter(|_| path == self.main_file) {
            return Ok(Some(text.clone().into_bytes()));
        }
        let file = self.root.join(path);
        let is_in_reach = |top: &PathBuf| file.canonicalize().is_ok_and(|own| own.starts_with(top));
        (file.is_file() && self.checkout.as_ref().is_none_or(is_in_reach))
            .then(|| read_small_file(&file, path))
            .transpose()
    }
}

impl Resolver for BlueprintFiles<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some((id, inside)) = path.strip_prefix(STORED_PREFIX).and_then(|rest| rest.split_once('/')) {
            return self.remembering(path, || self.with_imported(id, |files| files.read(inside)));
        }
        if is_inside(path) {
            self.files_read.borrow_mut().extend(normalised(Path::new(path)));
            return self.read_file(path);
        }
        self.remembering(path, || if self.is_local { self.read_file(path) } else { Ok(None) })
    }

    fn exists(&self, path: &str) -> bool {
        if path.starts_with(STORED_PREFIX) {
            return matches!(self.read(path), Ok(Some(_)));
        }
        self.files_read.borrow_mut().extend(normalised(Path::new(path)));
        is_inside(path) && self.root.join(path).is_file()
    }

    fn stored_blueprint(&self, id: &str) -> Result<String> {
        let main_file = self.remembering(&format!("{STORED_PREFIX}{id}"), || {
            self.with_imported(id, |files| Ok(Some(files.main_file.clone().into_bytes())))
        })?;
        Ok(String::from_utf8_lossy(&main_file.ok_or_else(|| not_stored(id))?).into_owned())
    }

    fn plugin(&self, import: &PluginImport) -> Result<Option<PluginTypes>> {
        // A stored blueprint keeps the version that it was uploaded with.
        let found = self.remembering(&format!("plugin:{}?{}", import.name, import.range), || {
            let found = (!self.is_stored).then(|| self.home.plugin_types(import)).transpose()?.flatten();
            found.map(|own| serde_json::to_vec(&own).context(|| "cannot keep an import")).transpose()
        })?;
        found.map(|own| serde_json::from_slice(&own).context(|| "cannot read a stored import")).transpose()
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        if self.is_received && !is_on_the_web(url) {
            return Err(Error::new(format!("an uploaded blueprint cannot import {}", without_password(url)))
                .help("put the file into the archive, or import it by an http(s) URL"));
        }
        self.remembering(url, || (!self.is_stored).then(|| self.home.fetch_import(url)).transpose())?
            .ok_or_else(|| not_stored(url))
    }
}

fn not_stored(import: &str) -> Error {
    Error::new(format!("{} was not stored with the blueprint", without_password(import)))
        .help("upload it again")
}

fn is_a_module(location: &str, source: &str) -> Error {
    Error::new(format!("{} is a Terraform module, and no blueprint", without_password(location)))
        .help(format!("write one for it: kedge blueprints init --from {}", without_password(source)))
}

pub fn is_on_the_web(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

fn check_is_inside(main_file: Option<&str>) -> Result<()> {
    main_file.filter(|file| !is_inside(file)).map_or(Ok(()), |outside| {
        Err(Error::new(format!("the main file `{outside}` is not inside the archive"))
            .help("give its path from the archive's top folder"))
    })
}

fn is_inside(path: &str) -> bool {
    !path.starts_with('/') && path.split('/').all(|part| part != "..")
}

/// A link to a blueprint file is not followed, so its imports are looked for beside the link.
fn existing(path: &Path) -> Result<PathBuf> {
    let absolute = || match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_file() => {
            Ok(Path::new(".").join(folder).canonicalize()?.join(name))
        }
        _ => path.canonicalize(),
    };
    absolute().map_err(|cause: io::Error| {
        Error::new(format!("cannot read the blueprint {}: {cause}", path.display()))
            .help("give a YAML file, its folder, or an archive by path or URL")
    })
}

fn is_archive(path: &Path) -> bool {
    fs::File::open(path).is_ok_and(|mut file| matches!(Content::of_file(&mut file), Ok(Content::Archive(_))))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn yaml_files(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| file_name(&entry.path()));
    let mut names: Vec<String> =
        names.filter(|name| name.ends_with(".yaml") || name.ends_with(".yml")).collect();
    names.sort();
    names
}

/// The folder's name, and the main file's if `-n` named another than the default.
fn default_id(folder: &str, named_file: Option<&str>) -> String {
    let file =
        named_file.filter(|file| *file != DEFAULT_MAIN_FILE).and_then(|file| Path::new(file).file_stem());
    let name = file.map_or(folder.to_owned(), |file| format!("{folder}.{}", file.to_string_lossy()));
    let id: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' }).collect();
    match id.trim_start_matches(['.', '-']) {
        "" => "blueprint".to_owned(),
        id => id.to_owned(),
    }
}
