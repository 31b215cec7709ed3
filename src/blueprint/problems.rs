//! Gathers the problems of one run, so that a user can fix them all before the next.

use std::cell::{Cell, RefCell};

use indexmap::IndexMap;

use super::absent::Absent;
use super::reader::Name;
use crate::model::{Error, Mark, Result, Reveal, Span, Value, suggestion, without_password};

/// Each suggestion scans every known name, so a file that is wrong throughout must stop somewhere.
pub const MOST_PROBLEMS: usize = 200;
const LONGEST_SHOWN: usize = 120;

/// Collects a blueprint's errors, so that all of them are reported at once.
#[derive(Default)]
pub struct Problems {
    /// Errors are keyed by their text, because a mistake in a type is met again in every node of that type.
    distinct: RefCell<IndexMap<String, Error>>,
    met: Cell<usize>,
    absent: RefCell<Absent>,
}

impl Problems {
    pub fn add(&self, error: Error) {
        if !self.is_full() {
            self.distinct.borrow_mut().entry(error.to_string()).or_insert(error);
        }
        self.met.set(self.met.get() + 1);
    }

    /// The value, or `None` with the error noted.
    pub fn keep<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    /// Notes that `name` is none of the `known`, which are of the kind `plural`.
    pub fn add_unknown<'a>(
        &self,
        message: String,
        name: &str,
        span: Option<&Span>,
        known: impl IntoIterator<Item = &'a str>,
        plural: &str,
    ) {
        self.add(self.unknown(message, name, span, known, plural));
    }

    /// What `add_unknown` notes.
    pub fn unknown<'a>(
        &self,
        message: String,
        name: &str,
        span: Option<&Span>,
        known: impl IntoIterator<Item = &'a str>,
        plural: &str,
    ) -> Error {
        let help = if self.is_full() { String::new() } else { suggestion(name, known, plural) };
        Error::new(message).at(span, format!("not one of the {plural}")).help(help)
    }

    pub fn add_absent_plugin(&self, name: &str, import: Option<&Span>) {
        self.absent.borrow_mut().add_plugin(name, import);
    }

    /// Whether a name that is none of the `known` comes from a plugin that kedge lacks. If so, it is noted.
    pub fn is_absent<'a>(&self, name: Name, user: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
        !self.is_full() && self.absent.borrow_mut().explains(name, user, known)
    }

    pub fn has_absent(&self) -> bool {
        self.absent.borrow().count() > 0
    }

    /// How many have been noted, repeats included.
    pub fn count(&self) -> usize {
        self.met.get() + self.absent.borrow().count()
    }

    pub fn is_full(&self) -> bool {
        self.met.get() >= MOST_PROBLEMS
    }

    /// Everything noted so far, as one error.
    pub fn finish(&self) -> Result<()> {
        let more = (self.met.get() > MOST_PROBLEMS)
            .then(|| Error::new("there may be more problems").help("fix the ones above, then try again"));
        Error::all(self.absent.take().into_errors().chain(self.distinct.take().into_values()).chain(more))
    }
}

/// For what is valid in Cloudify but has no meaning here, and so must not pass in silence.
pub fn unsupported(what: impl std::fmt::Display, span: Option<&Span>) -> Error {
    Error::new(format!("kedge does not support {what}")).at(span, "not supported")
}

/// A value for a message: short, in backticks, and only if it is public.
pub fn shown(value: &Value) -> String {
    let text = match value.as_str() {
        Some(text) if value.mark() == Mark::Public => without_password(text),
        _ => value.to_json(Reveal::Public).to_string(),
    };
    let end = text.floor_char_boundary(LONGEST_SHOWN);
    format!("`{}{}`", &text[..end], if end < text.len() { "..." } else { "" })
}

/// Where a value was written, unless quoting that line would give a secret away.
pub fn quotable_span(value: &Value) -> Option<&Span> {
    value.span.as_ref().filter(|_| !value.holds_secret())
}
