//! `kedge exec`.

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;

use crate::cli::manager;
use crate::cli::progress::WarningsOnly;
use crate::cli::running::ProtectionOptions;
use crate::cli::signals::stop_when_asked;
use crate::manager::StateOf;
use crate::model::{Error, ErrorKind, Result};

#[derive(Args)]
pub struct Exec {
    /// The deployment
    #[arg(short, long, value_name = "ID")]
    deployment_id: String,
    /// The Module, or one of its instances
    #[arg(short, long = "node-id", visible_alias = "node", value_name = "NODE")]
    node: String,
    #[command(flatten)]
    options: ProtectionOptions,
    /// The engine's command and its arguments
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

impl Exec {
    pub fn run(self) -> Result<ExitCode> {
        let (manager, of) =
            (manager("exec")?, StateOf { deployment_id: self.deployment_id, node: self.node, deleted: None });
        let started = manager.states().exec(&of, &self.arguments, &self.options.start()?)?;
        match manager.executions().run(started, Arc::new(WarningsOnly), stop_when_asked()?)?.result {
            Err(Error { kind: ErrorKind::Exited { code }, .. }) => Ok(code.into()),
            ran => ran.map(|()| ExitCode::SUCCESS),
        }
    }
}
