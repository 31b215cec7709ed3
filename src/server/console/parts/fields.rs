//! The fields of a form, and reading what was typed in them.

use indexmap::IndexMap;
use maud::{Markup, html};
use serde_json::Value as Json;

use super::forms::posted;
use super::text::prose;
use crate::blueprint::{Call as Function, Parameter};
use crate::manager::{Arguments, Given};
use crate::model::{Error, Map, Result, Reveal, Value};
use crate::server::call::{Call, last};
use crate::server::console::MASKED;
use crate::text::{cell, read_label};

/// Keeps a declared field apart from the form's own, whatever its name.
const DECLARED: &str = "parameter.";
/// Holds the text that a field started with. Only an edited field is sent on, so an old form undoes nobody's change.
const WAS: &str = "was.";

/// One line of text. A blank one shows `placeholder`.
pub fn line(call: &Call, name: &str, label: &str, placeholder: &str, hint: &str) -> Markup {
    html! {
        div.field {
            label for=(name) { (label) }
            input id=(name) name=(name) value=[posted(call, name)] placeholder=(placeholder) autocomplete="off" spellcheck="false";
            p.muted { (prose(hint)) }
        }
    }
}

/// `at_first` holds until the form has been posted.
pub fn checkbox(call: &Call, name: &str, label: &str, at_first: bool) -> Markup {
    let is_ticked = if call.body.is_empty() { at_first } else { posted(call, name).is_some() };
    html! { label.check { input type="checkbox" name=(name) checked[is_ticked]; (label) } }
}

pub fn labels(call: &Call, current: &[(String, String)]) -> Markup {
    let was = typed(call, "labels_before")
        .unwrap_or_else(|| current.iter().map(|own| label_line(own) + "\n").collect());
    html! {
        div.field {
            label for="labels" { "Labels" }
            input type="hidden" name="labels_before" value=(was);
            textarea #labels name="labels" rows=(current.len() + 2) spellcheck="false" { (typed(call, "labels").unwrap_or(was)) }
            p.muted { "One on each line, as " code { "key:value" } "." }
        }
    }
}

/// Applies only the lines that were added or removed, so an old form undoes nobody's change.
pub fn edit_labels(call: &Call, labels: &mut Vec<(String, String)>) -> Result<()> {
    let texts = ["labels_before", "labels"].map(|name| typed(call, name).unwrap_or_default());
    let [before, after] = texts.each_ref().map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    labels.retain(|own| !before.contains(&label_line(own).trim()) || after.contains(&label_line(own).trim()));
    for line in after.iter().filter(|line| !line.is_empty() && !before.contains(line)) {
        labels.push(
            read_label(line).ok_or_else(|| Error::new(format!("write the label `{line}` as `key:value`")))?,
        );
    }
    Ok(())
}

fn label_line((key, value): &(String, String)) -> String {
    format!("{key}:{value}")
}

/// A field for each input or parameter. With `current`, each starts with its value from there.
pub fn declared(call: &Call, all: &IndexMap<String, Parameter>, current: Option<&Map>) -> Markup {
    html! {
        @for (place, (name, parameter)) in all.iter().enumerate() {
            (field(call, place, name, parameter, current.and_then(|values| values.get(name))))
        }
    }
}

/// Returns the values of the fields that have been edited.
pub fn read_declared(
    call: &Call,
    all: &IndexMap<String, Parameter>,
    current: Option<&Map>,
) -> Result<Arguments> {
    let mut arguments = Arguments::new();
    for (name, parameter) in all {
        let was = typed(call, &format!("{WAS}{name}")).unwrap_or_default();
        let is_edited = |text: &String| *text != was && !(was.is_empty() && text.trim().is_empty());
        let Some(text) = typed(call, &format!("{DECLARED}{name}")).filter(is_edited) else { continue };
        let given = match current.and_then(|values| values.get(name)) {
            Some(now) if !now.is_null() && now.as_str().is_none() => {
                Given::Typed(read_like(now, parameter, name, &text)?)
            }
            _ => Given::Text(text),
        };
        arguments.push((name.as_str().into(), given));
    }
    Ok(arguments)
}

/// A mistyped function, list or map must not become text.
fn read_like(now: &Value, parameter: &Parameter, name: &str, text: &str) -> Result<Value> {
    let is_function = Function::of(now).is_some();
    let type_name = match () {
        () if is_function && text.trim_start().starts_with('{') => Some("dict".to_owned()),
        () if is_function || parameter.type_name.is_some() => parameter.type_name.clone(),
        () => now.as_map().map(|_| "dict").or(now.as_list().map(|_| "list")).map(str::to_owned),
    };
    Parameter { type_name, default: Some(now.clone()), ..parameter.clone() }.read_text(name, text)
}

fn is_secret(parameter: &Parameter, current: Option<&Value>) -> bool {
    parameter.is_hidden || current.is_some_and(|value| value.to_json(MASKED) != value.to_json(Reveal::Yes))
}

/// What a declaration says of its values. The constraints of a secret could give it away.
pub fn explanation(parameter: &Parameter, current: Option<&Value>) -> Markup {
    html! {
        (parameter.description.as_deref().unwrap_or_default())
        @for rule in parameter.rules().filter(|_| !is_secret(parameter, current)) { " " (prose(&rule)) }
    }
}

fn field(call: &Call, place: usize, name: &str, parameter: &Parameter, current: Option<&Value>) -> Markup {
    let (id, hint, key) = (format!("field-{place}"), format!("hint-{place}"), format!("{DECLARED}{name}"));
    let is_secret = is_secret(parameter, current);
    let was = typed(call, &format!("{WAS}{name}"))
        .or(current.map(as_typed))
        .filter(|_| !is_secret)
        .unwrap_or_default();
    let text = typed(call, &key).filter(|_| !is_secret).unwrap_or_else(|| was.clone());
    let is_required = parameter.required && parameter.default.is_none() && current.is_none();
    let blank = match current {
        Some(_) if is_secret => "secret; leave blank to keep it".to_owned(),
        Some(_) => String::new(),
        None => parameter.default.as_ref().map(|default| cell(&default.to_json(MASKED))).unwrap_or_default(),
    };
    let (type_name, choices) =
        (parameter.type_name.as_deref(), if is_secret { Vec::new() } else { choices(parameter) });
    html! {
        div.field {
            label for=(id) {
                (name)
                @if let Some(type_name) = type_name { " " span.tag { (type_name) } }
                @if is_required { " " span.muted { "required" } }
            }
            @if !was.is_empty() { input type="hidden" name={ (WAS) (name) } value=(was); }
            @if !choices.is_empty() && (text.is_empty() || choices.contains(&text)) {
                select id=(id) name=(key) required[is_required] aria-describedby=(hint) {
                    @if was.is_empty() {
                        option value="" { @if blank.is_empty() { "not set" } @else { (blank) @if current.is_none() { " (default)" } } }
                    }
                    @for choice in &choices { option value=(choice) selected[*choice == text] { (choice) } }
                }
            } @else if is_secret || type_name == Some("textarea") || text.contains('\n') {
                // An `input` would drop the line ends of a key. A browser drops the first one of a `textarea`.
                textarea id=(id) name=(key) rows=(text.lines().count().clamp(1, 12)) placeholder=(blank) required[is_required]
                    autocomplete="off" spellcheck="false" aria-describedby=(hint) { "\n" (text) }
            } @else {
                input id=(id) name=(key) value=(text) placeholder=(blank) required[is_required]
                    autocomplete="off" spellcheck="false" aria-describedby=(hint);
            }
            p.muted id=(hint) {
                (explanation(parameter, current))
                @match type_name.filter(|_| was.is_empty()) {
                    Some("list") => { " Write it as " code { "a, b" } "." }
                    Some("dict") => { " Write it as " code { "{a: 1, b: two}" } "." }
                    _ => {}
                }
            }
        }
    }
}

fn choices(parameter: &Parameter) -> Vec<String> {
    match parameter.type_name.as_deref() {
        Some("boolean") => vec!["true".to_owned(), "false".to_owned()],
        Some("string" | "integer") => {
            let listed = parameter.constraints.iter().find_map(|constraint| constraint.get("valid_values"));
            listed.into_iter().flat_map(Value::children).map(as_typed).collect()
        }
        _ => Vec::new(),
    }
}

fn as_typed(value: &Value) -> String {
    match value.to_json(MASKED) {
        Json::Null => String::new(),
        Json::String(text) => text,
        other if other.to_string().len() > 60 => format!("{other:#}"),
        other => other.to_string(),
    }
}

/// A browser sends each line end as CR LF.
fn typed(call: &Call, name: &str) -> Option<String> {
    last(&call.form(), name).map(|text| text.replace("\r\n", "\n"))
}
