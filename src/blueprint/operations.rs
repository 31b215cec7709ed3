//! The operations of a node or a relationship, which most have in common with all others of their type.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::topology::Operation;

pub type ByName = IndexMap<String, Operation, RandomState>;

/// The operations of a node or a relationship, by full name: `INTERFACE.OPERATION`. One with no implementation is left
/// out.
///
/// Copies share their entries until one is changed.
#[derive(Clone, Debug, Default)]
pub struct Operations(Arc<ByName>);

impl From<ByName> for Operations {
    fn from(by_name: ByName) -> Self {
        Self(Arc::new(by_name))
    }
}

impl Deref for Operations {
    type Target = ByName;

    fn deref(&self) -> &ByName {
        &self.0
    }
}

impl DerefMut for Operations {
    fn deref_mut(&mut self) -> &mut ByName {
        Arc::make_mut(&mut self.0)
    }
}

impl<'a> IntoIterator for &'a Operations {
    type Item = (&'a String, &'a Operation);
    type IntoIter = indexmap::map::Iter<'a, String, Operation>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Serialize for Operations {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ByName::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Operations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        ByName::deserialize(deserializer).map(Self::from)
    }
}
