//! Runs a shell or Python script as an operation.

use super::Site;
use crate::blueprint::{Node, Operation, Plan};
use crate::model::{Host, Map, Outcome, Request, Result};

pub fn check(_: &Plan, _: &Node, operation: &Operation) -> Result<()> {
    Err(super::unsupported(&operation.implementation).at(operation.span.as_ref(), "named here"))
}

pub fn run(request: &Request, _: &Site, _: &dyn Host) -> Outcome {
    Outcome { runtime_properties: Map::new(), result: Err(super::unsupported(&request.implementation)) }
}
