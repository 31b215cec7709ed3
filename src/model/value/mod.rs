//! The one value tree. From parsing to display, a value knows where it was written, how confidential
//! it is, and whether it is known yet.

mod deep_json;
mod json;
mod map;
mod mark;

use std::fmt;

pub use deep_json::{STACK, from_deep_json};
pub use map::{Key, Map};
pub use mark::{Mark, Reveal, WITHHELD, decide, without_marks};

use super::Span;

/// A YAML or JSON value that also knows where it was written and how confidential it is.
#[derive(Clone, Default)]
pub struct Value {
    pub data: Data,
    pub span: Option<Span>,
    /// This covers everything inside the value too.
    pub secret: bool,
    /// The value was made from a state or a source. `mark` sums up this, `secret` and `undecided`.
    pub restricted: bool,
    pub undecided: bool,
}

/// The content of a `Value`.
#[derive(Clone, Default, PartialEq)]
pub enum Data {
    #[default]
    Null,
    Bool(bool),
    Integer(Integer),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Map(Map),
    /// The value depends on something that is not there yet: an input not given, or a node not installed.
    Unknown,
}

/// A whole number of any size.
#[derive(Clone, PartialEq, Eq)]
pub struct Integer(serde_json::Number);

impl Integer {
    /// Reads decimal digits, with an optional `-` and no leading zero.
    pub fn parse(digits: &str) -> Option<Self> {
        let whole = digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|_| whole).map(Self)
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.0.as_i64()
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Value {
    pub fn null() -> Self {
        Self::default()
    }

    pub fn unknown() -> Self {
        Data::Unknown.into()
    }

    pub fn into_secret(self) -> Self {
        Self { secret: true, ..self }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match &self.data {
            Data::Integer(number) => number.as_i64(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match &self.data {
            Data::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.data {
            Data::Map(map) => Some(map),
            _ => None,
        }
    }

    /// An entry of a map. A caller that copies it out must carry `self.mark()` over.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        match &mut self.data {
            Data::Map(map) => map.get_mut(key),
            _ => None,
        }
    }

    /// The items of a list or the values of a map.
    pub fn children(&self) -> impl Iterator<Item = &Value> {
        self.as_list().into_iter().flatten().chain(self.as_map().into_iter().flat_map(Map::values))
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (items, map) = match &mut self.data {
            Data::List(items) => (Some(items), None),
            Data::Map(map) => (None, Some(map)),
            _ => (None, None),
        };
        items.into_iter().flatten().chain(map.into_iter().flat_map(Map::values_mut))
    }

    /// As Python has it. An unknown value counts: in a blueprint it may be a wrong one, which must cause no more problems.
    pub fn is_truthy(&self) -> bool {
        match &self.data {
            Data::Null => false,
            Data::Bool(flag) => *flag,
            Data::Float(number) => *number != 0.0,
            Data::Text(text) => !text.is_empty(),
            Data::List(_) | Data::Map(_) => self.children().next().is_some(),
            Data::Integer(_) | Data::Unknown => self.as_i64() != Some(0),
        }
    }

    /// Whether no part of the value is unknown.
    pub fn is_known(&self) -> bool {
        self.data != Data::Unknown && self.children().all(Value::is_known)
    }

    /// Whether any part of the value is secret.
    pub fn holds_secret(&self) -> bool {
        self.secret || self.children().any(Value::holds_secret)
    }

    /// The outermost parts that are secret.
    pub fn secret_parts(&self) -> Vec<Value> {
        if self.secret { vec![self.clone()] } else { self.children().flat_map(Value::secret_parts).collect() }
    }

    /// For messages: "expected a list, found {kind}".
    pub fn kind(&self) -> &'static str {
        match self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Integer(_) => "an integer",
            Data::Float(_) => "a float",
            Data::Text(_) => "text",
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
            Data::Unknown => "a value that is not known yet",
        }
    }
}

/// Compares the data alone.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

/// Masked, so that no log line can leak a secret.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_json(Reveal::No))
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self { data, span: None, secret: false, restricted: false, undecided: false }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Data::Bool(flag).into()
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Data::Integer(Integer(number.into())).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Data::Text(text).into()
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Data::List(items).into()
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Data::Map(map).into()
    }
}
