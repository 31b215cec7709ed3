//! `kedge drift`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use indexmap::IndexSet;
use indicatif::{ProgressBar, ProgressStyle};

use super::drift_watch::Watch;
use crate::api;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, eprint_line, print_line, warning};
use crate::cli::running::longest_wait;
use crate::cli::signals::stop_when_asked;
use crate::cli::{EXIT_CHANGES, EXIT_NEEDS_APPROVAL, drift_text, manager, progress};
use crate::manager::StoredDeployment;
use crate::manager::{DriftCheck, Manager};
use crate::model::{Cause, DriftReport, DriftStatus, NodeDrift, RemediationStatus, Result, listing};

#[derive(Subcommand)]
pub enum Command {
    /// Compare deployments with the world, and change nothing; exits 0 if clean, 2 if drifted, 1 if a check failed
    Check(Check),
    /// Show when each drift appeared and ended; --json gives the reports
    History {
        deployment_id: String,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Check a deployment on a schedule, which `kedge serve` runs
    Watch(Watch),
}

#[derive(Args)]
pub struct Check {
    #[arg(required_unless_present = "all", value_name = "DEPLOYMENT_ID")]
    deployment_ids: Vec<String>,
    /// Every deployment that is installed
    #[arg(long, conflicts_with = "deployment_ids")]
    all: bool,
    /// Undo what was changed outside, and check again
    #[arg(long)]
    remediate: bool,
    /// If a deployment is busy, wait for it, for at most --timeout
    #[arg(long)]
    queue: bool,
    /// Count what is not checked after this many seconds as failed [default: never]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        match self {
            Self::Check(check) => check.run(output),
            Self::Watch(watch) => watch.run(output).map(|()| ExitCode::SUCCESS),
            Self::History { deployment_id, options } => {
                let manager = manager()?;
                let reports = manager.drift().history(&deployment_id)?;
                let rows = answers(&reports, output);
                if output.json || options.is_given() {
                    listing::print(
                        output,
                        &options,
                        "reports",
                        &["checked_at", "status", "execution_id"],
                        rows,
                    )?;
                } else {
                    let current = manager.drift().current(&manager.deployments().get(&deployment_id)?)?;
                    print_line(&drift_text::history(&reports, current.as_ref()));
                }
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

impl Check {
    fn run(self, output: &Output) -> Result<ExitCode> {
        let manager = manager()?;
        let deployments = self.deployments(&manager, output)?;
        let bar = progress_bar(deployments.len(), output);
        let check = DriftCheck {
            remediate: self.remediate,
            longest_wait: longest_wait(self.queue, self.timeout),
            stop: stop_when_asked(self.timeout)?,
            on_report: &|_| bar.inc(1),
        };
        let reports = manager.drift().check(&deployments, &check);
        bar.finish_and_clear();
        if output.json {
            let rows = answers(&reports, output);
            listing::print(output, &ListOptions::default(), "reports", &["deployment_id"], rows)?;
        } else if reports.is_empty() {
            output.say("No deployment is installed.");
        } else {
            reports.iter().for_each(|report| print_line(&drift_text::report(report, output.reveal)));
            let mut changes = reports.iter().flat_map(|report| &report.nodes).flat_map(|node| &node.changes);
            if !self.remediate && !output.quiet && changes.any(|change| change.cause == Cause::Outside) {
                eprint_line("To undo what was changed outside, add --remediate.");
            }
        }
        manager.alerts().deliver();
        Ok(match reports.iter().map(DriftReport::status).max() {
            Some(DriftStatus::Failed) => ExitCode::FAILURE,
            _ if reports.iter().flat_map(|report| &report.nodes).any(awaits_approval) => {
                ExitCode::from(EXIT_NEEDS_APPROVAL)
            }
            Some(DriftStatus::Drifted) => ExitCode::from(EXIT_CHANGES),
            _ if reports.iter().all(DriftReport::is_complete) => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        })
    }

    fn deployments(&self, manager: &Manager, output: &Output) -> Result<Vec<StoredDeployment>> {
        if !self.all {
            let ids: IndexSet<&String> = self.deployment_ids.iter().collect();
            return ids.into_iter().map(|id| manager.deployments().get(id)).collect();
        }
        let (installed, rest) = manager.drift().deployments_by_installation()?;
        if !rest.is_empty() && !output.quiet {
            let ids = listing(rest.iter().map(|deployment| &deployment.id));
            eprint_line(&warning(&format!("not installed, and so left out: {ids}")));
        }
        Ok(installed)
    }
}

fn answers(reports: &[DriftReport], output: &Output) -> Vec<api::drift::DriftReport> {
    reports.iter().map(|report| api::drift::DriftReport::new(report.clone(), output.reveal)).collect()
}

fn awaits_approval(node: &NodeDrift) -> bool {
    node.remediation
        .as_ref()
        .is_some_and(|remediation| remediation.status == RemediationStatus::AwaitingApproval)
}

fn progress_bar(deployments: usize, output: &Output) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner:.cyan} Checking for drift: {pos} of {len} {elapsed:.dim}");
    let Some(style) = style.ok().filter(|_| progress::is_live(output, output.json)) else {
        return ProgressBar::hidden();
    };
    let bar = ProgressBar::new(deployments as u64).with_style(style);
    bar.enable_steady_tick(progress::TICK);
    bar
}
