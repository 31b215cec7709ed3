//! Drift reports, and what they add up to for each deployment.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::{Name, Time};
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, DriftReport, DriftStatus, InstanceState, Result};

/// All that a check leaves behind. It lands together, so that no change goes without its alert.
pub struct NewReport<'a, S> {
    pub deployment: DeploymentKey,
    pub report: &'a DriftReport,
    pub is_news: bool,
    pub status: DriftStatus,
    pub standing: &'a S,
    /// Each with the webhook that it is for.
    pub alerts: &'a [(&'a str, &'a serde_json::Value)],
}

pub struct DriftVerdict {
    pub status: DriftStatus,
    pub checked_at: Timestamp,
    /// Whether there has been an apply since.
    pub is_outdated: bool,
}

impl Store {
    pub fn add_drift_report(&self, new: &NewReport<'_, impl Serialize>) -> Result<()> {
        let (report, standing) = (self.cipher.seal_json(new.report)?, self.cipher.seal_json(new.standing)?);
        let at = Time(new.report.checked_at);
        self.write(if new.is_news { Durability::Synced } else { Durability::Buffered }, |db| {
            let sql = "INSERT INTO drift_reports VALUES (NULL, ?1, ?2, ?3, ?4)";
            execute(db, sql, params![new.deployment, at, new.is_news, report])?;
            let sql = "INSERT OR REPLACE INTO drift_verdicts VALUES (?1, ?2, ?3, ?4)";
            execute(db, sql, params![new.deployment, Name(new.status), at, standing])?;
            new.alerts.iter().try_for_each(|(webhook, body)| self.insert_alert(db, webhook, body))
        })
    }

    pub fn drift_reports(&self, deployment: DeploymentKey) -> Result<Vec<DriftReport>> {
        let sql = "SELECT report FROM drift_reports WHERE deployment = ?1 ORDER BY id";
        self.rows(sql, [deployment], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn drift_standing<S: DeserializeOwned>(&self, deployment: DeploymentKey) -> Result<Option<S>> {
        let sql = "SELECT standing FROM drift_verdicts WHERE deployment = ?1";
        self.row(sql, [deployment], |row| self.cipher.open_json(row.get(0)?))
    }

    /// Of each deployment that has been checked, and has an instance in none of the `absent` states.
    pub fn drift_statuses(&self, absent: [InstanceState; 2]) -> Result<Vec<(DeploymentKey, DriftStatus)>> {
        let sql = "SELECT deployment, status FROM drift_verdicts v WHERE EXISTS
                   (SELECT 1 FROM instances WHERE deployment = v.deployment AND state NOT IN (?1, ?2))";
        self.rows(sql, absent.map(Name), |row| Ok((row.get(0)?, row.get::<_, Name<_>>(1)?.0)))
    }

    pub fn drift_verdict(&self, deployment: DeploymentKey) -> Result<Option<DriftVerdict>> {
        let sql = "SELECT status, checked_at,
                          EXISTS (SELECT 1 FROM states WHERE deployment = ?1 AND applied > checked_at)
                   FROM drift_verdicts WHERE deployment = ?1";
        self.row(sql, [deployment], |row| {
            Ok(DriftVerdict {
                status: row.get::<_, Name<_>>(0)?.0,
                checked_at: row.get::<_, Time>(1)?.0,
                is_outdated: row.get(2)?,
            })
        })
    }
}
