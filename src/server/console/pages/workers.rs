//! The workers, their tags and their load.

use maud::{Markup, html};

use crate::server::call::Call;
use crate::server::console::parts::frame::Section;
use crate::server::console::parts::heading;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::text::ago;
use crate::server::reply::Answer;
use crate::store::Worker;

const ABOUT: (Section, &str, &str) =
    (Section::Workers, "Workers", "Other machines that run the operations of nodes with their tags.");

pub fn list(call: &Call) -> Answer {
    let workers = call.manager.workers().list()?;
    let list = html! {
        section.card {
            @if workers.is_empty() {
                (empty(
                    "No workers",
                    "Every operation runs on this server. To run some inside another network, start this there:",
                    Some("kedge worker --server URL --tag TAG"),
                ))
            } @else {
                (table(&["Worker", "Status", "Tags", "Load", "Last seen"], html! { @for worker in &workers { (row(worker)) } }))
            }
        }
    };
    heading::list_page(call, None, ABOUT, list).send(call)
}

fn row(worker @ Worker { name, heartbeat, heard_at }: &Worker) -> Markup {
    html! {
        tr {
            td { b { (name) } p.muted { (heartbeat.host) } }
            td {
                @match &heartbeat.pause {
                    _ if !worker.is_online() => (Tone::Bad.badge("offline")),
                    Some(why) => { (Tone::Warning.badge("paused")) p.muted { (why) } }
                    None => (Tone::Good.badge("online")),
                }
            }
            td { @for tag in &heartbeat.tags { span.tag { (tag) } " " } }
            td { (heartbeat.tickets.len()) " of " (heartbeat.capacity) }
            td { (ago(*heard_at)) }
        }
    }
}
