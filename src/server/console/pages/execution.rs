//! One execution: its log as it grows, what came of it, and cancelling or resuming it.

use maud::{Markup, html};

use super::drift;
use crate::manager::Start;
use crate::manager::{Execution, PlanStatus};
use crate::model::{Event, EventKind, ExecutionStatus, Role, Value, listing};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{Action, csrf, follow, posted};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::icons::Icon;
use crate::server::console::parts::panels::{card, nothing, notice};
use crate::server::console::parts::status::{self, Tone};
use crate::server::console::parts::text::{ago, duration, moment, prose, value};
use crate::server::console::parts::{heading, refusal};
use crate::server::reply::Answer;
use crate::text::printable;

/// Of a longer log, only the end is shown until the rest is asked for.
const TAIL: usize = 1000;
/// The box with which a user says that the untracked resources are dealt with.
const UNTRACKED: &str = "untracked";

pub fn cancel(call: &Call, in_a_hurry: bool) -> Answer {
    Ok(links::redirect(&links::execution(
        &call.manager.executions().cancel(call.segment("id"), in_a_hurry)?.id,
    )))
}

pub fn resume(call: &Call) -> Answer {
    let (executions, id) = (call.manager.executions(), call.segment("id"));
    match posted(call, UNTRACKED) {
        Some(_) => follow(call, executions.resume_despite_untracked(id)?),
        None => follow(call, executions.resume(id, &Start::default())?),
    }
}

pub fn show(call: &Call) -> Answer {
    // Before the events, so that a page which says that it has ended has them all.
    let execution = call.manager.executions().get(call.segment("id"))?;
    let Execution { id, deployment_id, workflow_id, .. } = &execution;
    let is_active = execution.status.is_active();
    let content = html! {
        (heading::trail(deployment_id, "Executions"))
        header.heading {
            div {
                div.title { h1 { (workflow_id) } span role="status" { (status::run(call, &execution)?) } }
                p.facts {
                    span { "Started " (ago(execution.created_at)) " by " (execution.created_by) }
                    @if let Some(name) = &execution.resumed_by { span { "Resumed by " (name) } }
                    @if let Some(outer) = &execution.part_of { span { "Part of " a href=(links::execution(outer)) { "another execution" } } }
                    span { @if is_active { "Running for " } @else { "Took " } (duration(&execution)) }
                    code { (id) }
                    @if execution.scheduled_for.is_some() { span.tag { "scheduled" } }
                    @if execution.is_dry_run { span.tag { "dry run" } }
                }
            }
            div.actions { (actions(call, &execution)?) }
        }
        div.notices { (applied_plan(call, &execution)?) (outcome(call, &execution)?) }
        (untracked(call, &execution)?)
        (log(call, &execution)?)
        (parameters(call, &execution))
        @if is_active { noscript { meta http-equiv="refresh" content="5"; } }
    };
    let title = format!("{deployment_id} · {workflow_id} · {}", status::of_run(call, &execution)?.1);
    Page { title, section: Section::Executions, pace: Pace::busy_if(is_active), content }.send(call)
}

fn actions(call: &Call, execution: &Execution) -> Answer<Markup> {
    let path = |action| links::path(&["executions", &execution.id, action]);
    let action = if execution.status == ExecutionStatus::Started {
        let question = Some("Cancel this execution? What is running stops and saves its state.");
        Action { path: path("cancel"), label: "Cancel", class: Some("danger"), question, ..Action::default() }
    } else if execution.status == ExecutionStatus::Cancelling {
        let question = Some("Kill what is running? A resource that is being created may be left untracked.");
        Action {
            path: path("kill"),
            label: "Force the cancel",
            class: Some("danger"),
            question,
            ..Action::default()
        }
    } else if call.manager.executions().is_resumable(execution)? {
        let question = Some("Go on with this execution from where it stopped?");
        Action {
            path: path("resume"),
            label: "Resume",
            icon: Some(Icon::Play),
            question,
            ..Action::default()
        }
    } else {
        return Ok(nothing());
    };
    Ok(action.button(call))
}

/// A plain resume stops for these, until somebody has looked for them.
fn untracked(call: &Call, execution: &Execution) -> Answer<Markup> {
    if !call.may(Role::Operator) || !call.manager.executions().is_resumable(execution)? {
        return Ok(nothing());
    }
    let resources = call.manager.instances().untracked_resources(execution.deployment)?;
    let form = html! {
        form.stack method="post" action=(links::path(&["executions", &execution.id, "resume"])) {
            (csrf(call))
            p { "These may exist, though no state has them. Look for each, and delete it, or add an " code { "import" } " block for it to the source." }
            ul { @for (node, address) in &resources { li { b { (node) } " " code.value { (address) } } } }
            div.caution {
                label.check { input type="checkbox" name=(UNTRACKED) required; "I have dealt with each. One that is left may be created twice." }
            }
            div.actions { button.primary { "Confirm and resume" } }
        }
    };
    Ok(if resources.is_empty() {
        nothing()
    } else {
        card("untracked", "Untracked resources", nothing(), form)
    })
}

fn applied_plan(call: &Call, execution: &Execution) -> Answer<Markup> {
    let Some(plan) = call.manager.plans().applied_by(execution)? else { return Ok(nothing()) };
    let nodes = listing(plan.details.changed_nodes());
    let message = match plan.status {
        PlanStatus::Applied if nodes.is_empty() => "It applied a plan.".to_owned(),
        PlanStatus::Applied => format!("It applied a plan, which changed {nodes}."),
        _ if execution.status.is_active() => "It is applying a plan.".to_owned(),
        _ => "It began to apply a plan, and did not finish.".to_owned(),
    };
    let link = html! { a.button.small href=(links::plan(&plan.id)) { "See that plan" } };
    Ok(notice(Tone::Idle, prose(&message), link))
}

/// What has come of it, and the next step.
fn outcome(call: &Call, execution: &Execution) -> Answer<Markup> {
    if let Some(plan) =
        call.manager.plans().left_by(execution)?.filter(|_| execution.status != ExecutionStatus::Failed)
    {
        let what = if plan.details.follows.is_some() { "follow-up plan" } else { "plan" };
        let (tone, message, label) = match plan.status {
            _ if plan.details.is_empty() => {
                (Tone::Good, "The plan has no changes.".to_owned(), "See the plan")
            }
            status if status.is_open() => {
                (Tone::Waiting, format!("A {what} is saved, and waits for a decision."), "Review the plan")
            }
            status => {
                (Tone::Idle, format!("It saved a {what}, which is {} now.", status.word()), "See the plan")
            }
        };
        return Ok(notice(
            tone,
            html! { (message) },
            html! { a.button.small.primary href=(links::plan(&plan.id)) { (label) } },
        ));
    }
    if let Some(error) = &execution.error {
        return Ok(notice(
            status::of_execution(execution.status).0,
            refusal::words(&call.readable(error)),
            nothing(),
        ));
    }
    let stored = call.manager.deployments().find(&execution.deployment_id)?;
    let Some(stored) = stored.filter(|_| !execution.status.is_active()) else { return Ok(nothing()) };
    let overview = call.manager.deployments().overview(stored)?;
    // The verdict is the deployment's as it is now, so it belongs only under the latest execution.
    let is_latest = overview.latest.as_ref().is_some_and(|latest| latest.id == execution.id);
    Ok(match overview.status.drift.as_ref().filter(|_| is_latest) {
        Some(verdict) if !verdict.is_all_clear() => drift::advice(call, &overview, true)?,
        Some(verdict) if verdict.checked_at >= execution.created_at => notice(
            Tone::Good,
            html! { b { "No drift." } " All that was checked is as it was left." },
            html! { a.button.small href=(links::deployment(&execution.deployment_id)) { "See the deployment" } },
        ),
        _ => nothing(),
    })
}

/// With `after=N`, all but the first N lines. That is how the script gets the new ones.
fn log(call: &Call, execution: &Execution) -> Answer<Markup> {
    let after = call.number::<u32>("after")?.map(|count| count as usize);
    let events = call.manager.executions().events(execution, after.unwrap_or(0))?;
    let hidden = if after.is_some() { 0 } else { events.len().saturating_sub(TAIL) };
    let body = html! {
        div.log #log role="log" aria-label="Log" tabindex="0" data-lines=(after.unwrap_or(0) + events.len()) {
            @if hidden > 0 { p.note { a href="?after=0" { "Show the " (hidden) " earlier lines" } } }
            @if after.is_none() && events.is_empty() { p.note { "This log is past its retention, and has been deleted." } }
            @for event in &events[hidden..] { (line(call, event)) }
            // The focus scrolls a page that has reloaded itself to the newest line.
            @if execution.status.is_active() { noscript { div tabindex="-1" autofocus {} } }
        }
    };
    Ok(card("output", "Log", html! { "Times in UTC" }, body))
}

fn line(call: &Call, event: &Event) -> Markup {
    let (kind, is_log) = match event.kind {
        EventKind::Log(level) => (serde_json::json!(level), true),
        other => (serde_json::json!(other), false),
    };
    let kind = kind.as_str().unwrap_or_default();
    html! {
        div.line data-kind=(kind) {
            (moment(event.at, &event.at.strftime("%T").to_string()))
            span.origin title=[event.origin.as_ref().and_then(|origin| origin.operation.as_ref())] {
                // A path of instances, as in a Component's deployment, is too long for the column.
                @if let Some(origin) = &event.origin { @if origin.instance_id.contains('/') { (origin.node_id) } @else { (origin.instance_id) } }
            }
            span.text { @if is_log && kind != "info" { b { (kind) ": " } } (printable(&call.readable(&event.message))) }
        }
    }
}

/// Without those that are empty, as most defaults are.
fn parameters(call: &Call, execution: &Execution) -> Markup {
    let is_set = |given: &Value| given.is_truthy() || given.as_bool().is_some() || given.as_i64().is_some();
    let set: Vec<_> =
        execution.parameters.iter().filter(|(_, given)| given.secret || is_set(given)).collect();
    let body = html! { dl.values.across { @for (name, given) in &set { div { dt { (name.text) } dd { (value(call, given)) } } } } };
    if set.is_empty() { nothing() } else { card("parameters", "Parameters", nothing(), body) }
}
