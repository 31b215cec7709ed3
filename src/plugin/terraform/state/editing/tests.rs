//! Tests of moving, removing and restoring the objects of a state.

use serde_json::json;

use super::super::edits::imported;
use super::*;

/// `a` or `a:KEY`.
fn at(text: &str) -> Address {
    let (name, key) = text.split_once(':').map_or((text, Json::Null), |(name, key)| (name, key.into()));
    Address { module: String::new(), kind: "t".to_owned(), name: name.to_owned(), key }
}

/// From words such as `a=ID`.
fn state(words: &str) -> Objects {
    let resource = |word: &str| {
        let (address, id) = word.split_once('=').unwrap();
        let Address { name, key, .. } = at(address);
        json!({"mode": "managed", "type": "t", "name": name, "instances": [{"index_key": key, "attributes": {"id": id}}]})
    };
    let resources: Json = words.split_whitespace().map(resource).collect();
    Objects::of(json!({"serial": 1, "resources": resources}).to_string().as_bytes()).unwrap()
}

/// From words: `a>b` moves, `+a` imports, `^a` restores, `*a` creates, and `-a` forgets.
fn edits(words: &str) -> Vec<Edit> {
    let edit = |word: &str| match (word.split_once('>'), word.split_at(1)) {
        (Some((from, to)), _) => Edit::moving(at(from), at(to)),
        (_, ("+", address)) => Edit::Import { address: at(address).to_string() },
        (_, ("^", address)) => Edit::Restore { address: at(address).to_string() },
        (_, ("*", address)) => Edit::Create { address: at(address).to_string() },
        (_, (_, address)) => Edit::Forget { address: at(address).to_string(), state: None },
    };
    words.split_whitespace().map(edit).collect()
}

/// The earlier source declares just what the `earlier` state holds.
fn undo(now: &str, log: &[Edit], earlier: &str) -> Undoing {
    let (earlier, imported) = (state(earlier), imported(log, |_| true));
    let forgotten = |edit: &Edit| match edit {
        Edit::Forget { address, .. } => Ok(earlier.get(address)),
        _ => Ok(None),
    };
    let is_imported = |address: &str| imported.contains(address);
    let mut undoing = Undoing::new(state(now), log, is_imported, forgotten, Some(&earlier)).unwrap();
    undoing.put_back(|address| earlier.get(address).is_some());
    undoing
}

fn ids(objects: &Objects) -> Vec<String> {
    let each = objects.by_address.iter().map(|(address, object)| format!("{address} {:?}", object.id()));
    let mut ids: Vec<String> = each.collect();
    ids.sort();
    ids
}

#[test]
fn undoing_the_log_gives_the_earlier_source_its_objects() {
    for (earlier, log, now, wanted) in [
        ("a=1", "a>b", "b=1", "a=1"),
        ("a=1", "a>b b>c:x", "c:x=2", "a=2"),
        ("a=none", "a>b a>b", "b=none", "a=none"),
        ("a=1", "a>b", "a=1", "a=1"),
        ("a=1", "a>b", "a=2 b=1", "a=1 b=2"),
        ("a=1", "", "b=1", "a=1"),
        ("a=1 b=1", "", "c=1", "c=1"),
        ("", "+a a>b", "b=1", ""),
        ("", "+a -a", "a=1", ""),
        ("", "+a *a", "a=2", "a=2"),
        ("", "+a -a c>a", "a=2", "c=2"),
        ("a=1", "+a", "a=2", "a=2"),
        ("a=1", "-a", "", "a=1"),
        ("a=1", "-a +b", "b=1", "a=1"),
        ("a=1", "-a +a", "a=2", "a=1"),
        ("", "-a", "", ""),
        ("", "-a ^a", "a=1", "a=1"),
        ("", "+a -a ^a", "a=1", ""),
        ("", "^a", "a=1", ""),
    ] {
        let written = undo(now, &edits(log), earlier).to_state().unwrap();
        assert_eq!(ids(&Objects::of(&written).unwrap()), ids(&state(wanted)), "{earlier} | {log} | {now}");
    }
}

#[test]
fn undoing_twice_changes_nothing_more() {
    for (earlier, log, now) in [
        ("a=1", "a>b", "b=1"),
        ("a=1 b=2", "b>c a>b", "b=1 c=2"),
        ("a=1", "-a +b", "b=2"),
        ("a=1", "a>b", "a=2 b=1"),
    ] {
        let first = undo(now, &edits(log), earlier);
        let log = [edits(log), first.edits_for_log()].concat();
        let now = first
            .objects
            .by_address
            .values()
            .map(|object| format!("{}={}", object.address.name, object.id().unwrap().1));
        assert_eq!(
            undo(&now.collect::<Vec<_>>().join(" "), &log, earlier).edits(),
            [],
            "{earlier} | {log:?}"
        );
    }
}

#[test]
fn a_pushed_state_is_told_from_the_one_before() {
    assert_eq!(state("a=1 c=2 e=4").edits_since(&state("a=1 b=2 d=3")), edits("-d b>c +e"));
}
