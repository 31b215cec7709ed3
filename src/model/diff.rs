//! What differs between two sets of objects, attribute by attribute.

use serde::{Deserialize, Serialize};

use super::{Data, Map, Value};

/// An object, such as a resource, that differs between two sets.
pub struct Change {
    pub address: String,
    pub kind: ChangeKind,
    pub attributes: Vec<Difference>,
}

/// Whether an object was added, removed or changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

/// One attribute, with its value before and after a change. A side that lacks the attribute is null.
#[derive(Clone, Serialize, Deserialize)]
pub struct Difference {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl Difference {
    /// Marks both sides as made of a state or a source.
    pub fn restrict(&mut self) {
        self.before.restrict();
        self.after.restrict();
    }
}

/// Both are keyed by address.
pub fn changes(before: &Map, after: &Map) -> Vec<Change> {
    let change = |address: &str| {
        let (old, new) = (before.get(address), after.get(address));
        let kind = match (old, new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        let nothing = Value::from(Map::new());
        let attributes = exact_differences(old.unwrap_or(&nothing), new.unwrap_or(&nothing));
        (kind != ChangeKind::Changed || !attributes.is_empty()).then(|| Change {
            address: address.to_owned(),
            kind,
            attributes,
        })
    };
    names(before, after).filter_map(change).collect()
}

pub fn exact_differences(before: &Value, after: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare("", before, after, Nulls::Differ, &mut found);
    found
}

/// Leaves out null against empty, which providers swap freely.
pub fn real_differences(before: &Value, after: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare("", before, after, Nulls::AreEmpty, &mut found);
    found
}

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    Differ,
    AreEmpty,
}

fn compare(path: &str, before: &Value, after: &Value, nulls: Nulls, found: &mut Vec<Difference>) {
    let (null, no_entries) = (Value::null(), Map::new());
    // Even the shape of a secret is not shown, and if one side is secret, so is the other.
    let (secret, first) = (before.secret || after.secret, found.len());
    let [old, new] = [before, after].map(|side| match &side.data {
        Data::Map(entries) => Some(entries),
        Data::Null if nulls == Nulls::AreEmpty => Some(&no_entries),
        _ => None,
    });
    match (old.zip(new), before.as_list().zip(after.as_list())) {
        _ if before == after || (nulls == Nulls::AreEmpty && is_as_good_as(before, after)) => {}
        (Some((old, new)), _) if !secret => {
            for name in names(old, new) {
                let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
                compare(&path, old.get(name).unwrap_or(&null), new.get(name).unwrap_or(&null), nulls, found);
            }
        }
        (_, Some((old, new))) if !secret && old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}[{index}]"), old, new, nulls, found);
            }
        }
        _ => {
            let side = |value: &Value| Value {
                secret: secret && !matches!(value.data, Data::Null | Data::Unknown),
                ..value.clone()
            };
            found.push(Difference { path: path.to_owned(), before: side(before), after: side(after) });
        }
    }
    if before.restricted || after.restricted {
        found[first..].iter_mut().for_each(Difference::restrict);
    }
}

fn is_as_good_as(one: &Value, other: &Value) -> bool {
    let null = Value::null();
    match (&one.data, &other.data) {
        (Data::Map(one), Data::Map(other)) => names(one, other)
            .all(|name| is_as_good_as(one.get(name).unwrap_or(&null), other.get(name).unwrap_or(&null))),
        (Data::List(one), Data::List(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_as_good_as(one, other))
        }
        (Data::Null, side) | (side, Data::Null) => match side {
            Data::Null => true,
            Data::Text(text) => text.is_empty(),
            Data::List(items) => items.is_empty(),
            Data::Map(entries) => entries.values().all(|entry| is_as_good_as(entry, &null)),
            _ => false,
        },
        (one, other) => one == other,
    }
}

fn names<'a>(before: &'a Map, after: &'a Map) -> impl Iterator<Item = &'a str> {
    before.names().chain(after.names().filter(|name| !before.contains(name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn null_against_empty_is_no_real_difference_and_null_against_false_is() {
        let before =
            json!({"tags": null, "ids": [], "name": "", "rule": [{"to": null}], "on": null, "labels": null});
        let after = json!({"tags": {}, "ids": null, "rule": [{"to": []}], "on": false, "labels": {"a": "b"}});
        let found = real_differences(&before.into(), &after.into());
        assert_eq!(found.iter().map(|found| found.path.as_str()).collect::<Vec<_>>(), ["on", "labels.a"]);
    }
}
