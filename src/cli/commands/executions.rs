//! `kedge executions`.

use clap::Subcommand;
use serde_json::{Value as Json, json};

use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::{Output, extended, owned, time};
use crate::cli::running::RunOptions;
use crate::model::Result;
use crate::store::Execution;

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow, and wait for it
    Start {
        /// See `kedge workflows list`
        workflow_id: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        #[command(flatten)]
        run: RunOptions,
    },
    /// List executions
    List {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        /// kedge runs no workflows of its own, so the list is the same
        #[arg(long, hide = true)]
        include_system_workflows: bool,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show an execution, with its parameters and its error
    Get { execution_id: String },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let manager = manager()?;
        match self {
            Self::Start { workflow_id, deployment_id, run } => {
                let started = manager
                    .start_execution(&manager.deployment(&deployment_id)?, &run.start(workflow_id)?)?;
                run.run(&manager, started, output)
            }
            Self::List { deployment_id, options, .. } => {
                let rows = manager.executions(deployment_id.as_deref())?.iter().map(row).collect();
                let columns = ["id", "workflow_id", "status", "deployment_id", "created_at", "created_by"];
                listing::print(output, &options, "executions", &columns, rows)
            }
            Self::Get { execution_id } => {
                let execution = manager.execution(&execution_id)?;
                let more = json!({
                    "blueprint_id": execution.blueprint_id,
                    "ended_at": execution.ended_at.map(time),
                    "error": execution.error.as_deref().unwrap_or_default(),
                    "parameters": execution.parameters.to_json(output.reveal),
                });
                output.object(&extended(row(&execution), more));
                Ok(())
            }
        }
    }
}

fn row(execution: &Execution) -> Json {
    let row = json!({
        "id": execution.id,
        "workflow_id": execution.workflow_id,
        "status": execution.status.shown(),
        "is_dry_run": false,
        "deployment_id": execution.deployment_id,
        "created_at": time(execution.created_at),
        "started_at": time(execution.created_at),
        "scheduled_for": null,
    });
    owned(row, "tenant", &execution.created_by)
}
