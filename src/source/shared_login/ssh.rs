//! Sets up the `ssh` that git runs: a key for one server, the user's own settings, and no prompt.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use secrecy::ExposeSecret;

use super::{Borrower, SshServer};
use crate::model::{Context, Error, Result};
use crate::process::OWN_SECRETS;
use crate::source::git::DEFAULT_KEYS;

impl Borrower<'_> {
    /// For a program that may reach any host, none of which is taken on trust.
    pub fn lend_to_ssh(&mut self, server: &SshServer) -> Result<()> {
        self.configure_ssh(Some(server), &["StrictHostKeyChecking yes"])
    }

    /// For fetching one repository. `own_command` is what the user has told git to run in place of ssh.
    pub(in crate::source) fn prepare_ssh(
        &mut self,
        server: Option<&SshServer>,
        own_command: Option<&str>,
    ) -> Result<()> {
        // The user's command could switch off the check of the host's key.
        let Some(command) = own_command.filter(|_| server.is_none_or(|server| server.known_hosts.is_none()))
        else {
            return self.configure_ssh(server, &[]);
        };
        if let Some(key) = server.map(|server| self.key_file(server)).transpose()?.flatten() {
            self.set("KEDGE_SSH_KEY", key);
            self.set("GIT_SSH_COMMAND", format!(r#"{command} -i "$KEDGE_SSH_KEY""#));
        }
        Ok(())
    }

    fn configure_ssh(&mut self, server: Option<&SshServer>, for_all: &[&str]) -> Result<()> {
        let mut lines = vec!["BatchMode yes".to_owned()];
        lines.extend(for_all.iter().map(|line| (*line).to_owned()));
        if let Some(server) = server {
            lines.extend(self.settings_for(server)?);
        }
        // The first value of a setting wins, so the user's own only fill the gaps.
        // By itself ssh would look in the account's home folder, whatever HOME says.
        let home = (self.inherited)("HOME").map(|home| Path::new(&home).join(".ssh"));
        lines.push("Match all".into());
        lines.extend(home.iter().map(|home| format!("Include {}", quoted(&home.join("config")))));
        lines.push("Include /etc/ssh/ssh_config".into());
        if let Some(home) = home {
            lines.push(format!("UserKnownHostsFile {}", expandable(&home.join("known_hosts"))));
            let has_key = server.is_some_and(|server| server.login.ssh_key.is_some());
            let keys = DEFAULT_KEYS.iter().map(|key| home.join(key)).filter(|key| !has_key && key.is_file());
            lines.extend(keys.map(|key| format!("IdentityFile {}", expandable(&key))));
        }
        let config = self.write("ssh_config", &(lines.join("\n") + "\n"), 0o600)?;
        self.set("KEDGE_SSH_CONFIG", config);
        self.set("GIT_SSH_COMMAND", r#"ssh -F "$KEDGE_SSH_CONFIG""#);
        self.set("GIT_SSH_VARIANT", "ssh");
        Ok(())
    }

    fn settings_for(&self, server: &SshServer) -> Result<Vec<String>> {
        let SshServer { host, port, login, known_hosts } = server;
        let mut lines = vec![format!("Match originalhost {host} exec \"test %p = {port}\"")];
        if !login.username.is_empty() {
            lines.push(format!("User {}", login.username));
        }
        if let Some(file) = self.key_file(server)? {
            lines.push(format!("IdentityFile {}", expandable(&file)));
            // A shared connection would outlive the loan.
            lines.extend(["IdentitiesOnly yes", "AddKeysToAgent no", "ControlPath none"].map(String::from));
        }
        if let Some(text) = known_hosts {
            let file = self.write("known_hosts", &format!("{text}\n"), 0o600)?;
            lines.push(format!("UserKnownHostsFile {}", expandable(&file)));
            lines.extend(
                ["GlobalKnownHostsFile /dev/null", "StrictHostKeyChecking yes", "ControlPath none"]
                    .map(String::from),
            );
        }
        Ok(lines)
    }

    fn key_file(&self, SshServer { login, .. }: &SshServer) -> Result<Option<PathBuf>> {
        let Some(key) = &login.ssh_key else { return Ok(None) };
        let file = self.write("key", key.expose_secret(), 0o600)?;
        self.unlock(&file, login.password.expose_secret())?;
        Ok(Some(file))
    }

    /// Takes the passphrase off the copy. A program that answered ssh's prompts would answer any server's.
    fn unlock(&self, key: &Path, passphrase: &str) -> Result<()> {
        if passphrase.is_empty() {
            return Ok(());
        }
        let answerer = self.write("askpass", "#!/bin/sh\nprintf '%s\\n' \"$KEDGE_PASSPHRASE\"\n", 0o700)?;
        let mut keygen = Command::new("ssh-keygen");
        OWN_SECRETS.iter().for_each(|name| _ = keygen.env_remove(name));
        let output = keygen
            .args(["-q", "-p", "-N", "", "-f"])
            .arg(key)
            .env("SSH_ASKPASS", answerer)
            .envs([("SSH_ASKPASS_REQUIRE", "force"), ("KEDGE_PASSPHRASE", passphrase)])
            .stdin(Stdio::null())
            .output()
            .context(|| "cannot run `ssh-keygen` to unlock `ssh_key`")?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::new("cannot unlock `ssh_key`")
            .detail(String::from_utf8_lossy(&output.stderr).trim())
            .help("check that `password` is its passphrase, and that OpenSSH is 8.4 or later"))
    }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

/// For a setting in which ssh expands `%`.
fn expandable(path: &Path) -> String {
    quoted(path).replace('%', "%%")
}
