//! Plans on a copy of a state, which leaves the real one alone wherever that is kept.

use std::path::Path;

use super::workdir::{OVERRIDE_FILE, remove_file};
use super::{Run, RunNotes};
use crate::model::{Error, Result};
use crate::plugin::terraform::module::Values;
use crate::plugin::terraform::state::{StatePlace, StateRecorder};

impl Run<'_, '_> {
    /// Runs `work` on `state`, with a `local` backend. The folder is of no use for the real state afterwards.
    pub fn on_copy<T>(&mut self, state: Vec<u8>, work: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let folder = self.values.workspace().map(|name| Path::new("terraform.tfstate.d").join(name));
        let file = folder.unwrap_or_default().join("terraform.tfstate");
        // `init` would ask whether to migrate a state file that it finds.
        remove_file(&self.module().join(&file))?;
        let mut run = Run {
            values: Values { provider_upgrade: false, ..self.values.clone().with_local_backend() },
            recorder: &mut StateRecorder::discarding(Some(state))?,
            place: StatePlace::Database(file),
            notes: RunNotes { read_only: true, ..RunNotes::default() },
            ..*self
        };
        run.init(true)?;
        if !matches!(run.place, StatePlace::Database(_)) {
            return Err(Error::new(
                "an override file of the module keeps kedge from planning on a copy of the state",
            )
            .help(format!("give it a name that sorts before `{OVERRIDE_FILE}`")));
        }
        work(&mut run)
    }
}
