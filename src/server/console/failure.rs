//! What a browser gets in place of the page that it asked for.

use axum::http::{Method, StatusCode, Uri};
use axum::response::Response;
use maud::html;

use super::links;
use super::parts::{frame, refusal};
use crate::server::reply::Failure;

pub fn failure(failure: &Failure, method: &Method, uri: &Uri) -> Response {
    let is_reading = method == Method::GET || method == Method::HEAD;
    let login = |next: &str| match next {
        "/" => links::to("/login"),
        _ => links::to("/login") + &links::query([("next", &*links::local(&links::to(next)))]),
    };
    if failure.status == StatusCode::UNAUTHORIZED && is_reading {
        return links::redirect(&login(uri.path_and_query().map_or("/", |whole| whole.as_str())));
    }
    let origin = page_of_action(uri.path());
    let (way_on, label) = match failure.status {
        StatusCode::UNAUTHORIZED => (login(&origin), "Log in"),
        StatusCode::NOT_FOUND => (links::home(), "See the deployments"),
        _ if is_reading => (links::home(), "See the deployments"),
        _ => (links::local(&links::to(&origin)), "Go back"),
    };
    let title = match failure.status {
        StatusCode::UNAUTHORIZED => "Your login has ended",
        StatusCode::FORBIDDEN => "That is not allowed",
        StatusCode::NOT_FOUND => "There is nothing here",
        status if status.is_server_error() => "Something went wrong in kedge",
        _ => "That did not work",
    };
    let content = html! {
        h1 { (title) }
        p.message { (refusal::words(&failure.message)) }
        (refusal::buttons(&failure.message))
        a.button.primary href=(way_on) { (label) }
    };
    frame::alone(failure.status, title, content)
}

/// An action's path starts with that of the deployment, execution or plan that it is for.
fn page_of_action(path: &str) -> String {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "blueprints", ..] => "/blueprints".to_owned(),
        ["", kind, id, _, ..] => format!("/{kind}/{id}"),
        _ => "/".to_owned(),
    }
}
