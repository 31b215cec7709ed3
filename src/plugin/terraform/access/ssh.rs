//! Sets up the `ssh` that git runs for child modules: a key for one server, and no host taken on trust.

use std::path::Path;
use std::process::{Command, Stdio};

use secrecy::ExposeSecret;

use super::{Lent, Variables, set, variable};
use crate::model::{Context, Error, Map, Result};
use crate::process::OWN_SECRETS;
use crate::source::Login;

pub fn lend(
    lent: &Lent,
    (host, port): (&str, u16),
    login: &Login,
    known_hosts: Option<&str>,
    environment: &Map,
) -> Result<Variables> {
    let mut lines = vec!["BatchMode yes".to_owned(), "StrictHostKeyChecking yes".to_owned()];
    lines.push(format!("Match originalhost {host} exec \"test %p = {port}\""));
    if !login.username.is_empty() {
        lines.push(format!("User {}", login.username));
    }
    if let Some(key) = &login.ssh_key {
        let file = lent.write("key", key.expose_secret(), 0o600)?;
        unlock(lent, &file, login.password.expose_secret())?;
        lines.extend([
            format!("IdentityFile {}", expandable(&file)),
            "IdentitiesOnly yes".into(),
            "AddKeysToAgent no".into(),
        ]);
        // A shared connection would outlive the loan.
        lines.push("ControlPath none".into());
    }
    let home = variable(environment, "HOME").map(|home| Path::new(&home).join(".ssh"));
    if let Some(text) = known_hosts {
        let file = lent.write("known_hosts", &format!("{text}\n"), 0o600)?;
        lines.extend([
            format!("UserKnownHostsFile {}", expandable(&file)),
            "GlobalKnownHostsFile /dev/null".into(),
        ]);
    } else if let Some(home) = &home {
        // The file that the source itself was checked against.
        lines.push(format!("UserKnownHostsFile {}", expandable(&home.join("known_hosts"))));
    }
    // The first value of a setting wins, so the user's own only fill the gaps.
    lines.push("Match all".into());
    lines.extend(home.map(|home| format!("Include {}", quoted(&home.join("config")))));
    lines.push("Include /etc/ssh/ssh_config\n".into());
    let config = lent.write("ssh_config", &lines.join("\n"), 0o600)?;
    Ok(vec![
        set("KEDGE_SSH_CONFIG", config),
        set("GIT_SSH_COMMAND", r#"ssh -F "$KEDGE_SSH_CONFIG""#),
        set("GIT_SSH_VARIANT", "ssh"),
    ])
}

/// Takes the passphrase off the copy. A program that answered ssh's prompts would answer any server's.
fn unlock(lent: &Lent, key: &Path, passphrase: &str) -> Result<()> {
    if passphrase.is_empty() {
        return Ok(());
    }
    let answerer = lent.write("askpass", "#!/bin/sh\nprintf '%s\\n' \"$KEDGE_PASSPHRASE\"\n", 0o700)?;
    let mut keygen = Command::new("ssh-keygen");
    OWN_SECRETS.iter().for_each(|name| _ = keygen.env_remove(name));
    let output = keygen
        .args(["-q", "-p", "-N", "", "-f"])
        .arg(key)
        .env("SSH_ASKPASS", answerer)
        .envs([("SSH_ASKPASS_REQUIRE", "force"), ("KEDGE_PASSPHRASE", passphrase)])
        .stdin(Stdio::null())
        .output()
        .context(|| "cannot run `ssh-keygen` to unlock `ssh_key` for child modules")?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::new("cannot unlock `ssh_key` for child modules")
        .detail(String::from_utf8_lossy(&output.stderr).trim())
        .help("check that `password` is its passphrase, and that OpenSSH is 8.4 or later"))
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

/// For a setting in which ssh expands `%`.
fn expandable(path: &Path) -> String {
    quoted(path).replace('%', "%%")
}
