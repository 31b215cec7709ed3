//! Problems in a user's files as data, for editors and CI.

use serde_json::{Value as Json, json};

use super::diagnostics::may_quote;
use crate::model::{Diagnostic, Error, Span};

pub fn has_places(error: &Error) -> bool {
    error.diagnostics().iter().any(|diagnostic| !diagnostic.labels.is_empty())
}

pub fn to_json(error: &Error) -> Json {
    json!({"valid": false, "errors": error.diagnostics().iter().map(problem).collect::<Json>()})
}

fn problem(Diagnostic { message, labels, detail, help }: &Diagnostic) -> Json {
    let mut places = labels
        .iter()
        .enumerate()
        .map(|(position, (span, label))| place(span, label, may_quote(&labels[..position], span)));
    let nowhere = json!({"file": null, "line": null, "column": null, "snippet": null, "label": null});
    let first = places.next().unwrap_or(nowhere);
    let rest = json!({"detail": detail, "help": help, "related": places.collect::<Json>()});
    let parts = [json!({"message": message}), first, rest];
    parts.iter().filter_map(Json::as_object).flat_map(Clone::clone).collect()
}

fn place(span: &Span, label: &str, quoted: bool) -> Json {
    let snippet = quoted.then(|| span.excerpt().text.trim_end().to_owned());
    json!({"file": span.file.name, "line": span.line(), "column": span.column(), "snippet": snippet, "label": label})
}
