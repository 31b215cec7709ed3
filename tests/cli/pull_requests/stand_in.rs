//! Stands in for the API of GitHub or of GitLab, as their documentation describes the routes that kedge uses.
//!
//! A page has two items, and a host that is told to fail does so in its own way.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tiny_http::{Header, Request, Response};

pub const TOKEN: &str = "token-of-the-bot";
/// A user's id is their place here.
const USERS: [&str; 4] = ["bot", "writer", "reader", "outsider"];
const PAGE: usize = 2;

pub struct StandIn {
    listener: Arc<tiny_http::Server>,
    host: Arc<Mutex<Host>>,
}

#[derive(Default)]
pub struct Host {
    is_gitlab: bool,
    pub branch_commit: String,
    pub pulls: BTreeMap<u64, Pull>,
    /// Each has its pull request, its author and its text. Its id is its place, from 1.
    pub comments: Vec<(u64, &'static str, String)>,
    /// Each has its commit and its state.
    pub statuses: Vec<(String, String)>,
    /// What becomes of the next requests that write a comment.
    pub faults: VecDeque<Fault>,
    /// No request may come before this.
    limited_until: Option<Timestamp>,
    pub requests_while_limited: usize,
}

#[derive(Clone)]
pub struct Pull {
    pub author: &'static str,
    pub commit: String,
    pub merged: Option<String>,
    pub updated_at: Timestamp,
}

pub enum Fault {
    Down,
    /// The comment is made, and the reply is a gateway's error.
    LostReply,
    RateLimit,
}

impl StandIn {
    pub fn start(forge: &str) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let host = Arc::new(Mutex::new(Host { is_gitlab: forge == "gitlab", ..Host::default() }));
        let own = Self { listener: Arc::clone(&listener), host: Arc::clone(&host) };
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let (status, body, headers) = host.lock().unwrap().answer(&mut request);
                let response = Response::from_string(body.to_string()).with_status_code(status);
                let with = |response: Response<_>, (name, value): (&str, String)| {
                    response.with_header(Header::from_bytes(name, value).unwrap())
                };
                request.respond(headers.into_iter().fold(response, with)).ok();
            }
        });
        own
    }

    pub fn url(&self) -> String {
        format!("http://{}/api/v{}", self.listener.server_addr(), if self.host().is_gitlab { 4 } else { 3 })
    }

    pub fn host(&self) -> MutexGuard<'_, Host> {
        self.host.lock().unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

type Answer = (u16, Json, Vec<(&'static str, String)>);

fn plain(status: u16, body: Json) -> Answer {
    (status, body, Vec::new())
}

impl Host {
    fn answer(&mut self, request: &mut Request) -> Answer {
        if !request
            .headers()
            .iter()
            .any(|own| own.field.equiv("authorization") && own.value == format!("Bearer {TOKEN}"))
        {
            return plain(401, json!({"message": "Bad credentials"}));
        }
        if self.limited_until.is_some_and(|end| Timestamp::now() < end) {
            self.requests_while_limited += 1;
        }
        let url = url::Url::parse(&format!("http://host{}", request.url())).unwrap();
        let (query, method): (BTreeMap<_, _>, _) =
            (url.query_pairs().into_owned().collect(), request.method().to_string());
        let body: Json = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let repository =
            if self.is_gitlab { "/api/v4/projects/owner%2Finfra" } else { "/api/v3/repos/owner/infra" };
        let Some(path) = url.path().strip_prefix(repository) else {
            return if url.path().ends_with("/user") { plain(200, self.user("bot")) } else { not_found() };
        };
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        match (self.is_gitlab, method.as_str(), &parts[..]) {
            (false, "GET", []) => plain(200, github_repo(1)),
            (true, "GET", []) => {
                plain(200, json!({"id": 1, "visibility": "private", "default_branch": "main"}))
            }
            (false, "GET", ["branches", "main"]) => {
                plain(200, json!({"commit": {"sha": self.branch_commit}}))
            }
            (true, "GET", ["repository", "branches", "main"]) => {
                plain(200, json!({"commit": {"id": self.branch_commit}}))
            }
            (false, "GET", ["pulls"]) | (true, "GET", ["merge_requests"]) => {
                let wanted = self
                    .pulls
                    .iter()
                    .rev()
                    .filter(|(_, own)| own.merged.is_none() == query["state"].starts_with("open"));
                page(wanted.map(|(number, _)| self.pull(*number, false)).collect(), &query)
            }
            (false, "GET", ["pulls", number]) | (true, "GET", ["merge_requests", number]) => {
                plain(200, self.pull(number.parse().unwrap(), true))
            }
            (false, "GET", ["collaborators", name, "permission"]) => {
                plain(200, json!({"permission": if *name == "writer" { "write" } else { "read" }}))
            }
            (true, "GET", ["members", "all", "1"]) => plain(200, json!({"access_level": 30})),
            (true, "GET", ["members", "all", "2"]) => plain(200, json!({"access_level": 20})),
            (false, "GET", ["issues", number, "comments"])
            | (true, "GET", ["merge_requests", number, "notes"]) => {
                let own =
                    (1..=self.comments.len()).filter(|id| self.comments[id - 1].0.to_string() == *number);
                page(own.map(|id| self.comment(id)).collect(), &query)
            }
            (false, "POST", ["issues", number, "comments"])
            | (true, "POST", ["merge_requests", number, "notes"]) => {
                self.write_comment(number.parse().unwrap(), None, &body)
            }
            (false, "PATCH", ["issues", "comments", id])
            | (true, "PUT", ["merge_requests", _, "notes", id]) => {
                self.write_comment(0, id.parse().ok(), &body)
            }
            (_, "POST", ["statuses", commit]) => self.set_status(commit, &body),
            _ => not_found(),
        }
    }

    fn user(&self, name: &str) -> Json {
        let id = USERS.iter().position(|own| *own == name).unwrap();
        if self.is_gitlab { json!({"id": id, "username": name}) } else { json!({"id": id, "login": name}) }
    }

    /// GitHub leaves `merged_by` out of a list, and gives an open one the commit of a trial merge.
    fn pull(&self, number: u64, is_whole: bool) -> Json {
        let Pull { author, commit, merged, updated_at } = &self.pulls[&number];
        let (at, by) = (merged.as_ref().map(|_| updated_at), merged.as_ref().map(|_| self.user("writer")));
        let from = if *author == "outsider" { 2 } else { 1 };
        if self.is_gitlab {
            return json!({"iid": number, "state": if merged.is_some() { "merged" } else { "opened" }, "author": self.user(author),
                "target_branch": "main", "sha": commit, "source_project_id": from, "target_project_id": 1, "updated_at": updated_at,
                "merged_at": at, "merge_user": by, "merge_commit_sha": merged, "squash_commit_sha": null});
        }
        let mut pull = json!({"number": number, "state": if merged.is_some() { "closed" } else { "open" }, "user": self.user(author),
            "head": {"ref": "topic", "sha": commit, "repo": github_repo(from)}, "base": {"ref": "main", "sha": self.branch_commit, "repo": github_repo(1)},
            "updated_at": updated_at, "merged_at": at, "merge_commit_sha": merged.clone().unwrap_or("f".repeat(40))});
        if is_whole {
            pull["merged_by"] = json!(by);
        }
        pull
    }

    fn comment(&self, id: usize) -> Json {
        let (_, author, text) = &self.comments[id - 1];
        json!({"id": id, "body": text, if self.is_gitlab { "author" } else { "user" }: self.user(author)})
    }

    fn write_comment(&mut self, number: u64, id: Option<usize>, body: &Json) -> Answer {
        let (text, fault) = (body["body"].as_str().unwrap().to_owned(), self.faults.pop_front());
        match fault {
            Some(Fault::Down) => return plain(503, json!("Service Unavailable")),
            Some(Fault::RateLimit) => {
                let reset = Timestamp::now().as_second() + 3;
                self.limited_until = Timestamp::from_second(reset - 1).ok();
                return match self.is_gitlab {
                    true => (429, json!("Retry later"), vec![("retry-after", "2".to_owned())]),
                    false => (
                        403,
                        json!({"message": "API rate limit exceeded"}),
                        vec![
                            ("x-ratelimit-remaining", "0".to_owned()),
                            ("x-ratelimit-reset", reset.to_string()),
                        ],
                    ),
                };
            }
            _ if text.chars().count() > if self.is_gitlab { 1_000_000 } else { 65_536 } => {
                return plain(422, json!({"message": "Body is too long"}));
            }
            _ => {}
        }
        match id {
            Some(id) => self.comments[id - 1].2 = text,
            None => self.comments.push((number, "bot", text)),
        }
        if fault.is_some() {
            plain(502, json!("Bad Gateway"))
        } else {
            plain(200, self.comment(id.unwrap_or(self.comments.len())))
        }
    }

    fn set_status(&mut self, commit: &str, body: &Json) -> Answer {
        let (state, failure) =
            (body["state"].as_str().unwrap(), if self.is_gitlab { "failed" } else { "failure" });
        if !["pending", "success", failure].contains(&state)
            || body[if self.is_gitlab { "name" } else { "context" }] != "kedge/prod"
        {
            return plain(422, json!({"message": "Validation Failed"}));
        }
        let is_of_a_fork = self.pulls.values().any(|own| own.commit == commit && own.author == "outsider");
        if self.is_gitlab && is_of_a_fork && body["ref"].is_null() {
            return plain(404, json!({"message": "404 References for commit Not Found"}));
        }
        let last = self.statuses.iter().rfind(|(own, _)| own == commit);
        if self.is_gitlab && state == "pending" && last.is_some_and(|(_, last)| last == state) {
            return plain(400, json!({"message": "Cannot transition status via :enqueue from :pending"}));
        }
        self.statuses.push((commit.to_owned(), state.to_owned()));
        plain(201, json!({"id": self.statuses.len()}))
    }
}

fn github_repo(id: u64) -> Json {
    json!({"id": id, "private": true, "visibility": "private", "default_branch": "main"})
}

fn not_found() -> Answer {
    plain(404, json!({"message": "Not Found"}))
}

/// The link to the next page leads nowhere, since no address in an answer may be called.
fn page(items: Vec<Json>, query: &BTreeMap<String, String>) -> Answer {
    let number: usize = query["page"].parse().unwrap();
    let next =
        (items.len() > number * PAGE).then(|| ("link", "<http://127.0.0.1:9/>; rel=\"next\"".to_owned()));
    (200, items.into_iter().skip((number - 1) * PAGE).take(PAGE).collect(), Vec::from_iter(next))
}
