//! `heal`: which instances it looks at, and what it does about those that are unhealthy.

use std::collections::{HashMap, HashSet};

use super::graph::{GraphKind, Order, TaskGraph, positions};
use super::update::Update;
use super::{LIFECYCLE, Subject, checks, flag};
use crate::blueprint::{COMPUTE, CONTAINED_IN};
use crate::model::{Error, InstanceState, Map, Result, Value, When, listing};
use crate::plugin::abilities;

/// Decides, from a heal's parameters and status checks, which instances are healed or reinstalled.
pub struct Heal<'a> {
    subject: Subject<'a>,
    /// For each instance, the one that it is contained in.
    containers: Vec<Option<usize>>,
    scope: Vec<usize>,
    /// If the user has named an instance, each one in scope counts as unhealthy until a check has passed.
    is_targeted: bool,
    checks: bool,
    may_reinstall: bool,
    must_reinstall: bool,
    ignore_failure: bool,
}

/// The first part of a heal: its status checks.
pub fn status_checks(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let heal = Heal::read(subject, parameters)?;
    let checked: HashSet<&usize> =
        heal.scope.iter().filter(|_| heal.checks && !heal.must_reinstall).collect();
    let is_checked = |instance: usize| {
        checked.contains(&instance) && subject.instances[instance].state == InstanceState::Started
    };
    let graph = checks::status_of(subject, &is_checked, Order::None);
    Ok(TaskGraph { role: GraphKind::Heal, ..graph })
}

impl<'a> Heal<'a> {
    pub fn read(subject: Subject<'a>, parameters: &Map) -> Result<Self> {
        let positions: HashMap<&str, usize> = positions(subject.instances);
        let container = |instance: usize| {
            let mut links = subject.instances[instance].links.iter();
            let link = links
                .find(|link| subject.node(instance).relationships[link.relationship].is_a(CONTAINED_IN))?;
            positions.get(link.target_id.as_str()).copied()
        };
        let named = parameters.get("node_instance_id").and_then(Value::as_str).filter(|id| !id.is_empty());
        let mut heal = Self {
            subject,
            containers: (0..subject.instances.len()).map(container).collect(),
            scope: (0..subject.instances.len()).collect(),
            is_targeted: named.is_some(),
            checks: flag(parameters, "check_status") != Some(false),
            may_reinstall: flag(parameters, "allow_reinstall") != Some(false),
            must_reinstall: flag(parameters, "force_reinstall") == Some(true),
            ignore_failure: flag(parameters, "ignore_failure") != Some(false),
        };
        if let Some(id) = named {
            let known: Vec<&String> = subject.instances.iter().map(|instance| &instance.id).collect();
            let named = *positions.get(id).ok_or_else(|| Error::not_found("node instance", id, &known))?;
            if !heal.is_installed(named) {
                return Err(Error::new(format!("`{id}` is not installed, so there is nothing to heal"))
                    .help("run the `install` workflow"));
            }
            let host = heal.outwards(named).filter(|outer| subject.node(*outer).is_a(COMPUTE)).last();
            heal.scope = heal.with_contents(&HashSet::from([host.unwrap_or(named)]));
        }
        heal.scope = heal.scope.iter().copied().filter(|instance| heal.is_installed(*instance)).collect();
        Ok(heal)
    }

    /// `status` tells whether an instance has passed its latest check, if it has had one.
    pub fn remedy(&self, status: &dyn Fn(usize) -> Option<bool>) -> Result<Update> {
        if self.must_reinstall {
            return Ok(self.reinstall(&self.scope));
        }
        let unhealthy = self.scope.iter().copied().filter(|own| !status(*own).unwrap_or(!self.is_targeted));
        let (mut healed, mut finished, mut broken) = (Vec::new(), Vec::new(), HashSet::new());
        for instance in unhealthy {
            let node = self.subject.node(instance);
            let can_heal = node.operations.contains_key(&format!("{LIFECYCLE}.heal"));
            match self.subject.instances[instance].state {
                InstanceState::Started if can_heal => healed.push(instance),
                InstanceState::Started => drop(broken.insert(instance)),
                _ if abilities(node).is_updated_in_place => finished.push(instance),
                _ => drop(broken.insert(instance)),
            }
        }
        let mut update = self.fallback(&broken)?;
        update.heal = &self.ids(&healed) - &update.install;
        update.install.extend(self.ids(&finished));
        Ok(update)
    }

    /// Reinstalls what cannot be healed, with all that it contains. That is never a Module.
    pub fn fallback(&self, broken: &HashSet<usize>) -> Result<Update> {
        let affected = self.with_contents(broken);
        let affected: Vec<usize> = affected.into_iter().filter(|own| self.is_installed(*own)).collect();
        let names = |wanted: &dyn Fn(usize) -> bool| {
            listing(affected.iter().filter(|own| wanted(**own)).map(|own| &self.subject.instances[*own].id))
        };
        let is_module = |instance: usize| abilities(self.subject.node(instance)).is_updated_in_place;
        if affected.iter().any(|instance| is_module(*instance)) {
            return Err(Error::new(format!(
                "a reinstall would destroy the resources of {}",
                names(&is_module)
            ))
            .help("if that is wanted, add `-p force_reinstall=true`"));
        }
        if !affected.is_empty() && !self.may_reinstall {
            let all = names(&|_| true);
            return Err(Error::new(format!(
                "only a reinstall can heal {all}, and `allow_reinstall` is false"
            )));
        }
        Ok(Update { when: When::IfChangedOrDrifted, ..self.reinstall(&affected) })
    }

    /// What the user should know about instances that are left out.
    pub fn notes(&self) -> Vec<String> {
        let instances = self.scope.iter().map(|instance| &self.subject.instances[*instance]);
        let left = instances.filter(|instance| instance.state != InstanceState::Started);
        left.filter(|_| !self.is_targeted && !self.must_reinstall)
            .map(|instance| format!("`{}` is {}: run `install` to finish it", instance.id, instance.state))
            .collect()
    }

    fn reinstall(&self, instances: &[usize]) -> Update {
        Update::reinstall(self.ids(instances), self.ignore_failure)
    }

    fn ids(&self, instances: &[usize]) -> HashSet<String> {
        instances.iter().map(|instance| self.subject.instances[*instance].id.clone()).collect()
    }

    fn is_installed(&self, instance: usize) -> bool {
        let instance = &self.subject.instances[instance];
        instance.state.is_live() && !instance.is_removed
    }

    fn outwards(&self, instance: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(instance), |inner| self.containers[*inner]).take(self.containers.len())
    }

    fn with_contents(&self, roots: &HashSet<usize>) -> Vec<usize> {
        (0..self.containers.len())
            .filter(|own| self.outwards(*own).any(|outer| roots.contains(&outer)))
            .collect()
    }
}
