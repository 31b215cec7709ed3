//! `init`, and putting the state where the engine will look for it.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::command::Command;
use super::lock_file::installed_packages;
use super::workdir::{LOCK_FILE, Manifest, PROVIDERS, read_file, remove_file, write_file};
use super::{EngineCause, Journal, Run};
use crate::model::{BlobId, Checkpoint, Context, Error, ErrorKind, Map, Result, counted};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::engine::{Setup, packages};
use crate::plugin::terraform::module::HOSTED_BACKENDS;
use crate::plugin::terraform::state::{BACKEND_NOTE, Form, StatePlace};

/// With the providers, which stay on disk, and the written files, this is all that an `init` leaves.
#[derive(Clone, Serialize, Deserialize)]
pub struct Initialised {
    /// A hash of what went into it.
    key: BlobId,
    /// May hold the backend's password.
    pub backend_note: Option<String>,
}

impl Run<'_, '_> {
    /// Checks the backend's settings before `init`, which would have to reach a server to do so.
    pub fn check_backend(&self, saves_plans: bool) -> Result<()> {
        let unknown: Map =
            self.values.variables.clone().into_iter().filter(|(_, own)| !own.is_known()).collect();
        // The engine would take the variable's default, and open another state.
        if !unknown.is_empty() && self.references()?.takes_any("terraform", &unknown) {
            return Err(Error::new("its backend or its encryption is not known yet"));
        }
        let kind = self.backend_kind();
        if kind.is_none() && self.declarations().is_none() {
            return Ok(());
        }
        if kind.is_none() && (!self.values.backend_options.is_empty() || self.values.backend_config.is_some())
        {
            return Err(Error::new(
                "`backend` has settings, but no `name`, and the module has no backend block",
            )
            .help("name the backend, such as `s3`"));
        }
        self.values.check_suits_backend(kind.as_deref().unwrap_or("local"))?;
        if saves_plans { self.check_can_save_plans() } else { Ok(()) }
    }

    pub fn check_workspace_stays(&mut self, old: Option<&str>) -> Result<()> {
        let new = self.values.workspace();
        if self.recorder.resources() == 0 || new.as_deref() == old {
            return Ok(());
        }
        self.notes.would_move_state = true;
        let ([old, new], resources) = (
            [old, new.as_deref()].map(|name| name.unwrap_or("default")),
            counted(self.recorder.resources(), "resource"),
        );
        Err(Error::new(format!(
            "this would change the workspace: {resources} in `{old}` would be left behind for `{new}`"
        ))
        .help("keep the workspace as it was, or reinstall the node"))
    }

    pub fn is_hosted(&self) -> bool {
        self.check_can_save_plans().is_err()
    }

    pub(super) fn check_can_save_plans(&self) -> Result<()> {
        match self.backend_kind().filter(|kind| HOSTED_BACKENDS.contains(&kind.as_str())) {
            Some(kind) => Err(Error::new(format!("saved plans are not supported with the `{kind}` backend"))
                .help("plans, approval, drift checks, refreshes, `protect`, `targets` and OPA all need one; update with `--skip-drift-check`")),
            None => Ok(()),
        }
    }

    /// Refuses a state that another instance uses: each would destroy what the other has made.
    pub fn claim(&self) -> Result<()> {
        let identity = self.place.identity();
        self.host.checkpoint(Checkpoint::Claim(identity.as_ref())).map_err(|error| error.within(&self.place))
    }

    fn backend_kind(&self) -> Option<String> {
        self.values.backend_name.clone().or_else(|| self.declarations()?.backend)
    }

    /// A first `init` fails in a workspace that a remote backend does not have yet. Later commands make it.
    pub(super) fn inits_in_workspace(&self) -> bool {
        let is_there =
            self.recorder.resources() > 0 && self.place.is_remote_with(self.values.workspace().as_deref());
        is_there
            || self
                .backend_kind()
                .is_none_or(|kind| kind == "local" || HOSTED_BACKENDS.contains(&kind.as_str()))
    }

    /// `is_unplaced` is for a state that was pushed before any apply, and may go to whatever backend there is.
    pub fn init(&mut self, is_unplaced: bool) -> Result<Initialised> {
        let module = self.module();
        // `init` installs the providers that the state names, too, so the state has to be there first.
        let names_providers = matches!(self.place, StatePlace::Database(_)) && self.recorder.resources() > 0;
        let seed = if names_providers { self.seed()? } else { None };
        let early = self.place.file(&module).filter(|_| seed.is_some());
        let (setup, lock_file) = (self.lay_out()?, self.lock_file()?);
        // A first `init` of a `local` block would ask whether to move a workspace's state to where it is.
        if early.is_some()
            && self.values.workspace().is_some()
            && self.backend_kind().as_deref() == Some("local")
        {
            self.execute_init(&setup)?;
        }
        if let Some((file, seed)) = early.as_ref().zip(seed) {
            write_file(file, seed)?;
        }
        let mut initialised = self.execute_init(&setup);
        if is_unplaced && initialised.as_ref().is_err_and(|error| EngineCause::NeedsMigration.explains(error))
        {
            early.iter().try_for_each(|file| remove_file(file))?;
            initialised = self.init_without_state();
        }
        initialised.map_err(|error| match () {
            () if early.is_some() && EngineCause::NeedsMigration.explains(&error) => {
                self.state_would_move("another backend")
            }
            () if EngineCause::NeedsUpgrade.explains(&error) => {
                error.help("to let providers change version, set `provider_upgrade: true` on the node")
            }
            () => error,
        })?;

        early.iter().try_for_each(|file| remove_file(file))?;
        self.place_state(is_unplaced)?;
        // Only an initialised engine can encrypt the state, so its providers take a second `init`.
        if names_providers && early.is_none() && matches!(self.place, StatePlace::Database(_)) {
            self.put_lock_file_back(lock_file.as_deref())?;
            self.execute_init(&setup)?;
        }
        let note = read_file(&module.join(BACKEND_NOTE))?;
        Ok(Initialised {
            key: self.init_key(),
            backend_note: note.map(|note| String::from_utf8_lossy(&note).into_owned()),
        })
    }

    /// Puts back what an earlier `init` left, unless that will not do. Returns whether it has.
    pub fn reuse_init(&mut self, earlier: &Initialised) -> Result<bool> {
        let module = self.module();
        let lacks_providers = (module.join(LOCK_FILE).exists() && !module.join(PROVIDERS).exists())
            || installed_packages(&module)
                .is_some_and(|all| !all.iter().all(|own| packages::is_runnable(own)));
        if earlier.key != self.init_key() || lacks_providers || !self.engine.version.has_json_output() {
            return Ok(false);
        }
        match self.take_as_initialised(earlier.backend_note.clone()) {
            // A variable that goes into the backend has changed.
            Err(error) if EngineCause::NeedsInit.explains(&error) => Ok(false),
            taken => taken.map(|_| true),
        }
    }

    /// Skips `init` in a folder whose providers are already in place.
    pub(super) fn take_as_initialised(&mut self, backend_note: Option<String>) -> Result<Initialised> {
        self.lay_out()?;
        backend_note.iter().try_for_each(|note| write_file(&self.module().join(BACKEND_NOTE), note))?;
        self.place_state(false).map(|()| Initialised { key: self.init_key(), backend_note })
    }

    /// Whether the engine has failed for lack of something that `init` provides, before it changed anything.
    pub fn needs_init_after(&self, error: &Error) -> bool {
        EngineCause::NeedsInit.explains(error)
            && Journal::read(&self.workdir.changing_command().stdout()).is_ok_and(|journal| !journal.touched)
    }

    /// Replaces a borrowed lock file with the module's own, or removes it if the module had none.
    pub fn put_lock_file_back(&self, own: Option<&[u8]>) -> Result<()> {
        let path = self.module().join(LOCK_FILE);
        own.map_or_else(|| remove_file(&path), |content| write_file(&path, content))
    }

    pub fn lock_file(&self) -> Result<Option<Vec<u8>>> {
        read_file(&self.module().join(LOCK_FILE))
    }

    fn init_key(&self) -> BlobId {
        let arguments =
            self.values.environment.iter().filter(|(name, _)| name.text.starts_with("TF_CLI_ARGS"));
        let arguments: Vec<String> = arguments.map(|(_, value)| as_text(value)).collect();
        let (values, engine) = (&self.values, self.engine.version.to_string());
        let backend =
            (&values.backend_name, &values.backend_options, &values.backend_config, values.workspace());
        BlobId::of(
            serde_json::json!([self.snapshot, backend, values.options, engine, arguments])
                .to_string()
                .as_bytes(),
        )
    }

    fn place_state(&mut self, is_unplaced: bool) -> Result<()> {
        let module = self.module();
        let variable =
            |name: &str| self.values.environment.get(name).map(as_text).or_else(|| std::env::var(name).ok());
        let place = StatePlace::after_init(
            &module,
            &self.workdir.run(),
            self.values.workspace().as_deref(),
            variable,
        )?;
        if !is_unplaced && self.recorder.resources() > 0 {
            if !place.is_same_state(&self.place) {
                return Err(self.state_would_move(&place.to_string()));
            }
            // The same server may have a new name or login, and then it still has the state.
            if place.may_be_on_another_server_than(&self.place) {
                let there = self.read_backend()?.map(|state| state.content);
                if !self.recorder.is_carried_on_by(there.unwrap_or_default())? {
                    return Err(self.state_would_move("another server, which does not have that state"));
                }
            } else if place.cannot_be_compared_with(&self.place) && self.backend_has_nothing_of_ours()? {
                return Err(self.state_would_move(&format!("{place}, which does not have that state")));
            }
        }
        self.place = place.clone();
        self.recorder.set_skips_storage(self.values.skip_state_storage);
        if !self.notes.read_only {
            self.claim()?;
        }
        // A file of the user's is the truth, unless a kill has left it empty or cut short.
        if let Some(file) = place.file(&module)
            && !(self.notes.is_speculative && self.recorder.content().is_none())
            && (matches!(place, StatePlace::Database(_))
                || self.recorder.can_stand_in_for(&read_file(&file)?.unwrap_or_default()))
        {
            self.write_seed(&file)?;
        }
        self.workdir.write_manifest(&Manifest {
            snapshot: self.snapshot.clone(),
            place,
            started_from: self.recorder.keep_as_start()?,
            encrypted_seed: self.recorder.encrypted_seed.clone(),
            read_only: self.notes.read_only,
            state_links: self.state_link_files()?,
        })
    }

    fn backend_has_nothing_of_ours(&mut self) -> Result<bool> {
        let there = self.read_backend()?;
        let ours = self.recorder.identity().map(|ours| &ours.lineage);
        let is_related = ours.is_some() && there.as_ref().map(|there| &there.identity.lineage) == ours;
        Ok(!is_related && there.is_none_or(|there| there.form == Form::Plain { resources: 0 }))
    }

    fn lay_out(&self) -> Result<Setup> {
        let (module, flavor) = (self.module(), self.engine.version.flavor);
        self.write_configuration()?;
        remove_file(&module.join(BACKEND_NOTE))?;
        self.engine.providers.offer(&module, flavor, &self.values.environment)
    }

    /// Shows whether the backend's settings are usable, and touches no state.
    pub fn init_without_state(&mut self) -> Result<()> {
        self.lay_out().and_then(|setup| self.execute_init(&setup))
    }

    fn execute_init(&mut self, setup: &Setup) -> Result<()> {
        let (only_folder, config) = match setup {
            Setup::AsItIs => (None, None),
            Setup::OnlyFolder(folder) => (Some(folder.as_path()), None),
            Setup::Config(text) => (None, Some(self.workdir.write("cli.tfrc", text)?)),
        };
        let backend_configs = &self.backend_config_files()?;
        self.keep_only_locked_providers();
        let cache = self.lock_plugin_cache()?;
        let init = Command::Init { upgrade: self.values.provider_upgrade, only_folder, backend_configs };
        let (began, had_lock_file) = (SystemTime::now(), self.lock_file()?.is_some());
        self.execute(init, config).map(drop).map_err(|error| {
            if EngineCause::DownloadFailed.explains(&error) {
                error.kind(ErrorKind::Transient)
            } else {
                error
            }
        })?;
        if !had_lock_file {
            self.note_checksums(began);
        }
        let installed = installed_packages(&self.module()).unwrap_or_default();
        installed
            .iter()
            .try_for_each(|package| {
                packages::share(package, cache.as_ref().map(|cache| &*cache.folder), self.machine)
            })
            .context(|| "cannot keep a provider")
    }

    fn state_would_move(&mut self, to: &str) -> Error {
        self.notes.would_move_state = true;
        let resources = counted(self.recorder.resources(), "resource");
        Error::new(format!(
            "this would change the backend: {resources} in {} would be left behind for {to}",
            self.place
        ))
        .help("keep the backend as it was, run the `migrate_state` workflow, or reload with `-p destroy_previous=true`")
    }
}
