//! Reads the branch and its pull requests from the git host, and decides which commits may be planned.

use indexmap::IndexMap;
use jiff::{SignedDuration, Timestamp};

use super::{PullRequests, try_each};
use crate::forge::{Comment, Forge, PullRequest, PullState, User};
use crate::model::{ErrorKind, Result};
use crate::store::{Stage, TrackedPull};

/// The host's clock may differ from this one, and its lists may lag.
const SLACK: SignedDuration = SignedDuration::from_hours(1);
const SHORTEST_COMMIT: usize = 7;

impl PullRequests {
    pub fn sync(&self) -> Result<()> {
        let (forge, began) = (self.forge()?, Timestamp::now());
        // The branch comes first, so that a merge is never taken for a direct push.
        let (facts, commit) = (forge.repository()?, forge.branch_commit(&self.branch)?);
        let since = self.state()?.synced_at.unwrap_or(self.trigger.created_at) - SLACK;
        let mut listed: IndexMap<u64, Option<PullRequest>> =
            self.pulls()?.iter().filter(|own| own.merge.is_none()).map(|own| (own.number, None)).collect();
        listed.extend(forge.pull_requests(since)?.into_iter().map(|own| (own.number, Some(own))));
        self.amend_state(|state| {
            (state.is_private, state.is_default_branch) =
                (facts.is_private, facts.default_branch == self.branch);
        })?;
        // Merges go in the order in which they were made, since each may be applied as soon as it is stored.
        listed.sort_by_key(|_, pull| match pull {
            Some(PullRequest { state: PullState::Merged(merge), .. }) => (false, Some(merge.at)),
            _ => (true, None),
        });
        let synced = try_each(listed, |(number, pull)| match pull {
            Some(pull) => self.take_in(&*forge, pull),
            None => self.look_up(&*forge, number),
        });
        if synced
            .as_ref()
            .is_err_and(|error| matches!(error.kind, ErrorKind::Transient | ErrorKind::RetryAsked { .. }))
        {
            return synced;
        }
        self.amend_state(|state| {
            state.settled_commit.get_or_insert_with(|| commit.clone());
            state.branch_commit = Some(commit);
            state.synced_at = if synced.is_ok() { Some(began) } else { state.synced_at };
        })?;
        synced
    }

    /// Reads one pull request afresh.
    pub(super) fn look_up(&self, forge: &dyn Forge, number: u64) -> Result<()> {
        match (forge.pull_request(number), self.store.tracked_pull(&self.trigger.name, number)?) {
            (Err(error), Some(known)) if error.kind == ErrorKind::NotFound => self.amend(&known, |own| {
                // It has been deleted, so there is nothing to report to.
                (own.stage, own.comment_id) = (Stage::Closed, None);
                own.reported = Some((own.head_commit.clone(), Stage::Closed));
            }),
            (pull, _) => self.take_in(forge, pull?),
        }
    }

    fn take_in(&self, forge: &dyn Forge, pull: PullRequest) -> Result<()> {
        let known = self.store.tracked_pull(&self.trigger.name, pull.number)?;
        if let Some(merged) = known.as_ref().filter(|own| own.merge.is_some()) {
            return self.take_in_merged(forge, merged);
        }
        let new = TrackedPull {
            number: pull.number,
            head_commit: pull.head_commit.clone(),
            is_allowed: false,
            last_comment: 0,
            updated_at: pull.updated_at,
            merge: None,
            stage: Stage::New,
            basis: String::new(),
            plans: Vec::new(),
            shown_plan: None,
            shown_commit: String::new(),
            comment_id: None,
            reported: None,
        };
        match &pull.state {
            PullState::Open if pull.target_branch == self.branch => {
                self.take_in_open(forge, &pull, known, &new)
            }
            PullState::Merged(merge) if pull.target_branch == self.branch => {
                // The hosts give whole seconds.
                if known.is_none() && merge.at.as_second() < self.trigger.created_at.as_second() {
                    return Ok(());
                }
                let merge = match (merge.by.is_none().then(|| forge.pull_request(pull.number))).transpose()? {
                    Some(PullRequest { state: PullState::Merged(whole), .. }) => whole,
                    _ => merge.clone(),
                };
                self.amend(&new, |own| {
                    (own.head_commit, own.merge, own.stage) = (pull.head_commit, Some(merge), Stage::Merged);
                })
            }
            _ => known.map_or(Ok(()), |known| {
                self.amend(&known, |own| (own.stage, own.shown_plan) = (Stage::Closed, None))
            }),
        }
    }

    /// A merge whose plan has failed is planned again if someone asks.
    fn take_in_merged(&self, forge: &dyn Forge, pull: &TrackedPull) -> Result<()> {
        if self.state()?.replan.is_none_or(|own| own.pull != Some(pull.number)) {
            return Ok(());
        }
        let comments = forge.comments(pull.number)?;
        if is_asked(forge, &comments, &pull.head_commit, Some(pull))? {
            self.amend_state(|state| {
                state.replan.iter_mut().for_each(|own| own.due = Some(Timestamp::now()))
            })?;
        }
        self.amend(pull, |own| own.last_comment = last_of(&comments, own.last_comment))
    }

    fn take_in_open(
        &self,
        forge: &dyn Forge,
        pull: &PullRequest,
        known: Option<TrackedPull>,
        new: &TrackedPull,
    ) -> Result<()> {
        let known = known.filter(|own| own.head_commit == pull.head_commit && own.stage != Stage::Closed);
        // A comment in the same second as the last look leaves the host's time as it was.
        let is_quiet = |own: &TrackedPull| {
            own.updated_at == pull.updated_at
                && own.is_allowed
                && !matches!(own.stage, Stage::PlanFailed { .. })
                || own.stage == Stage::Untouched && own.updated_at == pull.updated_at
        };
        if known.as_ref().is_some_and(is_quiet) {
            return Ok(());
        }
        let comments = forge.comments(pull.number)?;
        let is_asked = is_asked(forge, &comments, &pull.head_commit, known.as_ref())?;
        let is_trusted = known.is_none() && !pull.is_from_fork && may_write(forge, &pull.author)?;
        self.amend(new, |own| {
            if known.is_none() {
                (own.head_commit, own.is_allowed, own.stage) =
                    (pull.head_commit.clone(), is_trusted, Stage::New);
            }
            if is_asked {
                (own.is_allowed, own.stage) = (true, Stage::Planning);
            }
            own.last_comment = last_of(&comments, own.last_comment);
            own.updated_at = pull.updated_at;
        })
    }
}

fn may_write(forge: &dyn Forge, user: &User) -> Result<bool> {
    Ok(!user.name.is_empty() && forge.may_write(user)?)
}

fn last_of(comments: &[Comment], last_known: u64) -> u64 {
    comments.iter().map(|comment| comment.id).fold(last_known, u64::max)
}

/// Whether someone with write access has asked for a plan of that commit.
fn is_asked(
    forge: &dyn Forge,
    comments: &[Comment],
    commit: &str,
    known: Option<&TrackedPull>,
) -> Result<bool> {
    let mut asking = comments.iter().filter(|own| asks_for_a_plan(own, commit, known));
    asking.try_fold(false, |is_asked, comment| Ok(is_asked || may_write(forge, &comment.author)?))
}

/// A bare `kedge plan` counts only if the commit was known before it. Otherwise it may have meant an earlier one.
/// So does a short id, since an author can make a second commit that starts the same.
fn asks_for_a_plan(comment: &Comment, commit: &str, known: Option<&TrackedPull>) -> bool {
    let text = comment.text.trim().trim_matches('`').to_lowercase();
    let is_new = known.is_none_or(|own| comment.id > own.last_comment);
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["kedge", "plan"] => is_new && known.is_some(),
        ["kedge", "plan", named] => {
            is_new
                && named.len() >= SHORTEST_COMMIT
                && commit.starts_with(named)
                && (known.is_some() || named == commit)
        }
        _ => false,
    }
}
