//! Each plugin's virtual environment, which is made on the machine that first runs it.

use std::fs::{self, File, TryLockError};
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Watch;
use super::ending::last_lines;
use crate::model::{BlobId, Context, Error, Host, Level, PluginContext, Result};
use crate::plugin::Machine;
use crate::plugin::programs::on_path;
use crate::process::{self, Command};
use crate::source::archive;

const INSTALLER: &str = include_str!("../../../plugins/uploaded/install_plugin.py");
/// Cloudify and its plugins use modules that Python 3.12 has dropped.
const PYTHONS: [&str; 3] = ["python3.11", "python3.10", "python3"];
const IS_SUPPORTED: &str = "import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 12))";
const READY: &str = "ready";

/// Returns its folder.
pub fn of(plugin: &PluginContext, machine: &Machine, host: &dyn Host) -> Result<PathBuf> {
    let name = name_of(&plugin.archive);
    let folder = machine.tools().join(&name);
    let environment = folder.join("environment");
    // The link to Python breaks if that is uninstalled.
    let is_ready = || environment.join(READY).exists() && environment.join("bin/python").exists();
    if !is_ready() {
        let _lock = wait_for(machine.lock_file(&name)?, host)?;
        if !is_ready() {
            install(plugin, &folder, &environment, host)?;
        }
    }
    if host.stop_requested().is_some() { Err(Error::cancelled()) } else { Ok(environment) }
}

/// For a plugin that has been deleted. What cannot be removed only takes up room.
pub fn remove_plugin_environment(archive: &BlobId, machine: &Machine) {
    fs::remove_dir_all(machine.tools().join(name_of(archive))).ok();
}

fn name_of(archive: &BlobId) -> String {
    format!("plugin-{}", &archive.0[..16])
}

fn wait_for(lock: File, host: &dyn Host) -> Result<File> {
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(cause)) => return Err(cause).context(|| "cannot take a lock"),
            Err(TryLockError::WouldBlock) if host.stop_requested().is_some() => {
                return Err(Error::cancelled());
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

fn install(plugin: &PluginContext, folder: &Path, environment: &Path, host: &dyn Host) -> Result<()> {
    let (id, work) = (plugin.package.id(), folder.join("work"));
    let (files, output) = (work.join("files"), process::Files(work.join("installer")));
    if let Some(survivor) = output.survivor()? {
        process::adopt(&survivor, &mut Watch(host));
    }
    fs::remove_dir_all(folder).ok();
    let making = || format!("cannot write to {}", folder.display());
    fs::create_dir_all(&files).context(making)?;
    let program = python(&work)?;
    host.log(Level::Info, &format!("Installing the plugin {id}, with {}", program.display()));
    archive::unpack_received(Cursor::new(host.read_blob(&plugin.archive)?), &files)?;
    let args = ["-I".as_ref(), "-c".as_ref(), INSTALLER.as_ref(), files.as_os_str(), environment.as_os_str()];
    let args = args.into_iter().chain([plugin.package.name.as_ref()]).map(Into::into).collect();
    let variables = vec![("PYTHONPATH".into(), None)];
    let command = Command { program, args, folder: work.clone(), environment: variables, files: output };
    let exit = process::run(&command, &mut Watch(host))?;
    if exit.stopped {
        return Err(Error::cancelled());
    }
    if !exit.status.success() {
        return Err(Error::new(format!("cannot install the plugin `{id}`"))
            .detail(last_lines(&command.files.stderr()))
            .help("pip takes its settings from pip.conf, and from variables such as PIP_INDEX_URL"));
    }
    fs::remove_dir_all(&work).and_then(|()| fs::write(environment.join(READY), "")).context(making)
}

fn python(scratch: &Path) -> Result<PathBuf> {
    for program in PYTHONS.into_iter().filter_map(on_path) {
        let (args, files) = (vec!["-c".into(), IS_SUPPORTED.into()], process::Files(scratch.join("python")));
        let command = Command { program, args, folder: scratch.to_owned(), environment: Vec::new(), files };
        if process::run(&command, &mut process::Unwatched)?.status.success() {
            return Ok(command.program);
        }
    }
    Err(Error::new("a plugin needs Python 3.11 or 3.10, and neither is on PATH")
        .help("install `python3.11`, with its `venv` module"))
}
