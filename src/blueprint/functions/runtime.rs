//! Evaluates the functions that a topology still holds, when an operation starts or outputs are read.
//!
//! What comes from the [`Runtime`] is data, whatever it looks like: an output named `get_secret`
//! reads no secret.

use super::solver::{Solver, Source, Stage};
use super::{Call, Function, SELF, is_relative_node, outside, path, pure, python, signature};
use crate::blueprint::problems::{Problems, shown};
use crate::blueprint::topology::{Node, Topology};
use crate::model::{Data, Error, Map, Result, Value, listing};

/// What runtime functions read, as seen from one operation or from the outputs.
pub trait Runtime {
    /// The instance that `SOURCE`, `TARGET` or a node's id means here; `None` if the node has none.
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>>;
    /// Returns `None` if the property is unset, and an unknown value if it may yet be set.
    fn runtime_property(&self, instance_id: &str, name: &str) -> Result<Option<Value>>;
    fn secret(&self, key: &str) -> Result<Value>;
    fn instances(&self, node_id: &str) -> Result<Vec<InstanceRef>>;
    /// A capability of another deployment, evaluated. If there is none, the error's kind is `NotFound`.
    fn capability(&self, deployment_id: &str, name: &str) -> Result<Value>;
    /// The ids of the deployments in a group.
    fn group_members(&self, group_id: &str) -> Result<Vec<String>>;
    /// The values of one of this deployment's labels; none if there is no such label.
    fn label(&self, key: &str) -> Result<Vec<String>>;
    /// What `get_sys` reads.
    fn system(&self, entity: &str, property: &str) -> Result<Value>;
    /// The id and display name of each deployment that uses this one.
    fn consumers(&self) -> Result<Vec<(String, String)>>;
    /// Refuses a `get_attribute` that gave null, if the node that it reads calls that a mistake.
    fn check_null_read(
        &self,
        _reader: Option<&Node>,
        _node: &Node,
        _instance: &InstanceRef,
        _steps: &[Value],
    ) -> Result<()> {
        Ok(())
    }
    /// True for the runtime that checks a blueprint: every runtime function is then unknown.
    fn knows_nothing(&self) -> bool {
        false
    }
}

/// The node instance that a runtime function refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstanceRef {
    pub id: String,
    pub node_id: String,
    /// This is what the attribute `node_instance_index` gives.
    pub index: usize,
}

/// `value` with every function replaced by its result. `own` is the instance that `SELF` means.
pub fn evaluate(
    value: &Value,
    topology: &Topology,
    own: Option<&InstanceRef>,
    runtime: &dyn Runtime,
) -> Result<Value> {
    let problems = Problems::default();
    let result = Solver::new(&problems).evaluate(&Running { topology, runtime }, value, own.cloned());
    problems.finish().map(|()| result)
}

type Own = Option<InstanceRef>;

struct Running<'a> {
    topology: &'a Topology,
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
                follow(&Source::input(&self.topology.inputs, name)?, path, own, solver)?
            }
            _ if self.runtime.knows_nothing() => Ok(Value::unknown()),
            (function, [reference, path @ ..]) if function.reads_node() => self
                .read_node(function, reference, path, own, solver)
                .map_err(|error| outside::without_secrets(error, &arguments)),
            _ => outside::apply(call, &arguments, self.runtime)
                .map_err(|error| outside::without_secrets(error, &arguments)),
        }
    }
}

impl<'a> Running<'a> {
    fn read_node(
        &self,
        function: Function,
        reference: &Value,
        path: &[Value],
        own: &Own,
        solver: &mut Solver<'a, Own>,
    ) -> Result<Value> {
        match (function, path) {
            (Function::GetProperty, [name, path @ ..]) => {
                let instance = self.instance(reference, own)?;
                let property = Source::property(self.node(&instance.node_id)?, name)?;
                follow(&property, path, &Some(instance), solver)?
            }
            (Function::GetAttributesList, path) => {
                let instances = self.instances(reference, own)?;
                let values = instances.iter().map(|instance| self.attribute(instance, path, solver));
                values.collect::<Result<Vec<_>>>().map(Value::from)
            }
            (Function::GetAttributesDict, attributes) => {
                let mut by_instance = Map::new();
                for instance in self.instances(reference, own)? {
                    let values = attributes.iter().map(|attribute| {
                        let value = self.attribute(&instance, signature::steps(attribute), solver)?;
                        Ok((signature::dict_key(attribute), value))
                    });
                    let values = values.collect::<Result<Map>>()?;
                    by_instance.insert(instance.id, values);
                }
                Ok(by_instance.into())
            }
            (_, path) => {
                let instance = self.instance(reference, own)?;
                let value = self.attribute(&instance, path, solver)?;
                if value.is_null() && own.as_ref() != Some(&instance) {
                    let reader = own.as_ref().map(|own| self.node(&own.node_id)).transpose()?;
                    self.runtime.check_null_read(reader, self.node(&instance.node_id)?, &instance, path)?;
                }
                Ok(value)
            }
        }
    }

    fn node(&self, id: &str) -> Result<&'a Node> {
        self.topology.nodes.get(id).ok_or_else(|| Error::new(format!("there is no node named `{id}`")))
    }

    fn instance(&self, reference: &Value, own: &Own) -> Result<InstanceRef> {
        let name = python::text(reference);
        if name == SELF {
            return own.clone().ok_or_else(|| Error::new("`SELF` has no meaning outside a node"));
        }
        if !is_relative_node(&name) {
            self.node(&name)?;
        }
        self.runtime
            .instance(&name)?
            .ok_or_else(|| Error::new(format!("node {} has no instance", shown(reference))))
    }

    fn instances(&self, reference: &Value, own: &Own) -> Result<Vec<InstanceRef>> {
        let name = python::text(reference);
        let id = if is_relative_node(&name) { self.instance(reference, own)?.node_id } else { name };
        self.runtime.instances(&self.node(&id)?.id)
    }

    /// The runtime property, else the node's property, else null.
    fn attribute(
        &self,
        instance: &InstanceRef,
        path: &[Value],
        solver: &mut Solver<'a, Own>,
    ) -> Result<Value> {
        let Some((name, path)) = path.split_first() else { return Ok(Value::null()) };
        let (node, key) = (self.node(&instance.node_id)?, python::text(name));
        match (key.as_str(), path) {
            ("node_instance_id", []) => return Ok(instance.id.as_str().into()),
            ("node_instance_index", []) => return Ok((instance.index as i64).into()),
            _ => {}
        }
        if let Some(stored) = self.runtime.runtime_property(&instance.id, &key)? {
            if key == "outputs" {
                check_output_exists(&stored, path, node)?;
            }
            if let Some(value) = path::into_data(&stored, path).ok().filter(|value| !value.is_null()) {
                return Ok(value);
            }
        }
        match Source::property(node, name) {
            Ok(property) => Ok(follow(&property, path, &Some(instance.clone()), solver)?.unwrap_or_default()),
            Err(_) => Ok(Value::null()),
        }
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
