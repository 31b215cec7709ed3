//! `kedge plans`.

use clap::{Args, Subcommand};

use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, cell};
use crate::cli::running::ChangeOptions;
use crate::cli::{client, plan_view};
use crate::client::Client;
use crate::client::calls::plans::{DECIDE, ENGINE_PLAN, LIST, SHOW, Show};
use crate::client::calls::runs::Work;
use crate::manager::PlanVerdict;
use crate::model::Result;

const COLUMNS: &[&str] = &[
    "id",
    "deployment_id",
    "workflow_id",
    "status",
    "add",
    "change",
    "destroy",
    "may_destroy",
    "created_at",
    "approved_by",
];

#[derive(Subcommand)]
pub enum Command {
    /// List plans
    List {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a plan: a summary of each node, and what changes; `--format markdown` suits a pull request
    #[command(alias = "get")]
    Show {
        plan_id: String,
        /// Only this node or instance; with --json, the engine's own plan
        #[arg(short, long = "node-id", visible_alias = "node", value_name = "NODE")]
        node: Option<String>,
    },
    /// Let a plan be applied
    Approve(Decide),
    /// Keep a plan from ever being applied
    Reject(Decide),
    /// Apply exactly what a plan says, and then its deferred nodes
    Apply {
        plan_id: String,
        #[command(flatten)]
        run: ChangeOptions,
    },
}

#[derive(Args)]
pub struct Decide {
    plan_id: String,
    /// Is recorded with your name
    #[arg(short = 'm', long, value_name = "TEXT")]
    comment: Option<String>,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::List { deployment_id, options } => {
                listing::print(output, &options, "plans", COLUMNS, client.call(&LIST, deployment_id)?)
            }
            Self::Show { plan_id, node: Some(node) } if output.json => {
                client.call(&ENGINE_PLAN, (plan_id, node)).map(|json| output.object(json))
            }
            Self::Show { plan_id: id, node } => client
                .call(&SHOW, Show { id, node, as_json: output.json })
                .map(|plan| plan_view::print(&plan, output)),
            Self::Approve(decide) => decide.run(&client, PlanVerdict::Approve, output),
            Self::Reject(decide) => decide.run(&client, PlanVerdict::Reject, output),
            Self::Apply { plan_id, run } => {
                run.following.run(&client, Work::Apply { plan_id }, run.start()?, output)
            }
        }
    }
}

impl Decide {
    fn run(self, client: &Client, verdict: PlanVerdict, output: &Output) -> Result<()> {
        let plan = client.call(&DECIDE, (self.plan_id, verdict, self.comment))?;
        let id = cell(&plan.get("id"));
        let sentence = match verdict {
            PlanVerdict::Approve => format!("Approved plan {id}. To apply it: kedge plans apply {id}"),
            PlanVerdict::Reject => format!("Rejected plan {id}."),
        };
        output.done(plan, &sentence);
        Ok(())
    }
}
