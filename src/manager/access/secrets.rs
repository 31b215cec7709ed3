//! Secrets, which every deployment of a home can read with `get_secret`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::secrets::ImportedSecret;
use crate::manager::Secrets;
use crate::model::{Error, ErrorKind, Result, Value, check_id};
use crate::store::{Secret, StoredDeployment};

/// This is an edit to a secret. A field that is None stays as it was.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretChange {
    pub value: Option<Value>,
    pub hidden: Option<bool>,
    pub visibility: Option<String>,
}

impl Secrets<'_> {
    pub fn create(&self, key: &str, change: SecretChange, update_if_exists: bool) -> Result<Secret> {
        check_id("secret", key)?;
        self.plans().note_stale_readers(key)?;
        let old = self.store.secret(key)?;
        let action = if old.is_some() { "secret.update" } else { "secret.create" };
        let secret = change.applied_to(old.unwrap_or_else(|| Secret::new(key, &self.user)));
        if !self.audited(action, key).put_secret(&secret, update_if_exists)? {
            return Err(Error::new(format!("there is already a secret `{key}`"))
                .kind(ErrorKind::Conflict)
                .help("add `-u` to replace its value"));
        }
        Ok(secret)
    }

    /// Returns the keys that exist and were left as they are.
    pub fn import(&self, secrets: Vec<(String, SecretChange)>, replace: bool) -> Result<Vec<String>> {
        Error::all(secrets.iter().filter_map(|(key, _)| check_id("secret", key).err()))?;
        let mut kept = Vec::new();
        for (key, change) in secrets {
            if replace || self.store.secret(&key)?.is_none() {
                self.create(&key, change, replace)?;
            } else {
                kept.push(key);
            }
        }
        Ok(kept)
    }

    pub fn update(&self, key: &str, change: SecretChange) -> Result<Secret> {
        let secret = change.applied_to(self.get(key)?);
        self.plans().note_stale_readers(key)?;
        self.audited("secret.update", key).put_secret(&secret, true).map(|_| secret)
    }

    pub fn list(&self) -> Result<Vec<Secret>> {
        self.store.secrets()
    }

    pub fn get(&self, key: &str) -> Result<Secret> {
        self.store.secret(key)?.map_or_else(
            || {
                Err(Error::not_found(
                    "secret",
                    key,
                    &self.list()?.into_iter().map(|known| known.key).collect::<Vec<_>>(),
                ))
            },
            Ok,
        )
    }

    pub fn readers(&self, key: &str) -> Result<Vec<String>> {
        let reads = |stored: &StoredDeployment| {
            self.deployments()
                .load(stored)
                .is_ok_and(|own| own.topology.secrets_named().iter().any(|(named, _)| named == key))
        };
        Ok(self.deployments().list()?.into_iter().filter(reads).map(|stored| stored.id).collect())
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.audited("secret.delete", key).delete_secret(&self.get(key)?.key)
    }
}

impl SecretChange {
    /// Returns the imported secret's key, and the change to make to it.
    pub fn of_import(ImportedSecret { key, value, is_hidden_value, .. }: ImportedSecret) -> (String, Self) {
        (key, Self { value: Some(value.into()), hidden: is_hidden_value, visibility: None })
    }

    fn applied_to(self, secret: Secret) -> Secret {
        Secret {
            made_by: secret.made_by.filter(|_| self.value.is_none()),
            value: self.value.map_or(secret.value, Value::into_secret),
            hidden: self.hidden.unwrap_or(secret.hidden),
            visibility: self.visibility.unwrap_or(secret.visibility),
            updated_at: Timestamp::now(),
            ..secret
        }
    }
}
