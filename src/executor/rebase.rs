//! Lays one writer's edit over what others have stored since it read.
//!
//! The operations of several relationships can write to one instance at once.

use crate::model::{Data, Map, Value};

/// Does to `stored` what turned `before` into `after`. Where two have set the same thing, the later wins.
pub fn rebase(stored: &mut Map, before: &Map, after: &Map) {
    for gone in before.names().filter(|name| !after.contains(name)) {
        stored.remove(gone);
    }
    for (key, new) in after.iter() {
        let old = before.get(&key.text);
        if old != Some(new) && !stored.get_mut(&key.text).is_some_and(|current| combine(current, old, new)) {
            stored.insert(key.clone(), new.clone());
        }
    }
}

/// False if `new` can only take the place of `current`.
fn combine(current: &mut Value, old: Option<&Value>, new: &Value) -> bool {
    if current == new {
        return true;
    }
    match (&mut current.data, &new.data) {
        (Data::Map(current), Data::Map(new)) => {
            rebase(current, old.and_then(Value::as_map).unwrap_or(&Map::new()), new);
            true
        }
        (Data::List(current), Data::List(new)) => {
            let appended = new.strip_prefix(old.and_then(Value::as_list).unwrap_or_default());
            appended.map(|items| current.extend_from_slice(items)).is_some()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_writers_keep_their_keys_and_items() {
        let map = |json| Value::from(json).as_map().unwrap().clone();
        let before = map(json!({"m": {"old": 1}, "grows": [1], "shrinks": [1, 2], "same": 1, "gone": 1}));
        let after = map(json!({"m": {"mine": 1}, "grows": [1, 3], "shrinks": [2], "same": 1}));
        let mut stored = map(
            json!({"m": {"old": 1, "theirs": 1}, "grows": [1, 2], "shrinks": [1, 2], "same": 2, "gone": 1}),
        );
        rebase(&mut stored, &before, &after);
        assert_eq!(
            stored,
            map(json!({"m": {"theirs": 1, "mine": 1}, "grows": [1, 2, 3], "shrinks": [2], "same": 2}))
        );
    }
}
