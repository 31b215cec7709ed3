//! The commands, a file for each group. Names, flags and JSON keys are `cfy`'s wherever it has them.

mod adopt;
mod apply;
mod audit;
mod backup;
mod blueprints;
mod blueprints_init;
mod completions;
mod deployments;
mod doctor;
mod drift;
mod drift_watch;
mod events;
mod exec;
mod executions;
mod export;
mod init;
mod install;
mod labels;
mod man;
mod node_instances;
mod nodes;
mod plan;
mod plans;
mod plugins;
mod profiles;
mod promote;
mod rollback;
mod schedules;
mod secrets;
mod serve;
mod state;
mod tokens;
mod triggers;
mod update;
mod workers;
mod workflows;

use std::process::ExitCode;

use clap::Subcommand;

use super::output::Output;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Upload a blueprint, create a deployment of it and install that
    Install(install::Install),
    /// Destroy what a deployment made, then delete it and its blueprint
    Uninstall(install::Uninstall),
    /// Install a blueprint, or update its deployment if there is one
    Apply(apply::Apply),
    /// Take over the live root modules or Terragrunt units in a folder, and write their blueprint
    Adopt(adopt::Adopt),
    /// Show and save what an install, an update or a destroy would do
    Plan(plan::Plan),
    /// Read, approve and apply saved plans
    #[command(subcommand)]
    Plans(plans::Command),
    /// Plan to bring a deployment to the blueprint and sources that another one runs
    Promote(promote::Promote),
    /// Go back to the blueprint, inputs and sources of an earlier revision
    Rollback(rollback::Rollback),
    /// Check, store and pack blueprints
    #[command(subcommand, alias = "blueprint")]
    Blueprints(blueprints::Command),
    /// Store Cloudify's Python plugins, for blueprints to import
    #[command(subcommand, alias = "plugin")]
    Plugins(plugins::Command),
    /// Create deployments, and read their inputs and outputs
    #[command(subcommand, alias = "deployment")]
    Deployments(deployments::Command),
    /// Find what differs from the last apply, once or on a schedule
    #[command(subcommand)]
    Drift(drift::Command),
    /// Run workflows, and see how they went
    #[command(subcommand, alias = "execution")]
    Executions(executions::Command),
    /// Read what an execution reported
    #[command(subcommand, alias = "event")]
    Events(events::Command),
    /// Read a deployment's nodes
    #[command(subcommand, alias = "node")]
    Nodes(nodes::Command),
    /// Read the instances of nodes, with their runtime properties
    #[command(subcommand, alias = "node-instance")]
    NodeInstances(node_instances::Command),
    /// Read the workflows that a deployment offers
    #[command(subcommand, alias = "workflow")]
    Workflows(workflows::Command),
    /// Keep the values that `get_secret` reads
    #[command(subcommand, alias = "secret")]
    Secrets(secrets::Command),
    /// Read a Module's state and its history, or move, remove and restore what it holds
    #[command(subcommand)]
    State(state::Command),
    /// Run a command of a Module's engine, with its variables, backend and logins
    Exec(exec::Exec),
    /// Write each Module as a plain folder that works without kedge
    Export(export::Export),
    /// Choose the server that commands go to
    #[command(subcommand, alias = "profile")]
    Profiles(profiles::Command),
    /// Save the whole home to a file, or restore it
    #[command(subcommand)]
    Backup(backup::Command),
    /// Serve the REST API and the console, and run the schedules, until it is stopped
    Serve(serve::Serve),
    /// Run operations for a server, here, until it is stopped
    Worker(workers::Work),
    /// See the server's workers
    #[command(subcommand)]
    Workers(workers::Command),
    /// Let people and programs use the server
    #[command(subcommand)]
    Tokens(tokens::Command),
    /// Let a git host's pushes start a workflow, or have its pull requests planned and applied
    #[command(subcommand)]
    Triggers(triggers::Command),
    /// See who has changed what
    #[command(subcommand)]
    Audit(audit::Command),
    /// Write an example blueprint that needs no cloud account
    Init(init::Init),
    /// Check the engine, providers, home, key, Python and disk space, and say how to fix each
    Doctor,
    /// Print a shell's completion script
    Completions(completions::Completions),
    /// Print the man page, or write one for every command
    Man(man::Man),
}

impl Command {
    pub fn draws(&self) -> bool {
        matches!(self, Self::Blueprints(blueprints::Command::Graph { .. }))
    }

    /// Any change shows one if it needs approval.
    pub fn shows_a_plan(&self) -> bool {
        use executions::Command::{Resume, Start};
        matches!(
            self,
            Self::Install(_)
                | Self::Uninstall(_)
                | Self::Apply(_)
                | Self::Adopt(_)
                | Self::Plan(_)
                | Self::Promote(_)
                | Self::Rollback(_)
                | Self::Plans(plans::Command::Show { .. } | plans::Command::Apply { .. })
                | Self::Deployments(deployments::Command::Update(_))
                | Self::Executions(Start { .. } | Resume { .. })
        )
    }

    pub fn checks_a_blueprint(&self) -> bool {
        use blueprints::Command::{Inspect, Validate};
        matches!(self, Self::Blueprints(Validate(_) | Inspect { .. }))
    }

    pub fn run(self, output: &Output) -> Result<ExitCode> {
        match self {
            Self::Drift(command) => return command.run(output),
            Self::Plan(command) => return command.run(output),
            Self::Exec(command) => return command.run(),
            Self::Doctor => return doctor::run(output),
            Self::Init(command) => command.run(output),
            Self::Completions(command) => {
                command.run();
                Ok(())
            }
            Self::Man(command) => command.run(output),
            Self::Adopt(command) => command.run(output),
            Self::Export(command) => command.run(output),
            Self::Apply(command) => command.run(output),
            Self::Plans(command) => command.run(output),
            Self::Promote(command) => command.run(output),
            Self::Rollback(command) => command.run(output),
            Self::Install(command) => command.run(output),
            Self::Uninstall(command) => command.run(output),
            Self::Blueprints(command) => command.run(output),
            Self::Plugins(command) => command.run(output),
            Self::Deployments(command) => command.run(output),
            Self::Executions(command) => command.run(output),
            Self::Events(command) => command.run(output),
            Self::Nodes(command) => command.run(output),
            Self::NodeInstances(command) => command.run(output),
            Self::Workflows(command) => command.run(output),
            Self::Secrets(command) => command.run(output),
            Self::State(command) => command.run(output),
            Self::Profiles(command) => command.run(output),
            Self::Backup(command) => command.run(output),
            Self::Serve(command) => command.run(),
            Self::Worker(command) => command.run(),
            Self::Workers(command) => command.run(output),
            Self::Tokens(command) => command.run(output),
            Self::Triggers(command) => command.run(output),
            Self::Audit(command) => command.run(output),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
