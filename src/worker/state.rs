//! What a worker keeps on disk about itself: its id, and the activities that it has taken and not yet ended.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::model::{Context, Error, Result, check_id};
use crate::temporal::Activity;

/// The worker's id and its unfinished activities, which outlast a restart.
pub struct WorkerState {
    pub id: String,
    pub host: String,
    activities: PathBuf,
    _lock: File,
}

impl WorkerState {
    pub fn open(folder: &Path) -> Result<Self> {
        let (activities, id_file) = (folder.join("activities"), folder.join("id"));
        let using = || format!("cannot use {}", folder.display());
        let lock = fs::create_dir_all(&activities)
            .and_then(|()| File::create(folder.join("lock")))
            .context(using)?;
        lock.try_lock()
            .map_err(|_| Error::new("another worker uses this home").help("give each its own KEDGE_HOME"))?;
        let id = match fs::read_to_string(&id_file) {
            Ok(id) if check_id("worker", &id).is_ok() => id,
            _ => {
                let id = uuid::Uuid::new_v4().to_string();
                write_durably(&id_file, id.as_bytes()).context(using).map(|()| id)?
            }
        };
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(Self { id, host, activities, _lock: lock })
    }

    /// Comes before the claim, so that no operation is ever begun and then forgotten.
    pub fn note(&self, activity: &Activity) -> Result<()> {
        check_id("ticket", &activity.ticket)?;
        write_durably(&self.activities.join(&activity.ticket), &activity.token)
            .context(|| "cannot note an operation")
    }

    pub fn forget(&self, activity: &Activity) {
        fs::remove_file(self.activities.join(&activity.ticket)).ok();
    }

    pub fn unfinished(&self) -> Result<Vec<Activity>> {
        let read = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok(Activity {
                ticket: entry.file_name().to_string_lossy().into_owned(),
                token: fs::read(entry.path())?,
            })
        };
        let all: io::Result<_> =
            fs::read_dir(&self.activities).and_then(|entries| entries.map(read).collect());
        all.context(|| format!("cannot read {}", self.activities.display()))
    }
}

fn write_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::write(path, content)?;
    File::open(path)?.sync_all()
}
