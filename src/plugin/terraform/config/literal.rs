//! The value of an expression that is written out. Any other, and a number that would be rounded, is `None`.

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::template::Template;
use serde_json::Value as Json;

use crate::model::{Data, Integer, Map, Value};
use crate::plugin::fields::as_text;

/// `source` is the text that `expression` was parsed from.
pub fn of_hcl(expression: &Expression, source: &str) -> Option<Value> {
    Some(match expression {
        Expression::Null(_) => Value::null(),
        Expression::Bool(flag) => (*flag.value()).into(),
        Expression::Number(written) => number(source.get(written.span()?)?)?,
        Expression::String(text) => text.as_str().into(),
        Expression::StringTemplate(template) => text(template)?,
        Expression::HeredocTemplate(heredoc) => {
            text(&heredoc.template).and(heredoc_text(source.get(expression.span()?)?))?
        }
        Expression::Parenthesis(inner) => of_hcl(inner.inner(), source)?,
        Expression::Array(items) => {
            items.iter().map(|item| of_hcl(item, source)).collect::<Option<Vec<_>>>()?.into()
        }
        Expression::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let key = match key {
                    ObjectKey::Ident(name) => name.as_str().to_owned(),
                    ObjectKey::Expression(key) => as_text(&of_hcl(key, source)?),
                };
                Some((key, of_hcl(value.expr(), source)?))
            });
            entries.collect::<Option<Map>>()?.into()
        }
        _ => return None,
    })
}

pub fn of_json(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Number(written) => number(written.as_str())?,
        Json::Array(items) => items.iter().map(of_json).collect::<Option<Vec<_>>>()?.into(),
        Json::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| Some((key.as_str(), of_json(value)?)));
            entries.collect::<Option<Map>>()?.into()
        }
        plain => plain.clone().into(),
    })
}

fn text(template: &Template) -> Option<Value> {
    let parts = template.iter().map(|element| element.as_literal().map(|text| text.as_str()));
    parts.collect::<Option<String>>().map(Value::from)
}

/// From its source, because the parser drops carriage returns when it takes an indent off.
fn heredoc_text(written: &str) -> Option<Value> {
    let lines: Vec<&str> = written.split_inclusive('\n').collect();
    let [opening, lines @ .., _] = lines.as_slice() else { return None };
    let is_blank = |line: &str| line.trim().is_empty();
    let indents = lines
        .iter()
        .filter(|line| !is_blank(line))
        .map(|line| line.chars().take_while(|c| c.is_whitespace()).count());
    let indent = indents.min().filter(|_| opening.starts_with("<<-")).unwrap_or_default();
    let text: String =
        lines.iter().flat_map(|line| line.chars().skip(if is_blank(line) { 0 } else { indent })).collect();
    Some(text.replace("$${", "${").replace("%%{", "%{").into())
}

fn number(written: &str) -> Option<Value> {
    let written: String = written.split_whitespace().collect();
    if let Some(whole) = Integer::parse(&written) {
        return Some(Data::Integer(whole).into());
    }
    let significant = |number: &str| {
        let digits = number.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit);
        digits.collect::<String>().trim_matches('0').to_owned()
    };
    let float: f64 = written.parse().ok().filter(|float: &f64| float.is_finite())?;
    let shortest = float.to_string();
    let data = Integer::parse(&shortest).map_or(Data::Float(float), Data::Integer);
    (significant(&shortest) == significant(&written)).then(|| data.into())
}
