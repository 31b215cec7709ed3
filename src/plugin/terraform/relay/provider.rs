//! The real provider behind a relay. When the first call needs it, the relay takes a waiting process or starts one.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http2::{self, SendRequest};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::UnixStream;
use tokio::sync::{OnceCell, watch};

use super::keeper::{ANNOUNCED, ENDED};
use super::listener::{ENGINE_CERTIFICATE, private_folder_in};
use super::reuse::{Use, Waiting};
use crate::model::locked;

pub const SOCKET_FOLDER: &str = "PLUGIN_UNIX_SOCKET_DIR";
/// No call has to wait for room, however large its values are.
pub const WINDOW: u32 = 1 << 30;
const KEEPER_SOCKET: &str = "keeper";
/// The engine waits as long for a provider of its own.
const START_WAIT: Duration = Duration::from_secs(60);

pub type Body = BoxBody<Bytes, hyper::Error>;

pub struct Provider {
    /// Starts a keeper, which starts the provider.
    command: Mutex<Command>,
    /// The engine command's private folder, in which each process gets one for its sockets.
    sockets: PathBuf,
    waiting: Waiting,
    pub used: Mutex<Use>,
    keeper: Mutex<Option<Keeper>>,
    connection: OnceCell<io::Result<Connection>>,
    /// The first line that it has printed.
    announcement: watch::Sender<Option<String>>,
    life: watch::Sender<Life>,
}

struct Keeper {
    sockets: PathBuf,
    stream: net::UnixStream,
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
    pub fn new(mut keeper: Command, sockets: &Path, waiting: Waiting) -> Self {
        // The engine waits for the relay's standard error to close, so no other process may hold that.
        keeper.env_remove(ENGINE_CERTIFICATE).stdout(Stdio::null()).stderr(Stdio::null());
        Self {
            command: Mutex::new(keeper),
            sockets: sockets.to_owned(),
            waiting,
            used: Mutex::default(),
            keeper: Mutex::default(),
            connection: OnceCell::new(),
            announcement: watch::Sender::new(None),
            life: watch::Sender::new(Life::NotConnected),
        }
    }

    pub fn has_started(&self) -> bool {
        locked(&self.keeper).is_some()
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

    /// Leaves the process to a later connection, if it may serve one. Returns whether it has.
    pub fn release(&self) -> bool {
        let is_connected = *self.life.borrow() == Life::Connected;
        let is_waiting = |keeper: &mut Keeper| {
            is_connected && self.waiting.add(&keeper.sockets, &locked(&self.used)).is_ok()
        };
        let keeper = locked(&self.keeper).take_if(is_waiting);
        keeper.map(|mut keeper| keeper.stream.write_all(&[0])).is_some()
    }

    pub fn kill(&self) {
        if let Some(keeper) = locked(&self.keeper).take() {
            keeper.stream.shutdown(Shutdown::Both).ok();
        }
    }

    async fn start(&self) -> io::Result<Connection> {
        // A call that was cancelled may have come this far already.
        if !self.has_started() {
            self.attach()?;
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

    fn attach(&self) -> io::Result<()> {
        let (keeper, lines) = match self.take_waiting() {
            Some(waiting) => waiting,
            None => self.spawn()?,
        };
        *locked(&self.keeper) = Some(keeper);
        let (announcement, life) = (self.announcement.clone(), self.life.clone());
        thread::spawn(move || {
            let mut code = 1;
            for line in lines.split(b'\n').map_while(Result::ok) {
                let text = || String::from_utf8_lossy(&line[1..]).into_owned();
                match line.split_first() {
                    Some((&ANNOUNCED, _)) => drop(announcement.send_replace(Some(text()))),
                    Some((&ENDED, _)) => code = text().parse().unwrap_or(1),
                    Some((_, said)) => drop(io::stderr().write_all(&[said, b"\n"].concat())),
                    None => {}
                }
            }
            announcement.send_modify(|said| _ = said.get_or_insert_default());
            life.send_replace(Life::Ended(code));
        });
        Ok(())
    }

    /// A keeper that has given up waiting sends nothing.
    fn take_waiting(&self) -> Option<(Keeper, BufReader<net::UnixStream>)> {
        let (keeper, mut lines) = Keeper::connect(self.waiting.take(&mut locked(&self.used))?).ok()?;
        lines.fill_buf().is_ok_and(|sent| !sent.is_empty()).then_some((keeper, lines))
    }

    fn spawn(&self) -> io::Result<(Keeper, BufReader<net::UnixStream>)> {
        let sockets = private_folder_in(&self.sockets)?;
        let listener = net::UnixListener::bind(sockets.join(KEEPER_SOCKET))?;
        let connected = Keeper::connect(sockets.clone())?;
        let mut command = locked(&self.command);
        let spawned = command.env(SOCKET_FOLDER, sockets).stdin(OwnedFd::from(listener)).spawn();
        // Only the keeper may hold its socket, so that its end is noticed.
        command.stdin(Stdio::null());
        spawned.map(|_| connected)
    }
}

impl Keeper {
    fn connect(sockets: PathBuf) -> io::Result<(Self, BufReader<net::UnixStream>)> {
        let stream = net::UnixStream::connect(sockets.join(KEEPER_SOCKET))?;
        stream.try_clone().map(|lines| (Self { sockets, stream }, BufReader::new(lines)))
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.kill();
    }
}
