//! Opens and examines the home: the folder that holds everything kedge keeps, and its `config.yaml`.

mod capacity;
mod doctor;
mod webhook;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::num::{NonZeroU32, NonZeroUsize};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use indexmap::IndexSet;
use serde::Deserialize;

use crate::blueprint::read_values;
use crate::executor::Workers;
use crate::model::{
    Context, Error, Key, Map, PluginImport, PluginTypes, Result, Reveal, Value, check_id, without_password,
};
use crate::plugin::Machine;
use crate::source::{Fetcher, PINS, read_small_file};
use crate::store::{BlueprintDetails, DATABASE, Store};
use crate::temporal::{self, Temporal};
pub use doctor::{Finding, examine_machine};
pub use webhook::Webhook;

pub const CONFIG: &str = "config.yaml";
/// Providers answer an interrupt within seconds. One that has not after this long is taken to be stuck.
const DEFAULT_STOP_WAIT: u32 = 60;
const DEFAULT_WORKER_WAIT: u32 = 60;
const DEFAULT_LOST_AFTER: u32 = 30;
const SCRATCH: &str = "tmp";
const PRIVATE: u32 = 0o700;

/// A home is the folder that holds everything kedge keeps, opened with the settings of its `config.yaml`.
#[derive(Clone)]
pub struct Home {
    pub machine: Machine,
    pub parallelism: usize,
    pub stop_wait: Duration,
    pub webhooks: Vec<Webhook>,
    pub retention: Retention,
    pub workers: Arc<Workers>,
    _using_scratch: Option<Arc<File>>,
    pub warn: Warn,
    /// Without this, `blueprint:` imports come straight from the home's database.
    pub find_blueprint: Option<FindBlueprint>,
    /// The same holds for `plugin:` imports.
    pub find_plugin: Option<FindPlugin>,
    pub url_imports: UrlImports,
}

/// Says who fetches what a blueprint imports from the web.
#[derive(Clone)]
pub enum UrlImports {
    Here,
    /// A scoped token may not have the server fetch a URL, since that is done with the server's own logins.
    Refused,
    /// The server has the team's mirrors. What it refuses to fetch is fetched here.
    Server(FetchImport),
}

/// Tells the user of something that stops nothing.
pub type Warn = Arc<dyn Fn(&str) + Send + Sync>;
pub type FetchImport = Arc<dyn Fn(&str) -> Result<Vec<u8>> + Send + Sync>;
pub type FindPlugin = Arc<dyn Fn(&PluginImport) -> Result<Option<PluginTypes>> + Send + Sync>;
/// Returns the archive and the details of the stored blueprint with this id.
pub type FindBlueprint = Arc<dyn Fn(&str) -> Result<(Vec<u8>, BlueprintDetails)> + Send + Sync>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    parallelism: Option<NonZeroUsize>,
    stop_wait: Option<u32>,
    provider_relay: Option<bool>,
    mirrors: Option<BTreeMap<String, String>>,
    notify: Option<Vec<Notify>>,
    retention: Option<Retention>,
    temporal: Option<temporal::TemporalSettings>,
    workers: Option<WorkerSettings>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `default_tag`, `wait` and `lost_after`")]
struct WorkerSettings {
    default_tag: Option<String>,
    wait: Option<u32>,
    lost_after: Option<NonZeroU32>,
}

/// A worker's home is the part of a home that a worker uses. It has no database.
pub struct WorkerHome {
    pub machine: Machine,
    pub temporal: Temporal,
    pub capacity: usize,
    _using_scratch: Option<Arc<File>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with a `url`")]
struct Notify {
    url: String,
}

/// These limits say how much history a home keeps.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a map with `days` and `checks`")]
pub struct Retention {
    /// Reports, events and undelivered alerts are kept for this many days.
    pub days: u16,
    /// Each deployment keeps this many of its newest checks, and older reports only if they were news.
    pub checks: NonZeroU32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: 90, checks: const { NonZeroU32::new(1000).unwrap() } }
    }
}

impl Home {
    /// `KEDGE_HOME`, or `kedge` in the platform's data folder.
    pub fn folder() -> Result<PathBuf> {
        let named = env::var_os("KEDGE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        named
            .or_else(|| Some(dirs::data_dir()?.join("kedge")))
            .ok_or_else(|| Error::new("this user has no data folder").help("set KEDGE_HOME"))
    }

    pub fn has_database() -> Result<bool> {
        Ok(Self::folder()?.join(DATABASE).exists())
    }

    /// The folder is made if it is not there.
    pub fn locate(warn: Warn) -> Result<Self> {
        let folder = Self::folder()?;
        let folder = make_private(&folder)
            .context(|| format!("cannot use {} as kedge's home", folder.display()))
            .map_err(|error| error.help("set KEDGE_HOME to a folder that you can write to"))?;
        let home = Self::read(folder, warn)?;
        Ok(Self {
            _using_scratch: share_scratch(&home.machine.home.join(SCRATCH)).ok().map(Arc::new),
            ..home
        })
    }

    /// Writes nothing.
    pub fn read(folder: PathBuf, warn: Warn) -> Result<Self> {
        let config = read_config(&folder.join(CONFIG))?;
        let fetcher = Fetcher::new(config.mirrors.unwrap_or_default(), folder.join(SCRATCH));
        let stop_wait = Duration::from_secs(config.stop_wait.unwrap_or(DEFAULT_STOP_WAIT).into());
        let parallelism = config.parallelism.map_or_else(capacity::default_parallelism, NonZeroUsize::get);
        tracing::debug!(home = %folder.display(), parallelism, "found the home");
        let urls: IndexSet<&str> = config.notify.iter().flatten().map(|notify| notify.url.as_str()).collect();
        let webhooks = urls
            .into_iter()
            .map(Webhook::new)
            .collect::<Result<_>>()
            .map_err(|error| error.within(CONFIG))?;
        let retention = config.retention.unwrap_or_default();
        let workers = workers(config.temporal, config.workers.unwrap_or_default(), &folder)
            .map_err(|error| error.within(CONFIG))?;
        Ok(Self {
            workers: Arc::new(workers),
            machine: Machine::new(folder, fetcher).relaying(config.provider_relay.unwrap_or(true)),
            parallelism,
            stop_wait,
            webhooks,
            retention,
            warn,
            find_blueprint: None,
            find_plugin: None,
            url_imports: UrlImports::Here,
            _using_scratch: None,
        })
    }

    /// Returns a home with these settings in an empty `folder`. It shares the downloads, and has no workers or webhooks.
    pub fn scratch_in(&self, folder: &Path) -> Result<Self> {
        let (tools, pins) = (self.machine.tools(), self.machine.home.join(PINS));
        let link = |path: &Path| symlink(path, folder.join(path.file_name().unwrap_or_default()));
        let linked = fs::create_dir_all(&tools).and_then(|()| link(&tools)).and_then(|()| link(&pins));
        linked.context(|| "cannot make a scratch home")?;
        let machine = Machine::new(folder.to_owned(), self.machine.fetcher.clone())
            .relaying(self.machine.relays_providers);
        let Self { parallelism, stop_wait, .. } = *self;
        Ok(Self { machine, parallelism, stop_wait, ..Self::read(folder.to_owned(), Arc::clone(&self.warn))? })
    }

    /// The database is opened only here, so that checking a blueprint seldom needs it or its key.
    pub fn stored_blueprint(&self, id: &str) -> Result<(Vec<u8>, BlueprintDetails)> {
        if let Some(find) = &self.find_blueprint {
            return find(id);
        }
        let store = Store::open(&self.machine.home)?;
        let stored = store.existing_blueprint(id)?;
        stored.check_may_be_imported(None)?;
        Ok((store.blob(&stored.archive)?, stored.details))
    }

    pub fn for_a_worker(self) -> Result<WorkerHome> {
        let temporal =
            Arc::into_inner(self.workers).and_then(|workers| workers.temporal).ok_or_else(|| {
                Error::new("a worker needs to know where Temporal is").help(format!(
                    "add `temporal: {{address: HOST:PORT}}` to {}",
                    self.machine.home.join(CONFIG).display()
                ))
            })?;
        // Apart, in case a server has this home too.
        let mut machine = self.machine;
        machine.home.push("worker");
        Ok(WorkerHome { machine, temporal, capacity: self.parallelism, _using_scratch: self._using_scratch })
    }
}

fn workers(
    temporal: Option<temporal::TemporalSettings>,
    settings: WorkerSettings,
    folder: &Path,
) -> Result<Workers> {
    let WorkerSettings { default_tag, wait, lost_after } = settings;
    default_tag.iter().try_for_each(|tag| check_id("worker tag", tag))?;
    if default_tag.is_some() && temporal.is_none() {
        return Err(
            Error::new("`workers.default_tag` needs `temporal`").help("add `temporal: {address: HOST:PORT}`")
        );
    }
    Ok(Workers {
        temporal: temporal.map(|settings| Temporal::new(settings, folder)).transpose()?,
        default_tag,
        wait: Duration::from_secs(wait.unwrap_or(DEFAULT_WORKER_WAIT).into()),
        lost_after: Duration::from_secs(lost_after.map_or(DEFAULT_LOST_AFTER, NonZeroU32::get).into()),
    })
}

fn make_private(folder: &Path) -> io::Result<PathBuf> {
    fs::DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)?;
    // A folder that already holds other things is the user's to set permissions on.
    if fs::read_dir(folder)?.flatten().all(|entry| entry.file_name() == CONFIG) {
        fs::set_permissions(folder, fs::Permissions::from_mode(PRIVATE)).ok();
    }
    folder.canonicalize()
}

/// A process that is killed leaves its temporary files, and they can hold secrets. So whoever finds
/// the folder unused empties it.
fn share_scratch(folder: &Path) -> io::Result<File> {
    fs::DirBuilder::new().recursive(true).mode(PRIVATE).create(folder)?;
    let lock = File::open(folder)?;
    if lock.try_lock().is_ok() {
        for left in fs::read_dir(folder)?.flatten() {
            fs::remove_dir_all(left.path()).or_else(|_| fs::remove_file(left.path())).ok();
        }
    }
    lock.lock_shared().map(|()| lock)
}

fn read_config(path: &Path) -> Result<Config> {
    let is_absent = |error: std::io::Error| matches!(error.kind(), NotFound | NotADirectory);
    if path.metadata().is_err_and(is_absent) {
        return Ok(Config::default());
    }
    let name = path.display().to_string();
    let document = read_values(&name, &read_small_file(path, &name)?)?;
    let Some(settings) = document.as_map() else {
        let error = Error::new(format!("{CONFIG} must hold settings by name, but holds {}", document.kind()))
            .at(document.span.as_ref(), "not a map")
            .help("write a line `NAME: VALUE` for each");
        return if document.is_null() { Ok(Config::default()) } else { Err(error) };
    };
    // serde knows no positions, so each setting is first tried alone.
    let check = |(key, value): (&Key, &Value)| {
        let error = to_config(&Map::from_iter([(key.clone(), value.clone())])).err()?;
        Some(error.at(key.span.as_ref(), "this setting"))
    };
    Error::all(settings.iter().filter_map(check))?;
    to_config(settings)
}

/// Goes through `serde_yaml`, whose errors name the setting and what it expects.
fn to_config(settings: &Map) -> Result<Config> {
    serde_yaml::from_str(&settings.to_json(Reveal::Yes).to_string()).map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        Error::new(format!("{CONFIG}: {}", without_password(cause)))
    })
}
