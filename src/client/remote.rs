//! Makes calls over HTTP. A dropped connection loses no message, and has nothing done twice.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::{Connection, Refusal, Reply, Unanswered};
use super::protocol::{self, FORGOTTEN, Greeting, Message, VERSION, check_versions};
use super::{Call, CallKind, Progress};
use crate::executor::Stop;
use crate::model::{Context, Error, ErrorKind, Result, Reveal, Role};

/// The server answers a greeting or a poll within a second or so.
const SHORT: Duration = Duration::from_secs(30);
/// For what may be as large as a state or a blueprint.
const LONG: Duration = Duration::from_secs(1800);
const SMALL: usize = 1 << 16;
/// How long a server that has answered before is waited for. It must stay below the time that it keeps a request.
const PATIENCE: Duration = Duration::from_secs(300);
/// For a server that has not answered yet, and after a signal.
const LITTLE_PATIENCE: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const SILENT_WAIT: Duration = Duration::from_secs(3);

/// A server, as a command sees it.
pub struct Remote {
    connection: Arc<Connection>,
    /// The user has sent a signal, and so does not want to wait long for a server that is silent.
    pub interrupted: Stop,
    shows_secrets: bool,
    greeting: OnceLock<Greeting>,
}

/// One request, which is sent until it gets a reply.
struct Exchange<'a> {
    method: Method,
    /// It is told whether an earlier try may have arrived.
    path: &'a dyn Fn(bool) -> String,
    body: Arc<[u8]>,
    limit: Duration,
}

impl Remote {
    pub fn new(connection: Connection, shows_secrets: bool) -> Self {
        Self {
            connection: Arc::new(connection),
            interrupted: Stop::default(),
            shows_secrets,
            greeting: OnceLock::new(),
        }
    }

    /// Checks the server's version and the token.
    pub fn greet(&self) -> Result<&Greeting> {
        if let Some(greeting) = self.greeting.get() {
            return Ok(greeting);
        }
        let exchange = Exchange {
            method: Method::GET,
            path: &|_| "/cli".to_owned(),
            body: Arc::default(),
            limit: SHORT,
        };
        let reply = self.send(&exchange, &|_| ())?;
        let url = &self.connection.url;
        if reply.status == StatusCode::NOT_FOUND && reply.refusal().is_some() {
            return Err(Error::new(format!("the server at {url} takes no commands from kedge {VERSION}"))
                .help("upgrade it, if it is an older kedge. Otherwise check the path in its URL"));
        }
        let said: serde_json::Value = serde_json::from_slice(&self.content_of(reply)?).unwrap_or_default();
        let version = said["version"].as_str().ok_or_else(|| self.is_not_kedge("gives no version"))?;
        check_versions(VERSION, version)?;
        let greeting = protocol::read(said.to_string().as_bytes())?;
        Ok(self.greeting.get_or_init(|| greeting))
    }

    pub(super) fn reveal(&self) -> Result<Reveal> {
        Ok(match self.greet()?.role {
            _ if self.shows_secrets => Reveal::Yes,
            role if role.covers(Role::Operator) => Reveal::No,
            _ => Reveal::Public,
        })
    }

    pub(super) fn call<Q: Serialize, A: DeserializeOwned>(
        &self,
        call: &Call<Q, A>,
        request: &Q,
        stop: &Stop,
        tell: &dyn Fn(Progress),
    ) -> Result<A> {
        let (process, id) = (&self.greet()?.process, uuid::Uuid::new_v4());
        let body = serde_json::to_vec(request).context(|| "cannot write the request")?;
        let (name, shown, only_reads) =
            (call.about.name, self.shows_secrets, call.about.kind == CallKind::Reads);
        let path = |is_repeated| {
            let sent_to = if is_repeated { format!("&sent_to={process}") } else { String::new() };
            let stop = stop.is_requested();
            format!("/cli/{name}?id={id}&version={VERSION}&show_secrets={shown}&stop={stop}{sent_to}")
        };
        let limit = if only_reads || body.len() > SMALL { LONG } else { SHORT };
        let reply =
            self.send(&Exchange { method: Method::POST, path: &path, body: body.into(), limit }, tell);
        let (mut reply, mut seen, mut has_arrived) = (reply, 0, false);
        loop {
            let content =
                reply.and_then(|reply| self.content_of(reply)).map_err(|error| match error.kind {
                    ErrorKind::Forgotten => may_have_arrived(error),
                    kind if has_arrived || (kind == ErrorKind::Transient && !only_reads) => {
                        may_have_arrived(error.kind(ErrorKind::Disconnected))
                    }
                    _ => error,
                })?;
            has_arrived = true;
            for line in content.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                match protocol::read(line)? {
                    Message::Progress(progress) => tell(progress),
                    Message::Answer(answer) => return answer,
                }
                seen += 1;
            }
            let path = |_| format!("/cli/requests/{id}?from={seen}&stop={}", stop.is_requested());
            reply = self.send(
                &Exchange { method: Method::POST, path: &path, body: Arc::default(), limit: SHORT },
                tell,
            );
        }
    }

    fn send(&self, exchange: &Exchange, tell: &dyn Fn(Progress)) -> Result<Reply> {
        let is_known = self.greeting.get().is_some();
        let (mut failing_since, mut pause) = (None, FIRST_PAUSE);
        let (mut may_have_arrived, mut has_warned) = (false, false);
        // This clock goes on while a laptop sleeps, as the server's does.
        let began = SystemTime::now();
        loop {
            let Unanswered { error, is_unsent } = match self.try_once(exchange, may_have_arrived)? {
                Ok(reply) if !reply.status.is_server_error() || reply.refusal().is_some() => {
                    return Ok(reply);
                }
                Ok(reply) => Unanswered {
                    error: self.is_not_kedge(&format!("answers {}", reply.status)).kind(ErrorKind::Transient),
                    is_unsent: false,
                },
                Err(unanswered) => unanswered,
            };
            may_have_arrived |= !is_unsent;
            let waited = failing_since.get_or_insert_with(SystemTime::now).elapsed().unwrap_or_default();
            let patience =
                if is_known && !self.interrupted.is_requested() { PATIENCE } else { LITTLE_PATIENCE };
            let is_too_late = began.elapsed().unwrap_or_default() > LONG + PATIENCE;
            if is_unsent && !is_known {
                return Err(with_advice(error));
            }
            if waited > patience || (is_too_late && !exchange.body.is_empty()) {
                return Err(error);
            }
            if waited > SILENT_WAIT && !std::mem::replace(&mut has_warned, true) {
                tell(Progress::Warning(format!("{}. Trying again", error.message())));
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The request is made on a thread, so that a signal can end the wait for one that has stalled.
    fn try_once(&self, exchange: &Exchange, is_repeated: bool) -> Result<Result<Reply, Unanswered>> {
        let (connection, body) = (Arc::clone(&self.connection), Arc::clone(&exchange.body));
        let (method, path, limit) = (exchange.method.clone(), (exchange.path)(is_repeated), exchange.limit);
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || sender.send(connection.send(method, &path, &body, limit)).ok());
        loop {
            let was_interrupted = self.interrupted.is_requested();
            match replies.recv_timeout(LITTLE_PATIENCE) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) if !was_interrupted => {}
                Err(_) => {
                    let silence = format!("the server at {} does not answer", self.connection.url);
                    return Err(Error::new(silence).kind(ErrorKind::Transient));
                }
            }
        }
    }

    fn content_of(&self, reply: Reply) -> Result<Vec<u8>> {
        if reply.status.is_success() {
            return Ok(reply.content);
        }
        let Refusal { message, error_code } =
            reply.refusal().ok_or_else(|| self.is_not_kedge(&format!("answers {}", reply.status)))?;
        let mut parts = message.split("\nhelp: ");
        let first = Error::new(parts.next().unwrap_or_default());
        let error = parts.fold(first, Error::help);
        Err(match reply.status {
            _ if error_code == FORGOTTEN => error.kind(ErrorKind::Forgotten),
            StatusCode::FORBIDDEN => error.kind(ErrorKind::Denied),
            StatusCode::UNAUTHORIZED => {
                error.within(&self.connection.url).help("an admin can make another: kedge tokens create")
            }
            _ => error,
        })
    }

    fn is_not_kedge(&self, what: &str) -> Error {
        Error::new(format!("what is at {} {what}, and does not seem to be kedge", self.connection.url))
            .help("check the server's URL, and any proxy in front of it")
    }
}

fn may_have_arrived(error: Error) -> Error {
    error
        .help("the server may have done it, or be doing it still: see `kedge executions list` and `kedge audit list`")
}

fn with_advice(error: Error) -> Error {
    match error.message().contains("certificate") {
        true => {
            error.help("to trust a private CA, name its PEM file in KEDGE_CA_CERT, or with `profiles use -c`")
        }
        false => error.help("check that it is running, and its URL: kedge profiles show-current"),
    }
}
