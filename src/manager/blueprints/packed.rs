//! A blueprint that a command has packed on its own machine, for a server.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use super::Upload;
use super::files::BlueprintFiles;
use crate::api::USUAL_VISIBILITY;
use crate::home::Home;
use crate::model::{Bytes, Result};

/// This is what an upload at the home would store: the same archive, and the imports from beyond the folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packed {
    pub(super) archive: Bytes,
    pub(super) main_file: String,
    pub(super) default_id: String,
    pub(super) fetched_imports: BTreeMap<String, String>,
    pub(super) folder: Option<String>,
}

impl Home {
    pub fn pack(&self, upload: Upload) -> Result<Upload> {
        let files = BlueprintFiles::open(self, &upload.location, upload.main_file.as_deref())?;
        // The location may be a URL with a password, and the server has no use for it.
        Ok(Upload { packed: files.into_upload()?.packed, location: String::new(), ..upload })
    }
}

impl BlueprintFiles<'_> {
    pub fn into_upload(self) -> Result<Upload> {
        let packed = Packed {
            archive: Bytes(self.pack(&self.load()?)?),
            fetched_imports: self.fetched_imports(),
            folder: self.own_folder(),
            main_file: self.main_file,
            default_id: self.default_id,
        };
        let (location, main_file, id, labels) = Default::default();
        Ok(Upload {
            location,
            main_file,
            id,
            labels,
            visibility: USUAL_VISIBILITY.to_owned(),
            packed: Some(packed),
        })
    }
}

/// Without the files, the server would read the upload's location from its own disk.
pub(super) fn required<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Packed>, D::Error> {
    Packed::deserialize(deserializer).map(Some)
}
