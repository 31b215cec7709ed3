//! Turns a file as an editor saved it into plain text: UTF-8, no byte order mark, `\n` line ends.

use std::sync::Arc;

use crate::model::{Error, Result, SourceFile, Span};

const LARGEST_FILE_MIB: usize = 32;

pub fn to_text(name: &str, bytes: &[u8]) -> Result<String> {
    if bytes.len() > LARGEST_FILE_MIB << 20 {
        return Err(Error::new(format!("`{name}` is larger than the limit of {LARGEST_FILE_MIB} MiB")));
    }
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => from_utf16(name, rest, u16::from_le_bytes)?,
        [0xFE, 0xFF, rest @ ..] => from_utf16(name, rest, u16::from_be_bytes)?,
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => from_utf8(name, rest)?,
    };
    Ok(text.replace("\r\n", "\n"))
}

fn from_utf8(name: &str, bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let file = Arc::new(SourceFile { name: name.to_owned(), text });
        let at = error.valid_up_to();
        let span = Span::new(&file, at..at + char::REPLACEMENT_CHARACTER.len_utf8());
        Error::new(format!("`{name}` is not UTF-8 text"))
            .at(Some(&span), "a character in another encoding")
            .help("save the file as UTF-8")
    })
}

fn from_utf16(name: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| {
        Error::new(format!("`{name}` starts as UTF-16 text, but is damaged")).help("save the file as UTF-8")
    })
}

/// The parser refuses these characters too, but does not say where they are.
pub fn check_characters(file: &Arc<SourceFile>) -> Result<()> {
    let forbidden = |c: char| {
        matches!(c, '\u{FFFE}' | '\u{FFFF}')
            || (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}'))
    };
    let Some((at, character)) = file.text.char_indices().find(|(_, c)| forbidden(*c)) else {
        return Ok(());
    };
    Err(Error::new(format!("YAML cannot hold the control character U+{:04X}", u32::from(character)))
        .at(Some(&Span::new(file, at..at + character.len_utf8())), "here")
        .help("remove it, and check that the file is text saved as UTF-8"))
}
