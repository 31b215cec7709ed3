//! The plans of a deployment or of all, and making one.

use maud::{Markup, html};

use crate::manager::{PlanOf, Start, UpdateRequest};
use crate::manager::{PlannedNode, StoredPlan};
use crate::model::Counts;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::follow;
use crate::server::console::parts::frame::Section;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::text::{ago, short};
use crate::server::console::parts::{heading, paging, status};
use crate::server::reply::Answer;

const ABOUT: (Section, &str, &str) = (Section::Plans, "Plans", "What a change would do, before it does it.");

pub fn make(call: &Call) -> Answer {
    let update = UpdateRequest { installs_all: true, ..UpdateRequest::default() };
    let of = PlanOf { update: Some(update), targets: Vec::new(), replace: Vec::new() };
    let deployment = call.manager.deployments().get(call.segment("deployment"))?;
    follow(call, call.manager.changes().start_plan(&deployment, &of, &Start::default())?)
}

pub fn list(call: &Call) -> Answer {
    let (scope, only_waiting) = (heading::scope(call)?, call.parameter("show") == Some("waiting"));
    let of = scope.as_ref().map(|overview| &overview.stored);
    let paged = paging::fetch(call, |window| match only_waiting {
        true => call.manager.plans().waiting(of, window),
        false => call.manager.plans().recent(of, window),
    })?;
    let list = html! {
        section.card #paged {
            nav.choices aria-label="Filter" {
                a href="?" aria-current=[(!only_waiting).then_some("true")] { "All" }
                a href="?show=waiting" aria-current=[only_waiting.then_some("true")] { "Waiting" }
            }
            @if paged.items.is_empty() {
                (empty(
                    if only_waiting { "No plan is waiting" } else { "No plans here" },
                    "A plan shows what would be added, changed and destroyed, and can then be approved and applied.",
                    Some(&format!("kedge plan {} -i NAME=VALUE", of.map_or("DEPLOYMENT", |stored| &stored.id))),
                ))
            } @else {
                (table(&["Plan", "Deployment", "Status", "Resources", "Made", "By"], html! { @for plan in &paged.items { (row(plan)) } }))
            }
            (paged.pager)
        }
    };
    heading::list_page(call, scope.as_ref(), ABOUT, list).send(call)
}

fn row(plan: &StoredPlan) -> Markup {
    let all @ Counts { add, change, destroy, .. } =
        plan.details.nodes.iter().map(PlannedNode::expected_counts).sum();
    let counts =
        [(add, "added", "to add"), (change, "changed", "to change"), (destroy, "removed", "to destroy")];
    html! {
        tr {
            td { a.name href=(links::plan(&plan.id)) { (plan.details.workflow_id) } " " code.muted { (short(&plan.id)) } }
            td { a href=(links::deployment(&plan.deployment_id)) { (plan.deployment_id) } }
            td { (status::plan(plan)) }
            td {
                @for (count, class, what) in counts.into_iter().filter(|(count, ..)| *count > 0) {
                    span class={ "count " (class) } { (count) " " (what) } " "
                }
                @for rarer in all.rarer() { span.count.changed { (rarer) } " " }
                @if all.is_zero() {
                    span.muted { @if plan.details.has_changes() { "none counted" } @else { "no changes" } }
                }
            }
            td { (ago(plan.created_at)) }
            td { (plan.details.created_by) }
        }
    }
}
