//! A scale is an update whose definition differs only in its counts.

use std::collections::HashSet;

use super::definition::{Definition, Member};
use super::links;
use super::spec::Work;
use crate::blueprint::Topology;
use crate::executor::Deployment;
use crate::manager::Changes;
use crate::manager::deployments::create::instantiate;
use crate::model::{Error, Instance, Result};
use crate::plugin::abilities;
use crate::workflow::{Scale, Update};

impl Changes<'_> {
    /// The work, and what undoes it if it fails.
    pub(in crate::manager) fn scale_work(
        &self,
        current: &Deployment,
        scale: Scale,
    ) -> Result<(Work, Option<Work>)> {
        let definition = self.redefined(current, scale.topology)?;
        let (merged, _) = self.merge(current, &definition)?;
        if unusable_modules(current).is_empty() {
            Error::all(unusable_modules(&merged))?;
        }
        let was_there =
            |instance: &Instance| current.instance(&instance.id).is_some_and(|old| !old.is_removed);
        let ids = |is_meant: &dyn Fn(&Instance) -> bool| -> HashSet<String> {
            merged.instances.iter().filter(|own| is_meant(own)).map(|own| own.id.clone()).collect()
        };
        let narrow = Update { is_narrow: true, ignore_failure: scale.ignore_failure, ..Update::default() };
        let update = Update {
            install: ids(&|instance| !instance.is_removed && !was_there(instance)),
            uninstall: ids(&|instance| instance.is_removed && (scale.takes_leftovers || was_there(instance))),
            links: links::changes(current, &merged),
            ..narrow.clone()
        };
        let work = |update, definition| Work::Update {
            update: Box::new(update),
            definition: Some(Box::new(definition)),
            back_to: None,
        };
        let mut before = current.topology.clone();
        before.nodes.retain(|_, node| !node.is_removed);
        let undo = Update { uninstall: update.install.clone(), ..narrow };
        let undo = work(undo, self.redefined(current, before)?);
        Ok((work(update, definition), scale.is_undone_on_failure.then_some(undo)))
    }

    fn redefined(&self, current: &Deployment, topology: Topology) -> Result<Definition> {
        Ok(Definition {
            folder: None,
            blueprint_id: current.stored.blueprint_id.clone(),
            archive: current.stored.details.archive.clone(),
            blueprint: self.blueprints().get(&current.stored.blueprint_id)?.details,
            members: instantiate(&topology.instances()?, |_| None).iter().map(Member::of).collect(),
            topology,
            labels: Vec::new(),
            has_edit_log: true,
            unlogged: Default::default(),
        })
    }
}

/// Each operation of a Module evaluates its properties.
fn unusable_modules(deployment: &Deployment) -> Vec<Error> {
    let modules = deployment.topology.nodes.values().filter(|node| abilities(node).can_be_planned);
    let errors = modules.flat_map(|node| {
        let errors = deployment.ambiguous_reads(node).into_iter();
        errors.map(|error| error.within(format!("`{}` would be unusable", node.id)))
    });
    errors.collect()
}
