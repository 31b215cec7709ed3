//! Turns what a failed git command has said into an error that says what to do.

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, HeaderName, LOCATION};

use crate::model::{Error, ErrorKind, without_password};
use crate::source::address::Address;
use crate::source::git::{key_help, unknown_host_key};
use crate::source::http;
use crate::source::login::Login;
use crate::source::route::Route;
use crate::source::transfer::CONNECTION_HELP;

const MOST_LINES: usize = 6;
const NO_SUCH_REF: [&str; 5] = [
    "not found in upstream",
    "couldn't find remote ref",
    "invalid refspec",
    "not our ref",
    "unadvertised object",
];
const LOGIN_REFUSED: [&str; 3] =
    ["Authentication failed", "could not read Username", "could not read Password"];
const UNTRUSTED: [&str; 4] = ["certificate", "SSL CA cert", "trust anchors", "SSL:"];
const BROKEN_CONNECTION: [&str; 9] = [
    "unable to access",
    "unable to connect",
    "Could not resolve",
    "Connection refused",
    "Connection reset",
    "Connection closed",
    "timed out",
    "early EOF",
    "RPC failed",
];

pub struct Failure {
    said: String,
    /// The status and headers of the server's last answer over HTTP.
    status: Option<StatusCode>,
    headers: HeaderMap,
}

impl Failure {
    /// `trace` is what `GIT_TRACE_CURL` has written.
    pub fn new(stderr: &str, trace: &str) -> Self {
        let lines = stderr.split(['\n', '\r']).map(str::trim).filter(|line| {
            let is_progress =
                line.starts_with("Cloning into") || line.contains("% (") || line.ends_with(", done.");
            !line.is_empty() && !is_progress
        });
        let said = lines.map(without_password).collect::<Vec<_>>().join("\n");
        let mut failure = Self { said, status: None, headers: HeaderMap::new() };
        for (_, line) in trace.lines().filter_map(|line| line.split_once("<= Recv header: ")) {
            if line.starts_with("HTTP/") {
                failure.status = line.split(' ').nth(1).and_then(|code| code.parse().ok());
                failure.headers.clear();
            } else if let Some((name, value)) = line.split_once(':')
                && let (Ok(name), Ok(value)) = (name.parse::<HeaderName>(), value.trim().parse())
            {
                failure.headers.insert(name, value);
            }
        }
        failure
    }

    pub fn redirect(&self) -> Option<&str> {
        self.status.filter(StatusCode::is_redirection).and(self.headers.get(LOCATION))?.to_str().ok()
    }

    pub fn in_its_words(&self) -> Error {
        let lines: Vec<&str> = self.said.lines().map(|line| line.trim_start_matches("fatal: ")).collect();
        Error::new(format!("git failed: {}", lines[lines.len().saturating_sub(MOST_LINES)..].join("; ")))
    }

    /// For a command that has spoken to the server at the end of `route`.
    pub fn explain(&self, route: &Route) -> Error {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| self.said.contains(phrase));
        let error = route.redact(self.in_its_words());
        match (&route.address, self.status) {
            _ if says(&NO_SUCH_REF) => error.kind(ErrorKind::NotFound),
            (Address::Local(path), _) if !path.exists() => {
                Error::new("there is no such folder").kind(ErrorKind::NotFound).help("check the path")
            }
            (Address::Local(_), _) => error.help("check that it is a git repository"),
            _ if says(&["Host key verification failed"]) => self.distrust(route),
            _ if says(&["Permission denied ("]) => {
                Error::new("the server accepted no SSH key").help(key_help(route))
            }
            // git's words could quote a token that stands in a URL as the user's name.
            _ if says(&LOGIN_REFUSED) => Error::new(match &route.login {
                Some(Login { token: Some(_), .. }) => "the server refused the token",
                Some(_) => "the server refused the login",
                None => "the server asks for a login",
            })
            .help(route.login_help()),
            (_, Some(status)) if http::may_pass(status, &self.headers) => {
                http::unwelcome(error, status, &self.headers)
            }
            (_, Some(StatusCode::FORBIDDEN)) => error.help(route.login_help()),
            (_, Some(StatusCode::NOT_FOUND)) => {
                Error::new("the server has no such repository (404 Not Found)")
                    .kind(ErrorKind::NotFound)
                    .help("check the URL")
                    .help(route.login_help())
            }
            _ if self.redirect().is_some() => Error::new("it redirects to another server")
                .help("a login is not passed on: give the URL that the repository has moved to"),
            _ if says(&UNTRUSTED) => error.help(
                "add the server's authority to the system's trust store, or name its certificate in git's \
                 `http.sslCAInfo` or in GIT_SSL_CAINFO",
            ),
            _ if says(&BROKEN_CONNECTION) => error.kind(ErrorKind::Transient).help(CONNECTION_HELP),
            (address, _) if address.ssh_server().is_some() => {
                error.help("check the repository's path").help(key_help(route))
            }
            _ => error.help("check that this is the URL that `git clone` takes"),
        }
    }

    fn distrust(&self, route: &Route) -> Error {
        if !route.known_hosts.lists(&route.address) {
            return unknown_host_key();
        }
        let complaint = match self.said.contains("REVOKED") {
            true => "is revoked in `known_hosts`",
            false => "differs from the one in `known_hosts`",
        };
        Error::new(format!("the server's host key {complaint}"))
            .help("give `known_hosts` what `ssh-keyscan` prints, once the server's owner has confirmed it")
    }
}
