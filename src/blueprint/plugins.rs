//! The `plugins` section, and what an implementation names: a plugin's function or a script.
//!
//! This is the language's view only. Whether kedge can run a declared plugin is decided elsewhere.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::imports::{DELIMITER, Resolver, UploadedPlugins, is_bundled, normalise, stored_path};
use super::reader::{Name, Record};
use super::schema::{DataTypes, read_type};
use super::topology::Topology;
use super::version::Version;
use crate::model::{Error, Map, Package, Span, suggestion, without_password};

pub const HOST_AGENT: &str = "host_agent";
/// Those of which kedge has functions of its own. No upload takes their place.
pub const OWN_PLUGINS: [&str; 6] = ["tf", "keys", "script", "agent", "cfy_extensions", "default_workflows"];
const SCRIPT_PLUGIN: &str = "script";
/// The keys of a plugin that hold text, with the version that introduced each.
const TEXT_KEYS: [(&str, Version); 9] = [
    ("source", Version::V1_0),
    ("install_arguments", Version::V1_1),
    ("package_name", Version::V1_2),
    ("package_version", Version::V1_2),
    ("supported_platform", Version::V1_2),
    ("distribution", Version::V1_2),
    ("distribution_version", Version::V1_2),
    ("distribution_release", Version::V1_2),
    ("properties_description", Version::V1_5),
];

pub struct Plugins<'a> {
    declared: IndexMap<String, Plugin, RandomState>,
    has_script_plugin: bool,
    /// The id of the stored blueprint that each namespace holds.
    stored_blueprints: HashMap<String, String>,
    resolver: &'a dyn Resolver,
    /// Every node of a type names the same implementations, so the resolver is asked only once.
    scripts: RefCell<HashMap<String, Option<String>, RandomState>>,
    /// The implementations that name nothing.
    unresolved: RefCell<HashSet<String>>,
}

struct Plugin {
    namespace: String,
    executor: Option<String>,
    is_bundled: bool,
    uploaded: Option<(Package, Map)>,
}

/// What an implementation turns out to name.
#[derive(Default)]
pub struct Implementation {
    pub text: String,
    /// The part of `text` that imports put before the plugin's name.
    pub namespace: String,
    pub executor: Option<String>,
    pub is_script: bool,
    /// The package, and the properties that its import gives it.
    pub uploaded: Option<(Package, Map)>,
}

impl<'a> Plugins<'a> {
    pub fn read(
        document: &Record,
        data_types: &DataTypes,
        stored_blueprints: HashMap<String, String>,
        mut uploaded: UploadedPlugins,
        resolver: &'a dyn Resolver,
    ) -> Self {
        let mut keys = vec!["executor", "install", "properties"];
        keys.extend(TEXT_KEYS.map(|(key, _)| key));
        let mut declared = IndexMap::default();
        for (name, value) in document.entries("plugins") {
            let plugin = document.reader.definition("plugin", name, value, &keys);
            check_declaration(&plugin, data_types);
            let is_bundled = name.span.as_ref().is_some_and(is_bundled);
            let namespace =
                name.text.rfind(DELIMITER).map_or("", |end| &name.text[..end + DELIMITER.len()]).to_owned();
            declared.insert(
                name.text.clone(),
                Plugin {
                    namespace,
                    executor: read_executor(&plugin),
                    is_bundled,
                    uploaded: uploaded.remove(&name.text),
                },
            );
        }
        let has_script_plugin = declared.keys().any(|name| name.ends_with(SCRIPT_PLUGIN));
        let (scripts, unresolved) = Default::default();
        Self { declared, has_script_plugin, stored_blueprints, resolver, scripts, unresolved }
    }

    /// Checks that `written` names a script or a plugin's function.
    pub fn resolve<'i>(
        &self,
        written: &str,
        mut inputs: impl Iterator<Item = &'i str>,
        span: Option<&Span>,
        owner: &Record,
    ) -> Implementation {
        let refuse = |problem: &str, help: &str| {
            let first_line = without_password(written.lines().next().unwrap_or_default());
            owner.problem(Error::new(format!("`{first_line}` {problem}")).at(span, "named here").help(help));
        };
        if let Some(text) = self.script(written) {
            if !self.has_script_plugin {
                let help = "import `cloudify/types/types.yaml`, which declares it";
                refuse("is a script, so it needs the `script` plugin", help);
            }
            if let Some(input) = inputs.find(|name| matches!(*name, "script_path" | "script_source")) {
                refuse(
                    &format!("is a script, so `{input}` cannot name another"),
                    &format!("remove `{input}`"),
                );
            }
            return Implementation { text, is_script: true, ..Implementation::default() };
        }
        // The standard plugins take no namespace, so files that have one may name them too.
        let standard = || {
            spellings(written).find(|(_, text)| self.plugins_of(text).any(|(_, plugin)| plugin.is_bundled))
        };
        let text = match self.plugins_of(written).next() {
            Some(_) => written,
            None => standard().map_or(written, |(_, text)| text),
        };
        let mut plugins = self.plugins_of(text);
        match (plugins.next(), plugins.next()) {
            (Some((_, plugin)), None) => {
                return Implementation {
                    text: text.to_owned(),
                    namespace: plugin.namespace.clone(),
                    executor: plugin.executor.clone(),
                    is_script: false,
                    uploaded: plugin.uploaded.clone(),
                };
            }
            (Some((one, _)), Some((other, _))) => {
                refuse(&format!("fits both the plugins `{one}` and `{other}`"), "rename one of them");
            }
            (None, _) if is_of_absent_plugin(Name { text: written, span }, owner) => {}
            (None, _) => {
                let plugin = written.split('.').next().unwrap_or_default();
                let mut help = "a script's path starts from the main file's folder".to_owned();
                if !written.contains('/') && !owner.reader.problems.is_full() {
                    help += &format!(
                        "; {}",
                        suggestion(plugin, self.declared.keys().map(String::as_str), "plugins")
                    );
                }
                refuse("is neither a file of the blueprint nor a function of a declared plugin", &help);
            }
        }
        self.unresolved.borrow_mut().insert(written.to_owned());
        Implementation { text: written.to_owned(), ..Implementation::default() }
    }

    /// `topology`, less the operations and workflows that `resolve` has reported already.
    pub fn without_unresolved(&self, topology: &Topology) -> Topology {
        let (unresolved, mut topology) = (self.unresolved.borrow(), topology.clone());
        topology.workflows.retain(|_, workflow| !unresolved.contains(&workflow.mapping));
        for node in topology.nodes.values_mut() {
            let links = node.relationships.iter_mut();
            let of_links = links.flat_map(|link| [&mut link.source_operations, &mut link.target_operations]);
            for operations in of_links.chain([&mut node.operations]) {
                operations.retain(|_, operation| !unresolved.contains(&operation.implementation));
            }
        }
        topology
    }

    fn plugins_of<'s>(&'s self, text: &'s str) -> impl Iterator<Item = (&'s String, &'s Plugin)> {
        text.match_indices('.').filter_map(move |(dot, _)| self.declared.get_key_value(&text[..dot]))
    }

    /// The script's text, URL or path, with no namespace, if `written` is a script.
    fn script(&self, written: &str) -> Option<String> {
        if let Some(known) = self.scripts.borrow().get(written) {
            return known.clone();
        }
        let script = if written.trim().contains('\n') || scheme(written).is_some() {
            let end_of_names = written.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
            let namespace = written[..end_of_names.unwrap_or(0)].rfind(DELIMITER).filter(|end| *end > 0);
            Some(namespace.map_or(written, |end| &written[end + DELIMITER.len()..]).to_owned())
        } else {
            spellings(written).find_map(|(namespace, path)| self.file(namespace, path))
        };
        self.scripts.borrow_mut().insert(written.to_owned(), script.clone());
        script
    }

    /// A file in the innermost stored blueprint that `namespace` leads into, or else in this one.
    fn file(&self, namespace: &str, path: &str) -> Option<String> {
        let ends = namespace.rmatch_indices(DELIMITER).map(|(end, _)| end);
        let stored = ends.filter_map(|end| self.stored_blueprints.get(&namespace[..end])).next();
        match stored {
            Some(id) => Some(stored_path(id, &normalise(path))).filter(|path| self.resolver.exists(path)),
            None => self.resolver.exists(&normalise(path)).then(|| path.to_owned()),
        }
    }
}

/// The path of a script that is missing is an ordinary mistake.
fn is_of_absent_plugin(function: Name, owner: &Record) -> bool {
    let is_path =
        function.text.contains('/') || function.text.ends_with(".sh") || function.text.ends_with(".py");
    !is_path && owner.reader.problems.is_absent(function, &owner.what, [])
}

/// Each way to read `written` as namespaces and a rest, starting with no namespace.
fn spellings(written: &str) -> impl Iterator<Item = (&str, &str)> {
    let first_folder = written.split('/').next().unwrap_or_default();
    let ends = first_folder.match_indices(DELIMITER).map(|(start, _)| start + DELIMITER.len());
    [0].into_iter().chain(ends).map(|end| written.split_at(end))
}

/// Cloudify takes anything that starts like a URL for one.
fn scheme(text: &str) -> Option<&str> {
    let (scheme, _) = text.split_once(':')?;
    let fits = scheme
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c) || (c == '_' && scheme.contains(DELIMITER)));
    (fits && scheme.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(scheme)
}

fn check_declaration(plugin: &Record, data_types: &DataTypes) {
    for (key, version) in TEXT_KEYS {
        plugin.since(version, key);
        plugin.text(key);
    }
    plugin.since(Version::V1_5, "properties");
    for (name, value) in plugin.entries("properties") {
        let keys = ["type", "description", "display_label", "value"];
        let property = plugin.reader.definition("property", name, value, &keys);
        read_type(&property, "type", data_types);
        property.text("description");
        property.text("display_label");
    }
    plugin.require("executor");
    let has = |key| plugin.get(key).is_some_and(|value| value.as_str() != Some(""));
    let installs = plugin.flag("install").unwrap_or(plugin.get("install").is_none());
    if installs && plugin.is_map() && !has("source") && !has("package_name") {
        plugin.problem(
            Error::new(format!("{} has nothing to install", plugin.what))
                .at(plugin.span, "declared here")
                .help("give it a `source` or a `package_name`, or set `install: false`"),
        );
    }
}

pub fn read_executor(record: &Record) -> Option<String> {
    record.read("executor", "`central_deployment_agent` or `host_agent`", |value| {
        value
            .as_str()
            .filter(|name| matches!(*name, "central_deployment_agent" | HOST_AGENT))
            .map(String::from)
    })
}
