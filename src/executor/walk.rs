//! Starts each task of a graph once it is ready and a slot is free.
//!
//! An operation that waits to be retried holds no slot and no thread. It joins the queue again when its wait ends.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use petgraph::Direction;
use petgraph::graph::NodeIndex;
use tokio::task::{JoinError, JoinSet, spawn_blocking};

use super::operation::Tried;
use super::report::{Answered, InstanceOutcome, InstanceReport, Report};
use super::{Job, operation};
use crate::model::{Error, Event, EventKind, InstanceState, Level, Purpose, Result, counted};
use crate::plugin::ComponentTask;
use crate::workflow::{Call, OnFailure, Task, TaskGraph};

/// The most operations of one execution that wait for workers, and the most that wait for other deployments. Each only
/// costs a thread, and so takes no slot.
const MOST_WAITING: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Here,
    Worker,
    Component,
}

/// The next try at an operation.
#[derive(Clone, Copy)]
struct Queued {
    task: NodeIndex,
    place: Place,
    retried: i64,
}

pub async fn run(job: Arc<Job>, graph: &TaskGraph) -> (Report, Vec<Answered>) {
    let mut answers = Vec::new();
    let mut walk = Walk::new(&job, graph);
    let (mut running, mut retries) = (JoinSet::new(), JoinSet::new());
    let mut tasks_by_id = HashMap::new();
    let mut under_way = [0; 3];
    loop {
        walk.advance();
        for (place, most) in
            [(Place::Here, job.parallelism), (Place::Worker, MOST_WAITING), (Place::Component, MOST_WAITING)]
        {
            while under_way[place as usize] < most
                && let Some((queued, purpose, call)) = walk.next_operation(place)
            {
                under_way[place as usize] += 1;
                let spawned = running.spawn(run_in_a_slot(Arc::clone(&job), queued, purpose, call.clone()));
                tasks_by_id.insert(spawned.id(), queued);
            }
        }
        let ended = tokio::select! {
            Some(ended) = running.join_next_with_id() => ended,
            Some(Ok(retry)) = retries.join_next() => {
                walk.enqueue(retry);
                continue;
            }
            else => break,
        };
        let (id, result) = ended.unwrap_or_else(|crash| (crash.id(), Err(bug(&crash))));
        let Some(Queued { task, place, retried }) = tasks_by_id.remove(&id) else { continue };
        under_way[place as usize] -= 1;
        let result = match result {
            Ok(Tried::RetryAfter(interval)) => {
                let stop = job.stop.clone();
                retries.spawn(async move {
                    tokio::time::timeout(interval, stop.until_requested()).await.ok();
                    Queued { task, place, retried: retried + 1 }
                });
                continue;
            }
            Ok(Tried::Finished(answer)) => Ok(answer),
            Err(error) => Err(error),
        };
        walk.complete(task, result.as_ref().map(drop).map_err(Error::clone));
        if let Task::Operation(Purpose::Run | Purpose::Plan | Purpose::Locate, call) = &graph.tasks[task] {
            answers.push(Answered {
                instance: call.instance,
                link: call.link,
                key: call.key(&job.deployment.instances),
                operation: call.name.clone(),
                result,
            });
        }
    }
    (walk.finish(), answers)
}

async fn run_in_a_slot(job: Arc<Job>, queued: Queued, purpose: Purpose, call: Call) -> Result<Tried> {
    let Queued { place, retried, .. } = queued;
    let _slot = tokio::select! {
        slot = Arc::clone(&job.slots).acquire_owned(), if place == Place::Here => Some(slot),
        () = async {}, if place != Place::Here => None,
        () = job.stop.until_requested() => match retried {
            0 => return Err(Error::cancelled()),
            // This try runs nothing. It only stores that the task was cancelled.
            _ => None,
        },
    };
    spawn_blocking(move || operation::run(&job, purpose, &call, retried))
        .await
        .unwrap_or_else(|crash| Err(bug(&crash)))
}

fn bug(crash: &JoinError) -> Error {
    Error::new(format!("kedge has a bug: {crash}"))
}

struct Walk<'a> {
    job: &'a Job,
    graph: &'a TaskGraph,
    /// For each task, how many that it waits for have not ended.
    waiting_for: Vec<usize>,
    /// For each task, whether something that it waits for failed or was skipped.
    blocked: Vec<bool>,
    ready: VecDeque<NodeIndex>,
    /// For each place, the operations that are ready and wait for a free slot.
    operations: [VecDeque<Queued>; 3],
    progress: HashMap<usize, Progress>,
    report: Report,
}

#[derive(Default)]
struct Progress {
    started: Option<Instant>,
    first_problem: Option<InstanceOutcome>,
}

impl<'a> Walk<'a> {
    fn new(job: &'a Job, graph: &'a TaskGraph) -> Self {
        Self {
            job,
            graph,
            waiting_for: graph.prerequisite_counts(),
            blocked: vec![false; graph.tasks.node_count()],
            ready: graph.tasks.externals(Direction::Incoming).collect(),
            operations: Default::default(),
            progress: HashMap::new(),
            report: Report::default(),
        }
    }

    /// Does all that needs no slot. A blocked task passes through too, to block those after it.
    fn advance(&mut self) {
        while let Some(task) = self.ready.pop_front() {
            let blocked = self.blocked[task.index()];
            match &self.graph.tasks[task] {
                Task::Join => self.release(task, blocked),
                Task::Finish { instance } => {
                    self.end_instance(*instance, blocked.then_some(InstanceOutcome::Skipped));
                    self.release(task, blocked && self.graph.on_failure != OnFailure::SkipOwn);
                }
                _ if blocked => self.release(task, true),
                Task::Operation(_, call)
                    if self.job.done.contains(&call.key(&self.job.deployment.instances)) =>
                {
                    self.release(task, false)
                }
                Task::Operation(_, call) => {
                    let place = if ComponentTask::named(call.operation.plain_implementation()).is_some() {
                        Place::Component
                    } else if self.job.tag_of(call.own_and_peer().0).is_some() {
                        Place::Worker
                    } else {
                        Place::Here
                    };
                    self.enqueue(Queued { task, place, retried: 0 });
                }
                Task::SetState { instance, state } => {
                    // After a stop, an instance still records what it has just finished, but begins nothing.
                    let begun =
                        self.progress.get(instance).is_some_and(|progress| progress.started.is_some());
                    if begun || !self.job.stop.is_requested() {
                        self.begin(*instance);
                        self.complete(task, self.set_state(*instance, *state));
                    }
                }
            }
        }
    }

    fn enqueue(&mut self, queued: Queued) {
        self.operations[queued.place as usize].push_back(queued);
    }

    /// After a stop this gives only retries, whose tasks are still stored as running.
    fn next_operation(&mut self, place: Place) -> Option<(Queued, Purpose, &'a Call)> {
        let queued = std::iter::from_fn(|| self.operations[place as usize].pop_front())
            .find(|queued| queued.retried > 0 || !self.job.stop.is_requested())?;
        let Task::Operation(purpose, call) = &self.graph.tasks[queued.task] else { return None };
        if *purpose != Purpose::Prepare {
            self.begin(call.instance);
        }
        Some((queued, *purpose, call))
    }

    fn begin(&mut self, instance: usize) {
        self.progress.entry(instance).or_default().started.get_or_insert_with(Instant::now);
    }

    fn set_state(&self, instance: usize, state: InstanceState) -> Result<()> {
        let Job { store, deployment, execution_id, observer, .. } = self.job;
        let id = &deployment.instances[instance].id;
        if !state.is_live()
            && let left @ 1.. = store.resource_count(deployment.stored.key, id)?
        {
            return Err(Error::new(format!(
                "it still has {}, so it does not count as {state}",
                counted(left, "resource")
            )));
        }
        if !state.is_live() && !self.job.accepts_untracked {
            let untracked =
                store.runtime_property(deployment.stored.key, id, crate::plugin::UNTRACKED_RESOURCES)?;
            let node = deployment.node(instance);
            if (crate::plugin::abilities(node).holds_state || node.packages().next().is_some())
                && untracked.is_some_and(|list| list.is_truthy())
            {
                return Err(Error::new(format!(
                    "it may have untracked resources, so it does not count as {state}"
                )));
            }
        }
        if !state.is_live()
            && let Some(folder) = crate::plugin::unstored_run(&self.job.machine, deployment.stored.key, id)
        {
            let folder = folder.display();
            return Err(Error::new(format!(
                "its state in {folder} is not stored yet, so it does not count as {state}"
            )));
        }
        let event = Event::new(
            EventKind::WorkflowNodeEvent,
            Some(&deployment.origin(instance)),
            format!("Node instance {state}"),
        );
        observer.event(&event);
        store.set_instance_state(deployment.stored.key, id, state, execution_id, &event)
    }

    fn complete(&mut self, task: NodeIndex, result: Result<()>) {
        let Err(error) = result else { return self.release(task, false) };
        let (instance, operation) = match &self.graph.tasks[task] {
            Task::Operation(Purpose::Run, call) => (call.instance, call.name.rsplit('.').next()),
            Task::Operation(_, call) => (call.instance, None),
            Task::SetState { instance, .. } | Task::Finish { instance } => (*instance, None),
            Task::Join => return,
        };
        let verdict = InstanceOutcome::of(&error);
        self.progress.entry(instance).or_default().first_problem.get_or_insert(verdict);
        let origin = self.job.deployment.origin(instance);
        let during = operation.map(|name| format!(" ({name})")).unwrap_or_default();
        let error = error.within(format!("node `{}`{during}", origin.node_id));
        if verdict == InstanceOutcome::Cancelled {
            // That it was cancelled is said once, for the whole run.
            return self.report.errors.extend(error.after_first());
        }
        if verdict == InstanceOutcome::Skipped {
            self.report.has_unplanned = true;
            return self.release(task, true);
        }
        let may_fail = self.graph.may_fail.contains(&task);
        if may_fail {
            let ignored = Event::new(
                EventKind::Log(Level::Warning),
                Some(&origin),
                format!("Ignoring the failure of {error}"),
            );
            self.report.errors.extend(self.job.emit(&ignored).err());
        } else {
            self.report.errors.push(error);
        }
        self.release(task, !may_fail && self.graph.on_failure != OnFailure::GoOn);
    }

    fn release(&mut self, task: NodeIndex, block: bool) {
        // petgraph lists the newest edge first, and nodes should start in the order written.
        let followers: Vec<NodeIndex> = self.graph.tasks.neighbors(task).collect();
        for next in followers.into_iter().rev() {
            self.blocked[next.index()] |= block;
            self.waiting_for[next.index()] -= 1;
            if self.waiting_for[next.index()] == 0 {
                self.ready.push_back(next);
            }
        }
    }

    fn end_instance(&mut self, instance: usize, default_outcome: Option<InstanceOutcome>) {
        let Progress { started, first_problem } = self.progress.remove(&instance).unwrap_or_default();
        let origin = self.job.deployment.origin(instance);
        let report = InstanceReport {
            instance_id: origin.instance_id,
            node_id: origin.node_id,
            verdict: first_problem.or(default_outcome).unwrap_or(InstanceOutcome::Succeeded),
            took: started.map(|started| started.elapsed()).unwrap_or_default(),
        };
        if self.graph.only_prepares && report.verdict == InstanceOutcome::Succeeded {
            return;
        }
        self.job.observer.instance_ended(&report);
        self.report.instances.push(report);
    }

    /// Only a stop leaves tasks that were never reached.
    fn finish(mut self) -> Report {
        for task in self.graph.tasks.node_indices() {
            if let Task::Finish { instance } = self.graph.tasks[task]
                && self.waiting_for[task.index()] > 0
            {
                self.report.cancelled = true;
                self.end_instance(instance, Some(InstanceOutcome::Cancelled));
            }
        }
        self.report
    }
}
