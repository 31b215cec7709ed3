//! Evaluates the functions that a plan still holds, when an operation starts or outputs are read.
//!
//! What comes from the [`Runtime`] is data, whatever it looks like: an output named `get_secret`
//! reads no secret.

use super::solver::{Solver, Source, Stage};
use super::{Call, Function, SELF, path, pure};
use crate::blueprint::plan::{Node, Plan};
use crate::blueprint::problems::{Problems, shown};
use crate::model::{Data, Error, MASK, Result, Value, listing};

/// What runtime functions read, as seen from one operation or from the outputs.
pub trait Runtime {
    /// The instance that `SOURCE`, `TARGET` or a node's id means here; `None` if the node has none.
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>>;
    /// `None` if unset, and unknown if it may yet be set.
    fn runtime_property(&self, instance_id: &str, name: &str) -> Result<Option<Value>>;
    fn secret(&self, key: &str) -> Result<Value>;
    fn instances(&self, node_id: &str) -> Result<Vec<InstanceRef>>;
    /// A capability of another deployment, evaluated.
    fn capability(&self, deployment_id: &str, name: &str) -> Result<Value>;
    /// The ids of the deployments in a group.
    fn group_members(&self, group_id: &str) -> Result<Vec<String>>;
    /// The values of one of this deployment's labels; none if there is no such label.
    fn label(&self, key: &str) -> Result<Vec<String>>;
    /// What `get_sys` reads.
    fn system(&self, entity: &str, property: &str) -> Result<Value>;
    /// The id and display name of each deployment that uses this one.
    fn consumers(&self) -> Result<Vec<(String, String)>>;
    /// True for the runtime that checks a blueprint: every runtime function is then unknown.
    fn knows_nothing(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstanceRef {
    pub id: String,
    pub node_id: String,
    /// What the attribute `node_instance_index` gives.
    pub index: usize,
}

/// `value` with every function replaced by its result. `own` is the instance that `SELF` means.
pub fn evaluate(
    value: &Value,
    plan: &Plan,
    own: Option<&InstanceRef>,
    runtime: &dyn Runtime,
) -> Result<Value> {
    let problems = Problems::default();
    let result = Solver::new(&problems).evaluate(&Running { plan, runtime }, value, own.cloned());
    problems.finish().map(|()| result)
}

type Own = Option<InstanceRef>;

struct Running<'a> {
    plan: &'a Plan,
    runtime: &'a dyn Runtime,
}

impl<'a> Stage<'a> for Running<'a> {
    type Scope = Own;

    fn apply(
        &self,
        call: &Call,
        arguments: Vec<Value>,
        own: &Own,
        solver: &mut Solver<'a, Own>,
    ) -> Result<Value> {
        match (call.function, &arguments[..]) {
            (Function::Pure(function), arguments) => pure::apply(function, call.name, arguments),
            _ if !arguments.iter().all(Value::is_known) => Ok(Value::unknown()),
            (Function::GetInput, [name, path @ ..]) => {
                follow(&Source::input(&self.plan.inputs, name)?, path, own, solver)?
            }
            (Function::GetProperty, [reference, name, path @ ..]) => {
                let (instance, node) = self.instance(reference, own)?;
                follow(&Source::property(node, name)?, path, &Some(instance), solver)?
            }
            (Function::GetAttribute, [reference, name, path @ ..]) => {
                let (instance, node) = self.instance(reference, own)?;
                self.attribute(instance, node, name, path, solver)
            }
            (Function::GetSecret, [name, path @ ..]) => self.secret(name, path),
            _ => Err(Error::new(format!("`{}` cannot be evaluated here", call.name))),
        }
    }
}

impl<'a> Running<'a> {
    fn instance(&self, reference: &Value, own: &Own) -> Result<(InstanceRef, &'a Node)> {
        let instance = match text_of(reference, "a node")? {
            SELF => own.clone().ok_or_else(|| Error::new("`SELF` has no meaning outside a node"))?,
            name => self
                .runtime
                .instance(name)
                .map_err(|error| without_name(error, reference))?
                .ok_or_else(|| Error::new(format!("node {} has no instance", shown(reference))))?,
        };
        let node = self.plan.nodes.get(&instance.node_id);
        Ok((
            instance,
            node.ok_or_else(|| Error::new(format!("there is no node named {}", shown(reference))))?,
        ))
    }

    /// The runtime property, else the node's property, else null.
    fn attribute(
        &self,
        instance: InstanceRef,
        node: &'a Node,
        name: &Value,
        path: &[Value],
        solver: &mut Solver<'a, Own>,
    ) -> Result<Value> {
        let key = text_of(name, "an attribute")?;
        if key == "node_instance_id" && path.is_empty() {
            return Ok(instance.id.into());
        }
        if let Some(stored) = self.runtime.runtime_property(&instance.id, key)? {
            if key == "outputs" {
                check_output_exists(&stored, path, node)?;
            }
            if let Some(value) = path::into_data(&stored, path).ok().filter(|value| !value.is_null()) {
                return Ok(value);
            }
        }
        match Source::property(node, name) {
            Ok(property) => Ok(follow(&property, path, &Some(instance), solver)?.unwrap_or_default()),
            Err(_) => Ok(Value::null()),
        }
    }

    /// With a path, the secret's text is read as JSON.
    fn secret(&self, name: &Value, path: &[Value]) -> Result<Value> {
        let stored =
            self.runtime.secret(text_of(name, "a secret")?).map_err(|error| without_name(error, name))?;
        let secret = match stored.as_str() {
            // The parser's own message could quote the secret.
            Some(text) if !path.is_empty() => serde_json::from_str::<serde_json::Value>(text)
                .map_err(|_| {
                    Error::new(format!("secret {} is not JSON, so it has no parts to read", shown(name)))
                })?
                .into(),
            _ => stored,
        };
        path::into_data(&secret.into_secret(), path)
            .map_err(|error| error.within(format!("in secret {}", shown(name))))
    }
}

/// The inner error says that the path leads nowhere; the outer, that the value has no evaluation.
fn follow<'a>(
    source: &Source<'a>,
    path: &[Value],
    own: &Own,
    solver: &mut Solver<'a, Own>,
) -> Result<Result<Value>> {
    let found = match path::until_call(source.value, path) {
        Ok(written) => path::into_data(&solver.value_of(&written, own, &source.what)?, written.rest),
        Err(nowhere) => Err(nowhere),
    };
    Ok(found.map_err(|error| source.explain(error)))
}

/// Null in place of a misspelt output would reach the next module as if it were a value.
fn check_output_exists(outputs: &Value, path: &[Value], node: &Node) -> Result<()> {
    match (&outputs.data, path.first()) {
        (Data::Map(outputs), Some(name)) if path::start(outputs, name).is_none() => {
            let error = Error::new(format!("node `{}` has no output named {}", node.id, shown(name)));
            Err(if outputs.is_empty() {
                error.help("it has no outputs")
            } else {
                error.help(format!("its outputs are {}", listing(outputs.names())))
            })
        }
        _ => Ok(()),
    }
}

fn text_of<'v>(name: &'v Value, what: &str) -> Result<&'v str> {
    name.as_str()
        .ok_or_else(|| Error::new(format!("the name of {what} must be text, but is {}", name.kind())))
}

/// The runtime gets a name as plain text, and may repeat it in an error though it came from a secret.
fn without_name(error: Error, name: &Value) -> Error {
    match name.as_str().filter(|text| name.secret && !text.is_empty()) {
        Some(secret) => error.map_text(|text| text.replace(secret, MASK)),
        None => error,
    }
}
