//! One instance's steps, with Cloudify's order of operations and states.

use std::collections::HashMap;

use super::graph::{self, End, Order, Sequence, Task, TaskGraph};
use super::{LIFECYCLE, Subject, VALIDATION};
use crate::blueprint::Relationship;
use crate::model::InstanceState::{self, *};
use crate::plugin::abilities;

const RELATIONSHIP: &str = "cloudify.interfaces.relationship_lifecycle";
const MONITORING: &str = "cloudify.interfaces.monitoring";

/// Builds a graph from the steps that `fill` gives each instance.
pub fn graph_of(subject: Subject, order: Order, fill: impl Fn(&mut Steps, usize)) -> TaskGraph {
    let mut steps = Steps {
        subject,
        positions: graph::positions(subject.instances),
        instance: 0,
        sequence: Sequence::default(),
    };
    let sequences = (0..subject.instances.len()).map(|instance| {
        steps.instance = instance;
        fill(&mut steps, instance);
        std::mem::take(&mut steps.sequence)
    });
    graph::combine(subject, sequences.collect(), order)
}

pub struct Steps<'a> {
    subject: Subject<'a>,
    positions: HashMap<&'a str, usize>,
    instance: usize,
    sequence: Sequence,
}

impl Steps<'_> {
    pub fn install(&mut self, state: InstanceState) {
        let reached = match state {
            Started => return,
            // A delete has begun, so nothing can be taken to exist.
            Deleting | Deleted => Uninitialized,
            state => state,
        };
        if reached < Creating {
            self.state(Initializing);
            self.operation(VALIDATION, "create");
            self.operation(LIFECYCLE, "precreate");
        }
        if reached < Created {
            self.phase(Creating, "create", Some(Created));
        }
        if reached < Configured {
            self.relationships("preconfigure", &|_, _| true);
            self.phase(Configuring, "configure", Some(Configured));
        }
        self.relationships("postconfigure", &|_, _| true);
        self.phase(Starting, "start", None);
        self.operation(LIFECYCLE, "poststart");
        self.operation(MONITORING, "start");
        self.relationships("establish", &|_, _| true);
        self.state(Started);
    }

    pub fn uninstall(&mut self, state: InstanceState) {
        // An operation run by hand, or a pushed state, can give resources to an instance that is not live.
        if !state.is_live() && self.subject.instances[self.instance].resources == 0 {
            return;
        }
        // It is `stop` that destroys a Component's resources, and its failure may have been ignored.
        let has_resources_left = abilities(self.subject.node(self.instance)).has_a_deployment
            && self.subject.instances[self.instance].resources > 0;
        if has_resources_left || !matches!(state, Configured | Stopped | Deleting) {
            self.state(Stopping);
            self.stop();
            self.state(Stopped);
        }
        self.relationships("unlink", &|_, _| true);
        self.phase(Deleting, "delete", None);
        self.operation(LIFECYCLE, "postdelete");
        self.state(Deleted);
    }

    /// Undoes the phase that an install stopped in. The state stays until that is done, so that it can be tried again.
    pub fn undo(&mut self, state: InstanceState) {
        match state {
            Starting => self.stop(),
            Creating | Configuring => {
                self.relationships("unlink", &|_, _| true);
                self.lifecycle(&["delete", "postdelete"]);
            }
            _ => return,
        }
        self.state(undone(state));
    }

    pub fn lifecycle(&mut self, names: &[&str]) {
        names.iter().for_each(|name| self.operation(LIFECYCLE, name));
    }

    /// One relationship after another, and the two ends of each at once. `is_meant` is given the target too.
    pub fn relationships(&mut self, name: &str, is_meant: &dyn Fn(&Relationship, usize) -> bool) {
        let mut links: Vec<_> = self.subject.instances[self.instance].links.iter().collect();
        if name == "unlink" {
            links.reverse();
        }
        for link in links {
            let relationship = &self.subject.node(self.instance).relationships[link.relationship];
            let target = self.positions[link.target_id.as_str()];
            if is_meant(relationship, target) {
                self.relationship(name, relationship, target);
            }
        }
    }

    pub fn relationship(&mut self, name: &str, relationship: &Relationship, target: usize) {
        let name = format!("{RELATIONSHIP}.{name}");
        let ends =
            [(End::Source, &relationship.source_operations), (End::Target, &relationship.target_operations)];
        self.sequence.then(ends.into_iter().filter_map(|(end, operations)| {
            Some(Task::run(self.instance, Some((target, end)), &name, operations.get(&name)?.clone()))
        }));
    }

    pub fn operation(&mut self, interface: &str, name: &str) {
        let task = self.task(interface, name);
        self.sequence.then(task);
    }

    fn stop(&mut self) {
        self.operation(VALIDATION, "delete");
        self.operation(MONITORING, "stop");
        self.lifecycle(&["prestop", "stop"]);
    }

    fn state(&mut self, state: InstanceState) {
        self.sequence.then([Task::SetState { instance: self.instance, state }]);
    }

    /// An operation that is not mapped skips its states too.
    fn phase(&mut self, during: InstanceState, name: &str, after: Option<InstanceState>) {
        if let Some(task) = self.task(LIFECYCLE, name) {
            self.state(during);
            self.sequence.then([task]);
            after.into_iter().for_each(|state| self.state(state));
        }
    }

    fn task(&self, interface: &str, name: &str) -> Option<Task> {
        let name = format!("{interface}.{name}");
        let operation = self.subject.node(self.instance).operations.get(&name)?;
        Some(Task::run(self.instance, None, &name, operation.clone()))
    }
}

/// The state that `Steps::undo` leaves.
pub fn undone(state: InstanceState) -> InstanceState {
    match state {
        Starting => Configured,
        Creating | Configuring => Uninitialized,
        state => state,
    }
}
