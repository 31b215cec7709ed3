//! A Module's data sources may see what the nodes before it change, though it reads no value from them.

use super::Module;
use crate::model::{Result, Upstream};
use crate::plugin::terraform::config::has_data_sources;
use crate::plugin::terraform::run::{Part, Run, Workdir};

impl Module<'_> {
    /// Whether an update has to ask the engine, though the source and the values are those of the last apply.
    pub(super) fn may_see_upstream_change(&self) -> Result<bool> {
        let options = &self.request.options;
        // The plan that is being applied has looked.
        let is_open = options.upstream != Upstream::Unchanged && !options.is_cleared;
        let Some(applied) = self.record.applied.as_ref().filter(|_| is_open) else { return Ok(false) };
        let folder = self.machine.fetcher.temp_dir()?;
        let workdir = Workdir::new(folder.path().to_owned());
        workdir.build(&applied.snapshot, self.host)?;
        if let Some(written) = &self.record.written {
            written.restore(&workdir, &applied.snapshot, Part::Dependencies, self.host)?;
        }
        has_data_sources(&workdir.module(&applied.snapshot), self.engine()?.version.flavor)
    }
}

impl Run<'_, '_> {
    /// Whether a plan that is made now would read what is about to change. `init` has fetched the child modules.
    pub(super) fn would_plan_too_early(&self, upstream: Upstream) -> Result<bool> {
        Ok(upstream == Upstream::WillChange
            && has_data_sources(&self.workdir.module(self.snapshot), self.engine.version.flavor)?)
    }
}
