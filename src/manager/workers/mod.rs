//! The server's part with workers: it hands out operations, and passes their messages on. The user is the worker's token.

mod late;

use std::time::{Duration, Instant};

use super::Workers;
use crate::model::remote::{Assignment, Heartbeat, Stops, frame};
use crate::model::{BlobId, Error, ErrorKind, Purpose, Result};
use crate::store::{Dispatch, DispatchStatus, OUTCOME, RemoteOperation, Worker};
use late::given_up;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const REPLY_POLL: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const HEARTBEATS_PER_LOSS: u32 = 6;

impl Workers<'_> {
    /// A scoped token is shown only those that run its operations.
    pub fn list(&self) -> Result<Vec<Worker>> {
        let is_own = |worker: &Worker| {
            self.scope
                .as_ref()
                .is_none_or(|own| own.tags.iter().any(|tag| worker.heartbeat.tags.contains(tag)))
        };
        Ok(self.store.workers()?.into_iter().filter(is_own).collect())
    }

    /// A worker must stop what it has lost, too.
    pub fn note_heartbeat(&self, heartbeat: &Heartbeat) -> Result<Stops> {
        if heartbeat.version != VERSION {
            return Err(Error::new(format!(
                "the server is kedge {VERSION}, and the worker is {}",
                heartbeat.version
            ))
            .help("give both the same version"));
        }
        self.tokens().bind(&heartbeat.tags)?;
        self.tokens().check_may_serve(&heartbeat.tags)?;
        self.store.note_heartbeat(&self.user, heartbeat)?;
        let mut stops = Stops::new();
        for ticket in &heartbeat.tickets {
            let patience = match self.store.dispatch(ticket)? {
                Some(Dispatch { status: DispatchStatus::Fenced, .. }) | None => {
                    Some(millis(self.home.stop_wait))
                }
                Some(dispatch) => dispatch.stop.map(u64::from),
            };
            stops.extend(patience.map(|patience| (ticket.clone(), patience)));
        }
        Ok(stops)
    }

    /// A worker that `was_restarted` since its claim is asked only to store what it has left.
    pub fn claim_operation(&self, ticket: &str, worker_id: &str, was_restarted: bool) -> Result<Assignment> {
        let (found, order) =
            self.store.dispatch(ticket)?.zip(self.store.order(ticket)?).ok_or_else(no_such_operation)?;
        let was_waiting = found.status == DispatchStatus::Waiting;
        if was_waiting || found.worker.as_deref() == Some(worker_id) {
            self.tokens().check_may_serve(std::slice::from_ref(&order.tag))?;
        }
        self.store.claim_dispatch(ticket, &self.user, worker_id)?;
        if was_restarted {
            self.follow_new_token(ticket, worker_id)?;
        }
        let dispatch =
            self.held(ticket).ok().filter(|dispatch| dispatch.worker.as_deref() == Some(worker_id));
        let dispatch = dispatch.ok_or_else(no_such_operation)?;
        let RemoteOperation { mut request, time_limit_millis, .. } = order;
        let is_fenced = dispatch.status == DispatchStatus::Fenced;
        if is_fenced || (was_restarted && !was_waiting) {
            request.purpose = Purpose::Recover;
        }
        if request.purpose == Purpose::Recover && !is_fenced {
            let (key, id) = (dispatch.deployment, &request.instance_id);
            request.record = self.store.record(key, id)?;
            request.state = self.store.latest_state(key, id)?.map(|state| state.blob);
            request.resources = self.store.resource_count(key, id)?;
        }
        Ok(Assignment {
            request,
            time_limit_millis,
            stop_wait_millis: millis(self.home.stop_wait),
            heartbeat_millis: millis(self.home.workers.lost_after / HEARTBEATS_PER_LOSS),
            next_message: self.store.last_message_number(ticket)?.saturating_add(1),
        })
    }

    /// Returns the reply, if that comes soon.
    pub fn post_message(&self, ticket: &str, number: u32, message: &[u8]) -> Result<Option<Vec<u8>>> {
        let dispatch = self.held(ticket)?;
        match self.store.post_message(ticket, number.min(OUTCOME - 1), message)? {
            true => self.await_reply(ticket, number),
            false => self.answer_late(&dispatch, message).map(Some),
        }
    }

    pub fn await_reply(&self, ticket: &str, number: u32) -> Result<Option<Vec<u8>>> {
        let began = Instant::now();
        loop {
            let is_fenced = self.held(ticket)?.status == DispatchStatus::Fenced;
            match self.store.reply(ticket, number)? {
                None if began.elapsed() < LONGEST_WAIT => std::thread::sleep(REPLY_POLL),
                None if is_fenced => return frame(&Err::<(), _>(given_up()), b"").map(Some),
                reply => return Ok(reply),
            }
        }
    }

    pub fn post_outcome(&self, ticket: &str, outcome: &[u8]) -> Result<()> {
        self.held(ticket)?;
        if !self.store.post_message(ticket, OUTCOME, outcome)? {
            self.store.delete_dispatch(ticket, DispatchStatus::Fenced)?;
        }
        Ok(())
    }

    pub fn operation_blob(&self, ticket: &str, id: &BlobId) -> Result<Vec<u8>> {
        if !self.store.deployment_has_blob(self.held(ticket)?.deployment, id)? {
            return Err(Error::new(format!("the operation's deployment has no blob {}", id.0))
                .kind(ErrorKind::NotFound));
        }
        self.store.blob(id)
    }

    pub fn add_operation_blob(&self, ticket: &str, content: &[u8]) -> Result<()> {
        match self.held(ticket)? {
            Dispatch { status: DispatchStatus::Fenced, .. } => Ok(()),
            dispatch => self.store.add_blob(dispatch.deployment, content).map(drop),
        }
    }

    /// The same worker may go on with another token, once the one that it has claimed with has ended.
    fn follow_new_token(&self, ticket: &str, worker_id: &str) -> Result<()> {
        let own =
            self.store.dispatch(ticket)?.filter(|dispatch| dispatch.worker.as_deref() == Some(worker_id));
        let Some(former) = own.and_then(|dispatch| dispatch.token) else { return Ok(()) };
        let now = jiff::Timestamp::now();
        if self.store.token(&former)?.is_some_and(|token| token.is_valid_at(now)) {
            return Ok(());
        }
        self.store.hand_dispatch_over(ticket, &self.user)
    }

    /// Finds a dispatch that the caller's token holds. To any other token, it does not exist.
    fn held(&self, ticket: &str) -> Result<Dispatch> {
        self.store
            .dispatch(ticket)?
            .filter(|dispatch| dispatch.token.as_ref() == Some(&self.user))
            .ok_or_else(no_such_operation)
    }
}

fn no_such_operation() -> Error {
    Error::new("this worker has been given no such operation").kind(ErrorKind::NotFound)
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
