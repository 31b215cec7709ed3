//! Inputs and parameters as a user gave them, before their declared types are known.

use indexmap::IndexMap;

use crate::blueprint::Parameter;
use crate::model::{Error, Key, Map, Result, Value};
use crate::plugin::mark_credentials;

/// In the order given. A later value replaces an earlier one.
pub type Arguments = Vec<(Key, Given)>;

#[derive(Clone)]
pub enum Given {
    /// What followed `=`.
    Text(String),
    Typed(Value),
}

pub fn typed(arguments: &Arguments, declared: &IndexMap<String, Parameter>) -> Result<Map> {
    let (mut values, mut errors) = (Map::new(), Vec::new());
    for (key, given) in arguments {
        let value = match (given, declared.get(&key.text)) {
            (Given::Typed(value), _) => Ok(value.clone()),
            (Given::Text(text), Some(parameter)) => parameter.read_text(&key.text, text),
            (Given::Text(text), None) => Ok(text.as_str().into()),
        };
        match value {
            Ok(value) => values.insert(key.clone(), value),
            Err(error) => errors.push(error),
        }
    }
    values.values_mut().for_each(mark_credentials);
    Error::all(errors).map(|()| values)
}
