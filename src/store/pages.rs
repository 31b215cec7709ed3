//! Pages of the tables that grow long. Only the rows of a page are decrypted.

use rusqlite::params;
use serde_json::json;

use super::executions::SELECT;
use super::{Execution, Store};
use crate::model::{DeploymentKey, Event, ExecutionStatus, Result};

/// A window selects one page of a list, counted from its oldest or its newest end.
#[derive(Clone, Copy)]
pub struct Window {
    pub offset: usize,
    pub size: usize,
    pub newest_first: bool,
}

/// A page holds the items of a list that fall in one window.
pub struct Page<T> {
    pub items: Vec<T>,
    /// This counts the items on all pages.
    pub total: usize,
}

/// This selects executions. The items of each list are alternatives, and an empty list lets all through.
#[derive(Default)]
pub struct ExecutionFilter {
    pub deployments: Vec<DeploymentKey>,
    pub workflows: Vec<String>,
    pub statuses: Vec<ExecutionStatus>,
    pub with_system: bool,
}

impl Window {
    pub const ALL: Self = Self { offset: 0, size: usize::MAX, newest_first: false };

    pub const fn newest(offset: usize, size: usize) -> Self {
        Self { offset, size, newest_first: true }
    }

    /// What follows `ORDER BY COLUMN`, where the last two parameters are `limits`.
    fn clause(self) -> &'static str {
        if self.newest_first { "DESC LIMIT ? OFFSET ?" } else { "LIMIT ? OFFSET ?" }
    }

    pub(super) fn limits(self) -> [i64; 2] {
        [self.size, self.offset].map(|number| number.try_into().unwrap_or(i64::MAX))
    }
}

impl Store {
    /// Leaves out the executions of deleted deployments.
    pub fn page_of_executions(&self, filter: &ExecutionFilter, window: Window) -> Result<Page<Execution>> {
        // With `OR` in it, SQLite would use no index.
        let of_deployments = match filter.deployments.is_empty() {
            true => "+e.deployment NOT IN (SELECT key FROM deployments WHERE deleted_at IS NOT NULL)",
            false => "e.deployment IN (SELECT value FROM json_each(?1))",
        };
        let reach = self.is_in_reach("e.deployment")?;
        let matching = format!(
            "FROM executions e WHERE {of_deployments} AND {reach}
             AND (?2 = '[]' OR workflow_id IN (SELECT value FROM json_each(?2)))
             AND (?3 = '[]' OR status IN (SELECT value FROM json_each(?3))) AND (?4 OR NOT is_system)"
        );
        let [deployments, workflows, statuses] =
            [json!(filter.deployments), json!(filter.workflows), json!(filter.statuses)]
                .map(|list| list.to_string());
        let (clause, [size, offset]) = (window.clause(), window.limits());
        let sql = format!(
            "{SELECT} WHERE e.rowid IN (SELECT e.rowid {matching} ORDER BY e.rowid {clause}) ORDER BY e.rowid"
        );
        let values = params![deployments, workflows, statuses, filter.with_system, size, offset];
        let mut items = self.rows(&sql, values, |row| self.read_execution(row))?;
        if window.newest_first {
            items.reverse();
        }
        Ok(Page { items, total: self.count(&format!("SELECT count(*) {matching}"), &values[..4])? })
    }

    /// Events come in the order that they were stored in, so a later one never moves an earlier one.
    pub fn page_of_events(&self, execution_id: &str, window: Window) -> Result<Page<Event>> {
        let sql = format!("SELECT event FROM events WHERE execution = ?1 ORDER BY id {}", window.clause());
        let [size, offset] = window.limits();
        let sealed: Vec<Vec<u8>> =
            self.rows(&sql, params![execution_id, size, offset], |row| Ok(row.get(0)?))?;
        // Opened only now, so that a long log does not keep the connection from everyone else.
        let items = sealed.into_iter().map(|event| self.cipher.open_json(event)).collect::<Result<_>>()?;
        Ok(Page {
            items,
            total: self.count("SELECT count(*) FROM events WHERE execution = ?1", [execution_id])?,
        })
    }

    fn count(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.row(sql, params, |row| Ok(row.get::<_, u32>(0)?))?.unwrap_or(0) as usize)
    }
}
