//! `blueprints init`: a first blueprint for modules that exist already.

mod location;
pub(in crate::manager) mod text;
pub(in crate::manager) mod variables;
mod yaml;

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::Path;

use super::files::BlueprintFiles;
use crate::home::Home;
use crate::model::{Context, Error, Result};
use crate::plugin::Declarations;
use crate::source::Spec;
use variables::SourceModule;

/// A scaffold is the blueprint that `blueprints init` writes, with what its user must know about it.
pub struct Scaffold {
    pub text: String,
    /// These secrets must exist before an install.
    pub secrets: Vec<NeededSecret>,
}

pub struct NeededSecret {
    pub key: String,
    pub purpose: String,
}

impl Home {
    /// Each source comes with the module's folder in it. The blueprint is to be saved as `file`, if that is known.
    pub fn scaffold(&self, sources: &[(&str, &str)], file: Option<&Path>) -> Result<Scaffold> {
        let mut modules: Vec<SourceModule> = Vec::new();
        for (source, source_path) in sources {
            let location = location::absolute(source.trim())?;
            let fetched = self.machine.fetcher.fetch(
                &Spec { location: location.clone(), ..Spec::default() },
                None,
                &(),
            )?;
            let declared = Declarations::of(&fetched, source_path, &location)
                .map_err(|error| error.map_text(|text| text.replace("`source_path`", "`--source-path`")))
                .map_err(|error| error.map_text(|text| text.replace("`source.location`", "`--from`")))?;
            if declared.has_state {
                (self.warn)(
                    "the module has a terraform.tfstate, which an install would not use. To keep its resources: kedge adopt",
                );
            }
            let name = text::free_name(&location::module_name(&location, source_path), |own| {
                modules.iter().any(|other| other.name == own)
            });
            let location = file.and_then(|file| location::beside(&location, file)).unwrap_or(location);
            modules.push(SourceModule {
                name,
                source: location::Written::of(&location),
                source_path: (*source_path).to_owned(),
                declared,
            });
        }
        let (draft, secrets) = variables::draft(&modules);
        let (text, folder) = (draft.text(), self.machine.fetcher.temp_dir()?);
        self.checked(&BlueprintFiles::unsaved(self, &folder.path().join("blueprint.yaml"), &text))
            .map_err(|error| error.within("the module does not fit a blueprint"))?;
        Ok(Scaffold { text, secrets })
    }
}

pub fn save_blueprint(file: &Path, text: &str, overwrite: bool) -> Result<()> {
    let writing = || format!("cannot write {}", file.display());
    file.parent().map_or(Ok(()), fs::create_dir_all).context(writing)?;
    match OpenOptions::new().write(true).create(true).truncate(true).create_new(!overwrite).open(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && !file.is_dir() => {
            Err(Error::new(format!("{} exists already", file.display()))
                .help("add `-f` to overwrite it, or name another file with `-o`"))
        }
        opened => opened.and_then(|mut file| file.write_all(text.as_bytes())).context(writing),
    }
}
