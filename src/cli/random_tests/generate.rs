//! Makes random input, the same on every run. The tests that drive the binary include this file too.
//!
//! `KEDGE_RANDOM_FACTOR=100` runs a hundred times as many cases, and `KEDGE_RANDOM_SEED` other ones.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

pub const SEED_BLUEPRINT: &str = include_str!("seed.yaml");
pub const SEED_TYPES: &str = include_str!("types.yaml");

/// Separated by `|`, which is itself added apart.
const TOKENS: &str = "a|name|é|😀|: |:|- |-|? |\n|\n|\n  |\n    | |\t|\r|\r\n|[|]|{|}|,|'|\"|\\|#|&a |*a|&b |*b|<<: |\
    !|!!int |!!float |!!set |>|>+2|---|...|%YAML 1.1|%TAG ! x|~|1|0x|1:30|.5|1e999|-0|yes|=|;|@|```|//|\u{a0}|\u{85}|\
    \u{2028}|\u{feff}|“|”|<<<<<<< |https://u:p@h/|\\u|\\U0000d800";
const NAMES: &str = "SELF SOURCE TARGET host db web Base Web Port NamedPort uses name size zones port login p q a \
    type default derived_from properties inputs interfaces relationships target value values implementation \
    required constraints pattern in_range item_type list dict integer regex instances deploy members targets \
    default_instances max_instances groups policies deployment_settings dsl_definitions imports types.yaml \
    main.yaml ns--types.yaml blueprint:a plugin:a cloudify_dsl_1_0 cloudify_dsl_1_3 all_to_one node_instance_id \
    cloudify.relationships.contained_in cloudify.policies.scaling tenant deployment id ( é $secret . --";
const FUNCTIONS: &str = "get_input get_property get_attribute get_attributes_list get_attributes_dict get_secret \
    get_capability get_group_capability get_environment_capability get_label get_sys get_consumers concat merge \
    string_find string_replace string_split string_lower string_upper";

pub fn config(usual_cases: u32) -> Config {
    let setting = |name| std::env::var(name).map_or(1, |text| text.parse::<u32>().expect("a whole number"));
    Config {
        cases: usual_cases * setting("KEDGE_RANDOM_FACTOR"),
        rng_seed: RngSeed::Fixed(setting("KEDGE_RANDOM_SEED").into()),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Pieces of YAML's syntax in any order.
pub fn token_soup() -> impl Strategy<Value = String> {
    let tokens: Vec<&str> = TOKENS.split('|').chain(["|", "|-\n "]).collect();
    prop::collection::vec(select(tokens), 0..16).prop_map(|tokens| tokens.concat())
}

/// Noise, soup in two encodings, or the seed with soup in place of a few bytes.
pub fn file_content() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        1 => prop::collection::vec(any::<u8>(), 0..40),
        6 => token_soup().prop_map(String::into_bytes),
        1 => token_soup().prop_map(|text| text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        1 => (any::<Index>(), token_soup()).prop_map(|(at, soup)| {
            let (before, after) = SEED_BLUEPRINT.as_bytes().split_at(at.index(SEED_BLUEPRINT.len()));
            [before, soup.as_bytes(), after.get(soup.len()..).unwrap_or_default()].concat()
        }),
    ]
}

fn word(words: &'static str) -> impl Strategy<Value = String> {
    select(words.split(' ').chain([""]).collect::<Vec<_>>()).prop_map(str::to_owned)
}

/// A value of any kind. Its names are mostly the seed's, so that references resolve and form cycles.
pub fn value() -> impl Strategy<Value = Json> {
    let oddities = json!([null, true, 0, 1, 3, -1, 0.5, 1e300, i64::MAX, i64::MIN, u64::MAX, [], {}]);
    let oddities = select(oddities.as_array().unwrap().clone());
    prop_oneof![2 => word(NAMES).prop_map(Json::from), 1 => oddities].prop_recursive(3, 12, 4, |inner| {
        let list = prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from);
        let arguments = prop_oneof![3 => list.clone(), 1 => inner.clone()];
        prop_oneof![
            1 => list,
            1 => prop::collection::vec((word(NAMES), inner), 1..3).prop_map(Json::from_iter),
            3 => (word(FUNCTIONS), arguments).prop_map(|call| Json::from_iter([call])),
        ]
    })
}

#[derive(Clone, Debug)]
enum Change {
    Replace(Json),
    Add(String, Json),
    Remove(Index),
    Rename(Index, String),
    /// Puts another part of the blueprint here, which may be one that holds this place.
    CopyFrom(Index),
}

/// The seed with a few changes to its structure. It is always valid YAML.
pub fn changed_blueprint() -> impl Strategy<Value = String> {
    let change = prop_oneof![
        4 => value().prop_map(Change::Replace),
        2 => (word(NAMES), value()).prop_map(|(name, value)| Change::Add(name, value)),
        1 => any::<Index>().prop_map(Change::Remove),
        1 => (any::<Index>(), word(NAMES)).prop_map(|(which, name)| Change::Rename(which, name)),
        2 => any::<Index>().prop_map(Change::CopyFrom),
    ];
    let seed: Json = serde_yaml::from_str(SEED_BLUEPRINT).unwrap();
    prop::collection::vec((any::<Index>(), change), 1..3).prop_map(move |changes| {
        let mut blueprint = seed.clone();
        changes.into_iter().for_each(|(place, change)| apply(&mut blueprint, place, change));
        format!("{blueprint:#}")
    })
}

fn apply(blueprint: &mut Json, place: Index, change: Change) {
    let places = pointers(blueprint, "");
    let change = match change {
        Change::CopyFrom(source) => {
            Change::Replace(blueprint.pointer(source.get::<String>(&places)).unwrap().clone())
        }
        other => other,
    };
    match (blueprint.pointer_mut(place.get::<String>(&places)).unwrap(), change) {
        (Json::Object(map), Change::Add(name, value)) => drop(map.insert(name, value)),
        (Json::Array(items), Change::Add(_, value)) => items.push(value),
        (Json::Array(items), Change::Remove(which)) if !items.is_empty() => {
            items.remove(which.index(items.len()));
        }
        (Json::Object(map), ref change @ (Change::Remove(which) | Change::Rename(which, _)))
            if !map.is_empty() =>
        {
            let key = map.keys().nth(which.index(map.len())).unwrap().clone();
            if let (Some(value), Change::Rename(_, name)) = (map.remove(&key), change) {
                map.insert(name.clone(), value);
            }
        }
        (target, Change::Replace(value) | Change::Add(_, value)) => *target = value,
        (target, Change::Rename(_, name)) => *target = name.into(),
        (target, _) => *target = Json::Null,
    }
}

/// The JSON pointers of `value` and of everything inside it.
fn pointers(value: &Json, own: &str) -> Vec<String> {
    let children: Vec<(String, &Json)> = match value {
        Json::Object(map) => map.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Json::Array(items) => items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    let inside = children.into_iter().flat_map(|(step, child)| pointers(child, &format!("{own}/{step}")));
    inside.chain([own.to_owned()]).collect()
}
