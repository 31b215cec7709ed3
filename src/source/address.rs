//! Where something is, kept apart from the login that opens it, so that an address is safe to show.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::login::Login;
use crate::model::{Error, MASK, Result};

pub const SSH_PORT: u16 = 22;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A path or a `file://` URL.
    Local(PathBuf),
    /// `http://` or `https://`, with no user or password.
    Web(Url),
    /// `ssh://` or `git://`, with no password.
    Git(Url),
    /// `user@host:path`. Unlike that of an `ssh://` URL, its path may be relative to the user's home.
    Scp { user: String, host: String, path: String },
    /// `s3://bucket/key`. The key is plain text, not percent-encoded.
    S3 { bucket: String, key: String },
}

impl Address {
    /// The address in `text`, and the login if one is written into it.
    pub fn parse(text: &str) -> Result<(Self, Option<Login>)> {
        if let Some((_, rest)) =
            text.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("s3"))
        {
            return Ok((Self::parse_s3(rest)?, None));
        }
        if text.contains("://") {
            return Self::parse_url(text);
        }
        let Some((user, host, path)) = split_scp(text) else {
            return Ok((Self::Local(text.into()), None));
        };
        if user.contains(':') {
            return Err(Error::new(format!("the location on `{host}` has a password but no scheme"))
                .help("start it with `https://`, or write `user@host:path` for git over SSH"));
        }
        Ok((Self::Scp { user: user.into(), host: host.into(), path: path.into() }, None))
    }

    fn parse_s3(text: &str) -> Result<Self> {
        let (bucket, key) = text.split_once('/').unwrap_or((text, ""));
        let is_name = bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
            && bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        // Not shown, since the likely mistake is a login in the URL.
        if !is_name {
            return Err(Error::new("`s3://` is not followed by the name of a bucket")
                .help("write `s3://bucket/key`, and give any keys as `username` and `password`"));
        }
        if key.contains('?') {
            return Err(Error::new("an `s3://` location takes no options after `?`")
                .help("set the region and endpoint with AWS_REGION and AWS_ENDPOINT_URL_S3"));
        }
        if key.split('/').any(|part| matches!(part, "." | "..")) {
            return Err(Error::new(format!("the S3 key `{key}` may not contain `.` or `..`"))
                .help("give the whole key"));
        }
        Ok(Self::S3 { bucket: bucket.into(), key: key.into() })
    }

    fn parse_url(text: &str) -> Result<(Self, Option<Login>)> {
        let mut url = Url::parse(text).map_err(|cause| invalid_url(text, cause))?;
        let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let has_password = url.password().is_some();
        let login = (has_password || !url.username().is_empty()).then(|| Login {
            username: decode(url.username()),
            password: decode(url.password().unwrap_or_default()).into(),
            ..Login::default()
        });
        // These setters fail only on a URL without a host, which has no login to remove.
        url.set_password(None).ok();
        match url.scheme() {
            "http" | "https" => {
                url.set_username("").ok();
                Ok((Self::Web(url), login))
            }
            "ssh" | "git" => Ok((Self::Git(url), login.filter(|_| has_password))),
            "file" => match url.to_file_path() {
                Ok(path) => Ok((Self::Local(path), None)),
                Err(()) => Err(Error::new(format!("`{url}` names a host, not a path on this machine"))
                    .help("write three slashes before an absolute path: `file:///srv/modules`")),
            },
            other => Err(unsupported(&format!("{other}://"))),
        }
    }

    /// The whole address, query included: for requests and cache keys, not for display.
    pub fn in_full(&self) -> String {
        match self {
            Self::Local(path) => path.display().to_string(),
            Self::Web(url) | Self::Git(url) => url.to_string(),
            Self::Scp { user, host, path } => format!("{user}@{host}:{path}"),
            Self::S3 { bucket, key } => format!("s3://{bucket}/{key}"),
        }
    }

    pub fn file_name(&self) -> String {
        let last = |path: &str| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        match self {
            Self::Local(path) => last(&path.to_string_lossy()),
            Self::Web(url) | Self::Git(url) => last(&percent_decode_str(url.path()).decode_utf8_lossy()),
            Self::Scp { path, .. } | Self::S3 { key: path, .. } => last(path),
        }
    }

    /// Follows `relative` from this address as from a folder, so `../x` is a neighbour. Drops any query.
    pub fn join(&self, relative: &str) -> Self {
        let mut joined = self.clone();
        match &mut joined {
            Self::Local(path) => *path = join_path(&path.to_string_lossy(), relative).into(),
            Self::Web(url) | Self::Git(url) => {
                url.set_path(&join_path(url.path(), relative));
                url.set_query(None);
            }
            Self::Scp { path, .. } | Self::S3 { key: path, .. } => *path = join_path(path, relative),
        }
        joined
    }

    /// Whether both are remote, with the same scheme, host and port.
    pub fn same_origin(&self, other: &Self) -> bool {
        self.origin().is_some_and(|origin| Some(origin) == other.origin())
    }

    /// Whether others on the network can read and change what is sent.
    pub fn is_plain_http_beyond_loopback(&self) -> bool {
        let Self::Web(url) = self else { return false };
        url.scheme() == "http"
            && !url.host().is_some_and(|host| match host {
                Host::Ipv4(address) => address.is_loopback(),
                Host::Ipv6(address) => address.is_loopback(),
                Host::Domain(name) => name == "localhost",
            })
    }

    /// The host and port, if it is reached over SSH.
    pub fn ssh_server(&self) -> Option<(String, u16)> {
        let (_, host, port) = self.origin().filter(|(scheme, ..)| *scheme == "ssh")?;
        Some((host.trim_matches(['[', ']']).to_owned(), port))
    }

    fn origin(&self) -> Option<(&str, String, u16)> {
        const GIT_PORT: u16 = 9418;
        match self {
            Self::Local(_) => None,
            Self::Web(url) | Self::Git(url) => {
                let usual = if url.scheme() == "ssh" { SSH_PORT } else { GIT_PORT };
                let port = url.port_or_known_default().unwrap_or(usual);
                Some((url.scheme(), url.host_str()?.to_lowercase(), port))
            }
            Self::Scp { host, .. } => Some(("ssh", host.to_lowercase(), SSH_PORT)),
            Self::S3 { bucket, .. } => Some(("s3", bucket.clone(), 0)),
        }
    }
}

/// Masks the query, where signed URLs carry their credentials.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let full = self.in_full();
        match (self, full.split_once('?')) {
            (Self::Web(_), Some((before, _))) => write!(f, "{before}?{MASK}"),
            _ => f.write_str(&full),
        }
    }
}

/// The user, host and path of `user@host:path`.
pub fn split_scp(text: &str) -> Option<(&str, &str, &str)> {
    let at = text.split('/').next()?.rfind('@')?;
    let (host, path) = text[at + 1..].split_once(':')?;
    (!host.is_empty() && !host.contains('/')).then_some((&text[..at], host, path))
}

pub fn unsupported(prefix: &str) -> Error {
    Error::new(format!("locations that start with `{prefix}` are not supported"))
        .help("use a path, the http(s) URL of a zip or tar archive, `s3://bucket/key`, or a git repository (`git::URL`)")
}

/// The usual cause is a password with a `/` or `#` in it, so nothing before an `@` is shown.
fn invalid_url(text: &str, cause: url::ParseError) -> Error {
    let shown = match (text.split_once("://"), text.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{MASK}@{rest}"),
        _ => text.to_owned(),
    };
    let shown = shown.split_once('?').map_or(shown.clone(), |(before, _)| format!("{before}?{MASK}"));
    let error = Error::new(format!("`{shown}` is not a valid URL: {cause}"));
    if text.contains('@') {
        error.help("percent-encode the login in the URL, or give it as `username` and `password`")
    } else {
        error.help("write it as `https://host/path`")
    }
}

fn join_path(start: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = start.trim_end_matches('/').split('/').collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop_if(|last| !last.is_empty())),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    fn address(text: &str) -> Address {
        Address::parse(text).unwrap().0
    }

    #[test]
    fn a_login_is_taken_out_of_the_url_and_a_query_is_not_shown() {
        let (address, login) = Address::parse("https://ci:p%40ss@example.com/m.zip?signature=abc").unwrap();
        assert_eq!(address.in_full(), "https://example.com/m.zip?signature=abc");
        assert_eq!(address.to_string(), format!("https://example.com/m.zip?{MASK}"));
        let login = login.unwrap();
        assert_eq!((login.username.as_str(), login.password.expose_secret()), ("ci", "p@ss"));
    }

    #[test]
    fn a_malformed_address_is_refused_without_its_password() {
        for text in ["https://ci:hunter/two@example.com/m", "ftp://ci:hunter@example.com", "ci:hunter@host:m"]
        {
            let error = Address::parse(text).unwrap_err().to_string();
            assert!(!error.contains("hunter"), "{error}");
        }
    }

    #[test]
    fn a_relative_address_starts_from_the_whole_path() {
        for (start, joined) in [
            ("https://example.com/org/app.git?x=1", "https://example.com/org/lib.git"),
            ("git@example.com:org/app.git", "git@example.com:org/lib.git"),
            ("git@example.com:app.git", "git@example.com:lib.git"),
            ("/srv/app/", "/srv/lib.git"),
        ] {
            assert_eq!(address(start).join("../lib.git").in_full(), joined);
        }
    }
}
