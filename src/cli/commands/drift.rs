//! `kedge drift`.

use clap::Subcommand;

use super::drift_watch::Watch;
use crate::cli::output::Output;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Check a deployment for drift on a schedule, which `kedge serve` runs
    Watch(Watch),
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::Watch(watch) => watch.run(output),
        }
    }
}
