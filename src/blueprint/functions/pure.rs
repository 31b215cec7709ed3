//! `concat`, `merge` and the `string_*` functions, which are the same at every stage.

use super::{Pure, path, python};
use crate::model::{Data, Error, Map, Mark, Result, Value};

const LONGEST_TEXT_MIB: usize = 64;

pub fn apply(function: Pure, name: &str, values: &[Value]) -> Result<Value> {
    let arguments = Arguments { name, values };
    let result = match function {
        Pure::Merge => return merge(values),
        _ if !values.iter().all(Value::is_known) => Value::unknown(),
        Pure::Concat => values.iter().map(python::text).collect::<String>().into(),
        Pure::Lower => arguments.text(0)?.to_lowercase().into(),
        Pure::Upper => arguments.text(0)?.to_uppercase().into(),
        Pure::Find => {
            let text = arguments.text(0)?;
            text.find(arguments.text(1)?).map_or(-1, |byte| text[..byte].chars().count() as i64).into()
        }
        Pure::Replace => replace(&arguments)?.into(),
        Pure::Split => split(&arguments)?,
    };
    Ok(result.with_mark(Mark::of_all(values)))
}

struct Arguments<'a> {
    name: &'a str,
    values: &'a [Value],
}

impl Arguments<'_> {
    fn text(&self, place: usize) -> Result<&str> {
        self.values.get(place).and_then(Value::as_str).ok_or_else(|| self.wrong(place, "text"))
    }

    fn optional_integer(&self, place: usize) -> Result<Option<i64>> {
        self.values
            .get(place)
            .filter(|value| !value.is_null())
            .map(|value| value.as_i64().ok_or_else(|| self.wrong(place, "an integer")))
            .transpose()
    }

    fn wrong(&self, place: usize, expected: &str) -> Error {
        let found = self.values.get(place).map_or("missing", Value::kind);
        Error::new(format!("argument {} of `{}` must be {expected}, but is {found}", place + 1, self.name))
    }
}

/// Shallow, and a later map wins. The entries of a marked map keep that mark one by one.
fn merge(maps: &[Value]) -> Result<Value> {
    let mut merged = Map::new();
    for part in maps.iter().filter(|part| part.data != Data::Unknown) {
        let entries = part
            .as_map()
            .ok_or_else(|| Error::new(format!("`merge` joins maps, but one part is {}", part.kind())))?;
        for (key, value) in entries.iter() {
            merged.insert(key.clone(), value.clone().with_mark(part.mark()));
        }
    }
    Ok(if maps.iter().any(|part| part.data == Data::Unknown) { Value::unknown() } else { merged.into() })
}

fn replace(arguments: &Arguments) -> Result<String> {
    let (text, old, new) = (arguments.text(0)?, arguments.text(1)?, arguments.text(2)?);
    let most = arguments.optional_integer(3)?.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX);
    if text.matches(old).take(most).count().saturating_mul(new.len()) > LONGEST_TEXT_MIB << 20 {
        return Err(Error::new(format!(
            "`string_replace` would make more than {LONGEST_TEXT_MIB} MiB of text"
        )));
    }
    Ok(text.replacen(old, new, most))
}

fn split(arguments: &Arguments) -> Result<Value> {
    let (text, separator) = (arguments.text(0)?, arguments.text(1)?);
    if separator.is_empty() {
        return Err(Error::new("the separator of `string_split` cannot be empty"));
    }
    let parts: Vec<&str> = text.split(separator).collect();
    match arguments.optional_integer(2)? {
        None => Ok(parts.into_iter().map(Value::from).collect::<Vec<_>>().into()),
        Some(index) => path::item(&parts, index)
            .map(|part| Value::from(*part))
            .ok_or_else(|| Error::new("the index of `string_split` is past the last part")),
    }
}
