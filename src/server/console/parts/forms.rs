//! Forms that post, each with the CSRF field.

use maud::{Markup, html};

use super::icons::Icon;
use crate::manager::{Given, Start, Started};
use crate::model::Role;
use crate::server::call::{Call, last};
use crate::server::console::links;
use crate::server::gate::{CSRF_FIELD, LOGIN_COOKIE, cookie, csrf_token};
use crate::server::reply::Answer;
use crate::workflow::ALLOW_PROTECTED;

/// A form that is only a button.
#[derive(Default)]
pub struct Action<'a> {
    pub path: String,
    pub label: &'a str,
    pub icon: Option<Icon>,
    /// This is the button's CSS class.
    pub class: Option<&'a str>,
    /// This is asked first.
    pub question: Option<&'a str>,
    pub is_disabled: bool,
}

impl Action<'_> {
    /// A viewer gets nothing.
    pub fn button(self, call: &Call) -> Markup {
        html! {
            @if call.may(Role::Operator) {
                form method="post" action=(self.path) data-confirm=[self.question] {
                    (csrf(call))
                    button class=[self.class] disabled[self.is_disabled] {
                        @if let Some(icon) = self.icon { (icon) }
                        (self.label)
                    }
                    @if let Some(question) = self.question { (confirmation_without_script(question)) }
                }
            }
        }
    }
}

/// The browser itself refuses to send the form until the box is ticked.
pub fn confirmation_without_script(question: &str) -> Markup {
    html! { noscript { label.check { input type="checkbox" required; (question) } } }
}

pub fn csrf(call: &Call) -> Markup {
    html! { input type="hidden" name=(CSRF_FIELD) value=[cookie(&call.headers, LOGIN_COOKIE).map(csrf_token)]; }
}

/// A field that was posted, unless it was left blank.
pub fn posted(call: &Call, name: &str) -> Option<String> {
    last(&call.form(), name).filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

pub fn protection_box(call: &Call) -> Markup {
    html! {
        label.check {
            input type="checkbox" name=(ALLOW_PROTECTED) checked[posted(call, ALLOW_PROTECTED).is_some()];
            "Allow protected resources to be destroyed or replaced"
        }
    }
}

/// With what `protection_box` says.
pub fn start(call: &Call) -> Start {
    let allowance =
        posted(call, ALLOW_PROTECTED).map(|_| (ALLOW_PROTECTED.into(), Given::Typed(true.into())));
    Start { parameters: allowance.into_iter().collect(), ..Start::default() }
}

/// Runs it in the background, and takes the browser to its log.
pub fn follow(call: &Call, started: Started) -> Answer {
    Ok(links::redirect(&links::execution(&call.launch(started)?.id)))
}
