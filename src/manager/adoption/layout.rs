//! Where the blueprint goes, and how it names the roots' files from there.

use std::fs;
use std::path::{Path, PathBuf};

use crate::manager::blueprints::files::DEFAULT_MAIN_FILE;
use crate::model::{Context, Error, Map, Result, Value};
use crate::plugin::discovery::Root;

pub struct Layout {
    pub file: PathBuf,
    /// The smallest folder that holds all that the roots use.
    pub top: PathBuf,
    /// The blueprint's folder, if that holds `top`. Otherwise the blueprint has absolute paths.
    base: Option<PathBuf>,
}

impl Layout {
    /// By default the blueprint goes into `top`, so that it is uploaded with all its files.
    pub fn of(folder: &Path, roots: &[Root], file: Option<&Path>) -> Result<Self> {
        let holds_all =
            |above: &&Path| roots.iter().flat_map(|root| &root.paths).all(|path| path.starts_with(above));
        // An environment beside this one can share the blueprint only from the folder that holds both.
        let is_alike = |other: &Path| {
            let has_twin = |root: &Root| {
                root.folder.strip_prefix(folder).is_ok_and(|own| own != "" && other.join(own).is_dir())
            };
            other != folder && roots.iter().all(has_twin)
        };
        let siblings =
            folder.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
        let has_twin =
            siblings.into_iter().any(|sibling| is_alike(&sibling.path())) && !folder.join(".git").exists();
        let top = folder.ancestors().skip(has_twin.into()).find(holds_all).unwrap_or(folder);
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        let is_a_project = repository
            .map_or(top.parent().is_some() && dirs::home_dir().as_deref() != Some(top), |own| {
                top.starts_with(own)
            });
        let file = match file {
            Some(file) => real_path(file)?,
            None => if is_a_project { top } else { folder }.join(DEFAULT_MAIN_FILE),
        };
        let base = file.parent().filter(|base| top.starts_with(base)).map(Path::to_owned);
        Ok(Self { file, top: top.to_owned(), base })
    }

    /// Returns `path` as the blueprint writes it.
    pub fn written(&self, path: &Path) -> String {
        let inside = self.base.as_ref().and_then(|base| path.strip_prefix(base).ok()).unwrap_or(path);
        Some(inside.to_string_lossy().into_owned())
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| ".".to_owned())
    }

    pub fn settings_of(&self, root: &Root) -> Map {
        let mut settings = root.settings.clone();
        if root.needs_its_place && root.folder != self.top {
            let inside =
                root.folder.strip_prefix(&self.top).unwrap_or(&root.folder).to_string_lossy().into_owned();
            let source = Map::from_iter([("location", self.top.to_string_lossy().into_owned().into())]);
            settings.remove("source");
            let first = [("source".into(), source.into()), ("source_path".into(), inside.into())];
            settings = first.into_iter().chain(settings).collect();
        }
        settings.get_mut("source").into_iter().for_each(|source| self.relate(source));
        settings
            .get_mut("backend")
            .and_then(|own| own.get_mut("config_file"))
            .into_iter()
            .for_each(|own| self.relate(own));
        for name in ["files", "var_files"] {
            settings
                .get_mut(name)
                .into_iter()
                .flat_map(Value::children_mut)
                .for_each(|file| self.relate(file));
        }
        settings
    }

    fn relate(&self, specification: &mut Value) {
        let Some(location) = specification.get_mut("location") else { return };
        if let Some(path) = location.as_str().filter(|text| text.starts_with('/')) {
            *location = self.written(Path::new(path)).into();
        }
    }
}

fn real_path(file: &Path) -> Result<PathBuf> {
    let name = file.file_name().filter(|_| !file.is_dir());
    let name = name.ok_or_else(|| {
        Error::new(format!("{} is a folder", file.display())).help("give `-o` the blueprint's file")
    })?;
    let folder = Path::new(".").join(file.with_file_name(""));
    Ok(folder.canonicalize().context(|| format!("cannot write {}", file.display()))?.join(name))
}
