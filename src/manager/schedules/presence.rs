//! Announces that a server is running, and warns that schedules do not run when none is.

use crate::manager::Schedules;
use crate::model::{Context, Result};
use crate::process::Presence;

impl Schedules<'_> {
    pub fn announce_server(&self) -> Result<Presence> {
        self.store.forgive_silences()?;
        Presence::announce(&self.home.machine.home).context(|| "cannot take the server's lock")
    }

    pub(in crate::manager) fn warn_unless_served(&self) {
        if !Presence::is_in(&self.home.machine.home) {
            (self.home.warn)(
                "no server is running, and schedules run only while one is. Start it: kedge serve",
            );
        }
    }
}
