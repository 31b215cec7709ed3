//! A web server on the loopback interface that serves files and git repositories, and fails on request.
//!
//! A path may be written with or without its leading slash. Queries play no part in matching.
//! Used as a proxy, it answers for every host itself.

use std::collections::HashMap;
use std::io::{Cursor, Seek};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;
use std::{env, io, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tiny_http::{Header, Request};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

pub struct Server {
    listener: Arc<tiny_http::Server>,
    site: Arc<Mutex<Site>>,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub at: Instant,
    pub query: String,
    /// The `Authorization` header.
    pub login: String,
}

#[derive(Default)]
struct Site {
    files: HashMap<String, Vec<u8>>,
    headers: HashMap<String, Header>,
    redirects: HashMap<String, String>,
    /// The answers still to be given instead of the real answer.
    failures: HashMap<String, Vec<Response>>,
    requests: HashMap<String, Vec<Seen>>,
    authorization: Option<String>,
    git_folders: Vec<(String, PathBuf)>,
}

impl Server {
    pub fn start() -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let server = Self { listener: listener.clone(), site: Arc::default() };
        let site = server.site.clone();
        thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let response = site.lock().unwrap().answer(&mut request);
                // A client may hang up, or be slow to read, without holding up the next.
                thread::spawn(move || request.respond(response).ok());
            }
        });
        server
    }

    pub fn address(&self) -> SocketAddr {
        self.listener.server_addr().to_ip().unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{}", self.listener.server_addr(), rooted(path))
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        self.site.lock().unwrap().files.insert(rooted(path), bytes.as_ref().to_vec());
    }

    pub fn put_with_header(&self, path: &str, bytes: impl AsRef<[u8]>, (name, value): (&str, &str)) {
        self.put(path, bytes);
        self.site.lock().unwrap().headers.insert(rooted(path), header(name, value));
    }

    pub fn redirect(&self, path: &str, to_url: &str) {
        self.site.lock().unwrap().redirects.insert(rooted(path), to_url.into());
    }

    /// From now on, for every path.
    pub fn require_login(&self, user: &str, password: &str) {
        let encoded = STANDARD.encode(format!("{user}:{password}"));
        self.site.lock().unwrap().authorization = Some(format!("Basic {encoded}"));
    }

    pub fn require_token(&self, token: &str) {
        self.site.lock().unwrap().authorization = Some(format!("Bearer {token}"));
    }

    pub fn fail_next(&self, path: &str, count: usize, status: u16) {
        self.site.lock().unwrap().failures.insert(rooted(path), (0..count).map(|_| empty(status)).collect());
    }

    pub fn ask_to_retry(&self, path: &str, status: u16, after: &str) {
        let answer = empty(status).with_header(header("Retry-After", after));
        self.site.lock().unwrap().failures.insert(rooted(path), vec![answer]);
    }

    /// Counts failed and refused requests too.
    pub fn hits(&self, path: &str) -> usize {
        self.requests(path).len()
    }

    pub fn requests(&self, path: &str) -> Vec<Seen> {
        self.site.lock().unwrap().requests.get(&rooted(path)).cloned().unwrap_or_default()
    }

    /// Serves the repository `repositories/NAME` at `prefix/NAME`.
    pub fn serve_git(&self, prefix: &str, repositories: impl AsRef<Path>) {
        let prefix = rooted(prefix).trim_end_matches('/').to_owned();
        self.site.lock().unwrap().git_folders.push((prefix, repositories.as_ref().to_owned()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

impl Site {
    fn answer(&mut self, request: &mut Request) -> Response {
        let proxied = request.url().strip_prefix("http://").and_then(|rest| Some(&rest[rest.find('/')?..]));
        let url = proxied.unwrap_or(request.url()).to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let seen = Seen { at: Instant::now(), query: query.into(), login: sent(request, "Authorization") };
        self.requests.entry(path.into()).or_default().push(seen);
        if let Some(failure) = self.failures.get_mut(path).and_then(Vec::pop) {
            return failure;
        }
        if self.authorization.as_ref().is_some_and(|needed| *needed != sent(request, "Authorization")) {
            return empty(401).with_header(header("WWW-Authenticate", "Basic realm=\"test\""));
        }
        if let Some(target) = self.redirects.get(path) {
            return empty(302).with_header(header("Location", target));
        }
        if let Some(bytes) = self.files.get(path) {
            return self
                .headers
                .get(path)
                .cloned()
                .into_iter()
                .fold(Response::from_data(bytes.clone()), Response::with_header);
        }
        let git =
            self.git_folders.iter().find_map(|(prefix, folder)| Some((folder, path.strip_prefix(prefix)?)));
        git.map_or_else(|| empty(404), |(folder, path)| ask_git(folder, path, query, request))
    }
}

/// Runs git's own server as a CGI program.
fn ask_git(repositories: &Path, path: &str, query: &str, request: &mut Request) -> Response {
    let mut body = tempfile::tempfile().unwrap();
    io::copy(request.as_reader(), &mut body).unwrap();
    body.rewind().unwrap();
    let output = Command::new("git")
        .arg("http-backend")
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_HTTP_EXPORT_ALL", "1")
        .env("GIT_PROJECT_ROOT", repositories)
        .env("PATH_INFO", path)
        .env("QUERY_STRING", query)
        .env("REQUEST_METHOD", request.method().as_str())
        .env("CONTENT_TYPE", sent(request, "Content-Type"))
        .env("HTTP_CONTENT_ENCODING", sent(request, "Content-Encoding"))
        .stdin(body)
        .output()
        .expect("git is installed")
        .stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").expect("git answers with headers");
    let headers = String::from_utf8_lossy(&output[..end]);
    let fields = headers.lines().filter_map(|line| line.split_once(": "));
    fields.fold(Response::from_data(&output[end + 4..]), |response, field| match field {
        ("Status", status) => response.with_status_code(status[..3].parse::<u16>().unwrap()),
        (name, value) => response.with_header(header(name, value)),
    })
}

fn rooted(path: &str) -> String {
    format!("/{}", path.trim_start_matches('/'))
}

fn sent(request: &Request, name: &'static str) -> String {
    let found = request.headers().iter().find(|header| header.field.equiv(name));
    found.map(|header| header.value.to_string()).unwrap_or_default()
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}

fn empty(status: u16) -> Response {
    Response::from_data(Vec::new()).with_status_code(status)
}
