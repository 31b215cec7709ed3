//! `kedge init --example`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::output::Output;
use crate::manager::write_example;
use crate::model::Result;

#[derive(Args)]
pub struct Init {
    /// Write the demo blueprint; `blueprints init` writes one for a module of your own
    #[arg(long, required = true)]
    example: bool,
    /// Where to write it. No file is overwritten
    #[arg(default_value = "demo")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self, output: &Output) -> Result<()> {
        let files = write_example(&self.folder)?;
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let folder = self.folder.to_string_lossy();
        let quoted = shlex::try_quote(&folder).unwrap_or_else(|_| folder.clone());
        let next = [
            &format!("kedge install {quoted} -b demo -i \"folder=$PWD/cloud\""),
            "kedge deployments outputs demo",
            "kedge drift check demo",
            "kedge uninstall demo",
        ];
        output.done(
            json!({"path": folder, "files": files, "next": next}),
            &format!(
                "Wrote the demo blueprint to {quoted}. With `terraform` or `tofu` on PATH, try:\n  {}",
                next.join("\n  ")
            ),
        );
        Ok(())
    }
}
