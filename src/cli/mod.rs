//! The command line: reads a request, makes calls to the home or a server, and presents the answer.
//!
//! Results go to standard output. Progress and errors go to standard error.

mod arguments;
mod commands;
mod connecting;
mod ctx;
mod diagnostics;
mod drift_text;
mod error_json;
mod events;
mod following;
mod graph;
mod help;
mod listing;
mod options;
mod output;
mod plan_view;
mod progress;
#[cfg(test)]
mod random_tests;
mod running;
mod schedule_view;
mod signals;
mod topology_json;
mod usage;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{ArgAction, Args, CommandFactory, Parser, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::{ErrorKind, Reveal, TENANT};
use crate::plugin::relay;
use connecting::{client, home, manager, workspace};
use output::Output;

/// Of a command that tells whether there are changes.
const EXIT_CHANGES: u8 = 2;
const EXIT_NEEDS_APPROVAL: u8 = 3;

/// Runs Cloudify blueprints of Terraform and OpenTofu modules, keeps their state and reports drift.
#[derive(Parser)]
#[command(
    name = "kedge",
    version,
    after_help = "State is kept in the folder KEDGE_HOME. `kedge doctor` shows where that is.\nTo use a server instead, see `kedge profiles use`, or set KEDGE_SERVER and KEDGE_TOKEN."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    /// `json` is the same as --json; `blueprints graph` takes `mermaid` or `dot`, and a plan `markdown`
    #[arg(long, global = true, value_enum, hide_possible_values = true)]
    format: Option<Format>,
    /// Reveal what is otherwise masked
    #[arg(long, global = true)]
    show_secrets: bool,
    /// Show what kedge does inside; twice for more
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    /// Show only results and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    /// For `cfy` scripts: there is one tenant
    #[arg(short, long, global = true, value_parser = [TENANT], hide = true)]
    tenant_name: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Plain,
    Json,
    Mermaid,
    Dot,
    Markdown,
}

/// Runs the `kedge` command with this process's arguments. Started by another name, it is a script's `ctx` command,
/// or the relay in front of a provider.
pub fn run() -> ExitCode {
    if ctx::is_meant() {
        return ctx::run();
    }
    if relay::is_meant() {
        return relay::run();
    }
    let Cli { command, common } = match Cli::try_parse_from(arguments_of_process()) {
        Ok(cli) => cli,
        Err(error) => return usage::report(&help::add_examples(error)),
    };
    start_tracing(common.verbose);
    let output = Output {
        format: common.format,
        json: common.json || common.format == Some(Format::Json),
        reveal: if common.show_secrets { Reveal::Yes } else { Reveal::No },
        quiet: common.quiet,
        verbose: common.verbose > 0,
    };
    let misplaced = match common.format {
        Some(Format::Mermaid | Format::Dot) if !command.draws() => {
            Some("only `blueprints graph` has this --format")
        }
        Some(Format::Markdown) if !command.shows_a_plan() => {
            Some("only a command that shows a plan has this --format")
        }
        _ => None,
    };
    if let Some(message) = misplaced {
        return usage::report(&Cli::command().error(clap::error::ErrorKind::InvalidValue, message));
    }
    let checks_a_blueprint = command.checks_a_blueprint();
    match command.run(&output).and_then(|code| output::check_printed().map(|()| code)) {
        Ok(code) => code,
        Err(error) => {
            if output.json && (checks_a_blueprint || error_json::has_places(&error)) {
                output.object(error_json::to_json(&error));
            }
            diagnostics::print(&error);
            if error.kind == ErrorKind::NeedsApproval {
                ExitCode::from(EXIT_NEEDS_APPROVAL)
            } else {
                ExitCode::FAILURE
            }
        }
    }
}

/// `cfy` has a short flag of two letters, which clap cannot take.
fn arguments_of_process() -> Vec<OsString> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let is_a_list =
        words.windows(2).any(|pair| pair == ["deployments", "list"] || pair == ["deployment", "list"]);
    words
        .into_iter()
        .map(|word| if is_a_list && word == "-lr" { "--labels-rule".into() } else { word })
        .collect()
}

fn start_tracing(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    // Only kedge's own lines: a library's may hold a URL with its password.
    let ours = Targets::new().with_target("kedge", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal() && console::colors_enabled_stderr());
    tracing_subscriber::registry().with(lines.with_filter(ours)).init();
}
