//! The `workflows` section.

use indexmap::IndexMap;

use super::parameters::read_parameters;
use super::plugins::Plugins;
use super::reader::Record;
use super::schema::DataTypes;
use super::topology::{Parameter, Workflow};
use super::version::Version;
use crate::model::Value;

pub fn read(document: &Record, data_types: &DataTypes, plugins: &Plugins) -> IndexMap<String, Workflow> {
    let (mut workflows, nothing) = (IndexMap::new(), Value::null());
    for (name, value) in document.entries("workflows") {
        let mut workflow = if value.as_str().is_some() {
            mapped_to(value)
        } else {
            let keys = ["mapping", "parameters", "is_cascading", "availability_rules"];
            let record = document.reader.definition("workflow", name, value, &keys);
            let Some(workflow) = read_long_form(&record, data_types) else { continue };
            workflow
        };
        let parameters = workflow.parameters.keys().map(String::as_str);
        let owner = document.reader.open_record(&nothing, format!("workflow `{}`", name.text));
        let found = plugins.resolve(&workflow.mapping, parameters, workflow.span.as_ref(), &owner);
        (workflow.is_script, workflow.is_uploaded) = (found.is_script, found.uploaded.is_some());
        (workflow.mapping, workflow.namespace) = (found.text, found.namespace);
        workflows.insert(name.text.clone(), workflow);
    }
    workflows
}

fn mapped_to(mapping: &Value) -> Workflow {
    Workflow {
        mapping: mapping.as_str().unwrap_or_default().to_owned(),
        namespace: String::new(),
        is_script: false,
        is_uploaded: false,
        parameters: IndexMap::new(),
        is_cascading: false,
        availability_rules: None,
        data_types: DataTypes::default(),
        span: mapping.span.clone(),
    }
}

fn read_long_form(record: &Record, data_types: &DataTypes) -> Option<Workflow> {
    record.require("mapping");
    check_availability_rules(record);
    let parameters = read_parameters(record, data_types);
    Some(Workflow {
        data_types: types_used(&parameters, data_types),
        parameters,
        is_cascading: record.flag("is_cascading").unwrap_or(false),
        availability_rules: record.get("availability_rules").cloned(),
        ..mapped_to(record.text("mapping").and(record.get("mapping"))?)
    })
}

fn check_availability_rules(workflow: &Record) {
    workflow.since(Version::V1_4, "availability_rules");
    let keys = ["available", "node_instances_active", "node_types_required"];
    let Some(rules) = workflow.record("availability_rules", &keys) else { return };
    let list_of = |key, expected, fits: fn(&str) -> bool| {
        rules.read(key, expected, |list| {
            list.as_list().filter(|items| items.iter().all(|item| item.as_str().is_some_and(fits)))
        });
    };
    rules.flag("available");
    list_of("node_instances_active", "a list of `all`, `partial` and `none`", |word| {
        matches!(word, "all" | "partial" | "none")
    });
    list_of("node_types_required", "a list of node types", |_| true);
}

/// The data types of `parameters`, and those of their fields in turn.
fn types_used(parameters: &IndexMap<String, Parameter>, all: &DataTypes) -> DataTypes {
    let mut used = DataTypes::default();
    let mut waiting: Vec<&String> = parameters
        .values()
        .flat_map(|parameter| parameter.type_name.iter().chain(&parameter.item_type))
        .collect();
    while let Some(name) = waiting.pop() {
        if let Some(schema) = all.get(name).filter(|_| !used.contains_key(name)) {
            waiting.extend(schema.iter().flatten().filter_map(|(_, field)| field.type_name.as_ref()));
            used.insert(name.clone(), schema.clone());
        }
    }
    used
}
