//! The real provider behind a relay. It is started once, when the first call needs it.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http2::{self, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tokio::net::UnixStream;
use tokio::sync::{OnceCell, watch};

use super::listener::ENGINE_CERTIFICATE;
use crate::model::locked;

pub const SOCKET_FOLDER: &str = "PLUGIN_UNIX_SOCKET_DIR";
/// No call has to wait for room, however large its values are.
pub const WINDOW: u32 = 1 << 30;
/// A process that the provider has left behind may keep its standard error open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);
/// The engine waits as long for a provider of its own.
const START_WAIT: Duration = Duration::from_secs(60);

pub type Body = BoxBody<Bytes, hyper::Error>;

pub struct Provider {
    command: Mutex<Command>,
    sockets: PathBuf,
    child: Mutex<Option<Child>>,
    connection: OnceCell<io::Result<Connection>>,
    /// The first line that it has printed.
    announcement: watch::Sender<Option<String>>,
    life: watch::Sender<Life>,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    NotConnected,
    Connected,
    Ended(u8),
}

pub struct Connection {
    pub protocol: u32,
    sender: SendRequest<Body>,
}

impl Provider {
    /// `sockets` is a folder that only this user can reach.
    pub fn new(mut command: Command, sockets: &Path) -> Self {
        command.env_remove(ENGINE_CERTIFICATE).env(SOCKET_FOLDER, sockets);
        // The engine waits for the relay's standard error to close, so no other process may hold that.
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let (sockets, life) = (sockets.to_owned(), watch::Sender::new(Life::NotConnected));
        Self {
            command: Mutex::new(command),
            sockets,
            child: Mutex::default(),
            connection: OnceCell::new(),
            announcement: watch::Sender::new(None),
            life,
        }
    }

    pub fn has_started(&self) -> bool {
        locked(&self.child).is_some()
    }

    /// The error is `Unsupported` for a provider that starts, and cannot be relayed.
    pub async fn connection(&self) -> io::Result<&Connection> {
        let started = self.connection.get_or_init(|| self.start()).await;
        started.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    pub async fn call(&self, request: Request<Body>) -> io::Result<Response<Incoming>> {
        self.connection().await?.sender.clone().send_request(request).await.map_err(io::Error::other)
    }

    /// Waits until some call has had it started.
    pub async fn until_connected(&self) {
        self.life.subscribe().wait_for(|life| *life != Life::NotConnected).await.ok();
    }

    /// Returns its exit code, once its last words have been passed on.
    pub async fn until_ended(&self) -> u8 {
        match self.life.subscribe().wait_for(|life| matches!(life, Life::Ended(_))).await.as_deref() {
            Ok(Life::Ended(code)) => *code,
            _ => 1,
        }
    }

    pub fn kill(&self) {
        if let Some(mut child) = locked(&self.child).take() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }

    async fn start(&self) -> io::Result<Connection> {
        // A call that was cancelled may have come this far already.
        if !self.has_started() {
            self.spawn()?;
        }
        let mut announcement = self.announcement.subscribe();
        let said = tokio::time::timeout(START_WAIT, announcement.wait_for(Option::is_some)).await?;
        let said = said.map_err(io::Error::other)?.clone().unwrap_or_default();
        let kind = if said.is_empty() { io::ErrorKind::UnexpectedEof } else { io::ErrorKind::Unsupported };
        let odd =
            || io::Error::new(kind, "it does not serve protocol 5 or 6 on a socket in the private folder");
        let (protocol, socket) = match said.trim().split('|').collect::<Vec<_>>()[..] {
            ["1", protocol @ ("5" | "6"), "unix", socket, "grpc", ..]
                if Path::new(socket).starts_with(&self.sockets) =>
            {
                (protocol.parse().map_err(|_| odd())?, socket)
            }
            _ => return Err(odd()),
        };
        let mut client = http2::Builder::new(TokioExecutor::new());
        client.initial_stream_window_size(WINDOW).initial_connection_window_size(WINDOW);
        let stream = TokioIo::new(UnixStream::connect(socket).await?);
        let (sender, connection) = client.handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        self.life.send_if_modified(|life| {
            let is_new = *life == Life::NotConnected;
            *life = if is_new { Life::Connected } else { *life };
            is_new
        });
        Ok(Connection { protocol, sender })
    }

    fn spawn(&self) -> io::Result<()> {
        let mut child = locked(&self.command).spawn()?;
        let (stdout, stderr, pid) = (child.stdout.take(), child.stderr.take(), Pid::from_child(&child));
        *locked(&self.child) = Some(child);
        let (mut stdout, mut stderr) =
            stdout.map(BufReader::new).zip(stderr).ok_or(io::ErrorKind::BrokenPipe)?;
        let (announcement, (copying, copied), life) =
            (self.announcement.clone(), mpsc::channel::<()>(), self.life.clone());
        thread::spawn(move || {
            let mut line = String::new();
            stdout.read_line(&mut line).ok();
            announcement.send_replace(Some(line));
            io::copy(&mut stdout, &mut io::sink())
        });
        thread::spawn(move || {
            let _copying = copying;
            io::copy(&mut stderr, &mut io::stderr())
        });
        thread::spawn(move || {
            // Left unreaped, it keeps its id, so `kill` cannot reach a stranger.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let status = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)).ok().flatten();
            copied.recv_timeout(LAST_OUTPUT_WAIT).ok();
            let code = status.and_then(|status| status.exit_status()?.try_into().ok());
            life.send_replace(Life::Ended(code.unwrap_or(1)));
        });
        Ok(())
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.kill();
    }
}
