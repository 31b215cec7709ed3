//! The settings of a Module that become the engine's arguments, or files beside its source.

use serde::{Deserialize, Serialize};

use super::flags::Flag;
use super::origin::check_file_specification;
use crate::model::{Error, Map, Result, Value};
use crate::plugin::fields::{Fields, as_text};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub targets: Vec<String>,
    /// A later one wins.
    pub var_files: Vec<FileSetting>,
    pub flags: Vec<Flag>,
    pub skip_refresh: bool,
    pub required_providers: Map,
    /// The module's own files that generated ones stand in for.
    pub replaced_files: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileSetting {
    /// Relative to the module.
    InSource(String),
    /// Its place among the files that are fetched and stored with the source.
    Fetched(usize),
}

/// The files that `var_files`, `tfvars` and `backend.config_file` name.
#[derive(Default)]
pub struct NamedFiles {
    pub var_files: Vec<FileSetting>,
    pub backend_config: Option<FileSetting>,
    /// A source specification for each that is fetched.
    pub to_fetch: Vec<Map>,
}

impl Options {
    pub fn read(config: &Fields, mut var_files: Vec<FileSetting>) -> Result<Self> {
        let (mut targets, mut flags) = (config.texts("targets")?, Vec::new());
        let mut skip_refresh = config.flag("skip_refresh")?;
        for flag in Flag::read_all(config)? {
            match (flag.name.as_str(), flag.value.clone()) {
                ("target", Some(address)) => targets.push(address),
                ("var-file", Some(path)) => var_files.push(FileSetting::InSource(path)),
                ("refresh", value) => skip_refresh |= value.as_deref() == Some("false"),
                _ => flags.push(flag),
            }
        }
        let (provider, required) = (config.section("provider")?, config.section("required_providers")?);
        required.allow_only(&["filename", "required_providers"])?;
        let files =
            [(&provider, "providers", "provider.tf"), (&required, "required_providers", "versions.tf.json")];
        let replaced = files.into_iter().filter(|(section, key, _)| section.is_set(key));
        let replaced_files =
            replaced.map(|(section, _, default)| file_name(section, default)).collect::<Result<_>>()?;
        Ok(Self {
            targets,
            var_files,
            flags,
            skip_refresh,
            required_providers: required.map("required_providers")?,
            replaced_files,
        })
    }
}

impl NamedFiles {
    pub fn read(config: &Fields, backend: &Fields) -> Result<Self> {
        let mut files = Self::default();
        let listed = config
            .value("var_files")
            .map(|list| list.as_list().ok_or_else(|| config.error("var_files", "must be a list")));
        let listed = listed.transpose()?.unwrap_or_default().iter().map(|file| ("var_files", file));
        let single = config.value("tfvars").filter(|_| config.is_set("tfvars")).map(|file| ("tfvars", file));
        for (key, file) in single.into_iter().chain(listed).filter(|(_, file)| file.is_known()) {
            let setting = files.setting(config, key, file)?;
            files.var_files.push(setting);
        }
        if let Some(file) =
            backend.value("config_file").filter(|file| backend.is_set("config_file") && file.is_known())
        {
            files.backend_config = Some(files.setting(backend, "config_file", file)?);
        }
        Ok(files)
    }

    fn setting(&mut self, holder: &Fields, key: &str, file: &Value) -> Result<FileSetting> {
        let specification = match (file.as_str(), file.as_map()) {
            (Some(path), _) if crate::source::is_relative_path(path) => {
                return Ok(FileSetting::InSource(path.to_owned()));
            }
            (Some(_), _) => Map::from_iter([("location", file.clone())]),
            (_, Some(specification)) => specification.clone(),
            _ => return Err(holder.error(key, "must name a file by its path, or by a map with a `location`")),
        };
        check_file_specification(&Fields::of(&specification))
            .map_err(|error| error.within(format!("`{key}`")))?;
        self.to_fetch.push(specification);
        Ok(FileSetting::Fetched(self.to_fetch.len() - 1))
    }
}

/// Each provider's arguments, by its name and any alias, such as `aws.west`.
pub fn providers(config: &Fields) -> Result<Map> {
    let section = config.section("provider")?;
    section.allow_only(&["filename", "providers"])?;
    let Some(list) = section.value("providers") else { return Ok(Map::new()) };
    let shape = || section.error("providers", "must be a list of maps with a `name` and `options`");
    let mut providers = Map::new();
    for item in
        list.as_list().ok_or_else(shape)?.iter().filter(|item| item.data != crate::model::Data::Unknown)
    {
        let item = Fields::of(item.as_map().ok_or_else(shape)?);
        item.allow_only(&["name", "options"])?;
        let (Some(name), options) = (item.text("name")?, item.map("options")?) else {
            if item.is_known("name") { return Err(shape()) } else { continue }
        };
        let key = options.get("alias").map_or(name.clone(), |alias| format!("{name}.{}", as_text(alias)));
        if providers.contains(&key) {
            return Err(section
                .error("providers", &format!("has `{key}` twice"))
                .help("give one an `alias`"));
        }
        providers.insert(key, Value { secret: list.secret, ..options.into() });
    }
    Ok(providers)
}

fn file_name(section: &Fields, default: &str) -> Result<String> {
    match section.text("filename")? {
        Some(name) if name.contains('/') => {
            Err::<_, Error>(section.error("filename", "must be a name in the module's folder"))
        }
        name => Ok(name.unwrap_or_else(|| default.to_owned())),
    }
}
