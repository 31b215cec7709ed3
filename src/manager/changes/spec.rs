//! What a change is, and how its tasks are built from that and from the deployment as it is now.
//!
//! Change specs are stored as JSON: a field may be added, with a default, but never renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::merge::Merged;
use super::moves::StateEdit;
use super::steps::UNDO;
use crate::executor::Deployment;
use crate::manager::arguments::already_typed;
use crate::manager::{Changes, Start};
use crate::model::{BlobId, Effect, Error, InstanceState, Map, Provenance, Result};
use crate::workflow::{self, BuiltWorkflow, Call, Task, TaskGraph, Update};

/// A change spec describes a change fully enough to build its tasks at any later time.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChangeSpec {
    pub work: Work,
    pub force: bool,
    /// This is the one part of `force` that goes on despite untracked resources.
    /// It is not stored, so each resume needs its own.
    #[serde(skip)]
    pub accepts_untracked: bool,
    pub allow_protected: bool,
    /// Each pair is an instance and a resource address.
    pub targets: Vec<(String, String)>,
    pub replace: Vec<(String, String)>,
    /// Keeps the keys of its tasks apart from those of an earlier change in the same execution.
    pub round: Option<String>,
    /// The keys of the tasks that are finished.
    pub done: HashSet<String>,
    /// This is the name of the workflow that `work` was made from.
    #[serde(default)]
    pub name: Option<String>,
    /// This work is run if the change fails.
    #[serde(default)]
    pub undo: Option<Work>,
    /// Whether the deployment is deleted once it has succeeded, as by `kedge uninstall`.
    #[serde(default)]
    pub deletes_deployment: bool,
    /// These go into its plan.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The instances whose state it has edited, and whose backend may not have that yet.
    #[serde(default)]
    pub edited: Vec<String>,
    #[serde(default)]
    pub provenance: Option<Provenance>,
    /// Whether it is from a pull request that has not been merged, so that its plan is only to be read.
    #[serde(default)]
    pub is_proposal: bool,
    /// Whether it may do only what its plan has shown, as if the deployment required approval.
    #[serde(default)]
    pub is_held_to_plan: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Workflow {
        id: String,
        parameters: Map,
    },
    Update {
        update: Box<Update>,
        /// This is None once the definition has been stored.
        definition: Option<Box<Definition>>,
        /// A rollback returns to this revision.
        back_to: Option<u32>,
    },
    /// Repairs these addresses of each instance.
    Repair(Vec<(String, Vec<String>)>),
    /// Destroys the targets, and leaves every instance installed.
    DestroyTargets,
    /// Installs the deployment with what exists already. The local states are by instance.
    Adopt {
        states: HashMap<String, BlobId>,
        plans: bool,
    },
    /// This has no tasks, and is never resumed.
    EditStates(StateEdit),
    /// There is nothing to go on with.
    Nothing,
}

/// A prepared change is the task graph of a change spec, with the deployment that it runs on.
pub struct PreparedChange {
    /// The deployment already has the new definition, if there is one.
    pub deployment: Arc<Deployment>,
    pub graph: TaskGraph,
    pub merged: Option<Merged>,
}

impl ChangeSpec {
    pub fn of(work: Work) -> Self {
        Self {
            work,
            force: false,
            accepts_untracked: false,
            allow_protected: false,
            targets: Vec::new(),
            replace: Vec::new(),
            round: None,
            done: HashSet::new(),
            name: None,
            undo: None,
            deletes_deployment: false,
            notes: Vec::new(),
            edited: Vec::new(),
            provenance: None,
            is_proposal: false,
            is_held_to_plan: false,
        }
    }

    /// Whether it may do nothing that a plan has not shown.
    pub fn is_strict_on(&self, deployment: &Deployment) -> bool {
        self.is_held_to_plan || deployment.stored.details.require_approval
    }

    pub fn back_to(&self) -> Option<u32> {
        match self.work {
            Work::Update { back_to, .. } => back_to,
            _ => None,
        }
    }

    /// What its executions and plans are listed as.
    pub fn workflow_id(&self) -> &str {
        self.name.as_deref().unwrap_or(match &self.work {
            Work::Workflow { id, .. } => id,
            Work::Update { back_to: Some(_), .. } => "rollback",
            Work::Update { .. } | Work::EditStates(_) | Work::Nothing => "update",
            Work::Adopt { .. } => "adopt",
            Work::Repair(_) => "remediate",
            Work::DestroyTargets => "destroy",
        })
    }
}

impl PreparedChange {
    pub fn has(&self, effect: Effect) -> bool {
        self.graph.calls().any(|call| call.effect() == effect)
    }

    pub fn changes_infrastructure(&self, done: &HashSet<String>) -> bool {
        self.graph.calls().any(|call| call.effect() != Effect::None && !done.contains(&self.key(call)))
    }

    pub fn sets_state(&self, wanted: InstanceState) -> bool {
        self.graph
            .tasks
            .node_weights()
            .any(|task| matches!(task, Task::SetState { state, .. } if *state == wanted))
    }

    /// The ids of the instances that it uninstalls.
    pub fn uninstalled(&self) -> impl Iterator<Item = String> {
        self.graph.tasks.node_weights().filter_map(|task| match task {
            Task::SetState { instance, state: InstanceState::Deleted } => {
                Some(self.deployment.instances[*instance].id.clone())
            }
            _ => None,
        })
    }

    pub fn key(&self, call: &Call) -> String {
        call.key(&self.deployment.instances)
    }
}

impl Changes<'_> {
    pub(in crate::manager) fn prepare_change(
        &self,
        current: Deployment,
        spec: &ChangeSpec,
    ) -> Result<PreparedChange> {
        let (deployment, merged) = match &spec.work {
            Work::Update { definition: Some(definition), .. } => {
                self.merge(&current, definition).map(|(deployment, merged)| (deployment, Some(merged)))?
            }
            _ => (current, None),
        };
        let subject = deployment.subject();
        let position = |id: &String| {
            deployment.position(id).ok_or_else(|| Error::new(format!("the instance `{id}` is gone")))
        };
        let graph = match &spec.work {
            Work::Workflow { id, parameters } => {
                let start = Start {
                    workflow_id: id.clone(),
                    parameters: already_typed(parameters),
                    allow_custom_parameters: true,
                    force: spec.force,
                    ..Start::default()
                };
                let BuiltWorkflow::Tasks(graph) = self.executions().build(&deployment, &start)?.0 else {
                    return Err(Error::new(format!("`{id}` is now another workflow")).help("start it again"));
                };
                graph
            }
            Work::Update { update, .. } => workflow::update(subject, update, &spec.done)?,
            Work::Repair(repairs) => {
                let repairs = repairs.iter().map(|(id, addresses)| Ok((position(id)?, addresses.clone())));
                workflow::repair(subject, &repairs.collect::<Result<Vec<_>>>()?)
            }
            Work::DestroyTargets => {
                let instances = spec.targets.iter().map(|(id, _)| position(id));
                workflow::destroy_only(subject, &instances.collect::<Result<Vec<_>>>()?)
            }
            Work::Adopt { states, plans } => workflow::adopt(subject, states, *plans)?,
            Work::EditStates(_) | Work::Nothing => {
                return Err(Error::new("the execution has nothing to resume")
                    .help("it changed nothing, or was rolled back: run the command again"));
            }
        };
        Ok(directed(PreparedChange { deployment: Arc::new(deployment), graph, merged }, spec))
    }
}

/// Tells each operation what the change spec says of it.
pub(in crate::manager) fn directed(mut prepared: PreparedChange, spec: &ChangeSpec) -> PreparedChange {
    for call in prepared.graph.calls_mut() {
        let id = &prepared.deployment.instances[call.instance].id;
        let own = |all: &[(String, String)]| {
            all.iter().filter(|(own, _)| own == id).map(|(_, address)| address.clone()).collect()
        };
        if call.effect() == Effect::Applies || matches!(spec.work, Work::DestroyTargets) {
            (call.options.targets, call.options.replace) = (own(&spec.targets), own(&spec.replace));
        }
        call.options.allow_protected = spec.allow_protected;
        call.options.rolls_back = spec.workflow_id() == UNDO || spec.round.as_deref() == Some(UNDO);
        call.options.only_mends = !spec.allow_protected
            && matches!(&spec.work, Work::Update { update, .. } if update.heal.contains(id));
        call.options.amendment =
            prepared.merged.as_ref().and_then(|merged| Some(merged.amended.get(id)?.amendment.clone()));
        call.round.clone_from(&spec.round);
    }
    prepared
}
