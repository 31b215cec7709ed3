//! A handle that reaches only what some scopes allow, and the scopes that deployments are bound to.
//!
//! Such a handle leaves the rest out of every list, and refuses it by name. So no use case has to remember to.

use rusqlite::{Connection, params};

use super::columns::Json;
use super::{AuditEntry, Durability, Store, StoredBlueprint, execute};
use crate::model::{DeploymentKey, Error, ErrorKind, Result, Scope};

impl Store {
    /// Returns a handle that is limited by `scope` as well.
    #[must_use]
    pub fn within(&self, scope: Option<&Scope>) -> Self {
        Self { scopes: self.scopes.iter().chain(scope).cloned().collect(), ..self.clone() }
    }

    /// For a check whose answer must not depend on who asks.
    #[must_use]
    pub fn unscoped(&self) -> Self {
        Self { scopes: Vec::new(), ..self.clone() }
    }

    pub fn is_scoped(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub fn reaches(&self, deployment_id: &str) -> bool {
        self.scopes.iter().all(|scope| scope.has_deployment(deployment_id))
    }

    pub fn check_deployment(&self, id: &str) -> Result<()> {
        self.scopes.iter().try_for_each(|scope| scope.check_deployment(id))
    }

    pub fn check_secret(&self, key: &str) -> Result<()> {
        self.scopes.iter().try_for_each(|scope| scope.check_secret(key))
    }

    /// A group that is read in part would give a wrong value, so all its members must be in reach.
    pub fn group_members(&self, group_id: &str) -> Result<Vec<String>> {
        let all = self.unscoped().deployments()?.into_iter();
        let members = all.filter(|own| own.details.groups.iter().any(|id| id == group_id));
        let members: Vec<String> = members.map(|own| own.id).collect();
        if members.iter().all(|id| self.reaches(id)) {
            return Ok(members);
        }
        Err(Error::new(format!("the group `{group_id}` has a deployment that is outside the token's scope"))
            .kind(ErrorKind::Denied))
    }

    /// The ids, for a message. Those that are out of reach are not named.
    pub fn named(&self, deployment_ids: impl IntoIterator<Item = String>) -> Vec<String> {
        let (mut named, others): (Vec<_>, Vec<_>) =
            deployment_ids.into_iter().partition(|id| self.reaches(id));
        named.extend((!others.is_empty()).then(|| "a deployment outside your scope".to_owned()));
        named
    }

    /// The scope of the token whose code the deployment has run.
    pub fn binding(&self, deployment: DeploymentKey) -> Result<Option<Scope>> {
        let sql = "SELECT scope FROM bound_deployments WHERE deployment = ?1";
        self.row(sql, [deployment], |row| Ok(row.get::<_, Json<_>>(0)?.0))
    }

    pub fn bind_deployment(&self, deployment: DeploymentKey, scope: &Scope) -> Result<()> {
        self.write(Durability::Synced, |db| bind(db, deployment, scope))
    }

    /// Returns a condition on `column`, which holds the key of a deployment.
    pub(super) fn is_in_reach(&self, column: &str) -> Result<String> {
        if !self.is_scoped() {
            return Ok("1".to_owned());
        }
        let all: Vec<(i64, String)> =
            self.rows("SELECT key, id FROM deployments", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let keys = all.into_iter().filter(|(_, id)| self.reaches(id)).map(|(key, _)| key.to_string());
        Ok(format!("{column} IN ({})", keys.collect::<Vec<_>>().join(",")))
    }

    /// A blueprint is shared by all, unless it was made for another's deployment or uploaded by another team.
    pub fn reaches_blueprint(&self, StoredBlueprint { id, details, .. }: &StoredBlueprint) -> Result<bool> {
        let is_of_team = |uploader: &Scope| self.scopes.iter().all(|scope| scope.includes(uploader));
        if details.made_for.as_deref().is_none_or(|id| self.reaches(id))
            && details.scope.as_ref().is_none_or(is_of_team)
        {
            return Ok(true);
        }
        let sql = "SELECT id FROM deployments WHERE blueprint_id = ?1 AND deleted_at IS NULL";
        Ok(self.rows::<String>(sql, [id], |row| Ok(row.get(0)?))?.iter().any(|user| self.reaches(user)))
    }

    pub(super) fn reaches_entry(&self, AuditEntry { author, action, subject, .. }: &AuditEntry) -> bool {
        let name = subject.split(['/', ' ']).next().unwrap_or_default();
        self.scopes.iter().all(|scope| match action.split('.').next() {
            Some("secret") => scope.has_secret(name),
            Some("token" | "trigger" | "blueprint") => *author == scope.token_name,
            _ => scope.has_deployment(name),
        })
    }
}

pub(super) fn bind(db: &Connection, deployment: DeploymentKey, scope: &Scope) -> Result<()> {
    execute(db, "INSERT OR REPLACE INTO bound_deployments VALUES (?1, ?2)", params![deployment, Json(scope)])
        .map(drop)
}
