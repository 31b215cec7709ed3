//! `kedge man`.

use std::fs;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::help;
use crate::cli::output::{Output, print_line};
use crate::model::{Context, Result};

#[derive(Args)]
pub struct Man {
    /// Write a page for every command into this folder, replacing older ones
    #[arg(short, long, value_name = "FOLDER")]
    output_path: Option<PathBuf>,
}

impl Man {
    pub fn run(self, output: &Output) -> Result<()> {
        let commands = help::commands_with_examples();
        let Some(folder) = self.output_path else {
            let mut page = Vec::new();
            clap_mangen::Man::new(commands).render(&mut page).context(|| "cannot make the man page")?;
            print_line(String::from_utf8_lossy(&page).trim_end());
            return Ok(());
        };
        fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(commands, &folder))
            .context(|| format!("cannot write the man pages to {}", folder.display()))
            .map_err(|error| error.help("give -o a folder that you can write to"))?;
        output.done(
            json!({"path": folder.to_string_lossy()}),
            &format!("Wrote the man pages to {}.", folder.display()),
        );
        Ok(())
    }
}
