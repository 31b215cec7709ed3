//! The task graph, and how per-instance sequences are combined into one.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Subject;
use crate::blueprint::Operation;
use crate::blueprint::WAITS_FOR_OPERATION;
use crate::model::{BlobId, Effect, Instance, InstanceState, Map, OperationOptions, Purpose, is_a_check};
use crate::plugin;

/// The tasks of one workflow, and the order that they must keep. An edge runs from a task to one that waits for it.
pub struct TaskGraph {
    pub tasks: DiGraph<Task, ()>,
    pub role: GraphKind,
    pub on_failure: OnFailure,
    /// The tasks whose failure is only a warning.
    pub may_fail: HashSet<NodeIndex>,
    /// Whether an instance that gets through it has not begun its real work.
    pub only_prepares: bool,
    /// Whether it takes away what other deployments may rely on.
    pub tears_down: bool,
    /// What the user should know about instances that were left out.
    pub notes: Vec<String>,
}

/// Says what the caller does with the answers of a graph's operations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GraphKind {
    Plain,
    CheckDrift {
        remediate: bool,
    },
    CheckStatus,
    /// The answers are status checks, which decide what is healed.
    Heal,
    /// The graph is only planned.
    Preview,
}

/// What becomes of the tasks that wait for one that failed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Skip,
    /// Only those of the same instance are skipped.
    SkipOwn,
    /// They run, and the workflow fails.
    GoOn,
}

/// One step of a workflow. Instances are named by their position in the deployment's list.
#[derive(Clone, Default)]
pub enum Task {
    /// Does nothing: it carries order past an instance that has no work.
    #[default]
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

/// One operation to run on an instance, or on one of its relationships.
#[derive(Clone)]
pub struct Call {
    /// The instance whose sequence this is: for a relationship, its source.
    pub instance: usize,
    /// For a relationship's operation: the target instance, and the end that it runs on.
    pub link: Option<(usize, End)>,
    pub name: String,
    pub operation: Operation,
    pub options: OperationOptions,
    /// This tells the call from the same one earlier in the execution.
    pub round: Option<String>,
    /// The blueprint's files, for an operation that an update has taken out of the blueprint.
    pub archive: Option<BlobId>,
}

/// The end of a relationship on which an operation runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Source,
    Target,
}

/// The direction in which instances wait for those that they are related to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    TargetsFirst,
    SourcesFirst,
    None,
}

/// One instance's work: steps in order, where the tasks of a step run at once.
#[derive(Default)]
pub struct Sequence(Vec<Vec<Task>>);

impl TaskGraph {
    pub(super) fn of(tasks: DiGraph<Task, ()>) -> Self {
        Self {
            tasks,
            role: GraphKind::Plain,
            on_failure: OnFailure::Skip,
            may_fail: HashSet::new(),
            only_prepares: false,
            tears_down: false,
            notes: Vec::new(),
        }
    }

    /// Returns, for each task, the number of tasks that it waits for directly.
    pub fn prerequisite_counts(&self) -> Vec<usize> {
        let count = |task| self.tasks.neighbors_directed(task, Direction::Incoming).count();
        self.tasks.node_indices().map(count).collect()
    }

    /// Yields each task after all that it waits for, and otherwise in the order that they were added.
    pub fn in_order(&self) -> impl Iterator<Item = &Task> {
        let mut waiting = self.prerequisite_counts();
        let rank = |task: NodeIndex| (!matches!(self.tasks[task], Task::Join), task);
        let mut ready: BTreeSet<_> = self.tasks.externals(Direction::Incoming).map(rank).collect();
        std::iter::from_fn(move || {
            let (_, task) = ready.pop_first()?;
            for next in self.tasks.neighbors(task) {
                waiting[next.index()] -= 1;
                ready.extend((waiting[next.index()] == 0).then(|| rank(next)));
            }
            Some(&self.tasks[task])
        })
    }
}

impl Task {
    pub fn run(instance: usize, link: Option<(usize, End)>, name: &str, operation: Operation) -> Self {
        Self::Operation(
            Purpose::Run,
            Box::new(Call {
                instance,
                link,
                name: name.to_owned(),
                operation,
                options: OperationOptions::default(),
                round: None,
                archive: None,
            }),
        )
    }

    /// Makes a task that is kedge's own, and that no blueprint declares.
    pub(super) fn built_in(instance: usize, name: &str, implementation: &str, inputs: Map) -> Self {
        let implementation = implementation.to_owned();
        Self::run(instance, None, name, Operation { implementation, inputs, ..Operation::default() })
    }

    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Operation(_, call) => Some(call),
            _ => None,
        }
    }
}

impl Call {
    /// Returns a key that is the same whenever the graph is built, so that a resumed execution can tell what it has
    /// done.
    pub fn key(&self, instances: &[Instance]) -> String {
        let link = self
            .link
            .map(|(target, end)| (&instances[target].id, end == End::Target, &self.operation.implementation));
        let key = serde_json::json!([instances[self.instance].id, self.name, link]);
        format!("{}{key}", self.round.as_deref().unwrap_or_default())
    }

    pub fn effect(&self) -> Effect {
        match plugin::effect(self.operation.plain_implementation(), &self.operation.inputs) {
            // A script in a check's place is trusted only to look, or no check could run without approval.
            Effect::Unforeseeable if is_a_check(&self.name) => Effect::None,
            effect => effect,
        }
    }

    /// Turns off a script's retries, for a call whose failure is an answer or is ignored.
    pub(super) fn try_script_once(&mut self) {
        if self.operation.runs_foreign_code() {
            self.operation.max_retries = Some(0);
        }
    }

    /// Whether it would change infrastructure in a way that no plan has shown.
    pub fn needs_clearance(&self) -> bool {
        let is_bound = self.options.shown.as_ref().is_some_and(|shown| shown.is_all);
        self.effect() != Effect::None && !self.options.is_cleared && !is_bound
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

pub fn positions(instances: &[Instance]) -> HashMap<&str, usize> {
    instances.iter().enumerate().map(|(position, instance)| (instance.id.as_str(), position)).collect()
}

/// Builds a graph in which each instance has one task at most.
pub fn one_task_each(subject: Subject, order: Order, task: impl FnMut(usize) -> Option<Task>) -> TaskGraph {
    let sequence = |task: Option<Task>| Sequence(task.into_iter().map(|task| vec![task]).collect());
    combine(subject, (0..subject.instances.len()).map(task).map(sequence).collect(), order)
}

/// `sequences` has an entry for every instance, so that order holds through those with no work.
pub fn combine(subject: Subject, sequences: Vec<Sequence>, order: Order) -> TaskGraph {
    let mut tasks = DiGraph::new();
    let mut operations: HashMap<(usize, String), NodeIndex> = HashMap::new();
    let mut spans = Vec::with_capacity(sequences.len());

    for (instance, Sequence(steps)) in sequences.into_iter().enumerate() {
        let first = tasks.add_node(Task::Join);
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
            }
            previous = added;
        }
        spans.push((first, previous[0]));
    }

    if order != Order::None {
        add_order(&mut tasks, subject, &spans, &operations, order);
    }
    TaskGraph::of(tasks)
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
    // Readers wait for a node's instances through one join, or many of each would need an edge for every pair.
    let read = subject.topology.nodes.values().flat_map(|node| &node.reads_from);
    let read_joins: HashMap<&String, NodeIndex> =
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
                .filter(|_| forwards && relationship.is_a(WAITS_FOR_OPERATION));
            let awaited = name.and_then(|name| {
                operations.get(&(target, format!("{}.{}", super::LIFECYCLE, name.as_str()?)))
            });
            depends(as_source(position), awaited.copied().unwrap_or(as_target(target)));
        }
        for node_id in &node.reads_from {
            depends(as_source(position), read_joins[node_id]);
        }
        if let Some(join) = read_joins.get(&instance.node_id) {
            depends(*join, as_target(position));
        }
    }
}
