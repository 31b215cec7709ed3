//! Blueprints.

use serde_json::{Value as Json, json};

use super::{labels_text, owned, time};
use crate::store::StoredBlueprint;

/// A blueprint is stored only once it has passed its checks, and never changes after.
pub fn row(StoredBlueprint { id, details, created_at, .. }: &StoredBlueprint) -> Json {
    let row = json!({
        "id": id,
        "description": details.description,
        "main_file_name": details.main_file,
        "created_at": time(*created_at),
        "updated_at": time(*created_at),
        "state": "uploaded",
        "error": null,
        "labels": labels_text(&details.labels),
    });
    owned(row, &details.visibility, &details.created_by)
}
