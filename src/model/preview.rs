//! What an operation would do. A saved plan stores these as JSON: a field may be added, with a default,
//! but never renamed.

use serde::{Deserialize, Serialize};

use super::{BlobId, Difference};

/// In rising order of doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanOutcome {
    #[default]
    NoChanges,
    Changes,
    /// It cannot be planned until something else has been applied.
    Deferred,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preview {
    #[serde(rename = "prospect")]
    pub outcome: PlanOutcome,
    /// Why it is deferred.
    pub reason: Option<String>,
    pub counts: Counts,
    /// The protected resources that it would destroy or replace.
    pub protected: Vec<String>,
    pub upgrades: Vec<Upgrade>,
    /// The module's variables whose values the engine's plan shows in clear.
    pub plain_variables: Vec<String>,
    pub documents: Option<PlanDocuments>,
    /// For `OperationOptions::saved`. Only the plugin reads it.
    pub saved: Option<serde_json::Value>,
}

/// A replacement is one to add and one to destroy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    pub r#move: usize,
    pub import: usize,
    /// The resources that leave the state and go on existing.
    pub forget: usize,
    /// The invocations of `action` blocks.
    pub invoke: usize,
}

/// A provider, or the engine, that the apply takes to another version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upgrade {
    pub name: String,
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanDocuments {
    /// The engine's own file.
    pub file: BlobId,
    /// Its JSON form, as a stored `Value`.
    pub json: BlobId,
    /// A list of `ResourceDiff`.
    pub diff: BlobId,
}

/// Of a resource, an action, or an output as `output.NAME`.
#[derive(Default, Serialize, Deserialize)]
pub struct ResourceDiff {
    pub address: String,
    pub actions: Vec<String>,
    /// The engine's word for why.
    pub reason: Option<String>,
    pub attributes: Vec<Difference>,
    /// The attributes that force a replacement.
    pub forcing: Vec<String>,
    /// The address that a move takes it from, or the resource that triggers an action.
    #[serde(default)]
    pub from: Option<String>,
}

impl Preview {
    pub fn deferred(reason: Option<String>) -> Self {
        Self { outcome: PlanOutcome::Deferred, reason, ..Self::default() }
    }
}

impl Counts {
    /// Such as "2 to move", for each count beyond the first three that is not zero.
    pub fn rarer(&self) -> impl Iterator<Item = String> {
        let all = [
            (self.r#move, "move"),
            (self.import, "import"),
            (self.forget, "forget"),
            (self.invoke, "invoke"),
        ];
        all.into_iter().filter(|(count, _)| *count > 0).map(|(count, verb)| format!("{count} to {verb}"))
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), |sum, next| Self {
            add: sum.add + next.add,
            change: sum.change + next.change,
            destroy: sum.destroy + next.destroy,
            r#move: sum.r#move + next.r#move,
            import: sum.import + next.import,
            forget: sum.forget + next.forget,
            invoke: sum.invoke + next.invoke,
        })
    }
}
