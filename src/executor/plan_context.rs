//! What a plan has learnt so far: which instances are going to change, and what it has read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use indexmap::IndexSet;

use super::Deployment;
use crate::model::{Answer, BlobId, PlanOutcome, Preview, Result, Reveal, Value, locked};
use crate::store::Read;

/// What the tasks of one plan share: which instances are going to change, and what has been read.
#[derive(Default)]
pub struct PlanContext {
    /// The key is the instance's position in the deployment.
    expected: Mutex<HashMap<usize, Expected>>,
    /// The instances that have a script among their own tasks.
    scripts: Mutex<HashSet<usize>>,
    reads: Mutex<BTreeMap<Read, BlobId>>,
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
    plan_context: &'a PlanContext,
    deployment: &'a Deployment,
    own: usize,
    /// The instances that it has tried to read from in vain.
    awaited: Mutex<IndexSet<usize>>,
}

/// So that a plan can tell later whether a value has changed, without keeping it.
pub fn fingerprint(value: &Value) -> BlobId {
    BlobId::of(value.to_json(Reveal::Yes).to_string().as_bytes())
}

impl PlanContext {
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
    /// Whether the instance's runtime properties are not to be trusted.
    pub(super) fn awaits(&self, instance: usize) -> bool {
        let is_expected = instance != self.own && self.plan_context.of(instance).is_some();
        locked(&self.awaited).extend(is_expected.then_some(instance));
        is_expected
    }

    pub(super) fn awaits_secret(&self, key: &str) -> bool {
        let writes = |instance: &usize| {
            crate::plugin::secrets_written(self.deployment.node(*instance)).iter().any(|own| own == key)
        };
        self.deployment.secrets_written.contains(key)
            && (0..self.deployment.instances.len()).filter(writes).any(|instance| self.awaits(instance))
    }

    pub(super) fn note(&self, read: Read, value: &Value) {
        locked(&self.plan_context.reads).insert(read, fingerprint(value));
    }

    /// Runs `plan` unless that is pointless, says why it is deferred if it is, and tells those that follow.
    pub(super) fn preview(&self, plan: impl FnOnce() -> Result<Answer>) -> Result<Answer> {
        let mut preview = match self.plan_context.of(self.own) {
            Some(Expected::Changes | Expected::Deferred) => {
                Preview::deferred(Some("it is destroyed first".to_owned()))
            }
            _ => match plan()? {
                Answer::Preview(preview) => *preview,
                _ => Preview::default(),
            },
        };
        match preview.outcome {
            PlanOutcome::NoChanges => {}
            PlanOutcome::Changes => self.plan_context.expect(self.own, Expected::Changes),
            PlanOutcome::Deferred => {
                preview.reason.get_or_insert_with(|| self.why_deferred());
                self.plan_context.expect(self.own, Expected::Deferred);
            }
        }
        Ok(Answer::Preview(Box::new(preview)))
    }

    /// The nearest instance that this one waits for, directly or not, and that is going to change something.
    pub(super) fn changing_upstream(&self) -> Option<usize> {
        let is_changing = |other: &usize| {
            self.plan_context.of(*other) >= Some(Expected::Changes)
                || locked(&self.plan_context.scripts).contains(other)
        };
        self.deployment.upstream_of(self.own).into_iter().find(is_changing)
    }

    fn why_deferred(&self) -> String {
        let awaited: Vec<String> = locked(&self.awaited).iter().map(|other| self.describe(*other)).collect();
        match self.changing_upstream().filter(|_| awaited.is_empty()) {
            Some(other) => format!("it has data sources, and depends on {}", self.describe(other)),
            None => format!("it reads from {}", awaited.join(", and from ")),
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
