//! Reads a request, and holds it to what its route declares, so that nothing in it is ignored.

use serde_json::Value as Json;

use super::listing;
use crate::manager::{Arguments, Given, Start};
use crate::model::suggestion;
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::{Field, Fields, Route, Shape};
use crate::workflow::ALLOW_PROTECTED;

/// Any route that gives objects takes these.
pub const SHAPING: Fields = Fields("_include, _reveal:boolean");

/// Returns the body, if the route takes an object.
pub fn check(call: &Call) -> Answer<Json> {
    let declared: Vec<Field> = parameters(&call.route).collect();
    let given = call.query.iter().map(|(name, _)| name.as_str());
    check_names("parameter", given, &declared)?;

    let Shape::Object(fields) = call.route.body else { return Ok(Json::Null) };
    let body = if call.body.is_empty() { b"{}" } else { &call.body[..] };
    let object: serde_json::Map<String, Json> = serde_json::from_slice(body)
        .map_err(|cause| Failure::bad_request(format!("the body must be a JSON object: {cause}")))?;
    check_object(&object, fields)?;
    Ok(Json::Object(object))
}

/// For the body, and for an object that a handler finds inside it.
pub fn check_object(object: &serde_json::Map<String, Json>, fields: Fields) -> Answer<()> {
    let (declared, given) =
        (fields.iter().collect::<Vec<_>>(), object.iter().filter(|(_, value)| !value.is_null()));
    check_names("key", given.clone().map(|(name, _)| name.as_str()), &declared)?;
    for (name, value) in given {
        if let Some(field) = declared.iter().find(|field| field.name == name && !fits(field.kind, value)) {
            return Err(Failure::bad_request(format!("`{name}` must be of the type {}", field.kind)));
        }
    }
    Ok(())
}

/// All that the route takes in its query. A list can be filtered by each key of its items.
pub fn parameters(route: &Route) -> impl Iterator<Item = Field> {
    let none = Fields::default();
    let (shaping, paging, filters) = match route.reply {
        Shape::List(keys) => (SHAPING, listing::PAGING, keys),
        Shape::Object(_) => (SHAPING, none, none),
        Shape::Nothing | Shape::Bytes(_) => (none, none, none),
    };
    let own = route.query;
    let filters = filters
        .iter()
        .filter(move |key| !own.has(key.name) && !matches!(key.kind, "object" | "array" | "any"));
    let common = shaping.iter().chain(paging.iter()).filter(move |field| !own.has(field.name));
    own.iter().chain(common).chain(filters)
}

/// Each value of a parameter that may repeat.
pub fn values<'a>(call: &'a Call, name: &'a str) -> impl Iterator<Item = &'a str> {
    call.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// A key of the body that is a list of texts.
pub fn texts(call: &Call, name: &str) -> Answer<Vec<String>> {
    let read = |item: &Json| {
        item.as_str()
            .map(str::to_owned)
            .ok_or_else(|| Failure::bad_request(format!("each of `{name}` must be text")))
    };
    call.json[name].as_array().into_iter().flatten().map(read).collect()
}

/// Inputs or parameters. `cfy` sends `k=v` as text, so text is read as the declared type.
pub fn arguments(given: &Json) -> Arguments {
    let argument = |(name, value): (&String, &Json)| match value {
        Json::String(text) => (name.as_str().into(), Given::Text(text.clone())),
        other => (name.as_str().into(), Given::Typed(other.clone().into())),
    };
    given.as_object().into_iter().flatten().map(argument).collect()
}

/// For a change that is no workflow.
pub fn start(call: &Call) -> Answer<Start> {
    let allowance = call.flag(ALLOW_PROTECTED)?.then(|| (ALLOW_PROTECTED.into(), Given::Typed(true.into())));
    Ok(Start {
        parameters: allowance.into_iter().collect(),
        force: call.flag("force")?,
        rollback_on_failure: call.flag("rollback_on_failure")?,
        ..Start::default()
    })
}

fn check_names<'a>(
    noun: &str,
    mut given: impl Iterator<Item = &'a str> + Clone,
    declared: &[Field],
) -> Answer<()> {
    if let Some(missing) =
        declared.iter().find(|field| field.is_required && !given.clone().any(|name| name == field.name))
    {
        return Err(Failure::bad_request(format!("the {noun} `{}` is required", missing.name)));
    }
    let Some(stranger) = given.find(|name| !declared.iter().any(|field| field.name == *name)) else {
        return Ok(());
    };
    let help = suggestion(stranger, declared.iter().map(|field| field.name), &format!("{noun}s"));
    Err(Failure::bad_request(format!("the {noun} `{stranger}` is not supported here\nhelp: {help}")))
}

/// A boolean or a number may come as text, which is checked when it is read.
fn fits(kind: &str, value: &Json) -> bool {
    match kind {
        "string" => value.is_string(),
        "boolean" => value.is_boolean() || value.is_string(),
        "integer" => value.is_number() || value.is_string(),
        "object" => value.is_object(),
        "array" => value.is_array(),
        _ => true,
    }
}
