//! The files that give a checker the variables that the engine will have.

use std::{env, fs};

use super::launch::Launcher;
use crate::model::{Context, Error, Map, Result, Reveal};
use crate::plugin::fields::as_variable;

impl Launcher<'_, '_, '_> {
    /// In the engine's order, so a later one wins.
    pub fn variable_files(&self) -> Result<Vec<String>> {
        let environment = self.environment_of_engine();
        let of_environment = environment
            .iter()
            .filter_map(|(name, value)| Some((name.text.strip_prefix("TF_VAR_")?, value.clone())));
        // trivy reads a `TF_VAR_` variable as text, whatever its type.
        let collections = self.run.texts_as_declared(&of_environment.collect());
        let mut files = Vec::new();
        if !collections.is_empty() {
            files.push(self.write_variables("environment", &collections)?);
        }
        files.extend(self.automatic_files()?);
        for name in [format!("TF_CLI_ARGS_{}", self.command), "TF_CLI_ARGS".to_owned()] {
            let Some(text) = environment.get(&name).and_then(|value| value.as_str()) else { continue };
            files.extend(self.files_in_arguments(&name, text)?);
        }
        files.extend(self.run.var_files()?.iter().map(|file| file.display().to_string()));
        Ok(files)
    }

    fn environment_of_engine(&self) -> Map {
        let inherited = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let mut environment: Map = inherited.map(|(name, value)| (name, value.into())).collect();
        for (name, value) in self.run.values.environment.iter() {
            environment.remove(&name.text);
            environment.extend(as_variable(value).map(|text| (name.clone(), text.into())));
        }
        environment
    }

    fn automatic_files(&self) -> Result<Vec<String>> {
        let entries: Vec<_> =
            fs::read_dir(self.module()).and_then(Iterator::collect).context(|| "cannot read the module")?;
        let mut files: Vec<String> =
            entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        files.retain(|name| {
            let name = name.strip_suffix(".json").unwrap_or(name);
            name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
        });
        files.sort_by_key(|name| (name.contains(".auto."), name.clone()));
        Ok(files)
    }

    /// A file for each `-var-file` and each `-var` in the environment variable `name`.
    fn files_in_arguments(&self, name: &str, text: &str) -> Result<Vec<String>> {
        let unreadable =
            || Error::new(format!("cannot read the arguments in `{name}`")).help("close its quotes");
        let (mut words, mut files) = (shlex::split(text).ok_or_else(unreadable)?.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(str::to_owned).or_else(|| words.next()).unwrap_or_default();
            match flag {
                "-var-file" | "--var-file" => files.push(value()),
                "-var" | "--var" => {
                    let setting = value();
                    let mut variable: Map =
                        setting.split_once('=').map(|(name, text)| (name, text.into())).into_iter().collect();
                    variable.extend(self.run.texts_as_declared(&variable));
                    files.push(self.write_variables(&format!("{name}.{}", files.len()), &variable)?);
                }
                _ => {}
            }
        }
        Ok(files)
    }

    fn write_variables(&self, name: &str, variables: &Map) -> Result<String> {
        self.write(&format!("{name}.tfvars.json"), variables.to_json(Reveal::Yes).to_string())
    }
}
