//! One item of `imports`: `[NAMESPACE--]TARGET`, perhaps with properties for the plugin that it declares.

use super::namespace::DELIMITER;
use crate::blueprint::functions::Call;
use crate::blueprint::problems::shown;
use crate::blueprint::reader::Reader;
use crate::blueprint::schema::simple_mismatch;
use crate::blueprint::version::Version;
use crate::model::{Data, Error, Map, Result, Value};

pub struct Import<'a> {
    /// Namespace and target together.
    pub written: &'a str,
    pub namespace: Option<&'a str>,
    pub target: &'a str,
    properties: Option<&'a Value>,
}

impl<'a> Import<'a> {
    pub fn read(item: &'a Value) -> Result<Self> {
        let refuse = |message: &str, label: &str| Error::new(message).at(item.span.as_ref(), label);
        let only_entry = item.as_map().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
        let (written, properties) = match (item.as_str(), only_entry) {
            (Some(text), _) => (text, None),
            (_, Some((key, value))) if value.is_null() || value.as_map().is_some() => {
                (key.text.as_str(), Some(value).filter(|value| !value.is_null()))
            }
            (_, Some((key, _))) if key.text.ends_with("plugin") || key.text.ends_with("blueprint") => {
                return Err(refuse("an import must be text", "this is a map")
                    .help(format!("write `{}:NAME` with no space after the colon", key.text)));
            }
            _ => {
                let label = format!("this is {}", item.kind());
                return Err(refuse("an import must be text, or one name with a map of properties", &label));
            }
        };
        let (namespace, target) = split_namespace(written.trim());
        if split_namespace(target).0.is_some() {
            return Err(refuse(
                &format!("the import `{written}` has more than one namespace"),
                "imported here",
            )
            .help(format!("a namespace cannot hold `{DELIMITER}`")));
        }
        Ok(Self { written, namespace: namespace.filter(|name| !name.is_empty()), target, properties })
    }

    /// Returns each as `{value: ...}`, which is how a plugin reads it. `namespace` is that of the importing file.
    pub fn given_properties(&self, namespace: Option<&str>) -> Map {
        let given = self.properties.and_then(Value::as_map).cloned().unwrap_or_default();
        let wrapped = given.into_iter().map(|(name, value)| {
            let mut wrapped = Value::from(Map::from_iter([("value", value)]));
            namespace.iter().for_each(|namespace| super::namespace::apply(namespace, &mut wrapped));
            (name, wrapped)
        });
        wrapped.collect()
    }

    /// Checks the properties against what the plugins of the imported `document` declare.
    pub fn check_properties(&self, document: &Value, reader: Reader) {
        let Some(properties) = self.properties else { return };
        reader.needs(Version::V1_5, "an import with properties", properties.span.as_ref());
        let plugins = document.get("plugins").into_iter().flat_map(Value::children);
        let declared: Vec<&Map> = plugins.filter_map(|plugin| plugin.get("properties")?.as_map()).collect();
        for (name, value) in reader.entries(properties, "an import's properties") {
            let what = format!("property `{}` of the import `{}`", name.text, self.written);
            let declaration = declared.iter().find_map(|plugin| plugin.get(&name.text));
            if declaration.is_none() && !declared.is_empty() {
                let message = format!("`{}` declares no plugin property `{}`", self.target, name.text);
                let known = declared.iter().flat_map(|plugin| plugin.names());
                reader.problems.add_unknown(message, &name.text, name.span.as_ref(), known, "properties");
            } else if let Some(expected) = mismatch(value, declaration.and_then(|found| found.get("type"))) {
                reader.wrong_shape(value, &what, &expected);
            }
        }
    }
}

/// A `--` inside a URL or a folder's name is part of it.
fn split_namespace(import: &str) -> (Option<&str>, &str) {
    match import.split_once(DELIMITER) {
        Some((namespace, target)) if !namespace.contains([':', '/']) => (Some(namespace), target),
        _ => (None, import),
    }
}

/// What was expected, if `value` is not that.
fn mismatch(value: &Value, declared: Option<&Value>) -> Option<String> {
    match (declared.and_then(Value::as_str), &value.data) {
        _ if Call::of(value).is_some() => None,
        (_, Data::Map(_) | Data::Null) => Some("text, a number, a boolean, a list or a function".to_owned()),
        (Some("string"), Data::List(_) | Data::Float(_)) => declared.map(|name| format!("a {}", shown(name))),
        (type_name, _) => simple_mismatch(type_name?, value).map(String::from),
    }
}
