//! A deployment's inputs, and planning a change to them.

use maud::html;

use crate::blueprint::Blueprint;
use crate::executor::Deployment;
use crate::manager::{PlanOf, Start, UpdateRequest};
use crate::model::Role;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::{csrf, follow};
use crate::server::console::parts::frame::{Pace, Page};
use crate::server::console::parts::panels::{card, nothing};
use crate::server::console::parts::text::value;
use crate::server::console::parts::{fields, heading, refusal};
use crate::server::reply::{Answer, Failure};

pub fn show(call: &Call) -> Answer {
    page(call, None)
}

pub fn plan(call: &Call) -> Answer {
    refusal::or_form(call, start_plan(call), page)
}

fn start_plan(call: &Call) -> Answer {
    let (deployment, blueprint) = subject(call)?;
    let inputs = fields::read_declared(call, blueprint.inputs(), Some(&deployment.topology.inputs))?;
    if inputs.is_empty() {
        return Err(Failure::bad_request("no input has been edited"));
    }
    let update = UpdateRequest { inputs, installs_all: true, ..UpdateRequest::default() };
    let of = PlanOf { update: Some(update), targets: Vec::new(), replace: Vec::new() };
    follow(call, call.manager.changes().start_plan(&deployment.stored, &of, &Start::default())?)
}

fn subject(call: &Call) -> Answer<(Deployment, Blueprint)> {
    let (deployments, blueprints) = (call.manager.deployments(), call.manager.blueprints());
    let stored = deployments.get(call.segment("deployment"))?;
    Ok((deployments.load(&stored)?, blueprints.load(&blueprints.get(&stored.blueprint_id)?)?))
}

fn page(call: &Call, refusal: Option<&str>) -> Answer {
    let (deployment, blueprint) = subject(call)?;
    let (declared, current) = (blueprint.inputs(), &deployment.topology.inputs);
    let inputs = html! {
        @if declared.is_empty() {
            p.note { "The blueprint declares none." }
        } @else if call.may(Role::Operator) {
            form.stack method="post" action=(links::within(&deployment.stored.id, "inputs")) {
                (csrf(call))
                (fields::declared(call, declared, Some(current)))
                div.actions { button.primary { "Plan the change" } span.muted { "Nothing changes until the plan is applied." } }
            }
        } @else {
            dl.values {
                @for (name, parameter) in declared {
                    div {
                        dt { (name) @if let Some(type_name) = &parameter.type_name { " " span.tag { (type_name) } } }
                        dd { @if let Some(given) = current.get(name) { (value(call, given)) } p.muted { (fields::explanation(parameter, current.get(name))) } }
                    }
                }
            }
        }
    };
    let body =
        html! { (refusal::above_form(refusal)) div.narrow { (card("inputs", "Inputs", nothing(), inputs)) } };
    Page { pace: Pace::Never, ..heading::deployment_page(call, &heading::subject(call)?, "Inputs", body) }
        .send(call)
}
