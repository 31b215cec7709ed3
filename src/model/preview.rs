//! What an operation would do. A saved plan stores these as JSON: a field may be added, with a default,
//! but never renamed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{BlobId, Difference, Map};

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
    /// This is the diff of `documents`, once those have expired.
    pub expired_diff: Option<BlobId>,
    /// This is what users call the preview of a deferred operation.
    pub speculative: Option<SpeculativePlan>,
    /// This says why a deferred operation has no speculative plan.
    pub obstacle: Option<String>,
    /// Whether it is deferred because its data sources may see what other nodes change.
    pub reads_data_early: bool,
    /// Whether it was planned with what other nodes are expected to pass on, which has yet to come true.
    pub rests_on_others: bool,
    pub changed_reads: Vec<ChangedRead>,
    /// The executor takes this out, so no plan stores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<Foreseen>,
    /// This is the plan of a Component's deployment. The manager takes it out, and lists its nodes with the others.
    #[serde(skip)]
    pub child: Option<serde_json::Value>,
}

/// An engine's plan that was made with unknown values. It is never applied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpeculativePlan {
    pub counts: Counts,
    /// This is a list of `ResourceDiff`.
    pub diff: BlobId,
    /// The reasons why the apply may do more than this shows. A complete one has none.
    pub doubts: Vec<String>,
    /// The declared resources that the engine did not get to.
    pub missing: Vec<String>,
}

/// What a node will pass on once its plan is applied. Any part may be unknown, and so is what is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Foreseen {
    pub properties: Map,
    pub secrets: Map,
    /// Whether even the known parts may turn out otherwise.
    pub is_uncertain: bool,
}

/// A value that a node reads from another, and that the plan changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedRead {
    /// The variable that it goes into, as `NAME` or `NAME.KEY`, or another setting. None if that may be any variable.
    pub variable: Option<String>,
    /// Such as "the output `id` of `network`".
    pub what: String,
    pub is_known: bool,
}

/// What a plan does to a resource that does not outlast it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Destroyed,
    Replaced,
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
    /// The variables that can have caused a destroy or a replacement.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
}

impl ResourceDiff {
    pub fn loss(&self) -> Option<Loss> {
        let does = |action: &str| self.actions.iter().any(|own| own == action);
        let is_output = self.address.starts_with("output.");
        (does("delete") && !is_output).then(|| if does("create") { Loss::Replaced } else { Loss::Destroyed })
    }
}

impl Preview {
    pub fn deferred(reason: Option<String>) -> Self {
        Self { outcome: PlanOutcome::Deferred, reason, ..Self::default() }
    }

    pub fn without_speculation(obstacle: &str) -> Self {
        Self { obstacle: Some(obstacle.to_owned()), ..Self::deferred(None) }
    }

    /// Returns the blob with its list of `ResourceDiff`, whether that is of a saved plan or a speculative one.
    pub fn diff(&self) -> Option<&BlobId> {
        let saved = self.documents.as_ref().map(|documents| &documents.diff);
        saved.or(self.speculative.as_ref().map(|plan| &plan.diff)).or(self.expired_diff.as_ref())
    }

    pub fn diff_mut(&mut self) -> Option<&mut BlobId> {
        let saved = self.documents.as_mut().map(|documents| &mut documents.diff);
        saved.or(self.speculative.as_mut().map(|plan| &mut plan.diff)).or(self.expired_diff.as_mut())
    }

    /// Returns the changes in other nodes that can have caused this destroy or replacement.
    pub fn causes_of<'a>(&'a self, diff: &'a ResourceDiff) -> impl Iterator<Item = &'a ChangedRead> {
        self.changed_reads.iter().filter(|read| match &read.variable {
            Some(own) => diff
                .variables
                .iter()
                .any(|taken| own.split('.').zip(taken.split('.')).all(|(one, other)| one == other)),
            None => !diff.variables.is_empty(),
        })
    }
}

impl Counts {
    pub fn is_zero(&self) -> bool {
        self.add + self.change + self.destroy == 0 && self.rarer().next().is_none()
    }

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
