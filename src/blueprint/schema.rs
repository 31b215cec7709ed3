//! Declared properties, and fitting values to them: types checked, defaults filled in.
//!
//! A value of a data type is completed field by field, at every level. A plain dict is not, and
//! neither is a function, whose result is not known yet.

use std::fmt;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};

use super::functions::{Call, expecting, expecting_or_spelt, holds_call};
use super::problems::{Problems, quotable_span};
use super::reader::{Name, Record};
use super::size::{DEEPEST, Size};
use super::version::Version;
use crate::model::{Data, Error, Map, Span, Value, closest};

const HEAVIEST_DEFAULT: usize = 100_000;
/// When true, the properties beside it are all optional.
const EXISTS_ALREADY: &str = "use_external_resource";

/// Each built-in type and the version that introduced it.
const SIMPLE_TYPES: [(&str, Version); 17] = [
    ("string", Version::V1_0),
    ("integer", Version::V1_0),
    ("float", Version::V1_0),
    ("boolean", Version::V1_0),
    ("list", Version::V1_0),
    ("dict", Version::V1_0),
    ("regex", Version::V1_0),
    ("textarea", Version::V1_0),
    ("blueprint_id", Version::V1_4),
    ("capability_value", Version::V1_4),
    ("deployment_id", Version::V1_4),
    ("node_id", Version::V1_4),
    ("node_instance", Version::V1_4),
    ("node_type", Version::V1_4),
    ("scaling_group", Version::V1_4),
    ("secret_key", Version::V1_4),
    ("operation_name", Version::V1_5),
];

pub type Schema = IndexMap<String, Property, RandomState>;
/// `None` for a type whose own definition is wrong: its uses are then not checked.
pub type DataTypes = IndexMap<String, Option<Schema>, RandomState>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Property {
    pub type_name: Option<String>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    pub required: bool,
}

/// A default of null is a default, but serde would read it back as none.
pub fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

pub fn is_simple(type_name: &str) -> bool {
    SIMPLE_TYPES.iter().any(|(name, _)| *name == type_name)
}

/// What a built-in type expects, if `value` is not that. As in Cloudify, `string` takes anything.
pub fn simple_mismatch(type_name: &str, value: &Value) -> Option<&'static str> {
    match (type_name, &value.data) {
        (_, Data::Unknown)
        | ("integer" | "float", Data::Integer(_))
        | ("float", Data::Float(_))
        | ("boolean", Data::Bool(_))
        | ("list", Data::List(_))
        | ("dict", Data::Map(_)) => None,
        ("regex", Data::Text(pattern)) if fancy_regex::Regex::new(pattern).is_ok() => None,
        ("integer", _) => Some("an integer"),
        ("float", _) => Some("a number"),
        ("boolean", _) => Some("true or false"),
        ("list", _) => Some("a list"),
        ("dict", _) => Some("a map"),
        ("regex", _) => Some("a regular expression"),
        _ => None,
    }
}

/// The type that a declaration names under `key`, if there is such a type.
pub fn read_type<'a>(declaration: &Record<'a>, key: &str, data_types: &DataTypes) -> Option<&'a str> {
    let Name { text, span } = declaration.name(key)?;
    if let Some((_, since)) = SIMPLE_TYPES.iter().find(|(name, _)| *name == text) {
        declaration.reader.needs(*since, format_args!("the type `{text}`"), span);
    } else if !data_types.contains_key(text) {
        let known = SIMPLE_TYPES.iter().map(|(name, _)| *name).chain(data_types.keys().map(String::as_str));
        let problems = declaration.reader.problems;
        if !problems.is_absent(Name { text, span }, &declaration.what, known.clone()) {
            let message = format!("{} has the type `{text}`, which is not defined", declaration.what);
            problems.add_unknown(message, text, span, known, "types");
        }
        return None;
    }
    Some(text)
}

/// `inherited`, with the declarations under `key` added. One that repeats a name replaces it, except
/// that two defaults of the same data type are merged.
pub fn read_schema(owner: &Record, key: &str, mut inherited: Schema, data_types: &DataTypes) -> Schema {
    for (name, value) in owner.entries(key) {
        let keys = ["type", "default", "required", "description"];
        let declaration = owner.reader.definition("property", name, value, &keys);
        declaration.text("description");
        declaration.since(Version::V1_2, "required");
        let type_name = read_type(&declaration, "type", data_types);
        let earlier = inherited.get(&name.text).filter(|earlier| earlier.type_name.as_deref() == type_name);
        let default = read_default(
            &declaration,
            type_name,
            earlier.and_then(|earlier| earlier.default.as_ref()),
            data_types,
        );
        let property = Property {
            type_name: type_name.map(String::from),
            default,
            required: declaration.flag("required").unwrap_or(true),
        };
        inherited.insert(name.text.clone(), property);
    }
    inherited
}

/// A property of a data type always has a default: whatever the type's own fields default to.
fn read_default(
    declaration: &Record,
    type_name: Option<&str>,
    inherited: Option<&Value>,
    data_types: &DataTypes,
) -> Option<Value> {
    let no_fields = Map::new().into();
    let written = match declaration.get("default") {
        Some(written) => written,
        None if type_name.is_some_and(|name| !is_simple(name)) => &no_fields,
        None => return declaration.written("default").cloned(),
    };
    let what = format!("the default of {}", declaration.what);
    let fitting = Fitting { what: &what, data_types, problems: declaration.reader.problems, partial: true };
    let default = fitting.value_over(written, inherited, type_name, None, declaration.span);
    let size = Size::of(&default);
    if size.depth > DEEPEST || size.weight > HEAVIEST_DEFAULT {
        declaration.problem(
            Error::new(format!("{what} is too large"))
                .at(declaration.span, "declared here")
                .help(format!("the limits are {HEAVIEST_DEFAULT} values and {DEEPEST} levels")),
        );
        return Some(Value::unknown());
    }
    Some(default)
}

/// Has each `get_input` that stands for a whole property, or a field of one, checked against its type.
pub fn expect_types(properties: &mut Map, schema: &Schema, data_types: &DataTypes) {
    for (name, property) in schema {
        // A map that is left alone stays shared with the default that it came from.
        if !properties.get(name).is_some_and(holds_call) {
            continue;
        }
        let (Some(type_name), Some(value)) = (&property.type_name, properties.get_mut(name)) else {
            continue;
        };
        let is_call = Call::of(value).is_some();
        match (data_types.get(type_name), &mut value.data) {
            (Some(Some(fields)), Data::Map(given)) if !is_call => expect_types(given, fields, data_types),
            (Some(_), _) => expecting(value, "dict"),
            (None, _) => expecting_or_spelt(value, type_name),
        }
    }
}

/// The way to a field, which is spelt out only if a message needs it.
struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    name: &'a str,
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parent {
            Some(parent) => write!(f, "{parent}.{}", self.name),
            None => f.write_str(self.name),
        }
    }
}

/// Fits the values of one owner to their declarations. A value that does not fit becomes unknown, so
/// that its uses raise no further problems.
pub struct Fitting<'a> {
    /// For messages: "node `web`".
    pub what: &'a str,
    pub data_types: &'a DataTypes,
    pub problems: &'a Problems,
    /// Required fields may be left out, because a later value can still supply them.
    pub partial: bool,
}

impl Fitting<'_> {
    /// `at` is where to point if the value itself has no place.
    pub fn value(&self, value: &Value, type_name: Option<&str>, at: Option<&Span>) -> Value {
        self.value_over(value, None, type_name, None, quotable_span(value).or(at))
    }

    pub fn properties(&self, given: Option<&Map>, schema: &Schema, at: Option<&Span>) -> Map {
        self.fields(given.unwrap_or(&Map::new()), None, schema, None, at)
    }

    /// `beneath` holds defaults for the fields of `value` that beat those of the data type.
    fn value_over(
        &self,
        value: &Value,
        beneath: Option<&Value>,
        type_name: Option<&str>,
        path: Option<&Path>,
        at: Option<&Span>,
    ) -> Value {
        let checkable = value.data != Data::Unknown && Call::of(value).is_none();
        let Some(type_name) = type_name.filter(|_| checkable) else { return value.clone() };
        let expected = match (self.data_types.get(type_name), value.as_map()) {
            (Some(Some(schema)), Some(given)) => {
                let fields = self.fields(given, beneath, schema, path, at);
                return Value { data: Data::Map(fields), span: value.span.clone(), ..*value };
            }
            (Some(Some(_)), None) => Some(format!("a map with the fields of `{type_name}`")),
            _ => simple_mismatch(type_name, value).map(String::from),
        };
        let Some(expected) = expected else { return value.clone() };
        let subject = path.map_or_else(|| self.what.to_owned(), |path| format!("`{path}` of {}", self.what));
        let mut error = Error::new(format!("{subject} must be {expected}, but is {}", value.kind()))
            .at(at, format!("expected {expected}"));
        // Early versions of the Terraform plugin took a source as text.
        if type_name.ends_with("terraform.SourceSpecification") && value.as_str().is_some() {
            error = error.help("write it as `{location: ...}`");
        }
        self.problems.add(error);
        Value::unknown()
    }

    fn fields(
        &self,
        given: &Map,
        beneath: Option<&Value>,
        schema: &Schema,
        path: Option<&Path>,
        at: Option<&Span>,
    ) -> Map {
        let path_to = |name| Path { parent: path, name };
        for (key, _) in given.iter().filter(|(key, _)| !schema.contains_key(&key.text)) {
            let message = format!("{} has no property `{}`", self.what, path_to(&key.text));
            let known = schema.keys().map(String::as_str);
            self.problems.add_unknown(message, &key.text, key.span.as_ref().or(at), known, "properties");
        }
        let default_of =
            |name: &str| beneath.and_then(|map| map.get(name)).or_else(|| schema.get(name)?.default.as_ref());
        let exists_already = given.get(EXISTS_ALREADY).or_else(|| default_of(EXISTS_ALREADY));
        if let Some(function) = exists_already.filter(|value| Call::of(value).is_some()) {
            self.problems.add(
                Error::new(format!("`{}` of {} cannot be a function", path_to(EXISTS_ALREADY), self.what))
                    .at(function.span.as_ref(), "write true or false")
                    .help("it decides which properties are required, before any function has a value"),
            );
        }
        let all_optional = self.partial || exists_already.is_some_and(Value::is_truthy);

        let mut fields = Map::with_capacity(schema.len());
        for (name, property) in schema {
            let (own, default) = (given.get(name), default_of(name));
            if let Some(value) = own.or(default) {
                let type_name = property.type_name.as_deref();
                let is_default_map = own.is_none() && value.as_map().is_some();
                let fitted = if is_default_map && self.is_complete(value, type_name) {
                    value.clone()
                } else {
                    let at = own.and_then(quotable_span).or(at);
                    self.value_over(value, default, type_name, Some(&path_to(name)), at)
                };
                fields.insert(name.as_str(), fitted);
            } else if property.required && !all_optional {
                // A misspelling of it has been reported already.
                if closest(name, given.names().filter(|other| !schema.contains_key(*other))).is_none() {
                    self.problems.add(
                        Error::new(format!("{} lacks the required property `{}`", self.what, path_to(name)))
                            .at(at, format!("add `{}`", path_to(name))),
                    );
                }
                fields.insert(name.as_str(), Value::unknown());
            }
        }
        fields
    }

    /// A default map was fitted where it was declared, so it can be shared unless it lacks a field.
    fn is_complete(&self, default: &Value, type_name: Option<&str>) -> bool {
        let Some(fields) = default.as_map() else { return true };
        let Some(Some(schema)) = type_name.and_then(|name| self.data_types.get(name)) else { return true };
        schema.iter().all(|(name, property)| match fields.get(name) {
            Some(field) if name == EXISTS_ALREADY && Call::of(field).is_some() => false,
            Some(field) => self.is_complete(field, property.type_name.as_deref()),
            None => !property.required && property.default.is_none(),
        })
    }
}
