//! Intrinsic functions: maps such as `{get_input: region}` that stand for a value.
//!
//! They are evaluated in two stages. [`Early`] does all it can when a plan is made, and leaves the
//! rest as one-key maps. [`evaluate`] does those each time that an operation starts. In both, what is
//! secret stays secret and what is unknown spreads.

mod early;
mod path;
mod pure;
mod python;
mod runtime;
mod solver;

use std::ops::RangeInclusive;

pub use early::{Early, Scope};
pub use runtime::{InstanceRef, Runtime, evaluate};

use super::problems::unsupported;
use super::reader::Reader;
use super::version::Version;
use crate::model::{Data, Error, Map, Result, Span, Value};

const SELF: &str = "SELF";
/// The one key that may stand beside a function's name.
const TYPE_KEY: &str = "type";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    GetInput,
    GetProperty,
    GetAttribute,
    GetSecret,
    GetCapability,
    GetEnvironmentCapability,
    Pure(Pure),
    Unsupported,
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

impl Function {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "get_input" => Self::GetInput,
            "get_property" => Self::GetProperty,
            "get_attribute" => Self::GetAttribute,
            "get_secret" => Self::GetSecret,
            "concat" => Self::Pure(Pure::Concat),
            "merge" => Self::Pure(Pure::Merge),
            "string_find" => Self::Pure(Pure::Find),
            "string_replace" => Self::Pure(Pure::Replace),
            "string_split" => Self::Pure(Pure::Split),
            "string_lower" => Self::Pure(Pure::Lower),
            "string_upper" => Self::Pure(Pure::Upper),
            "get_attributes_dict" | "get_attributes_list" | "get_consumers" => Self::Unsupported,
            "get_capability" => Self::GetCapability,
            "get_environment_capability" => Self::GetEnvironmentCapability,
            "get_group_capability" | "get_label" | "get_sys" => Self::Unsupported,
            _ => return None,
        })
    }

    fn signature(self) -> Option<Signature> {
        let (alone, listed, usage) = match self {
            Self::GetInput => (true, Some(1..=usize::MAX), "`NAME` or `[NAME, KEY, ...]`"),
            Self::GetSecret => (true, Some(2..=usize::MAX), "`NAME` or `[NAME, KEY, ...]`"),
            Self::GetProperty | Self::GetAttribute => {
                (false, Some(2..=usize::MAX), "`[NODE, NAME, KEY, ...]`")
            }
            Self::Pure(Pure::Concat) => (false, Some(0..=usize::MAX), "a list of parts"),
            Self::Pure(Pure::Merge) => (false, Some(0..=usize::MAX), "a list of maps"),
            Self::Pure(Pure::Find) => (false, Some(2..=2), "`[TEXT, PART]`"),
            Self::Pure(Pure::Replace) => (false, Some(3..=4), "`[TEXT, OLD, NEW]`, and optionally a count"),
            Self::Pure(Pure::Split) => (false, Some(2..=3), "`[TEXT, SEPARATOR]`, and optionally an index"),
            Self::Pure(Pure::Lower | Pure::Upper) => (true, None, "one text"),
            Self::Unsupported | Self::GetCapability | Self::GetEnvironmentCapability => return None,
        };
        Some(Signature { alone, listed, usage })
    }
}

struct Signature {
    /// Whether one argument may be written without a list.
    alone: bool,
    /// How many arguments a list may hold.
    listed: Option<RangeInclusive<usize>>,
    usage: &'static str,
}

/// One use of a function.
pub struct Call<'a> {
    pub function: Function,
    pub span: Option<&'a Span>,
    name: &'a str,
    arguments: &'a Value,
    /// The type that the result must have, if the call says.
    result_type: Option<&'a str>,
}

impl<'a> Call<'a> {
    pub fn of(value: &'a Value) -> Option<Self> {
        let map =
            value.as_map().filter(|map| map.len() == 1 || (map.len() == 2 && map.contains(TYPE_KEY)))?;
        let (key, arguments) = map.iter().find(|(key, _)| key.text != TYPE_KEY)?;
        Some(Self {
            function: Function::named(&key.text)?,
            span: value.span.as_ref(),
            name: &key.text,
            arguments,
            result_type: map.get(TYPE_KEY).and_then(Value::as_str),
        })
    }

    /// The first argument, if it is plain text: the input, node or secret that the call is about.
    pub fn subject(&self) -> Option<&'a str> {
        let first = self.arguments.as_list().map_or(Some(self.arguments), <[Value]>::first)?;
        first.as_str().filter(|_| !first.secret)
    }

    pub fn arguments(&self) -> &'a [Value] {
        self.arguments.as_list().unwrap_or(std::slice::from_ref(self.arguments))
    }

    fn check_signature(&self) -> Result<()> {
        let Some(Signature { alone, listed, usage }) = self.function.signature() else {
            return Err(unsupported(format!("the function `{}`", self.name), None));
        };
        let fits = match self.arguments.as_list() {
            Some(arguments) => listed.is_some_and(|counts| counts.contains(&arguments.len())),
            None => alone,
        };
        if fits { Ok(()) } else { Err(Error::new(format!("`{}` takes {usage}", self.name))) }
    }

    /// The same call with other arguments, to be evaluated later.
    fn with_arguments(&self, mut arguments: Vec<Value>) -> Value {
        let alone = self.arguments.as_list().is_none() && arguments.len() == 1;
        let arguments = if alone { arguments.remove(0) } else { arguments.into() };
        Value { span: self.span.cloned(), ..Map::from_iter([(self.name, arguments)]).into() }
    }

    /// Makes `error` point at this call.
    fn blame(&self, error: Error) -> Error {
        error.at(self.span, format!("in this `{}`", self.name))
    }
}

/// Shows `visit` each call in `value`, outermost first, until it answers true.
pub fn any_call(value: &Value, visit: &mut impl FnMut(&Call) -> bool) -> bool {
    Call::of(value).is_some_and(|call| visit(&call)) || value.children().any(|child| any_call(child, visit))
}

fn holds_call(value: &Value) -> bool {
    any_call(value, &mut |_| true)
}

/// Checks every call as it is written, whether or not its value is ever used.
pub fn check_written<'a>(values: impl Iterator<Item = &'a Value>, reader: Reader) {
    for value in values {
        any_call(value, &mut |call| {
            reader.problems.keep(call.check_signature().map_err(|error| call.blame(error)));
            if call.function == Function::Pure(Pure::Concat) {
                reader.needs(Version::V1_1, "`concat`", call.span);
            }
            false
        });
    }
}

/// If `value` is a `get_input`, has its result checked against a declared type.
pub fn expecting(mut value: Value, type_name: Option<&str>) -> Value {
    let reads_input = Call::of(&value).is_some_and(|call| call.function == Function::GetInput);
    if let (true, Some(type_name), Data::Map(call)) = (reads_input, type_name, &mut value.data) {
        call.insert(TYPE_KEY, type_name);
    }
    value
}

/// An integer or a float, as a float.
pub fn number(value: &Value) -> Option<f64> {
    match &value.data {
        Data::Integer(number) => number.to_string().parse().ok(),
        Data::Float(number) => Some(*number),
        _ => None,
    }
}
