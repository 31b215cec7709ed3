//! The words of a pull request's comment and status, for each stage.

use super::PullRequests;
use crate::api::readable;
use crate::forge::{CommitStatus, StatusState};
use crate::model::{Result, Reveal, in_backticks, one_line};
use crate::store::{Stage, TrackedPull};
use crate::text::markdown::{self, Diffs, code_block, escaped};
use crate::text::plan::View;

const AGAIN: &str =
    "kedge tries again for some hours, until the branch moves on. To try now, comment `kedge plan`.";
const SHORT_COMMIT: usize = 10;
const LONGEST_ERROR: usize = 8000;
/// The room that is kept for the words around a plan.
const MARGIN: usize = 2000;

pub(super) struct Report {
    /// None leaves the comment as it is.
    pub comment: Option<String>,
    /// Whether it is worth a comment where there is none yet.
    pub is_news: bool,
    pub shown_plan: Option<String>,
    pub status: Option<CommitStatus>,
}

impl PullRequests {
    /// The first line of the comment, by which it is found again.
    pub(super) fn marker(&self) -> String {
        format!("<!-- kedge trigger {} -->", self.trigger.name.replace("--", "-~"))
    }

    pub(super) fn report_of(&self, pull: &TrackedPull) -> Result<Report> {
        let reveal = if self.state()?.is_private { Reveal::No } else { Reveal::Public };
        let commit = pull.merge.as_ref().map_or(&pull.head_commit, |merge| &merge.commit);
        let (deployment, link) = (&self.trigger.deployment_id, self.link(&pull.stage));
        let status = status_of(pull).map(|(state, description)| CommitStatus {
            pull: pull.number,
            name: format!("kedge/{deployment}"),
            state,
            description,
            link: link.clone(),
        });
        let Some((title, mut text)) = self.words(pull, reveal)? else {
            return Ok(Report { comment: None, is_news: false, shown_plan: None, status });
        };
        let (plan, mut shown_plan) =
            (plan_of(&pull.stage).map(|id| self.store.saved_plan(id)).transpose()?.flatten(), None);
        if let Some(plan) = plan {
            let view = self.plans().view(&plan, None, reveal)?;
            // The comment says these itself, and each commit has a blueprint of its own.
            let is_known = |fact: &String| {
                ["It is made from ", "The blueprint changes "].iter().any(|own| fact.starts_with(own))
            };
            let view =
                View { facts: view.facts.into_iter().filter(|fact| !is_known(fact)).collect(), ..view };
            let room = self.settings.repository.kind.longest_comment().saturating_sub(text.len() + MARGIN);
            let (body, is_whole) = fitted(view, room);
            (text, shown_plan) = (format!("{text}\n\n{body}"), is_whole.then_some(plan.id));
        }
        let (marker, commit) = (self.marker(), &commit[..SHORT_COMMIT.min(commit.len())]);
        let head = format!("{marker}\n### kedge: `{deployment}` {title}");
        let comment =
            format!("{head}\n\n{}\n\nCommit `{commit}` · [Open in the console]({link})", text.trim());
        let is_news = !matches!(pull.stage, Stage::Untouched | Stage::Closed | Stage::Overtaken);
        Ok(Report { comment: Some(comment), is_news, shown_plan, status })
    }

    /// Returns the end of the title, and the text before the plan. While work is under way, the comment stays.
    fn words(&self, pull: &TrackedPull, reveal: Reveal) -> Result<Option<(&'static str, String)>> {
        let (branch, is_merged) = (in_backticks(&self.branch), pull.merge.is_some());
        let quoted = |error: &str| {
            let error = readable(error, reveal);
            // GitLab would take a line that starts with a slash for a command.
            let lines = error[..error.floor_char_boundary(LONGEST_ERROR)]
                .lines()
                .map(|line| format!(" {}", one_line(line)));
            code_block("text", &lines.collect::<Vec<_>>().join("\n"))
        };
        Ok(Some(match &pull.stage {
            Stage::New | Stage::Planning | Stage::Merged | Stage::Applying { .. } => return Ok(None),
            Stage::Untouched => {
                ("is not touched", "This pull request no longer touches the deployment.".to_owned())
            }
            Stage::Closed => {
                ("is left as it is", "The pull request is closed, so its plans are dropped.".to_owned())
            }
            Stage::Held => (
                "is not planned yet",
                format!(
                    "A plan would run this pull request's code with the deployment's credentials. If you have write access, \
                     read that code, and then comment `kedge plan`, or `kedge plan {}` to name the commit.",
                    pull.head_commit
                ),
            ),
            Stage::Planned { is_behind: false, .. } => ("would change as follows", String::new()),
            Stage::Planned { is_behind: true, .. } => (
                "would change as follows",
                format!(
                    "This branch lacks commits of {branch}, so the plan may seem to undo them. A merge will not."
                ),
            ),
            Stage::PlanFailed { error, .. } if is_merged => (
                "is not changed",
                format!("The merged commit cannot be planned.\n\n{}\n\n{AGAIN}", quoted(error)),
            ),
            Stage::PlanFailed { error, .. } => (
                "cannot be planned",
                format!("{}\n\nTo try again, push or comment `kedge plan`.", quoted(error)),
            ),
            Stage::Overtaken => (
                "follows a later commit",
                format!("{branch} has moved on, and the plan of a later commit includes this merge."),
            ),
            Stage::Waiting { plan, why } => (
                "waits for a decision",
                format!(
                    "The merge is planned and saved, but not applied, because {}. The plan is `{plan}`.",
                    escaped(&one_line(why))
                ),
            ),
            Stage::Applied { .. } => ("is applied", String::new()),
            Stage::ApplyFailed { execution, .. } => {
                let error = self.store.execution(execution)?.and_then(|own| own.error).unwrap_or_default();
                (
                    "has failed to apply",
                    format!("{}\n\nThe console shows what is left. This was the plan:", quoted(&error)),
                )
            }
            Stage::Abandoned { why, .. } => {
                ("is not changed by this merge", format!("The merge is not applied: {}.", escaped(why)))
            }
        }))
    }

    fn link(&self, stage: &Stage) -> String {
        let path = match stage {
            Stage::PlanFailed { execution: Some(id), .. }
            | Stage::Applied { execution: Some(id), .. }
            | Stage::ApplyFailed { execution: id, .. } => format!("executions/{id}"),
            _ if let Some(id) = plan_of(stage) => format!("plans/{id}"),
            _ => format!("deployments/{}", self.trigger.deployment_id),
        };
        format!("{}/{path}", self.console)
    }
}

fn plan_of(stage: &Stage) -> Option<&String> {
    match stage {
        Stage::Planned { plan, .. }
        | Stage::Applying { plan }
        | Stage::Waiting { plan, .. }
        | Stage::Applied { plan, .. }
        | Stage::ApplyFailed { plan, .. } => Some(plan),
        _ => None,
    }
}

fn status_of(pull: &TrackedPull) -> Option<(StatusState, &'static str)> {
    use StatusState::{Failure, Pending, Success};
    Some(match pull.stage {
        Stage::New | Stage::Merged | Stage::Closed => return None,
        Stage::Untouched => (Success, "It touches nothing of the deployment"),
        Stage::Held => (Pending, "It waits for a comment `kedge plan` from someone with write access"),
        Stage::Planning => (Pending, "It is being planned"),
        Stage::Planned { .. } => (Success, "It is planned"),
        Stage::PlanFailed { .. } => (Failure, "It cannot be planned"),
        Stage::Overtaken => (Success, "A later commit has been dealt with"),
        Stage::Applying { .. } => (Pending, "It is being applied"),
        Stage::Waiting { .. } => (Pending, "Its plan waits for a decision"),
        Stage::Applied { .. } => (Success, "It is applied"),
        Stage::ApplyFailed { .. } => (Failure, "The apply has failed"),
        Stage::Abandoned { .. } => (Failure, "It is not applied"),
    })
}

/// Returns as much of the plan as fits in `room` bytes, and whether that names all that it changes.
fn fitted(mut view: View, room: usize) -> (String, bool) {
    let outlined = "\n\nThe attributes are left out, as they would not fit. The console has them.";
    for (form, note) in [(Diffs::Folded, ""), (Diffs::Outlined, outlined)] {
        let text = markdown::body(&view, form) + note;
        if text.len() <= room {
            return (text, true);
        }
    }
    loop {
        let text = markdown::body(&view, Diffs::None)
            + "\n\nThe plan is too long for a comment, so read it in the console. A merge will wait for a decision.";
        let [rows, facts, losses] = [view.rows.len(), view.facts.len(), view.losses.len()];
        match (rows, facts, losses) {
            _ if text.len() <= room => return (text, false),
            (0, 0, 0) => return (text, false),
            (0, 0, _) => view.losses.truncate(losses * 3 / 4),
            _ => {
                view.rows.truncate(rows / 2);
                view.facts.truncate(facts / 2);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::plan::Diff;

    #[test]
    fn a_long_plan_loses_its_attributes_first_and_its_destroys_last() {
        let view = || {
            let lines = (0..100)
                .flat_map(|n| [format!("- a.b{n} (destroy)"), format!("-     text: {}", "é".repeat(50))]);
            View {
                title: String::new(),
                losses: (0..100).map(|n| format!("`a.b{n}` is destroyed")).collect(),
                facts: Vec::new(),
                rows: vec![["web", "changes", "0", "0", "100", ""].map(str::to_owned)],
                diffs: vec![Diff { name: "web".to_owned(), is_preview: false, lines: lines.collect() }],
                total: "100 to destroy.".to_owned(),
            }
        };
        let has = |room, part: &str| {
            let (text, is_whole) = fitted(view(), room);
            assert!(text.len() <= room && text.contains("100 to destroy"));
            (text.contains(part), is_whole)
        };
        assert_eq!(has(30_000, "éé"), (true, true));
        assert_eq!([has(6000, "éé"), has(6000, "- a.b99 (destroy)")], [(false, true), (true, true)]);
        assert_eq!(
            [has(3000, "`a.b99`"), has(1000, "`a.b99`"), has(1000, "`a.b0`")],
            [(true, false), (false, false), (true, false)]
        );
    }
}
