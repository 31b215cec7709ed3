//! Starts a run, and shows its progress until it ends. That may outlast the server that has begun it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::progress::Names;
use super::signals::Interruptions;
use crate::client::calls::runs::{Beginning, Ending, REJOIN, RUN, Rejoin, Run};
use crate::client::{Client, Listener, Progress};
use crate::executor::Observer;
use crate::model::{Error, ErrorKind, Result, locked};

pub struct Followed {
    pub ending: Ending,
    pub names: Names,
    pub took: Duration,
}

/// A run that has begun.
struct Watched {
    beginning: Box<Beginning>,
    observer: Arc<dyn Observer>,
    began: Instant,
    last_event: Mutex<Option<Timestamp>>,
}

pub fn follow(
    client: &Client,
    run: Run,
    timeout: Option<u32>,
    observer: impl Fn(&Beginning) -> Arc<dyn Observer> + Send + Sync + 'static,
) -> Result<Followed> {
    let (interruptions, watched) =
        (Interruptions::new(client, timeout)?, Arc::new(OnceLock::<Watched>::new()));
    let (stop, own) = (interruptions.stop.clone(), Arc::clone(&watched));
    let listener: Listener = Arc::new(move |progress| match (progress, own.get()) {
        (Progress::Began(beginning), None) => {
            let (observer, began) = (observer(&beginning), Instant::now());
            own.get_or_init(|| Watched { beginning, observer, began, last_event: Mutex::default() });
            interruptions.run_begins();
        }
        (Progress::Event(event), Some(own)) => {
            own.observer.event(&event);
            let mut last = locked(&own.last_event);
            *last = last.max(Some(event.at));
        }
        (Progress::InstanceEnded(report), Some(own)) => own.observer.instance_ended(&report),
        _ => {}
    });
    let plan_as_json = run.plan_as_json;
    let mut answer = client.follow(&RUN, run, &stop, Arc::clone(&listener));
    let Some(Watched { beginning, began, last_event, .. }) = watched.get() else {
        return Err(answer.err().unwrap_or_else(Error::bug));
    };
    let id = &beginning.execution.id;
    while answer.as_ref().is_err_and(|error| error.kind == ErrorKind::Forgotten) {
        let rejoin = Rejoin { execution_id: id.clone(), after: *locked(last_event), plan_as_json };
        answer = client.follow(&REJOIN, rejoin, &stop, Arc::clone(&listener));
    }
    let ending = answer.map_err(|error| match error.kind {
        ErrorKind::Disconnected => error
            .help(format!("to follow it: kedge events list {id} --tail"))
            .help(format!("to stop it: kedge executions cancel {id}")),
        _ => error,
    })?;
    Ok(Followed { ending, names: Names::of(beginning), took: began.elapsed() })
}
