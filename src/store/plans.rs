//! Saved plans. Their details are JSON: a field may be added, with a default, but never renamed.

use indexmap::IndexSet;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::columns::{Name, Time};
use super::{Durability, Store, Window, blobs, execute};
use crate::model::{
    BlobId, Counts, DeploymentKey, Difference, Error, InstanceState, Map, PlanDocuments, PlanOutcome,
    Preview, Result, SpeculativePlan,
};

const SELECT: &str = "SELECT p.id, p.deployment, d.id, status, execution, p.details, p.created_at
                      FROM plans p JOIN deployments d ON d.key = p.deployment";

/// This says whether a saved plan is undecided, decided, applied or out of date.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    Approved,
    Rejected,
    Applied,
    Stale,
    /// It is of an open pull request, and can only be read.
    Proposed,
}

/// This is a saved plan: a preview of a change, which can be approved and applied later.
pub struct StoredPlan {
    pub id: String,
    pub deployment: DeploymentKey,
    pub deployment_id: String,
    pub status: PlanStatus,
    /// The execution that has begun to apply it.
    pub execution_id: Option<String>,
    pub details: PlanDetails,
    pub created_at: Timestamp,
}

/// This is what a saved plan would change, what it was made from, and who has acted on it.
#[derive(Serialize, Deserialize)]
pub struct PlanDetails {
    pub workflow_id: String,
    pub blueprint_id: String,
    pub inputs: Vec<Difference>,
    /// The guards come first.
    #[serde(default)]
    pub settings: Vec<ChangedSetting>,
    pub notes: Vec<String>,
    /// The nodes are in the order that they run.
    pub nodes: Vec<PlannedNode>,
    pub basis: PlanFingerprints,
    /// The plan that deferred these nodes.
    pub follows: Option<String>,
    /// The latest plan that has what this one has left undone.
    #[serde(default)]
    pub followed_by: Option<String>,
    #[serde(default)]
    pub planned_by: Option<String>,
    pub created_by: String,
    /// These users have made or applied the plan with `allow_protected`.
    #[serde(default)]
    pub allow_protected_by: Vec<String>,
    /// The latest execution that has set out to apply it. One that is refused in its preparations leaves it open.
    #[serde(default)]
    pub tried_by: Option<String>,
    /// The first approval.
    pub approved: Option<Decision>,
    #[serde(default)]
    pub later_approvals: Vec<Decision>,
    pub rejected: Option<Decision>,
    pub stale_because: Vec<String>,
}

/// This is a setting of a node or a deployment to which a plan gives another value.
#[derive(Serialize, Deserialize)]
pub struct ChangedSetting {
    /// This is None for a setting of the deployment itself.
    pub node_id: Option<String>,
    pub kind: SettingKind,
    pub difference: Difference,
}

/// This says what a changed setting affects.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingKind {
    /// It stops runs, or decides what is looked at.
    Guard,
    /// The engine's plan shows what comes of it.
    Variable,
    Other,
}

/// This is what a plan would do to one node instance.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedNode {
    pub node_id: String,
    pub instance_id: String,
    /// Where it is being installed or uninstalled: the state that it ends in.
    pub becomes: Option<InstanceState>,
    pub tasks: Vec<PlannedTask>,
    /// For a node of a Component's deployment: the keys of the tasks that lead to it, outermost first. Its ids then
    /// start with those of the Component, and a slash.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
}

/// This is one operation that a plan would run, with its preview if it has one.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedTask {
    pub key: String,
    pub operation: String,
    /// This is None for an operation that is only listed.
    pub preview: Option<Preview>,
}

/// A decision records who approved or rejected a plan, and when.
#[derive(Clone, Serialize, Deserialize)]
pub struct Decision {
    pub by: String,
    pub at: Timestamp,
    pub comment: Option<String>,
}

/// These record what a plan was made from, so that kedge can tell when it is stale.
#[derive(Serialize, Deserialize)]
pub struct PlanFingerprints {
    /// A value may be made from one with `get_label`.
    #[serde(default)]
    pub labels: Option<std::collections::BTreeSet<(String, String)>>,
    pub blueprint_id: String,
    pub archive: BlobId,
    pub inputs: Map,
    pub instances: Vec<InstanceFingerprints>,
    /// Each read comes with a hash of its value.
    pub reads: Vec<(Read, BlobId)>,
}

/// These record one instance as it was when a plan was made.
#[derive(Serialize, Deserialize)]
pub struct InstanceFingerprints {
    pub id: String,
    pub node_id: String,
    pub state: InstanceState,
    pub engine_state: Option<BlobId>,
    pub source: BlobId,
    pub overrides: BlobId,
    /// For a Component or a SharedResource, this is a hash of the same about its deployment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub child: Option<BlobId>,
}

/// This names a value that a plan has read from outside its deployment.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Read {
    Secret(String),
    /// The fields are a deployment and the capability's name.
    Capability(String, String),
}

impl PlanStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
            Self::Applied => "applied",
            Self::Stale => "stale",
            Self::Proposed => "proposed",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

impl PlannedNode {
    pub fn previews(&self) -> impl Iterator<Item = &Preview> {
        self.tasks.iter().filter_map(|task| task.preview.as_ref())
    }

    pub fn outcome(&self) -> PlanOutcome {
        let of_task = |task: &PlannedTask| {
            task.preview.as_ref().map_or(PlanOutcome::Changes, |preview| preview.outcome)
        };
        self.tasks
            .iter()
            .map(of_task)
            .chain(self.becomes.map(|_| PlanOutcome::Changes))
            .max()
            .unwrap_or_default()
    }

    pub fn counts(&self) -> Counts {
        self.previews().map(|preview| preview.counts).sum()
    }

    /// Returns the preview of a deferred node, if one could be made.
    pub fn speculative(&self) -> Option<&SpeculativePlan> {
        self.previews().find_map(|preview| preview.speculative.as_ref())
    }

    /// Also counts what its preview shows.
    pub fn expected_counts(&self) -> Counts {
        self.speculative().map(|plan| plan.counts).into_iter().chain([self.counts()]).sum()
    }
}

impl PlanDetails {
    /// Returns the nodes that the plan changes. A deferred one counts only if nothing was left for a follow-up.
    pub fn changed_nodes(&self) -> IndexSet<&String> {
        let is_changed = |node: &&PlannedNode| match node.outcome() {
            PlanOutcome::Deferred => self.followed_by.is_none() && !node.expected_counts().is_zero(),
            outcome => outcome == PlanOutcome::Changes,
        };
        self.nodes.iter().filter(is_changed).map(|node| &node.node_id).collect()
    }

    /// A variable that has no effect is no change, just as in the engine's plan.
    pub fn has_changes(&self) -> bool {
        self.changes_nodes() || self.settings.iter().any(|setting| setting.kind != SettingKind::Variable)
    }

    /// A plan with no changes may still store an input, a variable or a blueprint.
    pub fn is_empty(&self) -> bool {
        !self.changes_nodes()
            && self.settings.is_empty()
            && self.inputs.is_empty()
            && self.blueprint_id == self.basis.blueprint_id
    }

    pub fn changes_nodes(&self) -> bool {
        self.nodes.iter().any(|node| node.outcome() != PlanOutcome::NoChanges)
    }

    pub fn approvals(&self) -> impl Iterator<Item = &Decision> {
        self.approved.iter().chain(&self.later_approvals)
    }

    /// The protected resources that it destroys, replaces or forgets.
    pub fn protected(&self) -> Vec<String> {
        self.nodes
            .iter()
            .flat_map(PlannedNode::previews)
            .flat_map(|preview| preview.protected.clone())
            .collect()
    }
}

impl Store {
    /// `spec` says how to build the plan's tasks again.
    pub fn add_plan(&self, plan: &StoredPlan, spec: &impl Serialize) -> Result<()> {
        let (details, spec) = (self.cipher.seal_json(&plan.details)?, self.cipher.seal_json(spec)?);
        let values =
            params![plan.id, plan.deployment, Name(plan.status), details, spec, Time(plan.created_at)];
        let sql = "INSERT INTO plans VALUES (?1, ?2, ?3, NULL, ?4, ?5, ?6)";
        self.write(Durability::Synced, |db| execute(db, sql, values).map(drop))
    }

    /// The engine's documents go with it, since those are large.
    pub fn delete_plan(&self, id: &str) -> Result<()> {
        let Some(plan) = self.saved_plan(id)? else { return Ok(()) };
        let documents =
            plan.details.nodes.iter().flat_map(PlannedNode::previews).flat_map(|own| &own.documents);
        self.write(Durability::Buffered, |db| {
            execute(db, "DELETE FROM plans WHERE id = ?1", [id])?;
            documents.into_iter().try_for_each(|own| delete_documents(db, plan.deployment, own))
        })
    }

    pub fn count_plans(&self, status: PlanStatus) -> Result<u32> {
        let sql =
            format!("SELECT count(*) FROM plans WHERE status = ?1 AND {}", self.is_in_reach("deployment")?);
        Ok(self.row(&sql, [Name(status)], |row| Ok(row.get(0)?))?.unwrap_or(0))
    }

    /// Reads it and stores what `amend` makes of it in one transaction, so that nobody's decision is lost.
    pub fn amend_plan(
        &self,
        id: &str,
        amend: impl FnOnce(&mut StoredPlan) -> Result<()>,
    ) -> Result<StoredPlan> {
        self.write(Durability::Synced, |db| {
            let mut select = db.prepare_cached(&format!("{SELECT} WHERE p.id = ?1"))?;
            let plan = select.query_and_then([id], |row| self.read_plan(row))?.next();
            let mut plan = plan.ok_or_else(|| Error::new(format!("plan {id} has just been deleted")))??;
            let content = |plan: &StoredPlan| {
                serde_json::to_vec(&(plan.status, &plan.execution_id, &plan.details)).ok()
            };
            let before = content(&plan);
            amend(&mut plan)?;
            // What changes nothing must leave no entry in the audit trail.
            if content(&plan) == before {
                return Ok(plan);
            }
            let sql = "UPDATE plans SET status = ?2, execution = ?3, details = ?4 WHERE id = ?1";
            let details = self.cipher.seal_json(&plan.details)?;
            execute(db, sql, params![id, Name(plan.status), plan.execution_id, details])?;
            Ok(plan)
        })
    }

    pub fn plan_applied_by(&self, execution_id: &str) -> Result<Option<StoredPlan>> {
        self.row(&format!("{SELECT} WHERE p.execution = ?1"), [execution_id], |row| self.read_plan(row))
    }

    pub fn saved_plan(&self, id: &str) -> Result<Option<StoredPlan>> {
        let found = self.row(&format!("{SELECT} WHERE p.id = ?1"), [id], |row| self.read_plan(row))?;
        Ok(found.filter(|plan| self.reaches(&plan.deployment_id)))
    }

    pub fn saved_plans(&self, deployment: Option<DeploymentKey>) -> Result<Vec<StoredPlan>> {
        let reach = self.is_in_reach("d.key")?;
        let sql = format!("{SELECT} WHERE (?1 IS NULL OR p.deployment = ?1) AND {reach} ORDER BY p.rowid");
        self.rows(&sql, [deployment], |row| self.read_plan(row))
    }

    /// Returns the newest plans first.
    pub fn recent_plans(&self, deployment: Option<DeploymentKey>, window: Window) -> Result<Vec<StoredPlan>> {
        let reach = self.is_in_reach("d.key")?;
        let sql = format!(
            "{SELECT} WHERE (?1 IS NULL OR p.deployment = ?1) AND {reach} ORDER BY p.rowid DESC LIMIT ?2 OFFSET ?3"
        );
        self.rows(&sql, params![deployment, window.limits()[0], window.limits()[1]], |row| {
            self.read_plan(row)
        })
    }

    /// Returns the plans that are stored as pending or approved, newest first.
    pub fn open_plans(&self, deployment: Option<DeploymentKey>) -> Result<Vec<StoredPlan>> {
        let which = if deployment.is_some() { "p.deployment = ?1" } else { "?1 IS NULL" };
        let reach = self.is_in_reach("d.key")?;
        let sql = format!("{SELECT} WHERE {which} AND {reach} AND status IN (?2, ?3) ORDER BY p.rowid DESC");
        let values = params![deployment, Name(PlanStatus::Pending), Name(PlanStatus::Approved)];
        self.rows(&sql, values, |row| self.read_plan(row))
    }

    pub fn plan_recipe<R: DeserializeOwned>(&self, id: &str) -> Result<R> {
        let spec = self
            .row("SELECT recipe FROM plans WHERE id = ?1", [id], |row| self.cipher.open_json(row.get(0)?));
        spec?.ok_or_else(|| Error::new(format!("plan {id} has just been deleted")))
    }

    /// Deletes the engine's documents, which are large. Who approved what stays on record.
    pub fn expire_plans_older_than(&self, moment: Timestamp) -> Result<()> {
        let sql = format!("{SELECT} WHERE p.created_at < ?1 AND length(recipe) > 0");
        for mut plan in self.rows(&sql, [Time(moment)], |row| self.read_plan(row))? {
            let tasks = plan.details.nodes.iter_mut().flat_map(|node| &mut node.tasks);
            let previews = tasks.filter_map(|task| task.preview.as_mut());
            let expire = |preview: &mut Preview| {
                let documents = preview.saved.take().and(preview.documents.take())?;
                preview.expired_diff = Some(documents.diff.clone());
                Some(documents)
            };
            let documents: Vec<_> = previews.filter_map(expire).collect();
            let was = plan.status;
            if was.is_open() {
                (plan.status, plan.details.stale_because) =
                    (PlanStatus::Stale, vec!["it has expired".to_owned()]);
            }
            let details = self.cipher.seal_json(&plan.details)?;
            self.write(Durability::Buffered, |db| {
                let sql = "UPDATE plans SET status = ?2, details = ?3, recipe = x''
                           WHERE id = ?1 AND status = ?4 AND execution IS ?5";
                // One that has been decided on or applied meanwhile expires the next time.
                if execute(
                    db,
                    sql,
                    params![plan.id, Name(plan.status), details, Name(was), plan.execution_id],
                )? == 0
                {
                    return Ok(());
                }
                documents.iter().try_for_each(|own| delete_documents(db, plan.deployment, own))
            })?;
        }
        Ok(())
    }

    fn read_plan(&self, row: &Row) -> Result<StoredPlan> {
        Ok(StoredPlan {
            id: row.get(0)?,
            deployment: row.get(1)?,
            deployment_id: row.get(2)?,
            status: row.get::<_, Name<_>>(3)?.0,
            execution_id: row.get(4)?,
            details: self.cipher.open_json(row.get(5)?)?,
            created_at: row.get::<_, Time>(6)?.0,
        })
    }
}

fn delete_documents(db: &Connection, deployment: DeploymentKey, documents: &PlanDocuments) -> Result<()> {
    [&documents.file, &documents.json].into_iter().try_for_each(|blob| {
        execute(
            db,
            "DELETE FROM deployment_blobs WHERE deployment = ?1 AND blob = ?2",
            params![deployment, blob],
        )?;
        blobs::delete_if_unused(db, blob)
    })
}
