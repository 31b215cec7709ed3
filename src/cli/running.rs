//! Runs an execution in the foreground: its options, and the closing summary.

use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::following::{Followed, follow};
use super::output::{Output, print_line, printable};
use super::{arguments, drift_text, plan_view, progress};
use crate::client::Client;
use crate::client::calls::plans::ShownPlan;
use crate::client::calls::runs::{Beginning, Ending, Run, Work};
use crate::executor::{InstanceOutcome, InstanceReport};
use crate::manager::{Execution, Removed, Start};
use crate::model::{Error, ExecutionStatus, Result, listing};

#[derive(Args)]
pub struct RunOptions {
    /// The workflow's parameters, as `k=v`, `k=v;k=v`, JSON, YAML, a file or a folder; may repeat
    #[arg(short, long, value_name = "PARAMETERS")]
    parameters: Vec<String>,
    /// Accept parameters that the workflow does not declare
    #[arg(long)]
    allow_custom_parameters: bool,
    /// If the deployment is busy, wait for it, for at most --timeout
    #[arg(long)]
    queue: bool,
    #[command(flatten)]
    pub following: Following,
}

/// For a change that is no workflow.
#[derive(Args)]
pub struct ChangeOptions {
    /// `allow_protected=true` lets it destroy or replace what `protect` names
    #[arg(short, long, value_name = "PARAMETERS")]
    parameters: Vec<String>,
    /// If the deployment is busy, wait for it, for at most --timeout
    #[arg(long)]
    queue: bool,
    #[command(flatten)]
    pub following: Following,
}

/// For a command that is an execution only inside.
#[derive(Args)]
pub struct ProtectionOptions {
    /// `allow_protected=true` lets it act on what `protect` names
    #[arg(short, long, value_name = "PARAMETERS")]
    parameters: Vec<String>,
}

/// For whatever runs an execution, new or resumed.
#[derive(Args)]
pub struct Following {
    /// Go on despite untracked resources, or uninstall what other deployments use
    #[arg(short, long)]
    pub force: bool,
    /// If the change fails, go back to the last revision; `install` makes this the deployment's rule
    #[arg(long)]
    pub rollback_on_failure: bool,
    /// Cancel the execution after this many seconds [default: never]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    #[command(flatten)]
    shown: EventOptions,
}

#[derive(Args)]
pub struct EventOptions {
    /// Show the engine's output among the events (the default)
    #[arg(long, overrides_with = "no_logs")]
    include_logs: bool,
    /// Leave the engine's output out
    #[arg(long, overrides_with = "include_logs")]
    pub no_logs: bool,
    /// Print each event as a line of JSON, as --json does
    #[arg(long)]
    pub json_output: bool,
}

impl RunOptions {
    pub fn start(&self, workflow_id: String) -> Result<Start> {
        let start = self.following.start(&self.parameters, self.queue)?;
        Ok(Start { workflow_id, allow_custom_parameters: self.allow_custom_parameters, ..start })
    }
}

impl ChangeOptions {
    pub fn start(&self) -> Result<Start> {
        self.following.start(&self.parameters, self.queue)
    }
}

impl ProtectionOptions {
    pub fn start(&self) -> Result<Start> {
        Ok(Start { parameters: arguments::read("-p", &self.parameters)?, ..Start::default() })
    }
}

pub fn longest_wait(queue: bool, timeout: Option<u32>) -> Duration {
    let limit = timeout.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
    if queue { limit } else { Duration::ZERO }
}

impl Following {
    pub fn start(&self, parameters: &[String], queue: bool) -> Result<Start> {
        Ok(Start {
            parameters: arguments::read("-p", parameters)?,
            force: self.force,
            rollback_on_failure: self.rollback_on_failure,
            longest_wait: longest_wait(queue, self.timeout),
            ..Start::default()
        })
    }

    /// For an execution that only makes a plan: that is all its output.
    pub fn plan(&self, client: &Client, work: Work, start: Start, output: &Output) -> Result<ShownPlan> {
        let (output, logs) =
            (Output { json: output.json || self.shown.json_output, ..*output }, !self.shown.no_logs);
        let observer = move |beginning: &Beginning| progress::observer_of_planning(&output, beginning, logs);
        let run = Run { work, start, plan_as_json: output.json };
        let Ending { result, plan, .. } = follow(client, run, self.timeout, observer)?.ending;
        let plan = result.and_then(|()| plan.ok_or_else(Error::cancelled))?;
        plan_view::print(&plan, &output);
        Ok(plan)
    }

    /// An error unless the workflow succeeds.
    pub fn run(&self, client: &Client, work: Work, start: Start, output: &Output) -> Result<()> {
        let (own, json, logs) = (*output, output.json || self.shown.json_output, !self.shown.no_logs);
        let observer = move |beginning: &Beginning| progress::observer(&own, beginning, json, logs);
        let Followed { ending: finished, names, took } =
            follow(client, Run { work, start, plan_as_json: json }, self.timeout, observer)?;
        if let Some(plan) = finished.plan.as_ref().filter(|_| json || !output.quiet) {
            // Programs read a run's output as events, so they get a plan only in place of its result.
            if !json || finished.result.is_err() {
                plan_view::print(plan, &Output { json, ..*output });
            }
        }
        if !json && !output.quiet && finished.execution.status != ExecutionStatus::AwaitingApproval {
            finished.drift.iter().for_each(|report| print_line(&drift_text::report(report, client.reveal)));
            print_line(&summary(&finished, &names, took));
        }
        if let Some(removed) = finished.removed.as_ref().filter(|_| !self.shown.json_output) {
            let Execution { deployment_id, blueprint_id, .. } = &finished.execution;
            let blueprint = match removed {
                Removed::WithItsBlueprint => format!(" and the blueprint {blueprint_id}"),
                Removed::BlueprintIsShared => format!(". The blueprint {blueprint_id} is shared, and stays"),
                Removed::BlueprintStays => {
                    format!(". The blueprint {blueprint_id} stays, as other deployments use it")
                }
            };
            output.say(&format!("Deleted the deployment {deployment_id}{blueprint}."));
        }
        if finished.has_alerts {
            client.deliver_alerts();
        }
        finished.result
    }

    pub fn prints_json(&self) -> bool {
        self.shown.json_output
    }
}

/// For a command that is an execution only inside: it shows warnings, and no progress. Returns its edits of states.
pub fn run_quietly(client: &Client, work: Work, start: Start) -> Result<Vec<String>> {
    let run = Run { work, start, plan_as_json: true };
    let Ending { result, edited, .. } =
        follow(client, run, None, |_| Arc::new(progress::WarningsOnly))?.ending;
    result.map(|()| edited)
}

/// Counts the instances by how each has ended.
fn outcomes(execution: &Execution, instances: &[InstanceReport], names: &progress::Names) -> String {
    let part = |verdict: InstanceOutcome| {
        let with_verdict = instances.iter().filter(|instance| instance.verdict == verdict);
        let nodes: Vec<String> = with_verdict.map(|own| names.name(&own.node_id, &own.instance_id)).collect();
        let named = if verdict == InstanceOutcome::Succeeded {
            String::new()
        } else {
            format!(" ({})", listing(&nodes))
        };
        (!nodes.is_empty()).then(|| format!("{} {}{named}", nodes.len(), verdict.word()))
    };
    let parts: Vec<String> = [
        InstanceOutcome::Succeeded,
        InstanceOutcome::Failed,
        InstanceOutcome::Skipped,
        InstanceOutcome::Cancelled,
    ]
    .into_iter()
    .filter_map(part)
    .collect();
    match parts.is_empty() {
        _ if execution.is_dry_run => "a dry run, so nothing was done".to_owned(),
        true => "nothing to do".to_owned(),
        false => parts.join(", "),
    }
}

fn summary(
    Ending { execution, instances, rolled_back_to, is_resumable, .. }: &Ending,
    names: &progress::Names,
    took: Duration,
) -> String {
    let resume = match (execution.status, rolled_back_to) {
        (ExecutionStatus::Terminated, _) => String::new(),
        (_, Some(revision)) => format!("\nIt has been rolled back to revision {revision}."),
        _ if !is_resumable => String::new(),
        (ExecutionStatus::Failed, _) if ["install", "update"].contains(&&*execution.workflow_id) => format!(
            "\nTo go on: kedge executions resume {}\nWith edited files or other inputs: kedge apply BLUEPRINT -d {}",
            execution.id, execution.deployment_id
        ),
        _ => format!("\nTo go on: kedge executions resume {}", execution.id),
    };
    printable(&format!(
        "{} of {} {} in {}: {}.\nEvents: kedge events list {}{resume}",
        execution.workflow_id,
        execution.deployment_id,
        execution.status.shown(),
        progress::seconds(took),
        instances.as_ref().map_or_else(
            || "the server was restarted meanwhile".to_owned(),
            |own| outcomes(execution, own, names)
        ),
        execution.id,
    ))
}
