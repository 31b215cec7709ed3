//! `kedge audit`.

use clap::Subcommand;

use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::client::calls::access::AUDIT;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// List every change, with its author
    List(ListOptions),
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self::List(options) = self;
        let rows = client(output)?.call(&AUDIT, ())?;
        listing::print(output, &options, "changes", &["subject", "action", "author", "at"], rows)
    }
}
