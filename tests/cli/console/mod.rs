//! The web console, as a browser without scripts sees it. `system/console.rs` has a real one.

mod actions;
mod editing;
mod login;
mod pages;
mod proxy;

use crate::support::api::{Api, Reply};
use crate::support::serve::Serve;
use crate::support::{Shell, wait_until};

/// Someone who has logged in, or has not.
pub struct Visitor {
    api: Api,
    cookie: String,
    csrf: String,
}

impl Visitor {
    fn stranger(server: &Serve) -> Self {
        Self { api: Api::with_token(server, ""), cookie: String::new(), csrf: String::new() }
    }

    /// With a token that is named after its role.
    pub fn with_role(shell: &Shell, server: &Serve, role: &str) -> Self {
        Self::with_token(server, &Api::with_role(shell, server, role).token)
    }

    pub fn with_token(server: &Serve, token: &str) -> Self {
        let mut visitor = Self::stranger(server);
        let reply = visitor.post("/login", &[("token", token)]).is(303);
        visitor.cookie = header(&reply, "set-cookie").split(';').next().unwrap().to_owned();
        visitor.csrf = between(&visitor.page("/").text, "name=\"csrf\" value=\"", "\"").to_owned();
        visitor
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.api.request(&format!("GET {path}")).header("cookie", &self.cookie))
    }

    /// Holds every page to the rule that each form which posts has the CSRF field.
    #[track_caller]
    fn page(&self, path: &str) -> Reply {
        let page = self.get(path).is(200);
        assert_eq!(page.text.matches("method=\"post\"").count(), page.text.matches("name=\"csrf\"").count());
        page
    }

    pub fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("csrf", &self.csrf).extend_pairs(fields);
        Reply::to(
            self.api.request(&format!("POST {path}")).header("cookie", &self.cookie).body(form.finish()),
        )
    }

    /// Posts a form, and returns where that leads.
    #[track_caller]
    fn submit(&self, path: &str, fields: &[(&str, &str)]) -> String {
        header(&self.post(path, fields).is(303), "location")
    }

    /// An execution's page, once it has ended.
    fn ended(&self, execution: &str) -> Reply {
        wait_until("the execution has ended", || !self.page(execution).text.contains("Running for"));
        self.page(execution)
    }
}

fn header(reply: &Reply, name: &str) -> String {
    reply.headers[name].to_str().unwrap().to_owned()
}

#[track_caller]
fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    let rest = text.split_once(before).unwrap_or_else(|| panic!("expected {before:?} in: {text}")).1;
    rest.split_once(after).unwrap().0
}

/// The path of the plan that an execution's page links to.
#[track_caller]
fn plan_on(page: &Reply) -> String {
    format!("/plans/{}", between(&page.text, "href=\"/plans/", "\""))
}
