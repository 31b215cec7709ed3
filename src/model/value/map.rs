//! Maps that keep the order and the position of their keys.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::Value;
use crate::model::Span;

/// The key of an entry in a `Map`. Keys are compared by their text alone.
#[derive(Clone, Debug)]
pub struct Key {
    /// For a key that is not a string, its JSON text: `80`, `true`, `null`.
    pub text: String,
    pub span: Option<Span>,
    /// This is false for a key such as `80` or `yes`, which is fine in data but is no name.
    pub is_string: bool,
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.text
    }
}

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self { text, span: None, is_string: true }
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

type Entries = IndexMap<Key, Value, RandomState>;

/// A map of values that keeps the order in which they were written. Copies share their entries until one is changed, so
/// a default costs nothing in the nodes that take it.
#[derive(Clone, Debug, PartialEq)]
pub struct Map(Arc<Entries>);

impl Default for Map {
    fn default() -> Self {
        static EMPTY: LazyLock<Map> = LazyLock::new(|| Map(Arc::default()));
        EMPTY.clone()
    }
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(entries: usize) -> Self {
        Self(Arc::new(Entries::with_capacity_and_hasher(entries, RandomState::default())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.own().get_mut(key)
    }

    /// A key that is already there keeps its place and its span.
    pub fn insert(&mut self, key: impl Into<Key>, value: impl Into<Value>) {
        self.own().insert(key.into(), value.into());
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.own().shift_remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Value)> {
        self.0.iter()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|key| key.text.as_str())
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.values()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.own().values_mut()
    }

    fn own(&mut self) -> &mut Entries {
        Arc::make_mut(&mut self.0)
    }
}

impl IntoIterator for Map {
    type Item = (Key, Value);
    type IntoIter = indexmap::map::IntoIter<Key, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<K: Into<Key>> Extend<(K, Value)> for Map {
    fn extend<I: IntoIterator<Item = (K, Value)>>(&mut self, entries: I) {
        self.own().extend(entries.into_iter().map(|(key, value)| (key.into(), value)));
    }
}

impl<K: Into<Key>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        Self(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }
}
