//! What a token may do.

use serde::{Deserialize, Serialize};

/// What the holder of a token is allowed to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Operator,
    Admin,
    /// Reaches only the operations that it is given.
    Worker,
}

impl Role {
    pub const NAMES: [&str; 4] = ["viewer", "operator", "admin", "worker"];

    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Whether it may do all that `other` may.
    pub fn covers(self, other: Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::Admin, Self::Operator) | (Self::Admin | Self::Operator, Self::Viewer)
            )
    }
}
