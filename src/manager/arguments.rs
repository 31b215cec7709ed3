//! Inputs and parameters as a user gave them, before their declared types are known.

use indexmap::IndexMap;

use crate::blueprint::{Parameter, read_values};
use crate::model::{Error, Key, Map, Result, Value};
use crate::plugin::mark_credentials;

/// These are inputs or parameters in the order given. A later value replaces an earlier one.
pub type Arguments = Vec<(Key, Given)>;

/// This is the value of an input or a parameter, before its declared type is applied.
#[derive(Clone)]
pub enum Given {
    /// What followed `=`.
    Text(String),
    Typed(Value),
}

/// The form in which arguments are sent. A file goes whole, so that errors can point into it.
pub mod as_written {
    use std::sync::Arc;

    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Arguments, Given, already_typed, read_values};
    use crate::model::{SourceFile, Value};

    #[derive(Serialize, Deserialize)]
    enum Written {
        Text(String, String),
        Typed(String, Value),
        File { name: String, text: String },
    }

    pub fn serialize<S: Serializer>(arguments: &Arguments, serializer: S) -> Result<S::Ok, S::Error> {
        let mut last_file: Option<&Arc<SourceFile>> = None;
        serializer.collect_seq(arguments.iter().filter_map(|(key, given)| {
            let file = key.span.as_ref().map(|span| &span.file);
            match (std::mem::replace(&mut last_file, file), file, given) {
                (Some(last), Some(file), _) if Arc::ptr_eq(last, file) => None,
                (_, Some(file), _) => {
                    Some(Written::File { name: file.name.clone(), text: file.text.clone() })
                }
                (_, None, Given::Text(text)) => Some(Written::Text(key.text.clone(), text.clone())),
                (_, None, Given::Typed(value)) => Some(Written::Typed(key.text.clone(), value.clone())),
            }
        }))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arguments, D::Error> {
        let mut arguments = Arguments::new();
        for written in Vec::deserialize(deserializer)? {
            match written {
                Written::Text(key, text) => arguments.push((key.into(), Given::Text(text))),
                Written::Typed(key, value) => arguments.push((key.into(), Given::Typed(value))),
                Written::File { name, text } => {
                    let document = read_values(&name, text.as_bytes()).map_err(D::Error::custom)?;
                    arguments.extend(document.as_map().into_iter().flat_map(already_typed));
                }
            }
        }
        Ok(arguments)
    }
}

/// Makes arguments of values that have been read before, such as stored parameters.
pub fn already_typed(values: &Map) -> Arguments {
    values.iter().map(|(name, value)| (name.clone(), Given::Typed(value.clone()))).collect()
}

pub fn typed(arguments: &Arguments, declared: &IndexMap<String, Parameter>) -> Result<Map> {
    let (mut values, mut errors) = (Map::new(), Vec::new());
    for (key, given) in arguments {
        let value = match (given, declared.get(&key.text)) {
            (Given::Typed(value), _) => Ok(value.clone()),
            (Given::Text(text), Some(parameter)) => source_specification(text)
                .filter(|_| parameter.type_name.is_none())
                .map_or_else(|| parameter.read_text(&key.text, text), Ok),
            (Given::Text(text), None) => Ok(text.as_str().into()),
        };
        match value {
            Ok(value) => values.insert(key.clone(), value),
            Err(error) => errors.push(error),
        }
    }
    for (name, value) in values.clone() {
        // Under its name, since that is how a `backend` is recognised.
        let mut named = Value::from(Map::from_iter([(name.clone(), value)]));
        mark_credentials(&mut named);
        values.extend(named.get(&name.text).map(|value| (name.clone(), value.clone())));
    }
    Error::all(errors).map(|()| values)
}

/// A reload's `source` is text or a map, so it has no type to be read by.
fn source_specification(text: &str) -> Option<Value> {
    let value = text.starts_with('{').then(|| read_values("the value", text.as_bytes()).ok())??;
    value.get("location").is_some().then_some(value)
}
