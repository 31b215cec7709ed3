//! What an instance has made, or is about to. It is stored encrypted, as JSON: a field may be added,
//! with a default, but never renamed.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::model::{BlobId, Checkpoint, Context, Host, Request, Result};

/// Other plugins read the same record, and pass over a key that is not theirs.
const KEY: &str = "generated";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Generated {
    /// The password, or the private and the public key. Empty if they were found in secrets.
    pub values: Vec<String>,
    /// Each with the hash of what it was given.
    pub secrets: IndexMap<String, BlobId>,
    pub files: IndexMap<PathBuf, BlobId>,
}

pub struct KeyRecord<'a> {
    pub generated: Generated,
    pub host: &'a dyn Host,
    record: serde_json::Map<String, Json>,
}

impl<'a> KeyRecord<'a> {
    pub fn open(request: &Request, host: &'a dyn Host) -> Result<Self> {
        let record = request.record.as_ref().and_then(Json::as_object).cloned().unwrap_or_default();
        let generated = record.get(KEY).map(Generated::deserialize).transpose();
        let generated =
            generated.context(|| "cannot read what is stored about the instance")?.unwrap_or_default();
        Ok(Self { generated, host, record })
    }

    pub fn save(&mut self) -> Result<()> {
        let generated =
            serde_json::to_value(&self.generated).context(|| "cannot store what was generated")?;
        self.record.insert(KEY.to_owned(), generated);
        self.host.checkpoint(Checkpoint::Record(&self.record.clone().into()))
    }

    pub fn clear(&mut self) -> Result<()> {
        self.generated = Generated::default();
        self.save()
    }
}
