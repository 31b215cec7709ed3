//! Gives a Module the very source that the same node of another deployment runs.
//!
//! A `Promoted` is stored as JSON in a plan: a field may be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::desired::Source;
use super::origin::Origin;
use super::record::Record;
use super::{Module, Snapshot};
use crate::model::{BlobId, Context, Error, Result};
use crate::plugin::terraform::run::WrittenFiles;

#[derive(Serialize, Deserialize)]
struct Promoted {
    deployment_id: String,
    snapshot: Snapshot,
    origin: Option<Origin>,
    written: Option<WrittenFiles>,
    /// Whether a reload has chosen it, and not the blueprint.
    is_reloaded: bool,
}

/// The source of a Module's last apply, ready to be given to another deployment.
pub struct Promotion {
    /// This goes into `OperationOptions::promoted`.
    pub source: Json,
    pub commit: Option<String>,
    /// The blobs that `source` names.
    pub blobs: Vec<BlobId>,
}

/// None unless the Module's last apply has succeeded, and was of all of it.
pub fn promotion_of(record: Option<&Json>, deployment_id: &str) -> Result<Option<Promotion>> {
    let Record { applied, written, overrides, .. } = Record::read(record)?;
    let Some(applied) = applied.filter(|own| own.finished_by.is_some() && !own.is_partial) else {
        return Ok(None);
    };
    let (snapshot, origin) = (applied.snapshot, applied.origin);
    let files = snapshot.fetched_files.iter().map(|(_, blob)| blob);
    let blobs = files
        .chain([&snapshot.archive])
        .chain(&snapshot.surroundings)
        .chain(&snapshot.readable_part)
        .chain(&snapshot.added)
        .chain(written.iter().map(|own| &own.archive));
    let (blobs, commit) = (blobs.cloned().collect(), snapshot.commit.clone());
    let is_reloaded = overrides.source.is_some() || overrides.source_path.is_some();
    let source = serde_json::to_value(Promoted {
        deployment_id: deployment_id.to_owned(),
        snapshot,
        origin,
        written,
        is_reloaded,
    });
    Ok(Some(Promotion { source: source.context(|| "cannot store the source")?, commit, blobs }))
}

impl Module<'_> {
    /// `origin` is the Module's own, whose inputs may choose another folder, branch or variable file.
    pub(super) fn promoted_source(&mut self, origin: Origin, promoted: &Json) -> Result<Source> {
        let Promoted { deployment_id, snapshot: theirs, origin: their_origin, written, is_reloaded } =
            Promoted::deserialize(promoted).context(|| "cannot read the promoted source")?;
        let is_same_place = their_origin.as_ref().is_some_and(|theirs| theirs.is_same_place(&origin));
        let is_in_blueprint =
            |origin: &Origin| origin.location().as_str().is_some_and(crate::source::is_relative_path);
        let mut snapshot = match &theirs.commit {
            Some(commit) => (self.staged_source(origin.at_commit(commit)))
                .map_err(|error| error.within(format!("commit {commit}, which `{deployment_id}` runs")))?,
            None if is_same_place && !is_in_blueprint(&origin) => theirs.clone(),
            None => self.staged_source(origin.clone())?,
        };
        let are_in_blueprint = is_in_blueprint(&origin) && their_origin.as_ref().is_none_or(is_in_blueprint);
        let must_be_the_same = is_reloaded || (theirs.commit.is_none() && !are_in_blueprint);
        if must_be_the_same
            && (snapshot.archive != theirs.archive || (is_reloaded && snapshot.module != theirs.module))
        {
            let help = match is_reloaded {
                true => "a reload has chosen that one: put it into the blueprint, or reload both alike",
                false => {
                    "it is no git repository, so give the input that chooses it the same value, with `-i`"
                }
            };
            return Err(Error::new(format!(
                "its source has other files than the one that `{deployment_id}` runs"
            ))
            .help(help));
        }
        if their_origin.is_some_and(|theirs| theirs.files == origin.files) {
            snapshot.fetched_files = theirs.fetched_files;
        }
        let dependencies =
            written.filter(|_| snapshot.module == theirs.module).map(|own| own.taken_over_by(&snapshot));
        Ok(Source { origin, snapshot, was_fetched: false, dependencies })
    }
}
