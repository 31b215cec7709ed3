//! `kedge blueprints init`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::cli::home;
use crate::cli::output::{Output, print_line};
use crate::model::Result;

#[derive(Args)]
pub struct Init {
    /// The module: a folder, an archive by path or URL, or a git URL
    #[arg(long, value_name = "SOURCE")]
    from: String,
    /// The module's folder inside the source
    #[arg(long, value_name = "PATH")]
    source_path: Option<String>,
    /// The file to write, or `-` to print
    #[arg(short, long, value_name = "FILE", default_value = "blueprint.yaml")]
    output_path: PathBuf,
    /// Overwrite the file if it exists
    #[arg(short, long)]
    force: bool,
}

impl Init {
    pub fn run(self, output: &Output) -> Result<()> {
        let file = Some(self.output_path.as_path()).filter(|file| *file != Path::new("-"));
        let scaffold = home()?.scaffold(&self.from, self.source_path.as_deref().unwrap_or_default(), file)?;
        let keys: Vec<&str> = scaffold.secrets.iter().map(|secret| secret.key.as_str()).collect();
        let Some(file) = file else {
            match output.json {
                true => output.object(json!({"blueprint": scaffold.text, "secrets": keys})),
                false => print_line(scaffold.text.trim_end()),
            }
            return Ok(());
        };
        scaffold.save(file, self.force)?;
        output.done(
            json!({"path": file.to_string_lossy(), "secrets": keys}),
            &format!("Wrote {}.", file.display()),
        );
        if !keys.is_empty() {
            output.say("Create these secrets before you install:");
            keys.iter().for_each(|key| output.say(&format!("  kedge secrets create {key} -f FILE")));
        }
        Ok(())
    }
}
