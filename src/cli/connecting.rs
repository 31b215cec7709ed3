//! Opens what a command works on: the home, or the server that the environment or a profile names.

use std::sync::Arc;

use super::output::{Output, eprint_line, warning};
use crate::client::{Client, LOCAL, Profile, Remote, Workspace, chosen_server};
use crate::home::{Home, Warn};
use crate::manager::Manager;
use crate::model::{Error, Result, Reveal};

pub fn client(output: &Output) -> Result<Client> {
    match chosen_server()? {
        Some((_, profile)) => Client::of_server(remote(&profile, output.reveal)?, warn()),
        None => Ok(Client::at_home(open(local_home()?)?, output.reveal)),
    }
}

/// For a command that only reads the user's own files.
pub fn workspace() -> Result<Workspace> {
    match chosen_server()? {
        Some((_, profile)) => Workspace::for_server(Arc::new(remote(&profile, Reveal::No)?), warn()),
        None => local_home().map(Workspace::at_home),
    }
}

/// For a command that works only at the home.
pub fn manager(command: &str) -> Result<Manager> {
    open(home(command)?)
}

pub fn home(command: &str) -> Result<Home> {
    check_is_at_home(command).and_then(|()| local_home())
}

pub fn check_is_at_home(command: &str) -> Result<()> {
    let Some((_, Profile { url, .. })) = chosen_server()? else { return Ok(()) };
    Err(Error::new(format!(
        "`kedge {command}` works only at the home, and commands now go to the server {url}"
    ))
    .help("run it on the server's machine")
    .help(format!(
        "for this machine's own home, set KEDGE_SERVER={LOCAL}, or run: kedge profiles use {LOCAL}"
    )))
}

pub fn local_home() -> Result<Home> {
    Home::locate(warn())
}

pub fn remote(profile: &Profile, reveal: Reveal) -> Result<Remote> {
    let connection = profile.connect()?;
    if connection.is_exposed() {
        warn()("this is plain HTTP, so the token and all that it reads cross the network in clear");
    }
    Ok(Remote::new(connection, reveal == Reveal::Yes))
}

fn open(home: Home) -> Result<Manager> {
    let user =
        ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok().filter(|user| !user.is_empty()));
    Manager::open(home, user.unwrap_or_else(|| format!("uid-{}", rustix::process::getuid().as_raw())))
}

fn warn() -> Warn {
    Arc::new(|text| eprint_line(&warning(text)))
}
