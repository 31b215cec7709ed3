//! Both ends of the socket. A connection carries one call and its reply, each as JSON.
//!
//! The socket is in a folder that only the user can enter. A call must also bring the token from the
//! script's environment, so that a process left by an earlier run cannot speak for this one.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use rustix::event::{PollFd, PollFlags, poll};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Call, Session};
use crate::model::{Context, Error, ErrorKind, Result, Reveal, Value, from_deep_json};
use crate::plugin::script::folder::{Folder, SOCKET_NAME};
use crate::source::private_folder_in;

const SCHEME: &str = "unix://";
/// A socket's path may have 103 bytes on macOS, and 107 on Linux.
const LONGEST_FOLDER: usize = 85;
const LARGEST_CALL: u64 = 64 << 20;
/// Calls are answered in turn, so a caller that falls silent holds up the rest.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// For templates, which may recurse.
const STACK: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
struct Envelope {
    token: String,
    call: Call,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Value(Json),
    Error { kind: ErrorKind, message: String },
}

pub struct Socket {
    listener: UnixListener,
    path: PathBuf,
    token: String,
}

impl Socket {
    pub fn open(folder: &Folder) -> Result<Self> {
        let is_short = |path: &Path| path.to_str().is_some_and(|path| path.len() <= LONGEST_FOLDER);
        let mut place = folder.run.clone();
        if !is_short(&place) {
            let parent = Some(env::temp_dir()).filter(|parent| parent.is_absolute() && is_short(parent));
            place = private_folder_in(&parent.unwrap_or_else(|| "/tmp".into()))?.keep();
            symlink(&place, folder.socket_link()).context(|| "cannot note where the script's socket is")?;
        }
        let path = place.join(SOCKET_NAME);
        let listener =
            UnixListener::bind(&path).context(|| format!("cannot listen on {}", path.display()))?;
        Ok(Self { listener, path, token: uuid::Uuid::new_v4().simple().to_string() })
    }

    pub fn url(&self) -> String {
        format!("{SCHEME}{}#{}", self.path.display(), self.token)
    }

    /// Answers calls for as long as `work` takes.
    pub fn serve_during<T>(self, session: &Session, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let starting = || "cannot start to answer the script";
        let (working, ended) = UnixStream::pair().context(starting)?;
        thread::scope(|scope| {
            // Dropped even by a panic, which ends the thread.
            let _working = working;
            thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, move || self.serve(session, &ended))
                .context(starting)?;
            work()
        })
    }

    fn serve(self, session: &Session, ended: &UnixStream) {
        loop {
            let mut awaited = [PollFd::new(ended, PollFlags::IN), PollFd::new(&self.listener, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| poll(&mut awaited, None)).is_err()
                || !awaited[0].revents().is_empty()
            {
                return;
            }
            if let Err(error) = self.listener.accept().and_then(|(caller, _)| self.reply(&caller, session)) {
                tracing::debug!(%error, "a call of the script broke off");
            }
        }
    }

    fn reply(&self, mut caller: &UnixStream, session: &Session) -> io::Result<()> {
        caller.set_read_timeout(Some(LONGEST_SILENCE))?;
        caller.set_write_timeout(Some(LONGEST_SILENCE))?;
        let mut message = Vec::new();
        caller.take(LARGEST_CALL).read_to_end(&mut message)?;
        let answer = if io::copy(&mut caller, &mut io::sink())? > 0 {
            Err(Error::new(format!("a call may carry at most {} MiB", LARGEST_CALL >> 20)))
        } else {
            self.call_in(&message).and_then(|call| session.answer(call))
        };
        let reply = match answer {
            Ok(value) => Reply::Value(value.to_json(Reveal::Yes)),
            Err(error) => Reply::Error { kind: error.kind, message: error.to_string() },
        };
        caller.write_all(&serde_json::to_vec(&reply)?)
    }

    fn call_in(&self, message: &[u8]) -> Result<Call> {
        let Envelope { token, call } = serde_json::from_slice(message).context(|| "cannot read the call")?;
        if token == self.token { Ok(call) } else { Err(over()) }
    }
}

/// For the `ctx` command.
pub fn ask_context(url: &str, words: Vec<Json>) -> Result<Value> {
    let (path, token) = (url.strip_prefix(SCHEME).and_then(|rest| rest.rsplit_once('#')))
        .ok_or_else(|| Error::new("the address of the context is not one of kedge's"))?;
    let call = Call::Words { words, folder: env::current_dir().unwrap_or_default() };
    let message =
        serde_json::to_vec(&Envelope { token: token.to_owned(), call }).context(|| "cannot send the call")?;
    let exchange = || {
        let (mut stream, mut reply) = (UnixStream::connect(path)?, Vec::new());
        stream.write_all(&message)?;
        stream.shutdown(Shutdown::Write)?;
        stream.read_to_end(&mut reply).map(|_| reply)
    };
    let reply = match exchange() {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            return Err(Error::new("only the user that runs kedge can reach the context"));
        }
        reply => reply.ok().filter(|reply| !reply.is_empty()).ok_or_else(over)?,
    };
    match from_deep_json(&reply).context(|| "cannot read the answer")? {
        Reply::Value(json) => Ok(json.into()),
        Reply::Error { message, .. } => Err(Error::new(message)),
    }
}

fn over() -> Error {
    Error::new("the operation is over, or its kedge has died")
}
