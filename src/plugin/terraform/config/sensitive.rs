//! Finds a module's sensitive variables: those that say so, and those that it passes to a sensitive variable of a
//! local child module. Nothing is evaluated, so every variable in such an argument counts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Declarations;
use super::reads::{File, each, files};
use crate::model::{Context, Result};
use crate::plugin::terraform::engine::Flavor;

impl Declarations {
    /// Returns the names of the sensitive variables of the module in `folder`.
    pub fn sensitive_variables(folder: &Path, flavor: Flavor) -> Result<Vec<String>> {
        Self::sensitivity(folder, flavor).map(|(names, _)| names)
    }

    /// Also returns whether every local child module could be read.
    pub fn sensitivity(folder: &Path, flavor: Flavor) -> Result<(Vec<String>, bool)> {
        let mut is_whole = true;
        sensitive_in(folder, flavor, &mut HashMap::new(), &mut is_whole).map(|names| (names, is_whole))
    }
}

fn sensitive_in(
    folder: &Path,
    flavor: Flavor,
    known: &mut HashMap<PathBuf, Vec<String>>,
    is_whole: &mut bool,
) -> Result<Vec<String>> {
    let folder = folder.canonicalize().context(|| "cannot read the module")?;
    if let Some(names) = known.get(&folder) {
        return Ok(names.clone());
    }
    // This entry ends the search if modules call each other in a circle.
    known.insert(folder.clone(), Vec::new());
    let mut variables = Declarations::in_folder(&folder, flavor)?.variables;
    let expressions = expressions(files(&folder, flavor)?);
    let (mut pending, mut reached) = (Vec::new(), HashSet::new());
    for (address, source) in &expressions {
        if let Some(call) = address.strip_suffix(".source").filter(|call| *call != "local")
            && (source.starts_with("./") || source.starts_with("../"))
        {
            // A child that is missing or malformed is the engine's to report.
            let names = sensitive_in(&folder.join(source), flavor, known, is_whole)
                .inspect_err(|_| *is_whole = false)
                .unwrap_or_default();
            pending.extend(names.iter().map(|name| format!("{call}.{name}")));
        }
    }
    while let Some(next) = pending.pop() {
        for (_, text) in expressions.iter().filter(|(address, _)| *address == next) {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
            for (scope, name) in words.filter_map(|word| word.trim_start_matches('-').split_once('.')) {
                let address = match (scope, name.split('.').next().unwrap_or(name)) {
                    ("each", "value") => format!("{}.for_each", next.split('.').next().unwrap_or_default()),
                    (scope, name) => format!("{scope}.{name}"),
                };
                pending.extend(reached.insert(address.clone()).then_some(address));
            }
        }
    }
    variables.retain(|name, variable| {
        // The engine shows an ephemeral value nowhere, and so neither may kedge.
        [variable.sensitive, variable.ephemeral].contains(&Some(true))
            || reached.contains(&format!("var.{name}"))
    });
    let names: Vec<String> = variables.into_keys().collect();
    known.insert(folder, names.clone());
    Ok(names)
}

/// Returns the text of each local value as `local.NAME`, and of each argument of a call as `module LABEL.NAME`.
fn expressions(files: Vec<File>) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for file in &files {
        match file {
            File::Native(body) => {
                let locals = body.get_blocks("locals").map(|block| ("local".to_owned(), block));
                let calls = body
                    .get_blocks("module")
                    .filter_map(|block| Some((format!("module {}", block.labels.first()?.as_str()), block)));
                for (scope, block) in locals.chain(calls) {
                    found.extend(block.body.attributes().map(|set| {
                        let text = set.value.as_str().map_or_else(|| set.value.to_string(), str::to_owned);
                        (format!("{scope}.{}", set.key.as_str()), text)
                    }));
                }
            }
            File::Json(json) => {
                let locals = each(json).map(|top| ("local".to_owned(), &top["locals"]));
                let calls =
                    each(json).flat_map(|top| each(&top["module"])).filter_map(|calls| calls.as_object());
                for (scope, body) in
                    locals.chain(calls.flatten().map(|(label, body)| (format!("module {label}"), body)))
                {
                    found.extend(each(body).filter_map(|body| body.as_object()).flatten().map(
                        |(name, value)| {
                            (
                                format!("{scope}.{name}"),
                                value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                            )
                        },
                    ));
                }
            }
            File::Text(_) => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_variable_is_sensitive_if_a_local_child_at_any_depth_takes_it_as_such() {
        let root = r#"
            variable "own" { sensitive = true }
            variable "token" { ephemeral = true }
            variable "pw" {}
            variable "pw_hint" {}
            variable "in_local" {}
            variable "users" {}
            locals { login = "admin:${var.in_local}" }
            module "x" {
              source   = "./x" # a comment
              password = var.pw
              name     = var.pw_hint
            }
            module "y" {
              source   = "./x"
              for_each = var.users
              password = [local.login, each.value.password]
            }
            module "remote" {
              source   = "x"
              password = var.pw_hint
            }
            module "circle" { source = "./" }
            module "missing" { source = "./missing" }
        "#;
        let child = r#"{"variable": {"password": {}, "name": {}},
            "module": {"db": {"source": "../db", "key": "${var.password}", "name": "${var.name}"}}}"#;
        let grandchild = "variable \"key\" { sensitive = true }\nvariable \"name\" {}\n";
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("main.tf", root), ("x/main.tf.json", child), ("db/main.tf", grandchild)] {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let names = Declarations::sensitive_variables(folder.path(), Flavor::Terraform).unwrap();
        assert_eq!(names, ["own", "token", "pw", "in_local", "users"]);
    }
}
