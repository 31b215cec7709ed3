//! The runtime functions that look beyond the nodes: at secrets, labels and other deployments.

use super::runtime::Runtime;
use super::signature::{label_index, steps};
use super::{Call, Function, path, python};
use crate::blueprint::problems::shown;
use crate::model::{Error, ErrorKind, MASK, Map, Mark, Result, Value, counted};

pub const PARENT_LABEL: &str = "csys-obj-parent";
/// Before a capability's name, asks `get_group_capability` for a map by deployment.
const BY_DEPLOYMENT: &str = "deployment_id:";

pub fn apply(call: &Call, arguments: &[Value], runtime: &dyn Runtime) -> Result<Value> {
    match (call.function, arguments) {
        (Function::GetSecret, [name, path @ ..]) => secret(name, path, runtime),
        (Function::GetCapability, [deployment, name, path @ ..]) => {
            capability(&python::text(deployment), name, path, runtime)
        }
        (Function::GetEnvironmentCapability, [name, path @ ..]) => {
            let parent = runtime.label(PARENT_LABEL)?.into_iter().next().ok_or_else(|| {
                Error::new("the deployment is in no environment").help(format!(
                    "give it the label `{PARENT_LABEL}`, with the id of the environment's deployment"
                ))
            })?;
            capability(&parent, name, path, runtime)
        }
        (Function::GetGroupCapability, [group, names, path @ ..]) => {
            group_capability(group, steps(names), path, runtime)
        }
        (Function::GetLabel, [key, index @ ..]) => label(key, index.first().and_then(label_index), runtime),
        (Function::GetSys, [entity, property, ..]) => {
            runtime.system(&python::text(entity), &python::text(property))
        }
        (Function::GetConsumers, [property]) => {
            let consumers = runtime.consumers()?.into_iter();
            Ok(match property.as_str() {
                Some("count") => (consumers.len() as i64).into(),
                Some("names") => texts(consumers.map(|(_, name)| name)),
                _ => texts(consumers.map(|(id, _)| id)),
            })
        }
        _ => Err(Error::new(format!("`{}` cannot be evaluated here", call.name))),
    }
}

/// With a path, the secret's text is read as JSON.
fn secret(name: &Value, path: &[Value], runtime: &dyn Runtime) -> Result<Value> {
    let stored = runtime.secret(&python::text(name))?;
    let secret = match stored.as_str() {
        // The parser's own message could quote the secret.
        Some(text) if !path.is_empty() => serde_json::from_str::<serde_json::Value>(text)
            .map_err(|_| {
                Error::new(format!("secret {} is not JSON, so it has no parts to read", shown(name)))
            })?
            .into(),
        _ => stored,
    };
    path::into_data(&secret.into_secret(), path)
        .map_err(|error| error.within(format!("in secret {}", shown(name))))
}

fn capability(deployment: &str, name: &Value, path: &[Value], runtime: &dyn Runtime) -> Result<Value> {
    path::into_data(&runtime.capability(deployment, &python::text(name))?, path)
        .map_err(|error| error.within(format!("in capability {} of deployment `{deployment}`", shown(name))))
}

/// A value for each member, or a list of them if several names are given. A member that has none of
/// the capabilities is left out.
fn group_capability(group: &Value, names: &[Value], path: &[Value], runtime: &dyn Runtime) -> Result<Value> {
    let by_deployment = names.iter().filter_map(Value::as_str).any(|name| name.starts_with(BY_DEPLOYMENT));
    let mut found = Map::new();
    for member in runtime.group_members(&python::text(group))? {
        let read = names.iter().map(|name| {
            let text = python::text(name);
            let bare = Value::from(text.strip_prefix(BY_DEPLOYMENT).unwrap_or(&text)).with_mark(name.mark());
            match capability(&member, &bare, path, runtime) {
                Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
                other => other.map(Some),
            }
        });
        let values = read.collect::<Result<Vec<_>>>()?;
        if values.iter().any(Option::is_some) {
            let mut values: Vec<Value> = values.into_iter().map(Option::unwrap_or_default).collect();
            found.insert(member, if values.len() == 1 { values.remove(0) } else { values.into() });
        }
    }
    Ok(if by_deployment {
        found.into()
    } else {
        found.into_iter().map(|(_, value)| value).collect::<Vec<_>>().into()
    })
}

fn label(key: &Value, index: Option<i64>, runtime: &dyn Runtime) -> Result<Value> {
    let values = runtime.label(&python::text(key))?;
    match index {
        _ if values.is_empty() => Err(Error::new(format!("the deployment has no label {}", shown(key)))),
        None => Ok(texts(values.into_iter())),
        Some(index) => path::item(&values, index).map(|value| value.as_str().into()).ok_or_else(|| {
            Error::new(format!("label {} has no value at {index}", shown(key)))
                .help(format!("it has {}, counted from 0", counted(values.len(), "value")))
        }),
    }
}

fn texts(texts: impl Iterator<Item = String>) -> Value {
    texts.map(Value::from).collect::<Vec<_>>().into()
}

/// The runtime gets names as plain text, and may repeat one in an error though it came from a secret or a state.
pub fn without_secrets(error: Error, arguments: &[Value]) -> Error {
    let secrets = arguments.iter().flat_map(|argument| {
        steps(argument).iter().filter(|step| argument.mark().max(step.mark()) != Mark::Public)
    });
    secrets
        .map(python::text)
        .filter(|secret| !secret.is_empty())
        .fold(error, |error, secret| error.map_text(|text| text.replace(&secret, MASK)))
}
