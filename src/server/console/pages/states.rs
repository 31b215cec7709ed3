//! The history of each Module's state, and what a version has changed.

use maud::{Markup, html};

use crate::manager::StateOf;
use crate::model::{Change, ChangeKind, Difference, Role};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::panels::{card, empty, nothing, table};
use crate::server::console::parts::text::{ago, diff, short};
use crate::server::console::parts::{heading, paging};
use crate::server::reply::{Answer, Failure};
use crate::text::resource_diff::attribute;

pub fn list(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let deployment = call.manager.deployments().load(&overview.stored)?;
    let holders = call.manager.states().holders(&deployment);
    let Some(chosen) = call.parameter("of").or(holders.first().map(|instance| &*instance.id)) else {
        let none = html! { section.card { (empty("No states", "Only a Terraform Module has one.", None)) } };
        return heading::deployment_page(call, &overview, "States", none).send(call);
    };
    let of = StateOf { deployment_id: overview.stored.id.clone(), node: chosen.to_owned(), deleted: None };
    let history = call.manager.states().history(&of)?;
    let paged = paging::cut(call, history.iter().enumerate().rev())?;
    let body = html! {
        @if let Some((from, to)) = call.number("from")?.zip(call.number("to")?) { (changes(call, &of, from, to)?) }
        section.card #paged {
            nav.choices aria-label="Modules" {
                @for instance in &holders {
                    a href=(links::query([("of", &*instance.id)])) aria-current=[(instance.id == chosen).then_some("true")] {
                        @if deployment.instances_of(&instance.node_id).len() == 1 { (instance.node_id) } @else { (instance.id) }
                    }
                }
            }
            @if history.is_empty() {
                p.note { "No version is stored. The Module is not installed, or has " code { "skip_state_storage" } "." }
            } @else {
                (table(&["Version", "Resources", "Stored", "Execution", ""], html! {
                    @for (place, state) in &paged.items {
                        tr {
                            td { b { "Version " (state.version) } @if state.is_late { " " span.tag { "from a lost worker" } } }
                            td { (crate::model::counted(state.resources, "resource")) }
                            td { (ago(state.created_at)) }
                            td { a href=(links::execution(&state.execution_id)) { code { (short(&state.execution_id)) } } }
                            td.end {
                                @if let Some(before) = history[..*place].iter().rfind(|own| !own.is_late && call.may(Role::Operator)) {
                                    @let [from, to] = [before.version, state.version].map(|number| number.to_string());
                                    a href=(links::query([("of", chosen), ("from", &from), ("to", &to)])) { "What changed" }
                                }
                            }
                        }
                    }
                }))
            }
            (paged.pager)
        }
    };
    heading::deployment_page(call, &overview, "States", body).send(call)
}

fn changes(call: &Call, of: &StateOf, from: u32, to: u32) -> Answer<Markup> {
    if !call.may(Role::Operator) {
        return Err(Failure::forbidden("it takes an operator to read a state"));
    }
    let mut lines = Vec::new();
    for Change { address, kind, attributes } in call.manager.states().diff(of, from, to)? {
        let sign = match kind {
            ChangeKind::Added => '+',
            ChangeKind::Removed => '-',
            ChangeKind::Changed => '!',
        };
        lines.push(format!("{sign} {address}"));
        for difference in attributes {
            let indented = Difference { path: format!("    {}", difference.path), ..difference };
            lines.extend(attribute(sign, &indented, "", call.masked()));
        }
    }
    let body = if lines.is_empty() {
        html! { p.note { "No resource and no output differs." } }
    } else {
        diff(&lines)
    };
    Ok(card("changes", format!("From version {from} to {to}"), nothing(), body))
}
