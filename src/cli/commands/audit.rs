//! `kedge audit`.

use clap::Subcommand;

use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
use crate::model::Result;
use crate::view::access;

#[derive(Subcommand)]
pub enum Command {
    /// List every change, with its author
    List(ListOptions),
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self::List(options) = self;
        let rows = manager()?.audit_trail()?.iter().map(access::audit_entry).collect();
        listing::print(output, &options, "changes", &["subject", "action", "author", "at"], rows)
    }
}
