//! Messages, values, times and diffs as markup.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::manager::Execution;
use crate::model::Value;
use crate::server::call::Call;
use crate::text::{age, printable, time};

const LONGEST_UNFOLDED: usize = 200;

/// One of kedge's messages, in which names stand between backticks.
pub fn prose(message: &str) -> Markup {
    let message = printable(message);
    if !message.matches('`').count().is_multiple_of(2) {
        return html! { (message) };
    }
    html! {
        @for (place, part) in message.split('`').enumerate() {
            @if place.is_multiple_of(2) { (part) } @else { code { (part) } }
        }
    }
}

/// A long one is folded.
pub fn value(call: &Call, value: &Value) -> Markup {
    let json = value.to_json(call.masked());
    let whole = printable(&json.as_str().map_or_else(|| format!("{json:#}"), str::to_owned));
    let line = json.as_str().map_or_else(|| printable(&json.to_string()), |_| whole.clone());
    html! {
        @if value.is_null() {
            span.muted { "no value" }
        } @else if line.chars().count() <= LONGEST_UNFOLDED {
            code.value { (line) }
        } @else {
            details { summary { code { (line.chars().take(60).collect::<String>()) "…" } } pre.value { (whole) } }
        }
    }
}

pub fn ago(at: Timestamp) -> Markup {
    moment(at, &age(at))
}

pub fn moment(at: Timestamp, shown: &str) -> Markup {
    html! { time datetime=(time(at)) title=(at.strftime("%F %T UTC").to_string()) { (shown) } }
}

/// For an execution that has not ended, this is the time so far.
pub fn duration(execution: &Execution) -> String {
    span(execution.ended_at.unwrap_or_else(Timestamp::now).as_second() - execution.created_at.as_second())
}

pub fn span(seconds: i64) -> String {
    match seconds {
        ..1 => "under 1s".to_owned(),
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86400 => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d {}h", seconds / 86400, seconds % 86400 / 3600),
    }
}

/// Enough of an execution's or a plan's id to tell it from its neighbours.
pub fn short(id: &str) -> String {
    id.chars().take(8).collect()
}

/// Each line starts with `+`, `-`, `!` or a space.
pub fn diff(lines: &[String]) -> Markup {
    let class = |line: &str| match line.chars().next() {
        Some('+') => Some("added"),
        Some('-') => Some("removed"),
        Some('!') => Some("changed"),
        _ => None,
    };
    html! { div.diff { @for line in lines { div class=[class(line)] { (printable(line)) } } } }
}
