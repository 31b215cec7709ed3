//! Gitea, GitHub and GitLab, behind one trait: their pull requests, comments and commit statuses.
//!
//! Every address that is called is made from a trigger's own settings, and never taken from an answer.

mod api;
mod github;
mod gitlab;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::model::{Error, Result};
use api::Api;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    Gitea,
    Github,
    Gitlab,
}

/// Where a repository is. It is stored as JSON: a field may be added, with a default, but never renamed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Repository {
    pub kind: ForgeKind,
    /// Its page on the host, with no `.git` at the end.
    pub url: String,
    pub api_url: String,
    /// Such as `owner/name`.
    pub name: String,
}

pub struct RepositoryFacts {
    pub is_private: bool,
    pub default_branch: String,
}

#[derive(Clone)]
pub struct User {
    pub id: u64,
    pub name: String,
}

pub struct PullRequest {
    pub number: u64,
    pub author: User,
    pub target_branch: String,
    pub head_commit: String,
    pub is_from_fork: bool,
    pub state: PullState,
    pub updated_at: Timestamp,
}

pub enum PullState {
    Open,
    Closed,
    Merged(Merge),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    pub commit: String,
    pub at: Timestamp,
    /// A list of pull requests may leave this out.
    pub by: Option<String>,
}

pub struct Comment {
    /// A later comment has a greater id.
    pub id: u64,
    pub author: User,
    pub text: String,
}

pub struct CommitStatus {
    pub pull: u64,
    pub name: String,
    pub state: StatusState,
    pub description: &'static str,
    pub link: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StatusState {
    Pending,
    Success,
    Failure,
}

/// An error is `Transient` or `RetryAsked` if the host is down or limits the rate, `NotFound` or `Denied` if it says
/// so, and `Failed` if it objects to this very request.
pub trait Forge {
    fn own_user(&self) -> Result<User>;

    fn repository(&self) -> Result<RepositoryFacts>;

    fn branch_commit(&self, branch: &str) -> Result<String>;

    /// Returns those that are open, and those that have been closed or merged since that time.
    fn pull_requests(&self, since: Timestamp) -> Result<Vec<PullRequest>>;

    fn pull_request(&self, number: u64) -> Result<PullRequest>;

    fn may_write(&self, user: &User) -> Result<bool>;

    fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// Returns the comment's id. Without `id`, it makes a new one.
    fn put_comment(&self, number: u64, id: Option<u64>, text: &str) -> Result<u64>;

    fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()>;
}

impl ForgeKind {
    pub const NAMES: [&str; 3] = ["gitea", "github", "gitlab"];

    pub fn named(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| Error::not_found("forge", name, &Self::NAMES))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// In bytes. The hosts count characters, so this is on the safe side. Gitea's limit is that of its database.
    pub fn longest_comment(self) -> usize {
        if self == Self::Gitlab { 1_000_000 } else { 65_535 }
    }

    /// The name that goes with a token when git logs in.
    pub fn git_user(self) -> &'static str {
        if self == Self::Github { "x-access-token" } else { "oauth2" }
    }
}

impl Repository {
    /// `api_url` is needed only where it cannot be told from `url`.
    pub fn new(kind: ForgeKind, url: &str, api_url: Option<&str>) -> Result<Self> {
        let url = web_url("the repository", url.trim().trim_end_matches('/').trim_end_matches(".git"))?;
        let api_url = api_url.map(|text| web_url("the API", text.trim())).transpose()?;
        let parts: Vec<&str> = url.path().split('/').filter(|part| !part.is_empty()).collect();
        // GitLab has groups within groups, so only its API's address can tell a path in front of them.
        let before_api = |api: &Url| {
            api.path().split('/').filter(|part| !part.is_empty()).take_while(|part| *part != "api").count()
        };
        let prefix = match kind {
            ForgeKind::Gitlab => api_url.as_ref().map_or(0, before_api),
            _ => parts.len().saturating_sub(2),
        };
        let Some((before, name)) = parts.split_at_checked(prefix).filter(|(_, name)| name.len() >= 2) else {
            return Err(Error::new("the repository's URL lacks its owner or its name")
                .help("give the address of its page, such as https://github.com/owner/name"));
        };
        let root: String = [url.origin().ascii_serialization()]
            .into_iter()
            .chain(before.iter().map(|part| format!("/{part}")))
            .collect();
        let usual = match kind {
            ForgeKind::Gitea => format!("{root}/api/v1"),
            ForgeKind::Github if url.host_str() == Some("github.com") => "https://api.github.com".to_owned(),
            ForgeKind::Github => format!("{root}/api/v3"),
            ForgeKind::Gitlab => format!("{root}/api/v4"),
        };
        let api_url = api_url.map_or(usual, |own| own.as_str().trim_end_matches('/').to_owned());
        Ok(Self { kind, url: url.to_string(), api_url, name: name.join("/") })
    }

    pub fn connect(&self, token: &str) -> Result<Box<dyn Forge>> {
        let api = Api::new(&self.api_url, token)?;
        Ok(match self.kind {
            ForgeKind::Gitlab => Box::new(gitlab::Gitlab::new(api, &self.name)),
            kind => Box::new(github::Github::new(api, &self.name, kind == ForgeKind::Gitea)),
        })
    }
}

fn web_url(what: &str, text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)).ok_or_else(
        || {
            Error::new(format!("the address of {what} must be an http(s) URL, with no login in it"))
                .help("give the address of its page, and keep the token in a secret")
        },
    )
}

/// A commit goes into URLs, commands and comments, so nothing else may pass for one.
fn checked_commit(text: String) -> Result<String> {
    match (40..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => Ok(text),
        false => Err(Error::new("the git host has given something other than the id of a commit")),
    }
}

#[cfg(test)]
mod tests {
    use super::ForgeKind::{Gitea, Github, Gitlab};
    use super::Repository;

    #[test]
    fn the_api_and_the_name_follow_from_the_url() {
        for (kind, url, given, api, name) in [
            (Github, "https://github.com/o/r.git", None, "https://api.github.com", "o/r"),
            (Github, "https://git.example/o/r/", None, "https://git.example/api/v3", "o/r"),
            (Gitea, "http://host:3000/git/o/r", None, "http://host:3000/git/api/v1", "o/r"),
            (Gitlab, "https://gitlab.com/a/b/r", None, "https://gitlab.com/api/v4", "a/b/r"),
            (
                Gitlab,
                "https://host/lab/a/r",
                Some("https://host/lab/api/v4/"),
                "https://host/lab/api/v4",
                "a/r",
            ),
        ] {
            let repository = Repository::new(kind, url, given).unwrap();
            assert_eq!((&*repository.api_url, &*repository.name), (api, name));
        }
        for wrong in ["git@github.com:o/r.git", "https://github.com/o", "https://u:secret@host/o/r"] {
            assert!(
                Repository::new(Github, wrong, None)
                    .is_err_and(|error| !error.to_string().contains("u:secret"))
            );
        }
    }
}
