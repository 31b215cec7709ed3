//! The top-level sections of a file, and how those of several files join.
//!
//! Files arrive main file first, so "the first wins" means that an importer beats its imports.

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::is_bundled;
use crate::blueprint::problems::unsupported;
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
    Unsupported,
}

/// Each section, the version that introduced it, and how it joins.
const SECTIONS: [(&str, Version, Joining); 23] = [
    (Version::KEY, V1_0, Joining::Local),
    ("imports", V1_0, Joining::Local),
    ("dsl_definitions", V1_2, Joining::Local),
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
    ("groups", V1_0, Joining::Unsupported),
    ("policies", V1_0, Joining::Unsupported),
    ("policy_types", V1_0, Joining::Unsupported),
    ("policy_triggers", V1_0, Joining::Unsupported),
    ("deployment_settings", V1_0, Joining::Unsupported),
    ("resource_tags", V1_0, Joining::Unsupported),
    ("upload_resources", V1_0, Joining::Unsupported),
];

pub fn keys() -> [&'static str; SECTIONS.len()] {
    SECTIONS.map(|(name, ..)| name)
}

/// Checks what can be told from one file alone.
pub fn check(file: &Record) {
    file.map("metadata");
    for (name, since, joining) in SECTIONS {
        file.since(since, name);
        match joining {
            Joining::Entries(_) => _ = file.map(name),
            Joining::Unsupported if file.map(name).is_some_and(|entries| !entries.is_empty()) => {
                file.problem(unsupported(format!("the `{name}` section"), file.key_span(name)));
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Sections {
    whole: Map,
    joined: IndexMap<Key, IndexMap<Key, Value>>,
}

impl Sections {
    pub fn add(&mut self, document: Value, reader: Reader) {
        let Data::Map(document) = document.data else { return };
        for (section, value) in document {
            let joining = SECTIONS.iter().find(|(name, ..)| *name == section.text).map(|found| found.2);
            match (joining, value) {
                (Some(Joining::FirstWins), value) if !self.whole.contains(&section.text) => {
                    self.whole.insert(section, value);
                }
                (Some(Joining::Entries(since)), Value { data: Data::Map(entries), .. }) => {
                    if self.joined.contains_key(&section) {
                        reader.needs(
                            since,
                            format!("`{}` in more than one file", section.text),
                            section.span.as_ref(),
                        );
                    }
                    self.join(section, entries, reader);
                }
                _ => {}
            }
        }
    }

    fn join(&mut self, section: Key, entries: Map, reader: Reader) {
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
                "labels" | "blueprint_labels" => {}
                "plugins" if bundled => {}
                "workflows" => complete(first.get_mut(), value),
                "node_templates"
                    if adds_only_relationships(first.get()) || adds_only_relationships(&value) =>
                {
                    extend_node(first.get_mut(), value);
                }
                // Plugins repeat each other's shared types, and Cloudify lets the later copy win.
                _ if text.starts_with("cloudify.") => _ = first.insert(value),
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
