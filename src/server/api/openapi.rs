//! The OpenAPI document, derived from the table of routes and the `api` structs that they take and give.

use serde_json::{Value as Json, json};

use super::request;
use crate::api::server::Failure;
use crate::model::remote::API_PREFIX;
use crate::server::call::Call;
use crate::server::reply::{self, Answer};
use crate::server::route::{Access, Door, Route, Shape};
use crate::server::schema::{Field, Schema};

pub fn document(call: &Call) -> Answer {
    let mut paths = json!({});
    for route in call.server.routes.iter().filter(|route| route.door == Door::Api) {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    reply::json(&json!({
        "openapi": "3.1.0",
        "info": {
            "title": "kedge",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Cloudify's REST API v3.1, with routes for plans, drift and history. `x-role` is the least role that a route needs.",
        },
        "servers": [{"url": call.server.public_url.as_ref().map_or("/".to_owned(), ToString::to_string)}],
        "security": [{"bearer": []}, {"basic": []}, {"header": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "basic": {"type": "http", "scheme": "basic"},
                "header": {"type": "apiKey", "in": "header", "name": "Authentication-Token"},
            },
            "responses": {"Failure": with_content("Why it has failed", &Shape::Object(Schema::of::<Failure>()))},
        },
    }))
}

fn operation(route: &Route) -> Json {
    let segments = route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let segments = segments
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let query = request::parameters(route).map(|(Field { name, schema, .. }, is_required)| {
        json!({"name": name, "in": "query", "required": is_required, "schema": &*schema.json})
    });
    let words = route.path.trim_start_matches(API_PREFIX).split(|c: char| !c.is_ascii_alphanumeric());
    let words = [route.method.as_str()].into_iter().chain(words).filter(|word| !word.is_empty());
    let mut done = with_content("Done", &route.reply);
    // With `_include`, an answer may lack any of its keys.
    for place in ["", "/properties/items/items"] {
        let schema = done.pointer_mut(&format!("/content/application~1json/schema{place}"));
        schema.and_then(Json::as_object_mut).map(|schema| schema.remove("required"));
    }
    let mut operation = json!({
        "operationId": words.collect::<Vec<_>>().join("_").to_lowercase(),
        "summary": route.summary,
        "parameters": segments.chain(query).collect::<Json>(),
        "responses": {
            route.status.as_str(): done,
            "default": {"$ref": "#/components/responses/Failure"},
        },
    });
    match route.access {
        Access::AtLeast(role) => operation["x-role"] = role.name().into(),
        Access::Open | Access::Signed => operation["security"] = json!([]),
    }
    if !matches!(route.body, Shape::Nothing) {
        operation["requestBody"] =
            with_content(&format!("At most {} MiB", route.largest_body >> 20), &route.body);
    }
    operation
}

fn with_content(description: &str, shape: &Shape) -> Json {
    let content = match shape {
        Shape::Nothing => return json!({"description": description}),
        Shape::Bytes(media_type) => json!({*media_type: {}}),
        Shape::Object(schema) | Shape::List(_, schema) => {
            json!({"application/json": {"schema": &*schema.json}})
        }
    };
    json!({"description": description, "content": content})
}
