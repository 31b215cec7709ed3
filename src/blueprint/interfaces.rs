//! Operations: as a type declares them, and as a node or a relationship then adjusts them.
//!
//! A derived type replaces an operation whole. A template adds to the type's operation, unless it
//! names another implementation. In either, `{}` switches the operation off.

use std::cell::OnceCell;

use indexmap::IndexMap;

use super::functions::{expecting, number};
use super::operations::{ByName, Operations};
use super::parameters::read_operation_inputs;
use super::plugins::{Plugins, read_executor};
use super::reader::Record;
use super::schema::{DataTypes, Schema};
use super::topology::{Operation, PLUGIN_PROPERTIES};
use super::types::Type;
use super::version::Version;
use crate::model::{Error, Value};

/// The operations that a type has under one key.
#[derive(Clone, Default)]
pub struct Interfaces {
    /// By full name, `INTERFACE.OPERATION`.
    declared: IndexMap<String, Declared>,
    /// What a template gets if it adjusts nothing. The first such template works it out for the rest.
    unadjusted: OnceCell<Operations>,
}

/// An operation of a type, where inputs are declared and not given.
#[derive(Clone)]
struct Declared {
    operation: Operation,
    inputs: Schema,
}

/// Adds what the type `owner` declares under `key` to what it has inherited.
pub fn read_declared(owner: &Record, key: &str, data_types: &DataTypes, inherited: &mut Interfaces) {
    for_each_operation(owner, key, |name, operation, record| {
        let inputs = record.map(|record| read_operation_inputs(record, data_types));
        inherited.declared.insert(name, Declared { operation, inputs: inputs.unwrap_or_default() });
    });
}

/// The operations under `key` of a node or a relationship: its type's, with its own laid over them.
pub fn read_operations(owner: &Record, key: &str, of_type: Option<&Type>, plugins: &Plugins) -> Operations {
    let interfaces = of_type.and_then(|of_type| of_type.interfaces.get(key));
    let shared = interfaces.map(|all| &all.unadjusted).filter(|_| owner.get(key).is_none());
    if let Some(operations) = shared.and_then(OnceCell::get) {
        return operations.clone();
    }
    let problems_before = owner.reader.problems.count();
    let operations = Operations::from(combine(owner, key, interfaces, plugins));
    // A problem may name its template, so each must meet it again.
    match shared.filter(|_| owner.reader.problems.count() == problems_before) {
        Some(shared) => shared.get_or_init(|| operations).clone(),
        None => operations,
    }
}

fn combine(owner: &Record, key: &str, interfaces: Option<&Interfaces>, plugins: &Plugins) -> ByName {
    let mut own = ByName::default();
    for_each_operation(owner, key, |name, mut operation, record| {
        operation.inputs = record.and_then(|record| record.map("inputs")).cloned().unwrap_or_default();
        own.insert(name, operation);
    });
    let mut operations = ByName::default();
    for (name, declared) in interfaces.into_iter().flat_map(|all| &all.declared) {
        let inherited = &declared.operation;
        let operation = match own.get(name) {
            _ if inherited.implementation.is_empty() && declared.inputs.is_empty() => continue,
            None => inherited.clone(),
            Some(own) if adjusts(own, inherited) => laid_over(own, inherited),
            Some(_) => continue,
        };
        operations.insert(name.clone(), with_declared_inputs(operation, &declared.inputs, name, owner));
    }
    operations.retain(|_, operation| !operation.implementation.is_empty());
    for (name, operation) in own.into_iter().filter(|(_, own)| !own.implementation.is_empty()) {
        operations.entry(name).or_insert(operation);
    }
    for operation in operations.values_mut() {
        let found = plugins.resolve(
            &operation.implementation,
            operation.inputs.names(),
            operation.span.as_ref(),
            owner,
        );
        (operation.implementation, operation.namespace) = (found.text, found.namespace);
        operation.is_script = found.is_script;
        operation.executor = operation.executor.take().or(found.executor);
        if let Some((package, properties)) = found.uploaded {
            operation.package = Some(package);
            operation
                .inputs
                .extend((!properties.is_empty()).then(|| (PLUGIN_PROPERTIES, Value::from(properties))));
        }
    }
    operations
}

/// Checks what a type's operations name, whether or not anything has that type.
pub fn check_implementations(interfaces: &Interfaces, plugins: &Plugins, owner: &Record) {
    for Declared { operation, inputs } in interfaces.declared.values() {
        if !operation.implementation.is_empty() {
            let inputs = inputs.keys().map(String::as_str);
            plugins.resolve(&operation.implementation, inputs, operation.span.as_ref(), owner);
        }
    }
}

/// Calls `take` with each operation's full name, its settings, and its long form if it has one.
fn for_each_operation(owner: &Record, key: &str, mut take: impl FnMut(String, Operation, Option<&Record>)) {
    const KEYS: [&str; 7] = [
        "implementation",
        "inputs",
        "executor",
        "max_retries",
        "retry_interval",
        "timeout",
        "timeout_recoverable",
    ];
    for (interface, operations) in owner.entries(key) {
        for (name, value) in owner.reader.entries(operations, format_args!("interface `{}`", interface.text))
        {
            let full_name = format!("{}.{}", interface.text, name.text);
            if value.as_str().is_some() {
                take(full_name, running(Some(value)), None);
            } else {
                let record = owner.reader.definition("operation", name, value, &KEYS);
                take(full_name, read_settings(&record), Some(&record));
            }
        }
    }
}

fn running(implementation: Option<&Value>) -> Operation {
    Operation {
        implementation: implementation.and_then(Value::as_str).unwrap_or_default().to_owned(),
        span: implementation.and_then(|value| value.span.clone()),
        ..Operation::default()
    }
}

fn read_settings(record: &Record) -> Operation {
    record.since(Version::V1_1, "max_retries");
    record.since(Version::V1_1, "retry_interval");
    let retries = |value: &Value| value.as_i64().filter(|count| *count >= -1);
    let seconds = |key| {
        let in_range = |seconds: &f64| (0.0..=f64::from(u32::MAX)).contains(seconds);
        record.read(key, "a number of seconds", |value| number(value).filter(in_range))
    };
    Operation {
        max_retries: record.read("max_retries", "a count, or -1 for no limit", retries),
        retry_interval: seconds("retry_interval"),
        timeout: seconds("timeout"),
        timeout_recoverable: record.flag("timeout_recoverable"),
        executor: read_executor(record),
        ..running(record.text("implementation").and(record.get("implementation")))
    }
}

/// Whether `own` builds on the type's operation, and does not replace it or switch it off.
fn adjusts(own: &Operation, inherited: &Operation) -> bool {
    let says_something = !own.inputs.is_empty()
        || own.max_retries.is_some()
        || own.retry_interval.is_some()
        || own.timeout.is_some()
        || own.timeout_recoverable.is_some()
        || own.executor.is_some();
    if own.implementation.is_empty() {
        says_something
    } else {
        own.implementation == inherited.implementation
    }
}

fn laid_over(own: &Operation, inherited: &Operation) -> Operation {
    Operation {
        implementation: inherited.implementation.clone(),
        namespace: String::new(),
        is_script: false,
        package: None,
        inputs: own.inputs.clone(),
        max_retries: own.max_retries.or(inherited.max_retries),
        retry_interval: own.retry_interval.or(inherited.retry_interval),
        timeout: own.timeout.or(inherited.timeout),
        timeout_recoverable: own.timeout_recoverable.or(inherited.timeout_recoverable),
        executor: own.executor.clone().or_else(|| inherited.executor.clone()),
        span: own.span.clone().or_else(|| inherited.span.clone()),
    }
}

fn with_declared_inputs(
    mut operation: Operation,
    declared: &Schema,
    name: &str,
    owner: &Record,
) -> Operation {
    for (input, declaration) in declared {
        match operation.inputs.get(input).or(declaration.default.as_ref()).cloned() {
            Some(mut value) => {
                declaration.type_name.iter().for_each(|type_name| expecting(&mut value, type_name));
                operation.inputs.insert(input.as_str(), value);
            }
            None if declaration.required => owner.problem(
                Error::new(format!("operation `{name}` of {} lacks the input `{input}`", owner.what))
                    .at(owner.span, format!("give `{input}` under the operation's `inputs`"))
                    .at(operation.span.as_ref(), "this needs it"),
            ),
            None => {}
        }
    }
    operation
}
