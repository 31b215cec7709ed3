//! Components and SharedResources: nodes that stand for another deployment.
//!
//! An operation of such a node starts an execution of that deployment, and waits for it. `goal.rs` says which, and
//! `running.rs` runs it. `planning.rs` puts its plan into the parent's, and `following.rs` holds it to that plan.

mod blueprint;
mod checks;
mod child;
mod family;
mod following;
mod forwarding;
mod goal;
mod links;
mod planning;
mod preparing;
mod record;
mod running;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

pub(super) use following::part_of_plan;
pub(super) use record::amended;

use super::Manager;
use crate::blueprint::Node;
use crate::executor::{Deployment, NestedCall, Nesting, OuterPlan, Stop};
use crate::model::{Answer, Context, DeploymentKey, Error, Map, Purpose, Request, Result, STACK};
use crate::plugin::{ComponentSettings, ComponentTask};
use following::ChildPlan;
use record::Record;

const STOP_POLL: Duration = Duration::from_millis(50);

/// A manager has this while it acts for a Component.
#[derive(Clone)]
pub(super) struct Nest {
    /// The execution that has the Component.
    pub part_of: String,
    /// Outermost first.
    ancestors: Vec<Arc<Deployment>>,
    pub outer_plan: Option<Arc<OuterPlan>>,
    /// In a plan or a preparation, these are the deployments that the change has yet to uninstall.
    leaving: HashSet<DeploymentKey>,
}

/// One operation of a Component or a SharedResource, under way.
struct Component<'a> {
    /// It acts for the Component.
    manager: Manager,
    call: &'a NestedCall<'a>,
    request: &'a Request,
    settings: ComponentSettings,
    record: Record,
    plan: Option<ChildPlan>,
    published: &'a mut Map,
    stop: Stop,
}

impl Nesting for Manager {
    fn run(&self, call: &NestedCall<'_>, published: &mut Map) -> Result<Answer> {
        let (stop, (done, is_done)) = (call.job.stop.child(), mpsc::channel::<()>());
        let work = || {
            let _done = done;
            Component::new(self, call, published, stop.clone())?.run()
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
            let thread = thread.context(|| "cannot start a thread")?;
            // Only the host knows of the operation's time limit.
            while is_done.recv_timeout(STOP_POLL) == Err(RecvTimeoutError::Timeout) {
                call.host.stop_requested().iter().for_each(|_| stop.request());
            }
            thread.join().unwrap_or_else(|_| Err(Error::bug()))
        })
    }
}

impl<'a> Component<'a> {
    fn new(outer: &Manager, call: &'a NestedCall<'a>, published: &'a mut Map, stop: Stop) -> Result<Self> {
        let (job, request) = (call.job, call.request);
        let above = outer.nest.iter().flat_map(|nest| &nest.ancestors);
        let mut leaving = outer.nest.as_ref().map(|nest| nest.leaving.clone()).unwrap_or_default();
        if request.purpose != Purpose::Run {
            leaving.extend(outer.components().trees_of(request.deployment, &job.leaving)?);
        }
        let nest = Nest {
            leaving,
            part_of: job.execution_id.clone(),
            ancestors: above.chain([&job.deployment]).cloned().collect(),
            outer_plan: call.outer_plan.clone(),
        };
        // The child's code is the parent's choice and not the user's, so the parent's binding decides where it may run.
        let manager = Manager { scope: None, nest: Some(Arc::new(nest)), ..outer.clone() }
            .with_scope(job.store.binding(job.deployment.stored.key)?.as_ref());
        Ok(Self {
            manager,
            call,
            request,
            settings: ComponentSettings::read(&request.properties)?,
            record: Record::read(request.record.as_ref())?,
            plan: ChildPlan::of(request)?,
            published,
            stop,
        })
    }

    fn run(&mut self) -> Result<Answer> {
        self.call.task.check_inputs(&self.request.inputs)?;
        let done = match (self.request.purpose, self.call.task) {
            (Purpose::Locate, _) => Ok(()),
            (Purpose::Recover, _) => self.recover(),
            (Purpose::Prepare, _) => self.prepare(),
            (Purpose::Plan, _) => return self.preview().map(|preview| Answer::Preview(Box::new(preview))),
            (_, ComponentTask::CheckDrift) => return self.check_drift(),
            (_, ComponentTask::CheckStatus) => self.check_status(),
            (_, ComponentTask::Upload) => self.upload(),
            (_, ComponentTask::Create) => self.create(),
            (_, ComponentTask::Delete) => self.delete(),
            _ => self.apply(),
        };
        done.map(|()| Answer::Nothing)
    }

    fn parent(&self) -> &'a Deployment {
        &self.call.job.deployment
    }

    fn node(&self) -> &'a Node {
        self.parent().node(self.call.instance)
    }

    /// In a plan or a preparation: whether the change uninstalls this instance before the operation's turn.
    fn is_uninstalled_first(&self) -> bool {
        !self.is_leaving() && self.is_yet_to_leave(&self.request.instance_id)
    }

    fn is_yet_to_leave(&self, instance_id: &str) -> bool {
        self.request.purpose != Purpose::Run && self.call.job.leaving.contains(instance_id)
    }

    /// An uninstall never asks this, so that it works whatever has become of the values.
    fn check_settings(&self) -> Result<()> {
        Error::all(self.request.unresolved.clone())?;
        if !self.settings.is_known {
            return Err(Error::new("its blueprint or its deployment is not known yet"));
        }
        self.settings.check(self.node())
    }
}
