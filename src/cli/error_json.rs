//! Problems in a user's files as data, for editors and CI.

use serde_json::{Value as Json, json};

use crate::model::{Diagnostic, Error, Span};

/// A line of a minified file can be megabytes long.
const LONGEST_SNIPPET: usize = 400;

pub fn has_places(error: &Error) -> bool {
    error.diagnostics().iter().any(|diagnostic| !diagnostic.labels.is_empty())
}

pub fn to_json(error: &Error) -> Json {
    json!({"valid": false, "errors": error.diagnostics().iter().map(problem).collect::<Json>()})
}

fn problem(Diagnostic { message, labels, detail, help }: &Diagnostic) -> Json {
    let mut places = labels.iter().map(|(span, label)| place(span, label));
    let nowhere = json!({"file": null, "line": null, "column": null, "snippet": null, "label": null});
    let first = places.next().unwrap_or(nowhere);
    let rest = json!({"detail": detail, "help": help, "related": places.collect::<Json>()});
    [json!({"message": message}), first, rest].into_iter().reduce(super::output::extended).unwrap_or_default()
}

fn place(span: &Span, label: &str) -> Json {
    let (text, start) = (&span.file.text, span.bytes().start);
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let snippet: String =
        text[line_start..].chars().take_while(|c| *c != '\n').take(LONGEST_SNIPPET).collect();
    let column = text[line_start..start].chars().count() + 1;
    json!({"file": span.file.name, "line": span.line(), "column": column, "snippet": snippet.trim_end(), "label": label})
}
