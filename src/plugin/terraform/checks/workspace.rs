//! A copy of the module in which the workspace's name is written out, since trivy takes it for `default`.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fancy_regex::Regex;
use serde_json::json;
use walkdir::WalkDir;

use super::launch::Launcher;
use crate::model::{Context, Result};
use crate::plugin::terraform::is_configuration;

/// A local value needs no quotes, so it can stand in any string or comment without breaking that.
const LOCAL: &str = "kedge_workspace";
static REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?<![\w.-])(terraform|tofu)\.workspace(?![\w-])").ok());

/// The folder to scan. Lines keep their numbers, and files their paths from the module.
pub fn module_as_applied(launcher: &Launcher) -> Result<PathBuf> {
    let (module, workdir) = (launcher.module(), launcher.run.workdir);
    let Some(workspace) = launcher.run.values.workspace() else { return Ok(module) };
    let (tree, copy) = (workdir.tree(), workdir.run().join("checks/tree"));
    let in_copy = |path: &Path| copy.join(path.strip_prefix(&tree).unwrap_or(path));
    let make = || -> io::Result<()> {
        if copy.try_exists()? {
            fs::remove_dir_all(&copy)?;
        }
        for entry in WalkDir::new(&tree)
            .into_iter()
            .filter_entry(|entry| !entry.path().ends_with(".terraform/providers"))
        {
            let entry = entry?;
            let (from, to) = (entry.path(), in_copy(entry.path()));
            if entry.file_type().is_dir() {
                fs::create_dir_all(to)?;
            } else if is_configuration(from) && from.is_file() {
                copy_configuration(from, &to, &workspace)?;
            } else if entry.file_type().is_symlink() {
                symlink(fs::read_link(from)?, to)?;
            } else {
                fs::hard_link(from, to)?;
            }
        }
        Ok(())
    };
    make().context(|| "cannot copy the module for trivy")?;
    Ok(in_copy(&module))
}

fn copy_configuration(from: &Path, to: &Path, workspace: &str) -> io::Result<()> {
    let content = fs::read(from)?;
    let text = String::from_utf8_lossy(&content);
    let reference = REFERENCE.as_ref().ok_or(io::ErrorKind::InvalidInput)?;
    let written = reference.replace_all(&text, format!("local.{LOCAL}"));
    if written != text {
        fs::write(
            to.with_file_name(format!("{LOCAL}.tf.json")),
            json!({"locals": {LOCAL: workspace}}).to_string(),
        )?;
    }
    fs::write(to, written.as_bytes())
}
