//! Answers a git server's requests for credentials.
//!
//! libgit2 asks again after every refusal, so each credential is offered once and then the fetch fails.

use std::env;
use std::path::PathBuf;

use git2::{Cred, CredentialType, ErrorClass, ErrorCode};
use secrecy::ExposeSecret;

use crate::source::address::Address;
use crate::source::git::DEFAULT_KEYS;
use crate::source::route::Route;

const DEFAULT_USER: &str = "git";

pub struct Offers<'a> {
    route: &'a Route,
    agent_untried: bool,
    untried_keys: std::vec::IntoIter<PathBuf>,
    login_tried: bool,
}

impl<'a> Offers<'a> {
    pub fn new(route: &'a Route) -> Self {
        let keys =
            dirs::home_dir().into_iter().flat_map(|home| DEFAULT_KEYS.map(|key| home.join(".ssh").join(key)));
        Self {
            route,
            agent_untried: env::var_os("SSH_AUTH_SOCK").is_some(),
            untried_keys: keys.filter(|key| key.is_file()).collect::<Vec<_>>().into_iter(),
            login_tried: false,
        }
    }

    /// The next credential for `url`, which after a redirect is not the route's own.
    pub fn next(
        &mut self,
        url: &str,
        user: Option<&str>,
        accepted: CredentialType,
    ) -> Result<Cred, git2::Error> {
        let is_own_origin =
            Address::parse(url).is_ok_and(|(asking, _)| asking.same_origin(&self.route.address));
        let login = self.route.login.as_ref().filter(|_| is_own_origin);
        let given_user = login.map(|login| login.username.as_str()).filter(|name| !name.is_empty());
        let user = user.or(given_user).unwrap_or(DEFAULT_USER);

        if accepted.contains(CredentialType::USERNAME) {
            return Cred::username(user);
        }
        // A key that was given is the only one to try, and its passphrase is no password for the server.
        if let Some((login, key)) = login.and_then(|login| Some((login, login.ssh_key.as_ref()?))) {
            if std::mem::replace(&mut self.login_tried, true)
                || !accepted.contains(CredentialType::SSH_MEMORY)
            {
                return Err(refused("the server did not accept `ssh_key`"));
            }
            let passphrase =
                Some(login.password.expose_secret()).filter(|text| !text.is_empty() && !text.contains('\0'));
            return Cred::ssh_key_from_memory(user, None, key.expose_secret(), passphrase);
        }
        if accepted.contains(CredentialType::SSH_KEY) {
            if std::mem::take(&mut self.agent_untried) {
                return Cred::ssh_key_from_agent(user);
            }
            if let Some(key) = self.untried_keys.next() {
                return Cred::ssh_key(user, None, &key, None);
            }
        }
        let refusal = match login {
            Some(login) if login.token.is_some() => "the server refused the token",
            Some(login) if accepted.contains(CredentialType::USER_PASS_PLAINTEXT) && !self.login_tried => {
                self.login_tried = true;
                return Cred::userpass_plaintext(user, login.password.expose_secret());
            }
            _ if accepted.contains(CredentialType::SSH_KEY) => "the server accepted no SSH key",
            Some(_) => "the server refused the login",
            None if !is_own_origin => "it redirects to another server, which asks for a login",
            None => "the server asks for a login",
        };
        Err(refused(refusal))
    }
}

fn refused(why: &str) -> git2::Error {
    git2::Error::new(ErrorCode::Auth, ErrorClass::Callback, why)
}
