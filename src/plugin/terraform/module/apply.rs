//! Install and reload: fetch the source, and apply it over the state.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Module;
use super::record::{Applied, Staged};
use super::settings::{Origin, Reload, Values};
use super::snapshot::Snapshot;
use crate::model::{Error, Level, Result, Value, without_password};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::state::publish_drifts;
use crate::plugin::terraform::{properties, support};

impl Module<'_> {
    /// Fetches the source ahead of time, so that a bad one stops a workflow before it changes anything.
    pub fn prepare(&mut self) -> Result<()> {
        let (reload, origin, _) = self.read_settings()?;
        let Some(origin) = origin.filter(|_| reload.origin_is_known) else { return Ok(()) };
        let snapshot = self.fetch(&origin)?;
        self.record.staged =
            Some(Staged { execution_id: self.request.execution_id.clone(), origin, snapshot });
        self.save()
    }

    pub fn apply(&mut self) -> Result<()> {
        let (reload, origin, values) = self.read_settings()?;
        let origin = origin.ok_or_else(|| Error::new("the node has no `resource_config.source`"))?;
        let staged = self.record.staged.take();
        let snapshot = match staged
            .filter(|staged| staged.execution_id == self.request.execution_id && staged.origin == origin)
        {
            Some(staged) => staged.snapshot,
            None => self.fetch(&origin)?,
        };
        if reload.destroy_previous && self.record.applied.is_some() {
            self.try_out(&snapshot, values.clone()).map_err(|error| error.help("nothing was destroyed"))?;
            self.destroy_applied()?;
        }

        // Noted first: if kedge dies during the apply, a destroy must still know what to undo.
        let attempt = Applied {
            snapshot: snapshot.clone(),
            values: values.clone(),
            outputs: Vec::new(),
            finished_in: None,
        };
        let before = self.record.applied.clone();
        self.workdir.forget_child_modules()?;
        let ended = self.session_noting(Some(attempt), &snapshot, values, &mut |run| run.apply());

        let succeeded = ended.result.is_ok();
        match &mut self.record.applied {
            Some(applied) if succeeded => {
                applied.outputs = ended.outputs;
                applied.finished_in = Some(self.request.execution_id.clone());
                self.record.overrides = reload.overrides;
            }
            // It changed nothing, so a source that cannot even be planned does not block a destroy.
            applied if !ended.touched && (before.is_some() || self.keeper.resources() == 0) => {
                *applied = before.clone()
            }
            _ => {}
        }
        if succeeded || before.is_none() {
            let location = origin.location();
            let shown = Value { secret: location.secret, ..without_password(&as_text(&location)).into() };
            self.published.insert("last_source_location", shown);
        }
        let kept = self.save().and_then(|()| self.publish()).and_then(|_| self.publish_source());
        ended.result.and(kept)?;
        publish_drifts(None, &self.secrets, self.published).map(drop)
    }

    fn read_settings(&mut self) -> Result<(Reload, Option<Origin>, Values)> {
        let properties = properties(self.request)?;
        Error::all(support::refused_settings(properties))?;
        let reload = Reload::read(&self.request.inputs, properties, &self.record.overrides)?;
        let (origin, values) =
            (Origin::read(properties, &reload.overrides)?, Values::read(properties, &reload.overrides)?);
        self.conceal(&values.to_value());
        Ok((reload, origin, values))
    }

    fn fetch(&self, origin: &Origin) -> Result<Snapshot> {
        let snapshot = Snapshot::fetch(origin, &self.request.blueprint, self.site, self.host)?;
        if let Some(commit) = &snapshot.commit {
            self.host.log(Level::Info, &format!("The source is at commit {commit}"));
        }
        Ok(snapshot)
    }

    fn publish_source(&mut self) -> Result<()> {
        if let Some(Applied { snapshot, .. }) = &self.record.applied {
            self.published
                .insert("terraform_source", BASE64_STANDARD.encode(self.host.read_blob(&snapshot.archive)?));
            self.published
                .insert("source_commit", snapshot.commit.as_deref().map(Value::from).unwrap_or_default());
        }
        Ok(())
    }
}
