//! Decides whether a command runs behind relays, and tells them which types it can need.

use std::fs;

use super::Run;
use super::command::{Command, PlanOptions};
use super::lock_file::installed_packages;
use super::workdir::{PROVIDERS, read_file};
use crate::model::{BlobId, Context, Result};
use crate::plugin::fields;
use crate::plugin::terraform::config::TypesInUse;
use crate::plugin::terraform::engine::{has_dev_overrides, packages};
use crate::plugin::terraform::relay::{self, Package, Relays};
use crate::plugin::terraform::state::StatePlace;

/// The schemas of a smaller provider take less time than asking a backend which of them are needed.
const LARGE_PROVIDER: u64 = 40 << 20;

impl Run<'_, '_> {
    /// None if the command is to run the plain way. This may itself run the engine, to read a backend.
    pub(super) fn relays_for(&mut self, command: Command<'_>) -> Option<Relays> {
        if !self.machine.relays_providers
            || !command.starts_providers()
            || !self.engine.version.has_json_output()
        {
            return None;
        }
        let package = |folder: std::path::PathBuf| {
            let checksum = packages::checksum(&folder, self.machine).ok()?;
            Some(Package {
                folder,
                cache: self.machine.tools().join("schemas").join(BlobId::of(checksum.as_bytes()).0),
            })
        };
        let packages: Vec<Package> =
            installed_packages(&self.module())?.into_iter().map(package).collect::<Option<_>>()?;
        // A hosted backend is sent the module's folder.
        if packages.is_empty() || (matches!(self.place, StatePlace::Remote(_)) && self.is_hosted()) {
            return None;
        }
        let flavor = self.engine.version.flavor;
        let of_module = TypesInUse::of_module(&self.module(), flavor).ok()?;
        let has_provisioner = of_module.possible.contains("provisioner");
        let are_only_children = !has_provisioner && !has_dev_overrides(flavor, &self.values.environment);
        let destroys = matches!(
            command,
            Command::Destroy | Command::Plan { options: PlanOptions { destroy: true, .. }, .. }
        );
        // Two aliases may have the same settings, and must still not share a process.
        let reuses_configured = destroys && !of_module.possible.contains("alias");
        let types = self.with_types_of_state(of_module, &packages);
        let types = types.inspect_err(|error| tracing::debug!(%error, "serving every schema")).ok().flatten();
        Some(Relays {
            packages,
            binaries: self.machine.tools().join("relays"),
            types,
            are_only_children,
            reuses_configured,
        })
    }

    /// Returns the variables to give the engine. The lock file must have no checksums by now, since a relay has
    /// another one than its provider.
    pub(super) fn put_in_place(&self, relays: &Relays) -> Result<Vec<(&'static str, &'static str)>> {
        let (providers, aside) = (self.module().join(PROVIDERS), self.workdir.relays());
        let variables = relays.variables(|name| fields::variable(&self.values.environment, name).is_some());
        let Err(error) = relays.put_in_place(&providers, &aside, &variables) else { return Ok(variables) };
        tracing::debug!(%error, "running without relays");
        relay::take_away(&providers, &aside).context(|| "cannot put the providers back").map(|()| Vec::new())
    }

    /// The engine needs the schema of every resource in the state, and only a backend itself knows what it holds now.
    fn with_types_of_state(
        &mut self,
        mut types: TypesInUse,
        packages: &[Package],
    ) -> Result<Option<TypesInUse>> {
        let is_large = |package: &Package| {
            let mut files = fs::read_dir(&package.folder).into_iter().flatten().flatten();
            files.any(|file| fs::metadata(file.path()).is_ok_and(|file| file.len() >= LARGE_PROVIDER))
        };
        types.add_state(self.recorder.content().unwrap_or_default());
        match self.place.file(&self.module()) {
            Some(file) if matches!(self.place, StatePlace::Database(_)) => {
                types.add_state(&read_file(&file)?.unwrap_or_default());
            }
            _ if self.may_wait_for_lock() => return Ok(None),
            None if !packages.iter().any(is_large) => return Ok(None),
            _ => self.read_backend()?.into_iter().for_each(|state| types.add_state(&state.content)),
        }
        Ok(Some(types))
    }

    /// Whoever holds the lock meanwhile may add resources of any type.
    fn may_wait_for_lock(&self) -> bool {
        const FLAG: &str = "lock-timeout";
        let variables = ["", "_plan", "_apply", "_destroy", "_refresh", "_import"].iter();
        let mut arguments = variables
            .filter_map(|end| fields::variable(&self.values.environment, &format!("TF_CLI_ARGS{end}")));
        arguments.any(|own| own.contains(FLAG))
            || self.values.options.flags.iter().any(|flag| flag.name == FLAG)
    }
}
