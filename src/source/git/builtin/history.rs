//! Brings a repository's history into a temporary folder, and finds the commit that a ref names.

use std::cell::OnceCell;
use std::path::Path;

use git2::{
    AutotagOption, CertificateCheckStatus, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, Reference,
    RemoteCallbacks, RemoteRedirect, Repository, RepositoryInitOptions,
};
use secrecy::ExposeSecret;

use super::auth::Offers;
use super::{INSTALL_HELP, unreadable};
use crate::model::{Error, ErrorKind, Result};
use crate::source::address::Address;
use crate::source::git::{key_help, no_such_commit, too_short, unknown_host_key};
use crate::source::route::Route;
use crate::source::transfer::{self, CERTIFICATE_HELP, CONNECTION_HELP, Heartbeat};
use crate::source::{Watch, check_stop};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
/// Where the remote's default branch is kept.
const DEFAULT: &str = "refs/remotes/origin/HEAD";
const FULL_ID_LENGTH: usize = 40;

pub struct History<'a> {
    pub folder: &'a Path,
    pub route: &'a Route,
    pub watch: &'a dyn Watch,
}

impl History<'_> {
    /// Fetches at least the commit that `reference` names, or the default branch.
    pub fn fetch(&self, reference: Option<&str>, prefers_branch: bool) -> Result<Oid> {
        let mut options = RepositoryInitOptions::new();
        let repository = Repository::init_opts(self.folder, options.bare(true).external_template(false))
            .map_err(unreadable)?;

        // One branch or tag is usually far less than everything.
        let names = reference.map_or(vec![DEFAULT.to_owned()], |name| full_names(name, prefers_branch));
        let named = || {
            let mut found = names.iter().filter_map(|name| repository.find_reference(name).ok());
            found.find_map(|found| Some(found.peel_to_commit().ok()?.id()))
        };
        let wanted = match reference {
            Some(_) => names.iter().map(|name| format!("+{name}:{name}")).collect(),
            None => vec![format!("+HEAD:{DEFAULT}")],
        };
        if !wanted.is_empty() {
            self.download(wanted)?;
        }
        if let Some(commit) = named() {
            return Ok(commit);
        }

        self.download([BRANCHES, TAGS].map(|kind| format!("+{kind}*:{kind}*")).into())?;
        let Some(reference) = reference else {
            return Err(no_such_commit(None, &refs(&repository)));
        };
        if is_full_id(reference) && repository.find_commit_by_prefix(reference).is_err() {
            // Some servers hand out a commit that no branch leads to. A refusal is reported below.
            self.download(vec![reference.to_owned()]).or_else(|_| check_stop(self.watch))?;
        }
        match repository.find_commit_by_prefix(reference) {
            Ok(commit) => Ok(commit.id()),
            Err(error) if error.code() == ErrorCode::Ambiguous => Err(too_short(reference)),
            Err(_) => Err(no_such_commit(Some(reference), &refs(&repository))),
        }
    }

    fn download(&self, refspecs: Vec<String>) -> Result<()> {
        let folder = self.folder.to_owned();
        tracing::debug!("git fetch {}: {}", self.route, refspecs.join(" "));
        transfer::run(self.route, self.watch, move |route, heartbeat| {
            let distrust = OnceCell::new();
            download_once(&folder, route, &refspecs, heartbeat, &distrust)
                .map_err(|error| distrust.into_inner().unwrap_or_else(|| explain(&error, route)))
        })
    }
}

fn is_full_id(reference: &str) -> bool {
    reference.len() == FULL_ID_LENGTH && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What `reference` may stand for, in order of preference.
fn full_names(reference: &str, prefers_branch: bool) -> Vec<String> {
    let prefixes: &[&str] = match reference {
        _ if is_full_id(reference) || reference.contains('\0') => &[],
        _ if reference.starts_with("refs/") => &[""],
        _ if prefers_branch => &[BRANCHES, TAGS, "refs/"],
        _ => &[TAGS, BRANCHES, "refs/"],
    };
    let names = prefixes.iter().map(|prefix| format!("{prefix}{reference}"));
    names.filter(|name| Reference::is_valid_name(name)).collect()
}

/// `distrust` gets the reason for refusing a host key, which libgit2 would replace with its own words.
fn download_once(
    folder: &Path,
    route: &Route,
    refspecs: &[String],
    heartbeat: &Heartbeat,
    distrust: &OnceCell<Error>,
) -> Result<(), git2::Error> {
    let repository = Repository::open_bare(folder)?;
    let mut remote = repository.remote_anonymous(&route.address.in_full())?;
    // libgit2 has applied `insteadOf` by now. A URL that cannot be read is taken to be another server's.
    let rewritten = Address::parse(&String::from_utf8_lossy(remote.url_bytes()));
    let route = &route.rewritten_to(rewritten.map_or(Address::Local(folder.into()), |(address, _)| address));
    let mut offers = Offers::new(route);
    let mut callbacks = RemoteCallbacks::new();
    callbacks
        .credentials(move |url, user, accepted| offers.next(url, user, accepted))
        .transfer_progress(|_| heartbeat.beat())
        .sideband_progress(|_| heartbeat.beat());
    // Any other server libgit2 checks by itself, against `~/.ssh/known_hosts`.
    if route.known_hosts.lists(&route.address) {
        callbacks.certificate_check(|certificate, _| {
            let shown =
                certificate.as_hostkey().and_then(|key| Some((key.hostkey_type()?.name(), key.hostkey()?)));
            let (kind, key) = shown.unwrap_or(("unreadable", &[]));
            route.known_hosts.check(&route.address, kind, key).map_err(|error| {
                distrust.set(error).ok();
                git2::Error::from_str("the host key is not trusted")
            })?;
            Ok(CertificateCheckStatus::CertificateOk)
        });
    }
    let mut proxy = ProxyOptions::new();
    proxy.auto();
    // libgit2 holds on to an accepted login across a redirect, so with one the host may not change.
    let redirects = if route.login.is_some() { RemoteRedirect::None } else { RemoteRedirect::Initial };
    let mut options = FetchOptions::new();
    options
        .remote_callbacks(callbacks)
        .proxy_options(proxy)
        .follow_redirects(redirects)
        .download_tags(AutotagOption::None)
        .update_fetchhead(false);
    if let Some(token) = route.login.as_ref().and_then(|login| login.token.as_ref()) {
        options.custom_headers(&[&format!("Authorization: Bearer {}", token.expose_secret())]);
    }
    remote.fetch(refspecs, Some(&mut options), None)
}

fn explain(cause: &git2::Error, route: &Route) -> Error {
    let key_help = key_help(route);
    let message = cause.message().trim();
    let error = Error::new(message);
    let is_web = matches!(route.address, Address::Web(_));
    let status = message.rsplit_once("status code: ").and_then(|(_, code)| code.parse::<u16>().ok());
    match (cause.code(), cause.class(), status) {
        _ if matches!(&route.address, Address::Local(path) if !path.exists()) => {
            Error::new("there is no such folder").kind(ErrorKind::NotFound).help("check the path")
        }
        _ if matches!(route.address, Address::Local(_)) => error.help("check that it is a git repository"),
        (ErrorCode::Certificate, ..) if is_web => error.help(CERTIFICATE_HELP).help(INSTALL_HELP),
        (ErrorCode::Certificate, ..) => unknown_host_key(),
        _ if message.contains("redirect") => error.help("give the URL that the repository has moved to"),
        (ErrorCode::Auth, ..) if !is_web => error.help(key_help),
        (ErrorCode::Auth, ..) | (.., Some(401 | 403)) => error.help(route.login_help()),
        (.., Some(404)) => Error::new("the server has no such repository (404 Not Found)")
            .kind(ErrorKind::NotFound)
            .help("check the URL")
            .help(route.login_help()),
        (.., Some(408 | 429 | 500..)) => error.kind(ErrorKind::Transient).help("try again later"),
        (_, ErrorClass::Net | ErrorClass::Os, _) => {
            error.kind(ErrorKind::Transient).help(CONNECTION_HELP).help(INSTALL_HELP)
        }
        (_, ErrorClass::Ssh, _) => error.help("check the repository's path").help(key_help),
        _ => error.help("check that this is the URL that `git clone` takes"),
    }
}

fn refs(repository: &Repository) -> Vec<String> {
    let found = repository.references().into_iter().flatten().flatten();
    found.map(|found| String::from_utf8_lossy(found.name_bytes()).into()).collect()
}
