//! Puts an import's namespace on every name that a file defines, and on every use of such a name.
//!
//! Names that start with `cloudify.` are shared by all files, and keep their spelling.

use crate::blueprint::functions::{Call, is_relative_node};
use crate::blueprint::schema::is_simple;
use crate::model::{Data, Key, Value};

pub const DELIMITER: &str = "--";

/// Stands for every entry of a map, or every item of a list.
const EACH: &str = "*";
const INTERFACES: [&str; 3] = ["interfaces", "source_interfaces", "target_interfaces"];

/// For each section whose entries get the namespace, where in an entry it names other entries.
const SECTIONS: [(&str, &[&[&str]]); 16] = [
    ("inputs", &[&["type"]]),
    ("outputs", &[]),
    ("capabilities", &[]),
    ("labels", &[]),
    ("blueprint_labels", &[]),
    ("resource_tags", &[]),
    ("plugins", &[&["properties", EACH, "type"]]),
    ("data_types", &[&["derived_from"], &["properties", EACH, "type"]]),
    (
        "node_types",
        &[&["derived_from"], &["properties", EACH, "type"], &["runtime_properties", EACH, "type"]],
    ),
    ("relationships", &[&["derived_from"], &["properties", EACH, "type"]]),
    ("node_templates", &[&["type"], &["relationships", EACH, "type"], &["relationships", EACH, "target"]]),
    ("workflows", &[&[], &["mapping"], &["parameters", EACH, "type"]]),
    (
        "groups",
        &[&["members", EACH], &["policies", EACH, "type"], &["policies", EACH, "triggers", EACH, "type"]],
    ),
    ("policies", &[&["targets", EACH]]),
    ("policy_types", &[&["properties", EACH, "type"]]),
    ("policy_triggers", &[&["parameters", EACH, "type"]]),
];

pub fn is_shared(name: &str) -> bool {
    name.starts_with("cloudify.")
}

pub fn apply(namespace: &str, document: &mut Value) {
    let prefix = Prefix(namespace);
    prefix.calls(document);
    for (section, references) in SECTIONS {
        let Some(Value { data: Data::Map(entries), .. }) = document.get_mut(section) else { continue };
        let renamed = std::mem::take(entries).into_iter().map(|(name, mut entry)| {
            references.iter().for_each(|path| prefix.references(&mut entry, path));
            match section {
                "node_types" | "relationships" => prefix.operations(&mut entry, true),
                "node_templates" => prefix.template_operations(&mut entry),
                _ => {}
            }
            (Key { text: prefix.on(&name.text), ..name }, entry)
        });
        *entries = renamed.collect();
    }
}

struct Prefix<'a>(&'a str);

impl Prefix<'_> {
    fn on(&self, name: &str) -> String {
        if is_shared(name) { name.to_owned() } else { format!("{}{DELIMITER}{name}", self.0) }
    }

    fn rename(&self, name: &mut Value) {
        if let Data::Text(text) = &mut name.data
            && !text.is_empty()
        {
            *text = self.on(text);
        }
    }

    fn references(&self, value: &mut Value, path: &[&str]) {
        match path {
            [] => self.rename(value),
            [EACH, rest @ ..] => value.children_mut().for_each(|child| self.references(child, rest)),
            ["type"] if value.get("type").and_then(Value::as_str).is_some_and(is_simple) => {}
            [key, rest @ ..] => value.get_mut(key).into_iter().for_each(|child| self.references(child, rest)),
        }
    }

    fn template_operations(&self, node: &mut Value) {
        self.operations(node, false);
        for link in node.get_mut("relationships").into_iter().flat_map(Value::children_mut) {
            self.operations(link, false);
        }
    }

    /// A script's path gets the prefix too. It comes off again once the file is found.
    fn operations(&self, owner: &mut Value, declares_inputs: bool) {
        for key in INTERFACES {
            self.references(owner, &[key, EACH, EACH]);
            self.references(owner, &[key, EACH, EACH, "implementation"]);
            if declares_inputs {
                self.references(owner, &[key, EACH, EACH, "inputs", EACH, "type"]);
            }
        }
    }

    /// The input or node that a function names outright.
    fn calls(&self, value: &mut Value) {
        let renamed = Call::of(value).filter(|call| {
            let names_node = call.function.reads_node() && !call.subject().is_some_and(is_relative_node);
            names_node || call.function.reads_input()
        });
        if let Some(arguments) =
            renamed.map(|call| call.name.to_owned()).and_then(|name| value.get_mut(&name))
        {
            match &mut arguments.data {
                Data::List(items) => items.iter_mut().take(1).for_each(|first| self.rename(first)),
                _ => self.rename(arguments),
            }
        }
        value.children_mut().for_each(|child| self.calls(child));
    }
}
