//! `default_instances`, `min_instances` and `max_instances`, of a node or of a scaling policy.

use super::functions::Call;
use super::problems::{Problems, quotable_span, shown};
use super::reader::Record;
use crate::model::{Error, Map, Result, Span, Value};

pub const DEFAULT: &str = "default_instances";
const LEAST: &str = "min_instances";
const MOST: &str = "max_instances";
const KEYS: [&str; 3] = [DEFAULT, LEAST, MOST];
const UNBOUNDED: &str = "UNBOUNDED";

/// Those of the three counts that are given under `properties`.
pub fn read(owner: &Record) -> Map {
    let Some(counts) = owner.record("properties", &KEYS) else { return Map::new() };
    let given = KEYS.into_iter().filter(|key| counts.get(key).is_some()).map(|key| {
        let count = counts.read(key, "an integer or a function", |value| {
            let is_unbounded = key == MOST && value.as_str() == Some(UNBOUNDED);
            (value.as_i64().is_some() || Call::of(value).is_some() || is_unbounded).then(|| value.clone())
        });
        (key, count.unwrap_or_else(Value::unknown))
    });
    given.collect()
}

/// How many there are in each instance of what holds them. One, if that is not known yet.
pub fn own_count(scalable: &Map) -> usize {
    scalable.get(DEFAULT).and_then(count).unwrap_or(1)
}

pub fn bounds(scalable: &Map) -> std::ops::RangeInclusive<usize> {
    scalable.get(LEAST).and_then(count).unwrap_or(0)
        ..=scalable.get(MOST).and_then(count).unwrap_or(usize::MAX)
}

/// An input with no type arrives from the command line as text.
fn count(value: &Value) -> Option<usize> {
    value.as_str().map_or_else(|| value.as_i64()?.try_into().ok(), |text| text.parse().ok())
}

/// Checks the evaluated counts of `what`, which is declared at `span`, but for their minimum.
pub fn check(scalable: &Map, what: &str, span: Option<&Span>, problems: &Problems) {
    let [_, wanted, most] = BOUNDS.map(|(key, absent)| match scalable.get(key) {
        Some(value) => problems.keep(bound(key, value, what, span)).flatten(),
        None => Some(absent),
    });
    if let Some((wanted, most)) = wanted.zip(most).filter(|(wanted, most)| wanted > most) {
        problems.add(out_of_bounds(
            format!("`{DEFAULT}` of {what} is {wanted}, above its `{MOST}` of {most}"),
            span,
        ));
    }
}

/// Counts that are functions, or are no counts, pass.
pub fn check_minimum(scalable: &Map, what: &str, span: Option<&Span>) -> Option<Error> {
    let read =
        |(key, absent)| scalable.get(key).map_or(Some(absent), |value| bound(key, value, what, span).ok()?);
    let message = match BOUNDS.map(read) {
        [Some(least), _, Some(most)] if least > most => {
            format!("`{LEAST}` of {what} is {least}, above its `{MOST}` of {most}")
        }
        [Some(least), Some(wanted), _] if wanted < least => {
            format!("`{DEFAULT}` of {what} is {wanted}, below its `{LEAST}` of {least}")
        }
        _ => return None,
    };
    Some(out_of_bounds(message, span))
}

/// Each with its value when it is absent.
const BOUNDS: [(&str, usize); 3] = [(LEAST, 0), (DEFAULT, 1), (MOST, usize::MAX)];

fn out_of_bounds(message: String, span: Option<&Span>) -> Error {
    Error::new(message).at(span, "declared here")
}

/// `None` if it is not known yet.
fn bound(key: &str, value: &Value, what: &str, span: Option<&Span>) -> Result<Option<usize>> {
    if !value.is_known() || (key != DEFAULT && Call::of(value).is_some()) {
        return Ok(None);
    }
    if key == MOST && (value.as_i64() == Some(-1) || value.as_str() == Some(UNBOUNDED)) {
        return Ok(Some(usize::MAX));
    }
    let (lowest, expected) = if key == MOST { (1, "1 or more, or `UNBOUNDED`") } else { (0, "0 or more") };
    count(value).filter(|count| *count >= lowest).map(Some).ok_or_else(|| {
        Error::new(format!("`{key}` of {what} must be a count, but is {}", shown(value)))
            .at(quotable_span(value).or(span), format!("expected {expected}"))
    })
}
