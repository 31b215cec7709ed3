//! Reads JSON that may be nested deeper than `serde_json` allows, though not deep enough to fill the stack.

use serde::de::{DeserializeOwned, Error as _};

/// A state gives each output's type, which takes two levels for each level of the value.
const DEEPEST: usize = 256;
/// For a thread that handles values: as much as a main thread has, so that the deepest works there too.
pub const STACK: usize = 8 << 20;

pub fn from_deep_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    if depth(json) > DEEPEST {
        return Err(serde_json::Error::custom(format!("its JSON is nested more than {DEEPEST} deep")));
    }
    let mut reader = serde_json::Deserializer::from_slice(json);
    reader.disable_recursion_limit();
    let value = T::deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

fn depth(json: &[u8]) -> usize {
    let (mut open, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => open += 1,
            b']' | b'}' if !in_string => open = open.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(open);
    }
    deepest
}
