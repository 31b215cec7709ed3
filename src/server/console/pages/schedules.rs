//! The schedules of a deployment or of all, and switching one on or off.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::calendar::Timetable;
use crate::manager::StoredSchedule;
use crate::model::{ExecutionStatus, Role, headline};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::Action;
use crate::server::console::parts::frame::Section;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::status::{self, Tone};
use crate::server::console::parts::text::{ago, moment, prose, span};
use crate::server::console::parts::{heading, paging};
use crate::server::reply::Answer;

const ABOUT: (Section, &str, &str) =
    (Section::Schedules, "Schedules", "Workflows that this server runs at set times.");

pub fn switch(call: &Call, enabled: bool) -> Answer {
    let id = call.segment("deployment");
    call.manager.schedules().enable(id, call.segment("name"), enabled)?;
    let own = links::within(id, "schedules");
    Ok(links::redirect(call.parameter("next").unwrap_or(&own)))
}

pub fn list(call: &Call) -> Answer {
    let scope = heading::scope(call)?;
    let id = scope.as_ref().map(|overview| &*overview.stored.id);
    let paged = paging::cut(call, call.manager.schedules().list(id)?.into_iter())?;
    let here = id.map_or(links::to("/schedules"), |id| links::within(id, "schedules"))
        + &links::query(call.parameter("page").map(|number| ("page", number)));
    let list = html! {
        @if let Some(id) = id.filter(|_| call.may(Role::Operator)) {
            div.actions { a.button href=(links::path(&["deployments", id, "workflows", "check_drift", "schedule"])) { "New schedule" } }
        }
        section.card #paged {
            @if paged.items.is_empty() {
                (empty(
                    "No schedules here",
                    "A schedule runs a workflow at set times. A good first one watches for drift:",
                    Some(&format!("kedge drift watch {} --every 30m", id.unwrap_or("DEPLOYMENT"))),
                ))
            } @else {
                (table(
                    &["Schedule", "Deployment", "When", "Next run", "Latest run", ""],
                    html! { @for stored in &paged.items { (row(call, stored, &here)) } },
                ))
            }
            (paged.pager)
        }
    };
    heading::list_page(call, scope.as_ref(), ABOUT, list).send(call)
}

fn row(call: &Call, StoredSchedule { deployment_id, schedule, .. }: &StoredSchedule, here: &str) -> Markup {
    let (action, label) = if schedule.enabled { ("disable", "Disable") } else { ("enable", "Enable") };
    let path = links::path(&["deployments", deployment_id, "schedules", &schedule.name, action])
        + &links::query([("next", here)]);
    let last_run_at = schedule.last_run.as_ref().map(|run| run.at);
    html! {
        tr {
            td {
                @if call.may(Role::Operator) {
                    a href=(links::path(&["deployments", deployment_id, "schedules", &schedule.name])) { b { (schedule.name) } }
                } @else { b { (schedule.name) } }
                p.muted { (schedule.workflow_id) @if schedule.repairs() { " " span.tag { "repairs drift" } } }
            }
            td { a href=(links::deployment(deployment_id)) { (deployment_id) } }
            td { (rule(&schedule.timetable)) }
            td {
                @match schedule.next.map(|next| (next, next.as_second() - Timestamp::now().as_second())) {
                    Some((next, ..1)) => (moment(next, "due now")),
                    Some((next, seconds)) => (moment(next, &format!("in {}", span(seconds)))),
                    None if schedule.enabled => (Tone::Idle.badge("ended")),
                    None => (Tone::Idle.badge("disabled")),
                }
            }
            td {
                @if let Some(run) = &schedule.last_run {
                    a.plain href=[run.execution_id.as_deref().map(links::execution)] {
                        span.verdict { (status::execution(run.status)) " " span.muted { (ago(run.at)) } }
                    }
                    // The execution's page says what has become of a plan that it left.
                    @let error = run.error.as_ref().filter(|_| run.status != ExecutionStatus::AwaitingApproval);
                    @if let Some(error) = error.map(|error| headline(error)) { p.muted { (prose(error)) } }
                } @else { span.muted { "none yet" } }
                @if let Some(skip) = schedule.last_skip.as_ref().filter(|skip| Some(skip.occurrence) > last_run_at) {
                    p.muted { "Skipped " (ago(skip.occurrence)) ": " (prose(&skip.reason)) }
                }
            }
            td.end { (Action { path, label, class: Some("small"), ..Action::default() }.button(call)) }
        }
    }
}

fn rule(timetable: &Timetable) -> Markup {
    html! {
        @if let Some(period) = &timetable.recurrence {
            "every " (period) @if !timetable.weekdays.is_empty() { " on " (timetable.weekdays.join(", ")) }
        } @else if let Some(expression) = timetable.cron.as_ref().or(timetable.rrule.as_ref()) {
            code.value { (expression) }
        } @else { "once" }
        @if let Some(zone) = &timetable.zone { p.muted { (zone) } }
    }
}
