//! The top of a page: of one about a deployment, or about all of them.

use maud::{Markup, html};

use super::forms::Action;
use super::frame::{Pace, Page, Section};
use super::icons::Icon;
use super::panels::notice;
use super::status::{self, Tone};
use super::text::ago;
use crate::api::labels::LabelRule;
use crate::manager::Overview;
use crate::model::Role;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::reply::Answer;

/// The deployment that the path names, if it names one.
pub fn scope(call: &Call) -> Answer<Option<Overview>> {
    if call.segment("deployment").is_empty() { Ok(None) } else { subject(call).map(Some) }
}

pub fn subject(call: &Call) -> Answer<Overview> {
    Ok(call.manager.deployments().overview(call.manager.deployments().get(call.segment("deployment"))?)?)
}

pub fn plain(title: &str, explanation: &str) -> Markup {
    html! { header.heading { div { h1 { (title) } p.muted { (explanation) } } } }
}

/// Above something that belongs to a deployment. `tab` is the page that lists it.
pub fn trail(deployment_id: &str, tab: &str) -> Markup {
    html! {
        nav.trail aria-label="Breadcrumbs" {
            a href=(links::home()) { "Deployments" }
            a href=(links::deployment(deployment_id)) { (deployment_id) }
            a href=(links::within(deployment_id, &tab.to_lowercase())) { (tab) }
        }
    }
}

/// Links to the deployment that has it as a Component, and to those of its own Components.
pub fn family(Overview { stored, children, .. }: &Overview) -> Markup {
    let link = |id: &str| html! { a href=(links::deployment(id)) { (id) } };
    html! {
        @if let Some(parent) = &stored.details.parent { span { "Component of " (link(&parent.deployment_id)) } }
        @if !children.is_empty() {
            span { "Components " @for (place, child) in children.iter().enumerate() { @if place > 0 { ", " } (link(&child.id)) } }
        }
    }
}

/// A list that there is for each deployment, and for all together.
pub fn list_page(
    call: &Call,
    scope: Option<&Overview>,
    (section, title, explanation): (Section, &str, &str),
    list: Markup,
) -> Page {
    match scope {
        Some(overview) => deployment_page(call, overview, title, list),
        None => Page {
            title: title.to_owned(),
            section,
            pace: Pace::Idle,
            content: html! { (plain(title, explanation)) (list) },
        },
    }
}

pub fn deployment_page(call: &Call, overview: &Overview, tab: &str, body: Markup) -> Page {
    let (id, details) = (&overview.stored.id, &overview.stored.details);
    let (tone, word) = status::of_deployment(overview);
    let content = html! {
        nav.trail aria-label="Breadcrumbs" { a href=(links::home()) { "Deployments" } }
        header.heading {
            div {
                div.title { h1 { (id) } (tone.badge(word)) (status::verdict(overview)) }
                p.facts {
                    @if details.display_name != *id { span { (details.display_name) } }
                    span { "Blueprint " b { (overview.stored.blueprint_id) } }
                    span { "Created " (ago(overview.stored.created_at)) " by " (details.created_by) }
                    @if details.require_approval { span { (Icon::Shield) "Changes need approval" } }
                    (family(overview))
                    (labels(&details.labels))
                    @if call.may(Role::Operator) { a href=(links::within(id, "labels")) { "Edit labels" } }
                }
            }
            div.actions {
                (check_drift(overview).button(call))
                (Action {
                    path: links::within(id, "plan"),
                    label: "Make a plan",
                    icon: Some(Icon::Diff),
                    is_disabled: overview.running().is_some(),
                    ..Action::default()
                }.button(call))
                @if call.may(Role::Operator) {
                    a.button href=(links::within(id, "workflows")) { (Icon::Play) "Run a workflow" }
                }
            }
        }
        nav.tabs aria-label="This deployment" {
            @for name in ["Overview", "Inputs", "Drift", "Plans", "Executions", "Revisions", "States", "Schedules"] {
                @let path = if name == "Overview" { links::deployment(id) } else { links::within(id, &name.to_lowercase()) };
                a href=(path) aria-current=[(name == tab).then_some("page")] { (name) }
            }
        }
        div.notices { (notices(overview)) }
        (body)
    };
    let pace = Pace::busy_if(overview.running().is_some());
    Page { title: format!("{id} · {tab}"), section: Section::Deployments, pace, content }
}

/// Each leads to the deployments that have it.
pub fn labels(all: &[(String, String)]) -> Markup {
    html! {
        @for (key, value) in all {
            a.tag href={ (links::home()) (links::query([("label", &*LabelRule::text_for(key, value))])) } { (key) ": " (value) }
        }
    }
}

pub fn check_drift(overview: &Overview) -> Action<'static> {
    Action {
        path: links::within(&overview.stored.id, "check"),
        label: "Check drift",
        icon: Some(Icon::Search),
        is_disabled: !overview.is_live || overview.running().is_some(),
        ..Action::default()
    }
}

fn notices(overview: &Overview) -> Markup {
    html! {
        @if let Some(running) = overview.running() {
            (notice(
                Tone::Busy,
                html! { b { (running.workflow_id) } " is running. " (running.created_by) " started it " (ago(running.created_at)) "." },
                html! { a.button.small href=(links::execution(&running.id)) { "Follow the log" } },
            ))
        }
        @if let [newest, others @ ..] = &overview.waiting_plans[..] {
            (notice(
                Tone::Waiting,
                html! {
                    "A plan to " b { (newest.details.workflow_id) } ", made " (ago(newest.created_at)) ", is waiting."
                    @if !others.is_empty() {
                        " " a href={ (links::within(&overview.stored.id, "plans")) "?show=waiting" } { "It is not the only one." }
                    }
                },
                html! { a.button.small href=(links::plan(&newest.id)) { "Review the plan" } },
            ))
        }
    }
}
