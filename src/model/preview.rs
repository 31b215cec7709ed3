//! What an operation would do. A saved plan stores these as JSON: a field may be added, with a default,
//! but never renamed.

use serde::{Deserialize, Serialize};

use super::{BlobId, Difference};

/// Whether a planned operation would change anything. The variants are in rising order of doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanOutcome {
    #[default]
    NoChanges,
    Changes,
    /// It cannot be planned until something else has been applied.
    Deferred,
}

/// What one operation would do, as found by planning it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preview {
    #[serde(rename = "prospect")]
    pub outcome: PlanOutcome,
    /// This says why the operation is deferred.
    pub reason: Option<String>,
    pub counts: Counts,
    /// The protected resources that it would destroy or replace.
    pub protected: Vec<String>,
    pub upgrades: Vec<Upgrade>,
    /// The module's variables whose values the engine's plan shows in clear.
    pub plain_variables: Vec<String>,
    pub documents: Option<PlanDocuments>,
    /// This comes back in `OperationOptions::saved` when the plan is applied. Only the plugin reads it.
    pub saved: Option<serde_json::Value>,
}

/// The number of resources that a plan affects in each way. A replacement counts as one to add and one to destroy.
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

/// The stored forms of one engine plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanDocuments {
    /// This is the engine's own plan file.
    pub file: BlobId,
    /// This is the plan's JSON form, as a stored `Value`.
    pub json: BlobId,
    /// This is a list of `ResourceDiff`.
    pub diff: BlobId,
}

/// What a plan would do to a resource, an action or an output. An output's address is `output.NAME`.
#[derive(Default, Serialize, Deserialize)]
pub struct ResourceDiff {
    pub address: String,
    pub actions: Vec<String>,
    /// This is the engine's own word for why the change is needed.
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
