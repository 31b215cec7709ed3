//! A saved plan as a comment for a pull request.

use super::output::printable;
use crate::view::plan::View;

pub fn render(View { title, facts, header, rows, diffs, total }: &View) -> String {
    let mut parts = vec![format!("### {}", escaped(title)), format!("**{total}**")];
    parts.extend((!facts.is_empty()).then(|| lines(facts.iter().map(|fact| format!("- {}", escaped(fact))))));
    let head = [format!("| {} |", header.join(" | ")), "|---|---|--:|--:|--:|---|".to_owned()];
    let body = rows.iter().map(|row| format!("| {} |", row.each_ref().map(|cell| escaped(cell)).join(" | ")));
    parts.extend((!rows.is_empty()).then(|| lines(head.into_iter().chain(body))));
    for (name, diff) in diffs {
        let diff = printable(&diff.join("\n"));
        // Longer than any run of backticks in it, so that no value can end the block.
        let fence = "`".repeat(diff.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        parts.push(format!("#### {}\n\n{fence}diff\n{diff}\n{fence}", escaped(name)));
    }
    parts.join("\n\n")
}

fn lines(each: impl Iterator<Item = String>) -> String {
    each.collect::<Vec<_>>().join("\n")
}

/// An underscore inside a word is no markup, and names are full of them.
fn escaped(text: &str) -> String {
    let text = printable(text).replace('\n', " ").replace('&', "&amp;").replace('<', "&lt;");
    let is_markup = |c: char| "\\*[]|~#!@".contains(c);
    text.chars().flat_map(|c| is_markup(c).then_some('\\').into_iter().chain([c])).collect()
}
