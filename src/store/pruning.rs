//! Deletes old reports, events and alerts.

use jiff::Timestamp;
use rusqlite::params;

use super::columns::Time;
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, Result};

const IS_SETTLED: &str =
    "ended_at IS NOT NULL AND id NOT IN (SELECT execution FROM tasks WHERE succeeded IS NULL)";

impl Store {
    /// Prunes the whole home. Each live deployment keeps its latest report, and its latest execution's events.
    pub fn prune_older_than(&self, moment: Timestamp) -> Result<()> {
        let old = format!(
            "SELECT id FROM executions e WHERE has_events AND ended_at < ?1 AND {IS_SETTLED}
             AND (rowid < (SELECT max(rowid) FROM executions WHERE deployment = e.deployment)
                  OR (SELECT deleted_at FROM deployments WHERE key = e.deployment) IS NOT NULL)"
        );
        let statements = [
            format!("DELETE FROM executions WHERE is_check AND id IN ({old})"),
            format!("DELETE FROM events WHERE execution IN ({old})"),
            format!("UPDATE executions SET has_events = FALSE WHERE id IN ({old})"),
            "DELETE FROM drift_reports AS r WHERE checked_at < ?1
             AND id < (SELECT max(id) FROM drift_reports WHERE deployment = r.deployment)"
                .to_owned(),
            "DELETE FROM alerts WHERE created_at < ?1".to_owned(),
        ];
        self.write(Durability::Buffered, |db| {
            statements.iter().try_for_each(|sql| execute(db, sql, [Time(moment)]).map(drop))
        })
    }

    /// Keeps the newest `count` checks, and of the older ones the reports that were news.
    pub fn prune_checks(&self, deployment: DeploymentKey, count: u32) -> Result<()> {
        let executions = format!(
            "DELETE FROM executions WHERE deployment = ?1 AND is_check AND {IS_SETTLED} AND rowid <=
             (SELECT rowid FROM executions WHERE deployment = ?1 AND is_check ORDER BY rowid DESC LIMIT 1 OFFSET ?2)"
        );
        let reports = "DELETE FROM drift_reports WHERE deployment = ?1 AND NOT is_news AND id <=
                       (SELECT id FROM drift_reports WHERE deployment = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        self.write(Durability::Buffered, |db| {
            [&executions, reports]
                .into_iter()
                .try_for_each(|sql| execute(db, sql, params![deployment, count]).map(drop))
        })
    }
}
