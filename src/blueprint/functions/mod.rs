//! Intrinsic functions: maps such as `{get_input: region}` that stand for a value.
//!
//! They are evaluated in two stages. [`Early`] does all it can when a topology is made, and leaves the
//! rest as one-key maps. [`evaluate`] does those each time that an operation starts. In both, a result
//! has the highest mark of what it is made of, and what is unknown spreads.

mod early;
mod outside;
mod path;
mod pure;
pub mod python;
mod runtime;
mod signature;
mod solver;
pub mod typos;

pub use early::{Early, Scope};
pub use outside::PARENT_LABEL;
pub use path::into_data;
pub use runtime::{InstanceRef, Runtime, evaluate};

use std::collections::BTreeSet;

use super::reader::Reader;
use super::version::Version;
use crate::model::{Data, Error, Map, Span, Value};

const SELF: &str = "SELF";
/// The one key that may stand beside a function's name.
const TYPE_KEY: &str = "type";
const OR_SPELT: &str = " or its spelling";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    GetInput,
    GetProperty,
    GetAttribute,
    GetAttributesList,
    GetAttributesDict,
    GetSecret,
    GetCapability,
    GetEnvironmentCapability,
    GetGroupCapability,
    GetLabel,
    GetSys,
    GetConsumers,
    Pure(Pure),
}

/// Functions whose result depends on their arguments alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pure {
    Concat,
    Merge,
    Find,
    Replace,
    Split,
    Lower,
    Upper,
}

const FUNCTIONS: [(&str, Function); 19] = [
    ("get_input", Function::GetInput),
    ("get_property", Function::GetProperty),
    ("get_attribute", Function::GetAttribute),
    ("get_secret", Function::GetSecret),
    ("concat", Function::Pure(Pure::Concat)),
    ("merge", Function::Pure(Pure::Merge)),
    ("string_find", Function::Pure(Pure::Find)),
    ("string_replace", Function::Pure(Pure::Replace)),
    ("string_split", Function::Pure(Pure::Split)),
    ("string_lower", Function::Pure(Pure::Lower)),
    ("string_upper", Function::Pure(Pure::Upper)),
    ("get_attributes_list", Function::GetAttributesList),
    ("get_attributes_dict", Function::GetAttributesDict),
    ("get_capability", Function::GetCapability),
    ("get_environment_capability", Function::GetEnvironmentCapability),
    ("get_group_capability", Function::GetGroupCapability),
    ("get_label", Function::GetLabel),
    ("get_sys", Function::GetSys),
    ("get_consumers", Function::GetConsumers),
];

impl Function {
    fn named(name: &str) -> Option<Self> {
        FUNCTIONS.iter().find(|(known, _)| *known == name).map(|(_, function)| *function)
    }

    /// Whether the first argument names a node.
    pub fn reads_node(self) -> bool {
        matches!(
            self,
            Self::GetProperty | Self::GetAttribute | Self::GetAttributesList | Self::GetAttributesDict
        )
    }

    pub fn reads_input(self) -> bool {
        self == Self::GetInput
    }
}

/// Whether `name` means a node by where it is written.
pub fn is_relative_node(name: &str) -> bool {
    matches!(name, SELF | "SOURCE" | "TARGET")
}

/// One use of a function.
pub struct Call<'a> {
    pub function: Function,
    pub span: Option<&'a Span>,
    pub name: &'a str,
    arguments: &'a Value,
    /// The type that the result must have, if the call says.
    result_type: Option<&'a Value>,
}

impl<'a> Call<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let map = value.as_map().filter(|map| map.len() <= 2)?;
        let (key, arguments) = map.iter().find(|(key, _)| key.text != TYPE_KEY)?;
        let function = Function::named(&key.text)?;
        let result_type = if map.len() == 2 { Some(map.get(TYPE_KEY)?) } else { None };
        Some(Self { function, span: value.span.as_ref(), name: &key.text, arguments, result_type })
    }

    /// The first argument, if it is plain text: the input, node or secret that the call is about.
    pub fn subject(&self) -> Option<&'a str> {
        self.arguments().first()?.as_str()
    }

    pub fn arguments(&self) -> &'a [Value] {
        signature::steps(self.arguments)
    }

    /// The same call with other arguments, to be evaluated later.
    fn with_arguments(&self, mut arguments: Vec<Value>) -> Value {
        let alone = self.arguments.as_list().is_none() && arguments.len() == 1;
        let arguments = if alone { arguments.remove(0) } else { arguments.into() };
        // A type with no place in a file came from `expecting`, and is no part of the blueprint.
        let written_type =
            self.result_type.filter(|name| name.span.is_some()).map(|name| (TYPE_KEY, name.clone()));
        let call: Map = [(self.name, arguments)].into_iter().chain(written_type).collect();
        Value { span: self.span.cloned(), ..call.into() }
    }

    /// Makes `error` point at this call.
    fn blame(&self, error: Error) -> Error {
        error.at(self.span, format!("in this `{}`", self.name))
    }
}

/// Shows `visit` each call in `value`, outermost first, until it answers true.
pub fn any_call(value: &Value, visit: &mut impl FnMut(&Call) -> bool) -> bool {
    match &value.data {
        Data::List(items) => items.iter().any(|item| any_call(item, visit)),
        Data::Map(map) => {
            Call::of(value).is_some_and(|call| visit(&call)) || map.values().any(|item| any_call(item, visit))
        }
        _ => false,
    }
}

/// The nodes of which `values` read one instance's attribute.
pub fn nodes_read_singly(values: &Map) -> BTreeSet<String> {
    let mut nodes = BTreeSet::new();
    for value in values.values() {
        any_call(value, &mut |call| {
            nodes.extend(
                call.subject().filter(|_| call.function == Function::GetAttribute).map(str::to_owned),
            );
            false
        });
    }
    nodes
}

pub fn holds_call(value: &Value) -> bool {
    any_call(value, &mut |_| true)
}

/// Refuses the functions that are newer than the blueprint.
pub fn check_versions<'a>(values: impl Iterator<Item = &'a Value>, reader: Reader) {
    for value in values {
        any_call(value, &mut |call| {
            match call.function {
                Function::Pure(Pure::Concat) => reader.needs(Version::V1_1, "`concat`", call.span),
                Function::Pure(Pure::Merge) => reader.needs(Version::V1_3, "`merge`", call.span),
                _ => {}
            }
            false
        });
    }
}

/// If `value` is a `get_input`, has its result checked against a declared type.
pub fn expecting(value: &mut Value, type_name: &str) {
    let reads_input = Call::of(value).is_some_and(|call| call.function.reads_input());
    if let (true, Data::Map(call)) = (reads_input, &mut value.data) {
        call.insert(TYPE_KEY, type_name);
    }
}

/// As `expecting`, but text that spells such a value passes too. Cloudify checks no property, and so
/// blueprints count on `-i port=8080`, which is text for an input with no type.
pub fn expecting_or_spelt(value: &mut Value, type_name: &str) {
    expecting(value, &format!("{type_name}{OR_SPELT}"));
}

/// An integer or a float, as a float.
pub fn number(value: &Value) -> Option<f64> {
    match &value.data {
        Data::Integer(number) => number.to_string().parse().ok(),
        Data::Float(number) => Some(*number),
        _ => None,
    }
}
