//! `use_for_modules`: lends the source's login to one `init`, for the source's server alone.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use secrecy::ExposeSecret;
use tempfile::TempDir;
use url::Url;

use super::{Variables, variable};
use crate::model::{Context, Host, Level, Map, Result, Value};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::module::{Values, spec_of};
use crate::source::{Borrower, Login, SharedLogin};

/// Its files are deleted when this is dropped.
pub struct InitCredentials {
    pub variables: Variables,
    _folder: TempDir,
}

impl InitCredentials {
    pub fn to_init(values: &Values, run_folder: &Path, host: &dyn Host) -> Result<Option<Self>> {
        let Some(source) = &values.access.lender else { return Ok(None) };
        let Some(shared_login) = SharedLogin::of(&spec_of(&Fields::of(source))?)? else { return Ok(None) };
        let login = shared_login.login();
        for secret in [&login.password].into_iter().chain(&login.token) {
            host.conceal(&Value::from(secret.expose_secret()).into_secret());
        }
        let folder =
            TempDir::with_prefix_in("lent-", run_folder).context(|| "cannot lend the source's login")?;
        let inherited = |name: &str| variable(&values.environment, name);
        let mut init = Borrower::new(folder.path(), &inherited);
        match &shared_login {
            SharedLogin::Web { server, login } => {
                init.lend_to_git(server, login);
                lend_to_downloads(&mut init, server, login, &values.environment, host)?;
            }
            SharedLogin::Ssh(server) => init.lend_to_ssh(server)?,
        }
        Ok(Some(Self { variables: init.variables, _folder: folder }))
    }
}

/// The engine takes an archive's login from a netrc file, which has no place for a bearer token.
fn lend_to_downloads(
    init: &mut Borrower,
    server: &Url,
    login: &Login,
    environment: &Map,
    host: &dyn Host,
) -> Result<()> {
    if login.token.is_some() {
        return Ok(());
    }
    let words = [("login", login.username.as_str()), ("password", login.password.expose_secret())];
    if words.iter().any(|(_, word)| word.contains(char::is_whitespace) || word.starts_with('#')) {
        host.log(
            Level::Warning,
            "a login with a space or a leading `#` is lent to git, but not for archives",
        );
        return Ok(());
    }
    let given = words.iter().filter(|(_, word)| !word.is_empty());
    let entry: String = given.map(|(name, word)| format!(" {name} {word}")).collect();
    let path = variable(environment, "NETRC").or_else(|| Some(variable(environment, "HOME")? + "/.netrc"));
    let own = match path.map(fs::read_to_string) {
        Some(Err(error)) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
        read => read.transpose().context(|| "cannot read the user's own netrc file")?,
    };
    let entries = format!("machine {}{entry}\n{}", server.authority(), own.unwrap_or_default());
    let file = init.write("netrc", &entries, 0o600)?;
    init.set("NETRC", file);
    Ok(())
}
