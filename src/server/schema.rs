//! Derives from an `api` struct its JSON Schema, and the fields that a request is held to.

use std::sync::Arc;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value as Json;

/// The form of a query, a body or an answer. The default has no fields.
#[derive(Clone, Default)]
pub struct Schema {
    pub json: Arc<Json>,
    pub fields: Arc<[Field]>,
}

/// One key of an object, or one parameter.
pub struct Field {
    pub name: String,
    /// A JSON type, or `any`.
    pub kind: String,
    pub is_required: bool,
    pub schema: Schema,
}

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|own| (own.inline_subschemas, own.meta_schema) = (true, None));
        Self::new(settings.into_generator().into_root_schema_for::<T>().to_value())
    }

    fn new(json: Json) -> Self {
        let field = |(name, own): (&String, &Json)| Field {
            name: name.clone(),
            // An optional one has `null` as a second type.
            kind: own["type"].as_str().or(own["type"][0].as_str()).unwrap_or("any").to_owned(),
            is_required: json["required"].as_array().is_some_and(|names| names.iter().any(|own| own == name)),
            schema: Self::new(own.clone()),
        };
        let fields = json["properties"].as_object().into_iter().flatten().map(field).collect();
        Self { fields, json: json.into() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }
}
