//! JSON as Python writes it. Scripts cut and compare this text, so the spaces and escapes matter.

use crate::blueprint::python;
use crate::model::{Data, Value, ascii_json_quoted};

pub fn python_json(value: &Value) -> String {
    match &value.data {
        Data::Null | Data::Unknown => "null".to_owned(),
        Data::Bool(flag) => flag.to_string(),
        Data::Integer(number) => number.to_string(),
        Data::Float(number) => python::float(*number).replace("inf", "Infinity").replace("nan", "NaN"),
        Data::Text(text) => ascii_json_quoted(text),
        Data::List(items) => format!("[{}]", items.iter().map(python_json).collect::<Vec<_>>().join(", ")),
        Data::Map(map) => {
            let entries = map
                .iter()
                .map(|(key, value)| format!("{}: {}", ascii_json_quoted(&key.text), python_json(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}
