//! `use_for_modules`: lends the source's login to one `init`, for the source's server alone.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use tempfile::TempDir;
use url::Url;

use super::{Variables, set, ssh, variable};
use crate::model::{Context, Host, Level, Map, Result, Value};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::module::{Values, spec_of};
use crate::source::{Loan, Login};

/// `printf` is built into the shell, so the login is in no process's arguments.
const GIT_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$KEDGE_GIT_USERNAME" "$KEDGE_GIT_PASSWORD"; }; f"#;
const DEFAULT_GIT_USER: &str = "git";

/// Its files are deleted when this is dropped.
pub struct Lent {
    pub variables: Variables,
    folder: TempDir,
}

impl Lent {
    pub fn to_init(values: &Values, run_folder: &Path, host: &dyn Host) -> Result<Option<Self>> {
        let Some(source) = &values.access.lender else { return Ok(None) };
        let Some(loan) = Loan::of(&spec_of(&Fields::of(source))?)? else { return Ok(None) };
        let (Loan::Web { login, .. } | Loan::Ssh { login, .. }) = &loan;
        for secret in [&login.password].into_iter().chain(&login.token) {
            host.conceal(&Value::from(secret.expose_secret()).into_secret());
        }
        let folder =
            TempDir::with_prefix_in("lent-", run_folder).context(|| "cannot lend the source's login")?;
        let mut lent = Self { variables: Vec::new(), folder };
        match &loan {
            Loan::Web { server, login } => {
                lent.lend_to_git(server, login, &values.environment);
                lent.lend_to_downloads(server, login, &values.environment, host)?;
            }
            Loan::Ssh { host, port, login, known_hosts } => {
                lent.variables =
                    ssh::lend(&lent, (host, *port), login, known_hosts.as_deref(), &values.environment)?;
            }
        }
        Ok(Some(lent))
    }

    /// A file that only this user may open.
    pub(super) fn write(&self, name: &str, content: &str, mode: u32) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        let file = File::options().write(true).create_new(true).mode(mode).open(&path);
        file.and_then(|mut file| file.write_all(content.as_bytes()))
            .context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn lend_to_git(&mut self, server: &Url, login: &Login, environment: &Map) {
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
                self.variables.extend([
                    set("KEDGE_GIT_USERNAME", user),
                    set("KEDGE_GIT_PASSWORD", login.password.expose_secret()),
                ]);
                ["", GIT_HELPER].map(|helper| (format!("credential.{origin}.helper"), helper.to_owned()))
            }
        };
        let mut count: u64 = variable(environment, "GIT_CONFIG_COUNT")
            .and_then(|count| count.parse::<u32>().ok())
            .unwrap_or(0)
            .into();
        for (key, value) in settings {
            self.variables.extend([
                set(format!("GIT_CONFIG_KEY_{count}"), key),
                set(format!("GIT_CONFIG_VALUE_{count}"), value),
            ]);
            count += 1;
        }
        self.variables.push(set("GIT_CONFIG_COUNT", count.to_string()));
    }

    /// The engine takes an archive's login from a netrc file, which has no place for a bearer token.
    fn lend_to_downloads(
        &mut self,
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
        let own = variable(environment, "NETRC").or_else(|| Some(variable(environment, "HOME")? + "/.netrc"));
        let own = own.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let file = self.write("netrc", &format!("machine {}{entry}\n{own}", server.authority()), 0o600)?;
        self.variables.push(set("NETRC", file));
        Ok(())
    }
}
