//! GitHub, and Gitea, whose API follows GitHub's in all but a few names.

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

pub struct Github {
    api: Api,
    /// The start of the path of each of the repository's routes.
    repo: String,
    is_gitea: bool,
}

#[derive(Deserialize)]
struct Account {
    id: i64,
    login: String,
}

#[derive(Deserialize)]
struct Repo {
    id: u64,
    private: bool,
    /// On GitHub, an `internal` repository is `private` too, though a whole company can read it.
    visibility: Option<String>,
    default_branch: String,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    state: String,
    user: Option<Account>,
    head: End,
    base: End,
    updated_at: Timestamp,
    merged_at: Option<Timestamp>,
    merge_commit_sha: Option<String>,
    merged_by: Option<Account>,
}

#[derive(Deserialize)]
struct End {
    r#ref: String,
    sha: String,
    /// This is null once a fork has been deleted.
    repo: Option<Repo>,
}

#[derive(Deserialize)]
struct IssueComment {
    id: u64,
    user: Option<Account>,
    body: String,
}

#[derive(Deserialize)]
struct Branch {
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: String,
}

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

impl Github {
    pub fn new(api: Api, name: &str, is_gitea: bool) -> Self {
        Self { api, repo: format!("/repos/{name}"), is_gitea }
    }

    fn page_size(&self) -> &'static str {
        if self.is_gitea { "limit=50" } else { "per_page=100" }
    }
}

impl Forge for Github {
    fn own_user(&self) -> Result<User> {
        self.api.get("/user").map(user)
    }

    fn repository(&self) -> Result<RepositoryFacts> {
        let Repo { private, visibility, default_branch, .. } = self.api.get(&self.repo)?;
        Ok(RepositoryFacts {
            is_private: private && visibility.is_none_or(|own| own == "private"),
            default_branch,
        })
    }

    fn branch_commit(&self, branch: &str) -> Result<String> {
        let path = branch.split('/').map(segment).collect::<Vec<_>>().join("/");
        checked_commit(self.api.get::<Branch>(&format!("{}/branches/{path}", self.repo))?.commit.sha)
    }

    fn pull_requests(&self, since: Timestamp) -> Result<Vec<PullRequest>> {
        let pulls = format!("{}/pulls?{}", self.repo, self.page_size());
        let newest_first = if self.is_gitea { "sort=recentupdate" } else { "sort=updated&direction=desc" };
        let mut all: Vec<Pull> = self.api.list(&format!("{pulls}&state=open"), |_| true)?;
        all.extend(
            self.api.list(&format!("{pulls}&state=closed&{newest_first}"), |own: &Pull| {
                own.updated_at >= since
            })?,
        );
        // Gitea gives no head for one whose branch has gone.
        all.retain(|own| !own.head.sha.is_empty());
        all.into_iter().map(pull_request).collect()
    }

    fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.api.get(&format!("{}/pulls/{number}", self.repo)).and_then(pull_request)
    }

    fn may_write(&self, user: &User) -> Result<bool> {
        match self.api.get(&format!("{}/collaborators/{}/permission", self.repo, segment(&user.name))) {
            Ok(Permission { permission }) => Ok(["owner", "admin", "write"].contains(&&*permission)),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            Err(error) if self.is_gitea && error.kind == ErrorKind::Denied => {
                Err(error.help("Gitea tells who may write only to an administrator of the repository"))
            }
            Err(error) => Err(error),
        }
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let all = self
            .api
            .list(&format!("{}/issues/{number}/comments?{}", self.repo, self.page_size()), |_| true)?;
        Ok(all
            .into_iter()
            .map(|IssueComment { id, user: by, body }| Comment { id, author: user(by), text: body })
            .collect())
    }

    fn put_comment(&self, number: u64, id: Option<u64>, text: &str) -> Result<u64> {
        let (method, path) = match id {
            Some(id) => (Method::PATCH, format!("{}/issues/comments/{id}", self.repo)),
            None => (Method::POST, format!("{}/issues/{number}/comments", self.repo)),
        };
        self.api.send(method, &path, &json!({"body": text})).map(|own: IssueComment| own.id)
    }

    fn set_status(
        &self,
        commit: &str,
        CommitStatus { name, state, description, link, .. }: &CommitStatus,
    ) -> Result<()> {
        let state = match state {
            StatusState::Pending => "pending",
            StatusState::Success => "success",
            StatusState::Failure => "failure",
        };
        let body = json!({"state": state, "context": name, "description": description, "target_url": link});
        self.api.send(Method::POST, &format!("{}/statuses/{commit}", self.repo), &body).map(|IgnoredAny| ())
    }
}

/// An account that has been deleted is null on GitHub, and has a negative id on Gitea.
fn user(account: Option<Account>) -> User {
    let known = account.and_then(|Account { id, login }| Some(User { id: id.try_into().ok()?, name: login }));
    known.unwrap_or(User { id: 0, name: String::new() })
}

fn pull_request(pull: Pull) -> Result<PullRequest> {
    let state = match (pull.merged_at, pull.merge_commit_sha) {
        (Some(at), Some(commit)) => PullState::Merged(Merge {
            commit: checked_commit(commit)?,
            at,
            by: pull.merged_by.map(|own| own.login),
        }),
        _ if pull.state == "open" => PullState::Open,
        _ => PullState::Closed,
    };
    let [from, to] = [pull.head.repo, pull.base.repo].map(|repo| repo.map(|repo| repo.id));
    Ok(PullRequest {
        number: pull.number,
        author: user(pull.user),
        target_branch: pull.base.r#ref,
        head_commit: checked_commit(pull.head.sha)?,
        is_from_fork: from.is_none() || from != to,
        state,
        updated_at: pull.updated_at,
    })
}
