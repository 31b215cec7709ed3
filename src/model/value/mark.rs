//! How confidential a value is, and so who is shown it.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Data, Map, Value};
use crate::model::{MASK, without_password};

pub const WITHHELD: &str = "(an operator can read this)";
pub(super) const SECRET_TAG: &str = "$secret";
pub(super) const RESTRICTED_TAG: &str = "$restricted";
pub(super) const UNDECIDED_TAG: &str = "$undecided";

/// How confidential a value is, in rising order. A mark covers everything inside the value, and what is made of several
/// values has the highest of their marks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Public,
    /// The value was made from a state or a source.
    Restricted,
    /// The value feeds a source that has not been read yet, and so may be secret. It is masked wherever it is shown,
    /// but is not looked for in other text, because this mark is taken off again.
    Undecided,
    /// It stays restricted once it is decided.
    UndecidedAndRestricted,
    Secret,
}

/// How much is written in clear.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reveal {
    /// Only public values are written, as for a viewer or an alert.
    Public,
    /// Everything but secrets is written.
    No,
    Yes,
}

impl Mark {
    /// Of something that is made of all of `values`.
    pub fn of_all<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        values.into_iter().map(Value::highest_mark).fold(Self::Public, |one, other| match (one, other) {
            (Self::Restricted, Self::Undecided) | (Self::Undecided, Self::Restricted) => {
                Self::UndecidedAndRestricted
            }
            _ => one.max(other),
        })
    }
}

impl Reveal {
    /// What is shown in the place of `value`, if that is not shown itself.
    pub fn placeholder(self, value: &Value) -> Option<&'static str> {
        match (value.mark(), self) {
            (mark, Self::Public | Self::No) if mark >= Mark::Undecided => Some(MASK),
            (Mark::Restricted, Self::Public) => Some(WITHHELD),
            _ => None,
        }
    }
}

impl Value {
    pub fn mark(&self) -> Mark {
        match (self.secret, self.restricted, self.undecided) {
            (true, ..) => Mark::Secret,
            (_, true, true) => Mark::UndecidedAndRestricted,
            (_, _, true) => Mark::Undecided,
            (_, true, _) => Mark::Restricted,
            _ => Mark::Public,
        }
    }

    /// Of any part of the value.
    pub fn highest_mark(&self) -> Mark {
        self.mark().max(Mark::of_all(self.children()))
    }

    /// It keeps its own mark if that is higher.
    pub fn raise_mark(&mut self, mark: Mark) {
        self.secret |= mark == Mark::Secret;
        self.restricted |= matches!(mark, Mark::Restricted | Mark::UndecidedAndRestricted);
        self.undecided |= matches!(mark, Mark::Undecided | Mark::UndecidedAndRestricted);
    }

    /// Marks each scalar, so that the mark goes along with any part that is copied out.
    pub fn mark_undecided(&mut self) {
        match self.data {
            Data::List(_) | Data::Map(_) => self.children_mut().for_each(Self::mark_undecided),
            Data::Null | Data::Unknown => {}
            _ => self.undecided = true,
        }
    }

    /// `twin` is the same value, with more parts marked secret.
    pub fn mark_undecided_where_secret(&mut self, twin: &Value) {
        match (self.secret, twin.secret) {
            (true, _) => {}
            (_, true) => self.mark_undecided(),
            _ => self
                .children_mut()
                .zip(twin.children())
                .for_each(|(own, twin)| own.mark_undecided_where_secret(twin)),
        }
    }

    pub fn undecided_parts(&self) -> Vec<Value> {
        match self.undecided {
            true => vec![self.clone()],
            false => self.children().flat_map(Self::undecided_parts).collect(),
        }
    }

    /// Replaces what `reveal` does not show with what it shows in its place.
    pub fn blank_out(&mut self, reveal: Reveal) {
        match (reveal.placeholder(self), &mut self.data) {
            (Some(_), Data::Null | Data::Unknown) => {}
            (Some(placeholder), data) => *data = Data::Text(placeholder.to_owned()),
            (None, Data::Text(text)) if reveal != Reveal::Yes => *text = without_password(text),
            _ => self.children_mut().for_each(|child| child.blank_out(reveal)),
        }
    }

    /// As `raise_mark`.
    pub fn with_mark(mut self, mark: Mark) -> Self {
        self.raise_mark(mark);
        self
    }

    /// Marks it as made of a state or a source. That it is null, or not known yet, anyone may see.
    pub fn restrict(&mut self) {
        self.restricted |= !matches!(self.data, Data::Null | Data::Unknown);
    }

    /// Raises the mark of each part to that of the same part of `twin`.
    pub fn take_marks_of(&mut self, twin: &Value) {
        self.raise_mark(twin.mark());
        match (&mut self.data, &twin.data) {
            (Data::Map(own), Data::Map(twin)) => own.take_marks_of(twin),
            (Data::List(own), Data::List(twin)) => {
                own.iter_mut().zip(twin).for_each(|(own, twin)| own.take_marks_of(twin));
            }
            _ => {}
        }
    }
}

impl Map {
    pub fn take_marks_of(&mut self, twin: &Map) {
        for (key, twin) in twin.iter().filter(|(_, twin)| twin.highest_mark() != Mark::Public) {
            self.get_mut(&key.text).into_iter().for_each(|own| own.take_marks_of(twin));
        }
    }
}

/// For comparing things in their stored form: a value that has only got a mark has not changed.
pub fn without_marks(stored: Json) -> Json {
    match stored {
        Json::Array(items) => items.into_iter().map(without_marks).collect(),
        Json::Object(mut entries) => {
            match [SECRET_TAG, RESTRICTED_TAG, UNDECIDED_TAG].iter().find_map(|tag| entries.remove(*tag)) {
                Some(inner) => without_marks(inner),
                None => entries.into_iter().map(|(key, entry)| (key, without_marks(entry))).collect(),
            }
        }
        plain => plain,
    }
}

/// Takes the mark `Undecided` off each value in `stored` that is not made of one of `left`.
pub fn decide<T: Serialize + DeserializeOwned>(stored: &mut T, left: &[Value]) {
    /// A shorter text is in too many others by chance.
    const SHORTEST_PART: usize = 4;
    fn text(plain: &Json) -> String {
        plain.as_str().map_or_else(|| plain.to_string(), str::to_owned)
    }
    fn decide_in(stored: &mut Json, left: &[String]) -> bool {
        let is_left = |inner: &Json| {
            let inner = text(&without_marks(inner.clone()));
            left.iter().any(|part| *part == inner || (part.len() >= SHORTEST_PART && inner.contains(part)))
        };
        if let Some(inner) = stored.get_mut(UNDECIDED_TAG).filter(|inner| !is_left(inner)) {
            *stored = inner.take();
            decide_in(stored, left);
            return true;
        }
        match stored {
            Json::Array(items) => items.iter_mut().fold(false, |any, item| decide_in(item, left) | any),
            Json::Object(entries) => {
                entries.values_mut().fold(false, |any, item| decide_in(item, left) | any)
            }
            _ => false,
        }
    }
    let left: Vec<String> = left.iter().map(|part| text(&part.to_json(Reveal::Yes))).collect();
    if let Ok(mut json) = serde_json::to_value(&*stored)
        && decide_in(&mut json, &left)
        && let Ok(decided) = serde_json::from_value(json)
    {
        *stored = decided;
    }
}
