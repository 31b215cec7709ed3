//! Reads a file of values as JSON, for the cases where YAML 1.1 would give it another meaning.

use crate::blueprint::size::{DEEPEST, Size};
use crate::model::{Data, Value};

/// `None` if `text` is not JSON within the limit on nesting; the YAML reader can then say why.
pub fn parse(text: &str) -> Option<Value> {
    let json = match serde_json::from_str::<serde_json::Value>(text) {
        Err(error) if error.to_string().starts_with("trailing comma") => {
            serde_json::from_str(&without_trailing_commas(text))
        }
        read => read,
    };
    json.ok().map(Value::from).filter(|value| Size::of(value).depth <= DEEPEST)
}

/// YAML allows these commas, so one left behind must not change what the other values mean.
fn without_trailing_commas(text: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |&(at, character): &(usize, char)| {
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        in_string || character != ',' || !text[at + 1..].trim_start().starts_with([']', '}'])
    };
    text.char_indices().filter(keep).map(|(_, character)| character).collect()
}

/// `json` with the positions of `yaml`, another reading of the same text.
pub fn placed_like(json: Value, yaml: &Value) -> Value {
    let data = match (json.data, &yaml.data) {
        (Data::List(items), Data::List(placed)) if items.len() == placed.len() => {
            Data::List(items.into_iter().zip(placed).map(|(item, like)| placed_like(item, like)).collect())
        }
        (Data::Map(map), Data::Map(placed)) if map.names().eq(placed.names()) => {
            let entries = map.into_iter().zip(placed.iter());
            Data::Map(
                entries.map(|((_, item), (key, like))| (key.clone(), placed_like(item, like))).collect(),
            )
        }
        (data, _) => data,
    };
    Value { span: yaml.span.clone(), ..data.into() }
}
