//! What passes between a plan and the plan of one of its Components: foreseen values go down, and capabilities come up.

use std::collections::HashMap;
use std::sync::Arc;

use super::plan_context::PlanScope;
use super::{Deployment, PlanContext, StoredRuntime, View};
use crate::blueprint;
use crate::model::{Foreseen, Map, OperationOptions, PlannedReads, Upstream, Value, locked};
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
    pub(super) planned_reads: PlannedReads,
    /// By deployment: those of its ancestors, and of their Components that change before it.
    capabilities: HashMap<String, Value>,
    pub(super) secrets: HashMap<String, Value>,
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
            secrets: Map::new(),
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
        for other in deployment.upstream_of(self.own) {
            let id = fresh.deployment_of(store, other);
            outer.capabilities.extend(id.and_then(|id| Some((id, fresh.foresee(other, CAPABILITIES)?))));
        }
        let own = self.plan_context.foresee_capabilities(store, deployment).properties;
        outer.capabilities.insert(deployment.stored.id.clone(), own.into());
        let secrets = deployment.secrets_written.iter();
        outer.secrets.extend(secrets.filter_map(|key| Some((key.clone(), fresh.foresee_secret(key)?))));
        Arc::new(outer)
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
