//! One page of a long list.

use maud::{Markup, html};

use crate::manager::Window;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::reply::Answer;

const SIZE: usize = 25;

pub struct Paged<T> {
    pub items: Vec<T>,
    pub pager: Markup,
}

/// `fetch` is asked for one more than fits, which tells whether there is a next page.
pub fn fetch<T>(call: &Call, fetch: impl FnOnce(Window) -> crate::model::Result<Vec<T>>) -> Answer<Paged<T>> {
    let number = call.number::<usize>("page")?.unwrap_or(1).max(1);
    let mut items = fetch(Window::newest((number - 1).saturating_mul(SIZE), SIZE + 1))?;
    let has_more = items.len() > SIZE;
    items.truncate(SIZE);
    let link = |number: usize| {
        let kept = call.pairs.iter().filter(|(name, _)| name != "page");
        let number = number.to_string();
        let query = links::query(kept.map(|(name, value)| (&**name, &**value)).chain([("page", &*number)]));
        query + "#paged"
    };
    let pager = html! {
        @if number > 1 || has_more {
            nav.pager aria-label="Pages" {
                span.muted { "Page " (number) }
                @if number > 1 { a.button.small rel="prev" href=(link(number - 1)) { "Previous" } }
                @if has_more { a.button.small rel="next" href=(link(number + 1)) { "Next" } }
            }
        }
    };
    Ok(Paged { items, pager })
}

/// Cuts one page out of a list that is already in memory.
pub fn cut<T>(call: &Call, all: impl Iterator<Item = T>) -> Answer<Paged<T>> {
    fetch(call, |window| Ok(all.skip(window.offset).take(window.size).collect()))
}
