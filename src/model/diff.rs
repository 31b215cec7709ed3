//! What differs between two sets of objects, attribute by attribute.

use super::{Data, Map, Value};

pub struct Change {
    pub address: String,
    pub kind: ChangeKind,
    pub attributes: Vec<Difference>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Removed,
    Changed,
}

/// A side that lacks the attribute is null.
pub struct Difference {
    pub path: String,
    pub before: Value,
    pub after: Value,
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
        let (nothing, mut attributes) = (Value::from(Map::new()), Vec::new());
        compare("", old.unwrap_or(&nothing), new.unwrap_or(&nothing), &mut attributes);
        (kind != ChangeKind::Changed || !attributes.is_empty()).then(|| Change {
            address: address.to_owned(),
            kind,
            attributes,
        })
    };
    names(before, after).filter_map(change).collect()
}

fn compare(path: &str, before: &Value, after: &Value, found: &mut Vec<Difference>) {
    let null = Value::null();
    // Even the shape of a secret is not shown, and if one side is secret, so is the other.
    let secret = before.secret || after.secret;
    match (&before.data, &after.data) {
        _ if before == after => {}
        (Data::Map(old), Data::Map(new)) if !secret => {
            for name in names(old, new) {
                let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
                compare(&path, old.get(name).unwrap_or(&null), new.get(name).unwrap_or(&null), found);
            }
        }
        (Data::List(old), Data::List(new)) if !secret && old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}[{index}]"), old, new, found);
            }
        }
        _ => {
            let side = |value: &Value| Value { secret: secret && !value.is_null(), ..value.clone() };
            found.push(Difference { path: path.to_owned(), before: side(before), after: side(after) });
        }
    }
}

fn names<'a>(before: &'a Map, after: &'a Map) -> impl Iterator<Item = &'a str> {
    before.names().chain(after.names().filter(|name| !before.contains(name)))
}
