//! A refusal or a failure as the console words it: with links, and without advice for the command line.

use indexmap::IndexSet;
use maud::{Markup, html};

use super::panels::notice;
use super::status::Tone;
use super::text::prose;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::reply::Answer;

/// The console has its own way to do what these commands and flags do.
const COMMAND_LINE: [&str; 9] = [
    "kedge plan",
    "kedge executions",
    "kedge deployments",
    "kedge rollback",
    "kedge apply",
    "kedge uninstall",
    "`-",
    " -p ",
    " -n",
];

/// A refusal comes back in the form that `page` draws, with what was typed.
pub fn or_form(call: &Call, done: Answer, page: fn(&Call, Option<&str>) -> Answer) -> Answer {
    done.or_else(|refusal| {
        let mut response = page(call, Some(&refusal.message))?;
        *response.status_mut() = refusal.status;
        Ok(response)
    })
}

pub fn above_form(message: Option<&str>) -> Markup {
    html! { div.notices.narrow role="alert" { @if let Some(message) = message { (notice(Tone::Bad, words(message), buttons(message))) } } }
}

pub fn words(message: &str) -> Markup {
    let is_advice =
        |line: &&str| line.starts_with("help: ") && COMMAND_LINE.iter().any(|own| line.contains(own));
    let lines = message.lines().map(|line| line.strip_suffix(", or add `--force`").unwrap_or(line));
    prose(&lines.filter(|line| !is_advice(line)).collect::<Vec<_>>().join("\n"))
}

/// One for each execution and plan that the message names.
pub fn buttons(message: &str) -> Markup {
    let words: Vec<&str> = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
    let named =
        words.windows(2).filter(|pair| uuid::Uuid::parse_str(pair[1]).is_ok()).filter_map(
            |pair| match pair[0] {
                "execution" => Some((links::execution(pair[1]), "See that execution")),
                "plan" => Some((links::plan(pair[1]), "See that plan")),
                _ => None,
            },
        );
    html! { @for (path, label) in named.collect::<IndexSet<_>>() { a.button.small href=(path) { (label) } } }
}
