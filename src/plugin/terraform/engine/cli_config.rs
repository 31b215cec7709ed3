//! Adds a provider mirror to the user's own CLI configuration, and keeps the rest of it in force.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hcl_edit::Ident;
use hcl_edit::expr::{Array, Expression};
use hcl_edit::structure::{Attribute, Block, Body};

use super::Flavor;
use crate::model::Map;
use crate::plugin::fields;

pub(super) const INSTALLATION: &str = "provider_installation";

pub enum Setup {
    /// The engine finds what it needs by itself.
    AsItIs,
    /// Run `init` with this CLI configuration.
    Config(String),
    /// The user's configuration could not be extended, so `init` looks in this folder alone.
    OnlyFolder(PathBuf),
}

pub fn with_mirror(mirror: &Path, addresses: &BTreeSet<String>, flavor: Flavor, environment: &Map) -> Setup {
    let texts: Vec<String> =
        config_files(flavor, environment).iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
    if !texts.iter().any(|text| text.contains(INSTALLATION)) {
        return Setup::AsItIs;
    }
    let Some(bodies) = texts.iter().map(|text| parse(text)).collect::<Option<Vec<Body>>>() else {
        return Setup::OnlyFolder(mirror.to_owned());
    };
    let mut config: Body = bodies.into_iter().flatten().collect();
    let Some(installation) = config.get_blocks_mut(INSTALLATION).next() else { return Setup::AsItIs };

    let patterns = || addresses.iter().map(|address| Expression::from(address.as_str()));
    installation.body.set_prefer_oneline(false);
    for method in installation.body.blocks_mut().filter(|block| !block.has_ident("dev_overrides")) {
        let before =
            method.body.remove_attribute("exclude").and_then(|before| before.value.as_array().cloned());
        let excluded: Array = patterns().chain(before.into_iter().flatten()).collect();
        method.body.set_prefer_oneline(false);
        method.body.push(Attribute::new(Ident::new("exclude"), excluded));
    }
    installation.body.push(
        Block::builder(Ident::new("filesystem_mirror"))
            .attribute(Attribute::new(Ident::new("path"), mirror.to_string_lossy().as_ref()))
            .attribute(Attribute::new(Ident::new("include"), patterns().collect::<Array>()))
            .build(),
    );
    Setup::Config(config.to_string())
}

/// The files that the engine would read. Naming one in the environment switches off all others.
pub(super) fn config_files(flavor: Flavor, environment: &Map) -> Vec<PathBuf> {
    let variable = |name: &str| fields::variable(environment, name).map(PathBuf::from);
    if let Some(file) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG")) {
        return vec![file];
    }
    let Some(home) = variable("HOME") else { return Vec::new() };
    let (mut main, mut folders) = (vec![home.join(".terraformrc")], vec![home.join(".terraform.d")]);
    if flavor == Flavor::OpenTofu {
        main.insert(0, home.join(".tofurc"));
        main.extend(variable("XDG_CONFIG_HOME").map(|folder| folder.join("opentofu/tofurc")));
        folders.extend(variable("XDG_CONFIG_HOME").map(|folder| folder.join("opentofu")));
    }
    let listed = folders.iter().find_map(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let extra = listed.map(|entry| entry.path()).filter(|path| {
        let name = path.to_string_lossy();
        name.ends_with(".tfrc") || name.ends_with(".tfrc.json")
    });
    main.into_iter().find(|path| path.exists()).into_iter().chain(extra).collect()
}

/// HCL, or the JSON file of tokens that `terraform login` writes.
pub(super) fn parse(text: &str) -> Option<Body> {
    let Ok(serde_json::Value::Object(json)) = serde_json::from_str(text) else { return text.parse().ok() };
    let hosts = json.get("credentials").filter(|_| json.len() == 1)?.as_object()?;
    let block = |(host, login): (&String, &serde_json::Value)| {
        let token = Attribute::new(Ident::new("token"), login.get("token")?.as_str()?);
        Some(Block::builder(Ident::new("credentials")).label(host.as_str()).attribute(token).build())
    };
    hosts.iter().map(block).collect()
}
