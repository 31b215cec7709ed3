//! Values as JSON: the plain form that users and engines read, and the stored form, which keeps marks.
//!
//! In the stored form, `{"$secret": V}`, `{"$restricted": V}`, `{"$undecided": V}`, `{"$unknown": null}` and
//! `{"$float": "inf"}` stand for what JSON cannot say. A user's key that starts with `$` gets a second one. Spans are
//! not stored.

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::mark::{RESTRICTED_TAG, SECRET_TAG, UNDECIDED_TAG};
use super::{Data, Integer, Map, Mark, Reveal, Value};
use crate::model::without_password;

const UNKNOWN: &str = "(not known yet)";

/// The plain form of a value or a map.
struct Plain<'a, T>(&'a T, Reveal);

impl Serialize for Plain<'_, Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, reveal) = *self;
        if let Some(placeholder) = reveal.placeholder(value) {
            return placeholder.serialize(serializer);
        }
        match &value.data {
            Data::Float(number) if !number.is_finite() => number.to_string().serialize(serializer),
            Data::Text(text) if reveal != Reveal::Yes && text.contains('@') => {
                without_password(text).serialize(serializer)
            }
            Data::List(items) => serializer.collect_seq(items.iter().map(|item| Plain(item, reveal))),
            Data::Map(map) => Plain(map, reveal).serialize(serializer),
            Data::Unknown => UNKNOWN.serialize(serializer),
            as_stored => as_stored.serialize(serializer),
        }
    }
}

impl Serialize for Plain<'_, Map> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (&key.text, Plain(value, self.1))))
    }
}

impl Value {
    /// The plain form, to be written with no tree in between.
    pub fn plain(&self, reveal: Reveal) -> impl Serialize {
        Plain(self, reveal)
    }

    pub fn to_json(&self, reveal: Reveal) -> Json {
        json!(self.plain(reveal))
    }

    fn from_json(json: Json, read_map: fn(serde_json::Map<String, Json>) -> Value) -> Self {
        match json {
            Json::Null => Self::null(),
            Json::Bool(flag) => flag.into(),
            Json::Number(number) if number.as_str().contains(['.', 'e', 'E']) => {
                Data::Float(number.as_str().parse().unwrap_or(f64::NAN)).into()
            }
            Json::Number(number) => Data::Integer(Integer(number)).into(),
            Json::String(text) => text.into(),
            Json::Array(items) => {
                Data::List(items.into_iter().map(|item| Self::from_json(item, read_map)).collect()).into()
            }
            Json::Object(entries) => read_map(entries),
        }
    }
}

impl Map {
    pub fn plain(&self, reveal: Reveal) -> impl Serialize {
        Plain(self, reveal)
    }

    pub fn to_json(&self, reveal: Reveal) -> Json {
        json!(self.plain(reveal))
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        Self::from_json(json, |entries| {
            entries.into_iter().map(|(key, json)| (key, json.into())).collect::<Map>().into()
        })
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.mark() {
            Mark::Public => self.data.serialize(serializer),
            Mark::Restricted => tagged(serializer, RESTRICTED_TAG, &self.data),
            Mark::Undecided => tagged(serializer, UNDECIDED_TAG, &self.data),
            Mark::UndecidedAndRestricted => {
                tagged(serializer, UNDECIDED_TAG, &Self { undecided: false, ..self.clone() })
            }
            Mark::Secret => tagged(serializer, SECRET_TAG, &self.data),
        }
    }
}

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Data::Null => serializer.serialize_unit(),
            Data::Bool(flag) => flag.serialize(serializer),
            Data::Integer(number) => number.0.serialize(serializer),
            Data::Float(number) if number.is_finite() => number.serialize(serializer),
            Data::Float(number) => tagged(serializer, "$float", &number.to_string()),
            Data::Text(text) => text.serialize(serializer),
            Data::List(items) => items.serialize(serializer),
            Data::Map(map) => map.serialize(serializer),
            Data::Unknown => tagged(serializer, "$unknown", &()),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.len()))?;
        for (key, value) in self.iter() {
            if key.text.starts_with('$') {
                map.serialize_entry(&format!("${}", key.text), value)?;
            } else {
                map.serialize_entry(&key.text, value)?;
            }
        }
        map.end()
    }
}

fn tagged<S: Serializer>(serializer: S, tag: &str, content: &impl Serialize) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(1))?;
    map.serialize_entry(tag, content)?;
    map.end()
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::deserialize(deserializer).map(from_stored)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Map::deserialize(deserializer).map(stored_map)
    }
}

fn from_stored(json: Json) -> Value {
    Value::from_json(json, |mut entries| {
        if let Some(inner) = entries.remove(SECRET_TAG) {
            from_stored(inner).into_secret()
        } else if let Some(inner) = entries.remove(RESTRICTED_TAG) {
            from_stored(inner).with_mark(Mark::Restricted)
        } else if let Some(inner) = entries.remove(UNDECIDED_TAG) {
            from_stored(inner).with_mark(Mark::Undecided)
        } else if entries.contains_key("$unknown") {
            Value::unknown()
        } else if let Some(Json::String(text)) = entries.get("$float") {
            Data::Float(text.parse().unwrap_or(f64::NAN)).into()
        } else {
            stored_map(entries).into()
        }
    })
}

fn stored_map(entries: serde_json::Map<String, Json>) -> Map {
    let unescaped = |key: String| key.strip_prefix('$').map(str::to_owned).unwrap_or(key);
    entries.into_iter().map(|(key, json)| (unescaped(key), from_stored(json))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::MASK;

    #[test]
    fn the_stored_form_keeps_marks_numbers_and_lookalike_keys() {
        let plain = r#"{"$secret":"public","big":123456789012345678901234567890123456789012,"whole":1.0}"#;
        let value = Value::from(vec![
            serde_json::from_str::<Json>(plain).unwrap().into(),
            Value::from("hunter2").into_secret(),
            Value::unknown(),
            Data::Float(f64::NEG_INFINITY).into(),
        ]);
        let back: Value = serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
        assert_eq!(back, value);
        assert_eq!(back.to_json(Reveal::No).to_string(), format!(r#"[{plain},"{MASK}","{UNKNOWN}","-inf"]"#));
    }
}
