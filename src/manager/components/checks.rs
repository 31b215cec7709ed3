//! Checks a Component's deployment for drift and health, and says how its drift is repaired.

use super::Component;
use super::child::holds_call;
use crate::executor::Deployment;
use crate::manager::changes::Work;
use crate::manager::instances::runtime_properties::DRIFT_FLAG;
use crate::model::{
    Answer, Cause, Deviation, Drift, Error, Instance, InstanceState, Map, Result, Value, listing,
};
use crate::plugin::abilities;
use crate::store::StoredDeployment;
use crate::text;

impl Component<'_> {
    /// Each address starts with the node that has it, as in `web:aws_instance.this`.
    pub(super) fn check_drift(&mut self) -> Result<Answer> {
        let Some(child) = self.checked_child()? else { return Ok(Answer::Nothing) };
        let (mut drifts, mut failures, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        // A shared deployment is checked by its owner, and not once for each user.
        if !abilities(self.node()).is_shared {
            let finished = self.execute(self.start_workflow(&child, "check_drift", &Map::new())?)?;
            let Some(report) = finished.drift else { return finished.result.map(|()| Answer::Nothing) };
            for node in &report.nodes {
                let name = text::drift::name(&report, node);
                let named = |drift: &Drift| Drift {
                    address: format!("{name}:{}", drift.address),
                    appeared_at: None,
                    ..drift.clone()
                };
                drifts.extend(node.changes.iter().map(named));
                failures.extend(node.error.iter().map(|_| format!("the check of `{name}` has failed")));
                gaps.extend(node.partly_checked.iter().map(|why| format!("`{name}`: {why}")));
            }
            // The drift of the other nodes must not be lost with the failure.
            if drifts.is_empty() {
                finished.result?;
            }
        }
        self.published.insert(DRIFT_FLAG, !drifts.is_empty());
        drifts.extend(self.pending_changes(&child)?);
        let gaps = [failures, gaps].concat();
        Ok(if gaps.is_empty() {
            Answer::Drift(drifts)
        } else {
            Answer::PartialDrift(drifts, gaps.join("; "))
        })
    }

    /// The inputs that an update would give the child, and the capabilities that it would take from it.
    fn pending_changes(&self, child: &StoredDeployment) -> Result<Vec<Drift>> {
        Error::all(self.request.unresolved.clone())?;
        let mut pending = Vec::new();
        let mut compare = |address: String,
                           wanted: &Value,
                           there: Option<&Value>,
                           is_the_same: fn(&Value, &Value) -> bool| {
            if !there.is_some_and(|there| is_the_same(wanted, there)) {
                let mark = wanted.highest_mark().max(there.unwrap_or(wanted).highest_mark());
                let [expected, actual] =
                    [Some(wanted), there].map(|side| side.cloned().unwrap_or_default().with_mark(mark));
                let attributes = vec![Deviation { path: "value".to_owned(), expected, actual }];
                pending.push(Drift {
                    attributes,
                    ..Drift::new(address, Cause::Pending, vec!["update".to_owned()])
                });
            }
        };
        let (inputs, published) =
            (self.manager.store.topology(child.key)?.inputs, self.published_capabilities()?);
        let mut wanted = Map::new();
        if self.record.link.is_none() {
            let blueprint =
                self.manager.blueprints().load(&self.manager.blueprints().get(&child.blueprint_id)?)?;
            wanted.extend(
                blueprint
                    .inputs()
                    .iter()
                    .filter_map(|(name, own)| Some((name.as_str(), own.default.clone()?))),
            );
            // The child has what a default's functions have given.
            wanted = wanted.into_iter().filter(|(_, default)| !holds_call(default)).collect();
        }
        wanted.extend(self.input_values()?);
        for (name, wanted) in wanted.iter() {
            compare(format!("inputs.{}", name.text), wanted, inputs.get(&name.text), is_part_of);
        }
        for (name, now) in self.capabilities(child)?.iter() {
            compare(format!("capabilities.{}", name.text), now, published.get(&name.text), PartialEq::eq);
        }
        Ok(pending)
    }

    pub(super) fn check_status(&self) -> Result<()> {
        let Some(child) = self.checked_child()? else { return Ok(()) };
        let mut instances = self.manager.store.instances(child.key)?;
        if !abilities(self.node()).is_shared {
            self.execute(self.start_workflow(&child, "check_status", &Map::new())?)?.result?;
        }
        let is_unhealthy = |own: &Instance| {
            own.state != InstanceState::Started
                || self
                    .manager
                    .instances()
                    .is_healthy(child.key, &own.id)
                    .is_ok_and(|status| status == Some(false))
        };
        instances.retain(is_unhealthy);
        match listing(instances.iter().map(|own| &own.node_id)) {
            nodes if nodes.is_empty() => Ok(()),
            nodes => Err(Error::new(format!("the deployment `{}` has unhealthy nodes: {nodes}", child.id))),
        }
    }

    /// Returns None if it is not installed, and is not meant to be.
    fn checked_child(&self) -> Result<Option<StoredDeployment>> {
        if !self.installs() && !self.child()?.map_or(Ok(false), |child| self.is_live(&child))? {
            return Ok(None);
        }
        let child = self.existing_child()?;
        match self.is_live(&child)? || self.manager.store.instances(child.key)?.is_empty() {
            true => Ok(Some(child)),
            false => Err(Error::new(format!("its deployment `{}` is not installed", child.id))),
        }
    }

    pub(super) fn repair(&self, child: &Deployment) -> Result<Work> {
        let addresses = || {
            self.request
                .inputs
                .get("addresses")
                .into_iter()
                .flat_map(Value::children)
                .filter_map(Value::as_str)
        };
        let of_instance = |instance: &Instance| {
            let is_repaired = instance.state == InstanceState::Started
                && !instance.is_removed
                && abilities(&child.topology.nodes[&instance.node_id]).can_be_repaired;
            let inside = |address: &str| {
                let mut names = [&instance.id, &instance.node_id].into_iter();
                names.find_map(|name| Some(address.strip_prefix(name)?.strip_prefix(':')?.to_owned()))
            };
            let own: Vec<String> = addresses().filter_map(inside).collect();
            (is_repaired && !own.is_empty()).then(|| (instance.id.clone(), own))
        };
        match Vec::from_iter(child.instances.iter().filter_map(of_instance)) {
            repairs if repairs.is_empty() => Err(Error::new("only a Module that is started is repaired")),
            repairs => Ok(Work::Repair(repairs)),
        }
    }
}

/// A data type may have added its defaults to an input.
fn is_part_of(given: &Value, bound: &Value) -> bool {
    match (given.as_map(), given.as_list().zip(bound.as_list())) {
        (Some(entries), _) => entries
            .iter()
            .all(|(name, own)| bound.get(&name.text).is_some_and(|other| is_part_of(own, other))),
        (_, Some((given, bound))) => {
            given.len() == bound.len() && given.iter().zip(bound).all(|(own, other)| is_part_of(own, other))
        }
        _ => given == bound || given.is_null(),
    }
}
