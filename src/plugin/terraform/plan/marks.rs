//! Turns the marks that stand beside a plan's values into marks on them.

use crate::model::{Context, Data, Map, Result, Secrets, Value, from_deep_json};
use crate::plugin::terraform::state::mark_by_name;

pub const MARKED_SIDES: [(&str, &str); 4] = [
    ("before", "before_sensitive"),
    ("after", "after_sensitive"),
    ("values", "sensitive_values"),
    ("config_values", "config_sensitive"),
];

/// Reads the whole JSON form of a plan. `secrets` learns what it calls sensitive, the variables in `also_sensitive`,
/// and the outputs that are stored as secrets.
pub fn marked_document(
    json: &[u8],
    also_sensitive: Vec<String>,
    output_secrets: &Map,
    secrets: &mut Secrets,
) -> Result<Value> {
    let document: serde_json::Value = from_deep_json(json).context(|| "cannot read the plan")?;
    let declared = document["configuration"]["root_module"]["variables"].as_object().into_iter().flatten();
    let sensitive: Vec<String> = declared
        .filter(|(_, variable)| variable["sensitive"] == true)
        .map(|(name, _)| name.clone())
        .chain(also_sensitive)
        .collect();
    let mut document = Value::from(document);
    let variables = sensitive.iter().map(|name| ["variables", name, "value"]);
    let outputs = output_secrets
        .names()
        .flat_map(|name| ["before", "after"].map(|side| ["output_changes", name, side]));
    for path in variables.chain(outputs) {
        let value = path.iter().try_fold(&mut document, |at, key| at.get_mut(key));
        value.into_iter().for_each(|value| value.secret = !value.is_null());
    }
    mark_everywhere(&mut document, "");
    secrets.learn(&document.secret_parts().into());
    document.children_mut().for_each(|part| secrets.mark(part));
    Ok(document)
}

fn mark_everywhere(value: &mut Value, resource_type: &str) {
    let own_type = value.get("type").and_then(Value::as_str).map(str::to_owned);
    let resource_type = own_type.as_deref().unwrap_or(resource_type);
    mark_sides(value, resource_type);
    if value.get("sensitive").and_then(Value::as_bool) == Some(true) {
        // The references of an expression are addresses, and no secret.
        for path in [&["value"][..], &["default"], &["expression", "constant_value"]] {
            let part = path.iter().try_fold(&mut *value, |at, key| at.get_mut(key));
            part.into_iter().for_each(|part| part.secret = !part.is_null());
        }
    }
    value.children_mut().for_each(|child| mark_everywhere(child, resource_type));
}

/// For a change, a resource of a state, or the invocation of an action.
pub fn mark_sides(holder: &mut Value, resource_type: &str) {
    for (side, marks) in MARKED_SIDES {
        if holder.get(side).is_some() {
            let marks = holder.get(marks).cloned().unwrap_or_default();
            holder.get_mut(side).into_iter().for_each(|values| {
                mark_like(values, &marks);
                mark_by_name(values, resource_type);
            });
        }
    }
}

/// `marks` has the shape of `value`, with `true` where that is sensitive.
fn mark_like(value: &mut Value, marks: &Value) {
    match &marks.data {
        Data::Bool(true) => value.secret = !value.is_null(),
        Data::List(marks) => value.children_mut().zip(marks).for_each(|(item, marks)| mark_like(item, marks)),
        Data::Map(marks) => {
            for (key, marks) in marks.iter() {
                value.get_mut(&key.text).into_iter().for_each(|entry| mark_like(entry, marks));
            }
        }
        _ => {}
    }
}

/// As `mark_like`, but the engine leaves an unknown entry out of its map.
pub fn fill_unknown(value: &mut Value, marks: &Value) {
    match (&marks.data, &mut value.data) {
        (Data::Bool(true), _) => *value = Value::unknown(),
        (Data::List(marks), Data::List(items)) => {
            items.iter_mut().zip(marks).for_each(|(item, marks)| fill_unknown(item, marks));
        }
        (Data::Map(marks), Data::Map(entries)) => {
            for (key, marks) in marks.iter() {
                match entries.get_mut(&key.text) {
                    Some(entry) => fill_unknown(entry, marks),
                    None if marks.as_bool() == Some(true) => entries.insert(key.clone(), Value::unknown()),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
