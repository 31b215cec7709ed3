//! Reads a module's configuration files without an engine: its variables, outputs, backend and module calls.

mod json;
mod literal;
mod native;
mod needs;
mod reads;
mod references;
mod sensitive;
mod tfvars;
mod types;
mod unknowns;
mod wiring;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use indexmap::IndexMap;

use super::engine::Flavor;
use super::module::{find_module, holds_state};
use crate::model::{Context, Error, Result, Value, decode_text};
use crate::source::Fetched;
pub use native::parse;
pub use needs::provider_needs;
pub use reads::{has_computed_backend, has_data_sources, may_read_unnamed_files};
pub use references::References;
pub use tfvars::{automatic_values, is_automatic_var_file, values_in};
pub use types::TypesInUse;
pub use unknowns::make_unknown;
pub use wiring::{Scope, Wiring};

/// Terraform's ending, and the one that OpenTofu reads in its place.
const ENDINGS: [(&str, &str); 2] = [(".tf", ".tofu"), (".tf.json", ".tofu.json")];
/// The parser recurses, and no real module comes near this.
const DEEPEST: usize = 100;

/// This holds what the configuration files of one module declare, without its child modules.
#[derive(Default, PartialEq)]
pub struct Declarations {
    pub variables: IndexMap<String, Declared>,
    pub outputs: IndexMap<String, Declared>,
    /// The kind of its backend block, or `cloud`.
    pub backend: Option<String>,
    /// Whether it has an `encryption` block.
    pub encrypts: bool,
    /// The `to` of each `import` block, as it is written.
    pub imports: Vec<String>,
    /// The `from` of each `removed` block that has `destroy = false`.
    pub forgets: Vec<String>,
    /// Whether Terraform would see another module than OpenTofu does.
    pub needs_tofu: bool,
    /// Whether it has been applied by hand, with a local state.
    pub has_state: bool,
}

/// This holds the arguments of a `variable` or `output` block. One that is left out is `None`.
#[derive(Default, PartialEq)]
pub struct Declared {
    /// The type constraint, as it is written.
    pub type_text: Option<String>,
    pub default: Option<DefaultValue>,
    pub description: Option<String>,
    pub sensitive: Option<bool>,
    pub ephemeral: Option<bool>,
    /// Whether `default` is from a variable file.
    pub is_set_by_file: bool,
}

/// This is a variable's default, as far as kedge can read it without an engine.
#[derive(PartialEq)]
pub enum DefaultValue {
    Plain(Value),
    /// Only the engine can tell it exactly.
    Computed,
}

impl Declarations {
    /// Reads the module that a node with this source would run. What its variable files set counts as a default.
    pub fn of(fetched: &Fetched, source_path: &str, location: &str) -> Result<Self> {
        let (root, module) = find_module(fetched, source_path, location)?;
        let folder = root.join(module);
        let mut declarations = Self::in_folder(&folder, Flavor::OpenTofu)?;
        for (name, value) in tfvars::automatic_values(&folder)? {
            if let Some(variable) = declarations.variables.get_mut(&name) {
                (variable.default, variable.is_set_by_file) = (Some(value), true);
            }
        }
        Ok(Self { has_state: holds_state(&folder), ..declarations })
    }

    pub fn in_folder(folder: &Path, flavor: Flavor) -> Result<Self> {
        let entries: Vec<_> =
            fs::read_dir(folder).and_then(Iterator::collect).context(|| "cannot read the module")?;
        let names = entries
            .iter()
            .filter(|entry| entry.path().is_file())
            .flat_map(|entry| entry.file_name().into_string());
        let names: BTreeSet<String> = names.filter(|name| !name.starts_with('.')).collect();

        let (mut for_terraform, mut for_tofu, mut has_own_files) = (Vec::new(), Vec::new(), false);
        for name in &names {
            for (usual, of_tofu) in ENDINGS {
                if let Some(stem) = name.strip_suffix(usual) {
                    for_terraform.push(name.as_str());
                    for_tofu.extend((!names.contains(&format!("{stem}{of_tofu}"))).then_some(name.as_str()));
                } else if let Some(stem) = name.strip_suffix(of_tofu) {
                    for_tofu.push(name.as_str());
                    has_own_files |= !names.contains(&format!("{stem}{usual}"));
                }
            }
        }
        if flavor == Flavor::Terraform {
            return Self::in_files(folder, for_terraform);
        }
        let is_shared = for_terraform == for_tofu;
        let declarations = Self::in_files(folder, for_tofu)?;
        let needs_tofu = has_own_files
            || !(is_shared || Self::in_files(folder, for_terraform).is_ok_and(|other| other == declarations));
        Ok(Self { needs_tofu, ..declarations })
    }

    fn in_files(folder: &Path, mut names: Vec<&str>) -> Result<Self> {
        names.sort_by_key(|name| is_override(name));
        let mut all = Self::default();
        for name in names {
            let read = if name.ends_with(".json") { json::blocks } else { native::blocks };
            let InFile { blocks, backend, encrypts, imports, forgets } =
                read(name, &read_text(folder, name)?)?;
            all.backend = backend.or(all.backend);
            all.encrypts |= encrypts;
            all.imports.extend(imports);
            all.forgets.extend(forgets);
            for (kind, label, block) in blocks {
                let known = if kind == "variable" { &mut all.variables } else { &mut all.outputs };
                match (known.get_mut(&label), is_override(name)) {
                    (None, false) => _ = known.insert(label, block),
                    (Some(earlier), true) => earlier.override_with(block),
                    (Some(_), false) => {
                        return Err(Error::new(format!("{name}: the {kind} `{label}` is declared twice"))
                            .help("remove one of the two"));
                    }
                    (None, true) => {
                        return Err(Error::new(format!("{name}: there is no {kind} `{label}` to override"))
                            .help("declare it in a file that is no override"));
                    }
                }
            }
        }
        Ok(all)
    }
}

/// What one file of a module declares.
struct InFile {
    blocks: Vec<Block>,
    backend: Option<String>,
    encrypts: bool,
    imports: Vec<String>,
    forgets: Vec<String>,
}

/// `variable` or `output`, its name, and its arguments.
type Block = (&'static str, String, Declared);
const KINDS: [&str; 2] = ["variable", "output"];

impl Declared {
    /// `argument` gives the value of one that is there.
    fn new(type_text: Option<String>, argument: impl Fn(&str) -> Option<DefaultValue>) -> Self {
        let plain = |name| match argument(name)? {
            DefaultValue::Plain(value) => Some(value),
            DefaultValue::Computed => None,
        };
        // In doubt it is sensitive.
        let is_false = |flag: Value| flag.as_bool() == Some(false) || flag.as_str() == Some("false");
        let flag = |name| argument(name).map(|_| !plain(name).is_some_and(is_false));
        Self {
            type_text,
            is_set_by_file: false,
            default: argument("default"),
            description: plain("description").and_then(|text| text.as_str().map(str::to_owned)),
            sensitive: flag("sensitive"),
            ephemeral: flag("ephemeral"),
        }
    }

    pub fn is_collection(&self) -> bool {
        let written = self.type_text.as_deref().unwrap_or("any").trim_start_matches('"');
        if let ("any", Some(DefaultValue::Plain(default))) = (written, &self.default) {
            return default.as_list().is_some() || default.as_map().is_some();
        }
        ["list", "set", "tuple", "map", "object"].iter().any(|kind| written.starts_with(kind))
    }

    fn override_with(&mut self, other: Self) {
        self.type_text = other.type_text.or(self.type_text.take());
        self.default = other.default.or(self.default.take());
        self.description = other.description.or(self.description.take());
        self.sensitive = other.sensitive.or(self.sensitive);
        self.ephemeral = other.ephemeral.or(self.ephemeral);
    }
}

impl From<Option<Value>> for DefaultValue {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Computed, Self::Plain)
    }
}

/// A list or a map, written in JSON, HCL or YAML.
pub fn collection(text: &str) -> Option<Value> {
    let in_json = || serde_json::from_str::<serde_json::Value>(text).ok().map(Value::from);
    let in_yaml = || crate::blueprint::read_values("a variable", text.as_bytes()).ok();
    // YAML would read HCL's `{a = 1}` as a key with no value.
    let value =
        in_json().or_else(|| native::value(text)).or_else(|| in_yaml().filter(|_| !text.contains('=')))?;
    (value.as_list().is_some() || value.as_map().is_some()).then_some(value)
}

fn read_text(folder: &Path, name: &str) -> Result<String> {
    let content = fs::read(folder.join(name)).context(|| format!("cannot read `{name}`"))?;
    decode_text(&content).strict(name).map(str::to_owned)
}

fn is_override(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}
