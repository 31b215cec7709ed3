//! The login that the user's netrc file has for a server, as the engines look it up.

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;

use netrc::Netrc;
use url::Url;

use super::login::Login;
use crate::model::{Context, Error, Result};

pub fn login_for(server: &Url) -> Result<Option<Login>> {
    let named = env::var_os("NETRC").filter(|path| !path.is_empty()).map(PathBuf::from);
    let Some(path) = named.or_else(|| Some(dirs::home_dir()?.join(".netrc"))) else { return Ok(None) };
    let content = match std::fs::read(&path) {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory
            ) =>
        {
            return Ok(None);
        }
        read => read.context(|| format!("cannot read `{}`", path.display()))?,
    };
    // The parser's own message could quote a password.
    let netrc: Netrc = String::from_utf8_lossy(&content).parse().map_err(|_| {
        Error::new(format!("`{}` is not a netrc file", path.display()))
            .help("write each entry as `machine HOST login NAME password SECRET`")
    })?;
    let entry = [server.authority(), "default"].iter().find_map(|name| netrc.hosts.get(*name));
    Ok(entry.map(|entry| Login {
        username: entry.login.clone(),
        password: entry.password.clone().into(),
        ..Login::default()
    }))
}
