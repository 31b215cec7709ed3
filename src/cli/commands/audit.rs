//! `kedge audit`.

use clap::Subcommand;

use crate::api::access::AuditEntry;
use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// List every change, with its author
    List(ListOptions),
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self::List(options) = self;
        let rows = manager()?.audit_trail()?.into_iter().map(AuditEntry::from);
        listing::print(output, &options, "changes", &["subject", "action", "author", "at"], rows)
    }
}
