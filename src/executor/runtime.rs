//! What runtime functions read. They are evaluated when a value is needed, and never frozen.

use super::Deployment;
use crate::blueprint::{InstanceRef, Runtime};
use crate::model::{Error, ErrorKind, Result, Value, counted};
use crate::store::Store;

pub struct StoredRuntime<'a> {
    pub store: &'a Store,
    pub deployment: &'a Deployment,
    /// The instance whose sequence is running: for a relationship, its source.
    pub source: Option<usize>,
    pub target: Option<usize>,
    /// Before a run, runtime properties are about to change, so they count as unknown.
    pub ahead_of_run: bool,
}

impl Runtime for StoredRuntime<'_> {
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        let position = match (reference, self.target) {
            ("SOURCE", Some(_)) => self.source,
            ("TARGET", Some(_)) => self.target,
            (node_id, _) => self.instance_of(node_id)?,
        };
        Ok(position.map(|position| self.deployment.reference(position)))
    }

    fn runtime_property(&self, instance_id: &str, name: &str) -> Result<Option<Value>> {
        if self.ahead_of_run {
            return Ok(Some(Value::unknown()));
        }
        self.store.runtime_property(self.deployment.key, instance_id, name)
    }

    fn instances(&self, _: &str) -> Result<Vec<InstanceRef>> {
        Ok(Vec::new())
    }

    fn capability(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn group_members(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn label(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn system(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn secret(&self, key: &str) -> Result<Value> {
        let secret = self.store.secret(key)?.ok_or_else(|| {
            Error::new(format!("there is no secret `{key}`"))
                .kind(ErrorKind::NotFound)
                .help(format!("create it: kedge secrets create {key} -f FILE"))
        })?;
        Ok(secret.value)
    }
}

impl StoredRuntime<'_> {
    /// The node's only instance, or else the only one that is at hand or linked to.
    fn instance_of(&self, node_id: &str) -> Result<Option<usize>> {
        let candidates = self.deployment.instances_of(node_id);
        if candidates.len() <= 1 {
            return Ok(candidates.first().copied());
        }
        if let Some(at_hand) =
            [self.source, self.target].into_iter().flatten().find(|own| candidates.contains(own))
        {
            return Ok(Some(at_hand));
        }
        let links = self.source.map_or(&[][..], |source| &self.deployment.instances[source].links);
        let is_linked = |candidate: &&usize| {
            links.iter().any(|link| link.target_id == self.deployment.instances[**candidate].id)
        };
        match candidates.iter().filter(is_linked).collect::<Vec<_>>()[..] {
            [linked] => Ok(Some(*linked)),
            _ => Err(Error::new(format!(
                "`{node_id}` has {}, and nothing says which is meant",
                counted(candidates.len(), "instance")
            ))
            .help("link to one of them with a relationship")),
        }
    }
}

/// For checking a blueprint: all that only a run can tell is unknown.
pub struct Unknowns;

impl Runtime for Unknowns {
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        Ok(Some(InstanceRef { id: reference.to_owned(), node_id: reference.to_owned(), index: 1 }))
    }

    fn runtime_property(&self, _: &str, _: &str) -> Result<Option<Value>> {
        Ok(Some(Value::unknown()))
    }

    fn instances(&self, _: &str) -> Result<Vec<InstanceRef>> {
        Ok(Vec::new())
    }

    fn capability(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn group_members(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn label(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn system(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn secret(&self, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }
}
