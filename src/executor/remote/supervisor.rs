//! Supervises an operation that a worker has claimed: answers it, passes a stop on, and notices if it is lost.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Ending, relay};
use crate::executor::Job;
use crate::executor::host::LocalHost;
use crate::model::remote::unframe;
use crate::model::{Error, Host, Level, Result};
use crate::process::Presence;
use crate::store::{Dispatch, DispatchStatus, OUTCOME};

pub const POLL: Duration = Duration::from_millis(10);
/// For an operation that has been quiet for a while, as a long apply is.
const SLOW_POLL: Duration = Duration::from_millis(50);
const BETWEEN_ENQUIRIES: Duration = Duration::from_secs(2);

pub struct RemoteSupervisor<'a> {
    job: &'a Job,
    ticket: &'a str,
    tag: &'a str,
    host: &'a LocalHost<'a>,
    last_message: Instant,
    next_enquiry: Instant,
    told_to_stop: Option<Instant>,
    has_warned: bool,
}

impl<'a> RemoteSupervisor<'a> {
    pub fn new(job: &'a Job, ticket: &'a str, tag: &'a str, host: &'a LocalHost<'a>) -> Self {
        Self {
            job,
            ticket,
            tag,
            host,
            last_message: Instant::now(),
            next_enquiry: Instant::now(),
            told_to_stop: None,
            has_warned: false,
        }
    }

    pub fn until_over(&mut self) -> Result<Ending> {
        loop {
            if let Some(ending) = self.poll()? {
                return Ok(ending);
            }
            std::thread::sleep(if self.last_message.elapsed() < SLOW_POLL * 10 { POLL } else { SLOW_POLL });
        }
    }

    /// Does all that there is to do now. None while it goes on.
    pub fn poll(&mut self) -> Result<Option<Ending>> {
        if let Some(ending) = self.answer_all(DispatchStatus::Running)? {
            return Ok(Some(ending));
        }
        let store = &self.job.store;
        let dispatch =
            store.dispatch(self.ticket)?.ok_or_else(|| Error::new("the operation has been withdrawn"))?;
        let patience =
            self.host.stop_requested().map(|patience| patience.as_millis().try_into().unwrap_or(u32::MAX));
        if let Some(patience) = patience.filter(|patience| dispatch.stop != Some(*patience)) {
            store.stop_dispatch(self.ticket, patience)?;
            // For a worker that cannot reach the server.
            self.job.workers.temporal(self.tag).and_then(|temporal| temporal.cancel(self.ticket)).ok();
        }
        if !self.is_lost(&dispatch) {
            return Ok(None);
        }
        store.fence_dispatch(self.ticket)?;
        self.job
            .workers
            .temporal(self.tag)
            .and_then(|temporal| temporal.withdraw(self.ticket, "its worker has gone silent"))
            .ok();
        // What came before the fence counts.
        Ok(Some(
            self.answer_all(DispatchStatus::Fenced)?.unwrap_or_else(|| Ending::Lost(self.loss(&dispatch))),
        ))
    }

    fn answer_all(&mut self, status: DispatchStatus) -> Result<Option<Ending>> {
        let store = &self.job.store;
        while let Some((number, message)) = store.next_message(self.ticket)? {
            self.last_message = Instant::now();
            if number == OUTCOME {
                let outcome = unframe(&message).map(|(outcome, _)| Ending::Done(outcome));
                store.delete_dispatch(self.ticket, status)?;
                return outcome.map(Some);
            }
            store.set_reply(self.ticket, number, &relay::answer(self.host, &message)?)?;
        }
        Ok(None)
    }

    /// Only if neither the server nor Temporal hears from it while both are there, or if it does not answer a stop.
    fn is_lost(&mut self, dispatch: &Dispatch) -> bool {
        let (workers, patience) = (&self.job.workers, self.host.stop_requested());
        let stopping =
            patience.map(|patience| (patience, self.told_to_stop.get_or_insert_with(Instant::now).elapsed()));
        let silence = Timestamp::now().duration_since(dispatch.heard_at);
        if silence.unsigned_abs() < workers.lost_after || Instant::now() < self.next_enquiry {
            return false;
        }
        if stopping.is_some_and(|(patience, waited)| waited > patience + workers.lost_after) {
            return true;
        }
        let is_in_hand = workers.temporal(self.tag).and_then(|temporal| temporal.is_in_hand(self.ticket));
        self.next_enquiry = Instant::now() + BETWEEN_ENQUIRIES;
        let why = match is_in_hand {
            Ok(false) | Err(_) if stopping.is_some() => return true,
            _ if !Presence::is_in(&self.job.machine.home) => "no server is running",
            // A server that has just started has not had the time to hear it.
            Ok(false) => {
                return self
                    .job
                    .store
                    .dispatch(self.ticket)
                    .ok()
                    .flatten()
                    .is_some_and(|now| now.heard_at == dispatch.heard_at);
            }
            Ok(true) => "only Temporal hears from it: see its log",
            Err(_) => "Temporal cannot be asked about it",
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            let name = dispatch.token.as_deref().unwrap_or_default();
            self.host.log(
                Level::Warning,
                &format!("the worker `{name}` is silent, and {why}. It is waited for, unless you cancel"),
            );
        }
        false
    }

    fn loss(&self, dispatch: &Dispatch) -> Error {
        let (name, seconds) =
            (dispatch.token.as_deref().unwrap_or_default(), self.job.workers.lost_after.as_secs());
        Error::new(format!("the worker `{name}` has been silent for {seconds} s, and is given up"))
            .help("start it again with the same home: a state that it still has then shows as `late` in `kedge state list`")
    }
}
