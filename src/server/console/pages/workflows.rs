//! Choosing a workflow, filling in its parameters, and starting it.

use maud::{Markup, html};

use crate::blueprint::Parameter;
use crate::manager::{Given, OfferedWorkflow, Start, Started};
use crate::model::{Error, Result};
use crate::server::call::Call;
use crate::server::console::parts::forms::{self, csrf, follow, posted, protection_box};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::heading;
use crate::server::console::parts::icons::Icon;
use crate::server::console::parts::panels::{card, nothing, notice};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::text::prose;
use crate::server::console::{MASKED, links};
use crate::server::reply::{Answer, Failure};
use crate::text::cell;

/// Keeps a parameter's field apart from the form's own, whatever its name.
const PARAMETER: &str = "parameter.";

pub fn list(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let deployment = call.manager.deployments().load(&overview.stored)?;
    let group = |id, title, belongs: fn(&OfferedWorkflow) -> bool| {
        let offers: Vec<OfferedWorkflow> = OfferedWorkflow::all(&deployment).filter(belongs).collect();
        let links = html! {
            div.offers { @for OfferedWorkflow { name, .. } in &offers {
                a href=(links::path(&["deployments", &overview.stored.id, "workflows", name])) { (Icon::Play) (name) }
            } }
        };
        if offers.is_empty() { nothing() } else { card(id, title, nothing(), links) }
    };
    let body = html! {
        (group("gentle", "Look and build", |offer| offer.availability.is_ok() && !offer.is_destructive))
        (group("destructive", "Change, stop or destroy", |offer| offer.availability.is_ok() && offer.is_destructive))
        (group("unavailable", "Not available now", |offer| offer.availability.is_err()))
    };
    heading::deployment_page(call, &overview, "Workflows", body).send(call)
}

pub fn form(call: &Call) -> Answer {
    page(call, None)
}

/// A refusal comes back in the form, with what was typed.
pub fn start(call: &Call) -> Answer {
    match prepare(call).map_err(Failure::from) {
        Ok(started) => follow(call, started),
        Err(refusal) => {
            let mut response = page(call, Some(&refusal.message))?;
            *response.status_mut() = refusal.status;
            Ok(response)
        }
    }
}

fn prepare(call: &Call) -> Result<Started> {
    let (stored, name) = (call.manager.deployments().get(call.segment("deployment"))?, call.segment("name"));
    let deployment = call.manager.deployments().load(&stored)?;
    let workflow = call.manager.executions().workflow(&deployment, name)?;
    let mut start = Start {
        workflow_id: name.to_owned(),
        is_dry_run: posted(call, "dry_run").is_some(),
        ..forms::start(call)
    };
    if OfferedWorkflow::new(&deployment, name, &workflow).is_destructive
        && !start.is_dry_run
        && posted(call, "confirmed").is_none()
    {
        return Err(Error::new(format!("`{name}` can stop or destroy resources: tick the box to confirm")));
    }
    start.parameters.extend(workflow.parameters.keys().filter_map(|name| {
        Some((name.as_str().into(), Given::Text(posted(call, &format!("{PARAMETER}{name}"))?)))
    }));
    call.manager.executions().start(&stored, &start)
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let (stored, name) = (call.manager.deployments().get(call.segment("deployment"))?, call.segment("name"));
    let deployment = call.manager.deployments().load(&stored)?;
    let workflow = call.manager.executions().workflow(&deployment, name)?;
    let OfferedWorkflow { availability, is_destructive, .. } =
        OfferedWorkflow::new(&deployment, name, &workflow);
    let title = format!("Run {name} on {}", stored.id);
    let explanation = match stored.details.require_approval {
        true => {
            "A blank field keeps its default. Whatever would change a resource is saved as a plan, for approval."
        }
        false => "A blank field keeps its default.",
    };
    let content = html! {
        (heading::trail(&stored.id, "Workflows"))
        (heading::plain(&title, explanation))
        div.notices.narrow role="alert" {
            @if let Some(refusal) = refusal {
                (notice(Tone::Bad, prose(refusal), nothing()))
            } @else if let Err(why) = &availability {
                (notice(Tone::Idle, html! { b { "Not available now: " } (prose(&why.to_string())) }, nothing()))
            }
        }
        form.card.stack.narrow method="post" action=(links::path(&["deployments", &stored.id, "workflows", name])) {
            (csrf(call))
            @for (place, (name, parameter)) in workflow.parameters.iter().enumerate() { (field(call, place, name, parameter)) }
            @if is_destructive {
                div.caution {
                    label.check {
                        input type="checkbox" name="confirmed" required;
                        span { "I understand that this can " b { "stop, replace or destroy" } " resources of " b { (stored.id) } }
                    }
                    (protection_box(call))
                }
            }
            div.actions {
                button.primary.danger[is_destructive] disabled[availability.is_err()] { (Icon::Play) "Run " (name) }
                button name="dry_run" value="true" formnovalidate disabled[availability.is_err()] { "Dry run" }
            }
        }
    };
    Page { title, section: Section::Deployments, pace: Pace::Never, content }.send(call)
}

fn field(call: &Call, place: usize, name: &str, parameter: &Parameter) -> Markup {
    let (id, hint, key) = (format!("field-{place}"), format!("hint-{place}"), format!("{PARAMETER}{name}"));
    let (typed, is_required) = (posted(call, &key), parameter.required && parameter.default.is_none());
    let default =
        parameter.default.as_ref().map(|default| cell(&default.to_json(MASKED))).unwrap_or_default();
    html! {
        div.field {
            label for=(id) {
                (name)
                @if let Some(type_name) = &parameter.type_name { " " span.tag { (type_name) } }
                @if is_required { " " span.muted { "required" } }
            }
            @if parameter.type_name.as_deref() == Some("boolean") {
                select id=(id) name=(key) required[is_required] aria-describedby=(hint) {
                    option value="" { @if default.is_empty() { "not set" } @else { (default) " (default)" } }
                    @for choice in ["true", "false"] { option selected[typed.as_deref() == Some(choice)] { (choice) } }
                }
            } @else {
                input id=(id) name=(key) value=[typed] placeholder=(default) required[is_required]
                    autocomplete="off" spellcheck="false" aria-describedby=(hint);
            }
            p.muted id=(hint) {
                (parameter.description.as_deref().unwrap_or_default())
                @match parameter.type_name.as_deref() {
                    Some("list") => { " Write it as " code { "a, b" } "." }
                    Some("dict") => { " Write it as " code { "{a: 1, b: two}" } "." }
                    _ => {}
                }
            }
        }
    }
}
