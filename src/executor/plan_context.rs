//! What a plan has learnt so far: which instances are going to change, what they will then pass on, and what it has read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use indexmap::IndexSet;

use super::outer_plan::DroppedLinks;
use super::{Deployment, OuterPlan};
use crate::model::{
    Answer, BlobId, Effect, Foreseen, OperationOptions, PlanOutcome, PlannedReads, Preview, Result, Reveal,
    Upstream, Value, locked,
};
use crate::plugin;
use crate::store::Read;

/// The property of a node that is planned only once the nodes that it waits for are applied.
pub const PLAN_SEPARATELY: &str = "plan_separately";

/// What the tasks of one plan share. The keys are the positions of instances in the deployment.
#[derive(Default)]
pub struct PlanContext {
    expected: Mutex<HashMap<usize, Expected>>,
    /// What each planned Module will pass on. One with no changes has None.
    pub(super) foreseen: Mutex<HashMap<usize, Option<Foreseen>>>,
    /// The instances that have a script among their own tasks.
    scripts: Mutex<HashSet<usize>>,
    destroyed: Mutex<HashSet<usize>>,
    reads: Mutex<BTreeMap<Read, BlobId>>,
    /// This is set if the deployment is planned for a Component.
    pub(super) outer: Option<Arc<OuterPlan>>,
    pub(super) dropped_links: DroppedLinks,
}

/// In rising order of what it tells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Expected {
    OtherOperation,
    Changes,
    Deferred,
}

/// The plan context from one operation.
pub struct PlanScope<'a> {
    pub(super) plan_context: &'a PlanContext,
    pub(super) deployment: &'a Deployment,
    pub(super) own: usize,
    /// The instances that it has read from, and that are going to change.
    awaited: Mutex<IndexSet<usize>>,
}

/// So that a plan can tell later whether a value has changed, without keeping it.
pub fn fingerprint(value: &Value) -> BlobId {
    BlobId::of(value.to_json(Reveal::Yes).to_string().as_bytes())
}

impl PlanContext {
    pub fn within(outer: Option<Arc<OuterPlan>>) -> Self {
        let dropped_links = outer.as_ref().map(|own| Arc::clone(&own.dropped_links)).unwrap_or_default();
        Self { outer, dropped_links, ..Self::default() }
    }

    /// Adds what the plan of a Component's deployment has read.
    pub fn add_reads(&self, reads: Vec<(Read, BlobId)>) {
        locked(&self.reads).extend(reads);
    }

    pub fn reads(&self) -> Vec<(Read, BlobId)> {
        locked(&self.reads).clone().into_iter().collect()
    }

    pub(super) fn scope<'a>(&'a self, deployment: &'a Deployment, own: usize) -> PlanScope<'a> {
        PlanScope { plan_context: self, deployment, own, awaited: Mutex::default() }
    }

    /// For an operation that cannot be planned, and may set runtime properties.
    pub(super) fn expect_operation(&self, instance: usize) {
        self.expect(instance, Expected::OtherOperation);
    }

    pub(super) fn expect_script(&self, instance: usize) {
        locked(&self.scripts).insert(instance);
    }

    fn expect(&self, instance: usize, expected: Expected) {
        let mut all = locked(&self.expected);
        let known = all.entry(instance).or_insert(expected);
        *known = expected.max(*known);
    }

    fn of(&self, instance: usize) -> Option<Expected> {
        locked(&self.expected).get(&instance).copied()
    }
}

impl PlanScope<'_> {
    /// Returns the same scope, with nothing read yet.
    pub(super) fn fresh(&self) -> Self {
        self.plan_context.scope(self.deployment, self.own)
    }

    pub(super) fn awaited(&self) -> Vec<usize> {
        locked(&self.awaited).iter().copied().collect()
    }

    /// Whether the instance's stored runtime properties are not to be trusted.
    pub(super) fn awaits(&self, instance: usize) -> bool {
        let is_expected = instance != self.own && self.plan_context.of(instance).is_some();
        locked(&self.awaited).extend(is_expected.then_some(instance));
        is_expected
    }

    /// Returns a runtime property as it will be, or None if it stays as it is stored.
    pub(super) fn foresee(&self, instance: usize, name: &str) -> Option<Value> {
        match locked(&self.plan_context.foreseen).get(&instance) {
            _ if !self.awaits(instance) => None,
            Some(None) if plugin::is_made_by_an_apply(name) => None,
            Some(Some(foreseen)) => {
                Some(foreseen.properties.get(name).cloned().unwrap_or_else(Value::unknown))
            }
            _ => Some(Value::unknown()),
        }
    }

    /// Returns a secret as it will be, or None if no node of the plan sets it.
    pub(super) fn foresee_secret(&self, key: &str) -> Option<Value> {
        let writes = |instance: &usize| {
            plugin::secrets_written(self.deployment.node(*instance)).iter().any(|own| own == key)
        };
        let all =
            (0..self.deployment.instances.len()).filter(|_| self.deployment.secrets_written.contains(key));
        let mut writers: IndexSet<usize> = all.filter(writes).collect();
        // Only its plan tells what a Component's deployment sets.
        let sets = |own: &Option<Foreseen>| own.as_ref().is_some_and(|own| own.secrets.contains(key));
        writers.extend(
            locked(&self.plan_context.foreseen)
                .iter()
                .filter(|(_, own)| sets(own))
                .map(|(instance, _)| instance),
        );
        let writers: Vec<usize> = writers.into_iter().filter(|instance| self.awaits(*instance)).collect();
        let foreseen = locked(&self.plan_context.foreseen);
        let known = match writers[..] {
            [] => return self.plan_context.outer.as_ref()?.secrets.get(key).cloned(),
            [only] => foreseen.get(&only).and_then(|foreseen| foreseen.as_ref()?.secrets.get(key)),
            _ => None,
        };
        Some(known.cloned().unwrap_or_else(Value::unknown))
    }

    pub(super) fn note(&self, read: Read, value: &Value) {
        locked(&self.plan_context.reads).insert(read, fingerprint(value));
    }

    /// Tells an apply what the plan has learnt of the other nodes. Its values have been evaluated by now.
    pub(super) fn brief(&self, options: &mut OperationOptions) {
        let (deployment, outer) = (self.deployment, self.plan_context.outer.as_ref());
        options.planned_reads =
            self.planned_reads().max(outer.map(|own| own.planned_reads).unwrap_or_default());
        if self.changing_upstream().is_some() || outer.is_some_and(|own| own.follows_a_change) {
            options.upstream = Upstream::WillChange;
        }
        options.is_destroyed_first = locked(&self.plan_context.destroyed).contains(&self.own)
            || outer.is_some_and(|own| own.follows_a_destroy);
        let own = &deployment.node(self.own).id;
        options.has_readers = outer.is_some()
            || !deployment.secrets_written.is_empty()
            || (deployment.topology.nodes.values()).any(|node| {
                node.reads_from.contains(own) || node.relationships.iter().any(|link| link.target_id == *own)
            });
    }

    pub(super) fn planned_reads(&self) -> PlannedReads {
        let (awaited, foreseen) = (self.awaited(), locked(&self.plan_context.foreseen));
        let is_uncertain = |other: &usize| matches!(foreseen.get(other), Some(Some(own)) if own.is_uncertain);
        match awaited.iter().any(is_uncertain) {
            _ if awaited.is_empty() => PlannedReads::None,
            true => PlannedReads::Uncertain,
            false => PlannedReads::Certain,
        }
    }

    /// Returns a deferred preview if the node is to be planned separately, and something before it changes.
    pub(super) fn held_for_its_own_plan(&self) -> Option<Preview> {
        self.deployment.node(self.own).properties.get(PLAN_SEPARATELY).filter(|flag| flag.is_truthy())?;
        let reason = format!("it is planned separately, after {}", self.describe(self.changing_upstream()?));
        self.plan_context.expect(self.own, Expected::Deferred);
        Some(Preview::deferred(Some(reason)))
    }

    /// Runs `plan` unless that is pointless, says why it is deferred if it is, and tells those that follow.
    pub(super) fn preview(&self, effect: Effect, plan: impl FnOnce() -> Result<Preview>) -> Result<Answer> {
        let is_destroyed = locked(&self.plan_context.destroyed).contains(&self.own);
        let held = (effect == Effect::Applies).then(|| self.held_for_its_own_plan()).flatten();
        let mut preview = match (held, self.plan_context.of(self.own)) {
            (Some(held), _) => held,
            (_, Some(Expected::Changes | Expected::Deferred)) if !is_destroyed => {
                Preview::deferred(Some("an earlier operation changes it".to_owned()))
            }
            _ => plan()?,
        };
        let foreseen = preview.foreseen.take().unwrap_or_default();
        let stays = preview.outcome == PlanOutcome::NoChanges && effect == Effect::Applies;
        locked(&self.plan_context.foreseen).insert(self.own, (!stays).then_some(foreseen));
        let mut destroyed = locked(&self.plan_context.destroyed);
        destroyed.remove(&self.own);
        destroyed.extend(
            (effect == Effect::Destroys && preview.outcome == PlanOutcome::Changes).then_some(self.own),
        );
        drop(destroyed);
        preview.rests_on_others =
            effect == Effect::Applies && (!self.awaited().is_empty() || self.plan_context.outer.is_some());
        match preview.outcome {
            PlanOutcome::NoChanges => {}
            PlanOutcome::Changes => self.plan_context.expect(self.own, Expected::Changes),
            PlanOutcome::Deferred => {
                let why = if is_destroyed {
                    "it is destroyed first".to_owned()
                } else {
                    self.why_deferred(&preview)
                };
                preview.reason.get_or_insert(why);
                self.plan_context.expect(self.own, Expected::Deferred);
            }
        }
        Ok(Answer::Preview(Box::new(preview)))
    }

    /// The nearest instance that this one waits for, directly or not, and that is going to change something.
    fn changing_upstream(&self) -> Option<usize> {
        let is_changing = |other: &usize| {
            self.plan_context.of(*other) >= Some(Expected::Changes)
                || locked(&self.plan_context.scripts).contains(other)
        };
        self.deployment.upstream_of(self.own).into_iter().find(is_changing)
    }

    fn why_deferred(&self, preview: &Preview) -> String {
        let unknown =
            preview.changed_reads.iter().filter(|read| !read.is_known).map(|read| read.what.as_str());
        let unknown = Vec::from_iter(unknown.collect::<IndexSet<_>>());
        let awaited: Vec<String> = self.awaited().into_iter().map(|other| self.describe(other)).collect();
        match (&unknown[..], self.changing_upstream()) {
            ([one], _) => format!("{one} is known only after apply"),
            ([_, ..], _) => format!("{} are known only after apply", unknown.join(", and ")),
            (_, Some(other)) if preview.reads_data_early => {
                format!("it has data sources, and depends on {}", self.describe(other))
            }
            _ if awaited.is_empty() => "it depends on what changes before its Component".to_owned(),
            _ => format!("it reads from {}", awaited.join(", and from ")),
        }
    }

    fn describe(&self, position: usize) -> String {
        let instance = &self.deployment.instances[position];
        let why = match self.plan_context.of(position) {
            _ if !instance.state.is_live() => "is not installed",
            Some(Expected::Deferred) => "is deferred",
            _ => "has planned changes",
        };
        format!("`{}`, which {why}", instance.node_id)
    }
}
