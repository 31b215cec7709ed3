//! Packs a Module's working folder so that the engine can go on in it without kedge.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::placement::backend_in_note;
use super::session::RunMode;
use super::{Module, Values, not_installed};
use crate::model::{Answer, BlobId, Context, Map, Result, Reveal, Value};
use crate::plugin::attachments;
use crate::plugin::fields::{Fields, as_variable};
use crate::plugin::terraform::config::automatic_values;
use crate::plugin::terraform::run::{PROVIDERS, Run, read_file, write_file};
use crate::plugin::terraform::state::{BACKEND_NOTE, StatePlace};
use crate::source::archive;

pub const ENVIRONMENT_FILE: &str = "kedge.env";
/// The engine reads it before the other automatic files, as it does the environment.
const FROM_ENVIRONMENT: &str = "00_kedge.auto.tfvars.json";

/// The answer of an export. Its paths are relative to the top of `archive`.
#[derive(Serialize, Deserialize)]
pub struct Exported {
    pub archive: BlobId,
    pub module: PathBuf,
    /// None for a state that stays in its backend.
    pub state_file: Option<PathBuf>,
    /// The files in which the module reads other Modules' outputs, in the order of its `state_links`.
    pub state_links: Vec<PathBuf>,
    /// What the user has to supply by hand.
    pub notes: Vec<String>,
}

impl Module<'_> {
    pub fn export(&mut self) -> Result<()> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        let (values, mut exported) = (self.with_current_secrets(&applied.values), None);
        let mut work = |run: &mut Run| {
            run.pull()?;
            pack(run).map(|packed| exported = Some(packed))
        };
        self.session(applied.run_spec(values, RunMode::ChangeState), &mut work).result?;
        self.answer =
            Answer::Export(serde_json::to_value(exported).context(|| "cannot describe the export")?);
        Ok(())
    }
}

fn pack(run: &mut Run) -> Result<Exported> {
    let (tree, module) = (run.workdir.tree(), run.workdir.module(run.snapshot));
    let is_held = matches!(run.place, StatePlace::Database(_));
    // No flag will give the backend its options, so the block has to hold them all.
    if !is_held && (run.values.backend_config.is_some() || !run.values.backend_options.is_empty()) {
        let note = read_file(&module.join(BACKEND_NOTE))?.unwrap_or_default();
        let backend = Fields::of(&backend_in_note(Some(&String::from_utf8_lossy(&note))));
        (run.values.backend_name, run.values.backend_options) =
            (backend.text("name")?, backend.map("options")?);
        run.write_configuration()?;
    }
    run.write_automatic_var_files()?;
    run.write_state_links()?;
    if let Some(workspace) = run.values.workspace() {
        write_file(&module.join(".terraform/environment"), workspace)?;
    }
    let has_environment = write_environment(run)?;

    let mut left_out = vec![module.join(PROVIDERS), module.join(".terraform/plugin_path")];
    left_out.extend((!is_held).then(|| module.join(BACKEND_NOTE)));
    let zip = archive::pack(&tree, &|path| {
        !left_out.contains(&tree.join(path)) && !path.ends_with(attachments::FOLDER)
    })?;
    let inside = |path: PathBuf| path.strip_prefix(&tree).ok().map(PathBuf::from);
    Ok(Exported {
        archive: run.host.write_blob(&zip)?,
        state_file: run.place.file(&module).and_then(inside),
        state_links: run.state_link_files()?.into_iter().filter_map(inside).collect(),
        module: inside(module).unwrap_or_default(),
        notes: notes(&run.values, has_environment, !run.engine.providers.is_empty()),
    })
}

/// Variables go into a file of variables, and the rest into one for a shell. Returns whether there is such a rest.
fn write_environment(run: &Run) -> Result<bool> {
    let module = run.workdir.module(run.snapshot);
    let (declared, in_files) = (run.declarations().unwrap_or_default().variables, automatic_values(&module)?);
    let (mut variables, mut lines) = (Map::new(), String::new());
    for (name, value) in run.values.environment.iter().filter(|(name, _)| name.text != "TF_WORKSPACE") {
        let Some(text) = as_variable(value) else { continue };
        match name.text.strip_prefix("TF_VAR_") {
            Some(name) if declared.contains_key(name) && in_files.iter().all(|(set, _)| set != name) => {
                variables.insert(name, Value::from(text));
            }
            Some(_) => {}
            None => {
                let line = shlex::try_join(["export", &format!("{}={text}", name.text)]);
                lines += &(line.context(|| format!("cannot write `{}`", name.text))? + "\n");
            }
        }
    }
    variables.extend(run.texts_as_declared(&variables));
    if !variables.is_empty() {
        write_file(&module.join(FROM_ENVIRONMENT), format!("{:#}", variables.to_json(Reveal::Yes)))?;
    }
    if !lines.is_empty() {
        write_file(&module.join(ENVIRONMENT_FILE), &lines)?;
    }
    Ok(!lines.is_empty())
}

fn notes(values: &Values, has_environment: bool, has_own_providers: bool) -> Vec<String> {
    let all = [
        (
            has_environment,
            format!(
                "its environment variables are in {ENVIRONMENT_FILE}: run `. ./{ENVIRONMENT_FILE}` first"
            ),
        ),
        (
            values.access.role.is_some(),
            "it runs as the role in `assume_role`, which you must assume yourself".to_owned(),
        ),
        (!values.options.targets.is_empty(), "a plan is no longer limited to its `targets`".to_owned()),
        (!values.protect.0.is_empty(), "nothing enforces its `protect`".to_owned()),
        (has_own_providers, "the providers in its engine's `plugins` need a mirror of yours".to_owned()),
    ];
    all.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note).collect()
}
