//! Choosing an uploaded blueprint, and creating a deployment of it.

use maud::html;

use crate::api::USUAL_VISIBILITY;
use crate::manager::{Approval, NewDeployment, NewId};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{csrf, posted};
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::text::ago;
use crate::server::console::parts::{fields, heading, paging, refusal};
use crate::server::reply::Answer;

pub fn list(call: &Call) -> Answer {
    let paged = paging::cut(call, call.manager.blueprints().list()?.into_iter().rev())?;
    let content = html! {
        (heading::plain("New deployment", "Choose the blueprint to create it from."))
        section.card #paged {
            @if paged.items.is_empty() {
                (empty("No blueprints yet", "Upload one, and it appears here.", Some("kedge blueprints upload blueprint.yaml")))
            } @else {
                (table(&["Blueprint", "Uploaded"], html! {
                    @for stored in &paged.items {
                        tr { td { a.name href=(links::path(&["blueprints", &stored.id])) { (stored.id) } } td { (ago(stored.created_at)) } }
                    }
                }))
            }
            (paged.pager)
        }
    };
    Page { title: "New deployment".to_owned(), section: Section::Deployments, pace: Pace::Idle, content }
        .send(call)
}

pub fn form(call: &Call) -> Answer {
    page(call, None)
}

pub fn deploy(call: &Call) -> Answer {
    refusal::or_form(call, create(call), page)
}

fn create(call: &Call) -> Answer {
    let (blueprints, id) = (call.manager.blueprints(), call.segment("id"));
    let mut labels = Vec::new();
    fields::edit_labels(call, &mut labels)?;
    let new = NewDeployment {
        id: posted(call, "name").map_or(NewId::OfBlueprint, |name| NewId::Given(name.trim().to_owned())),
        inputs: fields::read_declared(call, blueprints.load(&blueprints.get(id)?)?.inputs(), None)?,
        display_name: None,
        labels,
        visibility: USUAL_VISIBILITY.to_owned(),
        approval: Approval::new(
            posted(call, "require_approval").is_some(),
            posted(call, "separate_approver").is_some(),
        ),
        rollback_on_failure: posted(call, "rollback_on_failure").is_some(),
    };
    Ok(links::redirect(&links::deployment(&call.manager.deployments().create(id, &new)?.id)))
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let (blueprints, id) = (call.manager.blueprints(), call.segment("id"));
    let (blueprint, title) = (blueprints.load(&blueprints.get(id)?)?, format!("New deployment of {id}"));
    let content = html! {
        nav.trail aria-label="Breadcrumbs" { a href=(links::home()) { "Deployments" } a href=(links::to("/blueprints")) { "Blueprints" } }
        (heading::plain(&title, "A blank field keeps its default. Nothing is installed until you apply a plan or run install."))
        (refusal::above_form(refusal))
        form.card.stack.narrow method="post" action=(links::path(&["blueprints", id])) {
            (csrf(call))
            (fields::line(call, "name", "Name", id, ""))
            (fields::declared(call, blueprint.inputs(), None))
            (fields::labels(call, &[]))
            (fields::checkbox(call, "require_approval", "Change nothing without an approved plan", false))
            (fields::checkbox(call, "separate_approver", "Require approval by someone other than the plan's author", false))
            (fields::checkbox(call, "rollback_on_failure", "Go back to the last revision whenever a change fails", false))
            div.actions { button.primary { "Create the deployment" } }
        }
    };
    Page { title, section: Section::Deployments, pace: Pace::Never, content }.send(call)
}
