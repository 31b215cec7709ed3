//! What the latest drift check found, what earlier ones did, and starting another.

use maud::{Markup, html};

use crate::manager::{Overview, Start};
use crate::model::{
    Deviation, Drift, DriftReport, DriftStatus, NodeDrift, RemediationStatus, Value, counted,
};
use crate::server::call::Call;
use crate::server::console::parts::forms::{Action, follow};
use crate::server::console::parts::icons::Icon;
use crate::server::console::parts::panels::{card, empty, nothing, notice, table};
use crate::server::console::parts::status::{self, Tone};
use crate::server::console::parts::text::{ago, diff, moment, prose, span};
use crate::server::console::parts::{heading, paging};
use crate::server::console::{MASKED, links};
use crate::server::reply::Answer;
use crate::view::drift::{episodes, name, notable, tally};
use crate::view::{age, cell, line_diff};

/// How many of the latest checks get a bar.
const BARS: usize = 60;

pub fn check(call: &Call, remediate: bool) -> Answer {
    let deployment = call.manager.deployment(call.segment("deployment"))?;
    follow(call, call.manager.start_execution(&deployment, &Start::drift_check(remediate))?)
}

pub fn show(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let reports = call.drift_history(&overview.stored.id)?;
    let body = html! {
        div.notices { (advice(call, &overview, false)?) }
        @if let Some(latest) = reports.last() {
            (findings(latest))
            (history(call, &reports)?)
        } @else {
            section.card { (empty(
                "No drift checks yet",
                "A check compares each module with the real world, and changes nothing. To have one every half hour:",
                Some(&format!("kedge drift watch {} --every 30m", overview.stored.id)),
            )) }
        }
    };
    heading::deployment_page(call, &overview, "Drift", body).send(call)
}

/// What to do about the verdict, if anything.
pub fn advice(call: &Call, overview: &Overview, links_to_diff: bool) -> Answer<Markup> {
    let verdict = overview.status.drift.as_ref().filter(|verdict| verdict.status != DriftStatus::Clean);
    let Some(verdict) = verdict.filter(|_| overview.running().is_none()) else { return Ok(nothing()) };
    let details = |label: &str| {
        html! {
            @if links_to_diff { a.button.small href=(links::within(&overview.stored.id, "drift")) { (label) } }
        }
    };
    let drifted = |next_step: &str, action: Markup| {
        let message = html! { b { "This deployment has drifted." } " " (next_step) };
        notice(Tone::Warning, message, html! { (details("See the diff")) (action) })
    };
    Ok(if verdict.is_outdated {
        let again =
            Action { label: "Check again", class: Some("small primary"), ..heading::check_drift(overview) };
        let message = html! { "There has been an apply since the latest check. Another will tell whether all is well now." };
        notice(Tone::Idle, message, again.button(call))
    } else if verdict.status == DriftStatus::Failed {
        let message = html! { b { "A drift check is failing." } " Drift may go unnoticed." };
        notice(Tone::Bad, message, details("See why"))
    } else if !call.manager.has_outside_drift(&overview.stored)? {
        drifted("Nothing was changed outside: a change is pending, and a plan would apply it.", nothing())
    } else if overview.stored.details.require_approval {
        drifted(
            "A repair undoes what was changed outside, once its plan is approved.",
            repair(overview).button(call),
        )
    } else {
        let question = Some("Undo what was changed outside? A changed resource may be replaced.");
        drifted(
            "A repair undoes what was changed outside.",
            Action { question, ..repair(overview) }.button(call),
        )
    })
}

fn repair(overview: &Overview) -> Action<'static> {
    Action {
        path: links::within(&overview.stored.id, "repair"),
        label: "Repair",
        icon: Some(Icon::Wrench),
        // A plan that is waiting may be this very repair.
        class: Some(if overview.waiting_plans.is_empty() { "small primary" } else { "small" }),
        ..Action::default()
    }
}

fn findings(report: &DriftReport) -> Markup {
    let aside = html! {
        (tally(report)) " · " (ago(report.checked_at))
        @if let Some(id) = &report.execution_id { " · " a href=(links::execution(id)) { "Log" } }
    };
    let body = html! {
        @if let Some(error) = &report.error { (notice(Tone::Bad, prose(error), nothing())) }
        @if report.status() == DriftStatus::Clean {
            div.empty.good { (Icon::Tick) h3 { "No drift" } p { "All that was checked is as it was left." } }
        }
        @for node in notable(report) { (of_node(report, node)) }
    };
    card("latest", "Latest check", aside, body)
}

fn of_node(report: &DriftReport, node: &NodeDrift) -> Markup {
    html! {
        div.finding {
            div.title { h3 { (name(report, node)) } (status::drift(Some(node.status()))) }
            @if let Some(error) = &node.error { pre.error { (prose(error)) } }
            @for drift in &node.changes { (change(drift)) }
            @if let Some(remediation) = &node.remediation {
                @let tone = match remediation.status {
                    RemediationStatus::Repaired => Tone::Good,
                    RemediationStatus::AwaitingApproval => Tone::Waiting,
                    RemediationStatus::HeldBack => Tone::Idle,
                    RemediationStatus::Failed | RemediationStatus::DidNotHold => Tone::Bad,
                };
                (notice(tone, html! { b { "Remediation: " } (prose(&remediation.message)) }, nothing()))
            }
        }
    }
}

fn change(drift: &Drift) -> Markup {
    html! {
        div.change {
            header { code { (drift.address) } span.tag { (drift.cause.word()) } span.muted { (drift.summary()) } }
            @if !drift.attributes.is_empty() {
                (table(&["Attribute", "− Actual", "+ Expected"], html! {
                    @for Deviation { path, expected, actual } in &drift.attributes {
                        tr {
                            td { code.value { (path) } }
                            @if line_diff::suits(actual, expected, MASKED) {
                                td.lines colspan="2" { (diff(&line_diff::lines(actual, expected, MASKED))) }
                            } @else {
                                td.removed { code.value { (side(actual)) } }
                                td.added { code.value { (side(expected)) } }
                            }
                        }
                    }
                }))
            }
        }
    }
}

/// Unlike a terminal's line, a cell has room for a text of several lines.
fn side(value: &Value) -> String {
    match value.to_json(MASKED) {
        text if text.as_str().is_some_and(|text| text.trim_end().contains('\n')) => cell(&text),
        _ => line_diff::inline(value, MASKED),
    }
}

fn history(call: &Call, reports: &[DriftReport]) -> Answer<Markup> {
    let paged = paging::cut(call, episodes(reports).into_iter().rev())?;
    let bars = &reports[reports.len().saturating_sub(BARS)..];
    let troubled = bars.iter().filter(|report| report.status() != DriftStatus::Clean).count();
    let body = html! {
        div.bars role="img" aria-label={ (troubled) " of the latest " (counted(bars.len(), "check")) " found drift or failed" } {
            @for report in bars {
                @let (tone, word) = status::of_drift(Some(report.status()));
                span class=(tone.class()) title={ (word) ", " (age(report.checked_at)) } {}
            }
        }
        @if paged.items.is_empty() {
            p.note { "No check has found drift." }
        } @else {
            (table(&["Appeared", "Node", "Address", "What", "Ended"], html! {
                @for episode in &paged.items {
                    tr {
                        td { (ago(episode.appeared_at)) }
                        td { (episode.node) }
                        td { code.value { (episode.address) } }
                        td { (episode.what) }
                        td {
                            @if let Some(end) = episode.ended_at {
                                (moment(end, &format!("after {}", span(end.as_second() - episode.appeared_at.as_second()))))
                            } @else { (Tone::Warning.label("not yet")) }
                        }
                    }
                }
            }))
        }
        (paged.pager)
    };
    let since = html! { (counted(reports.len(), "check")) @if let Some(first) = reports.first() { ", the first " (ago(first.checked_at)) } };
    Ok(card("paged", "History", since, body))
}
