//! Install and reload: fetch the source, and apply it over the state.

use super::Module;
use super::overrides::Reload;
use super::record::{Attempt, Staged};
use super::session::Intent;
use super::settings::{Origin, Values};
use super::snapshot::Snapshot;
use crate::model::{Error, ErrorKind, Level, Result, Value, without_password};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::state::Inventory;
use crate::plugin::terraform::{properties, support};

impl Module<'_> {
    /// Fetches the source ahead of time, so that a bad one stops a workflow before it changes anything.
    pub fn prepare(&mut self) -> Result<()> {
        let (reload, origin, _) = self.read_settings()?;
        let Some(origin) = origin.filter(|_| reload.origin_is_known) else { return Ok(()) };
        self.staged_source(origin).and_then(|_| self.save())
    }

    pub fn apply(&mut self) -> Result<()> {
        // On a resume: the engine finished this very apply after its kedge had died.
        let finished_by = self.record.applied.as_ref().and_then(|applied| applied.finished_by.as_ref());
        let ran = match finished_by == Some(&self.request.task) {
            true => self.renew_stale_copy().map(|()| self.publish_clean()),
            false => self.check_nothing_is_untracked().and_then(|()| self.run_apply()),
        };
        let published = self.publish().and_then(|_| self.publish_source());
        ran.and(published).and_then(|()| self.store_output_secrets())
    }

    /// Outputs are passed on from the copy, and resources count as untracked by it.
    fn renew_stale_copy(&mut self) -> Result<()> {
        let Some(applied) = self.record.applied.clone().filter(|_| self.record.copy_is_stale) else {
            return Ok(());
        };
        self.as_applied(&applied, |run| run.pull())?;
        let state = Inventory::of(self.keeper.content());
        self.record.untracked.retain(|untracked| !state.now_tracks(untracked));
        self.save()
    }

    fn check_nothing_is_untracked(&mut self) -> Result<()> {
        if self.record.untracked.is_empty() || self.request.force {
            return Ok(());
        }
        self.renew_stale_copy()?;
        if self.record.untracked.is_empty() { Ok(()) } else { Err(self.untracked_error()) }
    }

    fn run_apply(&mut self) -> Result<()> {
        let (reload, origin, values) = self.read_settings()?;
        let origin = origin.ok_or_else(|| Error::new("the node has no `resource_config.source`"))?;
        let snapshot = self.staged_source(origin.clone())?;
        // A resumed reload must not destroy what it has itself begun to create.
        if reload.destroy_previous
            && self.record.applied.is_some()
            && self.record.emptied_by.as_ref() != Some(&self.request.task)
        {
            self.try_out(&snapshot, &values).map_err(|error| error.help("nothing was destroyed"))?;
            self.destroy_applied()?;
            self.record.emptied_by = Some(self.request.task.clone());
            self.save()?;
            self.published.insert("is_drifted", true);
        }
        for untracked in &self.record.untracked {
            self.host.log(Level::Warning, &format!("going on by force, though untracked: {untracked}"));
        }

        let location = origin.location();
        let attempt = Attempt {
            task: self.request.task.clone(),
            before: self.record.applied.clone(),
            overrides: reload.overrides,
            location: Value { secret: location.secret, ..without_password(&as_text(&location)).into() },
        };
        self.session(&snapshot, values, Intent::Apply(Box::new(attempt)), &mut |run| run.apply())
            .result
            .map_err(|error| match reload.destroy_previous {
                true => error.help("the previous resources have been destroyed: correct this and reload"),
                false => error,
            })
    }

    fn read_settings(&mut self) -> Result<(Reload, Option<Origin>, Values)> {
        let properties = properties(self.request)?;
        Error::all(support::refused_settings(properties))?;
        let reload = Reload::read(self.request, &self.record.overrides, self.host)?;
        let overrides = reload.overrides.evaluated(self.host)?;
        self.conceal(&overrides.to_value());
        let (origin, values) = (Origin::read(properties, &overrides)?, Values::read(properties, &overrides)?);
        self.conceal(&values.to_value());
        Ok((reload, origin, values))
    }

    /// One execution fetches a source once, however often it is retried or resumed.
    fn staged_source(&mut self, origin: Origin) -> Result<Snapshot> {
        let execution_id = &self.request.task.execution_id;
        if let Some(staged) = self
            .record
            .staged
            .as_ref()
            .filter(|staged| staged.execution_id == *execution_id && staged.origin == origin)
        {
            return Ok(staged.snapshot.clone());
        }
        let snapshot =
            Snapshot::fetch(&origin, &self.request.blueprint, self.site, self.host).map_err(|error| {
                match error.kind {
                    ErrorKind::Cancelled => error,
                    _ => error.kind(ErrorKind::Repeatable),
                }
            })?;
        if let Some(commit) = &snapshot.commit {
            self.host.log(Level::Info, &format!("The source is at commit {commit}"));
        }
        self.record.staged =
            Some(Staged { execution_id: execution_id.clone(), origin, snapshot: snapshot.clone() });
        Ok(snapshot)
    }
}
