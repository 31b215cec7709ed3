//! The front page: every deployment, with those that need a look first.

use maud::{Markup, html};

use crate::api::labels::LabelRule;
use crate::manager::Overview;
use crate::manager::StoredDeployment;
use crate::model::{DriftStatus, Result, Role};
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::frame::{Pace, Page, Section};
use crate::server::console::parts::icons::Icon;
use crate::server::console::parts::panels::{empty, table};
use crate::server::console::parts::status::{self, Tone};
use crate::server::console::parts::text::ago;
use crate::server::console::parts::{heading, paging};
use crate::server::reply::{Answer, Failure};

/// The values of `show`, in the order that deployments are listed.
const VERDICTS: [(&str, Option<DriftStatus>); 4] = [
    ("drifted", Some(DriftStatus::Drifted)),
    ("failed", Some(DriftStatus::Failed)),
    ("clean", Some(DriftStatus::Clean)),
    ("unchecked", None),
];

pub fn list(call: &Call) -> Answer {
    let (search, show) =
        (call.parameter("q").unwrap_or_default().trim(), call.parameter("show").unwrap_or_default());
    let label = call.parameter("label").unwrap_or_default();
    let rule =
        (!label.is_empty()).then(|| label.parse::<LabelRule>()).transpose().map_err(Failure::bad_request)?;
    let (mut found, statuses) =
        (call.manager.deployments().labelled(rule.as_slice())?, call.manager.drift().statuses()?);
    let is_first_visit = found.is_empty() && rule.is_none();
    let words: Vec<String> = search.split_whitespace().map(str::to_lowercase).collect();
    found.retain(|deployment| words.is_empty() || matches(deployment, &words));
    found.sort_by(|one, other| one.id.cmp(&other.id));
    // A deployment is in the group of each status that holds for it, and the first of those is its verdict.
    let own =
        |deployment: &StoredDeployment| statuses.get(&deployment.key).map_or(&[None][..], Vec::as_slice);
    found.sort_by_key(|deployment| {
        VERDICTS.iter().position(|(_, status)| own(deployment).first() == Some(status))
    });
    let groups = VERDICTS.map(|(_, status)| {
        found.iter().filter(|deployment| own(deployment).contains(&status)).collect::<Vec<_>>()
    });
    let chosen = VERDICTS.iter().position(|(name, _)| *name == show);
    let shown = chosen.map_or_else(|| found.iter().collect(), |chosen| groups[chosen].clone());
    let paged = paging::cut(call, shown.into_iter())?;
    // Only the rows of this page are worth their several queries each.
    let rows = paged.items.into_iter().map(|stored| call.manager.deployments().overview(stored.clone()));
    let rows: Vec<Overview> = rows.collect::<Result<_>>()?;

    let tile = |name: &str, is_chosen: bool, count: usize, title: Markup| {
        html! {
            a.tile href=(links::query([("q", search), ("label", label), ("show", name)])) aria-current=[is_chosen.then_some("true")] {
                (title) " " strong { (count) }
            }
        }
    };
    let content = html! {
        header.heading {
            div { h1 { "Deployments" } p.muted { "What is installed, and whether it still is as it was left." } }
            div.actions { @if call.may(Role::Operator) { a.button href=(links::to("/blueprints")) { "New deployment" } } }
        }
        @if is_first_visit {
            section.card { (empty(
                "No deployments yet",
                "Install a blueprint on the server, and it appears here with its graph and its drift.",
                Some("kedge install blueprint.yaml -d NAME"),
            )) }
        } @else {
            nav.tiles aria-label="Filter by drift" {
                (tile("", chosen.is_none(), found.len(), html! { span.label { "all" } }))
                @for (place, (name, status)) in VERDICTS.into_iter().enumerate() {
                    @let (tone, word) = status::of_drift(status);
                    (tile(name, chosen == Some(place), groups[place].len(), tone.label(word)))
                }
            }
            section.card #paged {
                form.search role="search" action=(links::home()) {
                    (Icon::Search)
                    input #search type="search" name="q" value=(search) aria-label="Search deployments"
                        placeholder="Search by name, blueprint or label" aria-keyshortcuts="/";
                    @if chosen.is_some() { input type="hidden" name="show" value=(show); }
                    @if rule.is_some() {
                        input type="hidden" name="label" value=(label);
                        a.tag href=(links::query([("q", search), ("show", show)])) title="Show all labels" { (label) " ×" }
                    }
                    button.small { "Search" }
                }
                @if rows.is_empty() {
                    (empty("No deployment matches", "Try other words, or another filter.", None))
                } @else {
                    (table(&["Deployment", "Drift", "Status", "Latest execution"], html! { @for overview in &rows { (row(overview)) } }))
                }
                (paged.pager)
            }
        }
    };
    Page { title: "Deployments".to_owned(), section: Section::Deployments, pace: Pace::Idle, content }
        .send(call)
}

fn matches(StoredDeployment { id, blueprint_id, details, .. }: &StoredDeployment, words: &[String]) -> bool {
    let labels: String = details.labels.iter().map(|(key, value)| format!(" {key}:{value}")).collect();
    let text = format!("{id} {blueprint_id} {}{labels}", details.display_name).to_lowercase();
    words.iter().all(|word| text.contains(word))
}

fn row(overview: &Overview) -> Markup {
    let (StoredDeployment { id, blueprint_id, details, .. }, (tone, word)) =
        (&overview.stored, status::of_deployment(overview));
    html! {
        tr {
            td {
                a.name href=(links::deployment(id)) { (id) }
                p.facts {
                    @if details.display_name != *id { span { (details.display_name) } }
                    span { (blueprint_id) }
                    (heading::family(overview))
                    (heading::labels(&details.labels))
                }
            }
            td { a.plain href=(links::within(id, "drift")) { (status::verdict(overview)) } }
            td {
                (tone.label(word))
                @if let Some(plan) = overview.waiting_plans.first() {
                    p { a href=(links::plan(&plan.id)) { (Tone::Waiting.label("a plan is waiting")) } }
                }
            }
            td {
                @if let Some(latest) = &overview.latest {
                    a href=(links::execution(&latest.id)) { (latest.workflow_id) }
                    p.muted { (status::of_execution(latest.status).1) ", " (ago(latest.ended_at.unwrap_or(latest.created_at))) }
                } @else { span.muted { "none yet" } }
            }
        }
    }
}
