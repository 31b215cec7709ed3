//! Finds, stores and deletes the blueprint of a Component's deployment.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Component;
use super::record::Source;
use crate::manager::Upload;
use crate::manager::blueprints::files::BlueprintFiles;
use crate::manager::changes::Chosen;
use crate::model::{BlobId, Error, Level, Map, Purpose, Result, Value, When, decide, without_password};
use crate::plugin::{self, ComponentTask};
use crate::store::{BlueprintDetails, StoredBlueprint, StoredDeployment};

/// The most deployments in one line of parents and children.
const DEEPEST: usize = 8;

/// A blueprint that may not be stored under its id yet. Its files are kept with the parent.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PinnedBlueprint {
    pub id: String,
    pub archive: BlobId,
    pub details: BlueprintDetails,
}

impl From<StoredBlueprint> for PinnedBlueprint {
    fn from(StoredBlueprint { id, archive, details, .. }: StoredBlueprint) -> Self {
        Self { id, archive, details }
    }
}

impl Component<'_> {
    pub(super) fn upload(&mut self) -> Result<()> {
        self.check_settings()?;
        if self.is_linked() { Ok(()) } else { self.store_blueprint(self.blueprint()?).map(drop) }
    }

    /// The blueprint that its deployment is to have.
    pub(super) fn blueprint(&self) -> Result<PinnedBlueprint> {
        let (blueprints, settings) = (self.manager.blueprints(), &self.settings.blueprint);
        let planned = self.plan.as_ref().and_then(|plan| plan.saved.blueprint.clone());
        let mut chosen = match (planned, self.promoted_from()?, &settings.id) {
            (Some(planned), ..) => planned,
            (_, Some(from), _) => blueprints.get(&from.stored.blueprint_id)?.into(),
            (.., Some(id)) if settings.is_external => blueprints.get(id)?.into(),
            _ => self.blueprint_of_last_time()?.map_or_else(|| self.fetch_blueprint(), Ok)?,
        };
        chosen.id = blueprints.unclaimed_id(&chosen.id, &chosen.archive, &chosen.details)?;
        self.check_nesting(&chosen).map(|()| chosen)
    }

    pub(super) fn load(&self, PinnedBlueprint { id, archive, details }: PinnedBlueprint) -> Result<Chosen> {
        let content = self.manager.store.blob(&archive)?;
        let blueprint = BlueprintFiles::stored(&self.manager.home, &id, &content, &details)?.load()?;
        Ok(Chosen { id, blueprint, archive, details, folder: None })
    }

    /// Like a Module's source, a URL is fetched again only by a plan or an apply.
    fn blueprint_of_last_time(&self) -> Result<Option<PinnedBlueprint>> {
        let fetches_again =
            self.call.task == ComponentTask::Update && self.request.options.when == When::Always;
        let source = self.record.source.as_ref().filter(|own| own.settings == self.hash_of_source());
        let Some(source) = source.filter(|_| !(fetches_again && self.has_a_url())) else { return Ok(None) };
        let stored = self.manager.store.blueprint(&source.blueprint_id)?;
        Ok(stored.filter(|own| own.archive == source.archive).map(PinnedBlueprint::from))
    }

    fn fetch_blueprint(&self) -> Result<PinnedBlueprint> {
        let (settings, parent) = (&self.settings.blueprint, &self.parent().stored);
        let upload = Upload {
            location: settings.archive.clone().unwrap_or_default(),
            main_file: settings.main_file.clone(),
            id: Some(settings.id.clone().unwrap_or_else(|| self.default_id())),
            labels: settings.labels.clone(),
            visibility: parent.details.visibility.clone(),
            packed: None,
        };
        let mut checked = match self.has_a_url() {
            true => self.manager.blueprints().check_received(&upload, None),
            false => {
                let files =
                    plugin::attachments::Files::new(self.manager.store.blob(&self.request.blueprint)?);
                self.manager.blueprints().check_inside(&files.into_archive_with(&self.node().id)?, &upload)
            }
        }
        .map_err(|error| error.within(format!("blueprint `{}`", without_password(&upload.location))))?;
        checked.details.made_for = ComponentTask::kept_by(self.node(), "delete").map(|_| parent.id.clone());
        let archive = self.manager.store.add_blob(parent.key, &checked.archive)?;
        Ok(PinnedBlueprint { id: checked.id, archive, details: checked.details })
    }

    pub(super) fn has_a_url(&self) -> bool {
        self.settings.blueprint.archive.as_ref().is_some_and(|location| location.contains("://"))
    }

    fn hash_of_source(&self) -> BlobId {
        let (own, files) = (&self.settings.blueprint, (!self.has_a_url()).then_some(&self.request.blueprint));
        BlobId::of(json!([own.id, own.archive, own.main_file, own.labels, files]).to_string().as_bytes())
    }

    fn check_nesting(&self, new: &PinnedBlueprint) -> Result<()> {
        let ancestors = self.ancestors();
        let line = |from: usize| {
            let ids = ancestors[from..].iter().map(|own| own.stored.blueprint_id.as_str());
            ids.collect::<Vec<_>>().join(" -> ")
        };
        for (place, ancestor) in ancestors.iter().enumerate() {
            let stored = self.manager.store.blueprint(&ancestor.stored.blueprint_id)?;
            if stored.is_some_and(|own| {
                own.archive == new.archive && own.details.main_file == new.details.main_file
            }) {
                let first = &ancestor.stored.blueprint_id;
                return Err(Error::new(format!(
                    "blueprints contain each other in a cycle: {} -> {first}",
                    line(place)
                ))
                .help("take one of these Components out"));
            }
        }
        if ancestors.len() < DEEPEST {
            return Ok(());
        }
        Err(Error::new(format!("deployments nest more than {DEEPEST} deep: {} -> {}", line(0), new.id))
            .help("move some Components up, or install them apart and use a SharedResource"))
    }

    /// Returns it with the id that it has got, which another Component may have taken meanwhile.
    pub(super) fn store_blueprint(&mut self, mut new: PinnedBlueprint) -> Result<PinnedBlueprint> {
        let wanted = new.id.clone();
        loop {
            new.id = self.manager.blueprints().unclaimed_id(&wanted, &new.archive, &new.details)?;
            match self.manager.store.blueprint(&new.id)? {
                Some(stored) if stored.is(&new.archive, &new.details) => break,
                Some(_) => continue,
                None => self.record.uploaded.push(new.id.clone()),
            }
            self.save_record()?;
            let (id, content) = (&new.id, self.manager.store.blob(&new.archive)?);
            if !self.manager.audited("blueprint.upload", id).add_blueprint(id, &content, &new.details)? {
                self.record.uploaded.pop();
            } else if let Some(asked) = self.settings.blueprint.id.as_ref().filter(|asked| *asked != id) {
                let text = format!("the blueprint `{asked}` has other files, so these are stored as `{id}`");
                self.call.host.log(Level::Warning, &text);
            }
        }
        self.note_blueprint(&new).map(|()| new)
    }

    pub(super) fn note_blueprint(
        &mut self,
        PinnedBlueprint { id, archive, details }: &PinnedBlueprint,
    ) -> Result<()> {
        let location = self
            .request
            .properties
            .get("resource_config")
            .and_then(|own| own.get("blueprint")?.get("blueprint_archive"));
        let parts: [(&str, Value); 3] = [
            ("id", id.as_str().into()),
            ("blueprint_archive", location.cloned().unwrap_or_default()),
            ("application_file_name", details.main_file.as_str().into()),
        ];
        self.published.insert("blueprint", Map::from_iter(parts));
        self.record.source = Some(Source {
            settings: self.hash_of_source(),
            blueprint_id: id.clone(),
            archive: archive.clone(),
        });
        self.save_record()
    }

    /// One that any deployment uses stays.
    pub(super) fn delete_blueprints(&self) -> Result<()> {
        for id in &self.record.uploaded {
            let made_for = self.manager.store.blueprint(id)?.and_then(|own| own.details.made_for);
            if made_for.as_ref() == Some(&self.parent().stored.id) {
                self.manager.audited("blueprint.delete", id).delete_blueprint_if_unused(id)?;
            }
        }
        Ok(())
    }

    /// Tells the parent which inputs are secret in the child, so that it masks what it gives for them.
    pub(super) fn report_secret_inputs(
        &mut self,
        pinned: PinnedBlueprint,
        child: Option<&StoredDeployment>,
    ) -> Result<()> {
        let (mut blueprint, store) = (self.load(pinned)?.blueprint, &self.manager.store);
        // A child that is only planned has noted its sources with the parent.
        let key = child
            .map(|own| own.key)
            .or((self.request.purpose == Purpose::Plan).then_some(self.request.deployment));
        let read = key.map(|key| store.read_sources(key)).transpose()?.unwrap_or_default();
        blueprint.conceal_variables(
            &key.map(|key| store.sensitive_variables(key)).transpose()?.unwrap_or_default(),
        );
        let mut inputs = self.settings.inputs.clone();
        decide(&mut inputs, &[]);
        let topology = blueprint.outline_with(&inputs);
        plugin::mark_undecided_inputs(&mut inputs, &blueprint, &topology, &read);
        let is_whole = inputs.values().all(|input| input.is_known() && input.undecided_parts().is_empty());
        let names: Vec<String> = blueprint.secret_inputs().into_iter().cloned().collect();
        plugin::report_sensitive_variables(&names, is_whole, self.published);
        Ok(())
    }
}
