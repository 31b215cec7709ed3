//! A deployment's revisions: comparing two, and planning a rollback to one.

use maud::{Markup, html};

use crate::api::history::Revision;
use crate::manager::{Comparison, Overview, Start};
use crate::model::Provenance;
use crate::server::call::{Call, read_number};
use crate::server::console::links;
use crate::server::console::parts::forms::{Action, follow};
use crate::server::console::parts::panels::{card, empty, nothing, table};
use crate::server::console::parts::text::{ago, diff};
use crate::server::console::parts::{heading, paging};
use crate::server::reply::Answer;
use crate::text::resource_diff::attribute;

pub fn plan_rollback(call: &Call) -> Answer {
    let stored = call.manager.deployments().get(call.segment("deployment"))?;
    let to = read_number("revision", call.segment("number"))?;
    follow(call, call.manager.changes().start_rollback(&stored, Some(to), true, &Start::default())?)
}

pub fn list(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let revisions = call.manager.changes().revisions(&overview.stored)?;
    let paged = paging::cut(call, revisions.iter().rev())?;
    let body = html! {
        @if let [.., before, latest] = &revisions[..] {
            @let chosen = [call.number("from")?.unwrap_or(before.revision), call.number("to")?.unwrap_or(latest.revision)];
            (comparison(call, &overview, &revisions, chosen)?)
        }
        section.card #paged {
            @if revisions.is_empty() {
                (empty("No revisions yet", "Each successful install or update becomes a revision to roll back to.", None))
            } @else {
                (table(&["Revision", "Blueprint", "Made", ""], html! { @for revision in &paged.items { (row(call, &overview, revision)) } }))
            }
            (paged.pager)
        }
    };
    heading::deployment_page(call, &overview, "Revisions", body).send(call)
}

fn row(call: &Call, overview: &Overview, revision: &Revision) -> Markup {
    let number = revision.revision.to_string();
    let label = format!("Plan a rollback to {number}");
    let rollback = Action {
        path: links::path(&["deployments", &overview.stored.id, "revisions", &number, "rollback"]),
        label: &label,
        class: Some("small"),
        is_disabled: overview.running().is_some(),
        ..Action::default()
    };
    html! {
        tr {
            td {
                a.name href=(links::execution(&revision.execution_id)) { "Revision " (number) }
                @if let Some(commit) = revision.commit.clone() {
                    p.muted { (Provenance { commit, pull_request: revision.pull_request, merged_by: revision.merged_by.clone() }.to_string()) }
                }
                @if let Some(note) = &revision.note { p.muted { (note) } }
            }
            td { (revision.blueprint_id) }
            td { (ago(revision.created_at.0)) }
            td.end { @if revision.current { span.tag { "current" } } @else { (rollback.button(call)) } }
        }
    }
}

fn comparison(call: &Call, overview: &Overview, all: &[Revision], chosen: [u32; 2]) -> Answer<Markup> {
    let Comparison { blueprint_ids: [old, new], inputs, nodes } =
        call.manager.changes().compare_revisions(&overview.stored, chosen)?;
    let blueprint = (old != new).then(|| format!("! blueprint: {old} -> {new}"));
    let inputs = inputs.iter().flat_map(|difference| attribute('!', difference, "", call.masked()));
    let lines: Vec<String> = blueprint.into_iter().chain(inputs).collect();
    let body = html! {
        form.choices.actions action=(links::within(&overview.stored.id, "revisions")) {
            @for ((name, label), chosen) in [("from", "From"), ("to", "to")].into_iter().zip(chosen) {
                label for=(name) { (label) }
                select id=(name) name=(name) {
                    @for Revision { revision, .. } in all.iter().rev() { option selected[*revision == chosen] { (revision) } }
                }
            }
            button.small { "Compare" }
        }
        @if !lines.is_empty() { (diff(&lines)) }
        ul.rows { @for (node, how) in &nodes { li { span { b { (node) } " " (how) } } } }
        @if lines.is_empty() && nodes.is_empty() { p.note { "They do not differ." } }
    };
    Ok(card("comparison", format!("From revision {} to {}", chosen[0], chosen[1]), nothing(), body))
}
