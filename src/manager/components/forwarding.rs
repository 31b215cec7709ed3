//! Shows what happens in a Component's deployment as part of the parent's execution.

use std::sync::Arc;

use super::Component;
use crate::executor::{InstanceReport, Job, Observer};
use crate::model::{Event, EventKind, Level, Origin};

/// Passes events on, with the Component's name before that of each node.
pub(super) struct Forwarder {
    job: Job,
    component: Origin,
    /// The Component's node, or its instance if there are several.
    name: String,
    stores: bool,
    copies_logs: bool,
}

impl Forwarder {
    /// `stores` is false if the events are stored with the parent's execution anyway.
    pub fn of(component: &Component<'_>, stores: bool) -> Arc<Self> {
        let origin = component.parent().origin(component.call.instance);
        let is_scaled = component.parent().instances_of(&origin.node_id).len() > 1;
        Arc::new(Self {
            job: component.call.job.clone(),
            name: if is_scaled { &origin.instance_id } else { &origin.node_id }.clone(),
            component: origin,
            stores,
            copies_logs: component.settings.copies_logs,
        })
    }

    fn node(&self, id: &str) -> String {
        format!("{}/{id}", self.name)
    }

    fn instance(&self, id: &str) -> String {
        format!("{}/{id}", self.component.instance_id)
    }
}

impl Observer for Forwarder {
    fn event(&self, event: &Event) {
        let origin = match (&event.origin, event.kind) {
            (_, EventKind::Log(Level::Debug | Level::Info)) if !self.copies_logs => return,
            (Some(own), _) => Origin {
                node_id: self.node(&own.node_id),
                instance_id: self.instance(&own.instance_id),
                operation: own.operation.clone(),
                between: own
                    .between
                    .as_ref()
                    .map(|(source, target)| (self.instance(source), self.instance(target))),
            },
            (None, EventKind::Log(_)) => self.component.clone(),
            (None, _) => return,
        };
        let event = Event { origin: Some(origin), ..event.clone() };
        if !self.stores {
            self.job.observer.event(&event);
        } else if let Err(error) = self.job.emit(&event) {
            tracing::warn!(%error, "an event was not stored");
        }
    }

    fn instance_ended(&self, report: &InstanceReport) {
        let (node_id, instance_id) = (self.node(&report.node_id), self.instance(&report.instance_id));
        self.job.observer.instance_ended(&InstanceReport { node_id, instance_id, ..report.clone() });
    }
}
