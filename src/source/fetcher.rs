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
use super::discovery::{self, Discovered};
use super::http::{self, Reply};
use super::location::Location;
use super::login::Login;
use super::route::{Mirrors, Route};
use super::small_file::LARGEST_SMALL_FILE;
use super::stated_checksum::{self, StatedChecksum};
use super::tree::{self, MOST_BYTES, Withheld, Writer};
use super::{Spec, Watch, archive, check_stop, git, netrc};
use crate::model::{Context, Error, ErrorKind, Result, listing, suggestion};

/// Files that are a whole source without an archive around them.
const SINGLE_FILE_ENDINGS: [&str; 2] = [".tf", ".tf.json"];
const MOST_REFERRALS: usize = 10;

/// Fetches a location into a temporary folder, through the configured mirrors.
#[derive(Clone)]
pub struct Fetcher {
    mirrors: Arc<Mirrors>,
    scratch: PathBuf,
    /// The client is made on first use, because it starts a thread and loads the system's certificates.
    client: Arc<OnceLock<Result<Client>>>,
}

/// The fetched files, which are deleted when this is dropped.
#[derive(Debug)]
pub struct Fetched {
    /// What followed `//` in the location. It may not exist.
    pub subdir: Option<String>,
    pub commit: Option<String>,
    pub from_archive: bool,
    /// The folder on this machine that it is a copy of.
    pub copy_of: Option<PathBuf>,
    /// Parts of a repository that cannot be had, such as a link that leads out of it.
    withheld: Vec<Withheld>,
    folder: TempDir,
}

impl Fetched {
    /// The whole tree, whatever `subdir` is, with any top folder and without `.git`.
    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Fails if a path that `is_needed` is missing from the tree.
    pub fn require(&self, is_needed: impl Fn(&Path) -> bool) -> Result<()> {
        self.withheld.iter().find(|(path, _)| is_needed(path)).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}

/// What a file must hash to.
pub(super) struct Checksums {
    setting: Option<Checksum>,
    /// The digits that the location gives.
    stated: Option<String>,
}

impl Checksums {
    pub(super) fn verify(&self, file: &mut File) -> Result<()> {
        if let Some(expected) = &self.setting {
            Checksum::of_file(file)?.must_match(expected, "`sha256`")?;
        }
        self.stated.iter().try_for_each(|expected| stated_checksum::verify(file, expected))
    }

    /// `what` is something that has no checksum.
    fn refuse_for(&self, what: &str, help: &str) -> Result<()> {
        let given = self.setting.as_ref().map(|_| "sha256").or(self.stated.as_ref().map(|_| "?checksum="));
        given.map_or(Ok(()), |name| Err(Error::new(format!("`{name}` does not apply to {what}")).help(help)))
    }

    fn refuse_for_folder(&self) -> Result<()> {
        self.refuse_for("a folder", "remove it, or give an archive")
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
        let fetched = self.fetch_partly(spec, base, watch)?;
        let subdir = Path::new(fetched.subdir.as_deref().unwrap_or_default());
        fetched.require(|path| path.starts_with(subdir) || subdir.starts_with(path))?;
        Ok(fetched)
    }

    /// For a caller that goes on to say which paths it needs, with [`Fetched::require`].
    pub fn fetch_partly(&self, spec: &Spec, base: Option<&Path>, watch: &dyn Watch) -> Result<Fetched> {
        check_stop(watch)?;
        let (mut location, mut route) = self.locate(spec, base)?;
        for _ in 0..=MOST_REFERRALS {
            let download =
                match self.discover(&location, &route, watch).map_err(|error| route.blame(error))? {
                    Discovered::Location(named) => {
                        location = location.followed_to(&named).map_err(|error| route.blame(error))?;
                        route = self.route_to(&location, spec)?;
                        continue;
                    }
                    Discovered::Archive(file) => Some(file),
                    Discovered::Nothing => None,
                };
            return self
                .fetch_routed(spec, &location, &route, download, watch)
                .map_err(|error| route.blame(error));
        }
        let error =
            Error::new(format!("servers have named another location more than {MOST_REFERRALS} times"));
        Err(route.blame(error.help("give the location of the module itself")))
    }

    pub(super) fn locate(&self, spec: &Spec, base: Option<&Path>) -> Result<(Location, Route)> {
        Checksum::from_setting(spec.sha256.as_deref())?;
        let mut location = Location::of(spec)?;
        if let Address::Local(path) = &mut location.address {
            *path = resolve(path, base)?;
        }
        let route = self.route_to(&location, spec)?;
        Ok((location, route))
    }

    fn route_to(&self, location: &Location, spec: &Spec) -> Result<Route> {
        let mut route = self.route(&location.address, location.login.clone())?;
        (route.known_hosts, route.aws) = (location.known_hosts.clone(), spec.aws.clone());
        route.bucket = location.bucket.clone();
        // git reads the netrc file by itself.
        if let (Address::Web(server), None, false) = (&route.address, &route.login, location.is_git) {
            route.login = netrc::login_for(server)?;
        }
        Ok(route)
    }

    fn discover(&self, location: &Location, route: &Route, watch: &dyn Watch) -> Result<Discovered> {
        let (Address::Web(url), false) = (&route.address, location.is_git) else {
            return Ok(Discovered::Nothing);
        };
        watch.note(&format!("downloading {route}"));
        if location.is_archive || is_single_file(&route.address.file_name()) {
            return Ok(Discovered::Nothing);
        }
        discovery::ask(self.client()?, url, route, self.scratch()?, watch)
    }

    pub(super) fn checksums(&self, spec: &Spec, location: &Location, watch: &dyn Watch) -> Result<Checksums> {
        let stated = match &location.checksum {
            Some(StatedChecksum::ListedAt(url)) => Some(self.listed_checksum(url, spec, location, watch)?),
            Some(StatedChecksum::Digits(digits)) => Some(digits.clone()),
            None => None,
        };
        Ok(Checksums { setting: Checksum::from_setting(spec.sha256.as_deref())?, stated })
    }

    fn listed_checksum(&self, url: &str, spec: &Spec, file: &Location, watch: &dyn Watch) -> Result<String> {
        let mut list = Location::of(&Spec { location: url.to_owned(), ..Spec::default() })?;
        if list.login.is_none() && list.address.same_origin(&file.address) {
            list.login.clone_from(&file.login);
        }
        let route = self.route_to(&list, spec)?;
        let sums =
            self.open(&route, LARGEST_SMALL_FILE, watch).and_then(Reply::required).and_then(read_whole);
        let sums = sums.map_err(|error| route.blame(error))?;
        let path = file.address.in_full();
        stated_checksum::listed(&String::from_utf8_lossy(&sums), path.split('?').next().unwrap_or(&path))
            .ok_or_else(|| Error::new(format!("{route} lists no checksum for it")).help("check `?checksum=`"))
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
                Bucket::open(bucket, route, self.scratch()?, watch)?.object(key, limit)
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

    /// `download` is the file at the end of `route`, if that has come already.
    fn fetch_routed(
        &self,
        spec: &Spec,
        location: &Location,
        route: &Route,
        download: Option<File>,
        watch: &dyn Watch,
    ) -> Result<Fetched> {
        let checksums = self.checksums(spec, location, watch)?;
        let local_folder = match &route.address {
            Address::Local(path) => Some(path).filter(|path| path.is_dir()),
            _ => None,
        };
        let wants_history = location.reference.is_some();
        let is_git = location.is_git || local_folder.is_some_and(|path| is_repository(path, wants_history));
        if is_git {
            checksums
                .refuse_for("a git repository", "remove it, and set `ref` to a commit to pin the content")?;
        } else if local_folder.is_some() {
            checksums.refuse_for_folder()?;
        }
        if !is_git && wants_history {
            return Err(Error::new("`ref` applies only to a git repository")
                .help("remove it, or start the location with `git::` if this is one"));
        }

        let folder = self.temp_dir()?;
        let mut writer = Writer::new(folder.path(), watch)?.leaving_out(".git");
        let (mut commit, mut from_archive) = (None, false);
        if is_git {
            commit = Some(git::export(self, location, route, &mut writer, watch)?);
        } else if let Some(path) = local_folder {
            copy_folder(path, &mut writer)?;
        } else if let Address::S3 { bucket, key } = &route.address {
            watch.note(&format!("downloading {route}"));
            let bucket = Bucket::open(bucket, route, self.scratch()?, watch)?;
            from_archive = fetch_from_bucket(&bucket, key, route, &checksums, &mut writer)?;
        } else {
            let file = download.map_or_else(|| self.open(route, MOST_BYTES, watch)?.required(), Ok)?;
            from_archive = write_download(file, route, &checksums, &mut writer)?;
        }
        // A repository holds much that is no business of a module's. An archive was made to be used whole.
        let withheld = if is_git { writer.finish_partly()? } else { writer.finish().map(|()| Vec::new())? };
        let subdir = location.subdir.as_deref().map(|subdir| matching(folder.path(), subdir)).transpose()?;
        let copy_of = local_folder.filter(|_| !is_git).cloned();
        Ok(Fetched { subdir, commit, from_archive, copy_of, withheld, folder })
    }
}

/// `subdir`, or the one path under `root` that it matches as a pattern.
fn matching(root: &Path, subdir: &str) -> Result<String> {
    if !subdir.contains(['*', '?', '[']) || root.join(subdir).exists() {
        return Ok(subdir.to_owned());
    }
    let pattern = format!("{}/{subdir}", glob::Pattern::escape(&root.to_string_lossy()));
    let found = glob::glob(&pattern).context(|| format!("`//{subdir}` is not a valid pattern"))?.flatten();
    let found: Vec<String> =
        found.filter_map(|path| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned())).collect();
    let complaint = match found.as_slice() {
        [only] => return Ok(only.clone()),
        [] => "nothing".to_owned(),
        several => listing(several),
    };
    Err(Error::new(format!("`//{subdir}` matches {complaint}")).help("it must match exactly one folder"))
}

fn is_single_file(name: &str) -> bool {
    SINGLE_FILE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// An object if there is one under `key`, or else a folder. Says whether it was an archive.
fn fetch_from_bucket(
    bucket: &Bucket,
    key: &str,
    route: &Route,
    checksums: &Checksums,
    writer: &mut Writer,
) -> Result<bool> {
    let no_object = match bucket.object(key, MOST_BYTES)? {
        Reply::Found(file) => return write_download(file, route, checksums, writer),
        Reply::Absent(error) => error,
    };
    let names_folder = key.is_empty() || key.ends_with('/');
    let folder = if names_folder { key.to_owned() } else { format!("{key}/") };
    let names = bucket.list(&folder)?.map_err(|no_folder| {
        if names_folder || no_object.kind == ErrorKind::NotFound { no_folder } else { no_object }
    })?;
    checksums.refuse_for_folder()?;
    bucket.copy(&folder, &names, writer).map(|()| false)
}

/// Says whether the file was an archive.
fn write_download(mut file: File, route: &Route, checksums: &Checksums, writer: &mut Writer) -> Result<bool> {
    let content = Content::of_file(&mut file)?;
    let name = route.address.file_name();
    let is_single_file = is_single_file(&name);
    if content == Content::WebPage {
        let expected = if is_single_file { "the file itself" } else { "a zip or tar archive" };
        return Err(Error::new(format!("it is an HTML page, not {expected}"))
            .help("give the direct download URL, or start the location with `git::` if it is a repository")
            .help(route.login_help()));
    }
    checksums.verify(&mut file)?;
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
    let keep =
        |path: &Path| ![".git", ".terraform", ".terragrunt-cache"].iter().any(|name| path.ends_with(name));
    for entry in tree::list(folder, &keep)? {
        match entry.kind {
            tree::Kind::Folder => writer.folder(&entry.name)?,
            tree::Kind::Link(target) => writer.link(&entry.name, &target)?,
            tree::Kind::File(file) => writer.copy(&entry.name, file.open()?, file.executable)?,
        }
    }
    Ok(())
}
