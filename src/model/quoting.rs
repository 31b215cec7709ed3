//! Quotes text: so that it stays text in a report, or as Python writes it.

/// Spells out each character that would start a line, drive a terminal, or turn the text after it around.
pub fn one_line(text: &str) -> String {
    let is_layout = |c: char| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spelt = text.chars().map(|c| match c {
        '\n' | '\r' => c.escape_default().to_string(),
        _ if (c.is_control() && c != '\t') || is_layout(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    spelt.collect()
}

/// For a name that may hold backticks of its own, such as an address with a key.
pub fn in_backticks(text: &str) -> String {
    format!("`{}`", one_line(text).replace('`', "\\u0060"))
}

/// As `repr` does.
pub fn python_quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.chars().map(|c| match c {
        '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c == quote => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}

/// As `json.dumps` does.
pub fn ascii_json_quoted(text: &str) -> String {
    let ascii = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    serde_json::Value::from(text).to_string().encode_utf16().map(ascii).collect()
}
