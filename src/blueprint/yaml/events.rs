//! Runs the YAML parser, and turns its errors and its panics into diagnostics.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use libyaml_safer::{EventData, Mark, Parser, ScalarStyle};

use super::near_miss;
use crate::model::{Error, Result, SourceFile, Span};

pub fn for_each(file: &Arc<SourceFile>, mut take: impl FnMut(EventData, Span) -> Result<()>) -> Result<()> {
    // The parser panics on a block scalar that ends the file without a newline.
    let padding = if file.text.ends_with('\n') { "" } else { "\n" };
    let padded = format!("{}{padding}", file.text);
    let mut parser = Parser::new();
    parser.set_input(padded.as_bytes());
    let (mut reached, mut last_text) = (0, None);
    loop {
        let mut event = without_panic(|| parser.parse())
            .ok_or_else(|| unreadable(file, reached))?
            .map_err(|error| syntax_error(file, &error, last_text.as_ref()))?;
        reached = event.end_mark.index as usize;
        let span = Span::new(file, event.start_mark.index as usize..reached);
        match &mut event.data {
            EventData::StreamEnd => return Ok(()),
            EventData::Scalar { value, style: ScalarStyle::Literal | ScalarStyle::Folded, .. }
                if reached > file.text.len() =>
            {
                drop_padding(value, &file.text[span.bytes()]);
            }
            _ => {}
        }
        last_text =
            matches!(event.data, EventData::Scalar { style: ScalarStyle::Plain, .. }).then(|| span.clone());
        take(event.data, span)?;
    }
}

/// Takes the added newline back out of the block scalar that ends the file.
fn drop_padding(value: &mut String, written: &str) {
    let keeps_blank_lines = written.split(['\n', '#']).next().is_some_and(|header| header.contains('+'));
    let ends_in_text = written.rsplit('\n').next().is_some_and(|line| !line.trim().is_empty());
    if (keeps_blank_lines || ends_in_text) && value.ends_with('\n') {
        value.pop();
    }
}

/// `None` if `parse` panics, as it does on a tag followed by a comma. Nothing is printed.
fn without_panic<T>(parse: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static PARSING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !PARSING.get() {
                report(panic);
            }
        }));
    });
    PARSING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    PARSING.set(false);
    outcome.ok()
}

fn unreadable(file: &Arc<SourceFile>, reached: usize) -> Error {
    let at = reached + file.text.get(reached..).and_then(|rest| rest.find('!')).unwrap_or(0);
    Error::new("invalid YAML: a tag has no value")
        .at(Some(&Span::new(file, at..at + 1)), "`!` starts a tag")
        .help("put text that starts with `!` in quotes")
}

/// `last_text` is the unquoted text that was read last, if nothing has been read since.
fn syntax_error(file: &Arc<SourceFile>, cause: &libyaml_safer::Error, last_text: Option<&Span>) -> Error {
    // A mark at the very end would name a line that the file does not have.
    let last = file.text.trim_end_matches('\n').len().saturating_sub(1);
    let span = |mark: Mark| {
        let at = (mark.index as usize).min(last);
        Span::new(file, at..file.text.ceil_char_boundary(at + 1))
    };
    let place = cause.problem_mark().map(span);
    let start = cause.context_mark().filter(|mark| Some(*mark) != cause.problem_mark()).map(span);
    let (problem, context) = (cause.problem(), cause.context().unwrap_or_default());
    let error = Error::new(format!("invalid YAML: {problem}"));
    if place.as_ref().is_some_and(|place| &file.text[place.bytes()] == "\t") {
        return Error::new("invalid YAML: a tab is used where only spaces may be")
            .at(place.as_ref(), "here")
            .help("indent with spaces");
    }
    // The parser notices these only at a later line, which has nothing wrong with it.
    let began_earlier =
        problem.starts_with("could not find expected ':'") || problem.contains("end of stream");
    let (place, start) = if began_earlier && start.is_some() { (start, None) } else { (place, start) };
    let wants_key =
        ["mapping values", "expected ':'", "document start"].iter().any(|words| problem.contains(words));
    let suspects = [last_text.filter(|_| wants_key), place.as_ref()];
    if let Some(cause) = suspects.into_iter().flatten().find_map(|span| near_miss::in_line(span, wants_key)) {
        return cause;
    }
    let error = error.at(place.as_ref(), "here").at(start.as_ref(), context);
    match help_for(problem, context) {
        Some(help) => error.help(help),
        None => error,
    }
}

fn help_for(problem: &str, context: &str) -> Option<&'static str> {
    Some(if problem.starts_with("mapping values") {
        "check the indentation, and put text that contains `: ` in quotes"
    } else if problem.contains("expected key") || problem.contains("expected '-'") {
        "check that this line is indented like its neighbours"
    } else if problem.contains("expected ':'") {
        "write `NAME: VALUE`, or indent this line further if it continues the one above"
    } else if problem.contains("end of stream") {
        "close the quote that starts here"
    } else if problem.contains("escape") || problem.contains("hexdecimal") {
        "put text with backslashes, such as a Windows path, in single quotes"
    } else if problem.contains("cannot start any token") || context.contains("alias") {
        "put text that starts with this character in quotes"
    } else if problem.contains("expected ','") {
        "look for a missing comma or closing bracket"
    } else {
        return None;
    })
}
