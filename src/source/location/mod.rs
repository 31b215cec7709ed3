//! Reads a location as users write it: `[METHOD::]ADDRESS[//SUBDIR][?OPTIONS]`. Touches no disk or network.

mod branch;
mod query;
mod s3_url;
mod shorthand;

use self::query::{ARCHIVE_KINDS, Query};
use super::address::{Address, split_scp, unsupported};
use super::aws::BucketOptions;
use super::git::KnownHosts;
use super::login::Login;
use super::stated_checksum::StatedChecksum;
use super::{Spec, given};
use crate::model::{Error, Result};

/// In a plain path, a `?` that none of these follows is part of a name.
const PATH_OPTIONS: [&str; 3] = ["ref=", "archive=", "checksum="];

#[derive(Debug)]
pub struct Location {
    pub address: Address,
    pub login: Option<Login>,
    /// Whether the text alone says so. A local folder can still turn out to be a repository.
    pub is_git: bool,
    /// Whether its name or `?archive=` says so.
    pub is_archive: bool,
    /// It may be a pattern.
    pub subdir: Option<String>,
    pub reference: Option<String>,
    pub depth: Option<u32>,
    pub checksum: Option<StatedChecksum>,
    pub bucket: BucketOptions,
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
    matches!((Location::parse(a), Location::parse(b)), (Ok(a), Ok(b)) if a.same_origin(&b))
}

impl Location {
    /// With the settings that stand beside it in `spec`.
    pub fn of(spec: &Spec) -> Result<Self> {
        let mut location = Self::parse(&spec.location)?;
        location.login = Login::merged(spec, location.login, &location.address)?;
        location.reference = merged_reference(spec, location.reference)?;
        if let Some(commit) = &spec.commit {
            (location.reference, location.depth) = (Some(commit.clone()), None);
        }
        location.known_hosts = KnownHosts::parse(spec.known_hosts.as_deref().unwrap_or_default())?;
        if !location.is_git && !location.known_hosts.is_empty() {
            return Err(Error::new("`known_hosts` applies only to a git repository").help("remove it"));
        }
        Ok(location)
    }

    /// Where the server at this location has said that the source is. The login goes along to that server only.
    pub fn followed_to(self, text: &str) -> Result<Self> {
        let spec = Spec { location: text.to_owned(), reference: self.reference.clone(), ..Spec::default() };
        let mut next = Self::of(&spec).map_err(|error| error.within("the location that the server names"))?;
        if matches!(next.address, Address::Local(_)) {
            return Err(Error::new(format!(
                "the server names `{}`, which is not a remote location",
                next.address
            ))
            .help("a server may not point at this machine's files: give that path as the location"));
        }
        if next.login.is_none() && next.same_origin(&self) {
            next.login = self.login;
        }
        next.subdir =
            next.subdir.into_iter().chain(self.subdir).reduce(|outer, inner| format!("{outer}/{inner}"));
        next.checksum = self.checksum.or(next.checksum);
        Ok(next)
    }

    fn same_origin(&self, other: &Self) -> bool {
        self.address.same_origin(&other.address) && self.bucket.endpoint == other.bucket.endpoint
    }

    fn parse(text: &str) -> Result<Self> {
        let expanded = shorthand::expanded(text.trim());
        let (method, text) = strip_method(expanded.as_deref().unwrap_or(text.trim()))?;
        if text.is_empty() {
            return Err(Error::new("the location is empty").help("give a path, a URL or a git repository"));
        }
        // Checked whole first: once cut into pieces, a password could no longer be told from the rest.
        Address::parse(text)?;

        let is_path = method != Method::Git && !text.contains("://") && split_scp(text).is_none();
        let has_options = |query: &str| PATH_OPTIONS.iter().any(|option| query.starts_with(option));
        let (body, query) =
            text.split_once('?').filter(|(_, query)| !is_path || has_options(query)).unwrap_or((text, ""));
        let (body, subdir) = split_subdir(body, is_path && query.is_empty());
        let (address, login) = Address::parse(body)?;
        let is_git = match (method, &address) {
            (Method::Git, Address::S3 { .. }) => return Err(unsupported("git::s3://")),
            (Method::Git, _) | (_, Address::Git(_) | Address::Scp { .. }) => true,
            (Method::S3, _) | (_, Address::S3 { .. }) => false,
            (_, Address::Local(_)) => query.split('&').any(|pair| pair.starts_with("ref=")),
            (_, Address::Web(_)) => address.file_name().ends_with(".git"),
        };
        let mut location = Self {
            is_archive: is_archive_name(&address.file_name()),
            address,
            login,
            is_git,
            subdir: checked_subdir(subdir)?,
            reference: None,
            depth: None,
            checksum: None,
            bucket: BucketOptions::default(),
            known_hosts: KnownHosts::default(),
        };
        match is_git {
            true => location.take_git_options(Query::new(query))?,
            false => {
                location.take_file_options(Query::new(query.split('#').next().unwrap_or(query)), method)?
            }
        }
        Ok(location)
    }

    fn take_git_options(&mut self, mut query: Query) -> Result<()> {
        self.reference = query.take("ref");
        // The engines read a depth that is no number as none.
        self.depth = query.take("depth").and_then(|depth| depth.parse().ok()).filter(|depth| *depth > 0);
        if let Some(key) = query.take_ssh_key()? {
            self.login.get_or_insert_default().ssh_key = Some(key);
        }
        query.refuse_rest("a git location", "remove it; `?ref=` chooses a branch, tag or commit")
    }

    fn take_file_options(&mut self, mut query: Query, method: Method) -> Result<()> {
        self.is_archive = query.take_archive()?.unwrap_or(self.is_archive);
        self.checksum = query.take("checksum").as_deref().map(StatedChecksum::parse).transpose()?;
        match (method, &mut self.address) {
            (Method::S3, Address::Web(url)) => {
                let (address, bucket, login) = s3_url::read(url, &mut query)?;
                (self.address, self.bucket, self.login) = (address, bucket, login.or(self.login.take()));
            }
            (Method::S3, Address::Local(_)) => {
                return Err(Error::new("`s3::` is not followed by a URL")
                    .help("write `s3::https://HOST/BUCKET/KEY`, or `s3://BUCKET/KEY`"));
            }
            (_, Address::Web(url)) => url.set_query(query.rest().as_deref()),
            _ => query.refuse_rest("a path", "remove it")?,
        }
        Ok(())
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

/// What stands before `::`.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Git,
    S3,
    /// The address says how it is fetched.
    Plain,
}

fn strip_method(text: &str) -> Result<(Method, &str)> {
    match text.split_once("::") {
        Some(("git", rest)) => Ok((Method::Git, rest)),
        Some(("s3", rest)) => Ok((Method::S3, rest)),
        Some(("http" | "https" | "file", rest)) => Ok((Method::Plain, rest)),
        Some((method, _)) if method.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Err(unsupported(&format!("{method}::")))
        }
        _ => Ok((Method::Plain, text)),
    }
}

fn is_archive_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| ARCHIVE_KINDS.contains(&ending))
}

/// A doubled slash is also a common slip when paths are joined. It is read as one in a plain path
/// and before an archive's name, unless what precedes it is clearly an archive or repository.
fn split_subdir(text: &str, is_plain_path: bool) -> (&str, &str) {
    let start = text.find("://").map_or(0, |scheme| scheme + "://".len());
    let mut splits = text[start..].match_indices("//").map(|(at, _)| text.split_at(start + at));
    let certain = splits.clone().find(|(before, _)| is_archive_name(before) || before.ends_with(".git"));
    let likely = splits.next().filter(|(_, after)| !is_plain_path && !is_archive_name(after));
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
            ("github.com/org/r", "git https://github.com/org/r.git - -"),
            ("github.com/org/r.git//a/b?ref=v1", "git https://github.com/org/r.git a/b v1"),
            ("bitbucket.org/org/r/a", "git https://bitbucket.org/org/r.git a -"),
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
    fn a_bucket_and_its_region_are_found_in_every_form_of_host() {
        for (text, region) in [
            ("s3::https://s3.amazonaws.com/my.mods/a%20b.zip//x", None),
            ("s3::https://s3-eu-west-1.amazonaws.com/my.mods/a%20b.zip//x", Some("eu-west-1")),
            ("s3::https://s3.cn-north-1.amazonaws.com.cn/my.mods/a%20b.zip//x", Some("cn-north-1")),
            ("my.mods.s3.eu-west-1.amazonaws.com/a%20b.zip//x", Some("eu-west-1")),
            ("my.mods.s3-eu-west-1.amazonaws.com/a%20b.zip//x?version=7", Some("eu-west-1")),
            ("s3::http://h.test:9000/my.mods/a%20b.zip//x?region=here", Some("here")),
        ] {
            assert_eq!(parsed(text), "plain s3://my.mods/a b.zip x -");
            assert_eq!(Location::parse(text).unwrap().bucket.region.as_deref(), region, "{text}");
        }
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
            ("hg::https://h.test/r", "`hg::`"),
            ("www.googleapis.com/storage/v1/b/m.zip", "`gcs::`"),
            ("oci://h.test/m", "`oci://`"),
            ("https://h.test/m?archive=rar", "`?archive=rar`"),
            ("https://h.test/m.zip?checksum=md5:12", "not a checksum"),
            ("s3::https://h.test/b/m.zip?colour=red", "`colour`"),
            ("ftp://h.test/m.zip", "`ftp://`"),
            ("https://h.test/m.zip//../x", "`..`"),
            ("git::ssh://h.test/r?sshkey=abc", "`?sshkey=`"),
            ("git::https://h.test/r?checksum=1", "`checksum`"),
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
