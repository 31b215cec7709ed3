//! GitLab, where a pull request is a merge request and a comment is a note.

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{Api, segment};
use super::{
    Comment, CommitStatus, Forge, Merge, PullRequest, PullState, RepositoryFacts, StatusState, User,
    checked_commit,
};
use crate::model::{ErrorKind, Result};

/// The lowest level of access that may push.
const DEVELOPER: u32 = 30;

pub struct Gitlab {
    api: Api,
    /// The start of the path of each of the project's routes.
    project: String,
}

#[derive(Deserialize)]
struct Account {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct Project {
    visibility: String,
    default_branch: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    state: String,
    author: Account,
    target_branch: String,
    /// This is null for a moment after it is opened.
    sha: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: u64,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    merge_user: Option<Account>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Account,
    body: String,
}

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    id: String,
}

#[derive(Deserialize)]
struct Member {
    access_level: u32,
}

impl Gitlab {
    pub fn new(api: Api, name: &str) -> Self {
        Self { api, project: format!("/projects/{}", segment(name)) }
    }
}

impl Forge for Gitlab {
    fn own_user(&self) -> Result<User> {
        self.api.get("/user").map(user)
    }

    fn repository(&self) -> Result<RepositoryFacts> {
        let Project { visibility, default_branch } = self.api.get(&self.project)?;
        Ok(RepositoryFacts { is_private: visibility == "private", default_branch })
    }

    fn branch_commit(&self, branch: &str) -> Result<String> {
        let path = format!("{}/repository/branches/{}", self.project, segment(branch));
        checked_commit(self.api.get::<Branch>(&path)?.commit.id)
    }

    fn pull_requests(&self, since: Timestamp) -> Result<Vec<PullRequest>> {
        let requests = format!("{}/merge_requests?per_page=100", self.project);
        let mut all: Vec<MergeRequest> = self.api.list(&format!("{requests}&state=opened"), |_| true)?;
        let since = segment(&format!("{since:.0}"));
        all.extend(self.api.list(&format!("{requests}&state=merged&updated_after={since}"), |_| true)?);
        all.into_iter().filter(|own| own.sha.is_some()).map(pull_request).collect()
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.api.get(&format!("{}/merge_requests/{number}", self.project)).and_then(pull_request)
    }

    fn may_write(&self, user: &User) -> Result<bool> {
        match self.api.get(&format!("{}/members/all/{}", self.project, user.id)) {
            Ok(Member { access_level }) => Ok(access_level >= DEVELOPER),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let all = self
            .api
            .list(&format!("{}/merge_requests/{number}/notes?per_page=100", self.project), |_| true)?;
        Ok(all
            .into_iter()
            .map(|Note { id, author, body }| Comment { id, author: user(author), text: body })
            .collect())
    }

    fn put_comment(&self, number: u64, id: Option<u64>, text: &str) -> Result<u64> {
        let notes = format!("{}/merge_requests/{number}/notes", self.project);
        let (method, path) =
            id.map_or((Method::POST, notes.clone()), |id| (Method::PUT, format!("{notes}/{id}")));
        self.api.send(method, &path, &json!({"body": text})).map(|own: Note| own.id)
    }

    fn set_status(
        &self,
        commit: &str,
        CommitStatus { pull, name, state, description, link }: &CommitStatus,
    ) -> Result<()> {
        let state = match state {
            StatusState::Pending => "pending",
            StatusState::Success => "success",
            StatusState::Failure => "failed",
        };
        let mut body = json!({"state": state, "name": name, "description": description, "target_url": link});
        let path = format!("{}/statuses/{commit}", self.project);
        let mut set = self.api.send(Method::POST, &path, &body);
        // GitLab looks for a branch that has the commit, and finds none for a fork's or a squashed one.
        if set.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound) {
            body["ref"] = format!("refs/merge-requests/{pull}/head").into();
            set = self.api.send(Method::POST, &path, &body);
        }
        match set {
            // An older GitLab refuses a status that the commit has already.
            Err(error) if error.message().contains("Cannot transition status") => Ok(()),
            set => set.map(|IgnoredAny| ()),
        }
    }
}

fn user(Account { id, username }: Account) -> User {
    User { id, name: username }
}

fn pull_request(request: MergeRequest) -> Result<PullRequest> {
    let head_commit = checked_commit(request.sha.unwrap_or_default())?;
    let state = match request.state.as_str() {
        "merged" => PullState::Merged(Merge {
            // A fast-forward makes no commit of its own.
            commit: checked_commit(
                request.merge_commit_sha.or(request.squash_commit_sha).unwrap_or(head_commit.clone()),
            )?,
            at: request.merged_at.unwrap_or(request.updated_at),
            by: request.merge_user.map(|own| own.username),
        }),
        "closed" => PullState::Closed,
        // One is `locked` while it is being merged.
        _ => PullState::Open,
    };
    Ok(PullRequest {
        number: request.iid,
        author: user(request.author),
        target_branch: request.target_branch,
        head_commit,
        is_from_fork: request.source_project_id != Some(request.target_project_id),
        state,
        updated_at: request.updated_at,
    })
}
