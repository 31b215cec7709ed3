//! One plan: its diff, and deciding on it.

use maud::{Markup, html};

use crate::manager::PlanVerdict;
use crate::manager::{PlanStatus, StoredPlan};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{self, csrf, follow, posted, protection_box};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::panels::{card, nothing, notice, table};
use crate::server::console::parts::refusal::{buttons, or_form};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::text::{ago, diff, prose};
use crate::server::console::parts::{heading, status};
use crate::server::reply::{Answer, Failure};
use crate::text::plan::{HEADER, LOSSES, View};

pub fn approve(call: &Call) -> Answer {
    match decide(call, PlanVerdict::Approve) {
        decided if posted(call, "apply").is_none() => decided,
        Ok(_) => apply(call),
        Err(refusal) => not_applied(call, refusal),
    }
}

pub fn reject(call: &Call) -> Answer {
    decide(call, PlanVerdict::Reject)
}

pub fn apply(call: &Call) -> Answer {
    let started = call.manager.plans().start_apply(call.segment("id"), &forms::start(call));
    started
        .map_err(Failure::from)
        .and_then(|started| follow(call, started))
        .or_else(|refusal| not_applied(call, refusal))
}

/// Leads to the run that has taken the plan, as after a second press. With none, the plan's page says why not.
fn not_applied(call: &Call, refusal: Failure) -> Answer {
    if let Some(id) = call.manager.plans().execution_of_plan(call.segment("id"))? {
        return Ok(links::redirect(&links::execution(&id)));
    }
    or_form(call, Err(refusal), page)
}

fn decide(call: &Call, verdict: PlanVerdict) -> Answer {
    let comment = posted(call, "comment").map(|text| text.trim().replace("\r\n", "\n"));
    Ok(links::redirect(&links::plan(&call.manager.plans().decide(call.segment("id"), verdict, comment)?.id)))
}

pub fn show(call: &Call) -> Answer {
    page(call, None)
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let plan = call.manager.plans().get(call.segment("id"))?;
    let View { losses, facts, rows, diffs, total, .. } =
        call.manager.plans().view(&plan, None, call.masked())?;
    let title = format!("Plan to {} {}", plan.details.workflow_id, plan.deployment_id);
    let nodes = html! {
        @for [node, cells @ ..] in &rows {
            tr { td { b { (node) } } @for cell in cells { td.muted[cell == "0" || cell == "no changes"] { (prose(cell)) } } }
        }
    };
    let lost = html! { ul.rows { @for loss in &losses { li.bad { (Tone::Bad.icon()) span.message { (prose(loss)) } } } } };
    let summary = html! {
        @if !facts.is_empty() { ul.rows { @for fact in &facts { li { span.message { (prose(fact)) } } } } }
        @if !rows.is_empty() { (table(&HEADER, nodes)) }
    };
    let content = html! {
        (heading::trail(&plan.deployment_id, "Plans"))
        header.heading {
            div {
                div.title { h1 { (title) } (status::plan(&plan)) }
                p.facts {
                    span { "Made " (ago(plan.created_at)) " by " (plan.details.created_by) }
                    code { (plan.id) }
                    @if let Some(id) = &plan.details.planned_by { a href=(links::execution(id)) { "Log of the planning" } }
                    @if let Some(id) = &plan.execution_id { a href=(links::execution(id)) { "Log of the apply" } }
                    @if let Some(id) = &plan.details.follows { a href=(links::plan(id)) { "The plan before it" } }
                    @if let Some(id) = &plan.details.followed_by { a href=(links::plan(id)) { "Its follow-up plan" } }
                }
            }
        }
        @if let Some(message) = refusal { div.notices { (refused(&plan, message)) } }
        div.columns.review {
            div {
                @if !losses.is_empty() { (card("losses", LOSSES, nothing(), lost)) }
                (card("summary", &total, nothing(), summary))
                @for (place, own) in diffs.iter().enumerate() {
                    (card(&format!("diff-{place}"), own.title(), nothing(), diff(&own.lines)))
                }
            }
            div { (card("decision", "Decision", nothing(), decision(call, &plan, call.manager.plans().may_approve(&plan)?))) }
        }
    };
    // The address of a refusal is the form's, and cannot be fetched again.
    let pace = if refusal.is_some() { Pace::Never } else { Pace::Idle };
    Page { title, section: Section::Plans, pace, content }.send(call)
}

/// The rest of the message is advice for the command line.
fn refused(plan: &StoredPlan, message: &str) -> Markup {
    let what = if plan.status == PlanStatus::Approved { "Approved, not applied" } else { "Not applied" };
    let because = message.lines().next().unwrap_or_default();
    notice(
        Tone::Warning,
        html! { b { (what) } ", because " (prose(because)) "." },
        buttons(&message.replace(&plan.id, "")),
    )
}

fn decision(call: &Call, plan: &StoredPlan, may_approve: bool) -> Markup {
    let settled = match plan.status {
        PlanStatus::Applied => Some("This plan has been applied."),
        PlanStatus::Rejected => Some("This plan has been rejected, and cannot be applied."),
        PlanStatus::Stale => Some("This plan is out of date, and cannot be applied. Make a new one."),
        PlanStatus::Proposed => Some("This plan is of a pull request. Merge that to apply it."),
        _ if plan.execution_id.is_some() => Some("This plan is being applied."),
        _ if plan.details.is_empty() => Some("This plan changes nothing, so there is nothing to approve."),
        _ if call.manager.plans().needs_force(plan).is_ok_and(|needs| needs) => {
            Some("This deployment is a Component of another. Make the change there.")
        }
        _ if !call.may(Role::Operator) => {
            Some("It takes an operator to decide on this plan, and to apply it.")
        }
        _ => None,
    };
    if let Some(text) = settled {
        return html! { p.note { (text) } };
    }
    let path = |action| links::path(&["plans", &plan.id, action]);
    let is_pending = plan.status == PlanStatus::Pending;
    let destroys = plan.details.nodes.iter().any(|node| node.expected_counts().destroy > 0);
    let question = destroys.then_some("This plan destroys or replaces resources. Apply it?");
    html! {
        form.stack method="post" action=(path(if is_pending { "approve" } else { "apply" })) {
            (csrf(call))
            div.field {
                label for="comment" { "Comment " span.muted { @if is_pending { "(optional)" } @else { "(if you reject it)" } } }
                textarea #comment name="comment" rows="3" {}
            }
            @if !plan.details.protected().is_empty() { (protection_box(call)) }
            @if is_pending && !may_approve {
                p.muted { "You made this plan, so someone else must approve it." }
            } @else {
                @if let Some(question) = question { (forms::confirmation_without_script(question)) }
                button.primary name="apply" value="true" data-confirm=[question] { @if is_pending { "Approve and apply" } @else { "Apply" } }
            }
            div.actions.even {
                @if is_pending && may_approve { button formnovalidate { "Approve only" } }
                button.danger formnovalidate formaction=(path("reject")) { "Reject" }
            }
        }
    }
}
