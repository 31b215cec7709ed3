//! The executions of a deployment, or of all.

use maud::html;

use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::text::{ago, duration, short};
use crate::server::console::parts::{heading, paging, status};
use crate::server::reply::Answer;

const ABOUT: (Section, &str, &str) =
    (Section::Executions, "Executions", "Every run of a workflow, newest first.");

pub fn list(call: &Call) -> Answer {
    let scope = heading::scope(call)?;
    let of = scope.as_ref().map(|overview| &overview.stored);
    let paged = paging::fetch(call, |window| call.manager.deployments().recent_executions(of, window))?;
    let list = html! {
        section.card #paged {
            @if paged.items.is_empty() {
                (empty(
                    "No executions here",
                    "Whatever runs is listed here with its log, whether a person, a schedule or a push started it.",
                    Some(&format!("kedge executions start install -d {}", of.map_or("DEPLOYMENT", |stored| &stored.id))),
                ))
            } @else {
                (table(&["Workflow", "Deployment", "Status", "Started", "By", "Took"], html! {
                    @for execution in &paged.items {
                        tr {
                            td {
                                a.name href=(links::execution(&execution.id)) { (execution.workflow_id) }
                                " " code.muted { (short(&execution.id)) }
                                @if execution.is_dry_run { " " span.tag { "dry run" } }
                            }
                            td { a href=(links::deployment(&execution.deployment_id)) { (execution.deployment_id) } }
                            td { (status::run(call, execution)?) }
                            td { (ago(execution.created_at)) }
                            td { (execution.created_by) @if execution.scheduled_for.is_some() { " " span.tag { "scheduled" } } }
                            td.muted { (duration(execution)) }
                        }
                    }
                }))
            }
            (paged.pager)
        }
    };
    let pace = Pace::busy_if(paged.items.iter().any(|execution| execution.status.is_active()));
    Page { pace, ..heading::list_page(call, scope.as_ref(), ABOUT, list) }.send(call)
}
