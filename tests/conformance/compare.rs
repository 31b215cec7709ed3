//! Compares a plan with a recorded one, by the rules under "How answers are compared" in the README.

use serde_json::{Value as Json, json};

/// An expected object with this key allows further keys.
const OPEN: &str = "...";

#[derive(Clone, Copy)]
enum Shape {
    /// User data: `1`, `1.0`, `true` and `"1"` all differ.
    Exact,
    Seconds,
    Unordered,
    MapOf(&'static Shape),
    ListOf(&'static Shape),
    /// A list in any order, whose items are matched by `id`.
    ById(&'static Shape),
    /// Each field, its shape, and the JSON that absent or null means.
    Record(&'static [(&'static str, Shape, &'static str)]),
}

use Shape::*;

/// For a field that is compared only when the case records it.
const UNCHECKED: &str = "";

const OPERATIONS: Shape = MapOf(&Record(&[
    ("implementation", Exact, "null"),
    ("inputs", Exact, "{}"),
    ("max_retries", Exact, "null"),
    ("retry_interval", Seconds, "null"),
    ("timeout", Seconds, "null"),
    ("timeout_recoverable", Exact, "null"),
]));
const SCALE: Shape = Record(&[
    ("min_instances", Exact, "0"),
    ("max_instances", Exact, "-1"),
    ("default_instances", Exact, "1"),
]);
const RELATIONSHIP: Shape = Record(&[
    ("type", Exact, "null"),
    ("type_hierarchy", Exact, "null"),
    ("target_id", Exact, "null"),
    ("properties", Exact, "{}"),
    ("source_operations", OPERATIONS, "{}"),
    ("target_operations", OPERATIONS, "{}"),
    ("instance_count", Exact, "null"),
]);
const NODE: Shape = Record(&[
    ("type", Exact, "null"),
    ("type_hierarchy", Exact, "null"),
    ("properties", Exact, "{}"),
    ("operations", OPERATIONS, "{}"),
    ("relationships", ListOf(&RELATIONSHIP), "[]"),
    ("capabilities", Record(&[("scalable", Record(&[("properties", SCALE, "{}")]), "{}")]), "{}"),
    ("instance_count", Exact, "null"),
]);
const PARAMETER: Shape = Record(&[
    ("default", Exact, "null"),
    ("type", Exact, "null"),
    ("item_type", Exact, "null"),
    ("description", Exact, "null"),
    ("constraints", Exact, "[]"),
    ("required", Exact, UNCHECKED),
]);
const WORKFLOW: Shape = Record(&[
    ("mapping", Exact, "null"),
    ("parameters", MapOf(&PARAMETER), "{}"),
    ("is_cascading", Exact, "false"),
    ("availability_rules", Exact, UNCHECKED),
]);
const VALUES: Shape = MapOf(&Record(&[("value", Exact, "null"), ("description", Exact, "null")]));
const LABELS: Shape = MapOf(&Record(&[("values", Exact, "[]")]));
const SCALING_GROUP: Shape =
    Record(&[("members", Unordered, "[]"), ("properties", SCALE, "{}"), ("instance_count", Exact, "null")]);
const SETTINGS: Shape = Record(&[
    ("display_name", Exact, "null"),
    ("id_template", Exact, "null"),
    ("default_groups", Exact, "[]"),
    ("default_schedules", Exact, "{}"),
]);
const PLAN: Shape = Record(&[
    ("description", Exact, "null"),
    ("inputs", Exact, "{}"),
    ("nodes", ById(&NODE), "[]"),
    ("outputs", VALUES, "{}"),
    ("capabilities", VALUES, "{}"),
    ("workflows", MapOf(&WORKFLOW), "{}"),
    ("groups", MapOf(&Record(&[("members", Unordered, "[]")])), "{}"),
    ("scaling_groups", MapOf(&SCALING_GROUP), "{}"),
    ("labels", LABELS, "{}"),
    ("blueprint_labels", LABELS, "{}"),
    ("resource_tags", Exact, "{}"),
    ("deployment_settings", SETTINGS, "{}"),
]);

/// A line for each difference.
pub fn plans(want: &Json, got: &Json) -> Vec<String> {
    differences(PLAN, want, got, "plan")
}

fn differences(shape: Shape, want: &Json, got: &Json, path: &str) -> Vec<String> {
    let is_same = match (shape, want, got) {
        (Exact, Json::Object(_), _) => return differences(MapOf(&Exact), want, got, path),
        (Exact, Json::Array(_), _) => return differences(ListOf(&Exact), want, got, path),
        (Exact, Json::Number(want), Json::Number(got)) if want.is_f64() && got.is_f64() => {
            want.as_f64() == got.as_f64()
        }
        (Seconds, Json::Number(want), Json::Number(got)) => want.as_f64() == got.as_f64(),
        (Exact | Seconds, ..) => want == got,
        (Unordered, Json::Array(want), Json::Array(got)) => {
            want.len() == got.len() && want.iter().all(|item| got.contains(item))
        }
        (ById(item), Json::Array(want), Json::Array(got)) if want.len() == got.len() => {
            let by_id = |items: &[Json]| {
                items.iter().map(|item| (item["id"].as_str().unwrap(), item.clone())).collect()
            };
            return differences(MapOf(item), &by_id(want), &by_id(got), path);
        }
        (ListOf(item), Json::Array(want), Json::Array(got)) if want.len() == got.len() => {
            let pairs = want.iter().zip(got).enumerate();
            return pairs
                .flat_map(|(at, (want, got))| differences(*item, want, got, &format!("{path}[{at}]")))
                .collect();
        }
        (MapOf(item), Json::Object(want), Json::Object(got)) => {
            let wanted =
                want.iter().filter(|(key, _)| *key != OPEN).flat_map(|(key, want)| match got.get(key) {
                    Some(got) => differences(*item, want, got, &format!("{path}.{key}")),
                    None => vec![format!("{path}.{key}: missing")],
                });
            let extra = got.keys().filter(|key| !want.contains_key(OPEN) && !want.contains_key(*key));
            return wanted.chain(extra.map(|key| format!("{path}.{key}: not expected"))).collect();
        }
        (Record(fields), Json::Object(want), Json::Object(got)) => {
            let is_open = want.contains_key(OPEN);
            let checked = fields
                .iter()
                .filter(|(key, _, absent)| want.contains_key(*key) || (*absent != UNCHECKED && !is_open));
            let field = |(key, shape, absent): &(&str, Shape, &str)| {
                let absent = serde_json::from_str(absent).unwrap_or(json!(null));
                let got = got.get(*key).filter(|got| !got.is_null()).unwrap_or(&absent);
                differences(*shape, want.get(*key).unwrap_or(&absent), got, &format!("{path}.{key}"))
            };
            return checked.flat_map(field).collect();
        }
        _ => false,
    };
    if is_same { Vec::new() } else { vec![format!("{path}: expected {want}, got {got}")] }
}
