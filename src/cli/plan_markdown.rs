//! A saved plan as a comment for a pull request.

use crate::text::plan::{HEADER, LOSSES, View};

pub fn render(View { title, losses, facts, rows, diffs, total }: &View) -> String {
    let list = |items: &[String]| lines(items.iter().map(|item| format!("- {}", escaped(item))));
    let mut parts = vec![format!("### {}", escaped(title))];
    parts.extend((!losses.is_empty()).then(|| format!("**{LOSSES}:**\n\n{}", list(losses))));
    parts.push(format!("**{total}**"));
    parts.extend((!facts.is_empty()).then(|| list(facts)));
    let head = [format!("| {} |", HEADER.join(" | ")), "|---|---|--:|--:|--:|---|".to_owned()];
    let body = rows.iter().map(|row| format!("| {} |", row.each_ref().map(|cell| escaped(cell)).join(" | ")));
    parts.extend((!rows.is_empty()).then(|| lines(head.into_iter().chain(body))));
    for diff in diffs {
        let (name, diff) = (&diff.title(), diff.lines.join("\n"));
        // Longer than any run of backticks in it, so that no value can end the block.
        let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        parts.push(format!("#### {}\n\n{fence}diff\n{diff}\n{fence}", escaped(name)));
    }
    parts.join("\n\n")
}

fn lines(each: impl Iterator<Item = String>) -> String {
    each.collect::<Vec<_>>().join("\n")
}

/// Names between backticks stay code, in which nothing is a link or a mention.
fn escaped(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let is_sound = |part: &&str| !part.is_empty() && !part.contains('|');
    if parts.len() == 1 || parts.len().is_multiple_of(2) || !parts[1..parts.len() - 1].iter().all(is_sound) {
        return without_markup(text);
    }
    let each = parts.iter().enumerate();
    let each = each
        .map(|(place, part)| if place.is_multiple_of(2) { without_markup(part) } else { (*part).to_owned() });
    each.collect::<Vec<_>>().join("`")
}

fn without_markup(text: &str) -> String {
    let is_in_word = |side: Option<char>| side.is_some_and(char::is_alphanumeric);
    let each = text.char_indices().map(|(at, c)| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        // An underscore inside a word is no markup, and names are full of them.
        '_' if is_in_word(text[..at].chars().next_back()) && is_in_word(text[at + 1..].chars().next()) => {
            c.to_string()
        }
        ':' if text[at..].starts_with("://") => "\\:".to_owned(),
        _ if "\\*[]|~#!@`_$".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    });
    each.collect()
}
