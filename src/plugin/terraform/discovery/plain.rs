//! The root modules that the engine is run in directly.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::environment::{Choices, file_name, remote_workspaces};
use super::links::{climbs_too_far, local_state_path, tidy};
use super::{Discovery, Root, located_at, logins};
use crate::model::{Map, Result, Secrets, Value};
use crate::plugin::Machine;
use crate::plugin::terraform::config::{
    Declarations, DefaultValue, Scope, Wiring, automatic_values, values_in,
};
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::module::{backend_in_note, has_configuration, needed_outside};
use crate::plugin::terraform::run::{LOCK_FILE, read_file};
use crate::plugin::terraform::state::BACKEND_NOTE;

const MOST_CALLS: usize = 1000;
const TOFU_REGISTRY: &str = "registry.opentofu.org";

pub fn roots_among(
    folders: &[PathBuf],
    units: &[PathBuf],
    choices: &Choices,
    machine: &Machine,
) -> Result<Discovery> {
    let modules = folders.iter().filter(|folder| has_configuration(folder) && !units.contains(folder));
    let scope = Scope { variables: &Map::new(), workspace: "default", module_path: "." };
    let modules: Vec<(&PathBuf, Wiring)> =
        modules.map(|own| Ok((own, Wiring::of(own, &scope)?))).collect::<Result<_>>()?;
    let called: BTreeSet<PathBuf> = modules
        .iter()
        .flat_map(|(folder, wiring)| wiring.calls.iter().map(|(call, _)| tidy(&folder.join(call))))
        .collect();
    let (mut live, mut skipped) = (Vec::new(), Vec::new());
    for (folder, Wiring { backend, .. }) in &modules {
        let has_state = local_workspaces(folder, backend.as_ref())
            .is_some_and(|(has_default, named)| has_default || !named.is_empty());
        // A module for Terragrunt has an empty backend block, for the units to fill.
        let has_backend = backend
            .as_ref()
            .is_some_and(|(kind, options)| kind != "local" && (units.is_empty() || !options.is_empty()));
        match (has_state, called.contains(*folder)) {
            (true, _) => live.push(*folder),
            (_, false) if has_backend => live.push(*folder),
            (_, false) => skipped.push((*folder).clone()),
            _ => {}
        }
    }
    choices.check_files_exist(&live)?;
    let root =
        |folder: &&PathBuf| root(folder, choices, machine).map_err(|error| error.within(folder.display()));
    Ok(Discovery { roots: live.iter().map(root).collect::<Result<_>>()?, skipped })
}

/// Returns whether the default workspace has a state, and the others that have one. None for another backend.
fn local_workspaces(folder: &Path, backend: Option<&(String, Map)>) -> Option<(bool, Vec<String>)> {
    let options =
        backend.map_or(Some(Map::new()), |(kind, options)| (kind == "local").then(|| options.clone()))?;
    let holds_state = |workspace| {
        let file = local_state_path(&options, workspace).map(|path| folder.join(path));
        file.is_some_and(|file| file.metadata().is_ok_and(|file| file.len() > 0))
    };
    let above = local_state_path(&options, Some("name")).map(|path| folder.join(path))?;
    let names = fs::read_dir(above.ancestors().nth(2)?)
        .into_iter()
        .flatten()
        .flatten()
        .map(|own| file_name(&own.path()));
    let names: BTreeSet<String> = names.collect();
    Some((holds_state(None), names.iter().filter(|name| holds_state(Some(name))).cloned().collect()))
}

fn root(folder: &Path, choices: &Choices, machine: &Machine) -> Result<Root> {
    let declared = Declarations::in_folder(folder, Flavor::OpenTofu)?;
    let mut root = Root {
        folder: folder.to_owned(),
        outputs: declared.outputs.keys().cloned().collect(),
        ..Root::default()
    };
    root.settings.insert("source", located_at(folder));
    root.paths = [vec![folder.to_owned()], needed_outside(folder)?].concat();
    root.needs_tofu = declared.needs_tofu || declared.encrypts || names_tofu(&folder.join(LOCK_FILE))?;

    let scope = Scope { variables: &Map::new(), workspace: "default", module_path: "." };
    let written = Wiring::of(folder, &scope)?.backend;
    let backend = root.backend_with_options(written, choices)?;
    let (has_default, workspaces) = match local_workspaces(folder, backend.as_ref()) {
        Some(found) => found,
        None => match remote_workspaces(folder, if root.needs_tofu { "tofu" } else { "terraform" }, machine)?
        {
            Some(named) => (named.is_empty(), named),
            None => (false, Vec::new()),
        },
    };
    let workspace = choices.workspace(folder, &workspaces, has_default)?;
    root.settings.extend(workspace.as_deref().map(|name| ("workspace", name.into())));
    root.workspace = workspace.filter(|name| name != "default");

    let variables = root.variables(&declared, choices)?;
    root.wiring = wiring_with_children(folder, &variables, root.workspace.as_deref())?;
    root.wiring.backend = backend.or(Some(("local".to_owned(), Map::new())));
    root.needs_its_place = root.wiring.uses_its_path;
    if let Some(path) = root.own_state_path().filter(|path| path.is_relative()) {
        root.needs_tofu |= names_tofu(&folder.join(&path))?;
        root.state_file = Some(tidy(&folder.join(&path)));
        if climbs_too_far(&path) {
            root.settings.insert("backend", Map::from_iter([("name", "local".into())]));
        }
    }
    Ok(root)
}

impl Root {
    /// Adds what `-backend-config` has given the backend: from a file, or as the last `init` has noted it.
    fn backend_with_options(
        &mut self,
        written: Option<(String, Map)>,
        choices: &Choices,
    ) -> Result<Option<(String, Map)>> {
        let Some((kind, mut options)) = written else { return Ok(None) };
        let note = read_file(&self.folder.join(BACKEND_NOTE))?
            .map(|note| String::from_utf8_lossy(&note).into_owned());
        let note = Some(backend_in_note(note.as_deref()))
            .filter(|own| note.is_some() && own.get("name") == Some(&kind.as_str().into()));
        if let Some(file) = choices.backend_config(&self.folder, note.is_none()) {
            options.extend(plain_values(values_in(file.parent().unwrap_or(&file), &file_name(&file))?));
            let setting = self.file_setting(file);
            self.settings.insert("backend", Map::from_iter([("config_file", setting)]));
        } else if let Some(noted) =
            note.as_ref().and_then(|note| note.get("options")?.as_map()).filter(|_| kind != "cloud")
        {
            let mut added: Map =
                noted.clone().into_iter().filter(|(name, _)| !options.contains(&name.text)).collect();
            options.extend(added.clone());
            mark_each(&mut added);
            self.settings.extend(
                (!added.is_empty()).then(|| ("backend", Map::from_iter([("options", added.into())]).into())),
            );
        }
        Ok(Some((kind, options)))
    }

    /// Adds the variable files and what `TF_VAR_` variables give now. Returns every value that is known.
    fn variables(&mut self, declared: &Declarations, choices: &Choices) -> Result<Map> {
        let mut in_files = automatic_values(&self.folder)?;
        let in_environment = |name: &str| env::var(format!("TF_VAR_{name}")).ok();
        let is_needed = declared.variables.iter().any(|(name, variable)| {
            variable.default.is_none()
                && in_environment(name).is_none()
                && in_files.iter().all(|(set, _)| set != name)
        });
        let mut files = Vec::new();
        for file in choices.var_files(&self.folder, self.workspace.as_deref(), is_needed)? {
            in_files.extend(values_in(file.parent().unwrap_or(&file), &file_name(&file))?);
            files.push(self.file_setting(file));
        }
        self.settings.extend((!files.is_empty()).then(|| ("var_files", files.into())));

        let (mut known, mut given, mut to_parse) = (Map::new(), Map::new(), Map::new());
        for (name, variable) in
            declared.variables.iter().filter(|(name, _)| in_files.iter().all(|(set, _)| set != *name))
        {
            if let Some(mut value) = in_environment(name).map(Value::from) {
                known.insert(name.as_str(), value.clone());
                logins::mark(name, &mut value, variable.sensitive == Some(true), &Secrets::default());
                // Only the engine knows what to make of such a text.
                match variable.type_text.as_deref() == Some("any") {
                    true => to_parse.insert(format!("TF_VAR_{name}"), value),
                    false => given.insert(name.as_str(), value),
                }
            } else if let Some(DefaultValue::Plain(default)) = &variable.default {
                known.insert(name.as_str(), default.clone());
            }
        }
        self.settings.extend((!given.is_empty()).then(|| ("variables", given.into())));
        self.settings.extend((!to_parse.is_empty()).then(|| ("environment_variables", to_parse.into())));
        known.extend(plain_values(in_files));
        Ok(known)
    }

    fn file_setting(&mut self, file: PathBuf) -> Value {
        let inside =
            file.strip_prefix(&self.folder).map(|inside| inside.to_string_lossy().into_owned().into());
        let setting = inside.unwrap_or_else(|_| located_at(&file).into());
        self.paths.push(file);
        setting
    }
}

/// Also has the `terraform_remote_state` blocks of the local modules that it calls.
pub fn wiring_with_children(folder: &Path, variables: &Map, workspace: Option<&str>) -> Result<Wiring> {
    let workspace = workspace.unwrap_or("default");
    let mut wiring = Wiring::of(folder, &Scope { variables, workspace, module_path: "." })?;
    let (mut unread, mut seen) = (wiring.calls.clone(), Vec::new());
    while let Some((path, arguments)) = unread.pop() {
        let call = (tidy(&folder.join(&path)), arguments);
        // Modules that call each other may build ever longer arguments.
        if call.0.is_dir() && !seen.contains(&call) && seen.len() < MOST_CALLS {
            let declared = Declarations::in_folder(&call.0, Flavor::OpenTofu).unwrap_or_default().variables;
            let mut variables: Map = plain_values(
                declared.into_iter().filter_map(|(name, own)| Some((name, own.default?))).collect(),
            )
            .collect();
            variables.extend(call.1.clone());
            let own = Wiring::of(
                &call.0,
                &Scope { variables: &variables, workspace, module_path: &path.to_string_lossy() },
            )?;
            unread.extend(own.calls.into_iter().map(|(call, arguments)| (tidy(&path.join(call)), arguments)));
            wiring.remote_states.extend(own.remote_states);
            wiring.uses_its_path |= own.uses_its_path;
            seen.push(call);
        }
    }
    Ok(wiring)
}

pub fn mark_each(settings: &mut Map) {
    let names: Vec<String> = settings.names().map(str::to_owned).collect();
    names
        .iter()
        .zip(settings.values_mut())
        .for_each(|(name, own)| logins::mark(name, own, false, &Secrets::default()));
}

/// Whether a lock file or a state has providers from OpenTofu's registry.
pub fn names_tofu(file: &Path) -> Result<bool> {
    Ok(String::from_utf8_lossy(&read_file(file)?.unwrap_or_default()).contains(TOFU_REGISTRY))
}

fn plain_values(values: Vec<(String, DefaultValue)>) -> impl Iterator<Item = (String, Value)> {
    values.into_iter().map(|(name, value)| match value {
        DefaultValue::Plain(value) => (name, value),
        DefaultValue::Computed => (name, Value::unknown()),
    })
}
