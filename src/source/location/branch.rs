//! Tells whether a source is a certain branch of a certain repository, however its address is spelt.

use super::Location;
use crate::model::BranchCommit;
use crate::source::Spec;
use crate::source::address::Address;

impl Spec {
    /// If this names that branch, returns what follows `//` in its location.
    pub fn folder_in(&self, branch: &BranchCommit) -> Option<String> {
        let (own, other) = (Location::of(self).ok()?, Address::parse(&branch.repository).ok()?.0);
        let is_same_port = !matches!(own.address, Address::Web(_)) || own.address.same_origin(&other);
        let is_same_branch = match own.reference.as_deref() {
            None | Some("HEAD") => branch.is_default_branch,
            Some(name) => name.strip_prefix("refs/heads/").unwrap_or(name) == branch.branch,
        };
        let ((host, path), (other_host, other_path)) = (host_and_path(&own.address)?, host_and_path(&other)?);
        // Over SSH, a host that is served under a path does not have that path.
        let is_same_path =
            path == other_path || (!matches!(own.address, Address::Web(_)) && other_path.ends_with(&path));
        (own.is_git && host == other_host && is_same_port && is_same_path && is_same_branch)
            .then(|| own.subdir.unwrap_or_default())
    }

    #[must_use]
    pub fn following(self, branch: Option<&BranchCommit>) -> Self {
        let commit =
            branch.filter(|branch| self.folder_in(branch).is_some()).map(|branch| branch.commit.clone());
        Self { commit: self.commit.or(commit), ..self }
    }
}

fn host_and_path(address: &Address) -> Option<(String, String)> {
    let (host, path) = match address {
        Address::Web(url) | Address::Git(url) => (url.host_str()?, url.path()),
        Address::Scp { host, path, .. } => (host.as_str(), path.as_str()),
        Address::Local(_) | Address::S3 { .. } => return None,
    };
    Some((
        host.to_lowercase(),
        format!("/{}", path.trim_matches('/').trim_end_matches(".git").to_lowercase()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_branch_is_it_and_no_other_is() {
        let (repository, commit) = ("https://github.com/Org/infra".to_owned(), "c".to_owned());
        let main = BranchCommit { repository, branch: "main".to_owned(), is_default_branch: true, commit };
        let folder = |location: &str, branch| {
            Spec { location: location.to_owned(), ..Spec::default() }.folder_in(branch)
        };
        for (location, expected) in [
            ("github.com/org/infra//net", Some("net")),
            ("git::https://u:p@github.com/org/infra.git//net?ref=main", Some("net")),
            ("git@github.com:org/infra.git", Some("")),
            ("git::ssh://git@github.com:22/org/infra?ref=refs/heads/main", Some("")),
            ("github.com/org/infra?ref=v1", None),
            ("github.com/org/infra-2", None),
            ("git::https://github.com:8443/org/infra", None),
            ("https://github.com/org/infra/archive/main.zip", None),
        ] {
            assert_eq!(folder(location, &main).as_deref(), expected, "{location}");
        }
        assert_eq!(
            folder("github.com/org/infra", &BranchCommit { is_default_branch: false, ..main.clone() }),
            None
        );
    }
}
