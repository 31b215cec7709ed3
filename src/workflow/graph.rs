//! The task graph, and how per-instance sequences are woven into one.

use std::collections::HashMap;

use petgraph::graph::{DiGraph, NodeIndex};

use super::Subject;
use crate::blueprint::Operation;
use crate::model::{Instance, InstanceState, Map, Purpose};
use crate::plugin;

/// An edge runs from a task to one that waits for it.
pub struct TaskGraph {
    pub tasks: DiGraph<Task, ()>,
    pub role: Role,
    pub on_failure: OnFailure,
    /// Whether it takes away what other deployments may rely on.
    pub tears_down: bool,
    /// Whether it leaves out what instances' states show to be done.
    pub follows_states: bool,
    /// What the user should know about instances that were left out.
    pub notes: Vec<String>,
}

/// What is made of the operations' answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    CheckDrift { remediate: bool },
    CheckStatus,
}

/// What becomes of the tasks that wait for one that failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Skip,
    /// They run, and the workflow fails.
    GoOn,
    /// They run, and the workflow succeeds.
    Ignore,
}

/// Instances are named by their place in the deployment's list.
#[derive(Clone)]
pub enum Task {
    /// Does nothing: it carries order past an instance that has no work.
    Join,
    SetState {
        instance: usize,
        state: InstanceState,
    },
    Operation(Purpose, Box<Call>),
    /// The end of an instance's sequence.
    Finish {
        instance: usize,
    },
}

#[derive(Clone)]
pub struct Call {
    /// The instance whose sequence this is: for a relationship, its source.
    pub instance: usize,
    /// For a relationship's operation: the target instance, and the end that it runs on.
    pub link: Option<(usize, End)>,
    pub name: String,
    pub operation: Operation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Source,
    Target,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    TargetsFirst,
    SourcesFirst,
    None,
}

/// One instance's work: steps in order, where the tasks of a step run at once.
#[derive(Default)]
pub struct Sequence(Vec<Vec<Task>>);

const WAITS_FOR_ONE_OPERATION: &str = "cloudify.relationships.depends_on_lifecycle_operation";

impl Task {
    pub fn run(instance: usize, link: Option<(usize, End)>, name: &str, operation: Operation) -> Self {
        Self::Operation(Purpose::Run, Box::new(Call { instance, link, name: name.to_owned(), operation }))
    }
}

impl Call {
    /// The same whenever the graph is built, so that a resumed execution can tell what it has done.
    pub fn key(&self, instances: &[Instance]) -> String {
        let link = self
            .link
            .map(|(target, end)| (&instances[target].id, end == End::Target, &self.operation.implementation));
        serde_json::json!([instances[self.instance].id, self.name, link]).to_string()
    }

    /// The instance that the operation runs on, and the one at the other end.
    pub fn own_and_peer(&self) -> (usize, Option<usize>) {
        match self.link {
            Some((target, End::Target)) => (target, Some(self.instance)),
            link => (self.instance, link.map(|(target, _)| target)),
        }
    }
}

impl Sequence {
    pub fn then(&mut self, tasks: impl IntoIterator<Item = Task>) {
        let step: Vec<Task> = tasks.into_iter().collect();
        if !step.is_empty() {
            self.0.push(step);
        }
    }
}

pub fn with_inputs(operation: &Operation, inputs: &Map) -> Operation {
    let mut operation = operation.clone();
    operation.inputs.extend(inputs.clone());
    operation
}

pub fn positions(instances: &[Instance]) -> HashMap<&str, usize> {
    instances.iter().enumerate().map(|(position, instance)| (instance.id.as_str(), position)).collect()
}

/// `sequences` has an entry for every instance, so that order holds through those with no work.
pub fn weave(subject: Subject, sequences: Vec<Sequence>, order: Order) -> TaskGraph {
    let mut tasks = DiGraph::new();
    // Everything waits for the preparations, so a bad source is found before anything is created.
    let prepared = tasks.add_node(Task::Join);
    let mut operations: HashMap<(usize, String), NodeIndex> = HashMap::new();
    let mut spans = Vec::with_capacity(sequences.len());

    for (instance, Sequence(steps)) in sequences.into_iter().enumerate() {
        let first = tasks.add_node(Task::Join);
        tasks.add_edge(prepared, first, ());
        let finish = if steps.is_empty() { Task::Join } else { Task::Finish { instance } };
        let mut previous = vec![first];
        for step in steps.into_iter().chain([vec![finish]]) {
            let added: Vec<NodeIndex> = step.into_iter().map(|task| tasks.add_node(task)).collect();
            for &task in &added {
                for &before in &previous {
                    tasks.add_edge(before, task, ());
                }
                let Task::Operation(_, call) = &tasks[task] else { continue };
                operations.insert((instance, call.name.clone()), task);
                if plugin::needs_preparation(call.operation.plain_implementation()) {
                    let preparation = tasks.add_node(Task::Operation(Purpose::Prepare, call.clone()));
                    tasks.add_edge(preparation, prepared, ());
                }
            }
            previous = added;
        }
        spans.push((first, previous[0]));
    }

    if order != Order::None {
        add_order(&mut tasks, subject, &spans, &operations, order);
    }
    TaskGraph {
        tasks,
        role: Role::Plain,
        on_failure: OnFailure::Skip,
        tears_down: false,
        follows_states: false,
        notes: Vec::new(),
    }
}

/// By relationship, and by reading another node's attributes. `spans` has each instance's first and last task.
fn add_order(
    tasks: &mut DiGraph<Task, ()>,
    subject: Subject,
    spans: &[(NodeIndex, NodeIndex)],
    operations: &HashMap<(usize, String), NodeIndex>,
    order: Order,
) {
    let forwards = order == Order::TargetsFirst;
    let as_source = |instance: usize| if forwards { spans[instance].0 } else { spans[instance].1 };
    let as_target = |instance: usize| if forwards { spans[instance].1 } else { spans[instance].0 };
    // Readers meet a node's instances in one task, or many of each would need an edge for every pair.
    let read = subject.plan.nodes.values().flat_map(|node| &node.reads_from);
    let meetings: HashMap<&String, NodeIndex> =
        read.map(|node_id| (node_id, tasks.add_node(Task::Join))).collect();
    let mut depends = |source, target| {
        if forwards { tasks.add_edge(target, source, ()) } else { tasks.add_edge(source, target, ()) }
    };

    let positions = positions(subject.instances);
    for (position, instance) in subject.instances.iter().enumerate() {
        let node = subject.node(position);
        for link in &instance.links {
            let (relationship, target) =
                (&node.relationships[link.relationship], positions[link.target_id.as_str()]);
            let name = relationship
                .properties
                .get("operation")
                .filter(|_| forwards && relationship.is_a(WAITS_FOR_ONE_OPERATION));
            let awaited = name.and_then(|name| {
                operations.get(&(target, format!("{}.{}", super::LIFECYCLE, name.as_str()?)))
            });
            depends(as_source(position), awaited.copied().unwrap_or(as_target(target)));
        }
        for node_id in &node.reads_from {
            depends(as_source(position), meetings[node_id]);
        }
        if let Some(meeting) = meetings.get(&instance.node_id) {
            depends(*meeting, as_target(position));
        }
    }
}
