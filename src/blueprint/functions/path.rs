//! Follows a path of keys and indexes into a value.

use super::Call;
use crate::blueprint::problems::shown;
use crate::model::{Data, Error, Map, Mark, Result, Value, suggestion};

static UNKNOWN: Value =
    Value { data: Data::Unknown, span: None, secret: false, restricted: false, undecided: false };

/// How far a path led.
pub struct Reached<'v, 'p> {
    pub value: &'v Value,
    /// The highest on the way.
    pub mark: Mark,
    /// The steps that are left, if a function stood in the way.
    pub rest: &'p [Value],
}

/// Into a value as the blueprint has it, where a map can be a function.
pub fn until_call<'v, 'p>(value: &'v Value, path: &'p [Value]) -> Result<Reached<'v, 'p>> {
    descend(value, path, |value| Call::of(value).is_some())
}

/// Into a value that is only data, whatever its keys are.
pub fn into_data(value: &Value, path: &[Value]) -> Result<Value> {
    let Reached { value, mark, .. } = descend(value, path, |_| false)?;
    Ok(value.clone().with_mark(mark))
}

fn descend<'v, 'p>(value: &'v Value, path: &'p [Value], stop: fn(&Value) -> bool) -> Result<Reached<'v, 'p>> {
    let mut reached = Reached { value, mark: value.mark(), rest: path };
    while let Some((step, rest)) = reached.rest.split_first().filter(|_| !stop(reached.value)) {
        let value = child(reached.value, step).ok_or_else(|| nothing_at(step, &reached))?;
        reached = Reached { value, mark: reached.mark.max(value.mark()), rest };
    }
    Ok(reached)
}

fn child<'v>(parent: &'v Value, step: &Value) -> Option<&'v Value> {
    match (&parent.data, &step.data) {
        (Data::Unknown, _) | (_, Data::Unknown) => Some(&UNKNOWN),
        (Data::Map(map), Data::Text(key)) => map.get(key),
        (Data::Map(map), Data::Integer(key)) => map.get(&key.to_string()),
        (Data::Map(map), Data::Bool(key)) => map.get(&key.to_string()),
        (Data::List(items), Data::Integer(index)) => item(items, index.as_i64()?),
        _ => None,
    }
}

/// A negative index counts from the end.
pub fn item<T>(items: &[T], index: i64) -> Option<&T> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    items.get(if index < 0 { items.len().checked_sub(distance)? } else { distance })
}

fn nothing_at(step: &Value, parent: &Reached) -> Error {
    let error = Error::new(format!("there is nothing at {}", shown(step)));
    match &parent.value.data {
        _ if parent.mark >= Mark::Undecided => error,
        Data::Map(map) => with_suggestion(error, step, map, "keys"),
        Data::List(items) => error.help(format!("the list has {} items, counted from 0", items.len())),
        _ => error.help(format!("the value before it is {}", parent.value.kind())),
    }
}

/// The entry of `map` that `name` names, where a path starts.
pub fn start<'v>(map: &'v Map, name: &Value) -> Option<&'v Value> {
    if name.data == Data::Unknown { Some(&UNKNOWN) } else { map.get(name.as_str()?) }
}

/// Adds the keys of `map`, or the one that `name` resembles, unless that would hint at a secret.
pub fn with_suggestion(error: Error, name: &Value, map: &Map, plural: &str) -> Error {
    error.help(suggestion(name.as_str().filter(|_| !name.secret).unwrap_or_default(), map.names(), plural))
}
