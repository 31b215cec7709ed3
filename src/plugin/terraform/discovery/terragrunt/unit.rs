//! Turns what Terragrunt has rendered of one unit into a Module's settings.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use super::super::environment::file_name;
use super::super::links::{local_state_path, tidy};
use super::super::plain::{mark_each, names_tofu, wiring_with_children};
use super::super::{Root, located_at, logins};
use super::placeholders::Computed;
use super::reads::{Fixed, Mock, Reads};
use super::{Repository, UNIT_FILES, is_unit, local_state};
use crate::model::{Context, Error, Map, Result, Value, without_password};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::config::{Declarations, automatic_values, is_automatic_var_file, values_in};
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::module::{
    find_module, is_cache, is_configuration, is_state_file, needed_outside,
};
use crate::plugin::terraform::run::{LOCK_FILE, write_file};
use crate::plugin::{Machine, programs};
use crate::source::{Spec, is_relative_path};

/// These begin the options of `remote_state` that only tell Terragrunt how to create a backend.
const NOT_FOR_THE_ENGINE: [&str; 13] = [
    "skip_bucket_",
    "skip_accesslogging_",
    "s3_bucket_tags",
    "dynamodb_table_tags",
    "accesslogging_",
    "bucket_sse_",
    "enable_lock_table_ssencryption",
    "enable_bucket_policy_only",
    "disable_aws_client_checksums",
    "disable_bucket_update",
    "gcs_bucket_labels",
    "project",
    "location",
];
const PASSED_FLAGS: [&str; 4] = ["-lock-timeout=", "-parallelism=", "-compact-warnings", "-lock="];
const WITHOUT_EFFECT: [&str; 3] = ["-input=false", "-no-color", "-auto-approve"];

struct Unit<'a> {
    root: Root,
    rendered: &'a Value,
    repository: &'a Repository,
    name_of: &'a dyn Fn(&Path) -> Option<String>,
    /// A folder with the configuration files that the engine would find.
    assembled: &'a Path,
    reads: Reads,
}

pub fn root(
    folder: &Path,
    rendered: &Value,
    repository: &Repository,
    name_of: &dyn Fn(&Path) -> Option<String>,
    machine: &Machine,
) -> Result<(Root, Reads)> {
    let assembled = machine.fetcher.temp_dir()?;
    let root = Root { folder: folder.to_owned(), paths: vec![folder.to_owned()], ..Root::default() };
    let mut unit =
        Unit { root, rendered, repository, name_of, assembled: assembled.path(), reads: Reads::default() };
    let has_source = unit.add_source(machine)?;
    unit.add_files(has_source)?;
    let set_by_arguments = unit.add_arguments()?;
    let declared = Declarations::in_folder(unit.assembled, Flavor::OpenTofu)?;
    let known = unit.add_inputs(&declared, &set_by_arguments)?;
    unit.root.wiring = wiring_with_children(unit.assembled, &known, None)?;
    unit.add_backend()?;
    unit.add_order()?;
    unit.add_the_rest();
    let needs_tofu = declared.needs_tofu || unit.runs_tofu()?;
    let outputs =
        declared.outputs.iter().map(|(name, own)| (name.clone(), own.sensitive == Some(true))).collect();
    let root = Root { needs_tofu, outputs: declared.outputs.into_keys().collect(), ..unit.root };
    Ok((root, Reads { outputs, ..unit.reads }))
}

impl<'a> Unit<'a> {
    fn at(&self, path: &[&str]) -> Option<&'a Value> {
        path.iter().try_fold(self.rendered, |value, key| value.get(key)).filter(|value| value.is_truthy())
    }

    fn entries(&self, path: &[&str]) -> Vec<(&'a str, &'a Value)> {
        let entries = self.at(path).and_then(Value::as_map).into_iter().flat_map(Map::iter);
        entries.map(|(name, value)| (name.text.as_str(), value)).collect()
    }

    fn set(&mut self, section: &str, name: &str, value: Value) {
        let mut entries =
            self.root.settings.get(section).and_then(Value::as_map).cloned().unwrap_or_default();
        entries.insert(name, value);
        self.root.settings.insert(section, entries);
    }

    /// Returns whether the module is somewhere else than in the unit's folder.
    fn add_source(&mut self, machine: &Machine) -> Result<bool> {
        let written = self.at(&["terraform", "source"]).and_then(Value::as_str).unwrap_or(".");
        let is_local = written.starts_with('/') || (is_relative_path(written) && !written.contains("::"));
        let mut source = match is_local {
            true => located_at(&tidy(&self.root.folder.join(written.split('?').next().unwrap_or(written)))),
            false => Map::from_iter([("location", registry_download(written)?.into())]),
        };
        let location = source.get("location").map(as_text).unwrap_or_default();
        let (fetched, mut module) = (None, PathBuf::from(&location));
        let fetched = match is_local {
            true => fetched,
            false => Some(machine.fetcher.fetch(
                &Spec { location: location.clone(), ..Spec::default() },
                None,
                &(),
            )?),
        };
        match &fetched {
            Some(fetched) => {
                module = find_module(fetched, "", &location).map(|(top, inside)| top.join(inside))?
            }
            None => self.root.paths.extend([vec![module.clone()], needed_outside(&module)?].concat()),
        }
        for entry in fs::read_dir(&module)
            .context(|| format!("cannot read {}", without_password(&location)))?
            .flatten()
        {
            self.assemble(&file_name(&entry.path()), &entry.path())?;
        }
        source.values_mut().for_each(|location| logins::mark("", location, false, &self.repository.secrets));
        self.root.settings.insert("source", source);
        Ok(module != self.root.folder)
    }

    fn assemble(&self, name: &str, file: &Path) -> Result<()> {
        let is_read =
            !name.contains('/') && (is_configuration(file) || is_automatic_var_file(name)) && file.is_file();
        let copied = is_read.then(|| fs::copy(file, self.assembled.join(name))).transpose();
        copied.map(drop).context(|| format!("cannot read {}", file.display()))
    }

    /// Terragrunt lays the unit's own files over the module, and then the generated ones.
    fn add_files(&mut self, has_source: bool) -> Result<()> {
        let folder = self.root.folder.clone();
        let code = fs::read_dir(self.assembled)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|own| fs::read_to_string(own.path()));
        let code: String = code.collect();
        let is_copied = |path: &Path| {
            let name = file_name(path);
            let is_seldom_read = name.starts_with('.') || name.ends_with(".hcl") || name.ends_with(".md");
            let is_for_terragrunt =
                UNIT_FILES.contains(&&*name) || is_unit(path) || is_state_file(path) || is_cache(path);
            name == LOCK_FILE || !(is_for_terragrunt || (is_seldom_read && !code.contains(&name)))
        };
        let entries = WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| has_source && is_copied(entry.path())).flatten() {
            let name =
                entry.path().strip_prefix(&folder).unwrap_or(entry.path()).to_string_lossy().into_owned();
            if entry.path().is_file() {
                self.assemble(&name, entry.path())?;
                self.set("files", &name, located_at(entry.path()).into());
            }
        }
        for (_, block) in self.entries(&["generate"]) {
            let text = |name| block.get(name).and_then(Value::as_str).unwrap_or_default();
            let (name, is_disabled) = (text("path"), block.get("disable").is_some_and(Value::is_truthy));
            if is_disabled || (text("if_exists") == "skip" && self.assembled.join(name).exists()) {
                continue;
            }
            if !name.contains('/') {
                write_file(&self.assembled.join(name), text("contents"))?;
            }
            let content = self.live("", text("contents").into(), false)?;
            self.set("files", name, content);
        }
        Ok(())
    }

    /// Returns the names of the variables that they set.
    fn add_arguments(&mut self) -> Result<Vec<String>> {
        let (mut files, mut flags, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (block_name, block) in self.entries(&["terraform", "extra_arguments"]) {
            let list = |name| block.get(name).into_iter().flat_map(Value::children).filter_map(Value::as_str);
            let mut lost = Vec::new();
            if list("commands").any(|command| ["apply", "plan"].contains(&command)) {
                for (name, value) in
                    block.get("env_vars").and_then(Value::as_map).into_iter().flat_map(Map::iter)
                {
                    let value = self.live(&name.text, value.clone(), false)?;
                    self.set("environment_variables", &name.text, value);
                }
                let mut arguments = list("arguments");
                while let Some(argument) = arguments.next() {
                    let (flag, value) = match argument {
                        "-var" | "-var-file" => (argument, arguments.next().unwrap_or_default()),
                        _ => argument.split_once('=').unwrap_or((argument, "")),
                    };
                    match (flag, value.split_once('=')) {
                        ("-var-file", _) => files.push(value),
                        ("-var", Some((name, value))) => {
                            let value = self.live(name, value.into(), false)?;
                            self.set("variables", name, value);
                            names.push(name.to_owned());
                        }
                        _ if PASSED_FLAGS.iter().any(|own| argument.starts_with(own)) => {
                            flags.push(argument.into())
                        }
                        _ => lost.extend(Some(flag).filter(|_| !WITHOUT_EFFECT.contains(&argument))),
                    }
                }
                files.extend(list("required_var_files"));
                files.extend(list("optional_var_files").filter(|file| self.root.folder.join(file).exists()));
            } else {
                lost.push("any of it");
            }
            self.root
                .losses
                .extend(lost.iter().map(|what| {
                    format!("of `extra_arguments \"{block_name}\"`, kedge does not pass {what}")
                }));
        }
        let mut settings: Vec<Value> = Vec::new();
        for file in files {
            let path = Some(tidy(&self.root.folder.join(file))).filter(|path| path.is_file());
            if let Some(path) = &path {
                names.extend(
                    values_in(path.parent().unwrap_or(path), &file_name(path))?
                        .into_iter()
                        .map(|(name, _)| name),
                );
            }
            settings.push(path.as_deref().map_or_else(|| file.into(), |path| located_at(path).into()));
            self.root.paths.extend(path);
        }
        for (name, list) in [("var_files", settings), ("flags_override", flags)] {
            self.root.settings.extend((!list.is_empty()).then(|| (name, list.into())));
        }
        Ok(names)
    }

    /// Terragrunt passes inputs in the environment, where any file outranks them. Returns those that the module takes.
    fn add_inputs(&mut self, declared: &Declarations, set_by_arguments: &[String]) -> Result<Map> {
        let (in_files, mut known) = (automatic_values(self.assembled)?, Map::new());
        for (name, variable) in &declared.variables {
            let given = env::var(format!("TF_VAR_{name}")).ok().map(Value::from);
            let given = given
                .or_else(|| self.rendered.get("inputs")?.get(name).filter(|own| !own.is_null()).cloned());
            let is_outranked = set_by_arguments.contains(name) || in_files.iter().any(|(set, _)| set == name);
            let Some(mut value) = given.filter(|_| !is_outranked) else { continue };
            known.insert(name.as_str(), value.clone());
            // From the environment, a variable with no type gets text. Text also cannot be taken for a function.
            let takes_text =
                variable.type_text.as_deref().is_none_or(|own| own.trim_matches('"') == "string");
            let is_like_a_call = logins::holds_call(&value);
            if is_like_a_call {
                value = as_text(&value).into();
            }
            let is_text = value.as_str().is_some();
            let value = self.live(name, value, variable.sensitive == Some(true))?;
            match is_like_a_call
                || (takes_text && (!is_text || (variable.type_text.is_none() && logins::holds_call(&value))))
            {
                true => self.set("environment_variables", &format!("TF_VAR_{name}"), value),
                false => self.set("variables", name, value),
            }
        }
        Ok(known)
    }

    /// Turns placeholders into functions, and marks secrets.
    fn live(&mut self, name: &str, mut value: Value, is_sensitive: bool) -> Result<Value> {
        let repository = self.repository;
        repository.placeholders.resolve(&mut value, &mut |dependency, path| self.read(dependency, path))?;
        repository.mark_secrets(name, &mut value, is_sensitive);
        Ok(value)
    }

    fn read(&mut self, dependency: &str, path: &[Value]) -> Result<Value> {
        let block = self.at(&["dependency", dependency]).ok_or_else(|| {
            Error::new(format!(
                "it reads the dependency `{dependency}` of another file, and does not declare it"
            ))
        })?;
        let is_skipped = self.repository.placeholders.skipped.contains(dependency)
            && block.get("skip").is_some_and(Value::is_truthy);
        let step = |value: &'a Value, key: &Value| match key.as_str() {
            Some(key) => value.get(key),
            None => value.as_list()?.get(usize::try_from(key.as_i64()?).ok()?),
        };
        let mock = block.get("mock_outputs").and_then(|mock| path.iter().try_fold(mock, step)).cloned();
        if is_skipped || is_disabled(block) {
            return Ok(mock.unwrap_or_default());
        }
        let node = self.node_at(block.get("config_path")).ok_or_else(|| {
            Error::new(format!(
                "it reads outputs of its dependency `{dependency}`, which is not among the adopted units"
            ))
            .help("adopt a folder that holds both")
        })?;
        let start = [node.as_str().into(), "outputs".into(), path[0].clone(), "value".into()];
        let call = Value::from(Map::from_iter([("get_attribute", [&start, &path[1..]].concat().into())]));
        self.reads.mocks.extend(mock.map(|value| Mock {
            node: node.clone(),
            output: as_text(&path[0]),
            call: call.clone(),
            value,
        }));
        self.root.reads.insert(node);
        Ok(call)
    }

    fn node_at(&self, path: Option<&Value>) -> Option<String> {
        let path = tidy(&self.root.folder.join(path?.as_str()?));
        (self.name_of)(if path.is_file() { path.parent()? } else { &path })
    }

    fn add_backend(&mut self) -> Result<()> {
        if let Some(kind) = self.at(&["remote_state", "backend"]).and_then(Value::as_str) {
            let is_for_terragrunt = |name: &str| {
                ["s3", "gcs"].contains(&kind) && NOT_FOR_THE_ENGINE.iter().any(|own| name.starts_with(own))
            };
            let mut options = self.entries(&["remote_state", "config"]);
            options.retain(|(name, value)| !value.is_null() && !is_for_terragrunt(name));
            let renamed = |name| if name == "lock_table" { "dynamodb_table" } else { name };
            let mut options: Map =
                options.into_iter().map(|(name, value)| (renamed(name), value.clone())).collect();
            self.root.wiring.backend = Some((kind.to_owned(), options.clone()));
            mark_each(&mut options);
            options.values_mut().for_each(|value| self.repository.secrets.mark(value));
            self.set("backend", "name", kind.into());
            self.set("backend", "options", options.into());
        }
        let (kind, options) =
            self.root.wiring.backend.clone().unwrap_or_else(|| ("local".to_owned(), Map::new()));
        let Some(path) = local_state_path(&options, None).filter(|_| kind == "local") else { return Ok(()) };
        if self.root.wiring.backend.is_some() {
            self.root.settings.insert("backend", Map::from_iter([("name", "local".into())]));
        }
        self.root.state_file = Some(local_state(&self.root.folder, &path).ok_or_else(|| {
            Error::new(format!("its state, {}, is not there", path.display()))
                .help("if it is not applied, leave it out with `--exclude`")
        })?);
        Ok(())
    }

    fn add_order(&mut self) -> Result<()> {
        let blocks = self.entries(&["dependency"]).into_iter().filter(|(_, block)| !is_disabled(block));
        let listed = self.at(&["dependencies", "paths"]).into_iter().flat_map(Value::children);
        for path in blocks.filter_map(|(_, block)| block.get("config_path")).chain(listed) {
            match self.node_at(Some(path)) {
                Some(node) => _ = self.root.depends_on.insert(node),
                None => self
                    .root
                    .losses
                    .push(format!("it no longer waits for {}, which is not adopted", as_text(path))),
            }
        }
        let in_json = Some(self.root.folder.join(UNIT_FILES[1])).filter(|file| file.exists());
        let unread =
            self.repository.placeholders.unread.iter().map(|file| self.repository.original.join(file));
        for file in unread.chain(in_json).filter(|_| self.at(&["dependency"]).is_some()).collect::<Vec<_>>() {
            self.root.losses.push(format!(
                "kedge cannot read {}, so what that takes from a dependency is fixed at today's value",
                file_name(&file)
            ));
        }
        for Computed { file, written, dependency, output, input } in &self.repository.placeholders.computed {
            let path = self.repository.original.join(file);
            let folder = path.parent().unwrap_or(&path);
            let block = self.at(&["dependency", dependency]);
            // Through `read_terragrunt_config`, a unit reads a dependency that it does not declare.
            let is_own = if is_unit(folder) {
                self.root.folder.starts_with(folder)
            } else {
                block.is_some() || !written.starts_with("dependency")
            };
            if !is_own || block.is_some_and(is_disabled) {
                continue;
            }
            let node = block.and_then(|block| self.node_at(block.get("config_path")));
            let order = if block.is_some() { "" } else { ", and this node does not wait for that one" };
            self.root.losses.push(format!(
                "{} computes with `{written}`, so the result is fixed at today's value{order}",
                file.display()
            ));
            self.reads.fixed.push(Fixed { node, output: output.clone(), input: input.clone() });
        }
        Ok(())
    }

    fn add_the_rest(&mut self) {
        if let Some(role) = self.at(&["iam_role"]) {
            self.set("assume_role", "role_arn", role.clone());
        }
        if self.at(&["prevent_destroy"]).is_some() {
            self.root.settings.insert("protect", vec!["*".into()]);
        }
        for kind in ["before_hook", "after_hook", "error_hook"] {
            let hooks = self.entries(&["terraform", kind]).into_iter();
            self.root
                .losses
                .extend(hooks.map(|(name, _)| format!("kedge does not run its `{kind} \"{name}\"`")));
        }
        let others: [&[&str]; 9] = [
            &["errors"],
            &["exclude"],
            &["engine"],
            &["retryable_errors"],
            &["skip"],
            &["terraform_version_constraint"],
            &["iam_web_identity_token"],
            &["iam_assume_role_duration"],
            &["remote_state", "encryption"],
        ];
        let is_set = |path: &&[&str]| {
            self.at(path).is_some_and(|own| own.as_map().is_none() || own.children().any(Value::is_truthy))
        };
        let lost: Vec<String> = others
            .into_iter()
            .filter(is_set)
            .map(|path| format!("its `{}` does not carry over", path.join(".")))
            .collect();
        self.root.losses.extend(lost);
    }

    /// Unless it is told otherwise, Terragrunt prefers OpenTofu.
    fn runs_tofu(&self) -> Result<bool> {
        let lock = self.root.folder.join(LOCK_FILE);
        let named = env::var("TG_TF_PATH").ok().or_else(|| self.at(&["terraform_binary"]).map(as_text));
        Ok(match named {
            _ if fs::read_to_string(&lock).is_ok_and(|own| own.contains("provider \"")) => names_tofu(&lock)?,
            Some(program) => file_name(Path::new(&program)).contains("tofu"),
            None => programs::on_path("tofu").is_some(),
        })
    }
}

fn is_disabled(dependency: &Value) -> bool {
    dependency.get("enabled").and_then(Value::as_bool) == Some(false)
}

/// A registry answers this URL with the module's real location. Any other source stays as it is.
fn registry_download(source: &str) -> Result<String> {
    let Some(rest) = source.strip_prefix("tfr://") else { return Ok(source.to_owned()) };
    let parts = || {
        let ((host, module), version) =
            rest.split_once("?version=").and_then(|(path, own)| Some((path.split_once('/')?, own)))?;
        let host = ["registry.terraform.io", "registry.opentofu.org"]
            .into_iter()
            .find(|own| host.is_empty() || host == *own)?;
        let (module, inside) = module.split_at(module.find("//").unwrap_or(module.len()));
        Some(format!("https://{host}/v1/modules/{module}/{version}/download{inside}"))
    };
    parts().ok_or_else(|| {
        Error::new(format!("kedge cannot fetch `{}`", without_password(source)))
            .help("it takes a `tfr://` source only from a public registry, and with a `version`: use the module's git URL")
    })
}
