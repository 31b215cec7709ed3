//! Deployments, their labels and their history.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Table, rows};
use crate::api::labels::LabelRule;
use crate::api::{Row, ToRow, labels_text};
use crate::blueprint::{Output, Topology};
use crate::client::{Call, Caller};
use crate::manager::{NewDeployment, Values, WorkingCopy};
use crate::model::Role::{Operator, Viewer};
use crate::model::{BlobId, Error, Result};

pub const ALL: Table = &[
    &CREATE,
    &LIST,
    &SETTINGS,
    &HASH_OF_CODE,
    &INPUTS,
    &OUTPUTS,
    &CAPABILITIES,
    &DELETE,
    &REVISIONS,
    &LAST_REVISION,
    &UPDATES,
    &GET_UPDATE,
    &LABELS,
    &ADD_LABELS,
    &DELETE_LABELS,
];

pub type Labels = Vec<(String, String)>;

/// What a command needs to know before it changes a deployment.
#[derive(Serialize, Deserialize)]
pub struct DeploymentSettings {
    pub require_approval: bool,
    pub separate_approver: bool,
    pub working_copy: WorkingCopy,
}

/// Outputs or capabilities, each with its value and its description.
#[derive(Serialize, Deserialize)]
pub struct ShownValues {
    pub entries: IndexMap<String, (Json, Option<String>)>,
    pub problems: Result<()>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    pub id: String,
    pub force: bool,
    pub with_logs: bool,
}

/// Takes the blueprint's id.
pub const CREATE: Call<(String, NewDeployment), Row> =
    Call::changes("deployments.create", Operator, |caller, (blueprint_id, new)| {
        let deployment = caller.deployments().create(&blueprint_id, &new)?;
        Ok(caller.deployments().describe(&deployment, labels_text)?.to_row())
    });

/// Takes the blueprint and the rules to choose by.
pub const LIST: Call<(Option<String>, Vec<LabelRule>), Vec<Row>> =
    Call::reads("deployments.list", Viewer, |caller, (blueprint_id, rules)| {
        let mut deployments = caller.deployments().labelled(&rules)?;
        if let Some(id) = blueprint_id {
            let blueprint = caller.blueprints().get(&id)?;
            deployments.retain(|deployment| deployment.blueprint_id == blueprint.id);
        }
        deployments
            .iter()
            .map(|stored| Ok(caller.deployments().describe(stored, labels_text)?.to_row()))
            .collect()
    });

pub const SETTINGS: Call<String, DeploymentSettings> =
    Call::reads("deployments.settings", Operator, |caller, id| {
        let stored = caller.deployments().get(&id)?;
        Ok(DeploymentSettings {
            require_approval: stored.details.require_approval,
            separate_approver: stored.details.separate_approver,
            working_copy: caller.blueprints().working_copy(&stored)?,
        })
    });

pub const HASH_OF_CODE: Call<String, Option<BlobId>> =
    Call::reads("deployments.hash-of-code", Operator, |caller, id| {
        caller.blueprints().hash_of_code(&caller.deployments().get(&id)?)
    });

pub const INPUTS: Call<String, Json> = Call::reads("deployments.inputs", Viewer, |caller, id| {
    Ok(caller.deployments().load(&caller.deployments().get(&id)?)?.topology.inputs.to_json(caller.reveal))
});

pub const OUTPUTS: Call<String, ShownValues> = Call::reads("deployments.outputs", Viewer, |caller, id| {
    values(caller, &id, |topology| &topology.outputs)
});

pub const CAPABILITIES: Call<String, ShownValues> =
    Call::reads("deployments.capabilities", Viewer, |caller, id| {
        values(caller, &id, |topology| &topology.capabilities)
    });

pub const DELETE: Call<Deletion, ()> = Call::changes("deployments.delete", Operator, |caller, deletion| {
    caller.deployments().delete(&deletion.id, deletion.force, deletion.with_logs)
});

pub const REVISIONS: Call<String, Vec<Row>> = Call::reads("deployments.revisions", Viewer, |caller, id| {
    caller.changes().revisions(&caller.deployments().get(&id)?).map(rows)
});

pub const LAST_REVISION: Call<String, Option<(u32, bool)>> =
    Call::reads("deployments.last-revision", Viewer, |caller, id| {
        caller.changes().last_revision(&caller.deployments().get(&id)?)
    });

pub const UPDATES: Call<Option<String>, Vec<Row>> =
    Call::reads("deployments.history", Viewer, |caller, id| {
        let deployment = id.map(|id| caller.deployments().get(&id)).transpose()?;
        let updates = caller.changes().updates(deployment.iter().map(|own| own.key).collect())?;
        updates.iter().map(|own| Ok(caller.changes().summary_of_update(own)?.to_row())).collect()
    });

pub const GET_UPDATE: Call<String, Row> = Call::reads("deployments.get-update", Viewer, |caller, id| {
    Ok(caller.changes().describe_update(&id, caller.reveal)?.to_row())
});

pub const LABELS: Call<String, Labels> =
    Call::reads("labels.list", Viewer, |caller, id| Ok(caller.deployments().get(&id)?.details.labels));

pub const ADD_LABELS: Call<(String, Labels), Labels> =
    Call::changes("labels.add", Operator, |caller, (id, new)| {
        let add = |own: &mut Labels| {
            own.extend(new);
            Ok(())
        };
        Ok(caller.deployments().edit_labels(&id, add)?.details.labels)
    });

/// Each text is `key:value`, or a key that stands for all of its values.
pub const DELETE_LABELS: Call<(String, Vec<String>), Labels> =
    Call::changes("labels.delete", Operator, |caller, (id, texts)| {
        let delete = |own: &mut Labels| texts.iter().try_for_each(|text| remove(own, text));
        Ok(caller.deployments().edit_labels(&id, delete)?.details.labels)
    });

fn values(
    caller: &Caller,
    id: &str,
    section: fn(&Topology) -> &IndexMap<String, Output>,
) -> Result<ShownValues> {
    let Values { entries, problems } = caller.deployments().values(id, section)?;
    let shown = |(name, Output { value, description })| (name, (value.to_json(caller.reveal), description));
    Ok(ShownValues {
        entries: entries.into_iter().map(shown).collect(),
        problems: problems.map_err(|error| caller.readable(error)),
    })
}

fn remove(labels: &mut Labels, text: &str) -> Result<()> {
    let known: Vec<String> = labels.iter().map(|(key, value)| format!("{key}:{value}")).collect();
    labels.retain(|(key, value)| key != text && format!("{key}:{value}") != text);
    if labels.len() == known.len() { Err(Error::not_found("label", text, &known)) } else { Ok(()) }
}
