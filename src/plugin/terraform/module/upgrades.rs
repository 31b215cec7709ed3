//! Names the providers and the engine that an apply would take to another version. The engine's plan does not.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Module;
use crate::model::{Context, Result, Upgrade};
use crate::plugin::terraform::run::{Run, provider_versions};

/// The versions that the last apply ran with.
pub struct Versions {
    providers: BTreeMap<String, String>,
    /// None if the engine stays.
    engine: Option<String>,
}

impl Module<'_> {
    pub(super) fn applied_versions(&self, has_new_engine: bool) -> Result<Versions> {
        #[derive(Deserialize)]
        struct State {
            terraform_version: Option<String>,
        }

        let written = self.record.written.as_ref().filter(|_| self.record.applied.is_some());
        let lock_file = written.map(|written| written.lock_file(&self.workdir, self.host)).transpose()?;
        let state = self.recorder.content().filter(|_| has_new_engine && written.is_some());
        let state =
            state.map(serde_json::from_slice::<State>).transpose().context(|| "cannot read the state")?;
        Ok(Versions {
            providers: provider_versions(&lock_file.flatten().unwrap_or_default())?,
            engine: state.and_then(|state| state.terraform_version),
        })
    }
}

impl Versions {
    pub fn upgrades_by(&self, run: &Run) -> Result<Vec<Upgrade>> {
        let version = &run.engine.version;
        let engine =
            self.engine.clone().map(|before| ("the engine".to_owned(), before, version.text.clone()));
        let providers = provider_versions(&run.lock_file()?.unwrap_or_default())?.into_iter();
        let providers = providers
            .filter_map(|(name, after)| Some((name.clone(), self.providers.get(&name)?.clone(), after)));
        let changed = engine.into_iter().chain(providers).filter(|(_, before, after)| before != after);
        Ok(changed.map(|(name, before, after)| Upgrade { name, before, after }).collect())
    }
}
