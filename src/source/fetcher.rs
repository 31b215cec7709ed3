//! Turns a location into a private folder of files, choosing between copy, download and git.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use reqwest::blocking::Client;
use tempfile::TempDir;

use super::address::Address;
use super::aws::Bucket;
use super::checksum::Checksum;
use super::content::Content;
use super::http::{self, Reply};
use super::location::Location;
use super::login::Login;
use super::route::{Mirrors, Route};
use super::small_file::LARGEST_SMALL_FILE;
use super::tree::{self, MOST_BYTES, Writer};
use super::{Spec, Watch, archive, check_stop, git};
use crate::model::{Context, Error, ErrorKind, Result, suggestion};

/// Files that are a whole source without an archive around them.
const SINGLE_FILE_ENDINGS: [&str; 2] = [".tf", ".tf.json"];

#[derive(Clone)]
pub struct Fetcher {
    mirrors: Arc<Mirrors>,
    scratch: PathBuf,
    /// Made on first use: it starts a thread and loads the system's certificates.
    client: Arc<OnceLock<Result<Client>>>,
}

/// The fetched files, which are deleted when this is dropped.
#[derive(Debug)]
pub struct Fetched {
    /// What followed `//` in the location. It may not exist.
    pub subdir: Option<String>,
    pub commit: Option<String>,
    pub from_archive: bool,
    folder: TempDir,
}

impl Fetched {
    /// The whole tree, whatever `subdir` is, with any top folder and without `.git`.
    pub fn root(&self) -> &Path {
        self.folder.path()
    }
}

impl Fetcher {
    /// `mirrors` maps URL prefixes to replacements; the longest match wins.
    /// Temporary files go under `scratch`.
    pub fn new(mirrors: BTreeMap<String, String>, scratch: PathBuf) -> Self {
        Self { mirrors: Arc::new(mirrors), scratch, client: Arc::default() }
    }

    pub fn temp_dir(&self) -> Result<TempDir> {
        tree::private_folder_in(self.scratch()?)
    }

    /// A relative location is looked up under `base`, and may not leave it.
    pub fn fetch(&self, spec: &Spec, base: Option<&Path>, watch: &dyn Watch) -> Result<Fetched> {
        check_stop(watch)?;
        let checksum = Checksum::from_setting(spec.sha256.as_deref())?;
        let (location, route) = self.locate(spec, base)?;
        self.fetch_routed(location, &route, checksum, watch).map_err(|error| route.blame(error))
    }

    pub(super) fn locate(&self, spec: &Spec, base: Option<&Path>) -> Result<(Location, Route)> {
        let mut location = Location::of(spec)?;
        if let Address::Local(path) = &mut location.address {
            *path = resolve(path, base)?;
        }
        let mut route = self.route(&location.address, location.login.clone())?;
        (route.known_hosts, route.aws) = (location.known_hosts.clone(), spec.aws.clone());
        Ok((location, route))
    }

    /// A small file. The error is `NotFound` if there is no such file.
    pub fn read(&self, url: &str, watch: &dyn Watch) -> Result<Vec<u8>> {
        let (address, login) = Address::parse(url.trim())?;
        let route = self.route(&address, login)?;
        let file = self.open(&route, LARGEST_SMALL_FILE, watch).and_then(Reply::required);
        file.and_then(read_whole).map_err(|error| route.blame(error))
    }

    pub(super) fn route(&self, address: &Address, login: Option<Login>) -> Result<Route> {
        Route::new(address, login, &self.mirrors)
    }

    /// The one file at the end of `route`, downloaded if need be.
    pub(super) fn open(&self, route: &Route, limit: u64, watch: &dyn Watch) -> Result<Reply> {
        match &route.address {
            Address::Local(path) => open_local(path, limit),
            Address::Web(_) => http::download(self.client()?, route, self.scratch()?, limit, watch),
            Address::S3 { bucket, key } => {
                Bucket::open(bucket, self.client()?, route, self.scratch()?, watch)?.object(key, limit)
            }
            Address::Git(_) | Address::Scp { .. } => {
                Err(Error::new("it is a git repository, not a file").help("give a path or an http(s) URL"))
            }
        }
    }

    fn client(&self) -> Result<Client> {
        self.client.get_or_init(http::client).clone()
    }

    fn scratch(&self) -> Result<&Path> {
        fs::create_dir_all(&self.scratch)
            .context(|| format!("cannot create `{}`", self.scratch.display()))?;
        Ok(&self.scratch)
    }

    fn fetch_routed(
        &self,
        location: Location,
        route: &Route,
        checksum: Option<Checksum>,
        watch: &dyn Watch,
    ) -> Result<Fetched> {
        let local_folder = match &route.address {
            Address::Local(path) => Some(path).filter(|path| path.is_dir()),
            _ => None,
        };
        let wants_history = location.reference.is_some();
        let is_git = location.is_git || local_folder.is_some_and(|path| is_repository(path, wants_history));
        if is_git && checksum.is_some() {
            return Err(Error::new("`sha256` does not apply to a git repository")
                .help("remove it, and set `ref` to a commit to pin the content"));
        }
        if local_folder.is_some() && checksum.is_some() {
            return Err(folder_has_no_checksum());
        }
        if !is_git && wants_history {
            return Err(Error::new("`ref` applies only to a git repository")
                .help("remove it, or start the location with `git::` if this is one"));
        }

        let folder = self.temp_dir()?;
        let mut writer = Writer::new(folder.path(), watch)?.leaving_out(".git");
        let (mut commit, mut from_archive) = (None, false);
        if is_git {
            commit = Some(git::export(self, &location, route, &mut writer, watch)?);
        } else if let Some(path) = local_folder {
            copy_folder(path, &mut writer)?;
        } else if let Address::S3 { bucket, key } = &route.address {
            watch.note(&format!("downloading {route}"));
            let bucket = Bucket::open(bucket, self.client()?, route, self.scratch()?, watch)?;
            from_archive = fetch_from_bucket(&bucket, key, route, checksum, &mut writer)?;
        } else {
            if matches!(route.address, Address::Web(_)) {
                watch.note(&format!("downloading {route}"));
            }
            let file = self.open(route, MOST_BYTES, watch)?.required()?;
            from_archive = write_download(file, route, checksum, &mut writer)?;
        }
        writer.finish()?;
        Ok(Fetched { subdir: location.subdir, commit, from_archive, folder })
    }
}

/// An object if there is one under `key`, or else a folder. Says whether it was an archive.
fn fetch_from_bucket(
    bucket: &Bucket,
    key: &str,
    route: &Route,
    checksum: Option<Checksum>,
    writer: &mut Writer,
) -> Result<bool> {
    let no_object = match bucket.object(key, MOST_BYTES)? {
        Reply::Found(file) => return write_download(file, route, checksum, writer),
        Reply::Absent(error) => error,
    };
    let names_folder = key.is_empty() || key.ends_with('/');
    let folder = if names_folder { key.to_owned() } else { format!("{key}/") };
    let names = bucket.list(&folder)?.map_err(|no_folder| {
        if names_folder || no_object.kind == ErrorKind::NotFound { no_folder } else { no_object }
    })?;
    if checksum.is_some() {
        return Err(folder_has_no_checksum());
    }
    bucket.copy(&folder, &names, writer).map(|()| false)
}

fn folder_has_no_checksum() -> Error {
    Error::new("`sha256` does not apply to a folder").help("remove it, or give an archive")
}

/// Says whether the file was an archive.
fn write_download(
    mut file: File,
    route: &Route,
    checksum: Option<Checksum>,
    writer: &mut Writer,
) -> Result<bool> {
    let content = Content::of_file(&mut file)?;
    let name = route.address.file_name();
    let is_single_file = SINGLE_FILE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    if content == Content::WebPage {
        let expected = if is_single_file { "the file itself" } else { "a zip or tar archive" };
        return Err(Error::new(format!("it is an HTML page, not {expected}"))
            .help("give the direct download URL, or start the location with `git::` if it is a repository")
            .help(route.login_help()));
    }
    if let Some(expected) = checksum {
        Checksum::of_file(&mut file)?.must_match(&expected, "`sha256`")?;
    }
    if is_single_file && !matches!(content, Content::Archive(_)) {
        writer.copy(Path::new(&name), file, false)?;
        return Ok(false);
    }
    archive::extract(file, writer)?;
    Ok(true)
}

pub(super) fn read_whole(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).context(|| "cannot read it")?;
    Ok(bytes)
}

fn resolve(path: &Path, base: Option<&Path>) -> Result<PathBuf> {
    if path.is_absolute() {
        return Ok(path.to_owned());
    }
    let refuse = |why: &str| {
        Error::new(format!("the relative location `{}` {why}", path.display()))
            .help("give an absolute path or a URL")
    };
    let base = base.ok_or_else(|| refuse("has no folder to start from"))?;
    let inside = tree::normalised(path)
        .ok_or_else(|| refuse("leaves the folder that it starts from").help("or move it into that folder"))?;
    if !base.join(&inside).exists() {
        return Err(missing(&base.join(inside)).within(format!("cannot fetch `{}`", path.display())));
    }
    std::path::absolute(base.join(inside)).context(|| format!("cannot find `{}`", base.display()))
}

/// A working copy counts as a plain folder, uncommitted changes and all, unless its history is asked for.
fn is_repository(folder: &Path, wants_history: bool) -> bool {
    let is_bare = folder.join("HEAD").is_file() && folder.join("objects").is_dir();
    let named_as_one = folder.extension().is_some_and(|extension| extension == "git");
    is_bare || ((wants_history || named_as_one) && folder.join(".git").exists())
}

fn open_local(path: &Path, limit: u64) -> Result<Reply> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Reply::Absent(missing(path))),
        // Opening a pipe would wait for ever.
        Ok(found) if !found.is_file() => Err(Error::new("it is not a regular file").help("check the path")),
        Ok(found) if found.len() > limit => Err(http::too_large(limit)),
        _ => File::open(path).map(Reply::Found).context(|| "cannot open it"),
    }
}

pub(super) fn missing(path: &Path) -> Error {
    let neighbours =
        path.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
    let mut names: Vec<String> = neighbours.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.sort();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let help = match names.as_slice() {
        [] => {
            "check the path. A registry's module is no source: call it from a module of your own".to_owned()
        }
        names => suggestion(&name, names.iter().map(String::as_str), "names in that folder"),
    };
    Error::new("there is no such file or folder").kind(ErrorKind::NotFound).help(help)
}

fn copy_folder(folder: &Path, writer: &mut Writer) -> Result<()> {
    let keep = |path: &Path| !path.ends_with(".git") && !path.ends_with(".terraform");
    for entry in tree::list(folder, &keep)? {
        match entry.kind {
            tree::Kind::Folder => writer.folder(&entry.name)?,
            tree::Kind::Link(target) => writer.link(&entry.name, &target)?,
            tree::Kind::File(file) => writer.copy(&entry.name, file.open()?, file.executable)?,
        }
    }
    Ok(())
}
