//! Events and logs, in the order that they were stored in: `cfy` polls for them by offset.

use indexmap::IndexSet;
use jiff::Timestamp;

use super::common::deployment_keys;
use crate::api::events::{self, FindEvents};
use crate::manager::{Execution, ExecutionFilter, Window};
use crate::model::Event;
use crate::server::api::listing::List;
use crate::server::api::{get, listing};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;
use crate::text::events::{is_log, is_of_node, is_of_operation};
use crate::text::read_time;

const TIMES: [&str; 3] = ["timestamp", "reported_timestamp", "@timestamp"];
const TYPES: [&str; 2] = ["cloudify_event", "cloudify_log"];

pub fn routes() -> Vec<Route> {
    vec![get("/events", "List the events of executions or deployments").lists(list).query::<FindEvents>()]
}

fn list(call: &Call) -> Answer<List<events::Event>> {
    let (find, reveal) = (call.query::<FindEvents>()?, call.reveal()?);
    let newest_first = listing::order(call, &TIMES)?.first().is_some_and(|(_, is_descending)| *is_descending);
    let (executions, types) = (executions(call, &find)?, types(&find.r#type)?);
    let window = listing::window(call, &["execution_id", "type"], &TIMES)?.filter(|_| types == [true; 2]);
    if let ([execution], Some(window)) = (&executions[..], window) {
        let page = call.manager.executions().page_of_events(execution, window)?;
        let items = page.items.iter().map(|event| events::Event::new(execution, event, reveal));
        return listing::paged(call, items, page.total);
    }

    // Events are encrypted, so no other filter can be left to the store.
    let ranges = find._range.iter().map(|text| range(text)).collect::<Answer<Vec<_>>>()?;
    let passes = |event: &Event, names: &[String], test: fn(&Event, &str) -> bool| {
        names.is_empty() || names.iter().any(|name| test(event, name))
    };
    let selects = |event: &Event| {
        types[usize::from(is_log(event))]
            && ranges.iter().all(|range| range.contains(&event.at.as_millisecond()))
            && passes(event, &find.node_id, is_of_node)
            && passes(event, &find.operation, is_of_operation)
    };
    let mut found = Vec::new();
    for execution in &executions {
        let events = call.manager.executions().page_of_events(execution, Window::ALL)?.items;
        found.extend(events.into_iter().filter(selects).map(|event| (execution, event)));
    }
    if executions.len() > 1 {
        found.sort_by_key(|(_, event)| event.at);
    }
    if newest_first {
        found.reverse();
    }
    listing::list(call, found, |_| (), |(execution, event)| Ok(events::Event::new(execution, event, reveal)))
}

fn executions(call: &Call, find: &FindEvents) -> Answer<Vec<Execution>> {
    let deployments = deployment_keys(call, &find.deployment_id)?;
    let ids: IndexSet<&String> = find.execution_id.iter().collect();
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
fn types(given: &[String]) -> Answer<[bool; 2]> {
    if given.iter().any(|name| !TYPES.contains(&name.as_str())) {
        return Err(Failure::bad_request("`type` must be `cloudify_event` or `cloudify_log`"));
    }
    Ok(TYPES.map(|own| given.is_empty() || given.iter().any(|name| name == own)))
}

/// In milliseconds, as times are shown.
fn range(text: &str) -> Answer<std::ops::RangeInclusive<i64>> {
    let end = |text: &str, open: Timestamp| if text.is_empty() { Some(open) } else { read_time(text) };
    let ends = match text.split(',').collect::<Vec<_>>()[..] {
        [key, from, to] if TIMES.contains(&key) => end(from, Timestamp::MIN).zip(end(to, Timestamp::MAX)),
        _ => None,
    };
    ends.map(|(from, to)| from.as_millisecond()..=to.as_millisecond()).ok_or_else(|| {
        Failure::bad_request(
            "`_range` must be like `timestamp,2026-01-31T14:00,`, where either time may be empty",
        )
    })
}
