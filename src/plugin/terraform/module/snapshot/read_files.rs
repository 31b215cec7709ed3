//! Tells which files of a blueprint's folder its Modules read, so that an ignore file cannot change what they do.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::references::{NamedPath, Naming, PathReferences, Start, Usage};
use super::{is_cache, is_configuration, is_state_file};
use crate::blueprint::{Blueprint, Node};
use crate::model::{Value, decode_text};
use crate::plugin::terraform::MODULE_TYPE;
use crate::plugin::terraform::confidential::source_of;
use crate::plugin::terraform::config::{DefaultValue, is_automatic_var_file, values_in};
use crate::plugin::{abilities, written_settings};
use crate::source::{is_relative_path, normalised, read_small_file};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// All are paths from the blueprint's folder.
#[derive(Default)]
pub struct ReadFiles {
    /// The files that a module names, or whose folder it names.
    pub named: BTreeSet<PathBuf>,
    /// The files that are read only because they lie in a module's folder.
    pub unnamed: BTreeSet<PathBuf>,
    /// Whether a module computes a path, which may then lead to any other file.
    pub is_open: bool,
}

impl ReadFiles {
    pub fn of(blueprint: &Blueprint, root: &Path) -> Self {
        let mut search = Search { root, found: Self::default(), modules: BTreeSet::new() };
        let topology = blueprint.outline_by_default();
        // Where the settings do not say which folder a Component has, it may be any.
        let has_any_folder = |node: &Node| {
            let written = blueprint.outline().nodes.get(&node.id).and_then(written_settings);
            abilities(node).has_a_deployment
                && (written.is_none_or(|own| !own.is_known) || written_settings(node).is_none())
        };
        for node in topology.nodes.values().filter(|node| node.is_a(MODULE_TYPE) || has_any_folder(node)) {
            let is_fixed = blueprint.outline().nodes.get(&node.id).and_then(source_of).is_some();
            let folders = match source_of(node) {
                Some((location, _)) if !is_relative_path(location) => Vec::new(),
                Some((location, inside)) if is_fixed => {
                    Vec::from_iter(normalised(&Path::new(location).join(inside)))
                }
                // An input may choose any of them.
                _ => (search.files_under(Path::new("")).iter())
                    .filter(|file| is_configuration(file))
                    .map(|file| file.with_file_name(""))
                    .collect(),
            };
            folders.iter().for_each(|folder| search.module(folder, folder, node));
        }
        search.found
    }

    /// As `of`, for the Module in one folder.
    pub(super) fn of_module(root: &Path, folder: &Path, node: &Node) -> Self {
        let mut search = Search { root, found: Self::default(), modules: BTreeSet::new() };
        search.module(folder, folder, node);
        search.found
    }
}

struct Search<'a> {
    root: &'a Path,
    found: ReadFiles,
    /// Each module that has been searched, with its root module and its node.
    modules: BTreeSet<(PathBuf, PathBuf, String)>,
}

impl Search<'_> {
    /// Packing reports what cannot be read.
    fn module(&mut self, folder: &Path, top: &Path, node: &Node) {
        if !self.modules.insert((folder.to_owned(), top.to_owned(), node.id.clone())) {
            return;
        }
        let (mut named, mut texts, mut lists_any_folder) = (
            Vec::new(),
            texts_in(node.properties.get("resource_config").and_then(|own| own.get("variables"))),
            false,
        );
        for entry in fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten() {
            let (name, file) =
                (entry.file_name().to_string_lossy().into_owned(), folder.join(entry.file_name()));
            if folder == top && is_automatic_var_file(&name) {
                self.found.unnamed.insert(file);
                for (_, value) in values_in(&self.root.join(folder), &name).unwrap_or_default() {
                    texts.extend(if let DefaultValue::Plain(value) = value {
                        texts_in(Some(&value))
                    } else {
                        Vec::new()
                    });
                }
            } else if let (true, Ok(content)) = (is_configuration(&file), fs::read(entry.path())) {
                // A call names the folder of a child module.
                let files = if folder == top { &mut self.found.unnamed } else { &mut self.found.named };
                files.insert(file);
                let references = PathReferences::in_configuration(&name, &decode_text(&content).lossy);
                let calls = references.paths.iter().filter(|path| path.usage == Usage::Call);
                for called in calls.filter_map(|call| normalised(&folder.join(&call.pattern))) {
                    self.module(&called, top, node);
                }
                self.found.is_open |= references.is_open;
                named.extend(references.named);
                texts.extend(references.texts);
                lists_any_folder |= references.lists_any_folder;
            }
        }
        // A template may call the same functions.
        let read = named.iter().filter_map(|path: &NamedPath| {
            let file =
                self.root.join(if path.start == Start::Module { folder } else { top }).join(&path.pattern);
            read_small_file(&file, "").ok().filter(|_| path.naming == Naming::Reads)
        });
        let mut in_templates = PathReferences::default();
        for text in
            read.map(|content| decode_text(&content).lossy.into_owned()).filter(|text| text.contains("file"))
        {
            in_templates.add_named_in_template(&text);
        }
        named.extend(in_templates.named);
        let has_a_wildcard = named.iter().any(|path| path.pattern.contains(WILDCARDS));
        self.found.is_open |=
            lists_any_folder || (has_a_wildcard && texts.iter().any(|text| text.contains("../")));
        if lists_any_folder {
            for text in texts.iter().filter(|text| !text.ends_with('*') && !text.is_empty()) {
                let (pattern, naming) = match text.contains(WILDCARDS) {
                    true => (format!("**/{}", text.trim_start_matches("**/")), Naming::Lists),
                    false => (text.clone(), Naming::Reads),
                };
                named.extend([Start::Module, Start::Root].map(|start| NamedPath {
                    start,
                    pattern: pattern.clone(),
                    naming,
                }));
            }
        }
        for path in named {
            for pattern in alternatives(&path.pattern) {
                self.follow(
                    &NamedPath { pattern, ..path },
                    if path.start == Start::Module { folder } else { top },
                );
            }
        }
    }

    fn follow(&mut self, path: &NamedPath, from: &Path) {
        let parts: Vec<&str> = path.pattern.split('/').collect();
        let (fixed, rest) = parts.split_at(parts.iter().take_while(|part| !part.contains(WILDCARDS)).count());
        let Some(named) = normalised(&from.join(fixed.join("/"))) else { return };
        let names_nothing = from.starts_with(&named);
        // Without a file that only `file` reads, the engine fails and names it.
        if names_nothing && path.naming == Naming::Reads {
            return;
        }
        let glob = Pattern::new(&rest.join("/")).ok().filter(|_| !rest.is_empty());
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |file: &PathBuf| {
            let inside = file.strip_prefix(&named).unwrap_or(file);
            glob.as_ref()
                .is_none_or(|glob| inside.ancestors().any(|own| glob.matches_path_with(own, options)))
        };
        let files = self.files_under(&named).into_iter().filter(matches);
        if names_nothing { self.found.unnamed.extend(files) } else { self.found.named.extend(files) }
    }

    fn files_under(&self, top: &Path) -> Vec<PathBuf> {
        let entries = WalkDir::new(self.root.join(top)).follow_links(true).into_iter();
        let entries = entries.filter_entry(|entry| !is_cache(entry.path()) && !is_state_file(entry.path()));
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.filter_map(|entry| Some(entry.path().strip_prefix(self.root).ok()?.to_owned())).collect()
    }
}

fn texts_in(variables: Option<&Value>) -> Vec<String> {
    let (mut values, mut texts): (Vec<&Value>, _) = (Vec::from_iter(variables), Vec::new());
    while let Some(value) = values.pop() {
        values.extend(value.children());
        texts.extend(value.as_str().map(str::to_owned));
    }
    texts
}

/// Spells out each `{a,b}`, which `fileset` has and a glob lacks.
fn alternatives(pattern: &str) -> Vec<String> {
    const MOST: usize = 1000;
    let parts = pattern.split_once('}').and_then(|(before, rest)| Some((before.rsplit_once('{')?, rest)));
    let Some(((before, choices), rest)) = parts else { return vec![pattern.to_owned()] };
    choices
        .split(',')
        .flat_map(|choice| alternatives(&format!("{before}{choice}{rest}")))
        .take(MOST)
        .collect()
}
