//! Secrets.

use serde_json::Value as Json;

use super::{Table, rows};
use crate::api::secrets::{Secret, SecretValue};
use crate::api::{Row, ToRow, to_json};
use crate::client::Call;
use crate::manager::SecretChange;
use crate::model::Role::{Admin, Viewer};

pub const ALL: Table = &[&CREATE, &UPDATE, &GET, &LIST, &DELETE, &EXPORT, &IMPORT];

type Imported = Vec<(String, SecretChange)>;

/// Takes the key, the value, and whether one that exists is replaced.
pub const CREATE: Call<(String, SecretChange, bool), Row> =
    Call::changes("secrets.create", Admin, |caller, (key, change, replace)| {
        Ok(Secret::from(&caller.secrets().create(&key, change, replace)?).to_row())
    });

pub const UPDATE: Call<(String, SecretChange), Row> =
    Call::changes("secrets.update", Admin, |caller, (key, change)| {
        Ok(Secret::from(&caller.secrets().update(&key, change)?).to_row())
    });

pub const GET: Call<String, Row> = Call::reads("secrets.get", Admin, |caller, key| {
    Ok(SecretValue::new(&caller.secrets().get(&key)?, caller.reveal).to_row())
});

pub const LIST: Call<(), Vec<Row>> = Call::reads("secrets.list", Viewer, |caller, ()| {
    Ok(rows(caller.secrets().list()?.iter().map(Secret::from)))
});

/// Gives the deployments that read it.
pub const DELETE: Call<String, Vec<String>> = Call::changes("secrets.delete", Admin, |caller, key| {
    caller.secrets().delete(&key)?;
    caller.secrets().readers(&key)
});

pub const EXPORT: Call<(), Vec<Json>> = Call::reads("secrets.export", Admin, |caller, ()| {
    Ok(caller.secrets().list()?.iter().map(|secret| to_json(&SecretValue::exported(secret))).collect())
});

/// Takes whether those that exist are replaced, and gives the keys of those that were not.
pub const IMPORT: Call<(Imported, bool), Vec<String>> =
    Call::changes("secrets.import", Admin, |caller, (secrets, replace)| {
        caller.secrets().import(secrets, replace)
    });
