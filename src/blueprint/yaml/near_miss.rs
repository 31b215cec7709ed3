//! Names the slips that come from typing and pasting: text that looks like the YAML that was meant.
//!
//! Some break the syntax, and the parser blames another place. Others are valid YAML with a meaning
//! that nobody intends. Text in quotes is always taken as it is.

use std::ops::Range;
use std::sync::Arc;

use crate::model::{Error, Result, SourceFile, Span, Value};

const OPENING_QUOTES: [char; 5] = ['“', '‘', '„', '”', '’'];
const CLOSING_QUOTES: [char; 4] = ['”', '’', '“', '‘'];

/// What a scalar is to the list or map that holds it.
#[derive(Clone, Copy, PartialEq)]
pub enum TextPlace {
    Key,
    Value,
    /// A description, where typography does no harm.
    Prose,
}

/// A slip, with the bytes that show it in the text that was searched.
struct Typo {
    bytes: Range<usize>,
    problem: String,
    help: &'static str,
}

impl Typo {
    fn new(bytes: Range<usize>, problem: &str, help: &'static str) -> Self {
        Self { bytes, problem: problem.to_owned(), help }
    }

    /// `start` is where the searched text begins in `file`.
    fn into_error(self, file: &Arc<SourceFile>, start: usize) -> Error {
        let span = Span::new(file, start + self.bytes.start..start + self.bytes.end);
        Error::new(self.problem).at(Some(&span), "here").help(self.help)
    }
}

/// Searched for before parsing, since inside a map `<<<<<<< HEAD` can pass for more of a value.
pub fn find_conflict_marker(file: &Arc<SourceFile>) -> Result<()> {
    let found = ["<<<<<<< ", ">>>>>>> "].into_iter().find_map(|marker| {
        let starts_line = |at: &usize| *at == 0 || file.text[..*at].ends_with('\n');
        let at = file.text.match_indices(marker).map(|(at, _)| at).find(starts_line)?;
        Some(at..at + marker.trim_end().len())
    });
    let help = "keep one side of the conflict, and remove the lines of `<`, `=` and `>`";
    found.map_or(Ok(()), |bytes| {
        Err(Typo::new(bytes, "the file holds an unresolved merge conflict", help).into_error(file, 0))
    })
}

/// Why the line where `span` starts is not the YAML that it resembles, once the parser has failed there.
/// `plugin:name` is fine in a list, so its colon is blamed only `where_key_fits`.
pub fn in_line(span: &Span, where_key_fits: bool) -> Option<Error> {
    let bytes = span.file.line_at(span.bytes().start).1;
    let line = &span.file.text[bytes.clone()];
    let content = line.trim_start_matches(' ');
    let content = content.strip_prefix("- ").unwrap_or(content);
    let slip = foreign_syntax(content)
        .or_else(|| odd_space(content))
        .or_else(|| curly_quote(content))
        .or_else(|| wrong_separator(content).filter(|_| where_key_fits))?;
    Some(slip.into_error(&span.file, bytes.end - content.len()).within("invalid YAML"))
}

/// Checks a scalar that was written without quotes.
pub fn in_text(text: &str, span: &Span, role: TextPlace) -> Result<()> {
    let start = span.bytes().start;
    let written = &span.file.text[span.bytes()];
    let slip = match role {
        TextPlace::Key
            if written.starts_with("//") && written.contains(' ') || written.starts_with("/* ") =>
        {
            foreign_syntax(written)
        }
        // `{name:value}` is a key with no value.
        TextPlace::Key if !span.file.text[span.bytes().end..].trim_start_matches(' ').starts_with(':') => {
            odd_space(written).or_else(|| wrong_separator(written).filter(|_| written.contains(':')))
        }
        _ => None,
    };
    let slip = slip.or_else(|| match role {
        _ if text.is_ascii() => None,
        TextPlace::Prose => None,
        TextPlace::Key | TextPlace::Value => odd_space(written).or_else(|| {
            // A comma inside the quotes may have cut the text short of the closing one.
            let inside = text.strip_prefix(OPENING_QUOTES)?;
            curly_quote(written)
                .filter(|_| inside.ends_with(CLOSING_QUOTES) || !inside.contains(CLOSING_QUOTES))
        }),
    });
    slip.map_or(Ok(()), |slip| Err(slip.into_error(&span.file, start)))
}

/// Lines such as `name:value` or `name = value` join into one long text, where a map was meant.
pub fn in_whole_document(document: Value) -> Result<Value> {
    document
        .as_str()
        .and(document.span.as_ref())
        .and_then(|span| in_line(span, true))
        .map_or(Ok(document), Err)
}

fn foreign_syntax(content: &str) -> Option<Typo> {
    let kinds: [(&[&str], &str, &str); 4] = [
        (&["```", "~~~"], "this is a Markdown code fence", "remove the fence lines from around the YAML"),
        (
            &["//", "/*"],
            "this is not how YAML writes a comment, and JSON has none",
            "start a comment with `#`",
        ),
        (&["– ", "— ", "• "], "a list item starts with a typographic dash or bullet", "type a plain `-`"),
        (&["<!DOCTYPE", "<!doctype", "<html"], "this is an HTML page", "download the raw file instead"),
    ];
    kinds.into_iter().find_map(|(starts, problem, help)| {
        starts
            .iter()
            .find(|start| content.starts_with(**start))
            .map(|start| Typo::new(0..start.len(), problem, help))
    })
}

/// A character that looks like a space or like nothing, where it would have to be syntax to be harmless:
/// at either end of the text, or after a colon or a leading dash.
fn odd_space(content: &str) -> Option<Typo> {
    content.char_indices().find_map(|(at, character)| {
        let name = match character {
            '\u{a0}' | '\u{202f}' => "a non-breaking space",
            '\u{2000}'..='\u{200a}' | '\u{3000}' => "a typographic space",
            '\u{200b}' | '\u{2060}' => "a zero-width space",
            '\u{feff}' => "a byte order mark",
            _ => return None,
        };
        let end = at + character.len_utf8();
        let before = &content[..at];
        let is_syntax = matches!(before, "" | "-") || before.ends_with([':', '\n']) || end == content.len();
        is_syntax.then(|| Typo {
            bytes: at..end,
            problem: format!("{name} (U+{:04X}) is not a space to YAML", u32::from(character)),
            help: "delete it or type an ordinary space; to keep it in a value, put the value in quotes",
        })
    })
}

fn curly_quote(content: &str) -> Option<Typo> {
    let opens_value = |(at, _): &(usize, &str)| {
        let before = content[..*at].trim_end_matches(' ');
        before.is_empty() || before.ends_with([':', '[', '{', ','])
    };
    let (at, quote) = content.match_indices(OPENING_QUOTES).find(opens_value)?;
    let help = "type straight quotes instead; to keep curly ones in a value, put straight ones around them";
    Some(Typo::new(at..at + quote.len(), "curly quotes are not quotes to YAML", help))
}

/// What follows the name that starts `content`, if it was meant to be `: `.
fn wrong_separator(content: &str) -> Option<Typo> {
    let after_name = content.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    let rest = after_name.trim_start_matches(' ');
    let at = content.len() - rest.len();
    let mut characters = rest.chars();
    let (separator, next) = (characters.next()?, characters.next());
    let problem = match (separator, next) {
        _ if after_name.len() == content.len() || rest.starts_with("://") => return None,
        (':', Some(next)) if !next.is_whitespace() => "a space is missing after the colon",
        ('=', _) => "a name and its value are joined by `=`",
        ('：', _) => "a full-width colon is not a colon to YAML",
        _ => return None,
    };
    Some(Typo::new(at..at + separator.len_utf8(), problem, "write `NAME: VALUE`, with a colon and a space"))
}
