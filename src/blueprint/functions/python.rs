//! Values as Python prints them, because that is the text that Cloudify's `concat` makes.

use crate::model::{Data, Value, python_quoted};

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| literal(value), str::to_owned)
}

fn literal(value: &Value) -> String {
    match &value.data {
        Data::Null | Data::Unknown => "None".to_owned(),
        Data::Bool(flag) => if *flag { "True" } else { "False" }.to_owned(),
        Data::Integer(number) => number.to_string(),
        Data::Float(number) => float(*number),
        Data::Text(text) => python_quoted(text),
        Data::List(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Data::Map(map) => {
            let entries = map.iter().map(|(key, value)| {
                format!(
                    "{}: {}",
                    if key.is_string { python_quoted(&key.text) } else { key.text.clone() },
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
