//! `kedge blueprints init`.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::cli::output::{Output, print_line};
use crate::cli::workspace;
use crate::manager::save_blueprint;
use crate::model::{Error, Result};

#[derive(Args)]
pub struct Init {
    /// A module: a folder, an archive by path or URL, or a git URL; may repeat, with those first that feed others
    #[arg(long, value_name = "SOURCE", required = true, num_args = 1..)]
    from: Vec<String>,
    /// The module's folder inside the source; give it once for each source, or not at all
    #[arg(long, value_name = "PATH")]
    source_path: Vec<String>,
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
        if ![0, self.from.len()].contains(&self.source_path.len()) {
            return Err(Error::new("`--source-path` is not given once for each source")
                .help("give `--source-path .` for a module at the top of its source"));
        }
        let paths = self.source_path.iter().map(String::as_str).chain(std::iter::repeat(""));
        let scaffold = workspace()?
            .home
            .scaffold(&self.from.iter().map(String::as_str).zip(paths).collect::<Vec<_>>(), file)?;
        let keys: Vec<&str> = scaffold.secrets.iter().map(|secret| secret.key.as_str()).collect();
        let Some(file) = file else {
            match output.json {
                true => output.object(json!({"blueprint": scaffold.text, "secrets": keys})),
                false => print_line(scaffold.text.trim_end()),
            }
            return Ok(());
        };
        save_blueprint(file, &scaffold.text, self.force)?;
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
