//! The engine's state: where it lives, how it is kept, and what it looks like as runtime properties.

mod backend;
mod keeper;
mod properties;

pub use backend::StatePlace;
pub use keeper::Keeper;
pub use properties::{publish_drifts, publish_state};
