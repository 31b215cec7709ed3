//! Whatever the engines fetch for a location, kedge gives its module: the same names, bytes, modes and links.

mod downloads;
mod repositories;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use walkdir::WalkDir;

use crate::support::{Shell, module, tool};

/// A module that copies the folder that it runs in to `got/NAME`.
pub const MAIN: &str = r#"variable "name" { default = "" }
resource "terraform_data" "copy" {
  provisioner "local-exec" { command = "cp -a . \"$GOT/${var.name}\"" }
}
"#;

/// What each path holds, in a form that reads well in a failure.
pub type Tree = BTreeMap<PathBuf, String>;

/// Fetches each location with both engines and with kedge, and returns the trees on which all agree.
/// `variables` are as before a command in the shell.
#[track_caller]
pub fn same_trees(shell: &Shell, variables: &str, locations: &[String]) -> Vec<Tree> {
    let numbered = || locations.iter().enumerate().map(|(n, location)| (format!("m{n}"), location));
    let nodes = numbered().map(|(name, location)| {
        module(&name, &format!("source: {{location: '{location}'}}, variables: {{name: {name}}}"))
    });
    shell.blueprint(&nodes.collect::<String>());
    shell.ok(&format!("mkdir got && {variables} GOT=@ROOT@/got kedge install app"));
    let trees: Vec<Tree> =
        numbered().map(|(name, _)| tree(Path::new(&shell.path("got")).join(name))).collect();

    let calls =
        numbered().map(|(name, location)| format!("module \"{name}\" {{ source = \"{location}\" }}\n"));
    let calls: String = calls.collect();
    for engine in ["terraform", "tofu"] {
        shell.write(&format!("{engine}/main.tf"), &calls);
        shell.ok(&format!("cd {engine} && {variables} '{}' get", tool(&format!("bin/{engine}")).display()));
        let installed: Json =
            serde_json::from_str(&shell.read(&format!("{engine}/.terraform/modules/modules.json"))).unwrap();
        for ((name, location), of_kedge) in numbered().zip(&trees) {
            let call =
                installed["Modules"].as_array().unwrap().iter().find(|call| call["Key"] == name).unwrap();
            let by_hand = tree(Path::new(&shell.path(engine)).join(call["Dir"].as_str().unwrap()));
            assert_eq!(*of_kedge, by_hand, "kedge and {engine} differ on {location}");
        }
    }
    trees
}

/// What the file `says` holds in each tree.
pub fn said(trees: &[Tree]) -> Vec<&str> {
    trees.iter().map(|tree| tree[Path::new("says")].as_str()).collect()
}

fn tree(top: PathBuf) -> Tree {
    let is_of_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name != ".git"
            && name != ".terraform"
            && !name.contains("terraform.tfstate")
            && !name.contains("kedge")
    };
    let describe = |entry: walkdir::DirEntry| {
        let (path, found) = (entry.path(), fs::symlink_metadata(entry.path()).unwrap());
        let content = match fs::read_link(path) {
            Ok(target) => format!("link to {}", target.display()),
            Err(_) if found.is_dir() => "folder".to_owned(),
            Err(_) => {
                let kind = if found.permissions().mode() & 0o100 == 0 { "" } else { "executable " };
                format!("{kind}{}", fs::read(path).unwrap().escape_ascii())
            }
        };
        (path.strip_prefix(&top).unwrap().to_owned(), content)
    };
    let entries = WalkDir::new(&top).min_depth(1).into_iter().filter_entry(is_of_source);
    entries.map(Result::unwrap).map(describe).collect()
}
