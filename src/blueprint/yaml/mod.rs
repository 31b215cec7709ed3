//! Reads YAML 1.1 as PyYAML does, since that is how Cloudify reads blueprints and inputs.
//!
//! Every key and value gets its span. Aliases and merge keys are expanded, within fixed bounds.

mod decode;
mod events;
mod scalar;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use crate::model::{Result, SourceFile, Value};

/// One YAML document; an empty one is null. `name` is what errors call the file.
pub fn read_yaml(name: &str, bytes: &[u8]) -> Result<Value> {
    let file = Arc::new(SourceFile { name: name.to_owned(), text: decode::to_text(name, bytes)? });
    decode::check_characters(&file)?;
    let mut tree = tree::Tree::default();
    events::for_each(&file, |event, span| tree.take(event, span))?;
    Ok(tree.finish())
}
