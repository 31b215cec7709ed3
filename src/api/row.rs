//! A JSON object of which one entry may be as large as a state, and so never becomes a second tree.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use crate::model::{Reveal, Value};

/// An answer as JSON, so that lists can filter, sort and cut it by key.
#[derive(Clone)]
pub struct Row {
    /// Has null in the large entry's place.
    pub object: Json,
    large: Option<(&'static str, Value, Reveal)>,
}

/// A row's entry, or something inside one.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Json(&'a Json),
    Value(&'a Value, Reveal),
}

/// An answer that can be shown alone or in a list.
pub trait ToRow {
    fn to_row(self) -> Row;
}

impl<T: Serialize> ToRow for T {
    fn to_row(self) -> Row {
        Row { object: super::to_json(&self), large: None }
    }
}

impl Row {
    pub(super) fn with_large(mut object: Json, key: &'static str, value: Value, reveal: Reveal) -> Self {
        object[key] = Json::Null;
        Self { object, large: Some((key, value, reveal)) }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Part<'_>)> {
        self.object.as_object().into_iter().flatten().map(|(key, _)| (key.as_str(), self.part(key)))
    }

    pub fn get(&self, key: &str) -> Cow<'_, Json> {
        self.part(key).to_json()
    }

    fn part(&self, key: &str) -> Part<'_> {
        match &self.large {
            Some((large, value, reveal)) if *large == key => Part::Value(value, *reveal),
            _ => Part::Json(&self.object[key]),
        }
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.large {
            Some(_) => serializer.collect_map(self.entries()),
            None => self.object.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { object: Json::deserialize(deserializer)?, large: None })
    }
}

impl<'a> Part<'a> {
    pub fn to_json(self) -> Cow<'a, Json> {
        match self {
            Self::Json(json) => Cow::Borrowed(json),
            Self::Value(value, reveal) => Cow::Owned(value.to_json(reveal)),
        }
    }

    /// None unless it is shown as an object.
    pub fn entries(self) -> Option<Vec<(&'a str, Self)>> {
        Some(match self {
            Self::Json(json) => {
                json.as_object()?.iter().map(|(key, json)| (key.as_str(), Self::Json(json))).collect()
            }
            Self::Value(value, reveal) => (unless_masked(value, reveal)?.as_map()?.iter())
                .map(|(key, value)| (key.text.as_str(), Self::Value(value, reveal)))
                .collect(),
        })
    }

    /// None unless it is shown as a list.
    pub fn items(self) -> Option<Vec<Self>> {
        Some(match self {
            Self::Json(json) => json.as_array()?.iter().map(Self::Json).collect(),
            Self::Value(value, reveal) => unless_masked(value, reveal)?
                .as_list()?
                .iter()
                .map(|item| Self::Value(item, reveal))
                .collect(),
        })
    }
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Json(json) => json.serialize(serializer),
            Self::Value(value, reveal) => value.plain(*reveal).serialize(serializer),
        }
    }
}

fn unless_masked(value: &Value, reveal: Reveal) -> Option<&Value> {
    reveal.placeholder(value).is_none().then_some(value)
}
