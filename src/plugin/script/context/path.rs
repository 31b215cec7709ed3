//! A path such as `a.b[1]` into a map.

use crate::model::{Data, Error, ErrorKind, Map, Result, Value, suggestion};

enum Step<'a> {
    Key(&'a str),
    Item(usize),
}

fn steps(path: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    for mut segment in path.split('.') {
        let start = steps.len();
        while let Some((rest, digits)) = segment.strip_suffix(']').and_then(|open| open.rsplit_once('['))
            && let Ok(place) = digits.parse()
        {
            steps.insert(start, Step::Item(place));
            segment = rest;
        }
        steps.insert(start, Step::Key(segment));
    }
    steps
}

pub fn read(entries: Map, path: &str) -> Result<Value> {
    let (mut value, mut is_secret) = (&Value::from(entries), false);
    for step in steps(path) {
        is_secret |= value.secret;
        value = match (step, &value.data) {
            // The keys of a secret are part of it, and must not be suggested.
            (Step::Key(key), Data::Map(map)) if is_secret => map.get(key).ok_or_else(|| missing(path))?,
            (Step::Key(key), Data::Map(map)) => {
                map.get(key).ok_or_else(|| missing(path).help(suggestion(key, map.names(), "keys")))?
            }
            (Step::Item(place), Data::List(items)) => items.get(place).ok_or_else(|| missing(path))?,
            _ => return Err(missing(path)),
        };
    }
    Ok(value.clone())
}

/// Makes the maps on the way that are not there.
pub fn write(entries: &Map, path: &str, new: Value) -> Result<Map> {
    const MOST_STEPS: usize = 64;
    let (mut whole, steps) = (Value::from(entries.clone()), steps(path));
    if steps.len() > MOST_STEPS {
        return Err(Error::new(format!("a path may have at most {MOST_STEPS} parts")));
    }
    let mut place = &mut whole;
    for step in steps {
        let kind = place.kind();
        place = match (step, &mut place.data) {
            (Step::Key(key), Data::Map(map)) => {
                if !map.contains(key) {
                    map.insert(key, Map::new());
                }
                map.get_mut(key).ok_or_else(|| missing(path))?
            }
            (Step::Key(key), _) => {
                return Err(Error::new(format!("cannot set `{path}`: what would hold `{key}` is {kind}")));
            }
            (Step::Item(item), Data::List(items)) => items.get_mut(item).ok_or_else(|| missing(path))?,
            (Step::Item(_), _) => return Err(missing(path)),
        };
    }
    *place = new;
    Ok(whole.as_map().cloned().unwrap_or_default())
}

pub fn missing(path: &str) -> Error {
    Error::new(format!("there is nothing at `{path}`")).kind(ErrorKind::NotFound)
}
