//! `kedge adopt`: describes live roots in a blueprint, plans that in a scratch home, and only then stores it.

mod inputs;
mod layout;
mod sharing;
mod storing;

use std::path::{Path, PathBuf};

use super::Adoptions;
use super::blueprints::scaffold::text::{Draft, DraftModule};
use crate::blueprint::read_values;
use crate::model::{Context, Error, ErrorKind, Map, Result, Value, check_id};
use crate::plugin::discovery::{self, Discovery, Root};
use crate::source::read_small_file;
pub use discovery::Choices;
use layout::Layout;
pub use storing::Trial;

/// All that has been found out about a folder. Nothing of it is stored yet.
pub struct Adoption {
    pub deployment_id: String,
    /// Where the blueprint is, or will be.
    pub file: PathBuf,
    /// None if the file exists, and is shared with another environment.
    pub new_text: Option<String>,
    pub nodes: Vec<AdoptedNode>,
    pub skipped: Vec<PathBuf>,
    /// The values of the inputs that differ from the blueprint's defaults.
    pub inputs: Map,
    secrets: Map,
}

pub struct AdoptedNode {
    pub name: String,
    pub folder: PathBuf,
    /// The local state that kedge takes in.
    pub state_file: Option<PathBuf>,
    /// What does not carry over.
    pub losses: Vec<String>,
}

impl Adoption {
    pub fn secret_keys(&self) -> impl Iterator<Item = &str> {
        self.secrets.names()
    }
}

impl Adoptions<'_> {
    /// `choices.name` is the id of the new deployment.
    pub fn examine(&self, folder: &Path, file: Option<&Path>, choices: &Choices) -> Result<Adoption> {
        let id = &choices.name;
        check_id("deployment", id)?;
        if self.store.deployment(id)?.is_some() {
            return Err(Error::new(format!("there is already a deployment `{id}`"))
                .kind(ErrorKind::Conflict)
                .help("choose another id with `-d`"));
        }
        let folder = folder.canonicalize().context(|| format!("cannot read {}", folder.display()))?;
        let Discovery { roots, skipped } = discovery::discover(&folder, choices, &self.home.machine)?;
        let layout = Layout::of(&folder, &roots, file)?;
        let mut modules: Vec<DraftModule> = roots.iter().map(|root| draft_of(root, &layout)).collect();
        let secrets = inputs::take_secrets(&mut modules, id);
        self.check_secrets_are_free(&secrets)?;

        let shared =
            layout.file.exists().then(|| shared_inputs(&layout.file, &mut modules, id)).transpose()?;
        let node = |(Root { folder, state_file, .. }, module): (Root, &DraftModule)| AdoptedNode {
            name: module.name.clone(),
            folder,
            state_file,
            losses: module.remarks.clone(),
        };
        let nodes = roots.into_iter().zip(&modules).map(node).collect();
        let new_text = shared.is_none().then(|| {
            modules
                .iter_mut()
                .flat_map(|own| &mut own.remarks)
                .for_each(|own| *own = format!("Not carried over: {own}."));
            let defaults = inputs::take_inputs(&mut modules, &layout.written(&folder), id).into_iter();
            let inputs = defaults.map(|(name, value)| (name, Map::from_iter([("default", value)]).into()));
            Draft { heading: Vec::new(), inputs: inputs.collect(), modules }.text()
        });
        let inputs = shared.unwrap_or_default();
        Ok(Adoption {
            deployment_id: id.clone(),
            file: layout.file,
            new_text,
            nodes,
            skipped,
            inputs,
            secrets,
        })
    }

    fn check_secrets_are_free(&self, secrets: &Map) -> Result<()> {
        for (key, value) in secrets.iter() {
            if self.store.secret(&key.text)?.is_some_and(|stored| stored.value != *value) {
                return Err(Error::new(format!(
                    "there is already a secret `{}`, with another value",
                    key.text
                ))
                .help("delete it, or give the deployment another id"));
            }
        }
        Ok(())
    }
}

fn draft_of(root: &Root, layout: &Layout) -> DraftModule {
    DraftModule {
        name: root.name.clone(),
        remarks: root.losses.clone(),
        needs_tofu: root.needs_tofu,
        settings: layout.settings_of(root),
        depends_on: root.depends_on.iter().cloned().collect(),
        outputs: root.outputs.clone(),
    }
}

fn shared_inputs(file: &Path, modules: &mut [DraftModule], deployment_id: &str) -> Result<Map> {
    let name = file.display().to_string();
    let blueprint = read_values(&name, &read_small_file(file, &name)?)?;
    let inputs = sharing::inputs_for(&blueprint, modules, deployment_id).map_err(|error| {
        error
            .within(format!("{name} exists, and does not fit these roots"))
            .help("make what differs an input there, or name a new file with `-o`")
    })?;
    let default = |name: &str| -> Option<&Value> { blueprint.get("inputs")?.get(name)?.get("default") };
    Ok(inputs.into_iter().filter(|(name, value)| default(&name.text) != Some(value)).collect())
}
