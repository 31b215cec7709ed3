//! Turns a file as an editor saved it into plain text: UTF-8, no byte order mark, `\n` line ends.

use std::sync::Arc;

use crate::model::{Error, Result, SourceFile, Span};

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

pub fn to_file(name: &str, bytes: &[u8], confidential: bool) -> Result<Arc<SourceFile>> {
    let (text, damage) = match bytes {
        [b'P', b'K', 3, 4, ..] => return Err(not_text(name, "a zip archive or an office document")),
        [0x1F, 0x8B, ..] => return Err(not_text(name, "compressed with gzip")),
        [b'{', b'\\', b'r', b't', b'f', ..] => return Err(not_text(name, "a rich text document")),
        [0xFF, 0xFE, 0, 0, ..]
        | [0, 0, 0xFE, 0xFF, ..]
        | [1..=0xFF, 0, 0, 0, ..]
        | [0, 0, 0, 1..=0xFF, ..] => {
            return Err(Error::new(format!("`{name}` is UTF-32 text or binary data")).help(SAVE_AS_UTF8));
        }
        // With no byte order mark, the zero half of the first character gives UTF-16 away.
        [0xFF, 0xFE, ..] | [1..=0xFF, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0xFF, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => from_utf8(bytes),
    };
    let file = SourceFile::new(name, cleaned(&text), confidential);
    let Some(Damage { at, what }) = damage else { return Ok(file) };
    let at = cleaned(&text[..at]).len();
    Err(Error::new(format!("`{name}` {what}"))
        .at(Some(&Span::new(&file, at..at + char::REPLACEMENT_CHARACTER.len_utf8())), "cannot be read")
        .help(SAVE_AS_UTF8))
}

/// The first character that could not be decoded.
struct Damage {
    at: usize,
    what: &'static str,
}

/// A tool that adds a byte order mark may not notice that there is one already.
fn cleaned(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

fn from_utf8(bytes: &[u8]) -> (String, Option<Damage>) {
    let what = "is not UTF-8 text: it may be in Latin-1 or a Windows code page";
    let damage = str::from_utf8(bytes).err().map(|error| Damage { at: error.valid_up_to(), what });
    (String::from_utf8_lossy(bytes).into_owned(), damage)
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (String, Option<Damage>) {
    let (pairs, odd) = bytes.as_chunks();
    let mut characters = char::decode_utf16(pairs.iter().copied().map(unit)).peekable();
    let mut text = String::new();
    while let Some(Ok(character)) = characters.next_if(Result::is_ok) {
        text.push(character);
    }
    if characters.peek().is_none() && odd.is_empty() {
        return (text, None);
    }
    let damage = Damage { at: text.len(), what: "starts as UTF-16 text, but is damaged" };
    text.push(char::REPLACEMENT_CHARACTER);
    (text, Some(damage))
}

fn not_text(name: &str, what: &str) -> Error {
    Error::new(format!("`{name}` is {what}, not YAML or JSON")).help("save it as plain text, in UTF-8")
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
    let help = if character == '\0' {
        "if UTF-16 text was added to the file, as PowerShell's `>>` does, write those lines again in UTF-8"
    } else {
        "remove it, and check that the file is text saved as UTF-8"
    };
    Err(Error::new(format!("YAML cannot hold the control character U+{:04X}", u32::from(character)))
        .at(Some(&Span::new(file, at..at + character.len_utf8())), "here")
        .help(help))
}
