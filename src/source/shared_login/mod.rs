//! A source's login, in the terms of another program that is to fetch from the same server.
//!
//! Each setting names the server that it is for. So the login goes nowhere else, wherever a redirect,
//! a submodule or git's `insteadOf` leads that program.

mod ssh;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use url::Url;

use super::Spec;
use super::address::Address;
use super::git::KnownHosts;
use super::location::Location;
use super::login::Login;
use crate::model::{Context, Error, Result};

/// `printf` is built into the shell, so the login is in no process's arguments.
const GIT_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$KEDGE_GIT_USERNAME" "$KEDGE_GIT_PASSWORD"; }; f"#;
const DEFAULT_GIT_USER: &str = "git";

/// A source's login for one server, which is lent to a program that fetches from the same server.
pub enum SharedLogin {
    Web { server: Url, login: Login },
    Ssh(SshServer),
}

pub struct SshServer {
    host: String,
    port: u16,
    login: Login,
    known_hosts: Option<String>,
}

/// What is set up for the program that borrows a login.
pub struct Borrower<'a> {
    /// These are to be laid over the program's environment.
    pub variables: Vec<(OsString, Option<OsString>)>,
    /// A private folder that outlasts the program.
    folder: &'a Path,
    inherited: &'a dyn Fn(&str) -> Option<String>,
}

impl SharedLogin {
    /// For `use_for_modules`. None if there is nothing to lend.
    pub fn of(spec: &Spec) -> Result<Option<Self>> {
        let Location { address, login, known_hosts, .. } = Location::of(spec)?;
        let refuse = |what: &str| Error::new(format!("`use_for_modules` cannot lend {what}"));
        match (address.ssh_server(), &address) {
            (Some(_), _) if login.as_ref().is_some_and(Login::is_password_alone) => {
                Err(refuse("an SSH password").help("give an `ssh_key`"))
            }
            (Some(_), _) | (_, Address::Web(_)) => Self::at(&address, login, &known_hosts),
            _ => Err(refuse("from a source that is not fetched over HTTP(S) or SSH")
                .help("remove it; child modules in S3 use `environment_variables` and `assume_role`")),
        }
    }

    pub(super) fn at(
        address: &Address,
        login: Option<Login>,
        known_hosts: &KnownHosts,
    ) -> Result<Option<Self>> {
        if let Some((host, port)) = address.ssh_server() {
            let login = login.unwrap_or_default();
            // Both become words in ssh's configuration.
            let is_plain =
                |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@+".contains(c));
            if !is_plain(&host) || !is_plain(&login.username) {
                return Err(Error::new("ssh cannot be given a host or user with such a name")
                    .help("check `location` and `username`"));
            }
            let known_hosts = known_hosts.lists(address).then(|| known_hosts.text().to_owned());
            return Ok(Some(Self::Ssh(SshServer { host, port, login, known_hosts })));
        }
        let (Address::Web(server), Some(login)) = (address, login) else { return Ok(None) };
        if [&login.username, login.password.expose_secret()].concat().contains(['\n', '\r', '\0']) {
            return Err(Error::new("git cannot be given a login with a line break in it")
                .help("check `username` and `password`"));
        }
        Ok(Some(Self::Web { server: server.clone(), login }))
    }

    pub fn login(&self) -> &Login {
        let (Self::Web { login, .. } | Self::Ssh(SshServer { login, .. })) = self;
        login
    }
}

impl<'a> Borrower<'a> {
    /// `inherited` reads the environment that the program would have anyway.
    pub fn new(folder: &'a Path, inherited: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { variables: Vec::new(), folder, inherited }
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), Some(value.into())));
    }

    /// A file that only this user may open.
    pub fn write(&self, name: &str, content: &str, mode: u32) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let file = File::options().write(true).create_new(true).mode(mode).open(&path);
        file.and_then(|mut file| file.write_all(content.as_bytes()))
            .context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn lend_to_git(&mut self, server: &Url, login: &Login) {
        let origin = server.origin().ascii_serialization();
        let settings = match &login.token {
            // After a redirect git would send the header to the new server.
            Some(token) => [
                (
                    format!("http.{origin}.extraHeader"),
                    format!("Authorization: Bearer {}", token.expose_secret()),
                ),
                (format!("http.{origin}.followRedirects"), "false".to_owned()),
            ],
            // The empty one switches off the user's own helpers, which would store the login.
            None => {
                let user = if login.username.is_empty() { DEFAULT_GIT_USER } else { &login.username };
                self.set("KEDGE_GIT_USERNAME", user);
                self.set("KEDGE_GIT_PASSWORD", login.password.expose_secret());
                ["", GIT_HELPER].map(|helper| (format!("credential.{origin}.helper"), helper.to_owned()))
            }
        };
        let inherited = (self.inherited)("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u32>().ok());
        let mut count = u64::from(inherited.unwrap_or(0));
        for (key, value) in settings {
            self.set(format!("GIT_CONFIG_KEY_{count}"), key);
            self.set(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        self.set("GIT_CONFIG_COUNT", count.to_string());
    }
}
