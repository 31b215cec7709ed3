//! The declarations in a `.tf.json` or `.tofu.json` file.

use serde_json::Value as Json;

use super::{Declared, InFile, KINDS, literal};
use crate::model::{Error, Result};

const COMMENT: &str = "//";

pub(super) fn blocks(file: &str, text: &str) -> Result<InFile> {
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
    let settings = || objects(&document).filter_map(|top| top.get("terraform")).flat_map(objects);
    let backend = settings().flatten().find_map(|(name, body)| match name.as_str() {
        "cloud" => Some(name),
        "backend" => objects(body).flat_map(|kinds| kinds.keys()).find(|kind| *kind != COMMENT),
        _ => None,
    });
    let encrypts = settings().any(|settings| settings.contains_key("encryption"));
    let imports = objects(&document).filter_map(|top| top.get("import")).flat_map(objects);
    let imports = imports.filter_map(|import| Some(import.get("to")?.as_str()?.to_owned())).collect();
    let removed = objects(&document).filter_map(|top| top.get("removed")).flat_map(objects);
    let forgets = removed.filter(|removed| {
        removed
            .get("lifecycle")
            .into_iter()
            .flat_map(objects)
            .any(|rules| rules.get("destroy") == Some(&false.into()))
    });
    let forgets = forgets.filter_map(|removed| Some(removed.get("from")?.as_str()?.to_owned())).collect();
    Ok(InFile { blocks, backend: backend.cloned(), encrypts, imports, forgets })
}

/// At each level there may be one object or a list of them.
fn objects(level: &Json) -> impl Iterator<Item = &serde_json::Map<String, Json>> {
    level.as_array().map_or(std::slice::from_ref(level), Vec::as_slice).iter().filter_map(Json::as_object)
}
