//! Editing a deployment's labels.

use maud::html;

use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::csrf;
use crate::server::console::parts::frame::{Pace, Page};
use crate::server::console::parts::{fields, heading, refusal};
use crate::server::reply::Answer;

pub fn form(call: &Call) -> Answer {
    page(call, None)
}

pub fn save(call: &Call) -> Answer {
    let id = call.segment("deployment");
    let saved = call.manager.deployments().edit_labels(id, |labels| fields::edit_labels(call, labels));
    refusal::or_form(call, saved.map(|_| links::redirect(&links::deployment(id))).map_err(Into::into), page)
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let overview = heading::subject(call)?;
    let body = html! {
        (refusal::above_form(refusal))
        form.card.stack.narrow method="post" action=(links::within(&overview.stored.id, "labels")) {
            (csrf(call))
            (fields::labels(call, &overview.stored.details.labels))
            div.actions { button.primary { "Save the labels" } }
        }
    };
    Page { pace: Pace::Never, ..heading::deployment_page(call, &overview, "Labels", body) }.send(call)
}
