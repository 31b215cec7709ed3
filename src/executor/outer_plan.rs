//! What passes between a plan and the plan of one of its Components: foreseen values go down, and capabilities come up.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::plan_context::PlanScope;
use super::{Deployment, PlanContext, StoredRuntime, View};
use crate::blueprint;
use crate::model::{Foreseen, OperationOptions, PlannedReads, Upstream, Value, locked};
use crate::plugin;
use crate::store::Store;

/// The runtime properties of a Component or a SharedResource.
pub const CAPABILITIES: &str = "capabilities";
pub const DEPLOYMENT: &str = "deployment";

/// What the plans around a Component's deployment have foreseen for it.
#[derive(Clone, Default)]
pub struct OuterPlan {
    /// Whether something that the Component waits for is going to change.
    pub follows_a_change: bool,
    /// Whether the plan first destroys a deployment whose states, in a backend, this one may take the place of.
    pub follows_a_destroy: bool,
    pub(super) planned_reads: PlannedReads,
    /// By deployment: those of its ancestors, and of their Components that change before it.
    capabilities: HashMap<String, Value>,
    pub(super) secrets: HashMap<String, Value>,
    pub(super) dropped_links: DroppedLinks,
}

/// Each pair is a deployment, and one that it stops using. All the plans of one tree share these.
pub(super) type DroppedLinks = Arc<Mutex<HashSet<(String, String)>>>;

impl OuterPlan {
    pub fn drop_link(&self, user: &str, target: &str) {
        locked(&self.dropped_links).insert((user.to_owned(), target.to_owned()));
    }

    pub fn has_dropped_link(&self, user: &str, target: &str) -> bool {
        locked(&self.dropped_links).contains(&(user.to_owned(), target.to_owned()))
    }
}

impl PlanContext {
    /// The deployment's capabilities as its plan leaves them. One that cannot be told is unknown.
    pub fn foresee_capabilities(&self, store: &Store, deployment: &Deployment) -> Foreseen {
        // A capability belongs to no instance.
        let scope = self.scope(deployment, usize::MAX);
        let runtime = StoredRuntime::of(store, deployment, View::Planned(&scope));
        let foresee = |value| {
            blueprint::evaluate(value, &deployment.topology, None, &runtime)
                .unwrap_or_else(|_| Value::unknown())
        };
        let all = deployment.topology.capabilities.iter();
        Foreseen {
            properties: all.map(|(name, own)| (name.as_str(), foresee(&own.value))).collect(),
            secrets: scope.fresh().foreseen_secrets().into_iter().collect(),
            is_uncertain: scope.planned_reads() == PlannedReads::Uncertain,
        }
    }
}

impl PlanScope<'_> {
    /// `options` have been briefed.
    pub(super) fn for_a_child(&self, store: &Store, options: &OperationOptions) -> Arc<OuterPlan> {
        let (deployment, fresh) = (self.deployment, self.fresh());
        let mut outer = self.plan_context.outer.as_deref().cloned().unwrap_or_default();
        outer.follows_a_change = options.upstream == Upstream::WillChange;
        outer.planned_reads = options.planned_reads;
        outer.dropped_links = Arc::clone(&self.plan_context.dropped_links);
        for other in deployment.upstream_of(self.own) {
            let id = fresh.deployment_of(store, other);
            outer.capabilities.extend(id.and_then(|id| Some((id, fresh.foresee(other, CAPABILITIES)?))));
        }
        let own = self.plan_context.foresee_capabilities(store, deployment).properties;
        outer.capabilities.insert(deployment.stored.id.clone(), own.into());
        outer.secrets.extend(fresh.foreseen_secrets());
        Arc::new(outer)
    }

    /// Those that the plan sets, also through Components.
    fn foreseen_secrets(&self) -> Vec<(String, Value)> {
        let mut keys = self.deployment.secrets_written.clone();
        let all = locked(&self.plan_context.foreseen);
        keys.extend(all.values().flatten().flat_map(|own| own.secrets.names()).map(str::to_owned));
        drop(all);
        keys.into_iter().filter_map(|key| self.foresee_secret(&key).map(|value| (key, value))).collect()
    }

    /// Returns a capability as it will be, or None if no plan changes its deployment.
    pub(super) fn foresee_capability(&self, store: &Store, deployment_id: &str, name: &str) -> Option<Value> {
        let is_its_component =
            |other: &usize| self.deployment_of(store, *other).as_deref() == Some(deployment_id);
        let mut components = (0..self.deployment.instances.len()).filter(is_its_component);
        let of_outer = || self.plan_context.outer.as_ref()?.capabilities.get(deployment_id).cloned();
        let all = components.find_map(|other| self.foresee(other, CAPABILITIES)).or_else(of_outer)?;
        Some(all.get(name).cloned().unwrap_or_else(Value::unknown).with_mark(all.mark()))
    }

    /// The id of the deployment that an instance stands for, or will.
    fn deployment_of(&self, store: &Store, instance: usize) -> Option<String> {
        let (deployment, node) = (self.deployment, self.deployment.node(instance));
        plugin::abilities(node).has_a_deployment.then_some(())?;
        let id_in = |property: &Value| Some(property.get("id")?.as_str()?.to_owned());
        let foreseen = locked(&self.plan_context.foreseen)
            .get(&instance)
            .and_then(|own| id_in(own.as_ref()?.properties.get(DEPLOYMENT)?));
        let id = &deployment.instances[instance].id;
        let stored = || id_in(&store.runtime_property(deployment.stored.key, id, DEPLOYMENT).ok()??);
        foreseen.or_else(stored).or_else(|| plugin::deployment_named(node))
    }
}
