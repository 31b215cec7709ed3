//! Evaluates functions when a topology is made: inputs and properties are known, and nothing else.
//!
//! A call that needs more stays in the topology, with its arguments evaluated as far as they go.

use super::path;
use super::solver::{Solver, Source, Stage};
use super::{Call, Function, Pure, SELF, holds_call, pure};
use crate::blueprint::problems::{Problems, shown};
use crate::blueprint::schema::simple_mismatch;
use crate::blueprint::topology::Topology;
use crate::model::{Data, Error, Map, Result, Value, suggestion};

/// Where a value is written. Nodes are known by their place in the topology.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Node(usize),
    Link { source: usize, target: usize },
    Outside,
}

pub struct Early<'a> {
    known: Known<'a>,
    solver: Solver<'a, Scope>,
}

struct Known<'a> {
    written: &'a Topology,
    inputs: &'a Map,
}

impl<'a> Early<'a> {
    pub fn new(written: &'a Topology, inputs: &'a Map, problems: &'a Problems) -> Self {
        Self { known: Known { written, inputs }, solver: Solver::new(problems) }
    }

    pub fn value(&mut self, value: &'a Value, scope: Scope) -> Value {
        self.solver.evaluate(&self.known, value, scope)
    }

    pub fn map(&mut self, map: &'a Map, scope: Scope) -> Map {
        if !map.values().any(holds_call) {
            return map.clone();
        }
        map.iter().map(|(key, value)| (key.clone(), self.value(value, scope))).collect()
    }
}

impl<'a> Stage<'a> for Known<'a> {
    type Scope = Scope;

    fn apply(
        &self,
        call: &Call,
        arguments: Vec<Value>,
        scope: &Scope,
        solver: &mut Solver<'a, Scope>,
    ) -> Result<Value> {
        let waits = arguments.iter().any(holds_call);
        let result = match (call.function, &arguments[..]) {
            // The values inside the maps can wait; only the maps themselves must be there.
            (Function::Pure(Pure::Merge), maps) if maps.iter().all(|map| Call::of(map).is_none()) => {
                Some(pure::apply(Pure::Merge, call.name, maps)?)
            }
            (Function::Pure(function), arguments) if !waits => {
                Some(pure::apply(function, call.name, arguments)?)
            }
            (Function::GetInput | Function::GetProperty, _) if waits => {
                return Err(Error::new(format!("an argument of `{}` is known only at run time", call.name))
                    .help(
                        "it is evaluated when the deployment is created, so give it plain values or inputs",
                    ));
            }
            (Function::GetInput, [name, path @ ..]) => {
                let input = Source::input(self.inputs, name)?;
                let value = follow(&input, path, *scope, solver)?;
                value.map(|value| of_result_type(value, call, &input)).transpose()?
            }
            (Function::GetProperty, [reference, name, path @ ..]) => match self.node(reference, *scope)? {
                Some(node) => self.property(node, name, path, solver)?.map(|mut value| {
                    if *scope != Scope::Node(node) {
                        rename_self(&mut value, &self.written.nodes[node].id);
                    }
                    value
                }),
                None => Some(Value::unknown()),
            },
            // A name that is computed is looked up when it is used, as in Cloudify.
            (function, [reference, ..])
                if function.reads_node() && call.arguments().first() == Some(reference) =>
            {
                self.node(reference, *scope).map(|_| None)?
            }
            _ => None,
        };
        Ok(result.unwrap_or_else(|| call.with_arguments(arguments)))
    }
}

impl<'a> Known<'a> {
    /// The node that a function's first argument means, or `None` if that is not known yet.
    fn node(&self, reference: &Value, scope: Scope) -> Result<Option<usize>> {
        let Some(name) = check_name(reference, "a node")? else { return Ok(None) };
        let nodes = &self.written.nodes;
        match (name, scope) {
            (SELF, Scope::Node(node))
            | ("SOURCE", Scope::Link { source: node, .. })
            | ("TARGET", Scope::Link { target: node, .. }) => Ok(Some(node)),
            (SELF | "SOURCE" | "TARGET", _) => {
                Err(Error::new(format!("`{name}` has no meaning here")).help(match scope {
                    Scope::Node(_) => "in a node, use `SELF` or a node's name",
                    Scope::Link { .. } => "in a relationship, use `SOURCE`, `TARGET` or a node's name",
                    Scope::Outside => "outside a node, use a node's name",
                }))
            }
            _ => nodes.get_index_of(name).map(Some).ok_or_else(|| {
                let name = if reference.secret { "" } else { name };
                Error::new(format!("there is no node named {}", shown(reference))).help(suggestion(
                    name,
                    nodes.keys().map(String::as_str),
                    "nodes",
                ))
            }),
        }
    }

    fn property(
        &self,
        place: usize,
        name: &Value,
        path: &[Value],
        solver: &mut Solver<'a, Scope>,
    ) -> Result<Option<Value>> {
        let node = &self.written.nodes[place];
        if node.type_hierarchy.is_empty() {
            // Its type is reported as wrong already, and might have had this property.
            return Ok(Some(Value::unknown()));
        }
        follow(&Source::property(node, name)?, path, Scope::Node(place), solver)
    }
}

/// The value at `path`, or `None` if that can be told only at run time.
fn follow<'a>(
    source: &Source<'a>,
    path: &[Value],
    scope: Scope,
    solver: &mut Solver<'a, Scope>,
) -> Result<Option<Value>> {
    // Only the part that is asked for is evaluated, so one field of a property may read another.
    let written = path::until_call(source.value, path).map_err(|error| source.explain(error))?;
    let evaluated = solver.value_of(&written, &scope, &source.what)?;
    let reached = path::until_call(&evaluated, written.rest).map_err(|error| source.explain(error))?;
    let value = match Call::of(reached.value).filter(|_| !reached.rest.is_empty()) {
        None => reached.value.clone(),
        // These take a path themselves, so the topology can still show what it reads.
        Some(call) if matches!(call.function, Function::GetAttribute | Function::GetSecret) => {
            call.with_arguments([call.arguments(), reached.rest].concat())
        }
        Some(_) => return Ok(None),
    };
    Ok(Some(value.with_mark(reached.mark)))
}

/// The text of an argument that names `what`, or `None` if it is not known yet.
fn check_name<'v>(name: &'v Value, what: &str) -> Result<Option<&'v str>> {
    if name.as_str().is_some() || name.data == Data::Unknown || Call::of(name).is_some() {
        return Ok(name.as_str());
    }
    Err(Error::new(format!("the name of {what} must be text, but is {}", name.kind())))
}

fn of_result_type(value: Value, call: &Call, input: &Source) -> Result<Value> {
    // Blueprints say "not set" with null or with an empty text, whatever the type.
    let is_set = !value.is_null() && value.as_str() != Some("") && Call::of(&value).is_none();
    let checked = call.result_type.and_then(Value::as_str).filter(|_| is_set);
    let mismatch = |type_name: &str| {
        let Some(type_name) = type_name.strip_suffix(super::OR_SPELT) else {
            return simple_mismatch(type_name, &value);
        };
        let spelt = value
            .as_str()
            .and_then(|text| serde_json::from_str::<serde_json::Value>(&text.to_lowercase()).ok());
        let spelt = spelt.filter(|spelt| spelt.is_number() || spelt.is_boolean()).map(Value::from);
        simple_mismatch(type_name, &value)
            .filter(|_| spelt.is_none_or(|spelt| simple_mismatch(type_name, &spelt).is_some()))
    };
    match checked.and_then(mismatch) {
        Some(expected) => {
            Err(Error::new(format!("{} is {}, but is used as {expected}", input.what, value.kind()))
                .help("correct the value, or give the input a `type`, by which `-i NAME=VALUE` is then read"))
        }
        None => Ok(value),
    }
}

/// In a value copied out of a node, `SELF` must go on meaning that node.
fn rename_self(value: &mut Value, owner: &str) {
    let is_about_self =
        Call::of(value).is_some_and(|call| call.function.reads_node() && call.subject() == Some(SELF));
    for child in value.children_mut() {
        if let Some(reference) = child.children_mut().next().filter(|_| is_about_self) {
            *reference = owner.into();
        }
        rename_self(child, owner);
    }
}
