//! `kedge export`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use crate::cli::output::{Output, eprint_line, warning};
use crate::cli::signals::stop_when_asked;
use crate::cli::{manager, progress};
use crate::model::{Result, counted};

#[derive(Args)]
pub struct Export {
    deployment_id: String,
    /// A new folder, which gets one for each Module
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Export {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self { deployment_id: id, folder } = self;
        let nodes = manager("export")?.deployments().export(
            &id,
            &folder,
            Arc::new(progress::WarningsOnly),
            stop_when_asked()?,
        )?;
        for node in &nodes {
            node.notes.iter().for_each(|note| eprint_line(&warning(&format!("`{}`: {note}", node.node_id))));
        }
        let described = nodes.iter().map(|own| json!({"node_id": own.node_id, "path": own.folder.as_ref().map(|path| path.to_string_lossy()), "notes": own.notes}));
        let count = counted(nodes.iter().filter(|node| node.folder.is_some()).count(), "Module");
        output.done(
            json!({"deployment_id": id, "path": folder.to_string_lossy(), "nodes": described.collect::<Vec<_>>()}),
            &format!("Exported {count} to {}. The files hold secrets in clear.", folder.display()),
        );
        output.say(&format!(
            "Before you apply there, make kedge let go: kedge deployments delete {id} --force"
        ));
        Ok(())
    }
}
