//! Gives a module the outputs of other Modules, where its `terraform_remote_state` blocks look for their state files.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Run;
use super::workdir::write_file;
use crate::model::{Error, Map, Result, Reveal};
use crate::source::normalised;

impl Run<'_, '_> {
    /// Each file is a state that has outputs and no resources.
    pub fn write_state_links(&self) -> Result<()> {
        for (file, outputs) in self.state_link_files()?.iter().zip(self.values.state_links.values()) {
            let entries = outputs.as_map().into_iter().flat_map(Map::iter);
            // The engine leaves a null output out of its state.
            let entries =
                entries.filter(|(_, output)| output.get("value").is_some_and(|value| !value.is_null()));
            let outputs: Map = entries.map(|(name, output)| (name.clone(), output.clone())).collect();
            let state = json!({
                "version": 4, "terraform_version": "0.13.0", "serial": 1, "lineage": "link",
                "outputs": outputs.to_json(Reveal::Yes), "resources": [],
            });
            write_file(file, state.to_string())?;
        }
        Ok(())
    }

    pub fn state_link_files(&self) -> Result<Vec<PathBuf>> {
        let (tree, module) = (self.workdir.tree(), self.module());
        let file = |path: &str| {
            let inside = normalised(&module.strip_prefix(&tree).unwrap_or(Path::new("")).join(path));
            let file = inside.map(|inside| tree.join(inside));
            file.filter(|file| Some(file) != self.place.file(&module).as_ref()).ok_or_else(|| {
                Error::new(format!("`state_links` names `{path}`, which is the Module's own state or too far above it"))
                    .help("let `source.location` be a folder that holds that path, and name the module in `source_path`")
            })
        };
        self.values.state_links.names().map(file).collect()
    }
}
