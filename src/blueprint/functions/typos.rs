//! A map whose only key is nearly a function's name is valid data, but is far more likely a mistake.

use super::{FUNCTIONS, Function};
use crate::model::{Value, closest};

/// A warning for each such map in `value`.
pub fn find(value: &Value, warnings: &mut Vec<String>) {
    let only_key = value.as_map().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
    // `concat` and `merge` are too close to ordinary words.
    let long_names = FUNCTIONS.iter().map(|(name, _)| *name).filter(|name| name.contains('_'));
    if let Some((key, _)) = only_key.filter(|(key, _)| Function::named(&key.text).is_none())
        && let (Some(meant), Some(span)) = (closest(&key.text, long_names), &key.span)
        && strsim::osa_distance(&key.text, meant) <= 2
    {
        warnings.push(format!(
            "{span}: `{}` is no function, so it is read as data; did you mean `{meant}`?",
            key.text
        ));
    }
    value.children().for_each(|child| find(child, warnings));
}
