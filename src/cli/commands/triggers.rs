//! `kedge triggers`.

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, check_delivered};
use crate::cli::{arguments, client};
use crate::client::calls::access::{CREATE_TRIGGER, DELETE_TRIGGER, TRIGGERS};
use crate::forge::ForgeKind;
use crate::manager::{NewPullRequests, NewTrigger, Start};
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Make a trigger, and print its path and, this once, its secret
    Create {
        name: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        /// What a push starts [default: reload_terraform_template]
        #[arg(short, long, value_name = "WORKFLOW", conflicts_with = "pull_requests")]
        workflow_id: Option<String>,
        /// The workflow's parameters, as for `executions start`
        #[arg(short, long, value_name = "PARAMETERS", conflicts_with = "pull_requests")]
        parameters: Vec<String>,
        /// Only for pushes to this branch, or pull requests into it [default: any branch or tag]
        #[arg(long)]
        branch: Option<String>,
        #[command(flatten)]
        repository: Box<RepositoryOptions>,
    },
    /// List triggers, without their secrets
    List(ListOptions),
    /// Delete a trigger
    Delete { name: String },
}

#[derive(Args)]
#[command(next_help_heading = "Pull requests")]
pub struct RepositoryOptions {
    /// Plan each pull request, post that as a comment, and apply it once it is merged
    #[arg(long, requires_all = ["forge", "repo", "path", "branch", "token_secret"])]
    pull_requests: bool,
    /// The kind of git host
    #[arg(long, value_parser = ForgeKind::NAMES, requires = "pull_requests")]
    forge: Option<String>,
    /// The address of the repository's page
    #[arg(long, value_name = "URL", requires = "pull_requests")]
    repo: Option<String>,
    /// The blueprint in that repository
    #[arg(long, value_name = "FILE", requires = "pull_requests")]
    path: Option<String>,
    /// The secret that holds the git host's token
    #[arg(long, value_name = "KEY", requires = "pull_requests")]
    token_secret: Option<String>,
    /// The address of the host's API [default: the usual one for --repo]
    #[arg(long, value_name = "URL", requires = "pull_requests")]
    api_url: Option<String>,
}

impl RepositoryOptions {
    fn settings(self) -> Option<NewPullRequests> {
        let Self { forge, repo, path, token_secret, api_url, .. } = self;
        Some(NewPullRequests {
            forge: forge?,
            repo: repo?,
            api_url,
            path: path?,
            token_secret: token_secret?,
        })
    }
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Create { name, deployment_id, workflow_id, parameters, branch, repository } => {
                let pull_requests = repository.settings();
                let usual = pull_requests.is_none().then(|| "reload_terraform_template".to_owned());
                let start = Start {
                    workflow_id: workflow_id.or(usual).unwrap_or_default(),
                    parameters: arguments::read("-p", &parameters)?,
                    ..Start::default()
                };
                output.row(&client.call(
                    &CREATE_TRIGGER,
                    NewTrigger { name: name.clone(), deployment_id, start, branch, pull_requests },
                )?);
                if let Err(error) = check_delivered() {
                    client.call(&DELETE_TRIGGER, name.clone())?;
                    return Err(error.within(format!("the trigger `{name}` is not kept")));
                }
            }
            Self::List(options) => {
                let rows = client.call(&TRIGGERS, ())?;
                let mut columns = vec!["name", "deployment_id", "workflow_id", "branch", "path"];
                columns.extend(
                    ["repo", "problem"]
                        .into_iter()
                        .filter(|key| rows.iter().any(|row| !row.get(key).is_null())),
                );
                listing::print(output, &options, "triggers", &columns, rows)?;
            }
            Self::Delete { name } => {
                client.call(&DELETE_TRIGGER, name.clone())?;
                output.done(json!({"name": name}), &format!("Deleted the trigger {name}."));
            }
        }
        Ok(())
    }
}
