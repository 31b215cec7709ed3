//! What kedge notes about a Component's instance. It is stored as JSON: a field may be added, but never renamed.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Component;
use crate::model::{BlobId, Checkpoint, Context, DeploymentKey, Result, TaskId};
use crate::plugin::Amended;

/// Keeps the record apart from those of other kinds of node.
const KEY: &str = "component";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub source: Option<Source>,
    /// The blueprints that it has stored, and so may delete.
    pub uploaded: Vec<String>,
    /// This is set if its deployment is not its own.
    pub link: Option<Link>,
    /// The latest execution by which it has changed its deployment.
    pub run: Option<Run>,
    /// Where a rollback takes its deployment, until that is done.
    pub back_to: Option<Pin>,
}

/// The blueprint that the Component's settings have last led to.
#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub settings: BlobId,
    pub blueprint_id: String,
    pub archive: BlobId,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Link {
    pub id: String,
    pub key: DeploymentKey,
    /// Whether nothing of the deployment was installed when the Component came.
    pub was_empty: bool,
    pub is_leaving: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Run {
    pub task: TaskId,
    pub plan_id: Option<String>,
    pub execution_id: String,
}

/// A revision of a Component's deployment. The parent's revision keeps one, and a promotion passes one on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub id: String,
    pub key: DeploymentKey,
    pub revision: u32,
    /// The `deployment.id` that the Component had.
    pub asked_id: Option<String>,
}

impl Record {
    pub fn read(record: Option<&Json>) -> Result<Self> {
        read(record.and_then(|own| own.get(KEY))).map(Option::unwrap_or_default)
    }
}

impl Component<'_> {
    pub(super) fn save_record(&self) -> Result<()> {
        self.call.host.checkpoint(Checkpoint::Record(&json!({KEY: self.record})))
    }

    /// While a rollback is only planned, its goal is not in the record yet.
    pub(super) fn back_to(&self) -> Result<Option<Pin>> {
        match &self.request.options.amendment {
            Some(amendment) => read(amendment.get(KEY)),
            None => Ok(self.record.back_to.clone()),
        }
    }
}

/// Amends a record for a rollback to `pin`. An update has none, and drops the goal of an unfinished rollback.
pub fn amended(record: Option<&Json>, pin: Option<&Json>) -> Result<Option<Amended>> {
    let old = Record::read(record)?;
    if pin.is_none() && old.back_to.is_none() {
        return Ok(None);
    }
    let record = json!({KEY: Record { back_to: read(pin)?, ..old }});
    Ok(Some(Amended { amendment: json!({KEY: pin}), record, dropped: Vec::new() }))
}

pub(super) fn read<'a, T: Deserialize<'a>>(stored: Option<&'a Json>) -> Result<Option<T>> {
    let read = stored.filter(|own| !own.is_null()).map(T::deserialize).transpose();
    read.context(|| "cannot read what is known about the Component")
}
