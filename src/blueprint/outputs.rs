//! What a deployment tells the outside: outputs, capabilities, labels and resource tags.

use indexmap::IndexMap;

use super::reader::Record;
use super::topology::Output;
use crate::model::{Error, Map, Value};

/// `outputs` or `capabilities`, whose entries are each a `kind`.
pub fn read(document: &Record, section: &str, kind: &str) -> IndexMap<String, Output> {
    let outputs = document.entries(section).into_iter().map(|(name, value)| {
        let output = document.reader.definition(kind, name, value, &["value", "description"]);
        // Cloudify lets an entry with nothing under it through, as null.
        if !value.is_null() {
            output.require("value");
        }
        let value = output.get("value").cloned().unwrap_or_default();
        (name.text.clone(), Output { value, description: output.text("description").map(String::from) })
    });
    outputs.collect()
}

/// A deployment gets its labels when it is created, before any node has an attribute.
pub fn read_labels(document: &Record) -> IndexMap<String, Vec<Value>> {
    labels(document, "labels", "text, or a function other than `get_attribute`", |value| {
        value.as_map().is_some_and(|call| !call.contains("get_attribute"))
    })
}

pub fn read_blueprint_labels(document: &Record) -> IndexMap<String, Vec<Value>> {
    labels(document, "blueprint_labels", "text", |_| false)
}

pub fn read_resource_tags(document: &Record) -> Map {
    document.entries("resource_tags").into_iter().map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn labels(
    document: &Record,
    section: &str,
    expected: &str,
    is_allowed_function: fn(&Value) -> bool,
) -> IndexMap<String, Vec<Value>> {
    let labels = document.entries(section).into_iter().map(|(name, value)| {
        let label = document.reader.definition("label", name, value, &["values"]);
        label.require("values");
        let values = label.list("values");
        for wrong in values.iter().filter(|value| value.as_str().is_none() && !is_allowed_function(value)) {
            label.problem(
                Error::new(format!("a value of {} must be {expected}", label.what))
                    .at(wrong.span.as_ref(), "not allowed in a label"),
            );
        }
        (name.text.clone(), values.to_vec())
    });
    labels.collect()
}
