//! Events and logs, in the order that they were stored in: `cfy` polls for them by offset.

use axum::http::Method;
use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::common::{guarded, named_deployments};
use crate::model::{Event, Role};
use crate::server::api::request::values;
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::{Fields, Route};
use crate::store::{Execution, ExecutionFilter, Window};
use crate::view::events::{self, is_log, is_of_node, is_of_operation};
use crate::view::read_time;

const EVENT: &str = "message, type, event_type, level, logger, timestamp, reported_timestamp, deployment_id, \
    execution_id, workflow_id, node_name, node_instance_id, operation, source_id, target_id, error_causes:array";
const TIMES: Fields = Fields("timestamp, reported_timestamp, @timestamp");
const TYPES: [&str; 2] = ["cloudify_event", "cloudify_log"];

pub fn routes() -> Vec<Route> {
    vec![
        route(
            Method::GET,
            "/events",
            Role::Viewer,
            "List the events of executions or deployments; `_range` is `timestamp,FROM,TO`",
            list,
        )
        .query("execution_id, deployment_id, type, node_id, operation, _range, _sort")
        .lists(EVENT),
    ]
}

fn list(call: &Call) -> Answer {
    let newest_first = listing::order(call, TIMES)?.first().is_some_and(|(_, is_descending)| *is_descending);
    let (executions, types) = (executions(call)?, types(call)?);
    let times: Vec<&str> = TIMES.iter().map(|key| key.name).collect();
    let window = listing::window(call, &["execution_id", "type"], &times)?.filter(|_| types == [true; 2]);
    if let ([execution], Some(window)) = (&executions[..], window) {
        let page = call.manager.executions().page_of_events(execution, window)?;
        return listing::paged(call, page.items.iter().map(|event| row(call, execution, event)), page.total);
    }

    // Events are encrypted, so no other filter can be left to the store.
    let ranges = values(call, "_range").map(range).collect::<Answer<Vec<_>>>()?;
    let passes = |event: &Event, name, test: fn(&Event, &str) -> bool| {
        call.parameter(name).is_none() || values(call, name).any(|wanted| test(event, wanted))
    };
    let selects = |event: &Event| {
        types[usize::from(is_log(event))]
            && ranges.iter().all(|range| range.contains(&event.at.as_millisecond()))
            && passes(event, "node_id", is_of_node)
            && passes(event, "operation", is_of_operation)
    };
    let mut found = Vec::new();
    for execution in &executions {
        found.extend(
            call.manager
                .executions()
                .page_of_events(execution, Window::ALL)?
                .items
                .into_iter()
                .filter(selects)
                .map(|event| (execution, event)),
        );
    }
    if executions.len() > 1 {
        found.sort_by_key(|(_, event)| event.at);
    }
    if newest_first {
        found.reverse();
    }
    listing::list(call, found, |_| Json::Null, |(execution, event)| Ok(row(call, execution, event)))
}

fn executions(call: &Call) -> Answer<Vec<Execution>> {
    let deployments: Vec<_> = named_deployments(call)?.iter().map(|deployment| deployment.key).collect();
    let ids: IndexSet<&str> = values(call, "execution_id").collect();
    if !ids.is_empty() {
        let mut named =
            ids.into_iter().map(|id| call.manager.executions().get(id)).collect::<Result<Vec<_>, _>>()?;
        named.retain(|execution| deployments.is_empty() || deployments.contains(&execution.deployment));
        return Ok(named);
    }
    if deployments.is_empty() {
        return Err(Failure::bad_request("the parameter `execution_id` or `deployment_id` is required"));
    }
    let filter = ExecutionFilter { deployments, with_system: true, ..ExecutionFilter::default() };
    Ok(call.manager.executions().page(&filter, Window::ALL)?.items)
}

/// Whether each of `TYPES` is wanted.
fn types(call: &Call) -> Answer<[bool; 2]> {
    if values(call, "type").any(|given| !TYPES.contains(&given)) {
        return Err(Failure::bad_request("`type` must be `cloudify_event` or `cloudify_log`"));
    }
    Ok(TYPES.map(|own| call.parameter("type").is_none() || values(call, "type").any(|given| given == own)))
}

/// In milliseconds, as times are shown.
fn range(text: &str) -> Answer<std::ops::RangeInclusive<i64>> {
    let end = |text: &str, open: Timestamp| if text.is_empty() { Some(open) } else { read_time(text) };
    let ends = match text.split(',').collect::<Vec<_>>()[..] {
        [key, from, to] if TIMES.has(key) => end(from, Timestamp::MIN).zip(end(to, Timestamp::MAX)),
        _ => None,
    };
    ends.map(|(from, to)| from.as_millisecond()..=to.as_millisecond()).ok_or_else(|| {
        Failure::bad_request(
            "`_range` must be like `timestamp,2026-01-31T14:00,`, where either time may be empty",
        )
    })
}

/// `cfy` makes its own form, which the CLI prints too, out of this flat one.
fn row(call: &Call, execution: &Execution, event: &Event) -> Json {
    let mut row = events::to_json(execution, event);
    let context = row.as_object_mut().and_then(|row| row.remove("context"));
    for (key, value) in context.iter().filter_map(Json::as_object).flatten() {
        let flat = match key.as_str() {
            "node_id" => "node_instance_id",
            "task_error_causes" => "error_causes",
            same => same,
        };
        row[flat] = value.clone();
    }
    row["message"] = json!(event.message);
    guarded(call, row, &["message", "error_causes"])
}
