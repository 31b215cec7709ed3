//! `install` and `uninstall`, with Cloudify's order of operations and states.
//!
//! Both resume: an instance skips what its state shows to be done.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::graph::{self, End, OnFailure, Order, Sequence, Task, TaskGraph};
use super::selection::Selection;
use super::{LIFECYCLE, Subject, flag};
use crate::model::InstanceState::{self, *};
use crate::model::{Error, Map, Result};
use crate::plugin::MODULE_TYPE;

const VALIDATION: &str = "cloudify.interfaces.validation";
const MONITORING: &str = "cloudify.interfaces.monitoring";
const RELATIONSHIP: &str = "cloudify.interfaces.relationship_lifecycle";

pub fn install(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let is_chosen = |instance: usize| selection.has(instance) && !subject.instances[instance].is_removed;
    check_modules_are_there(subject, &is_chosen)?;
    let fill = |steps: &mut Steps, instance| {
        if is_chosen(instance) {
            steps.install(subject.instances[instance].state);
        }
    };
    let graph = graph::weave(subject, sequences(subject, fill), Order::TargetsFirst);
    Ok(TaskGraph { follows_states: true, ..graph })
}

pub fn uninstall(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    if flag(parameters, "recursive") == Some(true) {
        return Err(Error::new("`recursive` is not supported")
            .help("uninstall the deployments in this environment one by one"));
    }
    let selection = Selection::read(subject, parameters)?;
    let fill = |steps: &mut Steps, instance| {
        if selection.has(instance) {
            steps.uninstall(subject.instances[instance].state);
        }
    };
    let graph = graph::weave(subject, sequences(subject, fill), Order::SourcesFirst);
    let on_failure =
        if flag(parameters, "ignore_failure") == Some(true) { OnFailure::Ignore } else { OnFailure::Skip };
    Ok(TaskGraph { on_failure, tears_down: true, follows_states: true, ..graph })
}

/// Otherwise the outputs of the Module that was left out would be passed on as null.
pub(super) fn check_modules_are_there(subject: Subject, is_chosen: &dyn Fn(usize) -> bool) -> Result<()> {
    let nodes_where = |holds: &dyn Fn(usize) -> bool| -> IndexSet<&String> {
        (0..subject.instances.len())
            .filter(|instance| holds(*instance))
            .map(|instance| &subject.node(instance).id)
            .collect()
    };
    let selected = nodes_where(is_chosen);
    let there = nodes_where(&|instance| is_chosen(instance) || subject.instances[instance].state == Started);
    let modules = nodes_where(&|instance| subject.node(instance).is_a(MODULE_TYPE));
    let dependencies = selected.iter().map(|id| &subject.plan.nodes[*id]).flat_map(|node| {
        let targets =
            node.relationships.iter().map(|relationship| &relationship.target_id).chain(&node.reads_from);
        targets.map(|target| (&node.id, target))
    });
    let unmet = dependencies.filter(|(_, target)| modules.contains(target) && !there.contains(target));
    Error::all(unmet.map(|(source, target)| {
        Error::new(format!("`{source}` depends on `{target}`, which is not installed"))
            .help(format!("include `{target}` too, or install it first"))
    }))
}

pub(super) fn sequences(subject: Subject, fill: impl Fn(&mut Steps, usize)) -> Vec<Sequence> {
    let mut steps = Steps {
        subject,
        positions: graph::positions(subject.instances),
        instance: 0,
        sequence: Sequence::default(),
    };
    (0..subject.instances.len())
        .map(|instance| {
            steps.instance = instance;
            fill(&mut steps, instance);
            std::mem::take(&mut steps.sequence)
        })
        .collect()
}

pub(super) struct Steps<'a> {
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
            self.relationships("preconfigure", false);
            self.phase(Configuring, "configure", Some(Configured));
        }
        self.relationships("postconfigure", false);
        self.phase(Starting, "start", None);
        self.operation(LIFECYCLE, "poststart");
        self.operation(MONITORING, "start");
        self.relationships("establish", false);
        self.state(Started);
    }

    pub fn uninstall(&mut self, state: InstanceState) {
        // An operation run by hand, or a pushed state, can give resources to an instance that is not live.
        if !state.is_live() && self.subject.instances[self.instance].resources == 0 {
            return;
        }
        if !matches!(state, Configured | Stopped | Deleting) {
            self.state(Stopping);
            self.operation(VALIDATION, "delete");
            self.operation(MONITORING, "stop");
            self.operation(LIFECYCLE, "prestop");
            self.operation(LIFECYCLE, "stop");
            self.state(Stopped);
        }
        self.relationships("unlink", true);
        self.phase(Deleting, "delete", None);
        self.operation(LIFECYCLE, "postdelete");
        self.state(Deleted);
    }

    fn state(&mut self, state: InstanceState) {
        self.sequence.then([Task::SetState { instance: self.instance, state }]);
    }

    pub fn operation(&mut self, interface: &str, name: &str) {
        let task = self.task(interface, name);
        self.sequence.then(task);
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

    /// One relationship after another, and the two ends of each at once.
    fn relationships(&mut self, name: &str, reversed: bool) {
        let name = format!("{RELATIONSHIP}.{name}");
        let mut links: Vec<_> = self.subject.instances[self.instance].links.iter().collect();
        if reversed {
            links.reverse();
        }
        for link in links {
            let relationship = &self.subject.node(self.instance).relationships[link.relationship];
            let target = self.positions[link.target_id.as_str()];
            let ends = [
                (End::Source, &relationship.source_operations),
                (End::Target, &relationship.target_operations),
            ];
            self.sequence.then(ends.into_iter().filter_map(|(end, operations)| {
                Some(Task::run(self.instance, Some((target, end)), &name, operations.get(&name)?.clone()))
            }));
        }
    }
}
