//! Which server commands go to: the one in the environment, or else that of the current profile.
//!
//! Profiles are kept beside the user's other settings, and not in a home.

use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::PathBuf;
use std::{env, fs, io};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::connection::{Connection, is_loopback, read_url};
use crate::home::Home;
use crate::model::{Context, Error, Result};

/// The name that stands for the home on this machine.
pub const LOCAL: &str = "local";
const USUAL_PORT: u16 = 8680;

/// A server, and the token for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    pub url: String,
    pub token: String,
    pub ca_cert: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Profiles {
    /// None stands for the home.
    pub current: Option<String>,
    pub profiles: IndexMap<String, Profile>,
}

impl Profile {
    /// `address` is a URL, or a host with or without a port. Only loopback gets plain HTTP unasked.
    pub fn url_of(address: &str, port: Option<u16>, wants_tls: bool) -> Result<String> {
        let has_scheme = address.contains("://");
        let written = if has_scheme { address.to_owned() } else { format!("https://{address}") };
        let mut url = read_url("the address", &written)?;
        if wants_tls && url.scheme() == "http" {
            return Err(Error::new("an `http://` address cannot be used with TLS").help("write `https://`"));
        }
        let has_port = url.port().is_some() || written.trim_end_matches('/').ends_with(":443");
        let port = port.or(url.port_or_known_default().filter(|_| has_scheme || has_port));
        if !has_scheme && !wants_tls && is_loopback(&url) {
            url.set_scheme("http").ok();
        }
        url.set_port(port.or(Some(USUAL_PORT))).ok();
        Ok(url.as_str().trim_end_matches('/').to_owned())
    }

    pub fn connect(&self) -> Result<Connection> {
        Connection::new("the server's address", &self.url, &self.token, self.ca_cert.as_deref())
    }
}

impl Profiles {
    pub fn read() -> Result<Self> {
        let Some(file) = file() else { return Ok(Self::default()) };
        let reading = || format!("cannot read the profiles in {}", file.display());
        match fs::read(&file) {
            Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(Self::default())
            }
            // The reader's own message may quote a token.
            content => serde_json::from_slice(&content.context(reading)?).map_err(|cause| {
                Error::new(format!("{}: line {} is not as kedge wrote it", reading(), cause.line()))
                    .help("delete the file, and add the servers again: kedge profiles use URL")
            }),
        }
    }

    /// The file is replaced whole, and only its owner can read it.
    pub fn save(&self) -> Result<()> {
        let file = file().ok_or_else(|| {
            Error::new("this user has no folder for settings")
                .help("set KEDGE_SERVER and KEDGE_TOKEN instead")
        })?;
        let write = || {
            let folder = file.parent().unwrap_or(&file);
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            let mut new = tempfile::NamedTempFile::new_in(folder)?;
            new.as_file().set_permissions(fs::Permissions::from_mode(0o600))?;
            writeln!(new, "{}", serde_json::to_string_pretty(self)?)?;
            new.as_file().sync_all()?;
            new.persist(&file).map(drop).map_err(io::Error::from)
        };
        write().context(|| format!("cannot write {}", file.display()))
    }

    pub fn get(&self, name: &str) -> Result<&Profile> {
        let known = || Error::not_found("profile", name, &self.profiles.keys().collect::<Vec<_>>());
        self.profiles.get(name).ok_or_else(known)
    }
}

/// Returns the server that commands go to, and the name of what has chosen it. None stands for the home.
pub fn chosen_server() -> Result<Option<(String, Profile)>> {
    let (token, ca_cert) = (variable("KEDGE_TOKEN"), variable("KEDGE_CA_CERT").map(PathBuf::from));
    match variable("KEDGE_SERVER") {
        Some(url) if url == LOCAL => return Ok(None),
        Some(address) => {
            let url = Profile::url_of(&address, None, ca_cert.is_some() && !address.contains("://"));
            let url = url.map_err(|error| error.within("KEDGE_SERVER"))?;
            let token = token.ok_or_else(|| {
                Error::new("KEDGE_SERVER is set, and KEDGE_TOKEN is not")
                    .help("an admin can make a token: kedge tokens create NAME --role operator")
            })?;
            return Ok(Some(("KEDGE_SERVER".to_owned(), Profile { url, token, ca_cert })));
        }
        None => {}
    }
    let profiles = Profiles::read()?;
    let Some(name) = profiles.current.clone() else {
        return check_home_is_meant(token.is_some()).map(|()| None);
    };
    let stored = profiles.get(&name)?.clone();
    Ok(Some((
        name,
        Profile { token: token.unwrap_or(stored.token), ca_cert: ca_cert.or(stored.ca_cert), ..stored },
    )))
}

/// A job that has lost its KEDGE_SERVER must not take an empty home for the team's.
fn check_home_is_meant(has_token: bool) -> Result<()> {
    if has_token && !Home::has_database()? {
        return Err(Error::new("KEDGE_TOKEN is set, and KEDGE_SERVER is not")
            .help("set it to the server's URL, or to `local` for a home on this machine"));
    }
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("kedge").join("profiles.json"))
}

#[cfg(test)]
mod tests {
    use super::Profile;

    #[test]
    fn a_bare_host_gets_tls_unless_it_is_loopback() {
        for (address, port, wants_tls, url) in [
            ("kedge.example.com", None, false, "https://kedge.example.com:8680"),
            ("kedge.example.com:443", None, false, "https://kedge.example.com"),
            ("kedge.example.com", Some(443), true, "https://kedge.example.com"),
            ("127.0.0.1:9000", None, false, "http://127.0.0.1:9000"),
            ("localhost", None, true, "https://localhost:8680"),
            ("https://example.com/kedge/", None, false, "https://example.com/kedge"),
            ("http://example.com", None, false, "http://example.com"),
        ] {
            assert_eq!(Profile::url_of(address, port, wants_tls).unwrap(), url);
        }
        for wrong in ["ftp://host", "https://user:secret@host", "two words"] {
            assert!(!Profile::url_of(wrong, None, false).unwrap_err().to_string().contains("secret"));
        }
    }
}
