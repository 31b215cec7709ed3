//! The latest result of each node's drift check, what earlier checks found, and starting another.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::manager::{Overview, Start};
use crate::model::{
    Deviation, Drift, DriftReport, DriftStatus, NodeDrift, Remediation, RemediationStatus, Value, counted,
    one_line,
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
use crate::text::drift::{deviations, headline, is_notable, name, notable, periods, tally};
use crate::text::{age, cell, line_diff};

/// How many of the latest checks get a bar.
const BARS: usize = 60;

pub fn check(call: &Call, remediate: bool) -> Answer {
    let deployment = call.manager.deployments().get(call.segment("deployment"))?;
    follow(call, call.manager.executions().start(&deployment, &Start::drift_check(remediate))?)
}

pub fn show(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let reports = call.drift_history(&overview.stored.id)?;
    let body = html! {
        div.notices { (advice(call, &overview, false)?) }
        @if let Some(current) = call.current_drift(&overview.stored)? {
            (findings(&current))
        } @else if !overview.is_live {
            section.card { (empty("Not installed", "There is nothing to check.", None)) }
        } @else {
            section.card { (empty(
                if reports.is_empty() { "No drift checks yet" } else { "Not checked since it was installed" },
                "A check compares each module with the real world, and changes nothing. To have one every half hour:",
                Some(&format!("kedge drift watch {} --every 30m", overview.stored.id)),
            )) }
        }
        @if !reports.is_empty() { (history(call, &reports)?) }
    };
    heading::deployment_page(call, &overview, "Drift", body).send(call)
}

/// What to do about the verdict, if anything.
pub fn advice(call: &Call, overview: &Overview, links_to_diff: bool) -> Answer<Markup> {
    let verdict = overview.status.drift.as_ref().filter(|verdict| !verdict.is_all_clear());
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
    let again = |message: Markup| {
        let again =
            Action { label: "Check again", class: Some("small primary"), ..heading::check_drift(overview) };
        notice(Tone::Idle, message, again.button(call))
    };
    if verdict.is_outdated {
        return Ok(again(
            html! { "There has been an apply since the latest check. Another will tell whether all is well now." },
        ));
    }
    let of_drift = if verdict.status != DriftStatus::Drifted {
        nothing()
    } else if !call.manager.drift().has_outside_drift(&overview.stored)? {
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
    };
    Ok(html! {
        (of_drift)
        @if verdict.failed > 0 {
            (notice(Tone::Bad, html! { b { "A drift check is failing." } " Drift may go unnoticed." }, details("See why")))
        }
        @if verdict.unchecked > 0 {
            (again(html! { b { "It is only partly checked." } " No check has looked at all of " (counted(verdict.unchecked, "module")) "." }))
        }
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

/// `report` has each instance's latest result.
fn findings(report: &DriftReport) -> Markup {
    let is_one_check = report.nodes.iter().all(|node| node.checked_at == Some(report.checked_at));
    let is_whole = is_one_check && report.unchecked.is_empty();
    let aside = html! {
        (status::of_drift(Some(report.status())).1) ": " (tally(report))
        @if is_whole { " · " (origin(report.checked_at, report.execution_id.as_deref())) }
    };
    let body = html! {
        @if report.status() == DriftStatus::Clean && report.is_complete() {
            div.empty.good { (Icon::Tick) h3 { "No drift" } p { "All that was checked is as it was left." } }
        }
        @for node in notable(report) { (of_node(report, node, !is_whole)) }
        @for node in report.nodes.iter().filter(|node| !is_whole && !is_notable(node)) { (of_node(report, node, true)) }
        @for id in &report.unchecked {
            div.finding { div.title { h3 { (id) } (status::drift(None)) } }
        }
    };
    card("latest", if is_whole { "Latest check" } else { "Latest check of each module" }, aside, body)
}

fn origin(checked_at: Timestamp, execution_id: Option<&str>) -> Markup {
    html! { (ago(checked_at)) @if let Some(id) = execution_id { " · " a href=(links::execution(id)) { "Log" } } }
}

fn of_node(report: &DriftReport, node: &NodeDrift, has_own_age: bool) -> Markup {
    html! {
        div.finding {
            div.title {
                h3 { (name(report, node)) } (status::drift(Some(node.status())))
                @if let Some(at) = node.checked_at.filter(|_| has_own_age) {
                    span.muted { (origin(at, node.execution_id.as_deref())) }
                }
            }
            @if let Some(error) = &node.error { pre.error { (prose(error)) } }
            @if let Some(why) = &node.partly_checked {
                (notice(Tone::Warning, html! { b { "Partly checked: " } (prose(why)) }, nothing()))
            }
            @if let Some(at) = node.found_at { p.muted { "The last check that worked, " (ago(at)) ", found this drift:" } }
            @for drift in &node.changes { (change(drift)) }
            @if let Some(done) = &node.remediation { (remediation(done)) }
        }
    }
}

fn remediation(Remediation { status, message, plan_id }: &Remediation) -> Markup {
    let tone = match status {
        RemediationStatus::Repaired => Tone::Good,
        RemediationStatus::AwaitingApproval | RemediationStatus::Approved => Tone::Waiting,
        RemediationStatus::Applied | RemediationStatus::Rejected | RemediationStatus::Stale => Tone::Idle,
        RemediationStatus::HeldBack => Tone::Warning,
        RemediationStatus::Failed | RemediationStatus::DidNotHold => Tone::Bad,
    };
    let plan =
        html! { @if let Some(id) = plan_id { a.button.small href=(links::plan(id)) { "See the plan" } } };
    notice(tone, html! { b { "Remediation: " } (prose(message)) }, plan)
}

fn change(drift: &Drift) -> Markup {
    html! {
        div.change {
            header { code { (drift.address) } span.tag { (drift.cause.word()) } span.muted { (headline(drift, MASKED)) } }
            @if !deviations(drift).is_empty() {
                (table(&["Attribute", "− Actual", "+ Expected"], html! {
                    @for Deviation { path, expected, actual } in deviations(drift) {
                        tr {
                            td { code.value { (one_line(path)) } }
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
    let paged = paging::cut(call, periods(reports).into_iter().rev())?;
    let bars = &reports[reports.len().saturating_sub(BARS)..];
    let troubled = bars.iter().filter(|report| report.status() != DriftStatus::Clean).count();
    let body = html! {
        div.bars role="img" aria-label={ (troubled) " of the latest " (counted(bars.len(), "check")) " found drift or failed" } {
            @for report in bars {
                @let (tone, word) = status::of_drift(Some(report.status()));
                span class=(tone.class()) title={ (word) " (" (tally(report)) "), " (age(report.checked_at)) } {}
            }
        }
        @if paged.items.is_empty() {
            p.note { "No check has found drift." }
        } @else {
            (table(&["Appeared", "Node", "Address", "What", "Ended"], html! {
                @for period in &paged.items {
                    tr {
                        td { (ago(period.appeared_at)) }
                        td { (period.node) }
                        td { code.value { (period.address) } }
                        td { (period.what) }
                        td {
                            @if let Some(end) = period.ended_at {
                                (moment(end, &format!("after {}", span(end.as_second() - period.appeared_at.as_second()))))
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
