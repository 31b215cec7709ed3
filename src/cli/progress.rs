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
use crate::executor::{InstanceOutcome, InstanceReport, Observer, Unwatched};
use crate::manager::Execution;
use crate::model::{Event, EventKind, Level, Origin, locked};

pub const TICK: Duration = Duration::from_millis(100);

pub fn is_live(output: &Output, json: bool) -> bool {
    let capable = io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
    capable && !json && !output.verbose && !output.quiet
}

pub fn observer(output: &Output, execution: &Execution, json: bool, logs: bool) -> Arc<dyn Observer> {
    if is_live(output, json) && !execution.is_dry_run {
        return Arc::new(Live { lines: MultiProgress::new(), of_instance: Mutex::default(), logs });
    }
    if json || (output.verbose && !output.quiet) {
        return Arc::new(EveryEvent { execution: execution.clone(), json, logs, debug: output.verbose });
    }
    if output.quiet { Arc::new(Unwatched) } else { Arc::new(Plain { started: Mutex::default(), logs }) }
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
    started: Mutex<HashSet<String>>,
    logs: bool,
}

impl Observer for Plain {
    fn event(&self, event: &Event) {
        let node = event.origin.as_ref().map(|origin| format!("{}: ", origin.node_id)).unwrap_or_default();
        let (level, message) = match event.kind {
            EventKind::TaskStarted if event.origin.as_ref().is_some_and(|origin| self.begins(origin)) => {
                ("", "started")
            }
            EventKind::Log(Level::Info) if self.logs => ("", &*event.message),
            EventKind::Log(Level::Warning) | EventKind::TaskRescheduled => ("warning: ", &*event.message),
            EventKind::Log(Level::Error) => ("error: ", &*event.message),
            // A failure's details are printed once, at the end.
            EventKind::TaskFailed => ("", event.message.lines().next().unwrap_or_default()),
            _ => return,
        };
        eprint_line(&printable(&format!("{node}{level}{message}")));
    }

    fn instance_ended(&self, report: &InstanceReport) {
        locked(&self.started).remove(&report.instance_id);
        eprint_line(&format!("{}: {}{}", printable(&report.node_id), report.verdict.word(), took(report)));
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

fn took(report: &InstanceReport) -> String {
    if report.took.is_zero() { String::new() } else { format!(" ({})", seconds(report.took)) }
}

/// For a terminal: one line for each running node, which shows what it has last said.
struct Live {
    lines: MultiProgress,
    of_instance: Mutex<HashMap<String, ProgressBar>>,
    logs: bool,
}

impl Live {
    fn line_of(&self, instance_id: &str, node_id: &str) -> ProgressBar {
        let new = || {
            let template =
                ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg}");
            let line = ProgressBar::new_spinner()
                .with_style(template.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            let line = self.lines.add(line.with_prefix(printable(node_id)));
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
        if matches!(event.kind, EventKind::Log(Level::Warning | Level::Error) | EventKind::TaskRescheduled) {
            let node = event
                .origin
                .as_ref()
                .map(|origin| format!("{}: ", printable(&origin.node_id)))
                .unwrap_or_default();
            return self.print_above(&warning(&format!("{node}{message}")));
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
            printable(&report.node_id),
            report.verdict.word()
        ));
    }
}

pub fn seconds(duration: Duration) -> String {
    format!("{:.1} s", duration.as_secs_f64())
}
