//! Replies as Cloudify shapes them: lists with filters, sorting and pages, and objects cut down by `_include`.

use std::cmp::Ordering;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::request::{SHAPING, values};
use crate::model::suggestion;
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::{Fields, Shape};
use crate::store::Window;
use crate::view::{self, Row, cell};

pub const PAGING: Fields =
    Fields("_offset:integer, _size:integer, _sort, _search, _get_all_results:boolean, _all_tenants:boolean");
const USUAL_SIZE: usize = 1000;

pub fn object(call: &Call, object: impl Into<Row>) -> Answer {
    reply::json(&included(call, object.into()))
}

pub fn rows(call: &Call, rows: impl IntoIterator<Item = Json>) -> Answer {
    list(call, rows.into_iter().collect(), Json::clone, |row| Ok(row.clone()))
}

/// `brief` gives some of an item's keys at no cost, and `whole` all of them. The latter is asked only for
/// the page, and not if `_include` does without it, unless a filter or the order needs it.
/// `_search` looks in the first of the route's keys.
/// A parameter that the route declares itself is the handler's to apply.
pub fn list<T, R: Into<Row>>(
    call: &Call,
    items: Vec<T>,
    brief: impl Fn(&T) -> Json,
    whole: impl Fn(&T) -> Answer<R>,
) -> Answer {
    let Shape::List(keys) = call.route.reply else { return Err(Failure::bad_request("this is no list")) };
    let is_filter = |name: &str| keys.has(name) && !call.route.query.has(name);
    let filters: Vec<&(String, String)> = call.query.iter().filter(|(name, _)| is_filter(name)).collect();
    let order = if call.route.query.has("_sort") { Vec::new() } else { order(call, keys)? };
    let search = call.parameter("_search").map(str::to_lowercase).zip(keys.iter().next());
    let filtered = filters.iter().map(|(name, _)| name.as_str());
    let needed: Vec<&str> = filtered
        .chain(order.iter().map(|(key, _)| *key))
        .chain(search.iter().map(|(_, key)| key.name))
        .collect();

    let whole = |item| whole(item).map(R::into);
    let mut rows = Vec::new();
    for item in &items {
        let mut row = if needed.is_empty() { Json::Null } else { brief(item) };
        if needed.iter().any(|key| row.get(key).is_none()) {
            let whole: Row = whole(item)?;
            row = needed.iter().map(|key| (*key, whole.get(key).into_owned())).collect();
        }
        // Several values of one key are alternatives.
        let passes = |name: &String| {
            filters.iter().any(|(other, wanted)| other == name && matches(&row[name], wanted))
        };
        let is_found =
            search.as_ref().is_none_or(|(text, key)| cell(&row[key.name]).to_lowercase().contains(text));
        if is_found && filters.iter().all(|(name, _)| passes(name)) {
            rows.push((row, item));
        }
    }
    // In a descending list, items that are alike come newest first too.
    if order.first().is_some_and(|(_, is_descending)| *is_descending) {
        rows.reverse();
    }
    for (key, is_descending) in order.into_iter().rev() {
        rows.sort_by(
            |(a, _), (b, _)| {
                if is_descending { compare(&b[key], &a[key]) } else { compare(&a[key], &b[key]) }
            },
        );
    }
    let (offset, size) = page(call)?;
    let asked = asked(call);
    let has_all = |row: &Json| asked.iter().all(|key| row.get(key).is_some());
    let shown = rows.iter().skip(offset).take(size).map(|(_, item)| {
        (!asked.is_empty())
            .then(|| brief(item))
            .filter(has_all)
            .map_or_else(|| whole(item), |row| Ok(row.into()))
    });
    paged(call, shown.collect::<Answer<Vec<Row>>>()?, rows.len())
}

/// The page to ask the store for, if the list needs no filter but those that the handler has `applied`,
/// and no order but by age, which each of the keys `ages` stands for.
pub fn window(call: &Call, applied: &[&str], ages: &[&str]) -> Answer<Option<Window>> {
    let is_left = |name: &str| match name {
        "_search" => true,
        _ => !(applied.contains(&name) || PAGING.has(name) || SHAPING.has(name)),
    };
    let ((offset, size), order) = (page(call)?, sort_keys(call).collect::<Vec<_>>());
    let is_by_age = order.iter().all(|(key, _)| ages.contains(key));
    let newest_first = order.first().is_some_and(|(_, is_descending)| *is_descending);
    Ok((is_by_age && !call.query.iter().any(|(name, _)| is_left(name))).then_some(Window {
        offset,
        size,
        newest_first,
    }))
}

/// Whether `_include`, `_sort` or a filter names one of `keys`, which cost too much to be given unasked.
pub fn needs_any(call: &Call, keys: Fields) -> bool {
    let (filtered, sorted) =
        (call.query.iter().map(|(name, _)| name.as_str()), sort_keys(call).map(|(key, _)| key));
    asked(call).into_iter().chain(filtered).chain(sorted).any(|key| keys.has(key))
}

/// The offset and the size that are asked for.
fn page(call: &Call) -> Answer<(usize, usize)> {
    let usual = if call.flag("_get_all_results")? { usize::MAX } else { USUAL_SIZE };
    Ok((call.number("_offset")?.unwrap_or(0), call.number("_size")?.unwrap_or(usual)))
}

/// For a handler that has cut the page out itself.
pub fn paged(call: &Call, items: impl IntoIterator<Item = impl Into<Row>>, total: usize) -> Answer {
    #[derive(Serialize)]
    struct Page {
        items: Vec<Row>,
        metadata: Json,
    }
    let (offset, size) = page(call)?;
    let pagination = json!({"total": total, "size": size.min(total.max(USUAL_SIZE)), "offset": offset});
    reply::json(&Page {
        items: items.into_iter().map(|item| included(call, item.into())).collect(),
        metadata: json!({"pagination": pagination, "filtered": null}),
    })
}

/// Each key of `_sort`, and whether it is descending.
fn sort_keys(call: &Call) -> impl Iterator<Item = (&str, bool)> {
    let written = values(call, "_sort").flat_map(|keys| keys.split(','));
    written.map(|written| (written.trim_start_matches(['-', '+', ' ']), written.starts_with('-')))
}

/// The same, if each is one of `keys`.
pub fn order(call: &Call, keys: Fields) -> Answer<Vec<(&str, bool)>> {
    let Some((key, _)) = sort_keys(call).find(|(key, _)| !keys.has(key)) else {
        return Ok(sort_keys(call).collect());
    };
    let help = suggestion(key, keys.iter().map(|key| key.name), "keys");
    Err(Failure::bad_request(format!("the list cannot be sorted by `{key}`\nhelp: {help}")))
}

/// Most keys are texts, which a long list cannot afford to copy for each comparison.
fn compare(a: &Json, b: &Json) -> Ordering {
    a.as_str().zip(b.as_str()).map_or_else(|| view::compare(a, b), |(a, b)| a.cmp(b))
}

fn asked(call: &Call) -> IndexSet<&str> {
    values(call, "_include").flat_map(|keys| keys.split(',')).filter(|key| !key.is_empty()).collect()
}

fn matches(value: &Json, wanted: &str) -> bool {
    match value {
        Json::String(text) => text == wanted,
        other => other.to_string().eq_ignore_ascii_case(wanted),
    }
}

/// A key that is asked for and that kedge lacks is null, since `cfy` asks for whole tables of them.
fn included(call: &Call, mut row: Row) -> Row {
    let asked = asked(call);
    if !asked.is_empty() {
        let entry = |key| (key, row.object.get_mut(key).map(Json::take).unwrap_or_default());
        row.object = asked.into_iter().map(entry).collect();
    }
    row
}

/// What `find` gives for each deployment that the parameter `deployment_id` names, or else for all at once.
pub fn of_named_deployments<T>(
    call: &Call,
    find: impl Fn(Option<&str>) -> crate::model::Result<Vec<T>>,
) -> Answer<Vec<T>> {
    let ids: IndexSet<&str> = values(call, "deployment_id").collect();
    if ids.is_empty() {
        return Ok(find(None)?);
    }
    let found: Vec<Vec<T>> = ids.into_iter().map(|id| find(Some(id))).collect::<Result<_, _>>()?;
    Ok(found.into_iter().flatten().collect())
}
