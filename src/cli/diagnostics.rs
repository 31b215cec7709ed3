//! Prints errors. This is the only place that does.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::output::{eprint_line, printable};
use crate::model::{Diagnostic, Error};

pub fn print(error: &Error) {
    let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    let texts: Vec<String> =
        error.diagnostics().iter().map(|diagnostic| render(diagnostic, &renderer)).collect();
    eprint_line(&texts.join("\n\n"));
}

fn render(diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(&diagnostic.message));
    for (position, (span, label)) in diagnostic.labels.iter().enumerate() {
        let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let annotation = kind.span(span.bytes()).label(label);
        group = group.element(Snippet::source(&span.file.text).path(&span.file.name).annotation(annotation));
    }
    let mut text = renderer.render(&[group]);
    for line in diagnostic.detail.iter().flat_map(|detail| detail.lines()) {
        text.push_str(format!("\n  {}", printable(line)).trim_end_matches(' '));
    }
    for help in &diagnostic.help {
        text.push_str(&format!(
            "\n{} {}",
            console::style("help:").for_stderr().cyan().bold(),
            printable(help)
        ));
    }
    text
}
