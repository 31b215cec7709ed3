//! Which of a root's environments is meant: its workspace, its variable files and its backend's options.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::{Error, Result, listing};
use crate::plugin::terraform::config::is_automatic_var_file;
use crate::plugin::terraform::module::has_configuration;
use crate::plugin::terraform::run::{read_file, workspaces_in};
use crate::plugin::terraform::state::BACKEND_NOTE;
use crate::plugin::{Machine, programs};
use crate::process;

const EXAMPLE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];

/// What the user has said, beside the folder.
#[derive(Default)]
pub struct Choices {
    /// The deployment's id, which is often the name of a workspace or a variable file too.
    pub name: String,
    pub workspace: Option<String>,
    /// Each of these, and `backend_config`, is looked for in every root, and then in the current folder.
    pub var_files: Vec<PathBuf>,
    pub backend_config: Option<PathBuf>,
    pub excluded: Vec<PathBuf>,
}

impl Choices {
    /// None for a root that has only the default workspace.
    pub(super) fn workspace(
        &self,
        folder: &Path,
        workspaces: &[String],
        has_default: bool,
    ) -> Result<Option<String>> {
        let selected = read_file(&folder.join(".terraform/environment"))?;
        let selected = selected.map(|name| String::from_utf8_lossy(&name).trim().to_owned());
        let asked = self.workspace.clone().or(env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty()));
        // A root that all environments share has no workspace of that name.
        let asked = asked.filter(|name| workspaces.contains(name) || !has_default || !workspaces.is_empty());
        let named = workspaces.iter().find(|name| **name == self.name).cloned();
        match (asked.or(named).or(selected.filter(|name| workspaces.contains(name))), workspaces) {
            (Some(name), [_, ..]) if name != "default" && !workspaces.contains(&name) => {
                Err(Error::not_found("workspace", &name, workspaces))
            }
            (Some(name), _) => Ok(Some(name)),
            (None, []) => Ok(None),
            (None, _) if has_default => Ok(Some("default".to_owned())),
            (None, [only]) => Ok(Some(only.clone())),
            (None, several) => Err(Error::new(format!("it has the workspaces {}", listing(several)))
                .help("choose one with `--workspace`")),
        }
    }

    /// Returns the variable files that the engine does not read by itself. `is_needed` says that a variable lacks a value.
    pub(super) fn var_files(
        &self,
        folder: &Path,
        workspace: Option<&str>,
        is_needed: bool,
    ) -> Result<Vec<PathBuf>> {
        if !self.var_files.is_empty() {
            return Ok(self.var_files.iter().filter_map(|file| given_file(file, folder)).collect());
        }
        let is_candidate = |name: &str| {
            name.strip_suffix(".json").unwrap_or(name).ends_with(".tfvars") && !name.contains("backend")
        };
        let mut found = files_in(folder, is_candidate);
        found.retain(|file| file.parent() != Some(folder) || !is_automatic_var_file(&file_name(file)));
        match (self.named_among(&found, folder, workspace), found.as_slice()) {
            (named, _) if !named.is_empty() || !is_needed => Ok(named),
            (_, [] | [_]) => Ok(found),
            (_, several) => Err(Error::new(format!(
                "it has the variable files {}",
                listing(several.iter().map(|own| file_name(own)))
            ))
            .help("choose with `--var-file`")),
        }
    }

    /// Returns the file for `-backend-config`. One that is not named for this environment counts only if `may_guess`.
    pub(super) fn backend_config(&self, folder: &Path, may_guess: bool) -> Option<PathBuf> {
        if let Some(file) = &self.backend_config {
            return given_file(file, folder);
        }
        let is_candidate = |name: &str| {
            let has_ending =
                [".hcl", ".conf", ".config", ".tfvars"].iter().any(|ending| name.ends_with(ending));
            name.ends_with(".tfbackend") || (name.contains("backend") && has_ending)
        };
        let found = files_in(folder, is_candidate);
        let named = self.named_among(&found, folder, self.workspace.as_deref());
        [named, found].into_iter().take(1 + usize::from(may_guess)).find(|files| files.len() == 1)?.pop()
    }

    /// Refuses a file that the user has named, and that no root has.
    pub(super) fn check_files_exist(&self, roots: &[&PathBuf]) -> Result<()> {
        let files = self.var_files.iter().chain(&self.backend_config);
        let missing = files
            .filter(|file| !roots.is_empty() && roots.iter().all(|root| given_file(file, root).is_none()));
        Error::all(
            missing.map(|file| {
                Error::new(format!("neither a root nor the current folder has {}", file.display()))
            }),
        )
    }

    fn named_among(&self, files: &[PathBuf], folder: &Path, workspace: Option<&str>) -> Vec<PathBuf> {
        let with = |name: &str| {
            let has_it = |file: &&PathBuf| {
                let path = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
                let path = path.replace("backend-", "").replace("backend_", "").replace("-backend", "");
                path.split(['/', '.']).any(|part| part == name)
            };
            Some(files.iter().filter(has_it).cloned().collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        workspace.and_then(with).or_else(|| with(&self.name)).unwrap_or_default()
    }
}

/// Asks the engine, if the root has been initialised. Nothing else can list the workspaces of a backend.
pub(super) fn remote_workspaces(
    folder: &Path,
    engine: &str,
    machine: &Machine,
) -> Result<Option<Vec<String>>> {
    let program = [engine, "tofu"].into_iter().find_map(programs::on_path);
    let Some(program) = program.filter(|_| folder.join(BACKEND_NOTE).exists()) else { return Ok(None) };
    let scratch = machine.fetcher.temp_dir()?;
    let command = process::Command {
        program,
        args: ["workspace", "list"].map(Into::into).into(),
        folder: folder.to_owned(),
        environment: vec![("CHECKPOINT_DISABLE".into(), Some("1".into())), ("TF_WORKSPACE".into(), None)],
        files: process::Files(scratch.path().join("list")),
    };
    // If it fails, so will the plan, and say why.
    let has_worked = process::run(&command, &mut process::Unwatched)?.status.success();
    let listed = fs::read_to_string(command.files.stdout()).ok().filter(|_| has_worked);
    Ok(listed
        .map(|listed| workspaces_in(&listed).filter(|name| *name != "default").map(str::to_owned).collect()))
}

/// Those in a root's folder, and in the subfolders that hold no module.
fn files_in(folder: &Path, is_candidate: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let entries =
        WalkDir::new(folder).min_depth(1).max_depth(3).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        let name = file_name(entry.path());
        !name.starts_with('.')
            && !EXAMPLE_WORDS.iter().any(|word| name.contains(word))
            && !has_configuration(entry.path())
    });
    entries
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|file| file.is_file() && is_candidate(&file_name(file)))
        .collect()
}

fn given_file(file: &Path, folder: &Path) -> Option<PathBuf> {
    [folder.join(file), file.to_owned()]
        .into_iter()
        .flat_map(|path| path.canonicalize())
        .find(|path| path.is_file())
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
