//! Brings a repository's history into a temporary folder, and finds the commit that a ref names.

use std::cell::OnceCell;
use std::path::Path;

use git2::{
    AutotagOption, CertificateCheckStatus, ErrorClass, ErrorCode, FetchOptions, Oid, ProxyOptions, Reference,
    RemoteCallbacks, RemoteRedirect, Repository, RepositoryInitOptions,
};
use secrecy::ExposeSecret;

use super::auth::Offers;
use super::unreadable;
use crate::model::{Error, ErrorKind, Result, closest, listing};
use crate::source::address::Address;
use crate::source::route::Route;
use crate::source::transfer::{self, CERTIFICATE_HELP, CONNECTION_HELP, Pulse};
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
    pub fn fetch(&self, reference: Option<&str>) -> Result<Oid> {
        let reference = reference.filter(|name| *name != "HEAD");
        let mut options = RepositoryInitOptions::new();
        let repository = Repository::init_opts(self.folder, options.bare(true).external_template(false))
            .map_err(unreadable)?;

        // One branch or tag is usually far less than everything.
        let names = reference.map_or(vec![DEFAULT.to_owned()], full_names);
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
            return Err(with_choices(Error::new("the repository has no default branch"), "", &repository));
        };
        if is_full_id(reference) && repository.find_commit_by_prefix(reference).is_err() {
            // Some servers hand out a commit that no branch leads to. A refusal is reported below.
            self.download(vec![reference.to_owned()]).or_else(|_| check_stop(self.watch))?;
        }
        match repository.find_commit_by_prefix(reference) {
            Ok(commit) => Ok(commit.id()),
            Err(error) if error.code() == ErrorCode::Ambiguous => Err(Error::new(format!(
                "`{reference}` is no branch or tag, and too short to name one commit"
            ))
            .help("give more digits of the commit")),
            Err(_) => {
                let error = Error::new(format!("the repository has no branch, tag or commit `{reference}`"));
                Err(with_choices(error, reference, &repository))
            }
        }
    }

    fn download(&self, refspecs: Vec<String>) -> Result<()> {
        let folder = self.folder.to_owned();
        tracing::debug!("git fetch {}: {}", self.route, refspecs.join(" "));
        transfer::run(self.route, self.watch, move |route, pulse| {
            let distrust = OnceCell::new();
            download_once(&folder, route, &refspecs, pulse, &distrust)
                .map_err(|error| distrust.into_inner().unwrap_or_else(|| explain(&error, route)))
        })
    }
}

fn is_full_id(reference: &str) -> bool {
    reference.len() == FULL_ID_LENGTH && reference.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What `reference` may stand for, in order of preference.
fn full_names(reference: &str) -> Vec<String> {
    let prefixes: &[&str] = match reference {
        _ if is_full_id(reference) || reference.contains('\0') => &[],
        _ if reference.starts_with("refs/") => &[""],
        _ => &[BRANCHES, TAGS, "refs/"],
    };
    let names = prefixes.iter().map(|prefix| format!("{prefix}{reference}"));
    names.filter(|name| Reference::is_valid_name(name)).collect()
}

/// `distrust` gets the reason for refusing a host key, which libgit2 would replace with its own words.
fn download_once(
    folder: &Path,
    route: &Route,
    refspecs: &[String],
    pulse: &Pulse,
    distrust: &OnceCell<Error>,
) -> Result<(), git2::Error> {
    let mut offers = Offers::new(route);
    let mut callbacks = RemoteCallbacks::new();
    callbacks
        .credentials(move |url, user, accepted| offers.next(url, user, accepted))
        .transfer_progress(|_| pulse.beat())
        .sideband_progress(|_| pulse.beat());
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
    let repository = Repository::open_bare(folder)?;
    repository.remote_anonymous(&route.address.in_full())?.fetch(refspecs, Some(&mut options), None)
}

fn explain(cause: &git2::Error, route: &Route) -> Error {
    let key_help = if route.login.as_ref().is_some_and(|login| login.ssh_key.is_some()) {
        "check that `ssh_key` may read the repository, and that `password` is its passphrase if it has one"
    } else {
        "give `ssh_key`, load a key that may read the repository into ssh-agent, or keep one \
         without a passphrase as ~/.ssh/id_ed25519, id_ecdsa or id_rsa"
    };
    let message = cause.message().trim();
    let error = Error::new(message);
    let is_web = matches!(route.address, Address::Web(_));
    let status = message.rsplit_once("status code: ").and_then(|(_, code)| code.parse::<u16>().ok());
    match (cause.code(), cause.class(), status) {
        _ if matches!(&route.address, Address::Local(path) if !path.exists()) => {
            Error::new("there is no such folder").kind(ErrorKind::NotFound).help("check the path")
        }
        _ if matches!(route.address, Address::Local(_)) => error.help("check that it is a git repository"),
        (ErrorCode::Certificate, ..) if is_web => error.help(CERTIFICATE_HELP),
        (ErrorCode::Certificate, ..) => {
            Error::new("the server's host key is not the one in ~/.ssh/known_hosts, or is not listed there")
                .help("connect once with `ssh`, and compare the fingerprint before you accept it")
.help("or give the source `known_hosts`, with the lines that `ssh-keyscan` prints for this host and port")
        }
        _ if message.contains("redirect") => error.help("give the URL that the repository has moved to"),
        (ErrorCode::Auth, ..) if !is_web => error.help(key_help),
        (ErrorCode::Auth, ..) | (.., Some(401 | 403)) => error.help(route.login_help()),
        (.., Some(404)) => Error::new("the server has no such repository (404 Not Found)")
            .kind(ErrorKind::NotFound)
            .help("check the URL")
            .help(route.login_help()),
        (.., Some(408 | 429 | 500..)) => error.kind(ErrorKind::Transient).help("try again later"),
        (_, ErrorClass::Net | ErrorClass::Os, _) => error.kind(ErrorKind::Transient).help(CONNECTION_HELP),
        (_, ErrorClass::Ssh, _) => error.help("check the repository's path").help(key_help),
        _ => error.help("check that this is the URL that `git clone` takes"),
    }
}

fn with_choices(mut error: Error, asked: &str, repository: &Repository) -> Error {
    let [branches, tags] = [BRANCHES, TAGS].map(|kind| {
        let found = repository.references_glob(&format!("{kind}*")).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            found.map(|name| String::from_utf8_lossy(name.shorthand_bytes()).into()).collect();
        names.sort();
        names
    });
    if branches.is_empty() && tags.is_empty() {
        return error.help("it is empty: push a commit to it");
    }
    if let Some(meant) = closest(asked, branches.iter().chain(&tags).map(String::as_str)) {
        error = error.help(format!("did you mean `{meant}`?"));
    }
    for (plural, names) in [("branches", branches), ("tags", tags)] {
        if !names.is_empty() {
            error = error.help(format!("`ref` can name one of the {plural} {}", listing(names)));
        }
    }
    error
}
