//! The boxes that a page is built from.

use maud::{Markup, Render, html};

use super::status::Tone;

/// `aside` stands at the far end of the title.
pub fn card(id: &str, title: impl Render, aside: Markup, body: Markup) -> Markup {
    html! { section.card id=(id) { header { h2 { (title) } div.aside { (aside) } } (body) } }
}

/// It scrolls sideways on a narrow screen.
pub fn table(columns: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for column in columns { th scope="col" { (column) } } } }
            tbody { (rows) }
        } }
    }
}

/// In place of a list with nothing in it: why, and the command that would change that.
pub fn empty(title: &str, explanation: &str, command: Option<&str>) -> Markup {
    html! {
        div.empty {
            h3 { (title) }
            p { (explanation) }
            @if let Some(command) = command { code.command { (command) } }
        }
    }
}

pub fn notice(tone: Tone, message: Markup, actions: Markup) -> Markup {
    html! {
        div class={ "notice " (tone.class()) } { (tone.icon()) div.message { (message) } div.actions { (actions) } }
    }
}

pub fn nothing() -> Markup {
    Markup::default()
}
