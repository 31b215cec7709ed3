//! Judges whether kedge can work on this machine.
//!
//! It needs no working home, writes nothing to one, and uses no network.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, access, statvfs};

use super::{CONFIG, Home};
use crate::model::{Context, Error, Result};
use crate::plugin::{self, Machine, ProviderSource};
use crate::source::Fetcher;
use crate::store::{self, DATABASE};

const MEGABYTE: u64 = 1 << 20;
/// An engine, unpacked.
const LEAST_ROOM: u64 = 100 * MEGABYTE;
/// A large cloud's provider, with its archive.
const AMPLE_ROOM: u64 = 1024 * MEGABYTE;
const SHORTEST_KEY: usize = 32;

/// A finding is the result of one of `kedge doctor`'s checks.
pub enum Finding {
    Fine(String),
    /// Only some blueprints will suffer.
    Warning(Error),
    Broken(Error),
}

/// A finding for each subject. Every problem has its fix as help.
pub fn examine_machine() -> Vec<(&'static str, Finding)> {
    let folder = Home::folder().and_then(|folder| {
        std::path::absolute(&folder).context(|| format!("cannot find {}", folder.display()))
    });
    let of_home = |examine: fn(&Path) -> Result<Finding>| examine(&folder.clone()?);
    let findings = [
        (
            "engine",
            with_scratch(engine),
            "put Terraform 0.13 or later, or OpenTofu, first on PATH".to_owned(),
        ),
        ("providers", providers(), "correct the file, or unset TF_CLI_CONFIG_FILE".to_owned()),
        ("home", of_home(home), "set KEDGE_HOME to a folder that you can write to".to_owned()),
        ("config", of_home(config), format!("correct or remove that in the home's {CONFIG}")),
        ("key", of_home(key), "let this user read the key file".to_owned()),
        ("python", with_scratch(python), "put Python 3.8 or later first on PATH".to_owned()),
        ("disk", of_home(disk), "set KEDGE_HOME to a folder that you can write to".to_owned()),
    ];
    let broken = |error: Error, usual_fix: String| {
        let has_fix = error.diagnostics().iter().any(|problem| !problem.help.is_empty());
        Finding::Broken(if has_fix { error } else { error.help(usual_fix) })
    };
    (findings.into_iter())
        .map(|(subject, found, fix)| (subject, found.unwrap_or_else(|error| broken(error, fix))))
        .collect()
}

fn warning(message: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::Warning(Error::new(message).help(fix))
}

/// A program's answer goes to a file, which must not be in the home.
fn with_scratch(examine: fn(&Path) -> Result<Finding>) -> Result<Finding> {
    let scratch = tempfile::tempdir()
        .context(|| "cannot make a temporary folder")
        .map_err(|error| error.help("set TMPDIR to a folder that you can write to"))?;
    examine(scratch.path())
}

fn engine(scratch: &Path) -> Result<Finding> {
    let machine = Machine::new(scratch.to_owned(), Fetcher::new(Default::default(), scratch.to_owned()));
    // A run's help speaks of its blueprint, and here there is none.
    let engines = plugin::engines_on_path(&machine).map_err(|error| Error::new(error.message()))?;
    Ok(match engines.is_empty() {
        true => warning(
            "there is no `terraform` or `tofu` on PATH, which `use_existing_resource` and the example need",
            "install one, or drop `use_existing_resource` from a blueprint to have an engine downloaded",
        ),
        false => Finding::Fine(engines.join(", ")),
    })
}

fn providers() -> Result<Finding> {
    let mut places = Vec::new();
    for source in plugin::provider_sources()? {
        places.push(match source {
            ProviderSource::Registries => "their registries (not contacted)".to_owned(),
            ProviderSource::Server(url) => format!("the mirror {url} (not contacted)"),
            ProviderSource::Folder(folder) if folder.is_dir() => format!("the mirror {}", folder.display()),
            ProviderSource::Folder(folder) => {
                return Err(Error::new(format!("the provider mirror {} is not there", folder.display())).help(
                    "fill it with `terraform providers mirror`, or correct `filesystem_mirror` in the engine's configuration",
                ));
            }
            ProviderSource::NotUnderstood(file) => {
                return Ok(warning(
                    format!("kedge cannot understand the engine's configuration {}", file.display()),
                    "check its syntax; `terraform version` prints what the engine finds wrong with it",
                ));
            }
        });
    }
    Ok(Finding::Fine(format!("from {}", places.join(", "))))
}

fn home(folder: &Path) -> Result<Finding> {
    let (name, existing) = (folder.display(), nearest_existing(folder));
    if !existing.is_dir() {
        return Err(Error::new(format!("{} is not a folder", existing.display())));
    }
    let database = folder.join(DATABASE);
    for path in [existing, &database].into_iter().filter(|path| path.exists()) {
        access(path, Access::READ_OK | Access::WRITE_OK)
            .context(|| format!("cannot write to {}", path.display()))
            .map_err(|error| error.help("give it to this user, or set KEDGE_HOME to another folder"))?;
    }
    if store::stored_format(folder)? == 0 {
        return Ok(Finding::Fine(format!("{name} will be set up on first use")));
    }
    if folder.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o077 != 0) {
        return Ok(warning(format!("{name} is open to other users"), format!("chmod 700 '{name}'")));
    }
    Ok(Finding::Fine(name.to_string()))
}

fn config(folder: &Path) -> Result<Finding> {
    Home::read(folder.to_owned(), std::sync::Arc::new(|_| ()))?;
    let file = folder.join(CONFIG);
    Ok(Finding::Fine(match file.exists() {
        true => file.display().to_string(),
        false => format!("no {CONFIG}, so the defaults apply"),
    }))
}

fn key(folder: &Path) -> Result<Finding> {
    let is_weak = store::key_from_environment().is_some_and(|key| key.trim().len() < SHORTEST_KEY);
    Ok(match store::stored_format(folder) {
        Err(_) => warning("not tried, because the database cannot be read", "fix the home first"),
        Ok(0) if is_weak => warning(
            "KEDGE_SECRET_KEY is short enough to be guessed",
            "before the first use, set it to what `openssl rand -base64 32` prints",
        ),
        Ok(0) => Finding::Fine("nothing is encrypted yet".to_owned()),
        Ok(_) => {
            store::try_key(folder)?;
            if is_weak {
                return Ok(warning(
                    "KEDGE_SECRET_KEY opens the database, and is short enough to be guessed",
                    "a home cannot change its key: guard the database and its backups as if they were in clear",
                ));
            }
            Finding::Fine(format!("{} opens the database", store::key_origin(folder)))
        }
    })
}

fn python(scratch: &Path) -> Result<Finding> {
    let fix = "install Python 3.8 or later if a blueprint has Python scripts; it needs no packages";
    Ok(match plugin::python_on_path(scratch) {
        Ok(Some(python)) => Finding::Fine(python),
        Ok(None) => warning("there is no `python3` on PATH", fix),
        Err(error) => Finding::Warning(error.help(fix)),
    })
}

fn disk(folder: &Path) -> Result<Finding> {
    let disk = statvfs(nearest_existing(folder))
        .context(|| format!("cannot measure the disk of {}", folder.display()))?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    let room = format!("{} MB free for the home", free / MEGABYTE);
    let fix = "free some space, or move the home to a larger disk and set KEDGE_HOME";
    Ok(match free {
        _ if disk.f_blocks == 0 => Finding::Fine("the home's file system does not tell its size".to_owned()),
        ..LEAST_ROOM => Finding::Broken(Error::new(format!("only {room}")).help(fix)),
        LEAST_ROOM..AMPLE_ROOM => warning(format!("{room}, and one provider can take more"), fix),
        _ => Finding::Fine(room),
    })
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path)
}
