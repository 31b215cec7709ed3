//! The engine's state: where it lives, how it is kept, and what it looks like as runtime properties.

mod backend;
mod inventory;
mod keeper;
mod properties;

pub use backend::StatePlace;
pub use inventory::{Create, Inventory, Progress, Untracked, address};
pub use keeper::Keeper;
pub use properties::{objects_in, publish_drifts, publish_state, publish_unfinished};
