//! Drift reports, and what they add up to for each deployment.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::{Name, Time};
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, DriftReport, DriftStatus, InstanceState, NodeDrift, Result};

const SELECT: &str = "SELECT is_news, report FROM drift_reports WHERE deployment = ?1";
const SET_STANDING: &str = "INSERT OR REPLACE INTO drift_verdicts VALUES (?1, ?2)";

/// This is all that a drift check stores. It lands together, so that no change goes without its alert.
pub struct NewReport<'a, S> {
    pub deployment: DeploymentKey,
    pub report: &'a DriftReport,
    pub is_news: bool,
    pub summary: &'a S,
    /// Each pair is a webhook and the alert for it.
    pub alerts: &'a [(&'a str, &'a serde_json::Value)],
}

/// A verdict is what the latest drift results of a deployment's instances add up to.
pub struct DriftVerdict {
    /// Known drift counts before a check that fails.
    pub status: DriftStatus,
    /// The time of the oldest of those results.
    pub checked_at: Timestamp,
    /// Whether an instance has been applied since it was checked.
    pub is_outdated: bool,
    /// How many instances have failed their latest check.
    pub failed: usize,
    /// How many instances have had no check since they were installed, or only a partial one.
    pub unchecked: usize,
}

impl DriftVerdict {
    /// A deployment can be both drifted and failed.
    pub fn is(&self, status: DriftStatus) -> bool {
        self.status == status || (status == DriftStatus::Failed && self.failed > 0)
    }

    /// Whether every instance has been checked, and is clean.
    pub fn is_all_clear(&self) -> bool {
        self.status == DriftStatus::Clean && self.unchecked == 0
    }
}

impl Store {
    pub fn add_drift_report(&self, new: &NewReport<'_, impl Serialize>) -> Result<()> {
        let (report, summary) = (self.cipher.seal_json(new.report)?, self.cipher.seal_json(new.summary)?);
        let at = Time(new.report.checked_at);
        self.write(if new.is_news { Durability::Synced } else { Durability::Buffered }, |db| {
            let sql = "INSERT INTO drift_reports VALUES (NULL, ?1, ?2, ?3, ?4)";
            execute(db, sql, params![new.deployment, at, new.is_news, report])?;
            execute(db, SET_STANDING, params![new.deployment, summary])?;
            new.alerts.iter().try_for_each(|(webhook, body)| self.insert_alert(db, webhook, body))
        })
    }

    /// Returns the oldest reports first.
    pub fn drift_reports(&self, deployment: DeploymentKey) -> Result<Vec<DriftReport>> {
        let rows = self.rows(&format!("{SELECT} ORDER BY id"), [deployment], |row| self.read_report(row))?;
        rows.into_iter().map(|row| self.with_uninstall_marked(row)).collect()
    }

    /// The one that has `newer` reports after it.
    pub fn recent_drift_report(&self, deployment: DeploymentKey, newer: u32) -> Result<Option<DriftReport>> {
        let sql = format!("{SELECT} ORDER BY id DESC LIMIT 1 OFFSET ?2");
        let row = self.row(&sql, params![deployment, newer], |row| self.read_report(row))?;
        row.map(|row| self.with_uninstall_marked(row)).transpose()
    }

    pub fn drift_standing<S: DeserializeOwned>(&self, deployment: DeploymentKey) -> Result<Option<S>> {
        let sql = "SELECT standing FROM drift_verdicts WHERE deployment = ?1";
        self.row(sql, [deployment], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn set_drift_standing(&self, deployment: DeploymentKey, summary: &impl Serialize) -> Result<()> {
        let summary = self.cipher.seal_json(summary)?;
        self.write(Durability::Buffered, |db| {
            execute(db, SET_STANDING, params![deployment, summary]).map(drop)
        })
    }

    /// `summary` of the drift summary of each deployment that has one, and has an instance in none of the `absent` states.
    pub fn drift_standings<S: DeserializeOwned, T>(
        &self,
        absent: [InstanceState; 2],
        summary: impl Fn(S) -> T,
    ) -> Result<Vec<(DeploymentKey, T)>> {
        let sql = "SELECT deployment, standing FROM drift_verdicts v WHERE EXISTS
                   (SELECT 1 FROM instances WHERE deployment = v.deployment AND state NOT IN (?1, ?2))";
        self.rows(sql, absent.map(Name), |row| {
            Ok((row.get(0)?, summary(self.cipher.open_json(row.get(1)?)?)))
        })
    }

    /// When each instance that has a state was last applied.
    pub fn last_applies(&self, deployment: DeploymentKey) -> Result<Vec<(String, Timestamp)>> {
        let sql = "SELECT instance, max(applied) FROM states WHERE deployment = ?1 GROUP BY instance";
        self.rows(sql, [deployment], |row| Ok((row.get(0)?, row.get::<_, Time>(1)?.0)))
    }

    fn read_report(&self, row: &Row) -> Result<(bool, DriftReport)> {
        Ok((row.get(0)?, self.cipher.open_json(row.get(1)?)?))
    }

    /// Format 2 stored an uninstall as a check that had found nothing. Only its execution tells them apart.
    fn with_uninstall_marked(&self, (is_news, mut report): (bool, DriftReport)) -> Result<DriftReport> {
        let is_blank = |node: &NodeDrift| node.status() == DriftStatus::Clean && node.remediation.is_none();
        if let Some(id) =
            report.execution_id.as_ref().filter(|_| is_news && report.nodes.iter().all(is_blank))
        {
            report.is_uninstall |= self.execution(id)?.is_some_and(|execution| {
                !execution.is_check && !["check_drift", "remediate"].contains(&execution.workflow_id.as_str())
            });
        }
        Ok(report)
    }
}
