//! Shows a run as it goes: a live line for each node on a terminal, and plain lines anywhere else.
//!
//! Only `-v` and `--json` show every event.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::events;
use super::output::{Output, eprint_line, print_line, printable, warning};
use crate::client::calls::runs::Beginning;
use crate::executor::{InstanceOutcome, InstanceReport, Observer, Unwatched};
use crate::manager::Execution;
use crate::model::{Event, EventKind, Level, Origin, locked};

pub const TICK: Duration = Duration::from_millis(100);

pub fn is_live(output: &Output, json: bool) -> bool {
    let capable = io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
    capable && !json && !output.verbose && !output.quiet
}

/// For an execution that only makes a plan, which is all its output.
pub fn observer_of_planning(output: &Output, beginning: &Beginning, logs: bool) -> Arc<dyn Observer> {
    match is_live(output, false) || output.verbose {
        true => observer(output, beginning, false, logs),
        false => Arc::new(WarningsOnly),
    }
}

pub fn observer(output: &Output, beginning: &Beginning, json: bool, logs: bool) -> Arc<dyn Observer> {
    let (execution, names) = (&beginning.execution, Names::of(beginning));
    if is_live(output, json) && !execution.is_dry_run {
        return Arc::new(Live { lines: MultiProgress::new(), of_instance: Mutex::default(), names, logs });
    }
    if json || (output.verbose && !output.quiet) {
        return Arc::new(EveryEvent { execution: execution.clone(), json, logs, debug: output.verbose });
    }
    if output.quiet {
        Arc::new(Unwatched)
    } else {
        Arc::new(Plain { is_dry_run: execution.is_dry_run, started: Mutex::default(), names, logs })
    }
}

/// Names an instance after its node, unless that node has several.
pub struct Names(HashSet<String>);

impl Names {
    pub fn of(beginning: &Beginning) -> Self {
        Self(beginning.scaled_nodes.clone())
    }

    pub fn name(&self, node_id: &str, instance_id: &str) -> String {
        printable(if self.0.contains(node_id) { instance_id } else { node_id })
    }

    /// What starts a line about `event`.
    fn prefix(&self, event: &Event) -> String {
        event.origin.as_ref().map(|own| self.name(&own.node_id, &own.instance_id) + ": ").unwrap_or_default()
    }
}

pub struct WarningsOnly;

impl Observer for WarningsOnly {
    fn event(&self, event: &Event) {
        if matches!(event.kind, EventKind::Log(Level::Warning | Level::Error)) {
            eprint_line(&warning(&event.message));
        }
    }

    fn instance_ended(&self, _: &InstanceReport) {}
}

struct EveryEvent {
    execution: Execution,
    json: bool,
    logs: bool,
    debug: bool,
}

impl Observer for EveryEvent {
    fn event(&self, event: &Event) {
        let is_detail = event.kind == EventKind::Log(Level::Debug) && !self.debug;
        if is_detail || (events::is_log(event) && !self.logs) {
            return;
        }
        match self.json {
            true => print_line(&events::to_json(&self.execution, event)),
            false => eprint_line(&events::to_text(&self.execution, event)),
        }
    }

    fn instance_ended(&self, _: &InstanceReport) {}
}

/// For a pipe or a CI log: each node's start, what its engine or script says, and its result.
struct Plain {
    is_dry_run: bool,
    started: Mutex<HashSet<String>>,
    names: Names,
    logs: bool,
}

impl Observer for Plain {
    fn event(&self, event: &Event) {
        let message = match event.kind {
            EventKind::TaskStarted if event.origin.as_ref().is_some_and(|own| self.begins(own)) => {
                "started".to_owned()
            }
            EventKind::Log(Level::Info) if self.logs => event.message.clone(),
            EventKind::WorkflowNodeEvent if self.is_dry_run => event.message.clone(),
            EventKind::Log(Level::Warning) => format!("warning: {}", event.message),
            EventKind::Log(Level::Error) => format!("error: {}", event.message),
            EventKind::TaskRescheduled => format!("warning: {}", setback(event, "will be retried")),
            // A failure's details are printed once, at the end.
            EventKind::TaskFailed => setback(event, "failed").lines().take(1).collect(),
            _ => return,
        };
        eprint_line(&(self.names.prefix(event) + &printable(&message)));
    }

    fn instance_ended(&self, report: &InstanceReport) {
        locked(&self.started).remove(&report.instance_id);
        let name = self.names.name(&report.node_id, &report.instance_id);
        eprint_line(&format!("{name}: {}{}", report.verdict.word(), took(report)));
    }
}

impl Plain {
    fn begins(&self, origin: &Origin) -> bool {
        is_own_work(origin) && locked(&self.started).insert(origin.instance_id.clone())
    }
}

/// A relationship's operations are part of its source's work.
fn is_own_work(origin: &Origin) -> bool {
    origin.between.as_ref().is_none_or(|(source, _)| *source == origin.instance_id)
}

/// Names the operation, where the event names its implementation in quotes.
fn setback(event: &Event, what: &str) -> String {
    let operation = event.origin.as_ref().and_then(events::short_operation).unwrap_or("it");
    let reason = event.message.split_once("': ").map_or(&*event.message, |(_, reason)| reason);
    format!("{operation} {what}: {reason}")
}

fn took(report: &InstanceReport) -> String {
    if report.took.is_zero() { String::new() } else { format!(" ({})", seconds(report.took)) }
}

/// For a terminal: one line for each running node, which shows what it has last said.
struct Live {
    lines: MultiProgress,
    of_instance: Mutex<HashMap<String, ProgressBar>>,
    names: Names,
    logs: bool,
}

impl Live {
    fn line_of(&self, instance_id: &str, node_id: &str) -> ProgressBar {
        let new = || {
            let template =
                ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg}");
            let line = ProgressBar::new_spinner()
                .with_style(template.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let line = self.lines.add(line.with_prefix(self.names.name(node_id, instance_id)));
            line.enable_steady_tick(TICK);
            line
        };
        locked(&self.of_instance).entry(instance_id.to_owned()).or_insert_with(new).clone()
    }

    fn print_above(&self, text: &str) {
        self.lines.suspend(|| eprint_line(text));
    }
}

impl Observer for Live {
    fn event(&self, event: &Event) {
        let message = printable(&event.message);
        let problem = match event.kind {
            EventKind::Log(Level::Warning | Level::Error) => Some(message.clone()),
            EventKind::TaskRescheduled => Some(setback(event, "will be retried")),
            _ => None,
        };
        if let Some(problem) = problem {
            return self.print_above(&warning(&(self.names.prefix(event) + &problem)));
        }
        let Some(origin) = &event.origin else { return };
        let shown = match event.kind {
            EventKind::TaskStarted => events::short_operation(origin).unwrap_or_default(),
            EventKind::Log(Level::Info) if self.logs => message.lines().next().unwrap_or_default(),
            _ => return,
        };
        if is_own_work(origin) {
            self.line_of(&origin.instance_id, &origin.node_id).set_message(shown.to_owned());
        }
    }

    fn instance_ended(&self, report: &InstanceReport) {
        if let Some(line) = locked(&self.of_instance).remove(&report.instance_id) {
            line.finish_and_clear();
            self.lines.remove(&line);
        }
        let mark = match report.verdict {
            InstanceOutcome::Succeeded => style("✓").green(),
            InstanceOutcome::Failed => style("✗").red(),
            InstanceOutcome::Skipped | InstanceOutcome::Cancelled => style("-").yellow(),
        };
        let took = took(report);
        self.print_above(&format!(
            "{} {} {}{took}",
            mark.for_stderr(),
            self.names.name(&report.node_id, &report.instance_id),
            report.verdict.word()
        ));
    }
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.1} s", duration.as_secs_f64())
}
