//! Notes what checks said of each instance, in Cloudify's shape.

use jiff::Timestamp;

use super::Manager;
use super::running::Running;
use crate::executor::Answered;
use crate::model::{Answer, DeploymentKey, Drift, Instance, Map, Result, Value, time_text};
use crate::store::StoredDeployment;
use crate::workflow::TaskGraph;

const STATUS: &str = "status";

impl Manager {
    pub fn system_properties(&self, deployment: &StoredDeployment, instance: &Instance) -> Result<Map> {
        self.store.system_properties(deployment.key, &instance.id)
    }

    /// Those that are installed, and failed their latest `check_status`.
    pub fn count_unavailable<'a>(
        &self,
        deployment: DeploymentKey,
        instances: impl IntoIterator<Item = &'a Instance>,
    ) -> Result<usize> {
        let is_unavailable = |instance: &Instance| {
            let status = self.store.system_property(deployment, &instance.id, STATUS)?;
            Ok(usize::from(status.is_some_and(|status| status.get("ok") == Some(&false.into()))))
        };
        instances.into_iter().filter(|instance| instance.state.is_live()).map(is_unavailable).sum()
    }
}

impl Running<'_> {
    pub(super) fn check_status(&mut self, graph: &TaskGraph) -> Result<()> {
        let answers = self.walk(graph)?;
        if self.report.cancelled { Ok(()) } else { self.note_answers(STATUS, &answers) }
    }

    pub(super) fn note_answers(&self, name: &str, answers: &[Answered]) -> Result<()> {
        let (store, deployment) = (&self.job.store, &self.job.deployment);
        let mut entries = Vec::new();
        for answered in answers {
            let id = deployment.instances[answered.instance].id.as_str();
            if name == STATUS {
                let previous = store.system_property(deployment.stored.key, id, name)?;
                entries.push((id, "previous_status", previous.unwrap_or_default()));
            }
            entries.push((id, name, record(answered)));
        }
        store.set_system_properties(deployment.stored.key, &entries)
    }
}

/// Scripts take a `result` that is not empty for drift, if `ok` is true.
fn record(Answered { operation, result, .. }: &Answered) -> Value {
    let found = match result {
        Ok(Answer::Drift(drifts)) if !drifts.is_empty() => {
            drifts.iter().map(brief).collect::<Vec<_>>().into()
        }
        Ok(_) => Value::null(),
        Err(error) => error.to_string().into(),
    };
    Map::from_iter([
        ("ok", result.is_ok().into()),
        ("timestamp", time_text(Timestamp::now()).into()),
        ("task", operation.as_str().into()),
        ("result", found),
    ])
    .into()
}

fn brief(drift: &Drift) -> Value {
    serde_json::json!({"address": drift.address, "kind": drift.cause, "actions": drift.actions}).into()
}
