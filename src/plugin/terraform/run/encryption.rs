//! State that OpenTofu encrypts. kedge never has the key: the engine encrypts and decrypts for it.
//!
//! The store holds the decrypted state, under kedge's own encryption. The engine is only ever given a
//! file in the form that its module asks for.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::Run;
use super::command::Command;
use super::workdir::{DECRYPTION_FILE, read_file, remove_file, write_file};
use crate::model::{BlobId, Context, Result};
use crate::plugin::fields;
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::state::{Form, StateFile};

impl Run<'_, '_> {
    /// In doubt it does, since the way of an encrypted state suits a plain one too.
    pub fn may_encrypt(&self) -> bool {
        self.engine.version.flavor == Flavor::OpenTofu
            && (fields::variable(&self.values.environment, "TF_ENCRYPTION").is_some()
                || self.declarations().is_none_or(|module| module.encrypts))
    }

    /// The state that the run starts from, as a file that the engine takes. None if the engine has to write that itself.
    pub(super) fn seed(&self) -> Result<Option<Vec<u8>>> {
        match &self.notes.encrypted_file {
            _ if self.recorder.encrypted().is_some() => Ok(Some(self.recorder.starting_state().into_owned())),
            Some(file) => self.host.read_blob(file).map(Some),
            None if self.may_encrypt() => Ok(None),
            None => Ok(Some(self.recorder.starting_state().into_owned())),
        }
    }

    /// Puts the state that the run starts from into `file`, where the initialised backend keeps it.
    pub(super) fn write_seed(&mut self, file: &Path) -> Result<()> {
        let content = match self.seed()? {
            Some(content) => write_file(file, &content).map(|()| content)?,
            None => {
                let state = self.recorder.starting_state().into_owned();
                remove_file(file)?;
                self.write_backend(&state, true)?;
                read_file(file)?.unwrap_or_default()
            }
        };
        if self.engine.version.flavor == Flavor::OpenTofu {
            let seed = StateFile::read(content)?.filter(|seed| seed.form == Form::Encrypted);
            self.recorder.encrypted_seed = seed.map(|seed| BlobId::of(&seed.content));
        }
        Ok(())
    }

    /// `state` in its plain form.
    pub fn decrypted(&mut self, state: StateFile) -> Result<StateFile> {
        if state.form != Form::Encrypted {
            return Ok(state);
        }
        self.decrypt(&state.content)
    }

    /// `state pull` is the one command that prints a decrypted state file, and it reads only a backend. So the
    /// engine is shown a `local` backend with this file, in a data folder that shares the module's providers.
    pub fn decrypt(&mut self, content: &[u8]) -> Result<StateFile> {
        let config = json!({"path": self.workdir.write("encrypted.tfstate", content)?.to_string_lossy()});
        let note = json!({"version": 3, "backend": {"type": "local", "config": config, "hash": 0}});
        let folder = tempfile::tempdir_in(self.workdir.run()).context(|| "cannot decrypt the state")?;
        write_file(&folder.path().join("terraform.tfstate"), note.to_string())?;
        for name in ["providers", "modules"] {
            symlink(self.module().join(".terraform").join(name), folder.path().join(name))
                .context(|| "cannot decrypt the state")?;
        }
        let override_file = self.module().join(DECRYPTION_FILE);
        write_file(&override_file, json!({"terraform": {"backend": {"local": config}}}).to_string())?;
        let pulled = self.document(Command::PullOtherState { data_folder: folder.path() });
        remove_file(&override_file)?;
        StateFile::read_whole(pulled.map_err(|error| error.within("cannot decrypt the state"))?)
    }
}
