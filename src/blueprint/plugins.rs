//! The `plugins` section, and what an implementation names: a plugin's function or a script.
//!
//! This is the language's view only. Whether kedge can run a declared plugin is decided elsewhere.

use std::cell::RefCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::imports::{Resolver, is_url, normalise};
use super::reader::Record;
use super::version::Version;
use crate::model::{Error, Span, suggestion, without_password};

const SCRIPT_PLUGIN: &str = "script";
/// Keys that say where a plugin's code comes from, with the version that introduced each.
const PACKAGE_KEYS: [(&str, Version); 8] = [
    ("source", Version::V1_0),
    ("install_arguments", Version::V1_1),
    ("package_name", Version::V1_2),
    ("package_version", Version::V1_2),
    ("supported_platform", Version::V1_2),
    ("distribution", Version::V1_2),
    ("distribution_version", Version::V1_2),
    ("distribution_release", Version::V1_2),
];

pub struct Plugins<'a> {
    /// Each declared plugin's executor.
    executors: IndexMap<String, Option<String>>,
    resolver: &'a dyn Resolver,
    /// Every node of a type names the same implementations, so the resolver is asked only once.
    is_file: RefCell<HashMap<String, bool>>,
}

impl<'a> Plugins<'a> {
    pub fn read(document: &Record, resolver: &'a dyn Resolver) -> Self {
        let mut keys = vec!["executor", "install", "properties", "properties_description"];
        keys.extend(PACKAGE_KEYS.map(|(key, _)| key));
        let mut executors = IndexMap::new();
        for (name, value) in document.entries("plugins") {
            let plugin = document.reader.definition("plugin", name, value, &keys);
            for (key, version) in PACKAGE_KEYS {
                plugin.since(version, key);
                plugin.text(key);
            }
            plugin.since(Version::V1_5, "properties");
            plugin.map("properties");
            plugin.require("executor");
            if plugin.flag("install") != Some(false)
                && plugin.get("source").or(plugin.get("package_name")).is_none()
            {
                plugin.problem(
                    Error::new(format!("{} has nothing to install", plugin.what))
                        .at(plugin.span, "declared here")
                        .help("give it a `source` or a `package_name`, or set `install: false`"),
                );
            }
            executors.insert(name.text.clone(), read_executor(&plugin));
        }
        Self { executors, resolver, is_file: RefCell::default() }
    }

    /// Checks that `implementation` names something, and gives its plugin's executor if it has one.
    pub fn check_implementation<'i>(
        &self,
        implementation: &str,
        mut inputs: impl Iterator<Item = &'i str>,
        span: Option<&Span>,
        owner: &Record,
    ) -> Option<String> {
        let refuse = |problem: &str, help: String| {
            let first_line = without_password(implementation.lines().next().unwrap_or_default());
            owner.problem(Error::new(format!("`{first_line}` {problem}")).at(span, "named here").help(help));
        };
        if self.is_script(implementation) {
            if !self.executors.contains_key(SCRIPT_PLUGIN) {
                let help = "import `cloudify/types/types.yaml`, which declares it".to_owned();
                refuse("is a script, so it needs the `script` plugin", help);
            }
            if let Some(input) = inputs.find(|name| matches!(*name, "script_path" | "script_source")) {
                refuse(
                    &format!("is a script, so `{input}` cannot name another"),
                    format!("remove `{input}`"),
                );
            }
            return None;
        }
        let prefixes = implementation.match_indices('.').map(|(dot, _)| &implementation[..dot]);
        let mut plugins = prefixes.filter_map(|prefix| self.executors.get_key_value(prefix));
        match (plugins.next(), plugins.next()) {
            (Some((_, executor)), None) => return executor.clone(),
            (Some((one, _)), Some((other, _))) => {
                refuse(
                    &format!("fits both the plugins `{one}` and `{other}`"),
                    "rename one of them".to_owned(),
                );
            }
            (None, _) => {
                let plugin = implementation.split('.').next().unwrap_or_default();
                let mut help = "a script's path starts from the main file's folder".to_owned();
                if !implementation.contains('/') {
                    help += &format!(
                        "; {}",
                        suggestion(plugin, self.executors.keys().map(String::as_str), "plugins")
                    );
                }
                refuse("is neither a file of the blueprint nor a function of a declared plugin", help);
            }
        }
        None
    }

    fn is_script(&self, implementation: &str) -> bool {
        let is_inline = implementation.trim().contains('\n');
        is_inline || is_url(implementation) || {
            let mut is_file = self.is_file.borrow_mut();
            *is_file.entry(normalise(implementation)).or_insert_with_key(|path| self.resolver.exists(path))
        }
    }
}

pub fn read_executor(record: &Record) -> Option<String> {
    record.read("executor", "`central_deployment_agent` or `host_agent`", |value| {
        value
            .as_str()
            .filter(|name| matches!(*name, "central_deployment_agent" | "host_agent"))
            .map(String::from)
    })
}
