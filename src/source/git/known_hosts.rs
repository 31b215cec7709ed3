//! Judges an SSH server's key by a text in the format of OpenSSH's `known_hosts`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use glob::Pattern;
use ring::hmac;

use crate::model::{Error, Result};
use crate::source::address::{Address, SSH_PORT};

#[derive(Clone, Debug, Default)]
pub struct KnownHosts {
    text: String,
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    hosts: String,
    kind: String,
    key: Vec<u8>,
    is_revoked: bool,
}

impl KnownHosts {
    pub fn parse(text: &str) -> Result<Self> {
        let lines = text.lines().map(str::trim).enumerate();
        let entries =
            lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(|(index, line)| {
                Entry::parse(line).ok_or_else(|| {
                    Error::new(format!("line {} of `known_hosts` is not `HOST TYPE KEY`", index + 1)).help(
                        "give lines as `ssh-keyscan HOST` prints them; `@cert-authority` is not supported",
                    )
                })
            });
        Ok(Self { text: text.to_owned(), entries: entries.collect::<Result<_>>()? })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether this text decides about the server, in place of the user's own file.
    pub fn lists(&self, address: &Address) -> bool {
        self.entries_of(address).next().is_some()
    }

    /// `kind` is the key's type, such as `ssh-ed25519`.
    pub fn check(&self, address: &Address, kind: &str, key: &[u8]) -> Result<()> {
        let entries: Vec<&Entry> = self.entries_of(address).collect();
        let complaint =
            match entries.iter().filter(|entry| entry.key == key).map(|entry| entry.is_revoked).max() {
                Some(false) => return Ok(()),
                Some(true) => "is revoked in `known_hosts`",
                None if entries.iter().any(|entry| entry.kind == kind) => {
                    "differs from the one in `known_hosts`"
                }
                None => "is of a type that `known_hosts` does not list for it",
            };
        Err(Error::new(format!("the server's {kind} host key {complaint}")).help(
            "give `known_hosts` every line that `ssh-keyscan` prints, once the server's owner has confirmed them",
        ))
    }

    fn entries_of(&self, address: &Address) -> impl Iterator<Item = &Entry> {
        let name = address.ssh_server().map(|(host, port)| match port {
            SSH_PORT => host,
            _ => format!("[{host}]:{port}"),
        });
        self.entries.iter().filter(move |entry| name.as_ref().is_some_and(|name| entry.is_for(name)))
    }
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let is_revoked = words.next_if_eq(&"@revoked").is_some();
        let hosts = words.next().filter(|hosts| !hosts.starts_with('@'))?.to_owned();
        Some(Self {
            hosts,
            kind: words.next()?.into(),
            key: STANDARD.decode(words.next()?).ok()?,
            is_revoked,
        })
    }

    fn is_for(&self, name: &str) -> bool {
        if let Some((salt, hash)) = self.hosts.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
            let (Ok(salt), Ok(hash)) = (STANDARD.decode(salt), STANDARD.decode(hash)) else { return false };
            let salt = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
            return hmac::verify(&salt, name.as_bytes(), &hash).is_ok();
        }
        // Brackets surround a host that has a port, and are no set of characters.
        let fits = |pattern: &str| {
            Pattern::new(&pattern.to_lowercase().replace('[', "[[]"))
                .is_ok_and(|pattern| pattern.matches(name))
        };
        let patterns = || self.hosts.split(',');
        patterns().any(fits) && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_ports_and_revocations_are_read_as_ssh_reads_them() {
        let text = "*.a.test,!bad.a.test,[b.test]:2222 t AQ==\n@revoked old.a.test t AQ==";
        let known = KnownHosts::parse(text).unwrap();
        let trusts = |url| known.check(&Address::parse(url).unwrap().0, "t", &[1]).is_ok();
        assert!(trusts("git@X.a.test:r") && trusts("ssh://b.test:2222/r"));
        assert!(!trusts("git@bad.a.test:r") && !trusts("git@old.a.test:r") && !trusts("ssh://b.test/r"));
    }
}
