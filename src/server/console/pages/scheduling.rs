//! The forms that create a schedule and that change one.

use maud::{Markup, html};

use super::workflows;
use crate::calendar::{Timetable, Timing};
use crate::manager::{NewSchedule, OfferedWorkflow, ScheduleChange};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{Action, csrf, posted};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::{fields, heading, refusal};
use crate::server::reply::Answer;

const STOP: &str = "stop_on_fail";

pub fn new_form(call: &Call) -> Answer {
    new_page(call, None)
}

pub fn create(call: &Call) -> Answer {
    let (id, workflow_id) = (call.segment("deployment"), call.segment("name"));
    let created = workflows::read_start(call, false).and_then(|(_, start)| {
        let name = text(call, "name").unwrap_or_else(|| workflow_id.to_owned());
        let stop_on_fail = posted(call, STOP).is_some();
        call.manager.schedules().create(
            id,
            &NewSchedule { name, start, timing: timing(call), slip: 0, stop_on_fail, replaces: false },
        )
    });
    refusal::or_form(call, to_list(call, created), new_page)
}

pub fn edit_form(call: &Call) -> Answer {
    edit_page(call, None)
}

pub fn save(call: &Call) -> Answer {
    let change =
        ScheduleChange { timing: timing(call), slip: None, stop_on_fail: Some(posted(call, STOP).is_some()) };
    let saved = call.manager.schedules().update(call.segment("deployment"), call.segment("name"), &change);
    refusal::or_form(call, to_list(call, saved), edit_page)
}

pub fn delete(call: &Call) -> Answer {
    to_list(call, call.manager.schedules().delete(call.segment("deployment"), call.segment("name")))
}

fn to_list<T>(call: &Call, done: crate::model::Result<T>) -> Answer {
    done?;
    Ok(links::redirect(&links::within(call.segment("deployment"), "schedules")))
}

fn text(call: &Call, name: &str) -> Option<String> {
    posted(call, name).map(|text| text.trim().to_owned())
}

fn timing(call: &Call) -> Timing {
    let [since, until, zone, recurrence, cron] =
        ["since", "until", "zone", "recurrence", "cron"].map(|name| text(call, name));
    Timing { since, until, zone, recurrence, cron, ..Timing::default() }
}

fn new_page(call: &Call, refusal: Option<&str>) -> Answer {
    let (deployment, workflow) = workflows::subject(call)?;
    let (id, name) = (&deployment.stored.id, call.segment("name"));
    let (offer, title) =
        (OfferedWorkflow::new(&deployment, name, &workflow), format!("Schedule {name} on {id}"));
    let content = html! {
        (heading::trail(id, "Schedules"))
        (heading::plain(&title, offer.description))
        (refusal::above_form(refusal))
        form.card.stack.narrow method="post" action=(links::path(&["deployments", id, "workflows", name, "schedule"])) {
            (csrf(call))
            (fields::line(call, "name", "Name", name, ""))
            (timing_fields(call, None, false))
            (fields::declared(call, &workflow.parameters, None))
            @if offer.is_destructive { (workflows::caution(call, id)) }
            div.actions {
                button.primary { "Create the schedule" }
                a href=(links::within(id, "workflows")) { "Choose another workflow" }
            }
        }
    };
    Page { title, section: Section::Schedules, pace: Pace::Never, content }.send(call)
}

fn edit_page(call: &Call, refusal: Option<&str>) -> Answer {
    let (id, name) = (call.segment("deployment"), call.segment("name"));
    let (schedule, title) =
        (call.manager.schedules().get(id, name)?.schedule, format!("The schedule {name} of {id}"));
    let path = links::path(&["deployments", id, "schedules", name]);
    let question = Some("Delete this schedule?");
    let delete = Action {
        path: format!("{path}/delete"),
        label: "Delete the schedule",
        class: Some("danger"),
        question,
        ..Action::default()
    };
    let content = html! {
        (heading::trail(id, "Schedules"))
        (heading::plain(&title, &format!("It runs {}. A blank field stays as it is.", schedule.workflow_id)))
        (refusal::above_form(refusal))
        form.card.stack.narrow method="post" action=(path) {
            (csrf(call))
            (timing_fields(call, Some(&schedule.timetable), schedule.stop_on_fail))
            div.actions { button.primary { "Save the schedule" } }
        }
        (delete.button(call))
    };
    Page { title, section: Section::Schedules, pace: Pace::Never, content }.send(call)
}

fn timing_fields(call: &Call, now: Option<&Timetable>, stops: bool) -> Markup {
    let shown = |read: fn(&Timetable) -> Option<String>| now.and_then(read).unwrap_or_default();
    let since = now.map_or("now".to_owned(), |own| own.since.local.strftime("%F %R").to_string());
    let until = shown(|own| Some(own.until?.local.strftime("%F %R").to_string()));
    html! {
        (fields::line(call, "recurrence", "Every", &shown(|own| own.recurrence.clone()), "Such as `30m`, `12h` or `1d`."))
        (fields::line(call, "cron", "Or by cron", &shown(|own| own.cron.clone()), "Such as `30 2 * * 1-5`. With neither, it runs once."))
        (fields::line(call, "since", "From", &since, "Such as `02:30`, `2030-01-31 02:30` or `+1h`."))
        (fields::line(call, "until", "Until", &until, "A time, or `never`."))
        (fields::line(call, "zone", "Time zone", &shown(|own| own.zone.clone()), "Such as `Europe/Berlin`. The default is the server's."))
        (fields::checkbox(call, STOP, "Disable the schedule when a run fails", stops))
    }
}
