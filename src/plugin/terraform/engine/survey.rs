//! What this machine offers a blueprint that brings no engine and no providers of its own.

use std::fs;
use std::path::PathBuf;

use hcl_edit::structure::Block;

use super::cli_config::{INSTALLATION, config_files, parse};
use super::spec::PROGRAMS;
use super::{Flavor, Version};
use crate::model::{Context, Map, Result, without_password};
use crate::plugin::Machine;
use crate::plugin::programs::on_path;

/// This is a place from which the user's CLI configuration has the engine install providers.
pub enum ProviderSource {
    Registries,
    Folder(PathBuf),
    Server(String),
    /// The engines read an older HCL than kedge does, so this file may still be right.
    NotUnderstood(PathBuf),
}

/// The version and path of each, the preferred one first.
pub fn engines_on_path(machine: &Machine) -> Result<Vec<String>> {
    let describe = |path: PathBuf| Ok(format!("{} at {}", Version::of(&path, machine)?, path.display()));
    PROGRAMS.into_iter().filter_map(on_path).map(describe).collect()
}

/// By the CLI configuration of the preferred engine.
pub fn provider_sources() -> Result<Vec<ProviderSource>> {
    let only_tofu = on_path("terraform").is_none() && on_path("tofu").is_some();
    let flavor = if only_tofu { Flavor::OpenTofu } else { Flavor::Terraform };
    let mut sources = Vec::new();
    for file in config_files(flavor, &Map::new()) {
        let text = fs::read_to_string(&file)
            .context(|| format!("cannot read the engine's configuration {}", file.display()))?;
        match parse(&text) {
            Some(config) => sources.extend(
                config.get_blocks(INSTALLATION).flat_map(|block| block.body.blocks()).filter_map(source_of),
            ),
            None => sources.push(ProviderSource::NotUnderstood(file)),
        }
    }
    Ok(if sources.is_empty() { vec![ProviderSource::Registries] } else { sources })
}

fn source_of(method: &Block) -> Option<ProviderSource> {
    let setting = |name: &str| method.body.get_attribute(name)?.value.as_str();
    match method.ident.as_str() {
        "direct" => Some(ProviderSource::Registries),
        "filesystem_mirror" => Some(ProviderSource::Folder(setting("path")?.into())),
        "network_mirror" => Some(ProviderSource::Server(without_password(setting("url")?).to_string())),
        "oci_mirror" => Some(ProviderSource::Server(setting("repository_template")?.to_owned())),
        _ => None,
    }
}
