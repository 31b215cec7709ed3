//! `blueprints init`: a first blueprint for a module that exists already.

mod location;
mod text;
mod yaml;

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::Path;

use super::files::BlueprintFiles;
use crate::home::Home;
use crate::model::{Context, Error, Result, listing};
use crate::plugin::Declarations;
use crate::source::Spec;

/// A scaffold is the blueprint that `blueprints init` writes, with what its user must know about it.
pub struct Scaffold {
    pub text: String,
    /// These secrets must exist before an install.
    pub secrets: Vec<NeededSecret>,
    /// The inputs whose default is from a variable file.
    copied: Vec<String>,
}

pub struct NeededSecret {
    pub key: String,
    pub purpose: String,
}

impl Home {
    /// A blueprint for the module at `source`. It is to be saved as `file`, if that is known.
    pub fn scaffold(&self, source: &str, source_path: &str, file: Option<&Path>) -> Result<Scaffold> {
        let location = location::absolute(source.trim())?;
        let fetched =
            self.machine.fetcher.fetch(&Spec { location: location.clone(), ..Spec::default() }, None, &())?;
        let module = Declarations::of(&fetched, source_path, &location)
            .map_err(|error| error.map_text(|text| text.replace("`source_path`", "`--source-path`")))
            .map_err(|error| error.map_text(|text| text.replace("`source.location`", "`--from`")))?;
        if module.has_state {
            (self.warn)(
                "the module has a terraform.tfstate, which an install would not use. To keep its resources: \
                 kedge blueprints upload, kedge deployments create, kedge state push, and then kedge apply",
            );
        }
        let location = file.and_then(|file| location::beside(&location, file)).unwrap_or(location);
        let scaffold = text::write(&module, &location::Written::of(&location), source_path);

        let folder = self.machine.fetcher.temp_dir()?;
        let trial = folder.path().join("blueprint.yaml");
        fs::write(&trial, &scaffold.text).context(|| format!("cannot write {}", trial.display()))?;
        self.checked(&BlueprintFiles::open(self, &trial.to_string_lossy(), None)?)
            .map_err(|error| error.within("the module does not fit a blueprint"))?;
        if !scaffold.copied.is_empty() {
            let copied = listing(&scaffold.copied);
            (self.warn)(&format!("the blueprint repeats what the module's variable files set for {copied}"));
        }
        Ok(scaffold)
    }
}

impl Scaffold {
    pub fn save(&self, file: &Path, overwrite: bool) -> Result<()> {
        let writing = || format!("cannot write {}", file.display());
        file.parent().map_or(Ok(()), fs::create_dir_all).context(writing)?;
        match OpenOptions::new().write(true).create(true).truncate(true).create_new(!overwrite).open(file) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists && !file.is_dir() => {
                Err(Error::new(format!("{} exists already", file.display()))
                    .help("add `-f` to overwrite it, or name another file with `-o`"))
            }
            opened => opened.and_then(|mut file| file.write_all(self.text.as_bytes())).context(writing),
        }
    }
}
