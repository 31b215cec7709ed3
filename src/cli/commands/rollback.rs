//! `kedge rollback` and `kedge deployments revisions`.

use clap::Args;

use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
use crate::cli::running::ChangeOptions;
use crate::manager::Manager;
use crate::model::Result;

#[derive(Args)]
#[command(mut_arg("rollback_on_failure", |flag| flag.hide(true).conflicts_with("deployment_id")))]
pub struct Rollback {
    deployment_id: String,
    /// [default: the goal of an unfinished rollback, the latest if a change has failed since it, or else the last that differs]
    #[arg(long, value_name = "REVISION")]
    to: Option<u32>,
    /// Only show and save its plan
    #[arg(long)]
    preview: bool,
    #[command(flatten)]
    run: ChangeOptions,
}

impl Rollback {
    pub fn run(self, output: &Output) -> Result<()> {
        let manager = manager()?;
        let deployment = manager.deployments().get(&self.deployment_id)?;
        let started =
            manager.changes().start_rollback(&deployment, self.to, self.preview, &self.run.start()?)?;
        if self.preview {
            return self.run.following.plan(&manager, started, output).map(drop);
        }
        self.run.following.run(&manager, started, output)?;
        let last = manager.changes().last_revision(&deployment)?;
        if let Some((revision, is_restored)) = last.filter(|_| !self.run.following.prints_json()) {
            let further = if is_restored {
                ", as before the change that failed. To go further back, use --to"
            } else {
                ""
            };
            output.say(&format!("{} is at revision {revision}{further}.", deployment.id));
        }
        Ok(())
    }
}

pub fn list(manager: &Manager, deployment_id: &str, options: &ListOptions, output: &Output) -> Result<()> {
    let revisions = manager.changes().revisions(&manager.deployments().get(deployment_id)?)?;
    let columns = ["revision", "blueprint_id", "created_at", "execution_id", "current", "note"];
    listing::print(output, options, "revisions", &columns, revisions)
}
