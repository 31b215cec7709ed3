//! Finds a program on PATH, or among the files of a download.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub fn on_path(name: &str) -> Option<PathBuf> {
    let candidates =
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).collect::<Vec<_>>();
    std::path::absolute(candidates.iter().find(|path| is_program(path))?).ok()
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// A bare download has a name such as `opa_linux_amd64_static`.
pub fn program_in(folder: &Path, names: &[&str]) -> Option<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let files: Vec<PathBuf> = entries.map(|entry| entry.into_path()).filter(|path| path.is_file()).collect();
    let named = names.iter().find_map(|name| files.iter().find(|path| path.ends_with(name)));
    named.or(files.first().filter(|_| files.len() == 1)).cloned()
}
