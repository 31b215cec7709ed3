//! Holds a request to what its route declares, so that nothing in it is ignored.

use std::sync::LazyLock;

use serde_json::Value as Json;

use crate::api::Object;
use crate::api::lists::{Paging, Shaping};
use crate::manager::{Arguments, Given, Start};
use crate::model::suggestion;
use crate::server::call::{Call, read_number};
use crate::server::reply::{Answer, Failure};
use crate::server::route::{Route, Shape};
use crate::server::schema::{Field, Schema};
use crate::text::cell;
use crate::workflow::ALLOW_PROTECTED;

pub static SHAPING: LazyLock<Schema> = LazyLock::new(Schema::of::<Shaping>);
pub static PAGING: LazyLock<Schema> = LazyLock::new(Schema::of::<Paging>);

/// Returns the query and the body, each as an object whose values have their declared types.
pub fn check(call: &Call) -> Answer<(Json, Json)> {
    let given = call.pairs.iter().map(|(name, _)| name.as_str());
    check_names("parameter", given, &parameters(&call.route).collect::<Vec<_>>())?;
    let mut query = Object::new();
    for field in declared(&call.route) {
        let mut values =
            call.pairs.iter().filter(|(name, _)| *name == field.name).map(|(_, text)| Json::from(&**text));
        let given = if field.kind == "array" { Some(values.collect()) } else { values.next_back() };
        query.extend(
            given.map(|given| typed(field, given)).transpose()?.map(|value| (field.name.clone(), value)),
        );
    }
    let Shape::Object(schema) = &call.route.body else { return Ok((query.into(), Json::Null)) };
    let body = if call.body.is_empty() { b"{}" } else { &call.body[..] };
    Ok((query.into(), read_object("the body", body, schema)?))
}

/// `what` is the name of `content` in an error.
pub fn read_object(what: &str, content: &[u8], schema: &Schema) -> Answer<Json> {
    let malformed = |cause| Failure::bad_request(format!("{what} must be a JSON object: {cause}"));
    check_object(serde_json::from_slice(content).map_err(malformed)?, schema)
}

/// A key that is null counts as left out.
fn check_object(mut object: Object, schema: &Schema) -> Answer<Json> {
    object.retain(|_, value| !value.is_null());
    let declared: Vec<_> = schema.fields.iter().map(|field| (field, field.is_required)).collect();
    check_names("key", object.keys().map(String::as_str), &declared)?;
    for field in schema.fields.iter() {
        if let Some(value) = object.get_mut(&field.name) {
            *value = typed(field, value.take())?;
        }
    }
    Ok(object.into())
}

/// `cfy` writes booleans and numbers as text, and a boolean in any case.
fn typed(Field { name, kind, schema, .. }: &Field, given: Json) -> Answer<Json> {
    let wrong = |wanted: &str| Failure::bad_request(format!("`{name}` must be {wanted}"));
    match (kind.as_str(), given) {
        ("boolean", Json::String(text)) => {
            text.to_lowercase().parse().map(Json::Bool).map_err(|_| wrong("true or false"))
        }
        ("integer", given @ (Json::String(_) | Json::Number(_))) if schema.json["format"] == "uint32" => {
            read_number::<u32>(name, &cell(&given)).map(Json::from)
        }
        ("integer", given @ (Json::String(_) | Json::Number(_))) => {
            read_number::<usize>(name, &cell(&given)).map(Json::from)
        }
        ("array", Json::Array(items))
            if schema.json["items"]["type"] == "string" && !items.iter().all(Json::is_string) =>
        {
            Err(wrong("a list of strings"))
        }
        ("object", Json::Object(object)) if !schema.fields.is_empty() => check_object(object, schema),
        ("any", given)
        | ("string", given @ Json::String(_))
        | ("boolean", given @ Json::Bool(_))
        | ("array", given @ Json::Array(_))
        | ("object", given @ Json::Object(_)) => Ok(given),
        _ => Err(wrong(&format!("of the type {kind}"))),
    }
}

/// All that the route takes in its query, and whether each is required. A list can be filtered by each plain key of its items.
pub fn parameters(route: &Route) -> impl Iterator<Item = (&Field, bool)> {
    let keys = if let Shape::List(item, _) = &route.reply { &item.fields[..] } else { &[] };
    let filters = keys
        .iter()
        .filter(|key| !route.query.has(&key.name) && !matches!(&*key.kind, "object" | "array" | "any"));
    declared(route).map(|field| (field, field.is_required)).chain(filters.map(|key| (key, false)))
}

fn declared(route: &Route) -> impl Iterator<Item = &Field> {
    let (shaping, paging): (&[Field], &[Field]) = match route.reply {
        Shape::List(..) => (&SHAPING.fields, &PAGING.fields),
        Shape::Object(_) => (&SHAPING.fields, &[]),
        Shape::Nothing | Shape::Bytes(_) => (&[], &[]),
    };
    route
        .query
        .fields
        .iter()
        .chain(shaping.iter().chain(paging).filter(|field| !route.query.has(&field.name)))
}

/// Inputs or parameters. `cfy` sends `k=v` as text, so text is read as the declared type.
pub fn arguments(given: Object) -> Arguments {
    let argument = |(name, value): (String, Json)| match value {
        Json::String(text) => (name.as_str().into(), Given::Text(text)),
        other => (name.as_str().into(), Given::Typed(other.into())),
    };
    given.into_iter().map(argument).collect()
}

/// How a change that is no workflow is started.
pub fn start(force: bool, allow_protected: bool, rollback_on_failure: bool) -> Start {
    let allowance = allow_protected.then(|| (ALLOW_PROTECTED.into(), Given::Typed(true.into())));
    Start { parameters: allowance.into_iter().collect(), force, rollback_on_failure, ..Start::default() }
}

fn check_names<'a>(
    noun: &str,
    mut given: impl Iterator<Item = &'a str> + Clone,
    declared: &[(&Field, bool)],
) -> Answer<()> {
    let is_missing = |(field, is_required): &&(&Field, bool)| {
        *is_required && !given.clone().any(|name| name == field.name)
    };
    if let Some((missing, _)) = declared.iter().find(is_missing) {
        return Err(Failure::bad_request(format!("the {noun} `{}` is required", missing.name)));
    }
    let names = declared.iter().map(|(field, _)| field.name.as_str());
    let Some(stranger) = given.find(|name| !names.clone().any(|own| own == *name)) else { return Ok(()) };
    let help = suggestion(stranger, names, &format!("{noun}s"));
    Err(Failure::bad_request(format!("the {noun} `{stranger}` is not supported here\nhelp: {help}")))
}
