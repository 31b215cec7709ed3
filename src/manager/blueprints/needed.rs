//! The files of a blueprint's folder that it reads, and so that no ignore rule may leave out unnoticed.

use std::path::Path;

use super::files::BlueprintFiles;
use crate::blueprint::Blueprint;
use crate::plugin::{self, ComponentSettings, ReadFiles};
use crate::source::normalised;

impl BlueprintFiles<'_> {
    /// Those of a Component's blueprint count too. Faults are for an upload or a run to report.
    pub(super) fn files_needed(&self) -> ReadFiles {
        let Ok(blueprint) = self.load() else { return ReadFiles::default() };
        let mut all = ReadFiles::of(&blueprint, &self.root);
        all.named.extend(self.paths_read(Path::new("")));
        for settings in components_of(&blueprint) {
            let location = settings.blueprint.archive.and_then(|own| normalised(Path::new(own.trim())));
            // A folder below cannot lead back to this one.
            let Some(location) = location.filter(|own| *own != Path::new("")) else { continue };
            let path = self.root.join(&location);
            if path.is_file() {
                all.named.insert(location);
            } else if path.canonicalize().is_ok_and(|own| own != self.root && own.starts_with(&self.root))
                && let Ok(child) =
                    Self::inside(self.home, &self.root, &path, settings.blueprint.main_file.as_deref())
            {
                let ReadFiles { named, unnamed, .. } = child.files_needed();
                all.named.extend(named.iter().map(|file| location.join(file)));
                all.unnamed.extend(unnamed.iter().map(|file| location.join(file)));
            }
        }
        all
    }
}

fn components_of(blueprint: &Blueprint) -> Vec<ComponentSettings> {
    blueprint.outline_by_default().nodes.values().filter_map(plugin::written_settings).collect()
}
