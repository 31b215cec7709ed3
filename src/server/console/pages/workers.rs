//! The workers, their tags and their load.

use maud::{Markup, html};

use crate::api::access::Worker;
use crate::server::call::Call;
use crate::server::console::parts::frame::Section;
use crate::server::console::parts::heading;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::text::ago;
use crate::server::reply::Answer;

const ABOUT: (Section, &str, &str) =
    (Section::Workers, "Workers", "Other machines that run the operations of nodes with their tags.");

pub fn list(call: &Call) -> Answer {
    let workers: Vec<Worker> = call.manager.workers().list()?.into_iter().map(Worker::from).collect();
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

fn row(Worker { name, host, status, tags, running, capacity, last_seen, .. }: &Worker) -> Markup {
    html! {
        tr {
            td { b { (name) } p.muted { (host) } }
            td {
                @match status.strip_prefix("paused: ") {
                    _ if status == "offline" => (Tone::Bad.badge("offline")),
                    Some(why) => { (Tone::Warning.badge("paused")) p.muted { (why) } }
                    None => (Tone::Good.badge("online")),
                }
            }
            td { @for tag in tags { span.tag { (tag) } " " } }
            td { (running) " of " (capacity) }
            td { (ago(last_seen.0)) }
        }
    }
}
