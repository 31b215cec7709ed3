//! Tells the git host of each pull request's stage, with one comment and a commit status.
//!
//! A stage is marked as reported only once both have arrived, so a failure or a restart loses neither.

use indexmap::IndexSet;

use super::comment::Report;
use super::{PullRequests, try_each};
use crate::forge::Forge;
use crate::model::{ErrorKind, Result};
use crate::store::{Stage, TrackedPull};

impl PullRequests {
    pub fn has_reports(&self) -> Result<bool> {
        Ok(!self.pulls()?.iter().all(TrackedPull::is_reported))
    }

    pub fn report(&self) -> Result<()> {
        let forge = self.forge()?;
        try_each(self.pulls()?.into_iter().filter(|own| !own.is_reported()), |pull| {
            self.report_on(&*forge, pull)
        })
    }

    fn report_on(&self, forge: &dyn Forge, pull: TrackedPull) -> Result<()> {
        // A plan that appears only after the merge must not count as one that the merger has seen.
        if matches!(pull.stage, Stage::Planned { .. }) {
            self.look_up(forge, pull.number)?;
            let now = self.store.tracked_pull(&self.trigger.name, pull.number)?;
            if now.is_none_or(|now| now.stage != pull.stage) {
                return Ok(());
            }
        }
        let Report { comment, is_news, shown_plan, status } = self.report_of(&pull)?;
        if let Some(text) = comment.filter(|_| is_news || pull.comment_id.is_some()) {
            // The old plan is no longer on show, even if the reply to this gets lost.
            if pull.merge.is_none() {
                self.amend(&pull, |own| own.shown_plan = None)?;
            }
            let id = self.put_comment(forge, &pull, &text)?;
            self.amend(&pull, |own| {
                own.comment_id = Some(id);
                if pull.merge.is_none() {
                    (own.shown_plan, own.shown_commit) = (shown_plan, pull.head_commit.clone());
                }
            })?;
        }
        let commits: IndexSet<_> =
            pull.merge.iter().map(|own| &own.commit).chain([&pull.head_commit]).collect();
        for (commit, status) in commits.into_iter().filter_map(|commit| Some((commit, status.as_ref()?))) {
            match forge.set_status(commit, status) {
                // A host takes only so many for a commit, and none for one that it has deleted.
                Err(error) if matches!(error.kind, ErrorKind::Failed | ErrorKind::NotFound) => {
                    (self.home.warn)(&format!(
                        "a status of #{} is not set: {}",
                        pull.number,
                        error.message()
                    ));
                }
                set => set?,
            }
        }
        self.amend(&pull, |own| own.reported = Some((pull.head_commit.clone(), pull.stage.clone())))
    }

    /// Before it makes a comment, it looks for one whose making it has not heard of.
    fn put_comment(&self, forge: &dyn Forge, pull: &TrackedPull, text: &str) -> Result<u64> {
        if let Some(id) = pull.comment_id {
            match forge.put_comment(pull.number, Some(id), text) {
                Err(error) if error.kind == ErrorKind::NotFound => {}
                put => return put,
            }
        }
        let (own, marker) = (forge.own_user()?, self.marker());
        let earlier = forge
            .comments(pull.number)?
            .into_iter()
            .find(|it| it.author.id == own.id && it.text.starts_with(&marker));
        forge.put_comment(pull.number, earlier.map(|comment| comment.id), text)
    }
}
