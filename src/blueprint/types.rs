//! Data, node and relationship types, each with everything that it inherits folded in.

use std::hash::BuildHasher;

use indexmap::IndexMap;

use super::graph::{Dependencies, describe_cycle};
use super::interfaces::{self, Interfaces};
use super::plugins::Plugins;
use super::problems::Problems;
use super::reader::{Name, Record};
use super::schema::{DataTypes, Schema, is_simple, read_schema};
use crate::model::{Error, Value, closest};

const LONGEST_HIERARCHY: usize = 100;

pub struct Types {
    pub data: DataTypes,
    pub nodes: Catalogue,
    pub relationships: Catalogue,
}

/// A node type or a relationship type.
#[derive(Clone, Default)]
pub struct Type {
    /// From the root type to this one.
    pub hierarchy: Vec<String>,
    pub properties: Schema,
    /// By the key that holds them: `interfaces`, `source_interfaces` or `target_interfaces`.
    pub interfaces: IndexMap<&'static str, Interfaces>,
}

pub struct Catalogue {
    kind: &'static str,
    /// `None` for a type whose ancestry is wrong: its uses are then not checked.
    types: IndexMap<String, Option<Type>>,
}

/// A section's definitions by name.
type Definitions<'a> = IndexMap<&'a str, Record<'a>>;

impl Types {
    pub fn read(document: &Record) -> Self {
        let data = read_data_types(document);
        let node_keys = ["derived_from", "properties", "interfaces", "runtime_properties"];
        let link_keys = ["derived_from", "properties", "source_interfaces", "target_interfaces"];
        Self {
            nodes: Catalogue::read(document, "node_types", "node type", &node_keys, &data),
            relationships: Catalogue::read(document, "relationships", "relationship type", &link_keys, &data),
            data,
        }
    }

    /// Cloudify checks these for every relationship type, but only for the node types in use.
    pub fn check_implementations(&self, plugins: &Plugins, document: &Record) {
        for declared in self.relationships.types.values().flatten().flat_map(|own| own.interfaces.values()) {
            interfaces::check_implementations(declared, plugins, document);
        }
    }
}

impl Catalogue {
    fn read(
        document: &Record,
        section: &str,
        kind: &'static str,
        keys: &[&'static str],
        data: &DataTypes,
    ) -> Self {
        let definitions = definitions(document, section, kind, keys);
        let mut types: IndexMap<_, _> = definitions.keys().map(|name| (name.to_string(), None)).collect();
        for (name, definition) in in_order(&definitions, document.reader.problems, |_| Vec::new()) {
            let Some(mut own): Option<Type> = inherited(definition, &types, kind) else { continue };
            if own.hierarchy.len() >= LONGEST_HIERARCHY {
                definition.problem(
                    Error::new(format!("{} has {LONGEST_HIERARCHY} ancestors or more", definition.what))
                        .at(definition.span, "the limit is passed here"),
                );
                continue;
            }
            own.hierarchy.push(name.to_owned());
            own.properties = read_schema(definition, "properties", own.properties, data);
            // These only document what the type's operations store.
            read_schema(definition, "runtime_properties", Schema::default(), data);
            for key in keys.iter().filter(|key| key.ends_with("interfaces")) {
                interfaces::read_declared(definition, key, data, own.interfaces.entry(key).or_default());
            }
            types[name] = Some(own);
        }
        Self { kind, types }
    }

    /// The type that a node or a relationship names.
    pub fn type_of(&self, user: &Record) -> Option<&Type> {
        user.require("type");
        find(user, user.name("type")?, &self.types, self.kind)
    }
}

fn read_data_types(document: &Record) -> DataTypes {
    let keys = ["derived_from", "properties", "description", "version"];
    let mut definitions = definitions(document, "data_types", "data type", &keys);
    definitions.retain(|name, definition| {
        if is_simple(name) {
            let message = format!("`{name}` is a built-in type, and cannot be defined again");
            definition.problem(Error::new(message).at(definition.span, "choose another name"));
        }
        !is_simple(name)
    });
    let mut types: DataTypes = definitions.keys().map(|name| (name.to_string(), None)).collect();
    for (name, definition) in in_order(&definitions, document.reader.problems, field_types) {
        definition.text("description");
        definition.text("version");
        types[name] = inherited(definition, &types, "data type")
            .map(|inherited| read_schema(definition, "properties", inherited, &types));
    }
    types
}

fn field_types<'a>(definition: &Record<'a>) -> Vec<&'a str> {
    let fields = definition.get("properties").into_iter().flat_map(Value::children);
    fields.filter_map(|field| field.get("type")?.as_str()).collect()
}

fn definitions<'a>(document: &Record<'a>, section: &str, kind: &str, keys: &[&str]) -> Definitions<'a> {
    let entries = document.entries(section).into_iter();
    entries
        .map(|(name, value)| (name.text.as_str(), document.reader.definition(kind, name, value, keys)))
        .collect()
}

/// Each definition after its parent and after the types that it `also_needs`. Cycles are left out.
fn in_order<'a, 'd>(
    definitions: &'d Definitions<'a>,
    problems: &Problems,
    also_needs: fn(&Record<'a>) -> Vec<&'a str>,
) -> Vec<(&'a str, &'d Record<'a>)> {
    let entries: Vec<_> = definitions.iter().map(|(name, definition)| (*name, definition)).collect();
    let edges = entries.iter().enumerate().flat_map(|(place, (_, definition))| {
        let parent = definition.get("derived_from").and_then(Value::as_str);
        let needed = also_needs(definition).into_iter().chain(parent);
        needed.filter_map(move |name| Some((place, definitions.get_index_of(name)?)))
    });
    let order = Dependencies::new(entries.len(), edges).order();
    for cycle in &order.cycles {
        let members = describe_cycle(cycle, |member| entries[member].0);
        problems.add(
            Error::new(format!("a type is defined in terms of itself: {members}"))
                .at(cycle.first().and_then(|first| entries[*first].1.span), "the cycle starts here"),
        );
    }
    order.sorted.into_iter().map(|place| entries[place]).collect()
}

/// What a definition starts from: a copy of its parent, or nothing.
fn inherited<T: Clone + Default>(
    definition: &Record,
    types: &IndexMap<String, Option<T>, impl BuildHasher>,
    kind: &str,
) -> Option<T> {
    match definition.name("derived_from") {
        Some(parent) => find(definition, parent, types, kind).cloned(),
        None => Some(T::default()),
    }
}

fn find<'t, T>(
    user: &Record,
    name: Name,
    types: &'t IndexMap<String, Option<T>, impl BuildHasher>,
    kind: &str,
) -> Option<&'t T> {
    if let Some(found) = types.get(name.text) {
        return found.as_ref();
    }
    let problems = user.reader.problems;
    let known = types.keys().map(String::as_str);
    if problems.is_absent(name, &user.what, known.clone()) {
        return None;
    }
    let message = format!("{} needs the {kind} `{}`, which is not defined", user.what, name.text);
    if name.text.starts_with("cloudify.")
        && !problems.is_full()
        && closest(name.text, known.clone()).is_none()
    {
        let import = if name.text.contains(".terraform") {
            "plugin:cloudify-terraform-plugin"
        } else if name.text.ends_with(".RSAKey") {
            "plugin:cloudify-utilities-plugin"
        } else {
            "cloudify/types/types.yaml"
        };
        let help = format!("check that `imports` has the file that defines it, such as `{import}`");
        problems.add(Error::new(message).at(name.span, "unknown type").help(help));
    } else {
        problems.add_unknown(message, name.text, name.span, known, &format!("{kind}s"));
    }
    None
}
