//! Reads a location as users write it: `[git::]ADDRESS[//SUBDIR][?ref=REF]`. Touches no disk or network.

use percent_encoding::percent_decode_str;

use super::address::{Address, split_scp, unsupported};
use super::git::KnownHosts;
use super::login::Login;
use super::{Spec, given};
use crate::model::{Error, Result};

const ARCHIVE_ENDINGS: [&str; 7] = [".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".tbz2"];

#[derive(Debug)]
pub struct Location {
    pub address: Address,
    pub login: Option<Login>,
    /// Whether the text alone says so. A local folder can still turn out to be a repository.
    pub is_git: bool,
    pub subdir: Option<String>,
    pub reference: Option<String>,
    pub known_hosts: KnownHosts,
}

/// Whether fetching `location` needs a folder to look in.
pub fn is_relative_path(location: &str) -> bool {
    let address = Location::parse(location).map(|location| location.address);
    matches!(address, Ok(Address::Local(path)) if path.is_relative())
}

pub fn is_in_s3(location: &str) -> bool {
    Location::parse(location).is_ok_and(|location| matches!(location.address, Address::S3 { .. }))
}

/// Whether both locations are remote, with the same scheme, host and port.
pub fn same_origin(a: &str, b: &str) -> bool {
    matches!((Location::parse(a), Location::parse(b)), (Ok(a), Ok(b)) if a.address.same_origin(&b.address))
}

impl Location {
    /// With the settings that stand beside it in `spec`.
    pub fn of(spec: &Spec) -> Result<Self> {
        let mut location = Self::parse(&spec.location)?;
        location.login = Login::merged(spec, location.login, &location.address)?;
        location.reference = merged_reference(spec, location.reference)?;
        location.known_hosts = KnownHosts::parse(spec.known_hosts.as_deref().unwrap_or_default())?;
        if !location.is_git && !location.known_hosts.is_empty() {
            return Err(Error::new("`known_hosts` applies only to a git repository").help("remove it"));
        }
        Ok(location)
    }

    fn parse(text: &str) -> Result<Self> {
        let (forced_git, text) = strip_method(text.trim())?;
        if text.is_empty() {
            return Err(Error::new("the location is empty").help("give a path, a URL or a git repository"));
        }
        // Checked whole first: once cut into pieces, a password could no longer be told from the rest.
        Address::parse(text)?;

        let is_path = !text.contains("://") && split_scp(text).is_none();
        let (body, query) = match text.split_once('?') {
            Some((body, query)) if !is_path || forced_git || query.starts_with("ref=") => (body, query),
            _ => (text, ""),
        };
        let (body, subdir) = split_subdir(body, is_path && !forced_git && query.is_empty());
        let (mut address, login) = Address::parse(body)?;
        let is_git = forced_git
            || match &address {
                Address::Local(_) => query.split('&').any(|pair| pair.starts_with("ref=")),
                Address::Web(_) => address.file_name().ends_with(".git"),
                Address::Git(_) | Address::Scp { .. } => true,
                Address::S3 { .. } => false,
            };
        let mut reference = None;
        match &mut address {
            Address::S3 { .. } if is_git => return Err(unsupported("git::s3://")),
            _ if is_git => reference = reference_in(query)?,
            Address::Web(url) if !query.is_empty() => url.set_query(query.split('#').next()),
            _ => {}
        }
        Ok(Self {
            address,
            login,
            is_git,
            subdir: checked_subdir(subdir)?,
            reference,
            known_hosts: KnownHosts::default(),
        })
    }
}

fn merged_reference(spec: &Spec, in_url: Option<String>) -> Result<Option<String>> {
    match (given(spec.reference.as_deref()), in_url) {
        (Some(set), Some(in_url)) if set != in_url => {
            Err(Error::new(format!("`ref` is `{set}`, but the location says `?ref={in_url}`"))
                .help("remove one of the two"))
        }
        (set, in_url) => Ok(in_url.or(set.map(str::to_owned))),
    }
}

/// Takes off `git::`, and refuses any other method written that way.
fn strip_method(text: &str) -> Result<(bool, &str)> {
    match text.split_once("::") {
        Some(("git", rest)) => Ok((true, rest)),
        Some((method, _)) if method.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Err(unsupported(&format!("{method}::")))
        }
        _ => Ok((false, text)),
    }
}

/// A doubled slash is also a common slip when paths are joined. It is read as one in a plain path
/// and before an archive's name, unless what precedes it is clearly an archive or repository.
fn split_subdir(text: &str, is_plain_path: bool) -> (&str, &str) {
    let is_archive = |name: &str| ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let start = text.find("://").map_or(0, |scheme| scheme + "://".len());
    let mut splits = text[start..].match_indices("//").map(|(at, _)| text.split_at(start + at));
    let certain = splits.clone().find(|(before, _)| is_archive(before) || before.ends_with(".git"));
    let likely = splits.next().filter(|(_, after)| !is_plain_path && !is_archive(after));
    certain.or(likely).unwrap_or((text, ""))
}

fn checked_subdir(subdir: &str) -> Result<Option<String>> {
    let parts: Vec<&str> = subdir.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        return Err(Error::new(format!("the subfolder `{subdir}` may not contain `..`"))
            .help("after `//`, name a folder inside the source"));
    }
    Ok((!parts.is_empty()).then(|| parts.join("/")))
}

fn reference_in(query: &str) -> Result<Option<String>> {
    let mut reference = None;
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=').unwrap_or((pair, "")) {
            // Not form-decoded: the `+` in a tag such as `v1.0+build` is no space.
            ("ref", value) => reference = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            // It changes how much history is fetched, never the files.
            ("depth", _) => {}
            (name, _) => {
                return Err(Error::new(format!("a git location has no option `{name}`"))
                    .help("remove it; `?ref=` chooses a branch, tag or commit"));
            }
        }
    }
    Ok(reference.filter(|name| !name.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `KIND ADDRESS SUBDIR REF`, with `-` for what is absent.
    fn parsed(text: &str) -> String {
        let Location { address, is_git, subdir, reference, .. } = Location::parse(text).unwrap();
        let [subdir, reference] = [subdir, reference].map(|part| part.unwrap_or("-".into()));
        format!("{} {} {subdir} {reference}", if is_git { "git" } else { "plain" }, address.in_full())
    }

    #[test]
    fn git_is_recognised_in_every_spelling() {
        for (text, expected) in [
            ("git::https://h.test/r//a/b/?ref=v1+x&depth=1", "git https://h.test/r a/b v1+x"),
            ("https://u:p@h.test/r.git?ref=fix%2Fone", "git https://h.test/r.git - fix/one"),
            ("git@h.test:org/r.git//a?ref=v1", "git git@h.test:org/r.git a v1"),
            ("ssh://git@h.test:2222/r", "git ssh://git@h.test:2222/r - -"),
            ("git::file:///srv/my%20repo//a", "git /srv/my repo a -"),
            ("/srv/repo//a?ref=main", "git /srv/repo a main"),
        ] {
            assert_eq!(parsed(text), expected);
        }
    }

    #[test]
    fn an_archive_url_keeps_its_query() {
        assert_eq!(
            parsed("https://h.test/m.zip//a?ref=x&u=a//b"),
            "plain https://h.test/m.zip?ref=x&u=a//b a -"
        );
        assert_eq!(parsed("http://[::1]:8080/download//a"), "plain http://[::1]:8080/download a -");
    }

    #[test]
    fn a_slash_doubled_by_accident_is_no_subfolder() {
        assert_eq!(parsed("/srv//modules/net"), "plain /srv//modules/net - -");
        assert_eq!(parsed("https://h.test/files//m.zip"), "plain https://h.test/files//m.zip - -");
        assert_eq!(parsed("files//m.tar.gz//net"), "plain files//m.tar.gz net -");
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for (text, named) in [
            (" ", "empty"),
            ("s3::https://h.test/m.zip", "`s3::`"),
            ("ftp://h.test/m.zip", "`ftp://`"),
            ("https://h.test/m.zip//../x", "`..`"),
            ("git::https://h.test/r?sshkey=abc", "`sshkey`"),
            ("file://srv/m.zip", "three slashes"),
        ] {
            let error = Location::parse(text).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }

    #[test]
    fn only_a_relative_path_needs_a_base() {
        for text in ["modules/net", "./m.zip//a", "net@2/m.zip", "git::repo"] {
            assert!(is_relative_path(text), "{text}");
        }
        for text in ["/srv/m", "file:///srv/m", "https://h.test/m.zip", "git@h.test:r.git", ""] {
            assert!(!is_relative_path(text), "{text}");
        }
    }

    #[test]
    fn an_origin_is_scheme_host_and_port() {
        assert!(same_origin("git::https://u:p@H.test/a.git", "https://h.test:443/b.zip"));
        assert!(same_origin("git@h.test:a.git", "ssh://h.test:22/b"));
        assert!(!same_origin("https://h.test/a", "http://h.test/a"));
        assert!(!same_origin("https://h.test/a", "https://h.test:8443/a"));
        assert!(!same_origin("/srv/a", "/srv/a"));
    }
}
