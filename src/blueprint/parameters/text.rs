//! Reads the text after `=` in `-i name=value` as the type that the name is declared with.
//!
//! The text may be a password, so no error repeats it.

use crate::blueprint::functions::Call;
use crate::blueprint::schema::is_simple;
use crate::blueprint::topology::Parameter;
use crate::blueprint::yaml::read_yaml;
use crate::model::{Data, Error, Integer, Map, Result, Value};

impl Parameter {
    /// With no declared type the default's type is tried, and text that does not fit it stays text.
    pub fn read_text(&self, name: &str, text: &str) -> Result<Value> {
        let Some(type_name) = self.type_name.as_deref() else {
            let implied = self.default.as_ref().and_then(implied_type);
            let value = implied.and_then(|type_name| read_as(type_name, None, name, text).ok());
            return Ok(value.unwrap_or_else(|| text.into()));
        };
        read_as(type_name, self.item_type.as_deref(), name, text)
            .map_err(|expected| Error::new(format!("the value given for `{name}` must be {expected}")))
    }
}

fn implied_type(default: &Value) -> Option<&'static str> {
    match default.data {
        Data::Bool(_) => Some("boolean"),
        Data::Integer(_) | Data::Float(_) => Some("float"),
        Data::List(_) => Some("list"),
        Data::Map(_) if Call::of(default).is_none() => Some("dict"),
        _ => None,
    }
}

/// The error says what was expected.
fn read_as(type_name: &str, item_type: Option<&str>, name: &str, text: &str) -> Result<Value, &'static str> {
    let trimmed = text.trim();
    let yaml =
        |text: &str| read_yaml(name, text.as_bytes()).ok().filter(|value| !is_hcl(value)).map(without_spans);
    match type_name {
        "integer" => integer(trimmed).ok_or("an integer"),
        "float" => integer(trimmed).or_else(|| float(trimmed)).ok_or("a number"),
        "boolean" => {
            yaml(&trimmed.to_lowercase()).filter(|flag| flag.as_bool().is_some()).ok_or("true or false")
        }
        "list" if trimmed.starts_with(['[', '{']) => yaml(trimmed)
            .filter(|list| list.as_list().is_some() || Call::of(list).is_some())
            .ok_or("a list, such as `[a, b]`"),
        "list" => {
            let items = trimmed.split(',').map(str::trim).filter(|item| !item.is_empty());
            let items = items.map(|item| read_as(item_type.unwrap_or("string"), None, name, item));
            items.collect::<Result<Vec<_>, _>>().map(Value::from).map_err(|_| "a list of its `item_type`")
        }
        _ if type_name == "dict" || !is_simple(type_name) => {
            yaml(text).filter(|map| map.as_map().is_some()).ok_or("a map, such as `{a: 1}`")
        }
        _ => Ok(text.into()),
    }
}

/// YAML reads HCL's `{a = 1}` as a key with no value.
fn is_hcl(value: &Value) -> bool {
    let mut entries = value.as_map().into_iter().flat_map(Map::iter);
    entries.any(|(key, value)| key.text.contains('=') && value.is_null()) || value.children().any(is_hcl)
}

/// Always decimal: on a command line, `010` is ten.
fn integer(text: &str) -> Option<Value> {
    text.parse::<i64>().ok().map(Value::from).or_else(|| Some(Data::Integer(Integer::parse(text)?).into()))
}

fn float(text: &str) -> Option<Value> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(|number| Data::Float(number).into())
}

/// A command line is no file to point into.
fn without_spans(value: Value) -> Value {
    match value.data {
        Data::List(items) => Data::List(items.into_iter().map(without_spans).collect()),
        Data::Map(map) => {
            Data::Map(map.into_iter().map(|(key, item)| (key.text, without_spans(item))).collect())
        }
        scalar => scalar,
    }
    .into()
}
