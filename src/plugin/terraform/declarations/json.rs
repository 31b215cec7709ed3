//! The declarations in a `.tf.json` or `.tofu.json` file.

use serde_json::Value as Json;

use super::{Block, Declared, KINDS, literal};
use crate::model::{Error, Result};

const COMMENT: &str = "//";

pub fn blocks(file: &str, text: &str) -> Result<Vec<Block>> {
    let document: Json = serde_json::from_str(text).map_err(|error| {
        Error::new(format!("{file}: {error}")).help("correct the module; `terraform validate` says more")
    })?;
    let mut blocks = Vec::new();
    for kind in KINDS {
        let groups = objects(&document).filter_map(|top| top.get(kind)).flat_map(objects);
        for (label, bodies) in groups.flatten().filter(|(label, _)| *label != COMMENT) {
            for body in objects(bodies) {
                let type_text = body.get("type").and_then(Json::as_str).map(str::to_owned);
                let declared =
                    Declared::new(type_text, |name| Some(literal::of_json(body.get(name)?).into()));
                blocks.push((kind, label.clone(), declared));
            }
        }
    }
    Ok(blocks)
}

/// At each level there may be one object or a list of them.
fn objects(level: &Json) -> impl Iterator<Item = &serde_json::Map<String, Json>> {
    level.as_array().map_or(std::slice::from_ref(level), Vec::as_slice).iter().filter_map(Json::as_object)
}
