//! Tells which paths of a repository a deployment is made from, so that a change to any other needs no plan.
//!
//! Where the code does not say, a whole folder counts. A path too many costs a plan, and one too few hides a change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ReadFiles;
use crate::blueprint::{Node, Topology};
use crate::model::{BranchCommit, Value};
use crate::plugin::terraform::MODULE_TYPE;
use crate::plugin::terraform::confidential::source_of;
use crate::source::{Spec, is_relative_path, normalised};

const DOCUMENTATION: [&str; 4] = ["readme", "changelog", "license", "codeowners"];

/// All are paths from the top of the repository.
#[derive(Default)]
pub struct UsedPaths {
    files: BTreeSet<PathBuf>,
    /// Everything in these counts, but for documentation.
    folders: BTreeSet<PathBuf>,
}

impl UsedPaths {
    /// `root` is a checkout of `branch`, and `folder` that of the blueprint in it. `read` are the blueprint's own files.
    pub fn of(
        topology: &Topology,
        root: &Path,
        folder: &Path,
        read: Vec<PathBuf>,
        branch: &BranchCommit,
    ) -> Self {
        let mut used = Self { files: read.into_iter().collect(), ..Self::default() };
        for node in topology.nodes.values() {
            let module = node.is_a(MODULE_TYPE).then(|| module_folder(node, folder, branch)).flatten();
            let read =
                module.as_ref().map(|module| ReadFiles::of_module(root, module, node)).unwrap_or_default();
            used.folders.extend(read.is_open.then(PathBuf::new));
            for file in read.named.into_iter().chain(read.unnamed) {
                // A new file beside it would be read too.
                used.folders
                    .extend(file.parent().filter(|parent| *parent != Path::new("")).map(Path::to_owned));
                used.files.insert(file);
            }
            used.folders.extend(module);
            // A Component's blueprint is read only by a run, and may have Modules anywhere in the repository.
            let own = crate::plugin::abilities(node);
            used.folders.extend((own.has_a_deployment && !own.is_shared).then(PathBuf::new));
            // A script can ask for any file of the blueprint.
            used.folders.extend(
                node.all_operations().any(|(_, own)| own.runs_foreign_code()).then(|| folder.to_owned()),
            );
            let source = node.properties.get("resource_config").and_then(|config| config.get("source"));
            node.values().for_each(|value| used.add_named(value, source, (root, folder), branch));
        }
        let target =
            |path: &PathBuf| Some(root.join(path).canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
        for paths in [&mut used.files, &mut used.folders] {
            paths.extend(paths.iter().filter_map(target).collect::<Vec<_>>());
        }
        used
    }

    /// `changed` may be a submodule, or a link to a folder, with used paths inside it.
    pub fn has(&self, changed: &Path) -> bool {
        let name = changed.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_documentation = DOCUMENTATION.contains(&name.trim_end_matches(".md"));
        self.files.iter().chain(&self.folders).any(|path| path.starts_with(changed))
            || (!is_documentation && self.folders.iter().any(|folder| changed.starts_with(folder)))
    }

    /// Adds the files that a node names beside its `source`, such as those of variables.
    fn add_named(
        &mut self,
        value: &Value,
        source: Option<&Value>,
        places: (&Path, &Path),
        branch: &BranchCommit,
    ) {
        if source.is_some_and(|source| std::ptr::eq(source, value)) {
            return;
        }
        let (root, folder) = places;
        let in_blueprint =
            value.as_str().filter(|text| !text.is_empty()).and_then(|text| normalised(&folder.join(text)));
        self.files.extend(in_blueprint.filter(|path| root.join(path).is_file()));
        if let Some(location) = value.get("location").and_then(Value::as_str) {
            let inside = ["path", "source_path"].iter().find_map(|key| value.get(key)?.as_str());
            self.folders.extend(
                path_of(location, value, folder, branch)
                    .and_then(|own| normalised(&own.join(inside.unwrap_or_default()))),
            );
        }
        value.children().for_each(|child| self.add_named(child, source, places, branch));
    }
}

/// Returns None for a Module from elsewhere. One that cannot be placed may be anywhere in the repository.
fn module_folder(node: &Node, folder: &Path, branch: &BranchCommit) -> Option<PathBuf> {
    let source = node.properties.get("resource_config").and_then(|config| config.get("source"));
    let Some(((location, inside), source)) = source_of(node).zip(source) else { return Some(PathBuf::new()) };
    let path = path_of(location, source, folder, branch)?.join(inside);
    Some(normalised(&path).filter(|_| !path.to_string_lossy().contains('*')).unwrap_or_default())
}

fn path_of(location: &str, source: &Value, folder: &Path, branch: &BranchCommit) -> Option<PathBuf> {
    if is_relative_path(location) {
        return Some(folder.join(location.trim()));
    }
    let spec = Spec { location: location.to_owned(), ..Spec::default() };
    let own = source.get("ref").filter(|own| !own.is_null());
    let reference = own.map(|own| own.as_str().unwrap_or(&branch.branch).to_owned());
    Spec { reference, ..spec }.folder_in(branch).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_that_is_computed_may_lead_to_any_file() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("web")).unwrap();
        let config = json!({"source": {"location": "web"}, "variables": {"name": "../data/a"}});
        let (mut node, mut topology) = (Node::default(), Topology::default());
        node.type_hierarchy.push(MODULE_TYPE.to_owned());
        node.properties.insert("resource_config", config);
        topology.nodes.insert("web".to_owned(), node);
        let (repository, branch, commit) = Default::default();
        let branch = BranchCommit { repository, branch, commit, is_default_branch: true };
        for (path, counts) in
            [("var.name", true), ("\"${path.module}/${var.name}\"", true), ("\"${path.module}/a\"", false)]
        {
            std::fs::write(root.path().join("web/main.tf"), format!("locals {{ a = file({path}) }}"))
                .unwrap();
            let used = UsedPaths::of(&topology, root.path(), Path::new(""), Vec::new(), &branch);
            assert_eq!(used.has(Path::new("data/a")), counts, "{path}");
        }
    }
}
