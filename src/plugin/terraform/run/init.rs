//! `init`, and putting the state where the engine will look for it.

use std::fs;

use serde::{Deserialize, Serialize};

use super::Run;
use super::command::Command;
use super::workdir::{LOCK_FILE, Manifest, OVERRIDE_FILE, PROVIDERS, write_file};
use crate::model::{BlobId, Error, ErrorKind, Result, counted};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::engine::{Flavor, Setup};
use crate::plugin::terraform::state::StatePlace;

const BACKEND_NOTE: &str = ".terraform/terraform.tfstate";

/// With the providers, which stay on disk, and the written files, this is all that an `init` leaves.
#[derive(Clone, Serialize, Deserialize)]
pub struct Initialised {
    /// A hash of what went into it.
    key: BlobId,
    /// May hold the backend's password.
    backend_note: Option<String>,
}

/// Whether the engine found something missing that `init` provides.
pub fn asks_for_init(error: &Error) -> bool {
    let said = error.to_string().to_lowercase();
    error.kind == ErrorKind::Repeatable
        && ["terraform init", "tofu init", "required plugins", "unavailable provider"]
            .iter()
            .any(|words| said.contains(words))
}

impl Run<'_, '_> {
    /// `is_unplaced` is for a state that was pushed before any apply, and may go to whatever backend there is.
    pub fn init(&mut self, is_unplaced: bool) -> Result<Initialised> {
        let module = self.module();
        // `init` installs the providers that the state names, too, so the state has to be there first.
        let early = self
            .place
            .file(&module)
            .filter(|_| matches!(self.place, StatePlace::Held(_)) && self.keeper.resources() > 0);
        if let Some(file) = &early {
            write_file(file, self.keeper.starting_state())?;
        }
        let mut initialised = self.init_without_state();
        if is_unplaced && initialised.as_ref().is_err_and(|error| error.to_string().contains("migrat")) {
            early.as_ref().map(fs::remove_file);
            initialised = self.init_without_state();
        }
        initialised.map_err(|error| match error.to_string() {
            said if early.is_some() && said.contains("migrat") => self.state_would_move("another backend"),
            said if said.contains("init -upgrade") => {
                error.help("to let providers change version, set `provider_upgrade: true` on the node")
            }
            _ => error,
        })?;

        early.map(fs::remove_file);
        self.place_state(is_unplaced)?;
        Ok(Initialised {
            key: self.init_key(),
            backend_note: fs::read_to_string(module.join(BACKEND_NOTE)).ok(),
        })
    }

    /// Puts back what an earlier `init` left, unless that will not do. Returns whether it has.
    pub fn reuse_init(&mut self, earlier: &Initialised) -> Result<bool> {
        let module = self.module();
        let lacks_providers = module.join(LOCK_FILE).exists() && !module.join(PROVIDERS).exists();
        if earlier.key != self.init_key() || lacks_providers || !self.engine.version.has_json_output() {
            return Ok(false);
        }
        self.lay_out()?;
        earlier.backend_note.iter().try_for_each(|note| write_file(&module.join(BACKEND_NOTE), note))?;
        self.place_state(false).map(|()| true)
    }

    fn init_key(&self) -> BlobId {
        let arguments =
            self.values.environment.iter().filter(|(name, _)| name.text.starts_with("TF_CLI_ARGS"));
        let arguments: Vec<String> = arguments.map(|(_, value)| as_text(value)).collect();
        let (backend, engine) = (self.values.backend_block(false), self.engine.version.to_string());
        BlobId::of(serde_json::json!([self.snapshot, backend, engine, arguments]).to_string().as_bytes())
    }

    fn place_state(&mut self, is_unplaced: bool) -> Result<()> {
        let module = self.module();
        let workspace = self.values.environment.get("TF_WORKSPACE").map(as_text);
        let place = StatePlace::after_init(&module, &self.workdir.run(), workspace.as_deref());
        if !is_unplaced && self.keeper.resources() > 0 && !place.is_same_state(&self.place) {
            return Err(self.state_would_move(&place.to_string()));
        }
        // A file of the user's is the truth, unless a kill has left it empty or cut short.
        if let Some(file) = place.file(&module)
            && (matches!(place, StatePlace::Held(_)) || self.keeper.can_stand_in_for(&file))
        {
            write_file(&file, self.keeper.starting_state())?;
        }
        self.place = place.clone();
        self.workdir.write_manifest(&Manifest {
            snapshot: self.snapshot.clone(),
            place,
            started_from: self.keeper.blob(),
            only_looks: self.notes.only_looks,
        })
    }

    fn lay_out(&self) -> Result<Setup> {
        let (module, flavor) = (self.module(), self.engine.version.flavor);
        if let Some(backend) = self.values.backend_block(flavor == Flavor::OpenTofu) {
            write_file(&module.join(OVERRIDE_FILE), backend.to_string())?;
        }
        fs::remove_file(module.join(BACKEND_NOTE)).ok();
        self.engine.providers.offer(&module, flavor, &self.values.environment)
    }

    /// Shows whether the backend's settings are usable, and touches no state.
    pub fn init_without_state(&mut self) -> Result<()> {
        let setup = self.lay_out()?;
        let (only_folder, config) = match &setup {
            Setup::AsItIs => (None, None),
            Setup::OnlyFolder(folder) => (Some(folder.as_path()), None),
            Setup::Config(text) => (None, Some(self.workdir.write("cli.tfrc", text)?)),
        };
        let init = Command::Init { upgrade: self.values.provider_upgrade, only_folder };
        self.execute(init, config).map(drop).map_err(|error| {
            let said = error.to_string().to_lowercase();
            let download_failed = DOWNLOAD_FAILURES.iter().any(|words| said.contains(words));
            if download_failed && error.kind == ErrorKind::Repeatable {
                error.kind(ErrorKind::Transient)
            } else {
                error
            }
        })
    }

    fn state_would_move(&self, to: &str) -> Error {
        let resources = counted(self.keeper.resources(), "resource");
        Error::new(format!(
            "this would change the backend: {resources} in {} would be left behind for {to}",
            self.place
        ))
        .help("keep the backend as it was, or reload with `-p destroy_previous=true`")
    }
}

/// What `init` says when a registry or a server lets it down, as opposed to a mistake in the module.
const DOWNLOAD_FAILURES: &[&str] = &[
    "could not connect",
    "connection reset",
    "connection refused",
    "timeout",
    "failed to download module",
    "bad response code: 5",
    "unexpected eof",
];
