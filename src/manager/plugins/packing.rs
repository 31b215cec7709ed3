//! Reads a wagon, a wheel or a plugin's source on the user's machine. None of its code is run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::blueprint::read_values;
use crate::home::Home;
use crate::model::{Bytes, Context, Error, Result, Reveal, Value, decode_text, without_password};
use crate::source::{Spec, archive, read_small_file};

/// The version of the language that a YAML is for, if its name does not say.
const ANY_LANGUAGE: &str = "1_0";
const SOURCE_FILES: [&str; 2] = ["setup.py", "pyproject.toml"];

/// All that is stored of an upload.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PackedPlugin {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) types: BTreeMap<String, String>,
    pub(super) archive: Bytes,
}

impl Home {
    /// Without `yaml_files`, those at the top of the package are taken. Each is a path or a URL.
    pub fn pack_plugin(&self, location: &str, yaml_files: &[String]) -> Result<PackedPlugin> {
        let shown = without_password(location);
        let path = match location.contains("://") {
            true => PathBuf::from(location),
            false => {
                Path::new(location).canonicalize().context(|| format!("cannot read the plugin {shown}"))?
            }
        };
        let spec = Spec { location: path.to_string_lossy().into_owned(), ..Spec::default() };
        let fetched = (!path.is_dir()).then(|| self.machine.fetcher.fetch(&spec, None, &())).transpose()?;
        let root = fetched.as_ref().map_or(path, |own| {
            let root = own.root().join(own.subdir.as_deref().unwrap_or_default());
            archive::single_top_folder(&root).unwrap_or(root)
        });
        let described = description(&root)?;
        if described.is_none() && !SOURCE_FILES.iter().any(|file| root.join(file).is_file()) {
            return Err(Error::new(format!("{shown} is no Python package")).help(
                "give a wagon, a wheel, or a folder or an archive with `setup.py` or `pyproject.toml`",
            ));
        }
        let (types, declared) = self.read_types(&root, yaml_files)?;
        if types.is_empty() {
            return Err(Error::new(format!("{shown} holds no `plugin.yaml`")).help("name its YAML with `-y`"));
        }
        let (name, version) = described.or(declared).ok_or_else(|| {
            Error::new(format!("{shown} does not say which package it is"))
                .help("give the plugin in its YAML a `package_name` and a `package_version`")
        })?;
        // A checkout holds much that is no part of the package, such as `.git` and virtual environments.
        let is_part = |path: &Path| {
            let is_tool = |name: &&str| path.ends_with(name);
            ![".git", ".tox", "__pycache__"].iter().any(is_tool)
                && !root.join(path).join("pyvenv.cfg").exists()
        };
        Ok(PackedPlugin { name, version, types, archive: Bytes(archive::pack(&root, &is_part)?) })
    }

    /// Returns each YAML by its version of the language, and the package that they name.
    fn read_types(
        &self,
        root: &Path,
        given: &[String],
    ) -> Result<(BTreeMap<String, String>, Option<Identity>)> {
        let usual = (0..=9).map(|minor| format!("plugin_1_{minor}.yaml")).chain(["plugin.yaml".to_owned()]);
        let own = usual.map(|name| root.join(name)).filter(|file| given.is_empty() && file.is_file());
        let files: Vec<String> = own.map(|file| file.to_string_lossy().into_owned()).collect();
        let (mut types, mut declared) = (BTreeMap::new(), None);
        for file in files.iter().chain(given) {
            let name = without_password(file.strip_prefix(&format!("{}/", root.display())).unwrap_or(file));
            let content = match file.contains("://") {
                true => self.machine.fetcher.read(file, &())?,
                false => read_small_file(Path::new(file), &name)?,
            };
            let document = read_values(&name, &content)?;
            let Some(plugins) = document.get("plugins").filter(|own| own.as_map().is_some()) else {
                return Err(
                    Error::new(format!("`{name}` declares no plugin")).help("it needs a `plugins` section")
                );
            };
            declared = declared.or_else(|| plugins.children().find_map(identity));
            let language = language_of(&name);
            if types.insert(language.to_owned(), decode_text(&content).strict(&name)?.to_owned()).is_some() {
                return Err(Error::new(format!("`{name}` is the second YAML for `cloudify_dsl_{language}`"))
                    .help("end each name in the version that it is for, as in `plugin_1_4.yaml`"));
            }
        }
        Ok((types, declared))
    }
}

/// A package's name and version.
type Identity = (String, String);

/// What a wagon, a wheel or a published source says of itself.
fn description(root: &Path) -> Result<Option<Identity>> {
    let read =
        |file: &Path| read_small_file(file, &file.strip_prefix(root).unwrap_or(file).to_string_lossy());
    if root.join("wheels").is_dir() && root.join("package.json").is_file() {
        return Ok(identity(&read_values("package.json", &read(&root.join("package.json"))?)?));
    }
    let entries = root.read_dir().context(|| "cannot read the plugin")?.flatten().map(|entry| entry.path());
    let of_wheel = entries.filter(|path| path.extension().is_some_and(|end| end == "dist-info"));
    let mut files = of_wheel.map(|folder| folder.join("METADATA")).chain([root.join("PKG-INFO")]);
    let Some(file) = files.find(|file| file.is_file()) else { return Ok(None) };
    let text = String::from_utf8_lossy(&read(&file)?).into_owned();
    let field = |key: &str| text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()));
    Ok(field("Name:").zip(field("Version:")))
}

fn identity(declaration: &Value) -> Option<Identity> {
    let text = |key: &str| {
        let value = declaration.get(key)?;
        Some(value.as_str().map_or_else(|| value.to_json(Reveal::Yes).to_string(), str::to_owned))
    };
    text("package_name").zip(text("package_version"))
}

fn language_of(file: &str) -> &str {
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let end = stem.rfind("_1_").map(|start| &stem[start + 1..]);
    end.filter(|end| end.len() == 3 && end.ends_with(|c: char| c.is_ascii_digit())).unwrap_or(ANY_LANGUAGE)
}
