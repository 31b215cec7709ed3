//! Text in quotes, as Python writes it.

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
