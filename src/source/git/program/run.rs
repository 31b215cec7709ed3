//! Runs git's commands on one clone, with the source's login and no prompt.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::failure::Failure;
use crate::model::{Context, Error, Result};
use crate::process::{self, Files, Manner, Watcher};
use crate::source::address::Address;
use crate::source::git::Job;
use crate::source::login::Login;
use crate::source::route::Route;
use crate::source::shared_login::{Borrower, SharedLogin};
use crate::source::transfer::{self, LONGEST_SILENCE};
use crate::source::{Watch, check_stop};

/// git sets these for its hooks. Passed on, they would turn every command on the user's own repository.
const OF_ANOTHER_REPOSITORY: [&str; 12] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
];
/// Lets a command read the user's settings without those of a repository that kedge happens to run in.
const NO_REPOSITORY: &str = "--git-dir=/dev/null";
const MOST_REDIRECTS: usize = 10;

pub struct Git<'a> {
    job: &'a Job<'a>,
    /// The job's route, after git's `insteadOf`.
    route: Route,
    url: String,
    environment: Vec<(OsString, Option<OsString>)>,
}

impl<'a> Git<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let mut environment: Vec<_> = OF_ANOTHER_REPOSITORY.map(|name| (name.into(), None)).into();
        // Its messages are read, so they must be in English.
        let settings = [("GIT_TERMINAL_PROMPT", "0"), ("LANGUAGE", "en"), ("LC_MESSAGES", "C")];
        environment.extend(settings.map(|(name, value)| (name.into(), Some(value.into()))));
        let mut git = Self { job, route: job.route.clone(), url: job.route.address.in_full(), environment };

        let rewritten = git.setting(&["ls-remote", "--get-url", "--", &git.url])?;
        let rewritten = rewritten.filter(|url| *url != git.url).and_then(|url| Address::parse(&url).ok());
        if let Some((address, _)) = rewritten {
            git.route = git.route.rewritten_to(address);
        }

        let inherited = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let mut borrower = Borrower::new(job.scratch, &inherited);
        let shared_login =
            SharedLogin::at(&git.route.address, git.route.login.clone(), &git.route.known_hosts)?;
        let own_ssh = match inherited("GIT_SSH_COMMAND") {
            Some(command) => Some(command),
            None => git.setting(&["config", "core.sshCommand"])?,
        };
        let own_ssh = own_ssh.or(inherited("GIT_SSH").map(|_| r#""$GIT_SSH""#.to_owned()));
        let ssh_server = match &shared_login {
            Some(SharedLogin::Ssh(server)) => Some(server),
            Some(SharedLogin::Web { server, login }) => {
                borrower.lend_to_git(server, login);
                None
            }
            None => None,
        };
        borrower.prepare_ssh(ssh_server, own_ssh.as_deref())?;
        git.environment.extend(borrower.variables);
        Ok(git)
    }

    pub fn work_tree(&self) -> PathBuf {
        self.job.scratch.join("clone")
    }

    /// Without a checkout. The error is `NotFound` if `options` name a branch that is not there.
    pub fn clone(&mut self, options: &[&str]) -> Result<()> {
        let work_tree = self.work_tree();
        for _ in 0..=MOST_REDIRECTS {
            let always = ["clone", "--progress", "--no-checkout", "--no-local", "--origin=origin"];
            let words = always.iter().chain(options).copied().chain(["--", &self.url]).map(OsStr::new);
            let args: Vec<&OsStr> = words.chain([work_tree.as_os_str()]).collect();
            let moved = transfer::retrying(self.job.route, self.job.watch, || {
                let Err(failure) = self.run(&args, true)? else { return Ok(None) };
                self.moved_to(&failure).map(Some).ok_or_else(|| failure.explain(&self.route))
            })?;
            let Some(url) = moved else { return Ok(()) };
            self.url = url;
        }
        Err(Error::new(format!("the server redirected more than {MOST_REDIRECTS} times"))
            .help("give the URL that the repository has moved to"))
    }

    /// git follows no redirect with a token, since it would take that along to any server.
    fn moved_to(&self, failure: &Failure) -> Option<String> {
        let (Address::Web(url), Some(Login { token: Some(_), .. })) =
            (&self.route.address, &self.route.login)
        else {
            return None;
        };
        let target = url.join(failure.redirect()?).ok()?;
        let (address, _) = Address::parse(target.as_str().split_once("/info/refs")?.0).ok()?;
        address.same_origin(&self.route.address).then(|| address.in_full())
    }

    /// Into `FETCH_HEAD`. The error is `NotFound` if the server has no such thing to give.
    pub fn fetch(&self, reference: &str) -> Result<()> {
        self.remote(&["fetch", "--progress", "--no-recurse-submodules", "origin", "--", reference]).map(drop)
    }

    pub fn remote_refs(&self) -> Result<Vec<String>> {
        let listing = self.remote(&["ls-remote", "--refs", "origin"])?;
        Ok(listing.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect())
    }

    /// The commit that `name` stands for in the clone.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        let name = format!("{name}^{{commit}}");
        let args = ["rev-parse", "--verify", "--quiet", &name].map(OsStr::new);
        Ok(self.run(&self.in_clone(&args), false)?.ok().map(text))
    }

    pub fn local(&self, args: &[&str]) -> Result<String> {
        self.local_bytes(&args.iter().map(OsStr::new).collect::<Vec<_>>()).map(text)
    }

    pub fn local_bytes(&self, args: &[&OsStr]) -> Result<Vec<u8>> {
        self.run(&self.in_clone(args), false)?.map_err(|failure| failure.in_its_words())
    }

    fn remote(&self, args: &[&str]) -> Result<String> {
        let args = self.in_clone(&args.iter().map(OsStr::new).collect::<Vec<_>>());
        transfer::retrying(self.job.route, self.job.watch, || {
            self.run(&args, true)?.map(text).map_err(|failure| failure.explain(&self.route))
        })
    }

    /// None if it is not set. A broken configuration is reported by the clone.
    fn setting(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(self.run(&[&[NO_REPOSITORY], args].concat(), false)?.ok().map(text))
    }

    fn in_clone(&self, args: &[&OsStr]) -> Vec<OsString> {
        ["-C".into(), self.work_tree().into()].into_iter().chain(args.iter().map(Into::into)).collect()
    }

    /// The inner result is git's own: what it printed, or why it failed.
    fn run(&self, args: &[impl AsRef<OsStr>], is_transfer: bool) -> Result<Result<Vec<u8>, Failure>> {
        check_stop(self.job.watch)?;
        let (files, trace) = (Files(self.job.scratch.join("git")), self.job.scratch.join("trace"));
        let mut environment = self.environment.clone();
        fs::write(&trace, "").context(|| format!("cannot write {}", trace.display()))?;
        if is_transfer {
            // The trace is the only place where git tells a response's headers. It leaves out the login.
            environment.push(("GIT_TRACE_CURL".into(), Some(trace.clone().into())));
            environment.extend(
                ["GIT_TRACE_CURL_NO_DATA", "GIT_TRACE_REDACT"].map(|name| (name.into(), Some("1".into()))),
            );
        }
        let command = process::Command {
            program: "git".into(),
            args: args.iter().map(|arg| arg.as_ref().to_owned()).collect(),
            // A setting may name a file by its path from there.
            folder: env::current_dir().unwrap_or_else(|_| self.job.scratch.to_owned()),
            environment,
            files: files.clone(),
        };
        let signs = is_transfer.then(|| [files.stderr(), trace.clone()]);
        let mut supervisor = Supervisor { watch: self.job.watch, signs, written: 0, since: Instant::now() };
        let exit = process::run(&command, &mut supervisor)?;
        if exit.stopped {
            return check_stop(self.job.watch).and(Err(transfer::silence()));
        }
        let read = |path: PathBuf| fs::read(path).context(|| "cannot read what git has said");
        if exit.status.success() {
            return read(files.stdout()).map(Ok);
        }
        Ok(Err(Failure::new(&text(read(files.stderr())?), &text(read(trace)?))))
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

/// Stops git when asked to, and when a transfer stalls: git sets no time limit of its own.
struct Supervisor<'a> {
    watch: &'a dyn Watch,
    /// The files that grow while a transfer is alive.
    signs: Option<[PathBuf; 2]>,
    written: u64,
    since: Instant,
}

impl Watcher for Supervisor<'_> {
    fn line(&mut self, _: &str) {}

    fn should_stop(&mut self) -> Option<Manner> {
        let written = self.signs.iter().flatten().flat_map(fs::metadata).map(|file| file.len()).sum();
        if self.signs.is_none() || written != self.written {
            (self.written, self.since) = (written, Instant::now());
        }
        let manner = Manner { patience: Duration::from_secs(1), helpers: "git", interrupt_group: true };
        (self.watch.stop_requested() || self.since.elapsed() > LONGEST_SILENCE).then_some(manner)
    }
}
