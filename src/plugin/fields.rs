//! Reads typed settings out of a map of evaluated properties or inputs.
//!
//! A value may have come from a function, so its shape was never checked by the language. Null and
//! unknown values read as absent, which lets the same code check a blueprint before it runs.

use crate::blueprint::Call;
use crate::model::{Data, Error, Map, Result, Reveal, Value, suggestion};

pub struct Fields {
    /// For messages: `resource_config.source`.
    path: String,
    entries: Map,
}

impl Fields {
    pub fn of(entries: &Map) -> Self {
        Self { path: String::new(), entries: entries.clone() }
    }

    /// At the same place, holding nothing but `value`: for the items of a list.
    pub fn with_only(&self, name: &str, value: Value) -> Self {
        Self { path: self.path.clone(), entries: Map::from_iter([(name, value)]) }
    }

    /// Refuses a key that is not among `known`.
    pub fn allow_only(&self, known: &[&str]) -> Result<()> {
        let strangers = self.entries.iter().filter(|(key, _)| !known.contains(&key.text.as_str()));
        Error::all(strangers.map(|(key, _)| {
            Error::new(format!("`{}` is not a setting", self.path_to(&key.text)))
                .at(key.span.as_ref(), "unknown")
                .help(suggestion(&key.text, known.iter().copied(), "settings"))
        }))
    }

    /// Whether all of the value is known, or there is none.
    pub fn is_known(&self, name: &str) -> bool {
        self.entries.get(name).is_none_or(Value::is_known)
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.entries.get(name).filter(|value| !matches!(value.data, Data::Null | Data::Unknown))
    }

    /// Whether the value is more than absent, false or empty. An unknown one is not, yet.
    pub fn is_set(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| match &value.data {
            Data::Bool(flag) => *flag,
            Data::Text(text) => !text.is_empty(),
            Data::List(_) | Data::Map(_) => value.children().next().is_some(),
            _ => true,
        })
    }

    pub fn section(&self, name: &str) -> Result<Fields> {
        Ok(Fields { path: self.path_to(name), entries: self.map(name)? })
    }

    /// Each entry gets the mark of the map.
    pub fn map(&self, name: &str) -> Result<Map> {
        let Some(value) = self.value(name).filter(|_| self.is_set(name)) else { return Ok(Map::new()) };
        let mut entries = value.as_map().ok_or_else(|| self.mismatch(name, "a map"))?.clone();
        entries.values_mut().for_each(|entry| entry.raise_mark(value.mark()));
        Ok(entries)
    }

    /// Empty text reads as absent.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.value(name) {
            Some(value) if matches!(value.data, Data::List(_) | Data::Map(_)) => {
                Err(self.mismatch(name, "text"))
            }
            value => Ok(value.map(as_text).filter(|text| !text.is_empty())),
        }
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let Some(value) = self.value(name) else { return Ok(Vec::new()) };
        let items = value.as_list().ok_or_else(|| self.mismatch(name, "a list"))?;
        let text = |item: &Value| {
            let text = item.as_str().filter(|text| !text.trim().is_empty());
            text.map(str::to_owned).ok_or_else(|| self.error(name, "must hold only texts that are not empty"))
        };
        items.iter().filter(|item| item.is_known()).map(text).collect()
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        let Some(value) = self.value(name) else { return Ok(false) };
        let spelt = || value.as_str()?.to_lowercase().parse().ok();
        value.as_bool().or_else(spelt).ok_or_else(|| self.mismatch(name, "true or false"))
    }

    /// An error about one setting: "`PATH` {complaint}", at its place in the blueprint.
    pub fn error(&self, name: &str, complaint: &str) -> Error {
        let span = self.entries.get(name).and_then(|value| value.span.as_ref());
        Error::new(format!("`{}` {complaint}", self.path_to(name))).at(span, "set here")
    }

    fn mismatch(&self, name: &str, expected: &str) -> Error {
        let found = self.value(name).map_or("null", Value::kind);
        self.error(name, &format!("must be {expected}, but is {found}"))
    }

    fn path_to(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) }
    }
}

/// Text as it is, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_json(Reveal::Yes).to_string(), str::to_owned)
}

/// For an environment variable, which null takes away.
pub fn as_variable(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| as_text(value))
}

/// Makes each call unknown: only a run can tell what it gives.
pub fn forget_functions(value: &mut Value) {
    if Call::of(value).is_some() {
        *value = Value::unknown();
    }
    value.children_mut().for_each(forget_functions);
}

/// A variable as a child would see it, given the node's `environment`.
pub fn variable(environment: &Map, name: &str) -> Option<String> {
    let value = environment.get(name).map_or_else(|| std::env::var(name).ok(), as_variable);
    value.filter(|value| !value.is_empty())
}
