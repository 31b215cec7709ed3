//! What opens a location, and which ways to log in suit which kind of server.

use secrecy::{ExposeSecret, SecretString};

use super::address::Address;
use super::{Spec, given};
use crate::model::{Error, Result, Secrets, Value};

/// The credentials for fetching a source.
#[derive(Clone, Debug, Default)]
pub struct Login {
    pub username: String,
    /// If there is an `ssh_key`, this is its passphrase.
    pub password: SecretString,
    pub token: Option<SecretString>,
    pub ssh_key: Option<SecretString>,
}

impl Login {
    /// Each part that `spec` gives replaces that part of the login in the URL.
    pub fn merged(spec: &Spec, in_url: Option<Self>, address: &Address) -> Result<Option<Self>> {
        let trimmed = |secrets: [&Option<SecretString>; 2]| {
            let mut texts =
                secrets.into_iter().map(|secret| secret.as_ref().map(ExposeSecret::expose_secret));
            texts.find_map(given).map(str::to_owned)
        };
        let in_url = in_url.unwrap_or_default();
        let login = Self {
            username: given(spec.username.as_deref()).map_or(in_url.username, str::to_owned),
            password: spec
                .password
                .clone()
                .filter(|password| !password.expose_secret().is_empty())
                .unwrap_or(in_url.password),
            token: trimmed([&spec.token, &in_url.token]).map(Into::into),
            // OpenSSH reads no key that lacks its last line break, which secrets often lose.
            ssh_key: trimmed([&spec.ssh_key, &in_url.ssh_key])
                .map(|key| (key.replace("\r\n", "\n") + "\n").into()),
        };
        login.check(address)?;
        Ok((login.has_basic_part() || login.token.is_some() || login.ssh_key.is_some()).then_some(login))
    }

    pub fn is_password_alone(&self) -> bool {
        self.ssh_key.is_none() && !self.password.expose_secret().is_empty()
    }

    fn has_basic_part(&self) -> bool {
        !self.username.is_empty() || !self.password.expose_secret().is_empty()
    }

    fn check(&self, address: &Address) -> Result<()> {
        let refuse = |what: &str, help: &str| Err(Error::new(what).help(help));
        if let Some(key) = &self.ssh_key {
            if address.ssh_server().is_none() {
                return refuse(
                    "`ssh_key` applies only to git over SSH",
                    "remove it, or write the location as `git@host:path`",
                );
            }
            if !key.expose_secret().contains("PRIVATE KEY-----\n") {
                return refuse(
                    "`ssh_key` is not a private key",
                    "give the key's text with its line breaks, not its path or its public half",
                );
            }
        }
        let Some(token) = &self.token else { return Ok(()) };
        match address {
            _ if !token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic()) => refuse(
                "`token` holds a space or an unusual character",
                "give the token alone, without `Bearer`",
            ),
            Address::Web(_) if self.has_basic_part() => refuse(
                "`token` cannot go with a `username` or `password`",
                "give `token` alone for a bearer token, or give the token as `password`",
            ),
            Address::Web(_) | Address::S3 { .. } => Ok(()),
            _ => refuse("`token` applies only to an http(s) or S3 location", "remove it"),
        }
    }

    /// For the words of a server or library, which may repeat what they were sent.
    pub fn redact(&self, text: &str) -> String {
        let mut secrets = Secrets::default();
        for secret in [&self.password].into_iter().chain(&self.token) {
            secrets.learn(&Value::from(secret.expose_secret()).into_secret());
        }
        secrets.redact(text)
    }
}
