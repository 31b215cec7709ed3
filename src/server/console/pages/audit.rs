//! Who has changed what.

use maud::html;

use crate::server::call::Call;
use crate::server::console::parts::frame::Section;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::text::ago;
use crate::server::console::parts::{heading, paging};
use crate::server::reply::Answer;

const ABOUT: (Section, &str, &str) = (
    Section::Audit,
    "Audit trail",
    "Every change and its author, from the console, the API and the command line.",
);

pub fn list(call: &Call) -> Answer {
    let paged = paging::fetch(call, |window| call.manager.recent_audit_trail(window))?;
    let list = html! {
        section.card #paged {
            @if paged.items.is_empty() {
                (empty("No entries here", "Each change is recorded as it is made.", None))
            } @else {
                (table(&["When", "Who", "Action", "Subject"], html! {
                    @for entry in &paged.items {
                        tr { td { (ago(entry.at)) } td { (entry.author) } td { b { (entry.action) } } td { code.value { (entry.subject) } } }
                    }
                }))
            }
            (paged.pager)
        }
    };
    heading::list_page(call, None, ABOUT, list).send(call)
}
