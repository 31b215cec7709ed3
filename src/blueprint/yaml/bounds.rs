//! Measures a document from its events, without building it, against the limits on nesting and aliases.

use std::collections::HashMap;

use libyaml_safer::EventData;

use crate::blueprint::size::{DEEPEST, MOST_COPIED, Size};
use crate::model::{Error, Result, Span};

/// Copies up to this weight take too little time and memory to be worth putting off.
const CHEAPLY_COPIED: usize = 50_000;

#[derive(Default)]
pub struct Bounds {
    /// The lists and maps that have started but not ended, each with its anchor.
    open: Vec<(Option<String>, Size)>,
    anchors: HashMap<String, Size>,
    copied: usize,
    copied_before: usize,
}

impl Bounds {
    /// For a file that follows others, whose aliases have `copied` so much already.
    pub fn after_copying(copied: usize) -> Self {
        Self { copied, copied_before: copied, ..Self::default() }
    }

    pub fn copied(&self) -> usize {
        self.copied
    }

    pub fn count(&mut self, event: &EventData, span: &Span) -> Result<()> {
        match event {
            EventData::Scalar { anchor, value, .. } => {
                self.add(anchor.clone(), Size::of_text(value));
            }
            EventData::SequenceStart { anchor, .. } | EventData::MappingStart { anchor, .. } => {
                self.open.push((anchor.clone(), Size { weight: 1, depth: 1 }));
                self.check_depth(0, span)?;
            }
            EventData::SequenceEnd | EventData::MappingEnd => {
                if let Some((anchor, size)) = self.open.pop() {
                    self.add(anchor, size);
                }
            }
            EventData::Alias { anchor } => {
                if let Some(size) = self.anchors.get(anchor).copied() {
                    self.check_depth(size.depth, span)?;
                    self.copied += size.weight;
                    self.add(None, size);
                }
            }
            _ => {}
        }
        if self.copied > MOST_COPIED {
            return Err(Error::new(format!("aliases expand to more than {MOST_COPIED} values"))
                .at(Some(span), "the limit is passed here")
                .help("look for an anchor that repeats other aliases many times over"));
        }
        Ok(())
    }

    pub fn copies_much(&self) -> bool {
        self.copied - self.copied_before > CHEAPLY_COPIED
    }

    fn add(&mut self, anchor: Option<String>, size: Size) {
        if let Some(name) = anchor {
            // An anchor keeps a copy of its value.
            self.copied += size.weight;
            self.anchors.insert(name, size);
        }
        if let Some((_, parent)) = self.open.last_mut() {
            parent.weight += size.weight;
            parent.depth = parent.depth.max(size.depth + 1);
        }
    }

    fn check_depth(&self, added: usize, span: &Span) -> Result<()> {
        if self.open.len() + added > DEEPEST {
            return Err(Error::new(format!("lists and maps are nested more than {DEEPEST} deep"))
                .at(Some(span), "the limit is passed here")
                .help("look for brackets that are never closed, or flatten the value"));
        }
        Ok(())
    }
}
