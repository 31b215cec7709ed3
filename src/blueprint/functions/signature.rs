//! What arguments each function takes.
//!
//! The same rules judge a call as written and again once its arguments are evaluated. An argument
//! that is still a function, or unknown, fits anywhere.

use std::collections::HashSet;

use super::{Call, Function, Pure, python};
use crate::blueprint::problems::shown;
use crate::model::{Data, Error, Result, Value, listing};

const SYSTEM_PROPERTIES: [(&str, &[&str]); 2] =
    [("deployment", &["id", "name", "blueprint", "owner"]), ("tenant", &["name"])];

/// `arguments` are those of `call`, as written or evaluated.
pub fn check(call: &Call, arguments: &Value) -> Result<()> {
    let list = arguments.as_list();
    let path =
        |shortest: usize| list.is_some_and(|steps| steps.len() >= shortest && steps.iter().all(is_step));
    let (fits, usage) = match call.function {
        Function::GetInput => (is_text(arguments) || path(1), "`NAME` or `[NAME, KEY, ...]`"),
        Function::GetSecret => (is_text(arguments) || path(2), "`NAME` or `[NAME, KEY, ...]`"),
        Function::GetProperty | Function::GetAttribute | Function::GetAttributesList => {
            (path(2), "`[NODE, NAME, KEY, ...]`")
        }
        Function::GetAttributesDict => (
            matches!(list, Some([node, paths @ ..]) if is_step(node) && paths.iter().all(is_step_or_path)),
            "`[NODE, NAME, ...]`, where a name may be a list that is a path",
        ),
        Function::GetCapability => (path(2), "`[DEPLOYMENT, NAME, KEY, ...]`"),
        Function::GetEnvironmentCapability => {
            (arguments.as_str().is_some() || path(2), "`NAME` or `[NAME, KEY, ...]`")
        }
        Function::GetGroupCapability => (
            matches!(list, Some([group, names, path @ ..])
                if is_step(group) && (is_step(names) || names.as_list().is_some()) && path.iter().all(is_step)),
            "`[GROUP, NAME, KEY, ...]`, where the name may be a list of names",
        ),
        Function::GetLabel => (
            is_text(arguments)
                || matches!(list, Some([key, index]) if is_text(key) && label_index(index).is_some()),
            "`KEY` or `[KEY, INDEX]`",
        ),
        Function::GetSys => (path(2), "`[ENTITY, PROPERTY]`"),
        Function::GetConsumers => {
            (matches!(arguments.as_str(), Some("ids" | "names" | "count")), "`ids`, `names` or `count`")
        }
        Function::Pure(function) => pure(function, arguments),
    };
    match (call.function, list) {
        _ if !fits => Err(Error::new(format!("`{}` takes {usage}", call.name))),
        (Function::GetSys, Some([entity, property, ..])) => check_system(entity, property),
        (Function::GetAttributesDict, Some([_, paths @ ..])) => check_distinct(paths),
        _ => Ok(()),
    }
}

fn pure(function: Pure, arguments: &Value) -> (bool, &'static str) {
    let list = arguments.as_list();
    let texts_then_number = |texts: usize| {
        list.and_then(|all| all.split_at_checked(texts)).is_some_and(|(texts, rest)| {
            texts.iter().all(is_text) && rest.len() <= 1 && rest.iter().all(is_optional_integer)
        })
    };
    match function {
        Pure::Concat => (list.is_some(), "a list of parts"),
        Pure::Merge => (
            list.is_some_and(|parts| parts.iter().all(|part| part.as_map().is_some() || is_pending(part))),
            "a list of maps",
        ),
        Pure::Find => {
            (matches!(list, Some([text, part]) if is_text(text) && is_text(part)), "`[TEXT, PART]`")
        }
        Pure::Replace => (texts_then_number(3), "`[TEXT, OLD, NEW]`, and optionally a count"),
        Pure::Split => (texts_then_number(2), "`[TEXT, SEPARATOR]`, and optionally an index"),
        Pure::Lower | Pure::Upper => (is_text(arguments), "one text"),
    }
}

fn check_system(entity: &Value, property: &Value) -> Result<()> {
    if is_pending(entity) {
        return Ok(());
    }
    let Some((name, properties)) = SYSTEM_PROPERTIES.iter().find(|(name, _)| entity.as_str() == Some(name))
    else {
        return Err(Error::new(format!("`get_sys` cannot read {}", shown(entity)))
            .help(format!("it reads {}", listing(SYSTEM_PROPERTIES.map(|(name, _)| name)))));
    };
    if is_pending(property) || property.as_str().is_some_and(|text| properties.contains(&text)) {
        return Ok(());
    }
    Err(Error::new(format!("`get_sys` cannot read {} of the {name}", shown(property)))
        .help(format!("it reads {}", listing(*properties))))
}

fn check_distinct(paths: &[Value]) -> Result<()> {
    let mut keys = HashSet::new();
    match paths.iter().filter(|path| path.is_known()).find(|path| !keys.insert(dict_key(path))) {
        Some(repeated) => {
            Err(Error::new(format!("`get_attributes_dict` would have the key {} twice", shown(repeated)))
                .help("the key of a path is its steps, joined by dots"))
        }
        None => Ok(()),
    }
}

/// The items of a list, or else the value alone.
pub fn steps(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

pub fn dict_key(attribute: &Value) -> String {
    steps(attribute).iter().map(python::text).collect::<Vec<_>>().join(".")
}

pub fn label_index(index: &Value) -> Option<i64> {
    let digits = index.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
    index.as_i64().or_else(|| digits?.parse().ok())
}

fn is_pending(value: &Value) -> bool {
    matches!(value.data, Data::Unknown) || Call::of(value).is_some()
}

fn is_text(value: &Value) -> bool {
    value.as_str().is_some() || is_pending(value)
}

fn is_optional_integer(value: &Value) -> bool {
    matches!(value.data, Data::Integer(_) | Data::Null) || is_pending(value)
}

fn is_step(value: &Value) -> bool {
    matches!(value.data, Data::Integer(_) | Data::Bool(_)) || is_text(value)
}

fn is_step_or_path(value: &Value) -> bool {
    !steps(value).is_empty() && steps(value).iter().all(is_step)
}
