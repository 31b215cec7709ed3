//! `kedge rollback`.

use clap::Args;

use crate::cli::client;
use crate::cli::output::Output;
use crate::cli::running::ChangeOptions;
use crate::client::calls::deployments::LAST_REVISION;
use crate::client::calls::runs::Work;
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
        let (client, id, start) = (client(output)?, self.deployment_id, self.run.start()?);
        let work = Work::Rollback { id: id.clone(), to: self.to, only_previews: self.preview };
        if self.preview {
            return self.run.following.plan(&client, work, start, output).map(drop);
        }
        self.run.following.run(&client, work, start, output)?;
        let last = client.call(&LAST_REVISION, id.clone())?;
        if let Some((revision, is_restored)) = last.filter(|_| !self.run.following.prints_json()) {
            let further = if is_restored {
                ", as before the change that failed. To go further back, use --to"
            } else {
                ""
            };
            output.say(&format!("{id} is at revision {revision}{further}."));
        }
        Ok(())
    }
}
