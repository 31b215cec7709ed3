//! The web console: pages that are rendered here, and forms that work without its one script.
//!
//! `pages/` has the handlers, `parts/` what several pages show, and `graph/` a deployment's diagram.
//! Text reaches a page only through `maud`, which escapes it, and a URL only through `links`.

mod assets;
mod failure;
mod graph;
mod links;
mod pages;
mod parts;

use axum::http::Method;

use super::route::{Access, Door, Handler, Route};
use crate::model::{Reveal, Role};
pub use failure::failure;
pub use links::set_prefix;
use pages::{
    audit, blueprints, deployment, deployments, drift, execution, executions, inputs, labels, login, plan,
    plans, revisions, schedules, scheduling, states, workers, workflows,
};

/// Whatever the role: a page can be looked at over a shoulder.
const MASKED: Reveal = Reveal::No;

pub fn routes() -> Vec<Route> {
    let route = |method: Method, access| {
        move |path, summary, handler: Handler| {
            Route::new(Door::Console, method.clone(), path, access, summary, handler)
        }
    };
    let (viewer, operator) = (Access::AtLeast(Role::Viewer), Access::AtLeast(Role::Operator));
    let (open, page, action) =
        (route(Method::GET, Access::Open), route(Method::GET, viewer), route(Method::POST, operator));
    let operators_page = route(Method::GET, operator);
    vec![
        open(assets::STYLESHEET, "The stylesheet", assets::stylesheet),
        open(assets::SCRIPT, "The script", assets::script),
        open(assets::ICON, "The icon", assets::icon),
        open("/login", "The login form", login::form),
        route(Method::POST, Access::Open)("/login", "Log in", login::log_in),
        route(Method::POST, viewer)("/logout", "Log out", login::log_out),
        page("/", "Deployments", deployments::list),
        page("/deployments/{deployment}", "A deployment", deployment::show),
        page("/deployments/{deployment}/drift", "Its drift", drift::show),
        page("/deployments/{deployment}/executions", "Its executions", executions::list),
        page("/deployments/{deployment}/plans", "Its plans", plans::list),
        page("/deployments/{deployment}/schedules", "Its schedules", schedules::list),
        operators_page("/deployments/{deployment}/workflows", "Its workflows", workflows::list),
        operators_page("/deployments/{deployment}/workflows/{name}", "A workflow's form", workflows::form),
        action("/deployments/{deployment}/workflows/{name}", "Start a workflow", workflows::start),
        action("/deployments/{deployment}/check", "Check drift", |call| drift::check(call, false)),
        action("/deployments/{deployment}/repair", "Repair drift", |call| drift::check(call, true)),
        action("/deployments/{deployment}/plan", "Make a plan", plans::make),
        action("/deployments/{deployment}/schedules/{name}/enable", "Enable a schedule", |call| {
            schedules::switch(call, true)
        }),
        action("/deployments/{deployment}/schedules/{name}/disable", "Disable a schedule", |call| {
            schedules::switch(call, false)
        }),
        page("/deployments/{deployment}/inputs", "Its inputs", inputs::show),
        action("/deployments/{deployment}/inputs", "Plan a change of inputs", inputs::plan),
        operators_page("/deployments/{deployment}/labels", "The form for its labels", labels::form),
        action("/deployments/{deployment}/labels", "Replace its labels", labels::save),
        page("/deployments/{deployment}/revisions", "Its revisions", revisions::list),
        action(
            "/deployments/{deployment}/revisions/{number}/rollback",
            "Plan a rollback",
            revisions::plan_rollback,
        ),
        page("/deployments/{deployment}/states", "The history of its states", states::list),
        operators_page(
            "/deployments/{deployment}/workflows/{name}/schedule",
            "A new schedule's form",
            scheduling::new_form,
        ),
        action(
            "/deployments/{deployment}/workflows/{name}/schedule",
            "Create a schedule",
            scheduling::create,
        ),
        operators_page(
            "/deployments/{deployment}/schedules/{name}",
            "A schedule's form",
            scheduling::edit_form,
        ),
        action("/deployments/{deployment}/schedules/{name}", "Change a schedule", scheduling::save),
        action("/deployments/{deployment}/schedules/{name}/delete", "Delete a schedule", scheduling::delete),
        operators_page("/blueprints", "Blueprints to deploy", blueprints::list),
        operators_page("/blueprints/{id}", "A new deployment's form", blueprints::form),
        action("/blueprints/{id}", "Create a deployment", blueprints::deploy),
        page("/executions", "Executions", executions::list),
        page("/executions/{id}", "An execution and its log", execution::show),
        action("/executions/{id}/cancel", "Cancel an execution", |call| execution::cancel(call, false)),
        action("/executions/{id}/kill", "Kill what an execution runs", |call| execution::cancel(call, true)),
        action("/executions/{id}/resume", "Resume an execution", execution::resume),
        page("/plans", "Plans", plans::list),
        page("/plans/{id}", "A plan and its diff", plan::show),
        action("/plans/{id}/approve", "Approve a plan, and if asked, apply it", plan::approve),
        action("/plans/{id}/reject", "Reject a plan", plan::reject),
        action("/plans/{id}/apply", "Apply a plan", plan::apply),
        page("/schedules", "Schedules", schedules::list),
        page("/workers", "Workers", workers::list),
        page("/audit", "The audit trail", audit::list),
    ]
}
