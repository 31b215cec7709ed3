//! `kedge plans`.

use clap::{Args, Subcommand};

use crate::api::plans::Plan;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::cli::running::ChangeOptions;
use crate::cli::{manager, plan_view};
use crate::manager::{Manager, PlanVerdict};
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
        let manager = manager()?;
        match self {
            Self::List { deployment_id, options } => {
                let plans = manager.plans().list(deployment_id.as_deref())?;
                let rows = plans.iter().map(|plan| Plan::new(plan, output.reveal));
                listing::print(output, &options, "plans", COLUMNS, rows)
            }
            Self::Show { plan_id, node } => {
                let plan = manager.plans().get(&plan_id)?;
                match node.map(|name| manager.plans().node(&plan, &name)).transpose()? {
                    Some(node) if output.json => manager
                        .plans()
                        .engine_plan(node)
                        .map(|json| output.object(json.to_json(output.reveal))),
                    node => plan_view::print(&manager, &plan, node, output),
                }
            }
            Self::Approve(decide) => decide.run(&manager, PlanVerdict::Approve, output),
            Self::Reject(decide) => decide.run(&manager, PlanVerdict::Reject, output),
            Self::Apply { plan_id, run } => {
                run.following.run(&manager, manager.plans().start_apply(&plan_id, &run.start()?)?, output)
            }
        }
    }
}

impl Decide {
    fn run(self, manager: &Manager, verdict: PlanVerdict, output: &Output) -> Result<()> {
        let plan = manager.plans().decide(&self.plan_id, verdict, self.comment)?;
        let id = &plan.id;
        let sentence = match verdict {
            PlanVerdict::Approve => format!("Approved plan {id}. To apply it: kedge plans apply {id}"),
            PlanVerdict::Reject => format!("Rejected plan {id}."),
        };
        output.done(Plan::new(&plan, output.reveal), &sentence);
        Ok(())
    }
}
