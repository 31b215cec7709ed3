//! Finds or fetches the engine, Terraform or OpenTofu, and the providers that go with it.

mod cli_config;
pub mod packages;
mod providers;
mod spec;
pub mod survey;
mod version;

use std::path::PathBuf;

pub use cli_config::{Setup, has_dev_overrides, plugin_cache_dir};
pub use providers::{IMPLIED_MIRROR, Providers};
pub use spec::{EngineSpec, Program};
pub use version::{Flavor, Version};

use crate::model::{Host, Level, Map, Purpose, Request, Result};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;

pub struct Engine {
    pub program: PathBuf,
    pub version: Version,
    pub providers: Providers,
}

impl Engine {
    /// Downloads only what the home does not have yet.
    pub fn obtain(spec: &EngineSpec, machine: &Machine, host: &dyn Host) -> Result<Self> {
        let program = spec.program.obtain(machine, host)?;
        let version = Version::of(&program, machine)?;
        let providers = Providers::obtain(&spec.plugins, machine, host)?;
        Ok(Self { program, version, providers })
    }

    pub fn publish(&self, published: &mut Map) {
        published.insert("executable_path", self.program.display().to_string());
        published.insert("terraform_version", self.version.to_value());
    }
}

/// The engine node's `create`, or with a `program` its part of `update_terraform_binary`.
pub fn install(
    program: Option<Program>,
    request: &Request,
    machine: &Machine,
    host: &dyn Host,
    published: &mut Map,
) -> Result<()> {
    let properties = super::properties(request)?;
    let fields = Fields::of(properties);
    if !fields.is_known("resource_config") || !fields.is_known("terraform_config") {
        return Ok(());
    }
    let spec = EngineSpec::read(properties)?;
    let engine =
        Engine::obtain(&EngineSpec { program: program.unwrap_or(spec.program), ..spec }, machine, host)?;
    if request.purpose == Purpose::Run {
        host.log(Level::Info, &format!("Using {} at {}", engine.version, engine.program.display()));
        engine.publish(published);
    }
    Ok(())
}
