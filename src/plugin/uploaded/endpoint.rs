//! The HTTP server that one operation talks to. It listens on loopback, and answers only that operation's token.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::mpsc;
use std::thread;

use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use tokio::sync::oneshot;

use crate::model::{BlobId, Context, Result, STACK};

const LARGEST_BODY: usize = 64 << 20;

pub struct Call {
    pub method: Method,
    pub uri: Uri,
    pub body: Bytes,
}

pub type Reply = (StatusCode, Vec<u8>);

pub struct Endpoint {
    listener: TcpListener,
    pub address: SocketAddr,
    pub token: String,
}

#[derive(Clone)]
struct Gate {
    /// Hashes are compared, so that the time of a refusal says nothing of the token.
    token_hash: BlobId,
    calls: mpsc::Sender<(Call, oneshot::Sender<Reply>)>,
}

impl Endpoint {
    pub fn open() -> Result<Self> {
        let open = || {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            let token = uuid::Uuid::new_v4().simple().to_string();
            listener.local_addr().map(|address| Self { listener, address, token })
        };
        open().context(|| "cannot listen on loopback for the plugin")
    }

    /// Answers calls in turn, for as long as `work` takes. `answer` may block, so it runs outside the runtime.
    pub fn serve_during<T>(
        self,
        answer: &(dyn Fn(&Call) -> Reply + Sync),
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let starting = || "cannot start to answer the plugin";
        let ((calls, received), (working, ended)) = (mpsc::channel(), oneshot::channel::<()>());
        let gate = Gate { token_hash: BlobId::of(self.token.as_bytes()), calls };
        let serve = move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
                let router = axum::Router::new().fallback(admit).with_state(gate);
                let serving = axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router);
                tokio::select! {
                    served = serving.into_future() => served,
                    _ = ended => Ok(()),
                }
            })
        };
        thread::scope(|scope| {
            // Even a panic drops this, which ends both threads.
            let _working = working;
            thread::Builder::new().spawn_scoped(scope, serve).context(starting)?;
            let answer_all =
                move || received.iter().for_each(|(call, caller)| drop(caller.send(answer(&call))));
            thread::Builder::new().stack_size(STACK).spawn_scoped(scope, answer_all).context(starting)?;
            work()
        })
    }
}

async fn admit(State(gate): State<Gate>, request: Request) -> Reply {
    let (head, body) = request.into_parts();
    let token = head.headers.get("execution-token");
    if token.is_none_or(|token| BlobId::of(token.as_bytes()) != gate.token_hash) {
        return (StatusCode::UNAUTHORIZED, Vec::new());
    }
    let Ok(body) = to_bytes(body, LARGEST_BODY).await else {
        return (StatusCode::PAYLOAD_TOO_LARGE, Vec::new());
    };
    let (caller, reply) = oneshot::channel();
    gate.calls.send((Call { method: head.method, uri: head.uri, body }, caller)).ok();
    reply.await.unwrap_or((StatusCode::GONE, Vec::new()))
}
