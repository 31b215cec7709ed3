//! Runs an execution in the foreground: its options, and the closing summary.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;

use super::output::{Output, print_line, printable};
use super::signals::stop_when_asked;
use super::{arguments, drift_text, plan_view, progress};
use crate::executor::InstanceOutcome;
use crate::manager::{Execution, StoredPlan};
use crate::manager::{Finished, Manager, Removed, Start, Started};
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
    pub fn plan(&self, manager: &Manager, started: Started, output: &Output) -> Result<StoredPlan> {
        let output = &Output { json: output.json || self.shown.json_output, ..*output };
        let observer = match progress::is_live(output, false) || output.verbose {
            true => progress::observer(output, &started, false, !self.shown.no_logs),
            false => Arc::new(progress::WarningsOnly),
        };
        let finished = manager.executions().run(started, observer, stop_when_asked(self.timeout)?)?;
        let plan = finished.result.and_then(|()| finished.plan.ok_or_else(Error::cancelled))?;
        plan_view::print(manager, &plan, None, output).map(|()| plan)
    }

    /// An error unless the workflow succeeds.
    pub fn run(&self, manager: &Manager, started: Started, output: &Output) -> Result<()> {
        let json = output.json || self.shown.json_output;
        let observer = progress::observer(output, &started, json, !self.shown.no_logs);
        let (began, names) = (Instant::now(), progress::Names::of(&started));
        let finished = manager.executions().run(started, observer, stop_when_asked(self.timeout)?)?;
        if let Some(plan) = finished.plan.as_ref().filter(|_| json || !output.quiet) {
            // Programs read a run's output as events, so they get a plan only in place of its result.
            if !json || finished.result.is_err() {
                plan_view::print(manager, plan, None, &Output { json, ..*output })?;
            }
        }
        if !json && !output.quiet && finished.execution.status != ExecutionStatus::AwaitingApproval {
            finished.drift.iter().for_each(|report| print_line(&drift_text::report(report, output.reveal)));
            print_line(&summary(&finished, &names, began.elapsed()));
        }
        if let Some(removed) = finished.removed.as_ref().filter(|_| !self.shown.json_output) {
            let Execution { deployment_id, blueprint_id, .. } = &finished.execution;
            let blueprint = match removed {
                Removed::WithItsBlueprint => format!(" and the blueprint {blueprint_id}"),
                Removed::BlueprintStays => {
                    format!(". The blueprint {blueprint_id} stays, as other deployments use it")
                }
            };
            output.say(&format!("Deleted the deployment {deployment_id}{blueprint}."));
        }
        if finished.has_alerts {
            manager.alerts().deliver();
        }
        finished.result
    }

    pub fn prints_json(&self) -> bool {
        self.shown.json_output
    }
}

/// For a command that is an execution only inside: it shows warnings, and no progress. Returns its edits of states.
pub fn run_quietly(manager: &Manager, started: Started) -> Result<Vec<String>> {
    let finished =
        manager.executions().run(started, Arc::new(progress::WarningsOnly), stop_when_asked(None)?)?;
    finished.result.map(|()| finished.edited)
}

fn summary(
    Finished { execution, instances, rolled_back_to, is_resumable, .. }: &Finished,
    names: &progress::Names,
    took: Duration,
) -> String {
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
        match parts.is_empty() {
            _ if execution.is_dry_run => "a dry run, so nothing was done".to_owned(),
            true => "nothing to do".to_owned(),
            false => parts.join(", "),
        },
        execution.id,
    ))
}
