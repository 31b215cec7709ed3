//! `kedge backup`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use crate::cli::output::{Output, eprint_line, warning};
use crate::cli::{home, manager};
use crate::model::{Result, counted};

#[derive(Subcommand)]
pub enum Command {
    /// Write the whole home to one file; runs may go on meanwhile
    Create { file: PathBuf },
    /// Fill an empty home from such a file
    Restore { file: PathBuf },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::Create { file } => {
                let is_printed = is_standard_output(&file);
                let has_key = manager("backup")?.create_backup(&file)?;
                if has_key {
                    eprint_line(&warning(
                        "the backup holds the key file, so whoever has it can read every secret and state",
                    ));
                }
                // A sentence after the archive would spoil it.
                if is_printed {
                    return Ok(());
                }
                let note = if has_key { "" } else { " Restoring it needs the same KEDGE_SECRET_KEY." };
                output.done(
                    json!({"path": file.to_string_lossy(), "includes_key": has_key}),
                    &format!("Wrote {}.{note}", file.display()),
                );
            }
            Self::Restore { file } => {
                let deployments = home("backup")?.restore_backup(&file)?;
                output.done(
                    json!({"deployments": deployments}),
                    &format!("Restored {}.", counted(deployments, "deployment")),
                );
            }
        }
        Ok(())
    }
}

fn is_standard_output(file: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    identity(file).is_some_and(|own| Some(own) == identity(Path::new("/dev/stdout")))
}
