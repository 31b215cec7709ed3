//! Reads the expected shapes out of YAML values.
//!
//! A part of the wrong shape is noted as a problem and then counts as absent, so reading goes on.
//! Null counts as absent everywhere: `inputs:` with nothing under it is an empty section.

use std::fmt::{self, Display};

use super::imports::is_bundled;
use super::problems::Problems;
use super::version::Version;
use crate::model::{Error, Key, Map, Span, Value, closest};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// The main file's version, which governs its imports too.
    pub version: Version,
    pub problems: &'a Problems,
}

/// A map with fixed keys, such as a node template.
pub struct Record<'a> {
    pub reader: Reader<'a>,
    /// For messages: "node `web`".
    pub what: String,
    /// Where to point when the record as a whole is wrong.
    pub span: Option<&'a Span>,
    value: &'a Value,
    /// The keys that it may not have. They have been reported.
    strays: Vec<&'a str>,
}

/// A text and where it was written.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Option<&'a Span>,
}

impl<'a> Reader<'a> {
    /// A record that may have only these keys.
    pub fn record(self, value: &'a Value, what: impl Into<String>, keys: &[&str]) -> Record<'a> {
        let mut record = self.open_record(value, what);
        for (key, _) in value.as_map().into_iter().flat_map(Map::iter) {
            if !keys.contains(&key.text.as_str()) {
                record.strays.push(&key.text);
                let message = format!("{} cannot have the key `{}`", record.what, key.text);
                self.problems.add_unknown(
                    message,
                    &key.text,
                    key.span.as_ref(),
                    keys.iter().copied(),
                    "keys",
                );
            }
        }
        record
    }

    /// A record whose keys are checked elsewhere.
    pub fn open_record(self, value: &'a Value, what: impl Into<String>) -> Record<'a> {
        let what = what.into();
        if !value.is_null() && value.as_map().is_none() {
            self.wrong_shape(value, &what, "a map");
        }
        Record { reader: self, what, span: value.span.as_ref(), value, strays: Vec::new() }
    }

    /// The record that an entry defines: "{kind} `{name}`".
    pub fn definition(self, kind: &str, name: &'a Key, value: &'a Value, keys: &[&str]) -> Record<'a> {
        Record { span: name.span.as_ref(), ..self.record(value, format!("{kind} `{}`", name.text), keys) }
    }

    /// The entries of a map from names to definitions.
    pub fn entries(self, value: &'a Value, what: impl Display) -> Vec<(&'a Key, &'a Value)> {
        if !value.is_null() && value.as_map().is_none() {
            self.wrong_shape(value, &what.to_string(), "a map");
        }
        let entries: Vec<_> = value.as_map().into_iter().flat_map(Map::iter).collect();
        for (key, _) in entries.iter().filter(|(key, _)| !key.is_string) {
            self.problems.add(
                Error::new(format!("the name `{}` in {what} is not text", key.text))
                    .at(key.span.as_ref(), "YAML reads this as a number, a boolean or null")
                    .help("put it in quotes"),
            );
        }
        entries
    }

    pub fn wrong_shape(self, value: &Value, what: &str, expected: &str) {
        self.problems.add(
            Error::new(format!("{what} must be {expected}, but is {}", value.kind()))
                .at(value.span.as_ref(), format!("expected {expected}")),
        );
    }

    /// Refuses a feature that is newer than the blueprint. The bundled files may use any.
    pub fn needs(self, version: Version, feature: impl Display, span: Option<&Span>) {
        if self.version < version && !span.is_some_and(is_bundled) {
            self.problems.add(
                Error::new(format!("{feature} needs {version}, but the blueprint is {}", self.version))
                    .at(span, "too new")
                    .help(format!("set `{}: {version}` in the main file", Version::KEY)),
            );
        }
    }
}

impl<'a> Record<'a> {
    pub fn problem(&self, error: Error) {
        self.reader.problems.add(error);
    }

    pub fn is_map(&self) -> bool {
        self.value.as_map().is_some()
    }

    /// The value as written, even if null.
    pub fn written(&self, key: &str) -> Option<&'a Value> {
        self.value.get(key)
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.written(key).filter(|value| !value.is_null())
    }

    pub fn key_span(&self, key: &str) -> Option<&'a Span> {
        self.value.as_map()?.iter().find(|(name, _)| name.text == key)?.0.span.as_ref()
    }

    pub fn require(&self, key: &str) {
        // A record of the wrong shape, or a misspelling of this key, has been reported already.
        let already_reported = || {
            (!self.value.is_null() && !self.is_map()) || closest(key, self.strays.iter().copied()).is_some()
        };
        if self.get(key).is_none() && !already_reported() {
            self.problem(
                Error::new(format!("{} has no `{key}`", self.what)).at(self.span, format!("add `{key}`")),
            );
        }
    }

    /// Refuses `key` in a blueprint older than `version`.
    pub fn since(&self, version: Version, key: &str) {
        if self.get(key).is_some() {
            self.reader.needs(version, format_args!("`{key}`"), self.key_span(key));
        }
    }

    /// The value of `key` as `convert` reads it. `expected` says what that accepts.
    pub fn read<T>(
        &self,
        key: &str,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let value = self.get(key)?;
        let converted = convert(value);
        if converted.is_none() {
            self.problem(
                Error::new(format!("{} must be {expected}", self.describe(key)))
                    .at(value.span.as_ref(), format!("this is {}", value.kind())),
            );
        }
        converted
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.read(key, "text", Value::as_str)
    }

    pub fn name(&self, key: &str) -> Option<Name<'a>> {
        self.read(key, "text", |value| Some(Name { text: value.as_str()?, span: value.span.as_ref() }))
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.read(key, "true or false", Value::as_bool)
    }

    pub fn map(&self, key: &str) -> Option<&'a Map> {
        self.read(key, "a map", Value::as_map)
    }

    pub fn list(&self, key: &str) -> &'a [Value] {
        self.read(key, "a list", Value::as_list).unwrap_or_default()
    }

    pub fn entries(&self, key: &str) -> Vec<(&'a Key, &'a Value)> {
        self.get(key).map(|value| self.reader.entries(value, self.describe(key))).unwrap_or_default()
    }

    pub fn record(&self, key: &str, keys: &[&str]) -> Option<Record<'a>> {
        self.get(key).map(|value| self.reader.record(value, self.describe(key).to_string(), keys))
    }

    fn describe(&self, key: &str) -> impl Display {
        fmt::from_fn(move |f| write!(f, "`{key}` of {}", self.what))
    }
}
