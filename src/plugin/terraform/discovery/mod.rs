//! Finds the root modules and Terragrunt units that are applied by hand, and describes each as a Module.
//!
//! It changes nothing in the user's folder. What it cannot tell for certain, the plan of the adoption finds out.

mod environment;
mod links;
mod logins;
mod plain;
mod terragrunt;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub use environment::Choices;
pub use logins::holds_call;

use super::config::Wiring;
use super::module::is_cache;
use crate::model::{Context, Error, Map, Result, listing};
use crate::plugin::Machine;

/// A root module or a unit, as it is applied today.
#[derive(Default)]
pub struct Root {
    pub name: String,
    pub folder: PathBuf,
    /// A Module's `resource_config`. Local paths in it are absolute, and secrets are marked.
    pub settings: Map,
    pub needs_tofu: bool,
    /// The roots that it waits for, beside those whose attributes its settings read.
    pub depends_on: BTreeSet<String>,
    pub outputs: Vec<String>,
    /// The local state that kedge is to keep from now on.
    pub state_file: Option<PathBuf>,
    /// The files and folders that it uses.
    pub paths: Vec<PathBuf>,
    /// Whether it must run at the same place in its repository as it does by hand.
    pub needs_its_place: bool,
    /// What does not carry over.
    pub losses: Vec<String>,
    workspace: Option<String>,
    wiring: Wiring,
    /// The roots whose attributes its settings read.
    reads: BTreeSet<String>,
}

pub struct Discovery {
    pub roots: Vec<Root>,
    /// The folders with a module that nothing calls, and that has no state.
    pub skipped: Vec<PathBuf>,
}

/// `top` has no link in its path.
pub fn discover(top: &Path, choices: &Choices, machine: &Machine) -> Result<Discovery> {
    let folders = folders_under(top, choices)?;
    let units = terragrunt::units_among(&folders)?;
    let Discovery { mut roots, mut skipped } = plain::roots_among(&folders, &units, choices, machine)?;
    let names = names(roots.iter().map(|root| &root.folder).chain(&units), top);
    let name_of = |folder: &Path| names.iter().find(|(own, _)| own == folder).map(|(_, name)| name.clone());
    roots.extend(terragrunt::roots(top, &units, &name_of, machine)?);
    skipped.retain(|folder| !roots.iter().any(|root| root.paths.iter().any(|used| folder.starts_with(used))));
    if roots.is_empty() {
        let error =
            Error::new(format!("there is no live root module or Terragrunt unit under {}", top.display()));
        let shown =
            skipped.iter().map(|folder| Path::new(".").join(folder.strip_prefix(top).unwrap_or(folder)));
        return Err(match skipped.is_empty() {
            true => error.help("name the folder that holds them"),
            false => error
                .help(format!(
                    "these have neither a state file nor a backend: {}",
                    listing(shown.map(|own| own.display().to_string()))
                ))
                .help("for modules that were never applied, use `kedge blueprints init`"),
        });
    }
    roots.iter_mut().for_each(|root| root.name = name_of(&root.folder).unwrap_or_default());
    let is_unused = |name: &&String| {
        *name != "default" && roots.iter().all(|root| root.workspace.as_ref() != Some(*name))
    };
    if let Some(name) = choices.workspace.as_ref().filter(is_unused) {
        return Err(Error::new(format!("no root has the workspace `{name}`")).help("leave `--workspace` out"));
    }
    links::follow(&mut roots)?;
    let excluded = folders_under(top, &Choices::default())?.into_iter().filter(|own| !folders.contains(own));
    excluded.into_iter().try_for_each(|folder| links::name_outside_reader(&folder, &mut roots))?;
    links::in_order(roots).map(|roots| Discovery { roots, skipped })
}

fn folders_under(top: &Path, choices: &Choices) -> Result<Vec<PathBuf>> {
    let find = |path: &PathBuf| {
        let found = [path.clone(), top.join(path)].into_iter().flat_map(|own| own.canonicalize());
        found.into_iter().find(|own| own.starts_with(top)).ok_or_else(|| {
            Error::new(format!("`--exclude` names {}, which is not under {}", path.display(), top.display()))
        })
    };
    let excluded: Vec<PathBuf> = choices.excluded.iter().map(find).collect::<Result<_>>()?;
    let is_searched = |entry: &walkdir::DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        let is_hidden = entry.depth() > 0 && (name.starts_with('.') || name == "node_modules");
        entry.file_type().is_dir() && !is_hidden && !is_cache(path) && !excluded.iter().any(|own| own == path)
    };
    let entries = WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_searched);
    entries
        .map(|entry| entry.map(walkdir::DirEntry::into_path).context(|| "cannot search the folder"))
        .collect()
}

/// A root is named after its folder, and after as many above that as it takes to tell it from the others.
fn names<'a>(folders: impl Iterator<Item = &'a PathBuf>, top: &Path) -> Vec<(PathBuf, String)> {
    let folders: Vec<&PathBuf> = folders.collect();
    let name = |folder: &Path, levels: usize| {
        let parts: Vec<_> =
            folder.strip_prefix(top.parent().unwrap_or(top)).unwrap_or(folder).iter().collect();
        let parts = parts[parts.len().saturating_sub(levels)..].iter().map(|part| part.to_string_lossy());
        node_name(&parts.collect::<Vec<_>>().join("_"))
    };
    let unique = |(place, folder): (usize, &&PathBuf)| {
        let is_own = |levels: &usize| {
            folders.iter().filter(|other| name(other, *levels) == name(folder, *levels)).count() == 1
        };
        let levels = (1..=folder.iter().count()).find(is_own);
        (
            (*folder).clone(),
            levels.map_or_else(|| format!("{}_{place}", name(folder, 1)), |levels| name(folder, levels)),
        )
    };
    let mut named: Vec<(PathBuf, String)> = folders.iter().enumerate().map(unique).collect();
    for place in 0..named.len() {
        while named[..place].iter().any(|(_, earlier)| *earlier == named[place].1) {
            named[place].1.push('_');
        }
    }
    named
}

/// Returns a name that needs no quoting on a command line.
pub fn node_name(text: &str) -> String {
    let name: String = text.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    Some(name.trim_start_matches(['_', '-'])).filter(|name| !name.is_empty()).unwrap_or("module").to_owned()
}

/// A source specification, or that of a file.
fn located_at(path: &Path) -> Map {
    Map::from_iter([("location", path.to_string_lossy().into_owned().into())])
}
