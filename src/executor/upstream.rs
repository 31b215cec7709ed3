//! Tells whether anything that an instance waits for has changed since it was last applied.
//!
//! A data source can see such a change, though no value is passed on. Each apply notes a fingerprint of what
//! was upstream of it, so the answer outlasts a kill, a failure and a follow-up plan.

use serde_json::json;

use super::{Job, fingerprint};
use crate::model::{BlobId, Result, TaskId, Value};

/// The names of system properties.
const UPSTREAM_AS_APPLIED: &str = "kedge.upstream";
const LAST_SCRIPT: &str = "kedge.last_script";

/// Whether a system property is one of those above, which mean nothing to a user.
pub fn is_own_note(name: &str) -> bool {
    [UPSTREAM_AS_APPLIED, LAST_SCRIPT].contains(&name)
}

/// None if it is as at the instance's last apply, or if nothing upstream has been applied or has run a script.
pub fn fingerprint_if_changed(job: &Job, instance: usize) -> Result<Option<BlobId>> {
    let (store, key, mut parts) = (&job.store, job.deployment.stored.key, Vec::new());
    for other in job.deployment.upstream_of(instance) {
        let id = &job.deployment.instances[other].id;
        if store.keeps_no_state(key, id)? {
            for name in ["outputs", "resources"] {
                parts.extend(store.runtime_property(key, id, name)?.map(|value| fingerprint(&value).0));
            }
        } else {
            parts.extend(store.latest_applied_state(key, id)?.map(|state| state.blob.0));
        }
        parts.extend(store.system_property(key, id, LAST_SCRIPT)?.map(|task| fingerprint(&task).0));
    }
    parts.sort();
    let now = (!parts.is_empty()).then(|| BlobId::of(parts.concat().as_bytes()));
    let noted = store.system_property(key, &job.deployment.instances[instance].id, UPSTREAM_AS_APPLIED)?;
    Ok(now.filter(|now| noted.as_ref().and_then(Value::as_str) != Some(&now.0)))
}

pub fn note_apply(job: &Job, instance: usize, upstream: &BlobId) -> Result<()> {
    note(job, instance, UPSTREAM_AS_APPLIED, upstream.0.as_str().into())
}

/// Before it runs, since one that is cut short may have changed something too.
pub fn note_script(job: &Job, instance: usize, task: &TaskId) -> Result<()> {
    note(job, instance, LAST_SCRIPT, json!(task).into())
}

fn note(job: &Job, instance: usize, name: &str, value: Value) -> Result<()> {
    let id = job.deployment.instances[instance].id.as_str();
    job.store.set_system_properties(job.deployment.stored.key, &[(id, name, value)])
}
