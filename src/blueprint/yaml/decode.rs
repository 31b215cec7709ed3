//! Turns a file as an editor saved it into plain text: UTF-8, no byte order mark, `\n` line ends.

use std::sync::Arc;

use crate::model::{Error, Result, SourceFile, Span, decode_text};

pub fn to_file(name: &str, bytes: &[u8], confidential: bool) -> Result<Arc<SourceFile>> {
    let decoded = match bytes {
        [b'P', b'K', 3, 4, ..] => return Err(not_text(name, "a zip archive or an office document")),
        [0x1F, 0x8B, ..] => return Err(not_text(name, "compressed with gzip")),
        [b'{', b'\\', b'r', b't', b'f', ..] => return Err(not_text(name, "a rich text document")),
        _ => decode_text(bytes),
    };
    let file = SourceFile::new(name, decoded.lossy.replace("\r\n", "\n").replace('\r', "\n"), confidential);
    let Err(error) = decoded.strict(name) else { return Ok(file) };
    let first = file.text.match_indices(char::REPLACEMENT_CHARACTER).next();
    Err(error.at(first.map(|(at, found)| Span::new(&file, at..at + found.len())).as_ref(), "cannot be read"))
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
        "save the file as UTF-8: it may be UTF-32, or UTF-16 with no byte order mark, such as PowerShell's `>>` adds"
    } else {
        "remove it, and check that the file is text saved as UTF-8"
    };
    Err(Error::new(format!("YAML cannot hold the control character U+{:04X}", u32::from(character)))
        .at(Some(&Span::new(file, at..at + character.len_utf8())), "here")
        .help(help))
}
