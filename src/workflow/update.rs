//! Heals, uninstalls, installs and updates chosen instances, in that order, and keeps the links to them right.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::graph::{self, OnFailure, Order, Task, TaskGraph};
use super::lifecycle::{check_modules_are_there, removal};
use super::steps::{Steps, graph_of};
use super::{LIFECYCLE, Subject};
use crate::blueprint::{Node, Relationship};
use crate::model::InstanceState::{Deleted, Started};
use crate::model::{BlobId, BranchCommit, PassedDown, Result, When};
use crate::plugin::abilities;

const UPDATE: [&str; 6] =
    ["preupdate", "update", "postupdate", "update_config", "update_apply", "update_postapply"];

/// Says which instances, by id, a change heals, uninstalls, installs or updates. A saved plan stores this, so a field
/// may be added, with a default, but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// This is passed to each Module, which tells by itself whether its source or values have changed.
    pub when: When,
    /// Whether a Module that is named nowhere here is passed by, and not asked.
    pub is_narrow: bool,
    pub heal: HashSet<String>,
    /// These are the instances whose node the new definition changes.
    pub changed: HashSet<String>,
    pub install: HashSet<String>,
    /// These are uninstalled first. One that is also in `install` is reinstalled.
    pub uninstall: HashSet<String>,
    pub left_alone: HashSet<String>,
    pub links: LinkChanges,
    /// Whether what is only uninstalled goes last.
    pub install_first: bool,
    pub ignore_failure: bool,
    /// For a promotion, this has the source that each Module is to get. Only the plugin reads it.
    pub promoted: HashMap<String, serde_json::Value>,
    pub at_commit: Option<BranchCommit>,
    pub passed_down: PassedDown,
}

/// The relationships that an update adds, changes or removes on the instances that stay.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinkChanges {
    pub added: HashSet<LinkId>,
    pub changed: HashSet<LinkId>,
    /// Each link comes with its relationship, which the deployment no longer has.
    pub removed: Vec<(LinkId, Relationship)>,
    /// This holds the files of the blueprint that the removed links came from.
    pub archive: Option<BlobId>,
}

/// Identifies a relationship between two instances, across versions of a blueprint.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LinkId {
    pub source: String,
    pub target: String,
    pub type_name: String,
}

impl LinkId {
    pub fn new(source: &str, relationship: &Relationship, target: &str) -> Self {
        Self { source: source.into(), target: target.into(), type_name: relationship.type_name().into() }
    }
}

impl Update {
    pub fn reinstall(ids: HashSet<String>, ignore_failure: bool) -> Self {
        Self { install: ids.clone(), uninstall: ids, ignore_failure, is_narrow: true, ..Self::default() }
    }

    pub fn only_heals(&self) -> bool {
        !self.heal.is_empty() && self.install.is_empty()
    }
}

pub fn can_update(node: &Node) -> bool {
    UPDATE.iter().any(|name| node.operations.contains_key(&format!("{LIFECYCLE}.{name}")))
}

/// `done` has the keys of the tasks that an earlier part of the same change has finished.
pub fn update(subject: Subject, update: &Update, done: &HashSet<String>) -> Result<TaskGraph> {
    let phases = Phases { subject, update, done };
    check_modules_are_there(subject, &|instance| phases.installs(instance))?;
    let goes_last = |instance| update.install_first && !phases.installs(instance);
    let mut graph = match update.only_heals() {
        true => TaskGraph { on_failure: OnFailure::SkipOwn, ..phases.heal() },
        false => (phases.heal())
            .then(phases.unlink())
            .then(phases.uninstall(&|instance| !goes_last(instance)))
            .then(phases.install_and_update())
            .then(phases.uninstall(&goes_last)),
    };
    for call in graph.calls_mut() {
        let promoted = update.promoted.get(&subject.instances[call.instance].id);
        (call.options.when, call.options.promoted) = (update.when, promoted.cloned());
        call.options.at_commit.clone_from(&update.at_commit);
        call.options.passed_down = PassedDown { ignore_failure: update.ignore_failure, ..update.passed_down };
    }
    Ok(graph)
}

struct Phases<'a> {
    subject: Subject<'a>,
    update: &'a Update,
    done: &'a HashSet<String>,
}

impl Phases<'_> {
    fn heal(&self) -> TaskGraph {
        graph_of(self.subject, Order::TargetsFirst, |steps, instance| {
            if self.is_among(&self.update.heal, instance) {
                steps.lifecycle(&["preheal", "heal", "postheal"]);
            }
        })
    }

    fn unlink(&self) -> TaskGraph {
        let positions = graph::positions(self.subject.instances);
        let mut graph = graph_of(self.subject, Order::None, |steps, instance| {
            let own = &self.subject.instances[instance].id;
            for (link, relationship) in self.update.links.removed.iter().rev() {
                if let Some(target) = positions.get(link.target.as_str()).filter(|_| link.source == *own) {
                    steps.relationship("unlink", relationship, *target);
                }
            }
        });
        graph.calls_mut().for_each(|call| call.archive.clone_from(&self.update.links.archive));
        graph.allow_failure(|_| true);
        graph
    }

    fn uninstall(&self, is_now: &dyn Fn(usize) -> bool) -> TaskGraph {
        let goes = |instance| self.uninstalls(instance) && is_now(instance);
        let stays = |instance| !self.is_among(&self.update.uninstall, instance);
        let state = |instance: usize| self.subject.instances[instance].state;
        removal(self.subject, &goes, &stays, &state, self.update.ignore_failure)
    }

    fn install_and_update(&self) -> TaskGraph {
        graph_of(self.subject, Order::TargetsFirst, |steps, position| {
            let instance = &self.subject.instances[position];
            let is_left = instance.is_removed || self.update.left_alone.contains(&instance.id);
            match instance.state {
                _ if self.installs(position) && self.uninstalls(position) => steps.install(Deleted),
                Started if is_left || self.is_among(&self.update.uninstall, position) => {}
                Started => self.update_in_place(steps, position),
                state if self.installs(position) => steps.install(state),
                _ => {}
            }
        })
    }

    fn update_in_place(&self, steps: &mut Steps, instance: usize) {
        let Update { changed, is_narrow, links, .. } = self.update;
        if self.is_among(changed, instance) {
            steps.lifecycle(&UPDATE);
        } else if !is_narrow && abilities(self.subject.node(instance)).is_updated_in_place {
            steps.lifecycle(&["update"]);
        }
        let id = |relationship: &Relationship, target: usize| {
            LinkId::new(
                &self.subject.instances[instance].id,
                relationship,
                &self.subject.instances[target].id,
            )
        };
        steps.relationships("update", &|relationship, target| {
            links.changed.contains(&id(relationship, target))
        });
        steps.relationships("establish", &|relationship, target| {
            let is_there = self.subject.instances[target].state == Started;
            self.installs(target) || (is_there && links.added.contains(&id(relationship, target)))
        });
    }

    fn is_among(&self, set: &HashSet<String>, instance: usize) -> bool {
        let id = &self.subject.instances[instance].id;
        set.contains(id) && !self.update.left_alone.contains(id)
    }

    fn installs(&self, instance: usize) -> bool {
        self.is_among(&self.update.install, instance)
    }

    /// What has been destroyed to be reinstalled must not be destroyed again once it is half back.
    fn uninstalls(&self, instance: usize) -> bool {
        let is_deleted = || {
            let delete = format!("{LIFECYCLE}.delete");
            let operation = self.subject.node(instance).operations.get(&delete).cloned().unwrap_or_default();
            let task = Task::run(instance, None, &delete, operation);
            task.call().is_some_and(|call| self.done.contains(&call.key(self.subject.instances)))
        };
        self.is_among(&self.update.uninstall, instance) && !(self.installs(instance) && is_deleted())
    }
}
