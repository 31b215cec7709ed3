//! Has a worker run an operation.
//!
//! The request is stored as a dispatch, and Temporal carries its ticket to a worker. What the worker asks of
//! its host comes back through the server and the store, and is answered by the same host as for an operation
//! in this process. So whichever kedge holds the deployment can supervise a dispatch, and no other can.

mod access;
mod offer;
mod rejoin;
mod relay;
mod supervisor;

pub use access::WorkerAccess;

use std::time::Duration;

pub use rejoin::{let_go_of_what_only_looks, rejoin};

use super::Job;
use super::host::LocalHost;
use crate::blueprint::{Node, Topology};
use crate::model::{Error, Outcome, Result, Value};
use crate::plugin;
use crate::store::RemoteOperation;
use crate::temporal::Temporal;
use supervisor::RemoteSupervisor;

pub const WORKER_TAG: &str = "worker_tag";

/// The home's settings for running operations on workers.
pub struct Workers {
    pub temporal: Option<Temporal>,
    pub default_tag: Option<String>,
    /// This is how long an operation waits for a worker that serves its tag.
    pub wait: Duration,
    pub lost_after: Duration,
}

/// How an operation on a worker ended.
pub enum Ending {
    Done(Outcome),
    /// Its worker has been given up, and nobody knows how far it got.
    Lost(Error),
}

impl Workers {
    /// Returns `None` if the node's operations run in this process.
    pub fn tag_of<'a>(&'a self, topology: &'a Topology, node: &'a Node) -> Option<&'a str> {
        self.written_tag(node).or_else(|| self.tag_of_users(topology, node))
    }

    pub fn temporal(&self, tag: &str) -> Result<&Temporal> {
        self.temporal.as_ref().ok_or_else(|| {
            Error::new(format!("it is to run on a worker with the tag `{tag}`, and config.yaml names no Temporal server"))
                .help("add `temporal: {address: HOST:PORT}` to config.yaml in kedge's home, or remove the `worker_tag`")
        })
    }

    fn written_tag<'a>(&'a self, node: &'a Node) -> Option<&'a str> {
        let own = node.properties.get(WORKER_TAG).and_then(Value::as_str).filter(|tag| !tag.is_empty());
        own.or(self.default_tag.as_deref().filter(|_| !plugin::abilities(node).is_engine))
    }

    /// An engine that only workers use need not exist here.
    fn tag_of_users<'a>(&'a self, topology: &'a Topology, engine: &Node) -> Option<&'a str> {
        if !plugin::abilities(engine).is_engine {
            return None;
        }
        let users = topology.nodes.values().filter(|node| plugin::engine_node(node) == Some(&engine.id));
        let tags: Vec<&str> = users.map(|node| self.written_tag(node)).collect::<Option<_>>()?;
        tags.first().copied().or(self.default_tag.as_deref())
    }
}

pub(super) fn run(job: &Job, order: &RemoteOperation, host: &LocalHost) -> Result<Ending> {
    let ticket = offer::until_claimed(job, order, host)?;
    host.restart_clock();
    RemoteSupervisor::new(job, &ticket, &order.tag, host).until_over()
}
