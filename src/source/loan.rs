//! A source's login, in the terms of another program that is to fetch from the same server.

use secrecy::ExposeSecret;
use url::Url;

use super::Spec;
use super::address::Address;
use super::location::Location;
use super::login::Login;
use crate::model::{Error, Result};

pub enum Loan {
    Web { server: Url, login: Login },
    Ssh { host: String, port: u16, login: Login, known_hosts: Option<String> },
}

impl Loan {
    /// None if there is nothing to lend.
    pub fn of(spec: &Spec) -> Result<Option<Self>> {
        let Location { address, login, known_hosts, .. } = Location::of(spec)?;
        let refuse = |what: &str| Error::new(format!("`use_for_modules` cannot lend {what}"));
        if let Some((host, port)) = address.ssh_server() {
            let login = login.unwrap_or_default();
            if login.ssh_key.is_none() && !login.password.expose_secret().is_empty() {
                return Err(refuse("an SSH password").help("give an `ssh_key`"));
            }
            // Both become words in ssh's configuration.
            let is_plain =
                |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@+".contains(c));
            if !is_plain(&host) || !is_plain(&login.username) {
                return Err(
                    refuse("to a host or user with such a name").help("check `location` and `username`")
                );
            }
            let known_hosts = spec.known_hosts.clone().filter(|_| known_hosts.lists(&address));
            return Ok(Some(Self::Ssh { host, port, login, known_hosts }));
        }
        match (address, login) {
            (_, Some(login))
                if [&login.username, login.password.expose_secret()]
                    .concat()
                    .contains(['\n', '\r', '\0']) =>
            {
                Err(refuse("a login with a line break in it").help("check `username` and `password`"))
            }
            (Address::Web(server), Some(login)) => Ok(Some(Self::Web { server, login })),
            (Address::Web(_), None) => Ok(None),
            _ => Err(refuse("from a source that is not fetched over HTTP(S) or SSH")
                .help("remove it; child modules in S3 use `environment_variables` and `assume_role`")),
        }
    }
}
