//! A saved plan in Markdown, in which users' text stays text.

use super::plan::{Diff, HEADER, LOSSES, View};

/// How much of a plan's diffs is written. Each is shorter than the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Diffs {
    Open,
    Folded,
    /// They are folded, and name each resource without its attributes.
    Outlined,
    None,
}

pub fn render(view: &View) -> String {
    format!("### {}\n\n{}", escaped(&view.title), body(view, Diffs::Open))
}

/// All but the title.
pub fn body(View { losses, facts, rows, diffs, total, .. }: &View, form: Diffs) -> String {
    let list = |items: &[String]| lines(items.iter().map(|item| format!("- {}", escaped(item))));
    let mut parts =
        Vec::from_iter((!losses.is_empty()).then(|| format!("**{LOSSES}:**\n\n{}", list(losses))));
    parts.push(format!("**{total}**"));
    parts.extend((!facts.is_empty()).then(|| list(facts)));
    let head = [format!("| {} |", HEADER.join(" | ")), "|---|---|--:|--:|--:|---|".to_owned()];
    let body = rows.iter().map(|row| format!("| {} |", row.each_ref().map(|cell| escaped(cell)).join(" | ")));
    parts.extend((!rows.is_empty()).then(|| lines(head.into_iter().chain(body))));
    parts.extend(diffs.iter().filter_map(|diff| section(diff, form)));
    parts.join("\n\n")
}

fn section(diff: &Diff, form: Diffs) -> Option<String> {
    let is_shown =
        |line: &&String| form != Diffs::Outlined || line.get(2..3).is_some_and(|first| first != " ");
    let block = code_block("diff", &lines(diff.lines.iter().filter(is_shown).cloned()));
    match form {
        Diffs::Open => Some(format!("#### {}\n\n{block}", escaped(&diff.title()))),
        Diffs::Folded | Diffs::Outlined => {
            let title = diff.title().replace('&', "&amp;").replace('<', "&lt;");
            Some(format!("<details><summary><code>{title}</code></summary>\n\n{block}\n\n</details>"))
        }
        Diffs::None => None,
    }
}

/// The fence is longer than any run of backticks in the text, so that nothing in it can end the block.
pub fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn lines(each: impl Iterator<Item = String>) -> String {
    each.collect::<Vec<_>>().join("\n")
}

/// Names between backticks stay code, in which nothing is a link or a mention.
pub fn escaped(text: &str) -> String {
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
        // The hosts look for mentions and references after they have read the escapes, so a space of no width follows.
        '@' | '#' => format!("\\{c}&#8203;"),
        ':' if text[at..].starts_with("://") => "\\:".to_owned(),
        _ if "\\*[]|~!`_$".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    });
    each.collect()
}
