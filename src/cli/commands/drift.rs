//! `kedge drift`.

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use super::drift_watch::Watch;
use crate::api::{self, Row, ToRow};
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, eprint_line, print_line, warning};
use crate::cli::running::longest_wait;
use crate::cli::signals::Interruptions;
use crate::cli::{EXIT_CHANGES, EXIT_NEEDS_APPROVAL, client, drift_text, progress};
use crate::client::calls::drift::{self, CHECK, CURRENT, HISTORY, INSTALLED};
use crate::client::{Client, Progress};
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
                let client = client(output)?;
                let reports = client.call(&HISTORY, deployment_id.clone())?;
                let rows = answers(&reports, &client);
                if output.json || options.is_given() {
                    listing::print(
                        output,
                        &options,
                        "reports",
                        &["checked_at", "status", "execution_id"],
                        rows,
                    )?;
                } else {
                    let current = client.call(&CURRENT, deployment_id)?;
                    print_line(&drift_text::history(&reports, current.as_ref()));
                }
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

impl Check {
    fn run(self, output: &Output) -> Result<ExitCode> {
        let client = client(output)?;
        let reports = self.check(&client, output)?;
        if output.json {
            let rows = answers(&reports, &client);
            listing::print(output, &ListOptions::default(), "reports", &["deployment_id"], rows)?;
        } else if reports.is_empty() {
            output.say("No deployment is installed.");
        } else {
            reports.iter().for_each(|report| print_line(&drift_text::report(report, client.reveal)));
            let mut changes = reports.iter().flat_map(|report| &report.nodes).flat_map(|node| &node.changes);
            if !self.remediate && !output.quiet && changes.any(|change| change.cause == Cause::Outside) {
                eprint_line("To undo what was changed outside, add --remediate.");
            }
        }
        client.deliver_alerts();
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

    fn check(&self, client: &Client, output: &Output) -> Result<Vec<DriftReport>> {
        let check = drift::Check {
            deployment_ids: self.deployment_ids(client, output)?.into_iter().collect(),
            remediate: self.remediate,
            longest_wait: longest_wait(self.queue, self.timeout),
        };
        let (interruptions, bar) = (Interruptions::new(client, self.timeout)?, Arc::new(OnceLock::new()));
        let (stop, own, output) = (interruptions.stop.clone(), Arc::clone(&bar), *output);
        let listener = move |progress| match progress {
            Progress::Checking(deployments) => {
                own.get_or_init(|| progress_bar(deployments, &output));
                interruptions.run_begins();
            }
            _ => own.get().into_iter().for_each(|bar| bar.inc(1)),
        };
        let reports = client.follow(&CHECK, check, &stop, Arc::new(listener));
        bar.get().into_iter().for_each(ProgressBar::finish_and_clear);
        reports
    }

    fn deployment_ids(&self, client: &Client, output: &Output) -> Result<Vec<String>> {
        if !self.all {
            return Ok(self.deployment_ids.clone());
        }
        let [installed, rest] = client.call(&INSTALLED, ())?;
        if !rest.is_empty() && !output.quiet {
            eprint_line(&warning(&format!("not installed, and so left out: {}", listing(rest))));
        }
        Ok(installed)
    }
}

fn answers(reports: &[DriftReport], client: &Client) -> Vec<Row> {
    reports
        .iter()
        .map(|report| api::drift::DriftReport::new(report.clone(), client.reveal).to_row())
        .collect()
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
