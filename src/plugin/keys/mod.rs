//! Generated keys and passwords.

use crate::blueprint::Node;
use crate::model::{Answer, Error, Host, Map, Request, Result};

#[derive(Clone, Copy)]
pub enum Task {}

impl Task {
    pub fn named(_: &str) -> Option<Self> {
        None
    }

    pub fn check_inputs(self, _: &Map) -> Result<()> {
        match self {}
    }

    pub fn run(self, _: &Request, _: &dyn Host, _: &mut Map) -> Result<Answer> {
        match self {}
    }
}

pub fn refusals(_: &Node, _: &Map) -> Vec<Error> {
    Vec::new()
}

pub fn secrets_written(_: &Node) -> Vec<String> {
    Vec::new()
}
