//! What comes from a worker that has been given up. Its state is kept aside, and nothing else counts.

use crate::manager::Workers;
use crate::model::remote::{HostCall, Message, frame, unframe};
use crate::model::{Error, Event, EventKind, Level, Result, Secrets, StateVersion};
use crate::store::{Dispatch, LateState};

impl Workers<'_> {
    pub(super) fn answer_late(&self, dispatch: &Dispatch, message: &[u8]) -> Result<Vec<u8>> {
        let (Message { secrets, call, .. }, content) = unframe(message)?;
        let result = match call {
            Some(HostCall::State { lineage, serial, resources, interim }) => {
                let state = StateVersion { content, lineage: &lineage, serial, resources, interim };
                self.keep_aside(dispatch, &state, &secrets.unwrap_or_default())
            }
            // So that it gets as far as sending its state.
            None
            | Some(HostCall::Applied | HostCall::Record(_) | HostCall::Resources(_) | HostCall::Claim(_)) => {
                Ok(())
            }
            Some(_) => Err(given_up()),
        };
        frame(&result, b"")
    }

    fn keep_aside(&self, dispatch: &Dispatch, state: &StateVersion, secrets: &Secrets) -> Result<()> {
        let order = self
            .store
            .order(&dispatch.ticket)?
            .ok_or_else(|| Error::new("the deployment has been deleted"))?;
        let (origin, execution_id) = (&order.origin, &order.request.task.execution_id);
        let late = LateState { deployment: dispatch.deployment, origin, execution_id, state, secrets };
        let version = self.store.add_late_state(&late)?;
        let text = format!(
            "The worker that was given up has sent a state, which is kept aside. To use it: kedge state restore --version {version} -d {} -n {}",
            order.request.deployment_id, origin.instance_id
        );
        // Its execution may have been pruned by now.
        self.store
            .add_event(execution_id, &Event::new(EventKind::Log(Level::Warning), Some(origin), text))
            .ok();
        Ok(())
    }
}

pub(super) fn given_up() -> Error {
    Error::new("the server has given this attempt up")
}
