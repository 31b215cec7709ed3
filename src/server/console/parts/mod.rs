//! What several pages show.

pub mod fields;
pub mod forms;
pub mod frame;
pub mod heading;
pub mod icons;
pub mod paging;
pub mod panels;
pub mod refusal;
pub mod status;
pub mod text;
