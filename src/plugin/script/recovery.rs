//! Picks up after a script whose kedge has died. What it had written is stored already.

use super::Watch;
use super::folder::Folder;
use crate::model::{Error, ErrorKind, Host, Level, Purpose, Result};
use crate::process;

/// A resume waits for a script that is still alive. A mere look does not, unless it is to stop it.
pub fn settle(folder: &Folder, purpose: Purpose, host: &dyn Host) -> Result<()> {
    if let Some(launcher) = folder.launcher().survivor()? {
        if purpose == Purpose::Recover && host.stop_requested().is_none() {
            return Err(Error::new("its script is still running").kind(ErrorKind::Busy));
        }
        host.log(Level::Info, "Waiting for the script, which has outlived the kedge that started it");
        // Its output is not logged: the secrets that it has read are not known here.
        process::adopt(&launcher, &mut Watch { host, session: None });
    }
    folder.remove()?;
    if purpose != Purpose::Recover && host.stop_requested().is_some() {
        Err(Error::cancelled())
    } else {
        Ok(())
    }
}
