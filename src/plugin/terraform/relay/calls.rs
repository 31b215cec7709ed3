//! Answers each of the engine's calls: from the cache, or by passing it on to the provider.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Request, Response};
use tokio::sync::Notify;

use super::cache::{Cache, Part};
use super::provider::{Body, Provider};
use super::{Settings, filter, reuse};
use crate::model::locked;
use crate::plugin::terraform::config::TypesInUse;

pub const GRPC: &str = "application/grpc";
pub const STATUS: &str = "grpc-status";
pub const OK: &str = "0";
pub const UNIMPLEMENTED: &str = "12";
const SHUTDOWN: &str = "/plugin.GRPCController/Shutdown";
/// The engine opens these on every connection. They carry nothing until there is a provider.
const STREAMS: [&str; 2] = ["/plugin.GRPCStdio/StreamStdio", "/plugin.GRPCBroker/StartStream"];
/// The engine kills a provider that has not ended two seconds after it was asked to.
const EXIT_WAIT: Duration = Duration::from_millis(1500);

pub struct Relay {
    pub provider: Provider,
    pub cache: Cache,
    types: Option<TypesInUse>,
    reuses_configured: bool,
    shutdown: Notify,
}

impl Relay {
    pub fn new(
        provider: Provider,
        cache: Cache,
        Settings { types, reuses_configured, .. }: Settings,
    ) -> Self {
        Self { provider, cache, types, reuses_configured, shutdown: Notify::new() }
    }

    /// A relay ends with its provider, and in the same way. So the engine sees a crash as it would without one.
    pub async fn until_done(&self) -> ExitCode {
        let is_shut_down = async {
            self.shutdown.notified().await;
            if self.provider.has_started() {
                tokio::time::sleep(EXIT_WAIT).await;
            }
        };
        tokio::select! {
            code = self.provider.until_ended() => code.into(),
            () = is_shut_down => ExitCode::SUCCESS,
        }
    }

    pub async fn answer(self: Arc<Self>, call: Request<Incoming>) -> io::Result<Response<Body>> {
        let method = call.uri().path();
        if let Some(cached) = Part::asked_by(method, self.cache.protocol).and_then(|part| self.cached(part)) {
            return Ok(cached);
        }
        if method == SHUTDOWN {
            let is_released = self.provider.release();
            self.shutdown.notify_one();
            if is_released {
                return Ok(reply(filter::framed(&[]).unwrap_or_default(), OK));
            }
        }
        if STREAMS.contains(&method) || method == SHUTDOWN {
            self.provider.until_connected().await;
        } else {
            locked(&self.provider.used).note_call(method);
        }
        let call = if self.reuses_configured && reuse::checks_settings(method) {
            let (head, body) = call.into_parts();
            let settings = body.collect().await.map_err(io::Error::other)?.to_bytes();
            locked(&self.provider.used).note_settings(&settings);
            Request::from_parts(head, whole(settings.into()))
        } else {
            call.map(BodyExt::boxed)
        };
        match self.provider.call(call).await {
            Ok(answer) => Ok(answer.map(BodyExt::boxed)),
            Err(error) => {
                // It has most likely died, and then the relay ends before this wait does.
                tokio::time::sleep(EXIT_WAIT).await;
                eprintln!("[ERROR] kedge cannot reach the provider: {error}");
                Err(error)
            }
        }
    }

    /// None if the cache is damaged, and the provider has to answer.
    fn cached(&self, part: Part) -> Option<Response<Body>> {
        if part == Part::Identities && !self.cache.has_identities {
            return Some(reply(Vec::new(), UNIMPLEMENTED));
        }
        let message = self.cache.read(part)?;
        Some(reply(filter::framed(&filter::only_types_in_use(&message, part, self.types.as_ref())?)?, OK))
    }
}

pub fn whole(content: Vec<u8>) -> Body {
    Full::new(Bytes::from(content)).map_err(|never| match never {}).boxed()
}

fn reply(content: Vec<u8>, status: &'static str) -> Response<Body> {
    let mut trailers = HeaderMap::new();
    trailers.insert(STATUS, HeaderValue::from_static(status));
    let mut response =
        Response::new(whole(content).with_trailers(std::future::ready(Some(Ok(trailers)))).boxed());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(GRPC));
    response
}
