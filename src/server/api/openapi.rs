//! The OpenAPI document, made from the table of routes.

use serde_json::{Map, Value as Json, json};

use super::{FAILURE, request};
use crate::server::call::Call;
use crate::server::reply::{self, Answer};
use crate::server::route::{Access, Door, Field, Fields, Route, Shape};

pub fn document(call: &Call) -> Answer {
    let mut paths = json!({});
    for route in call.server.routes.iter().filter(|route| route.door == Door::Api) {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    let pagination = object(Fields("total:integer!, size:integer!, offset:integer!"));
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
            "schemas": {"Metadata": {"type": "object", "properties": {"pagination": pagination}}},
            "responses": {"Failure": with_content("Why it has failed", Shape::Object(Fields(FAILURE)))},
        },
    }))
}

fn operation(route: &Route) -> Json {
    let segments = route.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let segments = segments
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let query = request::parameters(route).map(|Field { name, kind, is_required }| {
        json!({"name": name, "in": "query", "required": is_required, "schema": {"type": kind}})
    });
    let mut operation = json!({
        "summary": route.summary,
        "parameters": segments.chain(query).collect::<Json>(),
        "responses": {
            route.status.as_str(): with_content("Done", route.reply),
            "default": {"$ref": "#/components/responses/Failure"},
        },
    });
    match route.access {
        Access::AtLeast(role) => operation["x-role"] = role.name().into(),
        Access::Open | Access::Signed => operation["security"] = json!([]),
    }
    if !matches!(route.body, Shape::Nothing) {
        operation["requestBody"] =
            with_content(&format!("At most {} MiB", route.largest_body >> 20), route.body);
    }
    operation
}

fn with_content(description: &str, shape: Shape) -> Json {
    let content = match shape {
        Shape::Nothing => return json!({"description": description}),
        Shape::Bytes(media_type) => json!({media_type: {}}),
        Shape::Object(fields) => json!({"application/json": {"schema": object(fields)}}),
        Shape::List(fields) => {
            let items = json!({"type": "array", "items": object(fields)});
            let properties = json!({"items": items, "metadata": {"$ref": "#/components/schemas/Metadata"}});
            json!({"application/json": {"schema": {"type": "object", "properties": properties}}})
        }
    };
    json!({"description": description, "content": content})
}

fn object(fields: Fields) -> Json {
    let property = |field: Field| {
        let schema = match field {
            Field { kind: "any", .. } => json!({}),
            Field { kind, is_required: true, .. } => json!({"type": kind}),
            Field { kind, .. } => json!({"type": [kind, "null"]}),
        };
        (field.name.to_owned(), schema)
    };
    let mut schema =
        json!({"type": "object", "properties": fields.iter().map(property).collect::<Map<_, _>>()});
    let required: Vec<&str> =
        fields.iter().filter(|field| field.is_required).map(|field| field.name).collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}
