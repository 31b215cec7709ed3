//! A deployment at a glance: its graph, what it gives, what it has made, and its past.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::drift;
use crate::api::history::Revision;
use crate::blueprint::{Output, Topology};
use crate::executor::Deployment;
use crate::manager::Window;
use crate::manager::{Overview, Resource};
use crate::model::{Instance, counted};
use crate::server::call::Call;
use crate::server::console::parts::panels::{card, empty, nothing, notice, table};
use crate::server::console::parts::status::{self, Tone};
use crate::server::console::parts::text::{ago, prose, value};
use crate::server::console::parts::{heading, paging};
use crate::server::console::{graph, links};
use crate::server::reply::Answer;

const RECENT: Window = Window::newest(0, 5);

pub fn show(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let deployment = call.manager.deployments().load(&overview.stored)?;
    let chosen = call
        .parameter("node")
        .map(|id| call.manager.instances().node(&deployment, id))
        .transpose()?
        .map(|node| &*node.id);
    let drifts = call.manager.drift().of_instances(&deployment)?;
    let conditions: Vec<(Tone, String)> = (deployment.instances.iter().zip(drifts))
        .map(|(instance, drift)| status::of_instance(instance.state, drift, overview.running().is_some()))
        .collect();
    let resources_in_all = deployment.instances.iter().map(|instance| instance.resources).sum();
    let size = html! { (counted(deployment.topology.nodes.len(), "node")) ", " (counted(resources_in_all, "resource")) };
    let body = html! {
        div.notices { (attention(&overview)) (drift::advice(call, &overview, true)?) }
        (card("graph", "Graph", size, graph::draw(&deployment, &conditions, chosen)))
        div.columns {
            div {
                (resources(call, &deployment, &conditions, chosen)?)
                (executions(call, &overview)?)
            }
            div {
                (values(call, &overview, "Outputs", |topology| &topology.outputs)?)
                @if !deployment.topology.capabilities.is_empty() {
                    (values(call, &overview, "Capabilities", |topology| &topology.capabilities)?)
                }
                (revisions(call, &overview)?)
            }
        }
    };
    heading::deployment_page(call, &overview, "Overview", body).send(call)
}

/// A deployment that has nothing running says so in place of its resources.
fn attention(overview: &Overview) -> Markup {
    let Some(attention) = overview.status.attention.as_ref().filter(|_| overview.is_live) else {
        return nothing();
    };
    let link = html! {
        @if let Some(id) = &attention.execution_id { a.button.small href=(links::execution(id)) { "See the run" } }
    };
    notice(Tone::Warning, prose(&format!("It needs attention: {}.", attention.reason)), link)
}

fn values(
    call: &Call,
    overview: &Overview,
    title: &str,
    section: fn(&Topology) -> &IndexMap<String, Output>,
) -> Answer<Markup> {
    let values = call.manager.deployments().values(&overview.stored.id, section)?;
    let body = html! {
        @if let Err(problem) = &values.problems { (notice(Tone::Warning, prose(&call.readable(&problem.to_string())), nothing())) }
        @if values.entries.is_empty() {
            p.note { "The blueprint declares none." }
        }
        dl.values {
            @for (name, output) in &values.entries {
                div {
                    dt { (name) }
                    dd {
                        @if overview.is_live { (value(call, &output.value)) } @else { i.muted { "known after an install" } }
                        @if let Some(text) = &output.description { p.muted { (text) } }
                    }
                }
            }
        }
    };
    Ok(card(&title.to_lowercase(), title, nothing(), body))
}

/// For a node that is chosen in the graph, its instances too.
fn resources(
    call: &Call,
    deployment: &Deployment,
    conditions: &[(Tone, String)],
    chosen: Option<&str>,
) -> Answer<Markup> {
    let paged =
        paging::fetch(call, |window| call.manager.deployments().resources(deployment, chosen, window))?;
    let owner = |instance: &Instance| match deployment.instances_of(&instance.node_id).len() {
        1 => instance.node_id.clone(),
        _ => instance.id.clone(),
    };
    let body = html! {
        @if let Some(node) = chosen {
            ul.rows {
                @for position in deployment.instances_of(node) {
                    @let (tone, word) = &conditions[*position];
                    li { code { (deployment.instances[*position].id) } (tone.badge(word)) }
                }
            }
        }
        @if !paged.items.is_empty() {
            (table(&["Address", "Type", "Node"], html! {
                @for Resource { instance, address, type_name } in &paged.items {
                    tr { td { code.value { (address) } } td.muted { (type_name) } td { (owner(instance)) } }
                }
            }))
        } @else if deployment.instances.iter().any(|own| own.resources > 0 && chosen.is_none_or(|node| *node == own.node_id)) {
            p.note { "A Component's resources are listed with its own deployment." }
        } @else if chosen.is_some() || deployment.instances.iter().any(|instance| instance.state.is_live()) {
            p.note { "No resources." }
        } @else {
            (empty(
                "Nothing is installed",
                "The resources of each module are listed here once it is applied.",
                Some(&format!("kedge executions start install -d {}", deployment.stored.id)),
            ))
        }
        (paged.pager)
    };
    let title = html! { "Resources" @if let Some(node) = chosen { " of " (node) } };
    let all = html! { @if chosen.is_some() { a href="?#paged" { "Show all nodes" } } };
    Ok(card("paged", title, all, body))
}

fn executions(call: &Call, overview: &Overview) -> Answer<Markup> {
    let recent = call.manager.deployments().recent_executions(Some(&overview.stored), RECENT)?;
    let body = html! {
        @if recent.is_empty() { p.note { "Nothing has run yet." } }
        ul.rows {
            @for execution in &recent {
                li {
                    span {
                        a href=(links::execution(&execution.id)) { (execution.workflow_id) }
                        span.muted { " " (ago(execution.created_at)) " by " (execution.created_by) }
                    }
                    (status::run(call, execution)?)
                }
            }
        }
    };
    let all = html! { a href=(links::within(&overview.stored.id, "executions")) { "See all" } };
    Ok(card("executions", "Recent executions", all, body))
}

fn revisions(call: &Call, overview: &Overview) -> Answer<Markup> {
    let revisions = call.manager.changes().revisions(&overview.stored)?;
    let tag = |revision: &Revision| {
        if revision.current { Some("current".to_owned()) } else { revision.note.clone() }
    };
    let newest = revisions.iter().rev().enumerate();
    let shown = newest.filter(|(place, revision)| *place < RECENT.size || tag(revision).is_some());
    let body = html! {
        @if revisions.is_empty() { p.note { "Each successful install or update becomes a revision to roll back to." } }
        ul.rows {
            @for (_, revision) in shown {
                li {
                    span {
                        a href=(links::execution(&revision.execution_id)) { "Revision " (revision.revision) }
                        span.muted { " " (revision.blueprint_id) ", " (ago(revision.created_at.0)) }
                    }
                    @if let Some(tag) = tag(revision) { span.tag { (tag) } }
                }
            }
        }
    };
    let all = html! { a href=(links::within(&overview.stored.id, "revisions")) { "Compare or roll back" } };
    Ok(card("revisions", "Revisions", all, body))
}
