//! The engine's state: where it lives, how it is kept, and what it looks like as runtime properties.

mod addressing;
mod backend;
mod baseline;
mod editing;
mod edits;
mod file;
mod inventory;
mod properties;
mod recorder;
mod target;

pub use backend::{BACKEND_NOTE, StatePlace};
pub use baseline::{Baseline, Recorded};
pub use editing::{Objects, Undoing};
pub use edits::{Address, Edit, EditLog, Mark, imported};
pub use file::{Form, Identity, Mode, StateFile, are_alike, is_encrypted_state, objection_to_state};
pub use inventory::{Create, Inventory, Progress, Untracked, address, with_deposed};
pub use properties::{
    Entry, by_name, mark_by_name, objects_in, outputs_in, publish_state, publish_unfinished, resources_in,
};
pub use recorder::StateRecorder;
pub use target::Target;
