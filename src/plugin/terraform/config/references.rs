//! Which variables of a root module go into which of its resources. A doubtful reference counts.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use hcl_edit::structure::{Block, Structure};
use serde_json::Value as Json;

use super::reads::{File, each, files};
use crate::model::{Map, Result};
use crate::plugin::terraform::engine::Flavor;

/// The kinds of block, each with what stands before its labels in a reference, and their number.
const KINDS: [(&str, &str, usize); 6] = [
    ("terraform", "terraform", 0),
    ("resource", "", 2),
    ("data", "data.", 2),
    ("ephemeral", "ephemeral.", 2),
    ("module", "module.", 1),
    ("provider", "provider.", 1),
];

/// The text of each argument, by the name that other blocks use for its block, such as `module.db` or `local.name`.
#[derive(Default)]
pub struct References(HashMap<String, Vec<(String, String)>>);

impl References {
    pub fn in_folder(module: &Path, flavor: Flavor) -> Result<Self> {
        let mut all = Self::default();
        for file in files(module, flavor)? {
            match file {
                File::Native(body) => body.blocks().for_each(|block| all.add_block(block)),
                File::Json(json) => each(&json).for_each(|top| all.add_json(top)),
                File::Text(_) => {}
            }
        }
        Ok(all)
    }

    /// Returns the variables that go into the arguments of `block` that `is_meant` picks, each as `NAME` or `NAME.KEY`.
    /// A resource on the way
    /// is looked into only if `passes_on` says so.
    pub fn variables_of(
        &self,
        block: &str,
        is_meant: impl Fn(&str) -> bool,
        passes_on: impl Fn(&str) -> bool,
    ) -> BTreeSet<String> {
        let arguments = self.0.get(block).into_iter().flatten().filter(|(name, _)| is_meant(name));
        let mut texts: Vec<&String> = arguments.map(|(_, text)| text).collect();
        let (mut seen, mut variables) = (BTreeSet::new(), BTreeSet::new());
        while let Some(text) = texts.pop() {
            for name in names_in(text) {
                let is_resource =
                    !["local.", "data.", "ephemeral.", "module."].iter().any(|kind| name.starts_with(kind));
                if let Some(variable) = name.strip_prefix("var.") {
                    variables.insert(variable.to_owned());
                } else if let Some(arguments) = self.0.get(&name).filter(|_| !is_resource || passes_on(&name))
                    && seen.insert(name)
                {
                    texts.extend(
                        arguments.iter().filter(|(name, _)| name != "depends_on").map(|(_, text)| text),
                    );
                }
            }
        }
        variables
    }

    pub fn takes_any(&self, block: &str, variables: &Map) -> bool {
        let taken = self.variables_of(block, |_| true, |_| true);
        taken.iter().filter_map(|path| path.split('.').next()).any(|name| variables.contains(name))
    }

    pub fn providers(&self) -> BTreeSet<&str> {
        self.0.keys().map(String::as_str).filter(|name| name.starts_with("provider.")).collect()
    }

    fn add(&mut self, block: &str, argument: &str, text: String) {
        self.0.entry(block.to_owned()).or_default().push((argument.to_owned(), text));
    }

    fn add_block(&mut self, block: &Block) {
        if block.has_ident("locals") {
            let locals = block.body.attributes();
            locals.for_each(|local| {
                self.add(&format!("local.{}", local.key.as_str()), "", local.value.to_string())
            });
        }
        let Some((_, prefix, _)) = KINDS.iter().find(|(kind, ..)| block.has_ident(kind)) else { return };
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        let name = format!("{prefix}{}", labels.join("."));
        for part in block.body.iter() {
            match part {
                Structure::Attribute(own) => self.add(&name, own.key.as_str(), own.value.to_string()),
                Structure::Block(own) => {
                    let generated = own.labels.first().filter(|_| own.has_ident("dynamic"));
                    self.add(
                        &name,
                        generated.map_or(own.ident.as_str(), |label| label.as_str()),
                        own.body.to_string(),
                    );
                }
            }
        }
    }

    fn add_json(&mut self, top: &Json) {
        for (name, value) in entries(&top["locals"]) {
            self.add(&format!("local.{name}"), "", value.to_string());
        }
        for (kind, prefix, labels) in KINDS {
            let mut blocks = vec![(prefix.to_owned(), &top[kind])];
            for _ in 0..labels {
                let inner = blocks.into_iter().flat_map(|(name, level)| {
                    entries(level).map(move |(label, level)| (format!("{name}{label}."), level))
                });
                blocks = inner.collect();
            }
            for (name, body) in blocks {
                entries(body).for_each(|(argument, value)| {
                    self.add(name.trim_end_matches('.'), argument, value.to_string())
                });
            }
        }
    }
}

fn entries(level: &Json) -> impl Iterator<Item = (&String, &Json)> {
    each(level).filter_map(Json::as_object).flatten()
}

/// Returns the block or variable that each word with a dot in it would name.
fn names_in(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).filter_map(|word| {
        let steps: Vec<&str> = word.trim_start_matches('-').split('.').collect();
        let has_key = steps[0] == "var" && steps.get(2).is_some_and(|key| !key.is_empty());
        Some(steps.get(..if has_key || ["data", "ephemeral"].contains(&steps[0]) { 3 } else { 2 })?.join("."))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_followed_through_locals_modules_and_changing_resources() {
        let native = r#"
            locals { name = "${var.prefix}-x" }
            resource "a" "changes" { zone = var.zone.name }
            resource "a" "stays" { zone = var.other }
            resource "a" "db" {
              name = local.name
              net  = [a.changes.id, a.stays.id, module.m.out]
              size = var.size
              dynamic "rule" { for_each = var.rules }
            }"#;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.tf"), native).unwrap();
        std::fs::write(folder.path().join("b.tf.json"), r#"{"module": {"m": [{"x": "${var.inner}"}]}}"#)
            .unwrap();
        let references = References::in_folder(folder.path(), Flavor::Terraform).unwrap();
        let found = references.variables_of("a.db", |name| name != "size", |name| name == "a.changes");
        assert_eq!(Vec::from_iter(found), ["inner", "prefix", "rules", "zone.name"]);
    }
}
