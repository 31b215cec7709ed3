//! The engine node's `plugins`: providers that the engine must take from kedge and not from a registry.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::Flavor;
use super::cli_config::{self, Setup};
use crate::model::{Context, Host, Map, Result};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;

/// A module that says `hashicorp/null` means the first host to Terraform and the second to OpenTofu.
const DEFAULT_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];
/// With no `provider_installation` of the user's, an engine looks here first, and only here for what it finds.
pub const IMPLIED_MIRROR: &str = "terraform.d/plugins";

pub struct Providers {
    /// A provider's folder in a mirror, and the folder that its files were unpacked to.
    unpacked: BTreeMap<String, PathBuf>,
}

pub fn read(install: &Fields) -> Result<BTreeMap<String, String>> {
    const EXAMPLE: &str =
        "each key is HOST/NAMESPACE/TYPE/VERSION/OS_ARCH, and its value the URL of the archive";
    let entries = install.map("plugins").map_err(|error| error.help(EXAMPLE))?;
    let plugins = install.section("plugins")?;
    let mut read = BTreeMap::new();
    for key in entries.names().filter(|key| plugins.is_known(key)) {
        let folder = key.trim_matches('/');
        let parts: Vec<&str> = folder.split('/').collect();
        match plugins.text(key)? {
            Some(url)
                if parts.len() == 5
                    && parts.iter().all(|part| !part.is_empty() && !part.starts_with('.')) =>
            {
                read.insert(folder.to_owned(), url);
            }
            _ => return Err(plugins.error(key, "does not describe a provider").help(EXAMPLE)),
        }
    }
    Ok(read)
}

impl Providers {
    pub fn obtain(plugins: &BTreeMap<String, String>, machine: &Machine, host: &dyn Host) -> Result<Self> {
        let mut unpacked = BTreeMap::new();
        for (folder, location) in plugins {
            let files = machine.tool(location, None, host)?;
            if let Some(rest) = DEFAULT_HOSTS.iter().find_map(|host| folder.strip_prefix(&format!("{host}/")))
            {
                for host in DEFAULT_HOSTS {
                    unpacked.entry(format!("{host}/{rest}")).or_insert_with(|| files.clone());
                }
            }
            unpacked.insert(folder.clone(), files);
        }
        Ok(Self { unpacked })
    }

    pub fn is_empty(&self) -> bool {
        self.unpacked.is_empty()
    }

    /// Lays the providers out as a mirror in `module`, and says how `init` is to be told of it.
    /// Other providers still come from wherever the user's own setup says.
    pub fn offer(&self, module: &Path, flavor: Flavor, environment: &Map) -> Result<Setup> {
        if self.unpacked.is_empty() {
            return Ok(Setup::AsItIs);
        }
        let mirror = module.join(IMPLIED_MIRROR);
        for (folder, files) in &self.unpacked {
            link_files(files, &mirror.join(folder))
                .context(|| format!("cannot install the provider {folder}"))?;
        }
        let address = |folder: &String| folder.split('/').take(3).collect::<Vec<_>>().join("/");
        let addresses: BTreeSet<String> = self.unpacked.keys().map(address).collect();
        cli_config::with_mirror(&mirror, &addresses, flavor, environment)
    }
}

/// Hard links, because an engine does not follow a symbolic link inside a mirror.
fn link_files(from: &Path, into: &Path) -> io::Result<()> {
    fs::create_dir_all(into)?;
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let link = into.join(entry.file_name());
        if entry.file_type().is_file() && !link.exists() && fs::hard_link(entry.path(), &link).is_err() {
            fs::copy(entry.path(), &link)?;
        }
    }
    Ok(())
}
