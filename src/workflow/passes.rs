//! Other graphs that are made from a workflow's: its preparations, its preview, and a part of it.

use std::collections::HashSet;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

use super::graph::{Call, Task, TaskGraph};
use crate::model::{Effect, Purpose};
use crate::plugin;

impl TaskGraph {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.tasks.node_weights().filter_map(Task::call)
    }

    pub fn calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.tasks.node_weights_mut().filter_map(|task| match task {
            Task::Operation(_, call) => Some(&mut **call),
            _ => None,
        })
    }

    /// False for one that only looks, refreshes or mends a state.
    pub fn changes_the_deployment(&self) -> bool {
        self.tasks.node_weights().any(|task| match task {
            Task::SetState { .. } => true,
            Task::Operation(Purpose::Run, call) => {
                call.effect() != Effect::None || plugin::changes_setup(call.operation.plain_implementation())
            }
            _ => false,
        })
    }

    /// Whether it pushes or restores a state.
    pub fn replaces_a_state(&self) -> bool {
        self.tasks.node_weights().any(|task| {
            matches!(task, Task::Operation(Purpose::Run, call) if call.operation.plain_implementation() == plugin::PUSH_STATE)
        })
    }

    /// Is walked first, so that a bad source is found before anything is created.
    pub fn preparations(&self) -> Self {
        let mut tasks = DiGraph::new();
        let prepared = tasks.add_node(Task::Join);
        let mut finishing = HashSet::new();
        for task in self.tasks.node_weights() {
            match task {
                Task::Operation(_, call)
                    if plugin::needs_preparation(call.operation.plain_implementation()) =>
                {
                    let preparation = tasks.add_node(Task::Operation(Purpose::Prepare, call.clone()));
                    tasks.add_edge(preparation, prepared, ());
                }
                Task::Finish { instance } if finishing.insert(*instance) => {
                    let finish = tasks.add_node(task.clone());
                    tasks.add_edge(prepared, finish, ());
                }
                _ => {}
            }
        }
        Self { only_prepares: true, ..Self::of(tasks) }
    }

    /// In the same order, each operation says what it would do, and no instance changes its state.
    pub fn preview(&self) -> Self {
        let previewed = |_, task: &Task| match task {
            Task::Operation(_, call) => Task::Operation(Purpose::Plan, call.clone()),
            Task::SetState { .. } => Task::Join,
            other => other.clone(),
        };
        Self::of(self.tasks.map(previewed, |_, ()| ()))
    }

    /// Leaves out each sequence that has such a call, and all that waits for it. Returns whether there was one.
    pub fn hold_back(&mut self, is_held: impl Fn(&Call) -> bool) -> bool {
        let mut starts: Vec<NodeIndex> =
            self.tasks.node_indices().filter(|task| self.tasks[*task].call().is_some_and(&is_held)).collect();
        let (mut held, mut seen) = (Dfs::empty(&self.tasks), HashSet::new());
        while let Some(task) = starts.pop() {
            let before = self.tasks.neighbors_directed(task, Direction::Incoming);
            starts.extend(
                before.filter(|before| !matches!(self.tasks[*before], Task::Join) && seen.insert(*before)),
            );
            held.stack.push(task);
        }
        let was_any = !held.stack.is_empty();
        while let Some(task) = held.next(&self.tasks) {
            self.tasks[task] = Task::Join;
        }
        was_any
    }

    pub(super) fn ignore_failures(&mut self) {
        self.allow_failure(|_| true);
        self.calls_mut().for_each(|call| call.options.passed_down.ignore_failure = true);
        self.may_fail.extend(self.tasks.node_indices());
    }

    /// Lets these calls fail.
    pub(super) fn allow_failure(&mut self, may_fail: impl Fn(&Call) -> bool) {
        for task in self.tasks.node_indices() {
            if let Task::Operation(_, call) = &mut self.tasks[task]
                && may_fail(call)
            {
                call.try_script_once();
                self.may_fail.insert(task);
            }
        }
    }

    /// Adds `later`, all of which waits for all that is here.
    pub(super) fn then(mut self, later: Self) -> Self {
        let ends: Vec<NodeIndex> = self.tasks.externals(Direction::Outgoing).collect();
        let between = self.tasks.add_node(Task::Join);
        self.tasks.extend_with_edges(ends.into_iter().map(|end| (end, between)));
        let moved: Vec<NodeIndex> =
            later.tasks.node_weights().map(|task| self.tasks.add_node(task.clone())).collect();
        let starts = later.tasks.externals(Direction::Incoming).map(|start| (between, moved[start.index()]));
        let edges = later
            .tasks
            .edge_references()
            .map(|edge| (moved[edge.source().index()], moved[edge.target().index()]));
        self.tasks.extend_with_edges(starts.chain(edges));
        self.may_fail.extend(later.may_fail.iter().map(|task| moved[task.index()]));
        self
    }
}
