//! Python plugins.

use super::{Table, rows};
use crate::api::plugins::Plugin;
use crate::api::{Row, ToRow};
use crate::client::Call;
use crate::manager::PackedPlugin;
use crate::model::Role::{Admin, Viewer};
use crate::model::{PluginImport, PluginTypes};

pub const ALL: Table = &[&UPLOAD, &LIST, &GET, &DELETE, &FOR_IMPORT];

pub const UPLOAD: Call<PackedPlugin, Row> = Call::changes("plugins.upload", Admin, |caller, packed| {
    Ok(Plugin::from(caller.plugins().upload(packed)?).to_row())
});

pub const LIST: Call<(), Vec<Row>> = Call::reads("plugins.list", Viewer, |caller, ()| {
    Ok(rows(caller.plugins().list()?.into_iter().map(Plugin::from)))
});

pub const GET: Call<String, Row> =
    Call::reads("plugins.get", Viewer, |caller, id| Ok(Plugin::from(caller.plugins().get(&id)?).to_row()));

/// Takes the id, and whether to delete it even if it is in use.
pub const DELETE: Call<(String, bool), ()> =
    Call::changes("plugins.delete", Admin, |caller, (id, force)| caller.plugins().delete(&id, force));

pub const FOR_IMPORT: Call<PluginImport, Option<PluginTypes>> =
    Call::reads("plugins.for-import", Viewer, |caller, import| caller.plugins().types_for(&import));
