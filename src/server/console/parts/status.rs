//! Every status as a word, a shape and a colour, so that none depends on colour alone.

use maud::{Markup, html};

use super::icons::Icon;
use super::text::ago;
use crate::manager::{Execution, PlanStatus, StoredPlan};
use crate::manager::{Health, Overview};
use crate::model::{DriftStatus, ExecutionStatus, InstanceState};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::text::drift::remarks;

/// In rising order of concern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Good,
    Idle,
    Waiting,
    Warning,
    Busy,
    Bad,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Warning => "warning",
            Self::Busy => "busy",
            Self::Bad => "bad",
        }
    }

    pub fn icon(self) -> Icon {
        match self {
            Self::Good => Icon::Tick,
            Self::Idle => Icon::Dash,
            Self::Waiting => Icon::Clock,
            Self::Warning => Icon::Triangle,
            Self::Busy => Icon::Spinner,
            Self::Bad => Icon::Cross,
        }
    }

    pub fn badge(self, word: &str) -> Markup {
        html! { span class={ "badge " (self.class()) } { (self.icon()) (word.replace('_', " ")) } }
    }

    /// Quieter than a badge, for a table that has one in each row already.
    pub fn label(self, word: &str) -> Markup {
        html! { span class={ "label " (self.class()) } { (self.icon()) (word.replace('_', " ")) } }
    }
}

pub fn of_drift(status: Option<DriftStatus>) -> (Tone, &'static str) {
    match status {
        Some(DriftStatus::Clean) => (Tone::Good, "clean"),
        Some(DriftStatus::Drifted) => (Tone::Warning, "drifted"),
        Some(DriftStatus::Failed) => (Tone::Bad, "check failed"),
        None => (Tone::Idle, "not checked"),
    }
}

pub fn drift(status: Option<DriftStatus>) -> Markup {
    let (tone, word) = of_drift(status);
    tone.badge(word)
}

/// Shows the drift verdict with its age.
pub fn verdict(overview: &Overview) -> Markup {
    let found = overview.status.drift.as_ref();
    html! {
        span.verdict {
            (drift(found.map(|verdict| verdict.status)))
            @if let Some(verdict) = found {
                " " span.muted { (ago(verdict.checked_at)) (remarks(verdict)) }
            }
        }
    }
}

pub fn of_deployment(overview: &Overview) -> (Tone, &'static str) {
    match overview.status.health {
        Health::InProgress => (Tone::Busy, "in progress"),
        _ if !overview.is_live => (Tone::Idle, "not installed"),
        _ if overview.status.unavailable_instances > 0 => (Tone::Bad, "unavailable"),
        Health::Good => (Tone::Good, "installed"),
        Health::RequiresAttention if overview.status.installed => (Tone::Warning, "needs attention"),
        Health::RequiresAttention => (Tone::Warning, "partly installed"),
    }
}

/// An instance that is on its way while nothing runs has been left there by a run that failed or was cancelled.
pub fn of_instance(state: InstanceState, drift: DriftStatus, is_running: bool) -> (Tone, String) {
    match state {
        InstanceState::Started if drift == DriftStatus::Clean => (Tone::Good, state.to_string()),
        InstanceState::Started => {
            let (tone, word) = of_drift(Some(drift));
            (tone, word.to_owned())
        }
        InstanceState::Uninitialized | InstanceState::Deleted => (Tone::Idle, "not installed".to_owned()),
        InstanceState::Stopped | InstanceState::Created | InstanceState::Configured if !is_running => {
            (Tone::Idle, state.to_string())
        }
        _ if is_running => (Tone::Busy, state.to_string()),
        _ => (Tone::Bad, format!("left {state}")),
    }
}

pub fn of_execution(status: ExecutionStatus) -> (Tone, &'static str) {
    match status {
        ExecutionStatus::Started => (Tone::Busy, "running"),
        ExecutionStatus::Cancelling | ExecutionStatus::KillCancelling => (Tone::Busy, "cancelling"),
        ExecutionStatus::Terminated => (Tone::Good, status.shown()),
        ExecutionStatus::Failed => (Tone::Bad, status.shown()),
        ExecutionStatus::Cancelled => (Tone::Idle, status.shown()),
        // It keeps this status after its plan is decided on, so the word must stay true.
        ExecutionStatus::AwaitingApproval => (Tone::Waiting, "left a plan"),
    }
}

/// Tells a run that has applied a plan and left a follow-up from one that has only left a plan.
pub fn of_run(call: &Call, execution: &Execution) -> Answer<(Tone, &'static str)> {
    let is_partial = execution.status == ExecutionStatus::AwaitingApproval
        && call.manager.plans().applied_by(execution)?.is_some();
    Ok(if is_partial { (Tone::Waiting, "applied in part") } else { of_execution(execution.status) })
}

pub fn execution(status: ExecutionStatus) -> Markup {
    let (tone, word) = of_execution(status);
    tone.badge(word)
}

pub fn run(call: &Call, execution: &Execution) -> Answer<Markup> {
    of_run(call, execution).map(|(tone, word)| tone.badge(word))
}

pub fn plan(StoredPlan { status, details, .. }: &StoredPlan) -> Markup {
    if status.is_open() && details.is_empty() {
        return Tone::Good.badge("no changes");
    }
    let tone = match status {
        PlanStatus::Pending | PlanStatus::Approved => Tone::Waiting,
        PlanStatus::Applied => Tone::Good,
        PlanStatus::Rejected => Tone::Bad,
        PlanStatus::Stale | PlanStatus::Proposed => Tone::Idle,
    };
    tone.badge(status.word())
}
