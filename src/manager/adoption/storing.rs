//! Makes the deployment of an adoption: first in a scratch home, where it is planned, and then in the real one.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use tempfile::TempDir;

use super::Adoption;
use crate::executor::{Observer, Stop};
use crate::manager::blueprints::files::BlueprintFiles;
use crate::manager::blueprints::scaffold::save_blueprint;
use crate::manager::changes::Work;
use crate::manager::instances::states::read_state_file;
use crate::manager::runner::{RunKind, Started};
use crate::manager::{
    Adoptions, Approval, Given, Manager, NewDeployment, NewId, SecretChange, Start, Upload,
};
use crate::model::{BlobId, Context, Error, ErrorKind, PlanOutcome, Result};
use crate::store::{Secret, StoredDeployment, StoredPlan};

/// What a plan of every node has shown.
pub struct Trial {
    /// The scratch home, which holds the plan's diffs.
    pub manager: Manager,
    pub plan: StoredPlan,
    _folder: TempDir,
}

impl Trial {
    /// Returns the nodes that an apply would change.
    pub fn changed_nodes(&self) -> Vec<&str> {
        let nodes = self.plan.details.nodes.iter();
        let changed =
            nodes.filter(|node| node.previews().any(|preview| preview.outcome != PlanOutcome::NoChanges));
        changed.map(|node| node.node_id.as_str()).collect()
    }
}

impl Adoptions<'_> {
    /// `observer` is given the run, and returns what is to follow it.
    pub fn try_out(
        &self,
        adoption: &Adoption,
        observer: impl FnOnce(&Started) -> Arc<dyn Observer>,
        stop: Stop,
    ) -> Result<Trial> {
        let folder = self.home.machine.fetcher.temp_dir()?;
        let manager = Manager::open(self.home.scratch_in(folder.path())?, self.user.clone())?;
        // A shared blueprint may read more secrets than the roots have.
        self.store
            .secrets()?
            .into_iter()
            .try_for_each(|own| manager.store.put_secret(&Secret { made_by: None, ..own }, true).map(drop))?;

        let stored = manager.adoptions().create(adoption, Approval::None, &mut Vec::new())?;
        let started =
            Started { run_kind: RunKind::Trial, ..manager.adoptions().start(adoption, &stored, true)? };
        let observer = observer(&started);
        let finished = manager.executions().run(started, observer, stop)?;
        let mut plan = finished.result.and_then(|()| finished.plan.ok_or_else(Error::cancelled))?;
        // The only setting that differs is the one that has asked for the plans.
        plan.details.settings.clear();
        self.check_states_are_free(&manager, &stored)?;
        Ok(Trial { manager, plan, _folder: folder })
    }

    /// Writes the blueprint and stores the deployment. After a failure nothing of that is left.
    pub fn take_over(
        &self,
        adoption: &Adoption,
        approval: Approval,
        observer: Arc<dyn Observer>,
        stop: Stop,
    ) -> Result<()> {
        adoption.new_text.iter().try_for_each(|text| save_blueprint(&adoption.file, text, false))?;
        let (mut new_secrets, mut created) = (Vec::new(), None);
        let taken = self.create(adoption, approval, &mut new_secrets).and_then(|stored| {
            let started = self.start(adoption, created.insert(stored), false)?;
            self.executions().run(started, observer, stop)?.result
        });
        let Err(error) = taken else { return Ok(()) };
        let undo = || {
            if let Some(stored) = created {
                self.deployments().delete(&stored.id, true, true)?;
                self.audited("blueprint.delete", &stored.blueprint_id)
                    .delete_blueprint_if_unused(&stored.blueprint_id)?;
            }
            new_secrets.iter().try_for_each(|key| self.audited("secret.delete", key).delete_secret(key))?;
            let removed = adoption.new_text.iter().try_for_each(|_| fs::remove_file(&adoption.file));
            removed.context(|| format!("cannot remove {}", adoption.file.display()))
        };
        Error::all([error].into_iter().chain(undo().err()))
    }

    fn create(
        &self,
        adoption: &Adoption,
        approval: Approval,
        new_secrets: &mut Vec<String>,
    ) -> Result<StoredDeployment> {
        let Adoption { deployment_id: id, file, .. } = adoption;
        for (key, value) in adoption.secrets.iter() {
            if self.store.secret(&key.text)?.is_none() {
                self.secrets().create(
                    &key.text,
                    SecretChange { value: Some(value.clone()), hidden: None, visibility: None },
                    false,
                )?;
                new_secrets.push(key.text.clone());
            }
        }
        let (location, visibility) = (file.to_string_lossy().into_owned(), "tenant".to_owned());
        let files = match adoption.new_text.as_ref().filter(|_| !file.exists()) {
            Some(text) => BlueprintFiles::unsaved(&self.home, file, text),
            None => BlueprintFiles::open(&self.home, &location, None)?,
        };
        let upload = Upload {
            packed: None,
            location,
            main_file: None,
            id: Some(id.clone()),
            labels: Vec::new(),
            visibility: visibility.clone(),
        };
        let new = NewDeployment {
            id: NewId::Given(id.clone()),
            inputs: adoption
                .inputs
                .clone()
                .into_iter()
                .map(|(name, value)| (name, Given::Typed(value)))
                .collect(),
            display_name: None,
            labels: Vec::new(),
            visibility,
            approval,
            rollback_on_failure: false,
        };
        self.deployments().create_with_blueprint(
            self.blueprints().check_files(&files, &upload)?,
            false,
            &new,
            None,
        )
    }

    fn start(&self, adoption: &Adoption, stored: &StoredDeployment, plans: bool) -> Result<Started> {
        let (lock, deployment) = self.executions().take(stored, &Start::default())?;
        let mut states: HashMap<String, BlobId> = HashMap::new();
        for (node, file) in
            adoption.nodes.iter().filter_map(|node| Some((&node.name, node.state_file.as_ref()?)))
        {
            let content = read_state_file(file, true)?;
            let [instance] = deployment.instances_of(node) else {
                return Err(Error::new(format!("`{node}` has several instances, and there is one state")));
            };
            states.insert(
                deployment.instances[*instance].id.clone(),
                self.store.add_blob(stored.key, &content)?,
            );
        }
        let spec = Start::default().spec(Work::Adopt { states, plans })?;
        self.executions().start_change(deployment, spec, false, &Start::default(), lock)
    }

    /// Two deployments with one state, or with a copy each, would destroy each other's resources.
    fn check_states_are_free(&self, scratch: &Manager, adopted: &StoredDeployment) -> Result<()> {
        let mut held = HashMap::new();
        for other in self.store.deployments()? {
            for instance in self.store.instances(other.key)? {
                let state =
                    self.store.latest_state(other.key, &instance.id)?.filter(|state| state.resources > 0);
                held.extend(state.map(|state| (state.lineage, (other.id.clone(), instance.node_id))));
            }
        }
        let mut errors = Vec::new();
        for instance in scratch.store.instances(adopted.key)? {
            let by_lineage = scratch
                .store
                .latest_state(adopted.key, &instance.id)?
                .and_then(|own| held.get(&own.lineage).cloned());
            let by_place = scratch
                .store
                .claim_of(adopted.key, &instance.id)?
                .map(|place| self.store.holder_of(&place))
                .transpose()?;
            errors.extend(by_lineage.or(by_place.flatten()).map(|(deployment, node)| {
                Error::new(format!("the state of `{}` is held by `{node}` of the deployment `{deployment}`", instance.node_id))
                    .kind(ErrorKind::Conflict)
                    .help("leave that root out with `--exclude`, or choose its other environment with `--workspace`")
            }));
        }
        Error::all(errors)
    }
}
