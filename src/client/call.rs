//! A call as data: its name, the role that it needs, and the function that answers it.

use std::ops::Deref;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::calls::runs::Beginning;
use super::protocol::{self, Message};
use crate::executor::{InstanceReport, Observer, Stop};
use crate::manager::Manager;
use crate::model::{Error, Event, Result, Reveal, Role, public_text};

/// `Q` is what it takes, and `A` what it gives.
pub struct Call<Q, A> {
    pub(super) about: About,
    pub(super) answer: fn(&Caller, Q) -> Result<A>,
}

#[derive(Clone, Copy)]
pub struct About {
    pub name: &'static str,
    pub role: Role,
    pub kind: CallKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    /// It can simply be made again. Any other is answered once, however often it arrives.
    Reads,
    Changes,
    /// It lasts as long as a run, so a server that is ending refuses it.
    Runs,
}

/// Whoever has made a call, as its function sees them.
pub struct Caller {
    pub manager: Manager,
    pub reveal: Reveal,
    pub stop: Stop,
    pub listener: Listener,
    pub is_served: bool,
}

pub type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// What a call reports before its answer.
#[derive(Serialize, Deserialize)]
pub enum Progress {
    Warning(String),
    Began(Box<Beginning>),
    Event(Event),
    InstanceEnded(InstanceReport),
    /// This many deployments are about to be checked for drift.
    Checking(usize),
    Checked,
}

/// A call with its types out of sight, for the server's table.
pub trait Served: Sync {
    fn about(&self) -> About;

    /// Takes the request as JSON, and returns the last line of the reply.
    fn serve(&self, caller: &Caller, request: &[u8]) -> Vec<u8>;
}

impl<Q, A> Call<Q, A> {
    pub(super) const fn reads(name: &'static str, role: Role, answer: fn(&Caller, Q) -> Result<A>) -> Self {
        Self { about: About { name, role, kind: CallKind::Reads }, answer }
    }

    pub(super) const fn changes(name: &'static str, role: Role, answer: fn(&Caller, Q) -> Result<A>) -> Self {
        Self { about: About { name, role, kind: CallKind::Changes }, answer }
    }

    pub(super) const fn runs(name: &'static str, answer: fn(&Caller, Q) -> Result<A>) -> Self {
        Self { about: About { name, role: Role::Operator, kind: CallKind::Runs }, answer }
    }
}

impl<Q: DeserializeOwned, A: Serialize> Served for Call<Q, A> {
    fn about(&self) -> About {
        self.about
    }

    fn serve(&self, caller: &Caller, request: &[u8]) -> Vec<u8> {
        let answer = protocol::read(request).and_then(|request| (self.answer)(caller, request));
        Message::Answer(answer.map_err(|error| caller.readable(error))).to_line()
    }
}

impl Caller {
    /// Returns as much of the error as the caller may read.
    pub(super) fn readable(&self, error: Error) -> Error {
        if self.reveal == Reveal::Public { error.without_quotes().map_text(public_text) } else { error }
    }

    pub(super) fn tell(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub(super) fn observer(&self) -> Arc<dyn Observer> {
        Arc::new(Telling(Arc::clone(&self.listener)))
    }
}

impl Deref for Caller {
    type Target = Manager;

    fn deref(&self) -> &Manager {
        &self.manager
    }
}

struct Telling(Listener);

impl Observer for Telling {
    fn event(&self, event: &Event) {
        self.0(Progress::Event(event.clone()));
    }

    fn instance_ended(&self, report: &InstanceReport) {
        self.0(Progress::InstanceEnded(report.clone()));
    }
}
