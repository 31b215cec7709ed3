//! The files that a Module's settings become. They are JSON, so that no value needs quoting.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use super::Run;
use super::workdir::{ALIASES_FILE, OVERRIDE_FILE, VAR_FILE, read_file, remove_file, write_file};
use crate::model::{Context, Data, Error, Map, Result, Reveal, Value};
use crate::plugin::terraform::confidential::is_login;
use crate::plugin::terraform::config::{Declared, collection};
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::module::FileSetting;

impl Run<'_, '_> {
    pub fn write_configuration(&self) -> Result<()> {
        let (module, values) = (self.module(), &self.values);
        // As in Cloudify, where they are written under those names.
        for name in &values.options.replaced_files {
            remove_file(&module.join(name))?;
        }
        let mut settings = serde_json::Map::new();
        match values.backend_name.as_deref() {
            Some("cloud") => drop(settings.insert("cloud".to_owned(), self.backend_options())),
            Some(name) => drop(settings.insert("backend".to_owned(), json!({name: self.backend_options()}))),
            None => {}
        }
        if !values.options.required_providers.is_empty() {
            settings.insert(
                "required_providers".to_owned(),
                values.options.required_providers.to_json(Reveal::Yes),
            );
        }
        // An override may add a provider's default block, but not one with an alias.
        let [mut overrides, mut aliases] = [json!({}), json!({})];
        for (key, options) in values.providers.iter() {
            let mut options = options.clone();
            escape_templates(&mut options, true);
            let (name, file) = key
                .text
                .split_once('.')
                .map_or((key.text.as_str(), &mut overrides), |(name, _)| (name, &mut aliases));
            let blocks = &mut file["provider"][name];
            *blocks = blocks
                .as_array()
                .into_iter()
                .flatten()
                .cloned()
                .chain([options.to_json(Reveal::Yes)])
                .collect();
        }
        if !settings.is_empty() {
            overrides["terraform"] = settings.into();
        }
        for (name, content) in [(OVERRIDE_FILE, overrides), (ALIASES_FILE, aliases)] {
            if content != json!({}) {
                write_file(&module.join(name), format!("{content:#}"))?;
            }
        }
        Ok(())
    }

    /// The inline options come last, and so win.
    pub(super) fn backend_config_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        if let Some(setting) = &self.values.backend_config {
            let file = self.path_of(setting, "backend.config_file")?;
            self.host.conceal(&logins_in(&String::from_utf8_lossy(&read_file(&file)?.unwrap_or_default())));
            files.push(file);
        }
        if !self.values.backend_options.is_empty()
            && (!files.is_empty() || self.values.backend_name.is_none())
        {
            files.push(self.workdir.write("kedge.backend.json", format!("{:#}", self.backend_options()))?);
        }
        Ok(files)
    }

    /// The inline variables come last, and so win. Only a speculative plan has unknown ones, and gives them otherwise.
    pub fn var_files(&self) -> Result<Vec<PathBuf>> {
        let mut variables: Map =
            self.values.variables.clone().into_iter().filter(|(_, own)| own.is_known()).collect();
        variables.extend(self.texts_as_declared(&self.values.variables));
        let inline = self.workdir.write(VAR_FILE, format!("{:#}", variables.to_json(Reveal::Yes)));
        self.values
            .options
            .var_files
            .iter()
            .map(|setting| self.path_of(setting, "var_files` or `tfvars"))
            .chain([inline])
            .collect()
    }

    /// Copies the variables to files that the engine finds by itself, and returns their paths. OpenTofu before
    /// 1.11 has no other way to get the key of an encrypted plan.
    pub fn write_automatic_var_files(&self) -> Result<Vec<PathBuf>> {
        let copy = |(place, file): (usize, PathBuf)| {
            let ending = if file.extension().is_some_and(|ending| ending == "json") { ".json" } else { "" };
            let copy = self.module().join(format!("zz_kedge_{place:03}.auto.tfvars{ending}"));
            fs::copy(&file, &copy).context(|| format!("cannot copy {}", file.display())).map(|_| copy)
        };
        self.var_files()?.into_iter().enumerate().map(copy).collect()
    }

    /// Those of `variables` that are text for another type, as that type. An input or a secret often is text,
    /// and the engine takes none for a list or a map, nor a number with the line end of a file.
    pub fn texts_as_declared(&self, variables: &Map) -> Map {
        let is_candidate = |text: &str| text.trim_start().starts_with(['[', '{']) || text.trim() != text;
        if !variables.values().filter_map(Value::as_str).any(is_candidate) {
            return Map::new();
        }
        let read = |(name, declared): (String, Declared)| {
            let given = variables.get(&name)?;
            let text = given.as_str().filter(|text| is_candidate(text))?;
            let value = match declared.type_text.as_deref() {
                Some("number" | "bool") => text.trim().into(),
                _ => collection(text).filter(|_| declared.is_collection())?,
            };
            Some((name, Value { secret: given.secret, ..value }))
        };
        self.declarations().unwrap_or_default().variables.into_iter().filter_map(read).collect()
    }

    fn path_of(&self, setting: &FileSetting, key: &str) -> Result<PathBuf> {
        match setting {
            FileSetting::InSource(path) if self.module().join(path).is_file() => Ok(self.module().join(path)),
            FileSetting::InSource(path) => Err(Error::new(format!(
                "`{key}` names `{path}`, and the module has no such file"
            ))
            .help("a path is relative to the module; for a file of the blueprint, write `{location: PATH}`")),
            FileSetting::Fetched(place) => {
                let missing = || {
                    Error::new(format!("a file that `{key}` names was not stored with the source"))
                        .help("reload the Module")
                };
                let (name, blob) = self.snapshot.fetched_files.get(*place).ok_or_else(missing)?;
                let ending = if name.ends_with(".json") { ".json" } else { "" };
                self.workdir.write(&format!("kedge.{place}.tfvars{ending}"), self.host.read_blob(blob)?)
            }
        }
    }

    /// Only OpenTofu reads a backend's strings as templates.
    fn backend_options(&self) -> Json {
        let mut options = Value::from(self.values.backend_options.clone());
        if self.engine.version.flavor == Flavor::OpenTofu {
            escape_templates(&mut options, false);
        }
        options.to_json(Reveal::Yes)
    }
}

/// With `allows_references`, text that is no secret keeps a plain `${var.NAME}` or `${local.NAME}`, as in Cloudify.
fn escape_templates(value: &mut Value, allows_references: bool) {
    let allows_references = allows_references && !value.secret;
    if let Data::Text(text) = &mut value.data {
        let is_reference = |rest: &str| {
            let name = rest
                .strip_prefix("var.")
                .or(rest.strip_prefix("local."))
                .and_then(|rest| rest.split_once('}'));
            allows_references
                && name.is_some_and(|(name, _)| {
                    name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
                })
        };
        let escaped = text.replace("%{", "%%{");
        let mut pieces = escaped.split("${");
        let first = pieces.next().unwrap_or_default().to_owned();
        *text = pieces.fold(first, |text, rest| text + if is_reference(rest) { "${" } else { "$${" } + rest);
    }
    value.children_mut().for_each(|child| escape_templates(child, allows_references));
}

/// An engine that cannot read a line of the file quotes it.
fn logins_in(config: &str) -> Value {
    let login = |line: &str| {
        let (name, value) = line.split_once(['=', ':'])?;
        is_login(name.trim().trim_matches('"'))
            .then(|| Value::from(value.trim().trim_end_matches(',').trim_matches('"')).into_secret())
    };
    config.lines().filter_map(login).collect::<Vec<_>>().into()
}
