//! Constraints on inputs and workflow parameters, such as `in_range` and `pattern`.
//!
//! A topology keeps constraints as written, so each is read again when a value is checked against it.

use std::cmp::Ordering;

use fancy_regex::Regex;

use crate::blueprint::functions::{Call, number};
use crate::blueprint::problems::{quotable_span, shown};
use crate::blueprint::reader::Record;
use crate::blueprint::topology::Parameter;
use crate::blueprint::version::Version;
use crate::model::{Data, Error, Key, Map, Reason, Result, Value, listing, suggestion};

const OWN_MESSAGE: &str = "error_message";
const LABELLED_TYPES: &[&str] = &["deployment_id", "blueprint_id"];
const PARTS_OF_A_DEPLOYMENT: &[&str] =
    &["capability_value", "scaling_group", "node_id", "node_type", "node_instance", "operation_name"];
const NAMED_TYPES: &[&str] = &[
    "deployment_id",
    "blueprint_id",
    "secret_key",
    "capability_value",
    "scaling_group",
    "node_id",
    "node_type",
    "node_instance",
    "operation_name",
];

#[derive(Clone, Copy)]
enum Test {
    Compare(fn(Ordering) -> bool),
    Length(fn(Ordering) -> bool),
    InRange,
    OneOf,
    Pattern,
    /// Selects among stored objects of these types, so only the store can apply it. It takes an
    /// argument of this kind.
    Stored(&'static [&'static str], &'static str),
}

/// Each operator, its test, and the words that follow "must".
const OPERATORS: [(&str, Test, &str); 16] = [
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
    ("filter_id", Test::Stored(LABELLED_TYPES, "text"), "pass the filter"),
    ("labels", Test::Stored(LABELLED_TYPES, "a list"), "have the labels"),
    ("tenants", Test::Stored(LABELLED_TYPES, "a list"), "belong to one of"),
    ("name_pattern", Test::Stored(NAMED_TYPES, "a map"), "have a name like"),
    ("deployment_id", Test::Stored(PARTS_OF_A_DEPLOYMENT, "text"), "belong to"),
];

/// The well-formed constraints of a declaration. Only an input's may have more than one key.
pub fn read(declaration: &Record, of_input: bool) -> Vec<Value> {
    let reader = declaration.reader;
    let well_formed = |constraint: &&Value| {
        let (span, keys) = (constraint.span.as_ref(), constraint.as_map().map_or(0, Map::len));
        if operators(constraint).next().is_none() || (keys > 1 && !of_input) {
            reader.problems.add(
                Error::new(format!("a constraint of {} must be a map with one operator", declaration.what))
                    .at(span, "expected something like `min_length: 3`")
                    .help("give each operator a list item of its own"),
            );
            return false;
        }
        if keys > 1 {
            let feature = constraint
                .get(OWN_MESSAGE)
                .map_or("a constraint with several operators", |_| "`error_message`");
            reader.needs(Version::V1_5, feature, span);
        }
        let errors = operators(constraint).filter_map(|(name, argument)| parse(name, argument).err());
        reader.problems.keep(Error::all(errors)).is_some()
    };
    declaration.list("constraints").iter().filter(well_formed).cloned().collect()
}

/// Checks `value`, whose declared type is `type_name`.
pub fn check(constraint: &Value, value: &Value, type_name: Option<&str>, what: &str) -> Result<()> {
    for (name, argument) in operators(constraint) {
        let (test, words) = parse(name, argument)?;
        if let Test::Stored(types, _) = test
            && !type_name.is_some_and(|type_name| types.contains(&type_name))
        {
            return Err(Error::new(format!(
                "the constraint `{}` does not suit the type of {what}",
                name.text
            ))
            .at(name.span.as_ref(), "this constraint")
            .help(format!("it is for the types {}", listing(types))));
        }
        if !passes(test, argument, value)? {
            let error =
                Error::new(format!("{what} must {words} {}, but is {}", shown(argument), shown(value)))
                    .because(Reason::BrokenConstraint)
                    .at(quotable_span(value), "this value")
                    .at(constraint.span.as_ref(), "this constraint");
            return Err(match constraint.get(OWN_MESSAGE).and_then(Value::as_str) {
                Some(own_message) => error.help(own_message),
                None => error,
            });
        }
    }
    Ok(())
}

impl Parameter {
    /// A sentence for each constraint.
    pub fn rules(&self) -> impl Iterator<Item = String> {
        let subject = if self.item_type.is_some() { "Each item" } else { "It" };
        let all = self.constraints.iter().flat_map(operators);
        all.filter_map(move |(name, argument)| {
            Some(format!("{subject} must {} {}.", parse(name, argument).ok()?.1, shown(argument)))
        })
    }
}

fn operators(constraint: &Value) -> impl Iterator<Item = (&Key, &Value)> {
    constraint.as_map().into_iter().flat_map(Map::iter).filter(|(key, _)| key.text != OWN_MESSAGE)
}

fn parse(key: &Key, argument: &Value) -> Result<(Test, &'static str)> {
    let name = key.text.as_str();
    let Some((_, test, words)) = OPERATORS.into_iter().find(|(known, ..)| *known == name) else {
        return Err(Error::new(format!("there is no constraint named `{name}`"))
            .at(key.span.as_ref(), "unknown operator")
            .help(suggestion(name, OPERATORS.map(|(known, ..)| known), "constraints")));
    };
    let is_number = |value: &Value| number(value).is_some();
    let (fits, expected) = match test {
        Test::Compare(_) if name == "equal" => {
            (is_number(argument) || argument.as_str().is_some(), "a number or text")
        }
        Test::Compare(_) | Test::Length(_) => (is_number(argument), "a number"),
        Test::InRange => (
            matches!(argument.as_list(), Some([low, high]) if is_number(low) && is_number(high)),
            "a list of the lowest and the highest number",
        ),
        Test::OneOf => (argument.as_list().is_some(), "a list"),
        Test::Pattern => {
            (argument.as_str().is_some_and(|text| Regex::new(text).is_ok()), "a regular expression")
        }
        Test::Stored(_, kind) => (argument.kind() == kind, kind),
    };
    if !fits && Call::of(argument).is_none() {
        return Err(Error::new(format!("the constraint `{name}` takes {expected}"))
            .at(argument.span.as_ref(), format!("expected {expected}")));
    }
    Ok((test, words))
}

fn passes(test: Test, argument: &Value, value: &Value) -> Result<bool> {
    let is = |other: &Value, accepts: fn(Ordering) -> bool| compare(value, other).is_some_and(accepts);
    Ok(match test {
        Test::Compare(accepts) => is(argument, accepts),
        Test::Length(accepts) => {
            length(value).and_then(|length| compare(&length.into(), argument)).is_some_and(accepts)
        }
        Test::InRange => match argument.as_list() {
            Some([low, high]) => is(low, Ordering::is_ge) && is(high, Ordering::is_le),
            _ => false,
        },
        Test::OneOf => argument.as_list().into_iter().flatten().any(|valid| is(valid, Ordering::is_eq)),
        Test::Stored(..) => true,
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
