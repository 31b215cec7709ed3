//! The document around every page.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{DOCTYPE, Markup, html};

use super::forms::csrf;
use super::icons::Icon;
use crate::server::call::Call;
use crate::server::console::{assets, links};
use crate::server::reply::{self, Answer};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Deployments,
    Plans,
    Executions,
    Schedules,
    Workers,
    Audit,
}

/// How often the script brings a page up to date.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Never,
    Idle,
    /// Something on it is running.
    Busy,
}

pub struct Page {
    pub title: String,
    pub section: Section,
    pub pace: Pace,
    pub content: Markup,
}

const SECTIONS: [(Section, &str, &str); 6] = [
    (Section::Deployments, "Deployments", "/"),
    (Section::Plans, "Plans", "/plans"),
    (Section::Executions, "Executions", "/executions"),
    (Section::Schedules, "Schedules", "/schedules"),
    (Section::Workers, "Workers", "/workers"),
    (Section::Audit, "Audit", "/audit"),
];

impl Pace {
    pub fn busy_if(is_running: bool) -> Self {
        if is_running { Self::Busy } else { Self::Idle }
    }

    fn seconds(self) -> Option<u32> {
        match self {
            Self::Never => None,
            Self::Idle => Some(15),
            Self::Busy => Some(1),
        }
    }
}

impl Page {
    pub fn send(self, call: &Call) -> Answer {
        let body = html! {
            a.skip href="#content" { "Skip to the content" }
            header.top { div.top-inner {
                (brand())
                nav aria-label="Sections" {
                    @for (section, label, path) in SECTIONS {
                        a href=(links::to(path)) aria-current=[(section == self.section).then_some("true")] { (label) }
                    }
                }
                div.account {
                    @if let Some(token) = &call.token {
                        span.who { (token.name) " " span.tag { (token.role.name()) } }
                    }
                    (theme_switch())
                    form method="post" action=(links::to("/logout")) { (csrf(call)) button.quiet { "Log out" } }
                }
            } }
            p.offline #offline role="status" hidden { "The server does not answer, so this page may be out of date." }
            main #content tabindex="-1" data-refresh=[self.pace.seconds()] { (self.content) }
        };
        Ok(document(StatusCode::OK, &self.title, body))
    }
}

/// A page for someone who may not be logged in.
pub fn alone(status: StatusCode, title: &str, content: Markup) -> Response {
    let body = html! {
        div.corner { (theme_switch()) }
        main.alone { (brand()) div.card { (content) } }
    };
    document(status, title, body)
}

fn document(status: StatusCode, title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · kedge" }
                link rel="icon" href=(assets::url(assets::ICON));
                link rel="stylesheet" href=(assets::url(assets::STYLESHEET));
                // Not deferred, so that the chosen theme is set before anything is painted.
                script src=(assets::url(assets::SCRIPT)) {}
            }
            body { (body) }
        }
    };
    let mut response = reply::bytes("text/html; charset=utf-8", page.into_string()).unwrap_or_default();
    *response.status_mut() = status;
    response
}

fn brand() -> Markup {
    html! { a.brand href=(links::home()) { img src=(assets::url(assets::ICON)) alt="" width="26" height="26"; "kedge" } }
}

fn theme_switch() -> Markup {
    let label = "Switch between light and dark";
    html! { button.quiet.needs-script #theme type="button" aria-label=(label) title=(label) { (Icon::Contrast) } }
}
