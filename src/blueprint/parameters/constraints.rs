//! Constraints on inputs and workflow parameters, such as `in_range` and `pattern`.
//!
//! A plan keeps constraints as written, so each is read again when a value is checked against it.

use std::cmp::Ordering;

use fancy_regex::Regex;

use crate::blueprint::functions::number;
use crate::blueprint::problems::{quotable_span, shown, unsupported};
use crate::blueprint::reader::Record;
use crate::blueprint::version::Version;
use crate::model::{Data, Error, Map, Result, Value, suggestion};

const OWN_MESSAGE: &str = "error_message";
/// These select among the objects on a Cloudify manager.
const MANAGER_OPERATORS: [&str; 5] = ["filter_id", "labels", "tenants", "name_pattern", "deployment_id"];

#[derive(Clone, Copy)]
enum Test {
    Compare(fn(Ordering) -> bool),
    Length(fn(Ordering) -> bool),
    InRange,
    OneOf,
    Pattern,
}

/// Each operator, its test, and the words that follow "must".
const OPERATORS: [(&str, Test, &str); 11] = [
    ("equal", Test::Compare(Ordering::is_eq), "be"),
    ("greater_than", Test::Compare(Ordering::is_gt), "be greater than"),
    ("greater_or_equal", Test::Compare(Ordering::is_ge), "be at least"),
    ("less_than", Test::Compare(Ordering::is_lt), "be less than"),
    ("less_or_equal", Test::Compare(Ordering::is_le), "be at most"),
    ("in_range", Test::InRange, "be in the range"),
    ("valid_values", Test::OneOf, "be one of"),
    ("length", Test::Length(Ordering::is_eq), "have a length of"),
    ("min_length", Test::Length(Ordering::is_ge), "have a length of at least"),
    ("max_length", Test::Length(Ordering::is_le), "have a length of at most"),
    ("pattern", Test::Pattern, "match the pattern"),
];

/// The well-formed constraints of a declaration.
pub fn read(declaration: &Record) -> Vec<Value> {
    let well_formed = |constraint: &&Value| {
        if constraint.get(OWN_MESSAGE).is_some() {
            declaration.reader.needs(
                Version::V1_5,
                format_args!("`{OWN_MESSAGE}`"),
                constraint.span.as_ref(),
            );
        }
        declaration.reader.problems.keep(parse(constraint)).is_some()
    };
    declaration.list("constraints").iter().filter(well_formed).cloned().collect()
}

pub fn check(constraint: &Value, value: &Value, what: &str) -> Result<()> {
    let (test, words, argument) = parse(constraint)?;
    if passes(test, argument, value)? {
        return Ok(());
    }
    let error = Error::new(format!("{what} must {words} {}, but is {}", shown(argument), shown(value)))
        .at(quotable_span(value), "this value")
        .at(constraint.span.as_ref(), "this constraint");
    Err(match constraint.get(OWN_MESSAGE).and_then(Value::as_str) {
        Some(own_message) => error.help(own_message),
        None => error,
    })
}

fn parse(constraint: &Value) -> Result<(Test, &'static str, &Value)> {
    let entries = constraint.as_map().into_iter().flat_map(Map::iter);
    let mut operators = entries.filter(|(key, _)| key.text != OWN_MESSAGE);
    let (Some((key, argument)), None) = (operators.next(), operators.next()) else {
        return Err(Error::new("a constraint must be a map with one operator")
            .at(constraint.span.as_ref(), "expected something like `min_length: 3`")
            .help("give each operator a list item of its own"));
    };
    let (name, span) = (key.text.as_str(), key.span.as_ref());
    if MANAGER_OPERATORS.contains(&name) {
        return Err(unsupported(format!("the constraint `{name}`"), span));
    }
    let Some((_, test, words)) = OPERATORS.into_iter().find(|(known, ..)| *known == name) else {
        return Err(Error::new(format!("there is no constraint named `{name}`"))
            .at(span, "unknown operator")
            .help(suggestion(name, OPERATORS.map(|(known, ..)| known), "constraints")));
    };
    let is_scalar = |value: &Value| !matches!(value.data, Data::Null | Data::List(_) | Data::Map(_));
    let (fits, expected) = match test {
        Test::Compare(_) => (is_scalar(argument), "a single value"),
        Test::Length(_) => (argument.as_i64().is_some(), "an integer"),
        Test::InRange => (
            matches!(argument.as_list(), Some([low, high]) if is_scalar(low) && is_scalar(high)),
            "a list of the lowest and the highest value",
        ),
        Test::OneOf => (argument.as_list().is_some(), "a list"),
        Test::Pattern => {
            (argument.as_str().is_some_and(|text| Regex::new(text).is_ok()), "a regular expression")
        }
    };
    if !fits {
        return Err(Error::new(format!("the constraint `{name}` takes {expected}"))
            .at(argument.span.as_ref(), format!("expected {expected}")));
    }
    Ok((test, words, argument))
}

fn passes(test: Test, argument: &Value, value: &Value) -> Result<bool> {
    let is = |other: &Value, accepts: fn(Ordering) -> bool| compare(value, other).is_some_and(accepts);
    Ok(match test {
        Test::Compare(accepts) => is(argument, accepts),
        Test::Length(accepts) => {
            length(value).and_then(|length| compare(&length.into(), argument)).is_some_and(accepts)
        }
        Test::InRange => {
            matches!(argument.as_list(), Some([low, high]) if is(low, Ordering::is_ge) && is(high, Ordering::is_le))
        }
        Test::OneOf => argument.children().any(|valid| is(valid, Ordering::is_eq)),
        Test::Pattern => match (argument.as_str(), value.as_str()) {
            (Some(pattern), Some(text)) => matches_at_start(pattern, text).map_err(|cause| {
                Error::new(format!("the pattern {} could not be tried: {cause}", shown(argument)))
                    .at(argument.span.as_ref(), "simplify this")
            })?,
            _ => false,
        },
    })
}

/// As Python's `re.match`. The library's limit on backtracking bounds the time.
fn matches_at_start(pattern: &str, text: &str) -> Result<bool, String> {
    let regex = Regex::new(pattern).map_err(|cause| cause.to_string())?;
    let found = regex.find(text).map_err(|cause| cause.to_string())?;
    Ok(found.is_some_and(|found| found.start() == 0))
}

fn compare(left: &Value, right: &Value) -> Option<Ordering> {
    if left == right {
        Some(Ordering::Equal)
    } else if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        Some(left.cmp(right))
    } else if let (Some(left), Some(right)) = (left.as_i64(), right.as_i64()) {
        Some(left.cmp(&right))
    } else {
        number(left)?.partial_cmp(&number(right)?)
    }
}

fn length(value: &Value) -> Option<i64> {
    let length = match &value.data {
        Data::Text(text) => text.chars().count(),
        Data::List(items) => items.len(),
        Data::Map(map) => map.len(),
        _ => return None,
    };
    length.try_into().ok()
}
