//! `kedge rollback` and `kedge deployments revisions`.

use clap::Args;

use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
use crate::cli::running::ChangeOptions;
use crate::manager::Manager;
use crate::model::Result;
use crate::store::{Position, RevisionStatus};
use crate::view::history;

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
        let (_, Position { revision, status }) = manager.changes().revisions(&deployment)?;
        if let Some(revision) = revision.filter(|_| !self.run.following.prints_json()) {
            let further = match status {
                RevisionStatus::Restored => {
                    ", as before the change that failed. To go further back, use --to"
                }
                _ => "",
            };
            output.say(&format!("{} is at revision {revision}{further}.", deployment.id));
        }
        Ok(())
    }
}

pub fn list(manager: &Manager, deployment_id: &str, options: &ListOptions, output: &Output) -> Result<()> {
    let (revisions, position) = manager.changes().revisions(&manager.deployments().get(deployment_id)?)?;
    let row = |revision| history::revision(revision, position);
    let columns = ["revision", "blueprint_id", "created_at", "execution_id", "current", "note"];
    listing::print(output, options, "revisions", &columns, revisions.iter().map(row).collect())
}
