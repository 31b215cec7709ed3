//! The commit of a repository that a change is made from. These are stored as JSON: a field may be added, with a
//! default, but never renamed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::one_line;

/// Has whatever names this branch of this repository fetched at this commit instead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BranchCommit {
    pub repository: String,
    pub branch: String,
    /// Whether a source that names no branch means this one.
    pub is_default_branch: bool,
    pub commit: String,
}

/// Where a change has come from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provenance {
    pub commit: String,
    pub pull_request: Option<u64>,
    pub merged_by: Option<String>,
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "commit {}", self.commit)?;
        self.pull_request.iter().try_for_each(|number| write!(f, ", pull request #{number}"))?;
        self.merged_by.iter().try_for_each(|name| write!(f, ", merged by {}", one_line(name)))
    }
}
