//! Values as Python prints them, because that is the text that Cloudify's `concat` makes.

use crate::model::{Data, Value};

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| literal(value), str::to_owned)
}

fn literal(value: &Value) -> String {
    match &value.data {
        Data::Null | Data::Unknown => "None".to_owned(),
        Data::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Data::Integer(number) => number.to_string(),
        Data::Float(number) => float(*number),
        Data::Text(text) => quoted(text),
        Data::List(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Data::Map(map) => {
            let entries = map.iter().map(|(key, value)| {
                format!(
                    "{}: {}",
                    if key.is_string { quoted(&key.text) } else { key.text.clone() },
                    literal(value)
                )
            });
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

/// Rust changes to an exponent at the same sizes, but writes it with no sign and no padding.
pub fn float(number: f64) -> String {
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

fn quoted(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.chars().map(|c| match c {
        '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c == quote => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}
