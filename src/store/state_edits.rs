//! Stores the states that a move has edited all at once, and remembers what has gone from one Module to another.

use rusqlite::{Connection, params};

use super::columns::Time;
use super::{Durability, NewState, Store, execute};
use crate::model::{DeploymentKey, Error, Instance, Result, Secrets, StateVersion};
use crate::plugin::{EditedState, StateEditor, Transfer};

#[derive(Clone, Default)]
pub struct StateEdits {
    pub states: Vec<EditedState>,
    transfers: Vec<Transfer>,
}

impl StateEdits {
    pub fn of(mut editor: StateEditor) -> Result<Self> {
        Ok(Self { transfers: std::mem::take(&mut editor.transfers), states: editor.finish()? })
    }
}

impl Store {
    pub fn edit_states(
        &self,
        deployment: DeploymentKey,
        instances: &[Instance],
        execution_id: &str,
        edits: &StateEdits,
    ) -> Result<()> {
        let secrets = self.secrets_in(deployment, edits)?;
        self.write(Durability::Synced, |db| {
            self.insert_edits(db, deployment, instances, execution_id, edits, &secrets)
        })
    }

    /// Returns those since a revision was made, oldest first.
    pub fn transfers_since(&self, deployment: DeploymentKey, revision: u32) -> Result<Vec<Transfer>> {
        let sql = "SELECT content FROM transfers WHERE deployment = ?1 AND latest_revision >= ?2 ORDER BY id";
        let batches: Vec<Vec<Transfer>> =
            self.rows(sql, params![deployment, revision], |row| self.cipher.open_json(row.get(0)?))?;
        Ok(batches.concat())
    }

    /// What has gone into one of these states may now be in any of them.
    pub(super) fn secrets_in(&self, deployment: DeploymentKey, edits: &StateEdits) -> Result<Secrets> {
        let mut secrets = Secrets::default();
        for EditedState { instance_id, .. } in &edits.states {
            if let Some(latest) = self.latest_state(deployment, instance_id)? {
                secrets.add_all(self.state_secrets(deployment, instance_id, latest.version)?);
            }
        }
        Ok(secrets)
    }

    pub(super) fn insert_edits(
        &self,
        db: &Connection,
        deployment: DeploymentKey,
        instances: &[Instance],
        execution_id: &str,
        StateEdits { states, transfers }: &StateEdits,
        secrets: &Secrets,
    ) -> Result<()> {
        for EditedState { instance_id, content, lineage, serial, resources, record, .. } in states {
            let instance = instances.iter().find(|own| own.id == *instance_id).ok_or_else(Error::bug)?;
            let state =
                &StateVersion { content, lineage, serial: *serial, resources: *resources, interim: false };
            let new = NewState { deployment, instance, execution_id, state, secrets, replaces_latest: false };
            self.insert_state(db, &new, &self.seal_blob(content)?)?;
            execute(db, super::states::MARK_APPLIED, params![deployment, instance_id, Time::now()])?;
            let sql = "UPDATE instances SET record = ?3 WHERE deployment = ?1 AND id = ?2";
            execute(db, sql, params![deployment, instance_id, self.cipher.seal_json(record)?])?;
        }
        if !transfers.is_empty() {
            let sql = "INSERT INTO transfers SELECT NULL, ?1, coalesce(max(revision), 0), ?2 FROM revisions WHERE deployment = ?1";
            execute(db, sql, params![deployment, self.cipher.seal_json(transfers)?])?;
        }
        Ok(())
    }
}
