//! Bounds on values. Aliases, defaults and functions all copy, so a few lines could otherwise fill
//! the memory or the stack.

use crate::model::{Data, Value};

/// Low enough that a stored topology stays within the nesting that `serde_json` reads back.
pub const DEEPEST: usize = 100;
/// The total weight that one file's aliases, or one evaluation's functions, may copy.
pub const MOST_COPIED: usize = 4_000_000;
/// A text weighs as much as the values that would fill the same memory.
const BYTES_PER_UNIT: usize = 64;

#[derive(Clone, Copy)]
pub struct Size {
    /// About one for each value and key, and more for a long text.
    pub weight: usize,
    /// Levels of lists and maps.
    pub depth: usize,
}

impl Size {
    pub fn of_text(text: &str) -> Self {
        Self { weight: 1 + text.len() / BYTES_PER_UNIT, depth: 0 }
    }

    pub fn of(value: &Value) -> Self {
        let weigh = |name| Self::of_text(name).weight;
        let own = match &value.data {
            Data::Text(text) => Self::of_text(text),
            Data::List(_) => Self { weight: 1, depth: 1 },
            Data::Map(map) => Self { weight: 2 + map.names().map(weigh).sum::<usize>(), depth: 1 },
            _ => Self { weight: 1, depth: 0 },
        };
        value.children().map(Self::of).fold(own, |all, child| Self {
            weight: all.weight + child.weight,
            depth: all.depth.max(child.depth + 1),
        })
    }
}
