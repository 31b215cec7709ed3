//! `kedge executions`.

use clap::Subcommand;

use crate::api::executions::ExecutionSummary;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::cli::running::{Following, RunOptions};
use crate::cli::{client, schedule_view};
use crate::client::calls::executions::{CANCEL, GET, LIST};
use crate::client::calls::runs::Work;
use crate::client::calls::schedules::{ONCE, Once};
use crate::manager::Start;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow, and wait for it
    Start {
        /// See `kedge workflows list`
        workflow_id: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        /// Leave it to `kedge serve` to run at this time: `YYYY-MM-DD HH:MM`, `+2h` or `YYYYMMDDHHMM+HHMM`
        #[arg(long, value_name = "TIME", conflicts_with = "timeout")]
        schedule: Option<String>,
        /// List the operations in order, and run none
        #[arg(long, conflicts_with = "schedule")]
        dry_run: bool,
        #[command(flatten)]
        run: RunOptions,
    },
    /// Go on with a failed, cancelled or interrupted execution, and wait for it
    Resume {
        execution_id: String,
        /// Operations that did not finish are always run again
        #[arg(long, hide = true)]
        reset_operations: bool,
        /// `allow_protected=true` lets it destroy or replace what `protect` names
        #[arg(short, long, value_name = "PARAMETERS")]
        parameters: Vec<String>,
        #[command(flatten)]
        following: Following,
    },
    /// Stop a running execution, from any process; its state is kept
    Cancel {
        execution_id: String,
        /// Give a stuck provider three seconds, instead of `stop_wait`, before it is killed
        #[arg(short, long, short_alias = 'f', alias = "force")]
        kill: bool,
    },
    /// List executions
    List {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        /// Also those of `plan` and `state`
        #[arg(long)]
        include_system_workflows: bool,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show an execution, with its parameters and its error
    Get { execution_id: String },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Start { workflow_id, deployment_id, run, schedule: Some(time), .. } => {
                let once =
                    Once { deployment_id, start: run.start(workflow_id)?, time, zone: client.zone(None)? };
                client.call(&ONCE, once).map(|created| schedule_view::done(output, "Created", created))
            }
            Self::Start { workflow_id, deployment_id, run, schedule: None, dry_run } => {
                let start = Start { is_dry_run: dry_run, ..run.start(workflow_id)? };
                if ["install", "reload_terraform_template", "terraform_plan"].contains(&&*start.workflow_id) {
                    client.warn_of_edits(&deployment_id)?;
                }
                run.following.run(&client, Work::Workflow { id: deployment_id }, start, output)
            }
            Self::Resume { execution_id, following, parameters, .. } => following.run(
                &client,
                Work::Resume { execution_id },
                following.start(&parameters, false)?,
                output,
            ),
            Self::Cancel { execution_id, kill } => {
                let execution = client.call(&CANCEL, (execution_id, kill))?;
                output.done(
                    ExecutionSummary::from(&execution),
                    &format!(
                        "Execution {} is {}.",
                        execution.id,
                        execution.status.shown().replace("kill_", "")
                    ),
                );
                Ok(())
            }
            Self::List { deployment_id, include_system_workflows, options } => {
                let rows = client.call(&LIST, (deployment_id, include_system_workflows))?;
                let columns = ["id", "workflow_id", "status", "deployment_id", "created_at", "created_by"];
                listing::print(output, &options, "executions", &columns, rows)
            }
            Self::Get { execution_id } => client.call(&GET, execution_id).map(|row| output.row(&row)),
        }
    }
}
