//! Choosing a workflow, filling in its parameters, and starting it.

use maud::{Markup, html};

use crate::blueprint::Workflow;
use crate::executor::Deployment;
use crate::manager::{OfferedWorkflow, Start, StoredDeployment};
use crate::model::{Error, Result};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{self, csrf, follow, posted, protection_box};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::icons::Icon;
use crate::server::console::parts::panels::{card, nothing, notice};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::{fields, heading, refusal};
use crate::server::reply::Answer;

pub fn list(call: &Call) -> Answer {
    let overview = heading::subject(call)?;
    let deployment = call.manager.deployments().load(&overview.stored)?;
    let group = |id, title, belongs: fn(&OfferedWorkflow) -> bool| {
        let offers: Vec<OfferedWorkflow> = OfferedWorkflow::all(&deployment).filter(belongs).collect();
        let links = html! {
            div.offers { @for OfferedWorkflow { name, description, .. } in &offers {
                a href=(links::path(&["deployments", &overview.stored.id, "workflows", name])) { (Icon::Play) span { (name) small.muted { (description) } } }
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

pub fn start(call: &Call) -> Answer {
    let prepared = read_start(call, posted(call, "dry_run").is_some());
    let started = prepared.and_then(|(stored, start)| call.manager.executions().start(&stored, &start));
    refusal::or_form(call, started.map_err(Into::into).and_then(|started| follow(call, started)), page)
}

/// The deployment and the workflow that the path names.
pub fn subject(call: &Call) -> Result<(Deployment, Workflow)> {
    let deployment =
        call.manager.deployments().load(&call.manager.deployments().get(call.segment("deployment"))?)?;
    let workflow = call.manager.executions().workflow(&deployment, call.segment("name"))?;
    Ok((deployment, workflow))
}

pub fn read_start(call: &Call, is_dry_run: bool) -> Result<(StoredDeployment, Start)> {
    let ((deployment, workflow), name) = (subject(call)?, call.segment("name"));
    if OfferedWorkflow::new(&deployment, name, &workflow).is_destructive
        && !is_dry_run
        && posted(call, "confirmed").is_none()
    {
        return Err(Error::new(format!("`{name}` can stop or destroy resources: tick the box to confirm")));
    }
    let mut start = Start { workflow_id: name.to_owned(), is_dry_run, ..forms::start(call) };
    start.parameters.extend(fields::read_declared(call, &workflow.parameters, None)?);
    Ok((deployment.stored, start))
}

pub fn caution(call: &Call, deployment_id: &str) -> Markup {
    html! {
        div.caution {
            label.check {
                input type="checkbox" name="confirmed" required;
                span { "I understand that this can " b { "stop, replace or destroy" } " resources of " b { (deployment_id) } }
            }
            (protection_box(call))
        }
    }
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let ((deployment, workflow), name) = (subject(call)?, call.segment("name"));
    let stored = &deployment.stored;
    let OfferedWorkflow { availability, is_destructive, description, .. } =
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
        (heading::plain(&title, &format!("{description} {explanation}")))
        (refusal::above_form(refusal))
        @if let (None, Err(why)) = (refusal, &availability) {
            div.narrow { (notice(Tone::Idle, html! { b { "Not available now: " } (refusal::words(&why.to_string())) }, nothing())) }
        }
        form.card.stack.narrow method="post" action=(links::path(&["deployments", &stored.id, "workflows", name])) {
            (csrf(call))
            (fields::declared(call, &workflow.parameters, None))
            @if is_destructive { (caution(call, &stored.id)) }
            div.actions {
                button.primary.danger[is_destructive] disabled[availability.is_err()] { (Icon::Play) "Run " (name) }
                button name="dry_run" value="true" formnovalidate disabled[availability.is_err()] { "Dry run" }
                a href=(links::path(&["deployments", &stored.id, "workflows", name, "schedule"])) { "Schedule it" }
            }
        }
    };
    Page { title, section: Section::Deployments, pace: Pace::Never, content }.send(call)
}
