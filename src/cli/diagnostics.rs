//! Prints errors. This is the only place that does.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::output::{eprint_line, printable};
use crate::model::{Diagnostic, Error, Span, counted};

const MOST_PRINTED: usize = 50;
/// A message may quote a name, and a name may be as long as its file.
const LONGEST_SENTENCE: usize = 2000;
/// Wider than any excerpt, which the renderer would otherwise cut again.
const WIDTH: usize = 1000;

pub fn print(error: &Error) {
    let renderer = if console::colors_enabled_stderr() { Renderer::styled() } else { Renderer::plain() };
    eprint_line(&render_all(error, renderer));
}

pub(super) fn render_all(error: &Error, renderer: Renderer) -> String {
    let renderer = renderer.term_width(WIDTH);
    let (printed, rest) = error.diagnostics().split_at(error.diagnostics().len().min(MOST_PRINTED));
    let mut texts: Vec<String> = printed.iter().map(|diagnostic| render(diagnostic, &renderer)).collect();
    if !rest.is_empty() {
        texts.push(format!(
            "... and {}: fix those above, then try again",
            counted(rest.len(), "more problem")
        ));
    }
    texts.join("\n\n")
}

fn render(diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(shortened(&diagnostic.message)));
    let (mut unquoted, mut columns) = (Vec::new(), Vec::new());
    for (position, (span, label)) in diagnostic.labels.iter().enumerate() {
        if !may_quote(&diagnostic.labels[..position], span) {
            unquoted.push(format!("{span}: {label}"));
            continue;
        }
        let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let excerpt = span.excerpt();
        let column_in_excerpt = excerpt.text[..excerpt.marked.start].chars().count() + 1;
        columns.push([column_in_excerpt, span.column()].map(|column| format!("{span}:{column}\n")));
        let snippet = Snippet::source(excerpt.text).path(&span.file.name).line_start(span.line());
        group = group.element(snippet.annotation(kind.span(excerpt.marked).label(shortened(label))));
    }
    let mut text = renderer.render(&[group]);
    // The renderer counts columns from the start of the excerpt, which may be in mid-line.
    for [counted, real] in columns {
        text = text.replacen(&counted, &real, 1);
    }
    for place in unquoted {
        text.push_str(&format!("\nnote: {}", printable(&shortened(&place))));
    }
    for line in diagnostic.detail.iter().flat_map(|detail| detail.lines()) {
        text.push_str(format!("\n  {}", printable(line)).trim_end_matches(' '));
    }
    for help in &diagnostic.help {
        text.push_str(&format!(
            "\n{} {}",
            console::style("help:").for_stderr().cyan().bold(),
            printable(&shortened(help))
        ));
    }
    text
}

/// Of a file that may hold passwords, only the first line that a diagnostic points at is quoted.
pub(super) fn may_quote(earlier: &[(Span, String)], span: &Span) -> bool {
    let first = earlier.iter().find(|(earlier, _)| earlier.file.name == span.file.name);
    !span.file.confidential || first.is_none_or(|(first, _)| first.line() == span.line())
}

/// Keeps both ends: what a message says of a long name comes after it.
fn shortened(text: &str) -> String {
    if text.len() <= LONGEST_SENTENCE {
        return text.to_owned();
    }
    let kept = LONGEST_SENTENCE / 8;
    let (start, end) = (text.floor_char_boundary(kept), text.ceil_char_boundary(text.len() - kept));
    format!("{}...{}", &text[..start], &text[end..])
}
