//! Stored blueprints.

use serde_json::json;

use super::{Table, rows};
use crate::api::blueprints::{Blueprint, BlueprintDetails};
use crate::api::{Row, ToRow, labels_text};
use crate::client::Call;
use crate::manager::{self, Upload};
use crate::model::Role::{Operator, Viewer};
use crate::model::{Bytes, Reveal};

pub const ALL: Table = &[&UPLOAD, &LIST, &GET, &INPUTS, &DOWNLOAD, &FOR_IMPORT, &FETCH_IMPORT, &DELETE];

pub const UPLOAD: Call<Upload, Row> = Call::changes("blueprints.upload", Operator, |caller, upload| {
    Ok(Blueprint::new(&caller.blueprints().upload(&upload)?, labels_text).to_row())
});

pub const LIST: Call<(), Vec<Row>> = Call::reads("blueprints.list", Viewer, |caller, ()| {
    Ok(rows(caller.blueprints().list()?.iter().map(|stored| Blueprint::new(stored, labels_text))))
});

pub const GET: Call<String, Row> = Call::reads("blueprints.get", Viewer, |caller, id| {
    let stored = caller.blueprints().get(&id)?;
    let users = caller.deployments().list()?.into_iter().filter(|deployment| deployment.blueprint_id == id);
    let users: Vec<String> = users.map(|deployment| deployment.id).collect();
    let details = BlueprintDetails {
        blueprint: Blueprint::new(&stored, labels_text),
        count: users.len(),
        deployments: users,
        metadata: stored.details.metadata.to_json(Reveal::No),
        error_traceback: None,
    };
    Ok(details.to_row())
});

pub const INPUTS: Call<String, Vec<Row>> = Call::reads("blueprints.inputs", Viewer, |caller, id| {
    let blueprint = caller.blueprints().load(&caller.blueprints().get(&id)?)?;
    Ok(rows(blueprint.inputs().iter().map(|(name, input)| {
        json!({
            "name": name,
            "type": input.type_name.as_deref().unwrap_or("-"),
            "default": input.default.as_ref().map_or_else(|| "-".into(), |own| own.to_json(caller.reveal)),
            "description": input.description.as_deref().unwrap_or("-"),
        })
    })))
});

pub const DOWNLOAD: Call<String, Bytes> =
    Call::reads("blueprints.download", Operator, |caller, id| caller.blueprints().download(&id).map(Bytes));

pub const FOR_IMPORT: Call<String, (Bytes, manager::BlueprintDetails)> =
    Call::reads("blueprints.for-import", Operator, |caller, id| {
        caller.blueprints().for_import(&id).map(|(archive, details)| (Bytes(archive), details))
    });

pub const FETCH_IMPORT: Call<String, Bytes> =
    Call::reads("blueprints.fetch-import", Operator, |caller, url| {
        caller.blueprints().fetch_import_for_upload(&url).map(Bytes)
    });

pub const DELETE: Call<String, ()> =
    Call::changes("blueprints.delete", Operator, |caller, id| caller.blueprints().delete(&id));
