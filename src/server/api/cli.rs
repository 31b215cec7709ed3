//! The routes that `kedge` commands call. `client/protocol.rs` says how.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use axum::http::{Method, StatusCode};

use super::{get, post, route};
use crate::client::protocol::{
    Envelope, FORGOTTEN, Greeting, MEDIA_TYPE, Message, Poll, VERSION, check_versions,
};
use crate::client::{CallKind, Caller, Listener, Progress, Served, calls};
use crate::model::{Error, Reveal, Role};
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::requests::Feed;
use crate::server::route::{Route, Shape, USUAL_BODY};

/// A blueprint of the largest size, in base64, with its inputs.
const LARGEST_CHANGE: usize = 384 << 20;

pub fn routes() -> Vec<Route> {
    let own = [
        get("/cli", "For kedge's commands: the server's version, and the token's role").gives(greet),
        post("/cli/requests/{id}", "For kedge's commands: the progress and the answer of a call")
            .gives_bytes(MEDIA_TYPE, poll)
            .query::<Poll>(),
    ];
    let of_call = |served: &'static dyn Served| {
        let about = served.about();
        route(
            Method::POST,
            &format!("/cli/{}", about.name),
            about.role,
            "For kedge's commands of this version",
        )
        .with(Shape::Bytes(MEDIA_TYPE), move |call| answer(call, served))
        .takes_bytes(
            "application/json",
            if about.kind == CallKind::Reads { USUAL_BODY } else { LARGEST_CHANGE },
        )
        .query::<Envelope>()
    };
    own.into_iter().chain(calls::all().into_iter().map(of_call)).collect()
}

fn greet(call: &Call) -> Answer<Greeting> {
    let token = call.token.as_ref().ok_or_else(Error::bug)?;
    Ok(Greeting {
        version: VERSION.to_owned(),
        process: call.server.requests.process.clone(),
        token_name: token.name.clone(),
        role: token.role,
    })
}

fn answer(call: &Call, served: &'static dyn Served) -> Answer {
    let (envelope, server) = (call.query::<Envelope>()?, &call.server);
    check_versions(&envelope.version, VERSION)?;
    let reveal = match envelope.show_secrets {
        false => call.masked(),
        true if call.may(Role::Admin) => Reveal::Yes,
        true => return Err(Failure::forbidden("only an admin may use `--show-secrets`")),
    };
    if served.about().kind == CallKind::Reads {
        let feed = Arc::new(Feed::new(server.runs.stop.child()));
        feed.answer(served.serve(&caller(call, &feed, reveal), &call.body));
        return reply::bytes(MEDIA_TYPE, feed.read(0));
    }
    if envelope.sent_to.is_some_and(|process| process != server.requests.process) {
        return Err(forgotten());
    }
    let (feed, is_new) = server.requests.open(token_name(call), &envelope.id, server.runs.stop.child());
    if envelope.stop {
        feed.stop.request();
    }
    if is_new {
        let (caller, request, own) = (caller(call, &feed, reveal), call.body.clone(), Arc::clone(&feed));
        let work = move || {
            let line = catch_unwind(AssertUnwindSafe(|| served.serve(&caller, &request)));
            own.answer(line.unwrap_or_else(|_| failure(Error::bug())));
            own.wait_for_delivery();
        };
        if let Err(refusal) = server.runs.spawn(served.about().kind == CallKind::Runs, work) {
            feed.answer(failure(Error::new(refusal.message)));
        }
    }
    reply::bytes(MEDIA_TYPE, feed.read(0))
}

fn poll(call: &Call) -> Answer {
    let Poll { from, stop } = call.query()?;
    let feed = call.server.requests.find(token_name(call), call.segment("id")).ok_or_else(forgotten)?;
    if stop {
        feed.stop.request();
    }
    reply::bytes(MEDIA_TYPE, feed.read(from))
}

fn caller(call: &Call, feed: &Arc<Feed>, reveal: Reveal) -> Caller {
    let (own, log) = (Arc::clone(feed), call.server.runs.logger());
    let listener: Listener = Arc::new(move |progress| {
        log(&progress);
        own.add(Message::<()>::Progress(progress).to_line());
    });
    let warned = Arc::clone(&listener);
    let manager =
        call.manager.warning_through(Arc::new(move |text| warned(Progress::Warning(text.to_owned()))));
    Caller { manager, reveal, stop: feed.stop.clone(), listener, is_served: true }
}

fn token_name(call: &Call) -> &str {
    call.token.as_ref().map_or("", |token| &token.name)
}

fn failure(error: Error) -> Vec<u8> {
    Message::<()>::Answer(Err(error)).to_line()
}

fn forgotten() -> Failure {
    Failure::new(StatusCode::GONE, FORGOTTEN, "the server has been restarted, or has forgotten this command")
}
