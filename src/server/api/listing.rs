//! Replies as Cloudify shapes them: lists with filters, sorting and pages, and objects cut down by `_include`.

use std::cmp::Ordering;
use std::marker::PhantomData;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value as Json;

use super::request::{PAGING, SHAPING};
use crate::api::lists::{Metadata, OfDeployments, Page, Pagination, Paging, Shaping};
use crate::api::{Row, ToRow, to_json};
use crate::manager::Window;
use crate::model::suggestion;
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Shape;
use crate::text::{self, cell};

const USUAL_SIZE: usize = 1000;

/// The page of a list of `T` that a request has asked for.
pub struct List<T> {
    pub(super) page: Page<Row>,
    item: PhantomData<T>,
}

pub fn object(call: &Call, object: impl ToRow) -> Answer {
    reply::json(&included(&asked(call)?, object.to_row()))
}

pub fn rows<T: Serialize>(call: &Call, rows: impl IntoIterator<Item = impl Into<T>>) -> Answer<List<T>> {
    let rows = rows.into_iter().map(|row| to_json(&row.into())).collect();
    Ok(List { page: list(call, rows, Json::clone, |row| Ok(row.clone()))?.page, item: PhantomData })
}

/// `brief` gives some of an item's keys at no cost, and `whole` all of them. The latter is asked only for
/// the page, and not if `_include` does without it, unless a filter or the order needs it.
/// A parameter that the route declares itself is the handler's to apply.
pub fn list<T, B: Serialize, R: ToRow>(
    call: &Call,
    items: Vec<T>,
    brief: impl Fn(&T) -> B,
    whole: impl Fn(&T) -> Answer<R>,
) -> Answer<List<R>> {
    let Shape::List(keys, _) = &call.route.reply else { return Err(Failure::bad_request("this is no list")) };
    let is_filter = |name: &str| keys.has(name) && !call.route.query.has(name);
    let filters: Vec<&(String, String)> = call.pairs.iter().filter(|(name, _)| is_filter(name)).collect();
    let order = if call.route.query.has("_sort") {
        Vec::new()
    } else {
        order(call, &keys.names().collect::<Vec<_>>())?
    };
    let search = call.query::<Paging>()?._search.map(|text| text.to_lowercase()).zip(keys.names().next());
    let filtered = filters.iter().map(|(name, _)| name.as_str());
    let needed: Vec<&str> = filtered
        .chain(order.iter().map(|(key, _)| key.as_str()))
        .chain(search.iter().map(|(_, key)| *key))
        .collect();

    let (brief, whole) = (|item| to_json(&brief(item)), |item| whole(item).map(R::to_row));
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
            search.as_ref().is_none_or(|(text, key)| cell(&row[key]).to_lowercase().contains(text));
        if is_found && filters.iter().all(|(name, _)| passes(name)) {
            rows.push((row, item));
        }
    }
    // In a descending list, items that are alike come newest first too.
    if order.first().is_some_and(|(_, is_descending)| *is_descending) {
        rows.reverse();
    }
    for (key, is_descending) in order.iter().rev() {
        rows.sort_by(
            |(a, _), (b, _)| {
                if *is_descending { compare(&b[key], &a[key]) } else { compare(&a[key], &b[key]) }
            },
        );
    }
    let (offset, size) = page(call)?;
    let asked = asked(call)?;
    let has_all = |row: &Json| asked.iter().all(|key| row.get(key).is_some());
    let shown = rows.iter().skip(offset).take(size).map(|(_, item)| {
        (!asked.is_empty())
            .then(|| brief(item))
            .filter(has_all)
            .map_or_else(|| whole(item), |row| Ok(row.to_row()))
    });
    page_of_rows(call, shown.collect::<Answer<Vec<Row>>>()?, rows.len())
}

/// The page to ask the store for, if the list needs no filter but those that the handler has `applied`,
/// and no order but by age, which each of the keys `ages` stands for.
pub fn window(call: &Call, applied: &[&str], ages: &[&str]) -> Answer<Option<Window>> {
    let is_left = |name: &str| match name {
        "_search" => true,
        _ => !(applied.contains(&name) || PAGING.has(name) || SHAPING.has(name)),
    };
    let ((offset, size), order) = (page(call)?, sort_keys(call)?);
    let is_by_age = order.iter().all(|(key, _)| ages.contains(&key.as_str()));
    let newest_first = order.first().is_some_and(|(_, is_descending)| *is_descending);
    Ok((is_by_age && !call.pairs.iter().any(|(name, _)| is_left(name))).then_some(Window {
        offset,
        size,
        newest_first,
    }))
}

/// Whether `_include`, `_sort` or a filter names one of `keys`, which cost too much to be given unasked.
pub fn needs_any(call: &Call, keys: &[&str]) -> Answer<bool> {
    let others = call
        .pairs
        .iter()
        .map(|(name, _)| name.clone())
        .chain(sort_keys(call)?.into_iter().map(|(key, _)| key));
    Ok(asked(call)?.into_iter().chain(others).any(|key| keys.contains(&key.as_str())))
}

fn page(call: &Call) -> Answer<(usize, usize)> {
    let Paging { _offset, _size, _get_all_results, .. } = call.query()?;
    Ok((_offset, _size.unwrap_or(if _get_all_results { usize::MAX } else { USUAL_SIZE })))
}

/// Makes the reply for a handler that has cut the page out itself.
pub fn paged<T: ToRow>(call: &Call, items: impl IntoIterator<Item = T>, total: usize) -> Answer<List<T>> {
    page_of_rows(call, items.into_iter().map(T::to_row).collect(), total)
}

fn page_of_rows<T>(call: &Call, rows: Vec<Row>, total: usize) -> Answer<List<T>> {
    let ((offset, size), asked) = (page(call)?, asked(call)?);
    let pagination = Pagination { total, size: size.min(total.max(USUAL_SIZE)), offset };
    let items = rows.into_iter().map(|row| included(&asked, row)).collect();
    Ok(List { page: Page { items, metadata: Metadata { pagination, filtered: None } }, item: PhantomData })
}

/// Each key of `_sort`, and whether it is descending.
fn sort_keys(call: &Call) -> Answer<Vec<(String, bool)>> {
    let read =
        |written: &str| (written.trim_start_matches(['-', '+', ' ']).to_owned(), written.starts_with('-'));
    Ok(call.query::<Paging>()?._sort.iter().flat_map(|keys| keys.split(',')).map(read).collect())
}

/// Works like `sort_keys`, but each key must be one of `keys`.
pub fn order(call: &Call, keys: &[&str]) -> Answer<Vec<(String, bool)>> {
    let order = sort_keys(call)?;
    let Some((key, _)) = order.iter().find(|(key, _)| !keys.contains(&key.as_str())) else {
        return Ok(order);
    };
    let help = suggestion(key, keys.iter().copied(), "keys");
    Err(Failure::bad_request(format!("the list cannot be sorted by `{key}`\nhelp: {help}")))
}

/// Most keys are texts, which a long list cannot afford to copy for each comparison.
fn compare(a: &Json, b: &Json) -> Ordering {
    a.as_str().zip(b.as_str()).map_or_else(|| text::compare(a, b), |(a, b)| a.cmp(b))
}

fn asked(call: &Call) -> Answer<IndexSet<String>> {
    let Shaping { _include, .. } = call.query()?;
    Ok(_include
        .iter()
        .flat_map(|keys| keys.split(','))
        .filter(|key| !key.is_empty())
        .map(str::to_owned)
        .collect())
}

fn matches(value: &Json, wanted: &str) -> bool {
    match value {
        Json::String(text) => text == wanted,
        other => other.to_string().eq_ignore_ascii_case(wanted),
    }
}

/// A key that is asked for and that kedge lacks is null, since `cfy` asks for whole tables of them.
fn included(asked: &IndexSet<String>, mut row: Row) -> Row {
    if !asked.is_empty() {
        let entry = |key: &String| (key.clone(), row.object.get_mut(key).map(Json::take).unwrap_or_default());
        row.object = asked.iter().map(entry).collect();
    }
    row
}

/// What `find` gives for each deployment that the parameter `deployment_id` names, or else for all at once.
pub fn of_named_deployments<T>(
    call: &Call,
    find: impl Fn(Option<&str>) -> crate::model::Result<Vec<T>>,
) -> Answer<Vec<T>> {
    let ids: IndexSet<String> = call.query::<OfDeployments>()?.deployment_id.into_iter().collect();
    if ids.is_empty() {
        return Ok(find(None)?);
    }
    let found: Vec<Vec<T>> = ids.iter().map(|id| find(Some(id))).collect::<Result<_, _>>()?;
    Ok(found.into_iter().flatten().collect())
}
