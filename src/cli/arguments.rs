//! Reads what follows `-i` and `-p`: `k=v`, `k=v;k=v`, JSON, YAML, a file, a folder or a glob.

use std::fs;
use std::path::{Path, PathBuf};

use crate::blueprint::read_values;
use crate::manager::{Arguments, Given};
use crate::model::{Context, Data, Error, Result, Value};
use crate::source::read_small_file;

/// `flag` is for messages.
pub fn read(flag: &str, texts: &[String]) -> Result<Arguments> {
    let each: Vec<Arguments> = texts.iter().map(|text| read_one(flag, text)).collect::<Result<_>>()?;
    Ok(each.concat())
}

fn read_one(flag: &str, text: &str) -> Result<Arguments> {
    let path = Path::new(text);
    if path.is_dir() {
        let listed = fs::read_dir(path).context(|| format!("cannot read {text}"))?.flatten();
        let visible = listed.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        return read_files(visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect());
    }
    if path.exists() {
        return read_files(vec![path.to_owned()]);
    }
    let text = text.trim();
    if starts_with_name(text) || text.is_empty() {
        return Ok(pairs(text));
    }
    if text.starts_with('{') || text.contains(": ") || text.contains(":\n") {
        return entries(flag, read_values(flag, text.as_bytes())?);
    }
    let matches: Vec<PathBuf> = glob::glob(text).into_iter().flatten().flatten().collect();
    if matches.is_empty() {
        let first_line = text.lines().next().unwrap_or_default();
        let help = if text.starts_with(['“', '”', '‘', '’']) {
            "the shell does not take curly quotes for quotes: type straight ones"
        } else {
            "write `NAME=VALUE`, `NAME: VALUE` or JSON, or name a YAML file"
        };
        return Err(Error::new(format!("`{flag} {first_line}` is not a file, and sets no value")).help(help));
    }
    read_files(matches)
}

fn read_files(mut paths: Vec<PathBuf>) -> Result<Arguments> {
    paths.sort();
    let mut arguments = Arguments::new();
    for path in paths {
        let name = path.display().to_string();
        arguments.extend(entries(&name, read_values(&name, &read_small_file(&path, &name)?)?)?);
    }
    Ok(arguments)
}

fn entries(name: &str, document: Value) -> Result<Arguments> {
    match document.data {
        Data::Null => Ok(Arguments::new()),
        Data::Map(map) => Ok(map.into_iter().map(|(key, value)| (key, Given::Typed(value))).collect()),
        _ => Err(Error::new(format!(
            "{name} must hold names with their values, but holds {}",
            document.kind()
        ))
        .at(document.span.as_ref(), "not a map")
        .help("write a line `NAME: VALUE` for each")),
    }
}

fn starts_with_name(text: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    text.split_once('=').is_some_and(|(name, _)| is_name(name.trim()))
}

/// A `;` ends a value only where `NAME=` or nothing follows, and not inside a list or map.
fn pairs(text: &str) -> Arguments {
    let mut pairs: Vec<(&str, String)> = Vec::new();
    // Brackets opened less brackets closed, if the last value is a list or a map.
    let mut unclosed: Option<isize> = None;
    for piece in text.trim_end_matches(';').split(';') {
        let is_open = unclosed.is_some_and(|count| count > 0);
        match (pairs.last_mut(), piece.split_once('=')) {
            (Some((_, value)), _) if is_open || !starts_with_name(piece) => value.extend([";", piece]),
            (_, Some((name, value))) => {
                unclosed = value.trim_start().starts_with(['[', '{']).then_some(0);
                pairs.push((name.trim(), value.to_owned()));
            }
            _ => {}
        }
        let brackets = |kinds: [char; 2]| piece.matches(kinds).count().cast_signed();
        unclosed = unclosed.map(|count| count + brackets(['[', '{']) - brackets([']', '}']));
    }
    pairs.into_iter().map(|(name, value)| (name.into(), Given::Text(value.trim().to_owned()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_keeps_its_equals_signs_and_semicolons() {
        let read: Vec<(String, String)> = pairs("u=http://h/x?ref=v1; pw=a;b ;m={k: 'x;y=z'};e=;")
            .into_iter()
            .map(|(key, given)| match given {
                Given::Text(text) => (key.text, text),
                Given::Typed(_) => unreachable!(),
            })
            .collect();
        let expected = [("u", "http://h/x?ref=v1"), ("pw", "a;b"), ("m", "{k: 'x;y=z'}"), ("e", "")];
        assert_eq!(read, expected.map(|(name, value)| (name.to_owned(), value.to_owned())));
    }
}
