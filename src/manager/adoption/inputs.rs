//! Takes out of the roots' settings what a blueprint must not fix: secrets, and all that may differ between environments.

use crate::blueprint::Call;
use crate::manager::blueprints::scaffold::text::{DraftModule, call, free_name};
use crate::manager::blueprints::scaffold::variables::secret_key;
use crate::model::{Map, Value};
use crate::plugin::discovery::holds_call;
use crate::source::is_relative_path;

pub const WORKSPACE: &str = "workspace";
const FOLDER: &str = "folder";
pub const SECRET_PREFIX: &str = "secret_prefix";

/// Is given a name for a value, and returns what is to stand in its place.
type Replace<'a> = &'a mut dyn FnMut(&str, &Value) -> Value;

/// Puts `get_secret` in the place of each secret. Returns them by key.
pub fn take_secrets(modules: &mut [DraftModule], deployment_id: &str) -> Map {
    fn visit(name: &str, value: &mut Value, replace: Replace) {
        if value.secret {
            *value = replace(&secret_key(name.trim_start_matches("TF_VAR_")), value);
            return;
        }
        let keys = value.as_map().filter(|_| Call::of(value).is_none()).into_iter().flat_map(Map::names);
        let mut keys = keys.map(str::to_owned).collect::<Vec<_>>().into_iter();
        value
            .children_mut()
            .for_each(|child| visit(&keys.next().unwrap_or_else(|| name.to_owned()), child, replace));
    }
    let each = |settings: &mut Map, replace: Replace| {
        settings.values_mut().for_each(|setting| visit("", setting, replace))
    };
    let key = |name: &str| format!("{deployment_id}_{name}");
    let secrets = take(modules, &each, &|name| call("get_secret", key(name)));
    secrets.into_iter().map(|(name, value)| (key(&name.text), value)).collect()
}

/// Puts `get_input` in the place of what another environment may set otherwise. Returns the inputs' values.
/// `folder` is the adopted folder, as the blueprint writes it.
pub fn take_inputs(modules: &mut [DraftModule], folder: &str, deployment_id: &str) -> Map {
    let each = |settings: &mut Map, replace: Replace| {
        let workspace = settings.get(WORKSPACE).and_then(Value::as_str).map(str::to_owned);
        let names: Vec<String> = settings.names().map(str::to_owned).collect();
        for (name, setting) in names.iter().zip(settings.values_mut()) {
            Places { folder, deployment_id, workspace: workspace.as_deref(), replace }.setting(name, setting);
        }
    };
    take(modules, &each, &|name| call("get_input", name))
}

/// Values of one name share it if they are equal in all nodes. Otherwise each gets its node's name in front.
fn take(
    modules: &mut [DraftModule],
    each: &dyn Fn(&mut Map, Replace),
    reading: &dyn Fn(&str) -> Value,
) -> Map {
    let mut found: Vec<(String, Value)> = Vec::new();
    for module in modules.iter() {
        each(&mut module.settings.clone(), &mut |name, value| {
            found.push((name.to_owned(), value.clone()));
            value.clone()
        });
    }
    let mut taken = Map::new();
    for DraftModule { name: node, settings, .. } in modules {
        each(settings, &mut |name, value| {
            let is_shared = found.iter().all(|(other, own)| other != name || own == value);
            let key = if is_shared { name.to_owned() } else { secret_key(&format!("{node}_{name}")) };
            let key = free_name(&key, |own| taken.get(own).is_some_and(|earlier| earlier != value));
            taken.insert(key.as_str(), value.clone());
            reading(&key)
        });
    }
    taken
}

struct Places<'a> {
    folder: &'a str,
    deployment_id: &'a str,
    workspace: Option<&'a str>,
    replace: Replace<'a>,
}

impl Places<'_> {
    fn setting(&mut self, name: &str, setting: &mut Value) {
        match name {
            "source" => self.file("source", setting),
            "source_path" => self.path(setting),
            WORKSPACE => self.value(name, setting),
            "var_files" => setting.children_mut().for_each(|file| self.file("var_file", file)),
            "variables" | "environment_variables" | "assume_role" | "files" => {
                let keys: Vec<String> =
                    setting.as_map().into_iter().flat_map(Map::names).map(str::to_owned).collect();
                for (key, value) in keys.iter().zip(setting.children_mut()) {
                    match value.get_mut("location").filter(|_| name == "files") {
                        Some(location) => self.path(location),
                        None => self.value(&secret_key(key.trim_start_matches("TF_VAR_")), value),
                    }
                }
            }
            "backend" => {
                setting.get_mut("config_file").into_iter().for_each(|file| self.file("backend_config", file));
                setting.get_mut("options").into_iter().for_each(|options| self.backend_options(options));
            }
            "state_links" => setting
                .children_mut()
                .filter_map(|link| link.get_mut("path"))
                .for_each(|path| self.link(path)),
            _ => {}
        }
    }

    /// What reads another node stays as it is, but for the keys of its secrets.
    fn value(&mut self, name: &str, value: &mut Value) {
        if !holds_call(value) && !value.is_null() {
            *value = (self.replace)(name, value);
        } else {
            self.secret_keys(value);
        }
    }

    fn secret_keys(&mut self, value: &mut Value) {
        match value.get_mut("get_secret") {
            Some(key) => self.cut(key, SECRET_PREFIX, self.deployment_id, 0),
            None => value.children_mut().for_each(|child| self.secret_keys(child)),
        }
    }

    /// A file or a folder that moves with the environment's folder needs no input of its own.
    fn file(&mut self, name: &str, file: &mut Value) {
        let is_in_module = file.as_str().is_some();
        let Some(location) = (if is_in_module { Some(file) } else { file.get_mut("location") }) else {
            return;
        };
        let is_local = |text: &str| text.starts_with('/') || (is_relative_path(text) && !text.contains("::"));
        match location.as_str() {
            Some(text)
                if !is_in_module && (self.is_in_folder(text) || (name == "source" && is_local(text))) =>
            {
                self.path(location)
            }
            _ => self.value(name, location),
        }
    }

    fn is_in_folder(&self, path: &str) -> bool {
        self.folder != "." && std::path::Path::new(path).starts_with(self.folder)
    }

    fn path(&mut self, path: &mut Value) {
        if path.as_str().is_some_and(|text| self.is_in_folder(text)) {
            self.cut(path, FOLDER, self.folder, 0);
        }
    }

    fn link(&mut self, path: &mut Value) {
        let found = self
            .workspace
            .zip(path.as_str())
            .and_then(|(name, text)| Some((name, text.rfind(&format!("/{name}/"))? + 1)));
        found.into_iter().for_each(|(name, at)| self.cut(path, WORKSPACE, name, at));
    }

    /// Makes an input of `part`, which the text has at the offset `at`.
    fn cut(&mut self, value: &mut Value, name: &str, part: &str, at: usize) {
        let Some(text) = value.as_str().filter(|text| text[at..].starts_with(part)).map(str::to_owned) else {
            return;
        };
        let pieces = [text[..at].into(), (self.replace)(name, &part.into()), text[at + part.len()..].into()];
        let mut pieces: Vec<Value> = pieces.into_iter().filter(|piece| piece.as_str() != Some("")).collect();
        *value = if pieces.len() == 1 { pieces.remove(0) } else { call("concat", pieces) };
    }

    /// The options that all nodes are likely to share become one input.
    fn backend_options(&mut self, options: &mut Value) {
        let is_own = |name: &str, value: &Value| {
            ["key", "prefix", "path"].contains(&name) || name.ends_with("address") || holds_call(value)
        };
        let (own, shared): (Vec<_>, Vec<_>) = options
            .as_map()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .partition(|(name, value)| is_own(&name.text, value));
        let mut own: Map = own.into_iter().collect();
        let names: Vec<String> = own.names().map(|name| format!("state_{name}")).collect();
        names.iter().zip(own.values_mut()).for_each(|(name, value)| self.value(name, value));
        let shared = (!shared.is_empty())
            .then(|| (self.replace)("backend", &shared.into_iter().collect::<Map>().into()));
        *options = match shared {
            None => own.into(),
            Some(shared) if own.is_empty() => shared,
            Some(shared) => call("merge", vec![shared, own.into()]),
        };
    }
}
