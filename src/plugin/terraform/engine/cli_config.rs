//! Reads the user's own CLI configuration, and adds a provider mirror to it while the rest stays in force.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fancy_regex::{Captures, Regex};
use hcl_edit::Ident;
use hcl_edit::expr::{Array, Expression};
use hcl_edit::structure::{Attribute, Block, Body};

use super::Flavor;
use crate::model::{Context, Map, Result};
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

pub fn with_mirror(
    mirror: &Path,
    addresses: &BTreeSet<String>,
    flavor: Flavor,
    environment: &Map,
) -> Result<Setup> {
    let texts = config_texts(flavor, environment)?;
    if !texts.iter().any(|text| text.contains(INSTALLATION)) {
        return Ok(Setup::AsItIs);
    }
    let Some(bodies) = texts.iter().map(|text| parse(text)).collect::<Option<Vec<Body>>>() else {
        return Ok(Setup::OnlyFolder(mirror.to_owned()));
    };
    let mut config: Body = bodies.into_iter().flatten().collect();
    let Some(installation) = config.get_blocks_mut(INSTALLATION).next() else { return Ok(Setup::AsItIs) };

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
    Ok(Setup::Config(config.to_string()))
}

/// Whether the engine may run a provider from a folder of the user's. In doubt it may.
pub fn has_dev_overrides(flavor: Flavor, environment: &Map) -> bool {
    config_texts(flavor, environment)
        .map_or(true, |texts| texts.iter().any(|text| text.contains("dev_overrides")))
}

/// As the engine chooses it: the variable, or else the first file that sets one.
pub fn plugin_cache_dir(flavor: Flavor, environment: &Map) -> Result<Option<PathBuf>> {
    if let Some(folder) = fields::variable(environment, "TF_PLUGIN_CACHE_DIR") {
        return Ok(Some(folder.into()));
    }
    let written = config_texts(flavor, environment)?.iter().find_map(|text| written_cache_dir(text));
    Ok(written.map(|folder| expanded(&folder, environment).into()))
}

/// The engines read an older HCL than kedge's parser does, so this goes by the words. It reads JSON too.
fn written_cache_dir(text: &str) -> Option<String> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        const SETTING: &str = r#""?\bplugin_cache_dir"?\s*[=:]\s*("(?:\\.|[^"\\])*")"#;
        const PASSED_OVER: &str = r#""(?:\\.|[^"\\])*"|(?s:/\*.*?\*/)|(?:#|//).*"#;
        Regex::new(&format!("{SETTING}|{PASSED_OVER}")).expect("the pattern is valid")
    });
    let quoted = WORDS.captures_iter(text).flatten().filter_map(|words| words.get(1)).last()?;
    serde_json::from_str(quoted.as_str()).ok().filter(|folder: &String| !folder.is_empty())
}

/// The engine puts the value of each `$NAME` and `${NAME}` in.
fn expanded(text: &str, environment: &Map) -> String {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\w+\}|\$\w+").expect("the pattern is valid"));
    let value = |name: &Captures<'_, str>| {
        fields::variable(environment, name[0].trim_matches(['$', '{', '}'])).unwrap_or_default()
    };
    NAME.replace_all(text, value).into_owned()
}

/// The engine takes a file that is not there for an empty one.
fn config_texts(flavor: Flavor, environment: &Map) -> Result<Vec<String>> {
    let read = |path: PathBuf| match fs::read(&path) {
        Err(error) if error.kind() == NotFound => Ok(String::new()),
        content => content
            .map(|content| String::from_utf8_lossy(&content).into_owned())
            .context(|| format!("cannot read the engine's configuration {}", path.display())),
    };
    config_files(flavor, environment).into_iter().map(read).collect()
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
    let extra: BTreeSet<PathBuf> = extra.collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugin_cache_is_found_however_it_is_written() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let found = |text: &str, variable: &str| {
            fs::write(&file, text).unwrap();
            let environment = Map::from_iter([
                ("TF_CLI_CONFIG_FILE", file.path().to_str().unwrap().into()),
                ("TF_PLUGIN_CACHE_DIR", variable.into()),
                ("HOME", "/home/me".into()),
            ]);
            plugin_cache_dir(Flavor::Terraform, &environment).unwrap()
        };
        for (text, variable, expected) in [
            ("plugin_cache_dir = \"$HOME/a\"", "", Some("/home/me/a")),
            ("url = \"https://x\" plugin_cache_dir=\"${HOME}/a\"", "", Some("/home/me/a")),
            (r#"{"plugin_cache_dir": "/a"}"#, "", Some("/a")),
            ("plugin_cache_dir = \"/a\"", "/b", Some("/b")),
            ("# plugin_cache_dir = \"/a\"\n/*\nplugin_cache_dir = \"/a\"\n*/", "", None),
            ("plugin_cache_may_break_dependency_lock_file = true", "", None),
        ] {
            assert_eq!(found(text, variable), expected.map(PathBuf::from), "{text}");
        }
    }
}
