//! The top-level sections of a file, and how those of several files join.
//!
//! Files arrive main file first, so "the first wins" means that an importer beats its imports.

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::is_bundled;
use super::namespace::is_shared;
use crate::blueprint::reader::{Reader, Record};
use crate::blueprint::version::Version::{self, V1_0, V1_2, V1_3};
use crate::model::{Data, Error, Key, Map, Value};

#[derive(Clone, Copy)]
enum Joining {
    /// Matters only in the file that holds it.
    Local,
    FirstWins,
    /// Entries from several files add up, from this version on.
    Entries(Version),
    /// Only one file may have it.
    Single,
}

/// Each section, the version that introduced it, and how it joins.
const SECTIONS: [(&str, Version, Joining); 25] = [
    (Version::KEY, V1_0, Joining::Local),
    ("imports", V1_0, Joining::Local),
    ("dsl_definitions", V1_0, Joining::Local),
    // Cloudify writes these two into a blueprint whose imports it has resolved.
    ("imported_blueprints", V1_0, Joining::Local),
    ("namespaces_mapping", V1_0, Joining::Local),
    ("description", V1_2, Joining::FirstWins),
    ("metadata", V1_0, Joining::FirstWins),
    ("inputs", V1_0, Joining::Entries(V1_3)),
    ("node_templates", V1_0, Joining::Entries(V1_3)),
    ("outputs", V1_0, Joining::Entries(V1_3)),
    ("capabilities", V1_0, Joining::Entries(V1_3)),
    ("labels", V1_0, Joining::Entries(V1_3)),
    ("blueprint_labels", V1_0, Joining::Entries(V1_3)),
    ("data_types", V1_2, Joining::Entries(V1_0)),
    ("node_types", V1_0, Joining::Entries(V1_0)),
    ("relationships", V1_0, Joining::Entries(V1_0)),
    ("plugins", V1_0, Joining::Entries(V1_0)),
    ("workflows", V1_0, Joining::Entries(V1_0)),
    ("groups", V1_0, Joining::Entries(V1_0)),
    ("policy_types", V1_0, Joining::Entries(V1_0)),
    ("policy_triggers", V1_0, Joining::Entries(V1_0)),
    ("resource_tags", V1_3, Joining::Entries(V1_3)),
    ("policies", V1_3, Joining::Single),
    ("deployment_settings", V1_0, Joining::Single),
    ("upload_resources", V1_0, Joining::FirstWins),
];

pub fn keys() -> [&'static str; SECTIONS.len()] {
    SECTIONS.map(|(name, ..)| name)
}

/// Checks what can be told from one file alone.
pub fn check(file: &Record, is_main: bool) {
    file.map("metadata");
    if is_main {
        file.since(V1_2, "dsl_definitions");
        file.read("dsl_definitions", "a map or a list", |value| {
            matches!(value.data, Data::Map(_) | Data::List(_)).then_some(())
        });
    }
    for (name, since, joining) in SECTIONS {
        file.since(since, name);
        if let Joining::Entries(_) = joining {
            file.map(name);
        }
    }
}

#[derive(Default)]
pub struct Sections {
    whole: Map,
    joined: IndexMap<Key, IndexMap<Key, Value>>,
}

impl Sections {
    /// A base file is one that defines the standard types. What it defines replaces what was there.
    pub fn add(&mut self, document: Value, is_base: bool, reader: Reader) {
        let Data::Map(document) = document.data else { return };
        for (section, value) in document {
            let joining = SECTIONS.iter().find(|(name, ..)| *name == section.text).map(|found| found.2);
            match (joining, value) {
                (Some(Joining::FirstWins | Joining::Single), value)
                    if !self.whole.contains(&section.text) =>
                {
                    self.whole.insert(section, value);
                }
                (Some(Joining::Single), _) => {
                    let first = self.whole.iter().find(|(name, _)| **name == section);
                    reader.problems.add(
                        Error::new(format!("`{}` is in more than one file", section.text))
                            .at(section.span.as_ref(), "here")
                            .at(first.and_then(|(name, _)| name.span.as_ref()), "and here")
                            .help("this section is not merged, so move it all into one file"),
                    );
                }
                (Some(Joining::Entries(since)), Value { data: Data::Map(entries), .. }) => {
                    if self.joined.contains_key(&section) {
                        reader.needs(
                            since,
                            format!("`{}` in more than one file", section.text),
                            section.span.as_ref(),
                        );
                    }
                    self.join(section, entries, is_base, reader);
                }
                _ => {}
            }
        }
    }

    fn join(&mut self, section: Key, entries: Map, is_base: bool, reader: Reader) {
        let kind = section.text.clone();
        let joined = self.joined.entry(section).or_default();
        for (name, value) in entries {
            let (text, span) = (name.text.clone(), name.span.clone());
            let mut first = match joined.entry(name) {
                Entry::Occupied(first) => first,
                Entry::Vacant(place) => {
                    place.insert(value);
                    continue;
                }
            };
            let bundled = [&span, &first.key().span].into_iter().flatten().any(is_bundled);
            match kind.as_str() {
                // Plugins repeat each other's shared types, and Cloudify lets the later copy win.
                _ if is_base || is_shared(&text) => _ = first.insert(value),
                "labels" | "blueprint_labels" | "resource_tags" => {}
                "plugins" if bundled => {}
                "workflows" => complete(first.get_mut(), value),
                "node_templates" if can_extend(first.get(), &value) => extend_node(first.get_mut(), value),
                _ => reader.problems.add(
                    Error::new(format!("`{text}` is defined in the `{kind}` of two files"))
                        .at(span.as_ref(), "defined here")
                        .at(first.key().span.as_ref(), "and here")
                        .help("rename or remove one of them"),
                ),
            }
        }
    }

    pub fn finish(mut self) -> Value {
        for (section, entries) in self.joined {
            self.whole.insert(section, entries.into_iter().collect::<Map>());
        }
        self.whole.into()
    }
}

/// Gives `first` the keys of `later` that it lacks.
fn complete(first: &mut Value, later: Value) {
    if let (Data::Map(first), Data::Map(later)) = (&mut first.data, later.data) {
        for (key, value) in later {
            if !first.contains(&key.text) {
                first.insert(key, value);
            }
        }
    }
}

/// One file may add relationships to a node that another defines.
fn can_extend(first: &Value, later: &Value) -> bool {
    (adds_only_relationships(first) && later.get("type").is_some())
        || (first.get("relationships").is_some() && adds_only_relationships(later))
}

fn adds_only_relationships(node: &Value) -> bool {
    let links = node.get("relationships").and_then(Value::as_list);
    links.is_some() && node.as_map().is_some_and(|keys| keys.len() == 1)
}

fn extend_node(first: &mut Value, later: Value) {
    if let Data::Map(node) = &mut first.data
        && let Some(links) = node.get_mut("relationships")
        && let Some(more) = later.get("relationships")
    {
        match (&mut links.data, more.as_list()) {
            (Data::List(links), Some(more)) => links.extend_from_slice(more),
            (Data::Null, _) => *links = more.clone(),
            _ => {}
        }
    }
    complete(first, later);
}
