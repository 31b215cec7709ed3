//! Reads YAML 1.1 as PyYAML does, since that is how Cloudify reads blueprints and inputs.
//!
//! Every key and value gets its span. Aliases and merge keys are expanded, within fixed bounds.

mod bounds;
mod decode;
mod events;
mod json;
mod near_miss;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use crate::model::{Result, SourceFile, Value};

/// One YAML document; an empty one is null. `name` is what errors call the file.
pub fn read_yaml(name: &str, bytes: &[u8]) -> Result<Value> {
    parse(&decode::to_file(name, bytes, false)?)
}

/// Inputs, parameters or settings, in YAML or JSON. They may hold passwords, so errors quote little.
pub fn read_values(name: &str, bytes: &[u8]) -> Result<Value> {
    let file = decode::to_file(name, bytes, true)?;
    // YAML 1.1 misreads some JSON, such as `1e3` or an escaped emoji, so JSON has the last word.
    match (json::parse(&file.text), parse(&file)) {
        // The YAML reading knows where each value was written.
        (Some(json), Ok(yaml)) if json == yaml => Ok(yaml),
        (Some(json), Ok(yaml)) => Ok(json::placed_like(json, &yaml)),
        (Some(json), Err(_)) => Ok(json),
        (None, yaml) => yaml.and_then(near_miss::in_whole_document),
    }
}

fn parse(file: &Arc<SourceFile>) -> Result<Value> {
    decode::check_characters(file)?;
    near_miss::find_conflict_marker(file)?;
    let (mut bounds, mut tree) = (bounds::Bounds::default(), tree::Tree::default());
    let mut held_back = Vec::new();
    events::for_each(file, |event, span| {
        bounds.count(&event, &span)?;
        // Copying in bulk waits until the whole file is known to be within bounds.
        if bounds.copies_much() {
            held_back.push((event, span));
            return Ok(());
        }
        tree.take(event, span)
    })?;
    held_back.into_iter().try_for_each(|(event, span)| tree.take(event, span))?;
    Ok(tree.finish())
}
