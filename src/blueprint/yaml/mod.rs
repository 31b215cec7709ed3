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

use super::size::MOST_COPIED;
use crate::model::{Error, Result, SourceFile, Value};
use bounds::Bounds;

const MOST_MEGABYTES: usize = 32;

/// Reads the files of one blueprint, which share the limits on size and aliases.
#[derive(Default)]
pub struct YamlFiles {
    bytes: usize,
    copied: usize,
}

impl YamlFiles {
    /// One YAML document; an empty one is null. `name` is what errors call the file.
    pub fn read(&mut self, name: &str, bytes: &[u8]) -> Result<Value> {
        self.bytes += bytes.len();
        if self.bytes > MOST_MEGABYTES * 1_000_000 {
            let message = format!(
                "with `{name}`, the blueprint's YAML is larger than the limit of {MOST_MEGABYTES} MB"
            );
            return Err(Error::new(message).help("keep bulky data in files that the modules read"));
        }
        let mut bounds = Bounds::after_copying(self.copied);
        let value = parse(&decode::to_file(name, bytes, false)?, &mut bounds);
        self.copied = bounds.copied();
        value
    }

    /// Whether every further file would be refused too.
    pub fn is_past_limit(&self) -> bool {
        self.bytes > MOST_MEGABYTES * 1_000_000 || self.copied > MOST_COPIED
    }
}

/// A document that stands alone.
pub fn read_yaml(name: &str, bytes: &[u8]) -> Result<Value> {
    YamlFiles::default().read(name, bytes)
}

/// Inputs, parameters or settings, in YAML or JSON. They may hold passwords, so errors quote little.
pub fn read_values(name: &str, bytes: &[u8]) -> Result<Value> {
    let file = decode::to_file(name, bytes, true)?;
    // YAML 1.1 misreads some JSON, such as `1e3` or an escaped emoji, so JSON has the last word.
    match (json::parse(&file.text), parse(&file, &mut Bounds::default())) {
        // The YAML reading knows where each value was written.
        (Some(json), Ok(yaml)) if json == yaml => Ok(yaml),
        (Some(json), Ok(yaml)) => Ok(json::placed_like(json, &yaml)),
        (Some(json), Err(_)) => Ok(json),
        (None, yaml) => yaml.and_then(near_miss::in_whole_document),
    }
}

fn parse(file: &Arc<SourceFile>, bounds: &mut Bounds) -> Result<Value> {
    decode::check_characters(file)?;
    near_miss::find_conflict_marker(file)?;
    let (mut tree, mut held_back) = (tree::Tree::default(), Vec::new());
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
