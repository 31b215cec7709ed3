//! Decides where a request really goes, given the mirrors, and which login goes with it.

use std::collections::BTreeMap;
use std::fmt;

use url::Url;

use super::address::Address;
use super::aws::{BucketOptions, Identity};
use super::git::KnownHosts;
use super::login::Login;
use crate::model::{Error, ErrorKind, Result};

/// URL prefix to replacement.
pub type Mirrors = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Route {
    pub address: Address,
    pub login: Option<Login>,
    pub known_hosts: KnownHosts,
    pub aws: Identity,
    pub bucket: BucketOptions,
    /// What the user asked for, if a mirror stands in for it.
    mirror_of: Option<Address>,
    /// Whether git's configuration has turned it to another server.
    is_rewritten: bool,
}

impl Route {
    pub fn new(asked: &Address, login: Option<Login>, mirrors: &Mirrors) -> Result<Self> {
        let full = match asked {
            Address::Local(path) => format!("file://{}", path.display()),
            remote => remote.in_full(),
        };
        let matching = mirrors.iter().filter(|(prefix, _)| full.starts_with(prefix.as_str()));
        let Some((prefix, replacement)) = matching.max_by_key(|(prefix, _)| prefix.len()) else {
            return Ok(Self::to(asked.clone(), login));
        };
        let (address, own_login) = Address::parse(&format!("{replacement}{}", &full[prefix.len()..]))
            .map_err(|error| error.within(format!("the mirror for `{prefix}`")))?;
        // A password is for the server that it was written for. A mirror elsewhere brings its own.
        let login = own_login.or(login.filter(|_| address.same_origin(asked)));
        Ok(Self { mirror_of: Some(asked.clone()), ..Self::to(address, login) })
    }

    /// To a service, for which no mirror can stand in.
    pub fn direct(url: &Url) -> Self {
        Self::to(Address::Web(url.clone()), None)
    }

    fn to(address: Address, login: Option<Login>) -> Self {
        let (known_hosts, aws, bucket) = Default::default();
        Self { address, login, known_hosts, aws, bucket, mirror_of: None, is_rewritten: false }
    }

    /// After git's `insteadOf`. The login stays behind if that leads to another server.
    pub fn rewritten_to(&self, address: Address) -> Self {
        let is_rewritten = !address.same_origin(&self.address);
        Self { address, login: self.login.clone().filter(|_| !is_rewritten), is_rewritten, ..self.clone() }
    }

    /// The file called `name` in the same folder.
    pub fn beside(&self, name: &str) -> Self {
        Self { address: self.address.join(&format!("../{name}")), mirror_of: None, ..self.clone() }
    }

    /// What to do when the server turns a request away.
    pub fn login_help(&self) -> &'static str {
        match (&self.login, &self.mirror_of) {
            _ if self.is_rewritten => {
                "git's `insteadOf` leads to another server, which does not get the source's login: \
                 give that server's URL as the location, or its login to a credential helper"
            }
            (Some(Login { token: Some(_), .. }), _) => {
                "check the token; a server that takes no bearer token may take it as `password`"
            }
            (Some(_), _) => "check the username and password, and that this user may read it",
            (None, Some(_)) => "if the mirror needs a login, put it in the mirror's URL",
            (None, None) => "if it needs a login, give a `username` and `password`, or a `token`",
        }
    }

    pub fn redact(&self, error: Error) -> Error {
        match &self.login {
            Some(login) => error.map_text(|text| login.redact(text)),
            None => error,
        }
    }

    /// Says which fetch `error` belongs to.
    pub fn blame(&self, error: Error) -> Error {
        match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.within(format!("cannot fetch {self}")),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mirror_of {
            Some(asked) => write!(f, "`{asked}` from its mirror `{}`", self.address),
            None => write!(f, "`{}`", self.address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(url: &str) -> (String, Option<String>) {
        let mirrors = [
            ("https://h.test/", "https://mirror.test/all/"),
            ("https://h.test/tools/", "file:///srv/tools/"),
            ("https://h.test/old/", "https://h.test/new/"),
            ("https://h.test/own/", "https://reader:pw@mirror.test/"),
        ];
        let mirrors = mirrors.map(|(prefix, replacement)| (prefix.into(), replacement.into())).into();
        let (address, login) = Address::parse(url).unwrap();
        let route = Route::new(&address, login, &mirrors).unwrap();
        (route.address.in_full(), route.login.map(|login| login.username))
    }

    #[test]
    fn the_longest_prefix_wins() {
        assert_eq!(route("https://h.test/tools/t.zip").0, "/srv/tools/t.zip");
        assert_eq!(route("https://h.test/m.zip").0, "https://mirror.test/all/m.zip");
        assert_eq!(route("https://other.test/m.zip").0, "https://other.test/m.zip");
    }

    #[test]
    fn a_login_stays_with_its_origin() {
        assert_eq!(route("https://ci:pw@h.test/m.zip").1, None);
        assert_eq!(route("https://ci:pw@h.test/old/m.zip").1.unwrap(), "ci");
        assert_eq!(route("https://ci:pw@h.test/own/m.zip").1.unwrap(), "reader");
    }
}
