//! Which provider processes may serve a later connection of the same engine command, and where they wait for one.
//!
//! The engine connects anew to validate, to plan and to apply. A process that has only validated holds no settings, and
//! may serve anyone. A destroy plans twice before it applies, so there a process that has only planned may serve the
//! very same settings again. A process that has changed anything never serves twice.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::model::BlobId;

const UNCONFIGURED: &str = "unconfigured";
/// The engine makes this call, with the provider's settings, just before it configures the provider.
const CHECKS_SETTINGS: [&str; 2] = ["PrepareProviderConfig", "ValidateProviderConfig"];
const NEEDS_NO_SETTINGS: [&str; 7] = [
    "ValidateResourceTypeConfig",
    "ValidateResourceConfig",
    "ValidateDataSourceConfig",
    "ValidateDataResourceConfig",
    "ValidateEphemeralResourceConfig",
    "GetFunctions",
    "CallFunction",
];
const CHANGES_NOTHING: [&str; 7] = [
    "Configure",
    "ConfigureProvider",
    "UpgradeResourceState",
    "UpgradeResourceIdentity",
    "ReadResource",
    "ReadDataSource",
    "PlanResourceChange",
];

/// The most that a process has been asked to do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    #[default]
    Validated,
    Planned,
    Other,
}

/// What one connection has done with its process.
#[derive(Default)]
pub struct Use {
    work: Work,
    /// A hash of the provider's settings, if a process with them may serve again.
    settings: Option<BlobId>,
}

/// A folder with a link to each waiting process's sockets.
pub struct Waiting(pub PathBuf);

pub fn checks_settings(method: &str) -> bool {
    CHECKS_SETTINGS.contains(&name_of(method))
}

fn name_of(method: &str) -> &str {
    method.rsplit('/').next().unwrap_or(method)
}

impl Use {
    pub fn note_call(&mut self, method: &str) {
        self.work = self.work.max(match name_of(method) {
            name if CHECKS_SETTINGS.contains(&name) || NEEDS_NO_SETTINGS.contains(&name) => Work::Validated,
            name if CHANGES_NOTHING.contains(&name) => Work::Planned,
            _ => Work::Other,
        });
    }

    pub fn note_settings(&mut self, request: &[u8]) {
        let settings = BlobId::of(request);
        if *self.settings.get_or_insert_with(|| settings.clone()) != settings {
            self.work = Work::Other;
        }
    }
}

impl Waiting {
    /// Returns the socket folder of a process that may serve this connection, and that no other relay will take.
    pub fn take(&self, own: &mut Use) -> Option<PathBuf> {
        let take_of = |kind: &str| {
            fs::read_dir(self.0.join(kind)).ok()?.flatten().find_map(|link| {
                let sockets = fs::read_link(link.path()).ok()?;
                fs::remove_file(link.path()).ok().map(|()| sockets)
            })
        };
        let configured = own.settings.as_ref().and_then(|settings| take_of(&settings.0));
        if configured.is_some() {
            own.work = own.work.max(Work::Planned);
        }
        configured.or_else(|| take_of(UNCONFIGURED))
    }

    /// An error means that the process is to end.
    pub fn add(&self, sockets: &Path, own: &Use) -> io::Result<()> {
        let folder = self.0.join(match (own.work, &own.settings) {
            (Work::Validated, _) => UNCONFIGURED,
            (Work::Planned, Some(settings)) => &settings.0,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        });
        fs::create_dir_all(&folder)?;
        symlink(sockets, folder.join(sockets.file_name().unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_configured_process_serves_only_the_same_settings_and_only_until_it_has_changed_something() {
        let used = |settings: Option<&str>, calls: &str| {
            let mut own = Use::default();
            settings.iter().for_each(|settings| own.note_settings(settings.as_bytes()));
            calls.split_whitespace().for_each(|call| own.note_call(&format!("/tfplugin5.Provider/{call}")));
            own
        };
        for (settings, calls, next, is_taken) in [
            (None, "PrepareProviderConfig ValidateResourceTypeConfig", None, true),
            (Some("a"), "PrepareProviderConfig", Some("b"), true),
            (None, "Configure", None, false),
            (Some("a"), "Configure ReadResource PlanResourceChange", Some("a"), true),
            (Some("a"), "Configure", Some("b"), false),
            (Some("a"), "Configure", None, false),
            (Some("a"), "Configure ApplyResourceChange ReadResource", Some("a"), false),
            (Some("a"), "Configure OpenEphemeralResource", Some("a"), false),
            (None, "Stop", None, false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let waiting = Waiting(folder.path().to_owned());
            waiting.add(Path::new("/sockets/one"), &used(settings, calls)).ok();
            let mut next = used(next, "");
            assert_eq!(waiting.take(&mut next).is_some(), is_taken, "{calls}");
            assert_eq!(next.work == Work::Planned, is_taken && calls.contains("Configure"));
            assert!(waiting.take(&mut next).is_none());
        }
    }
}
