//! What a command talks to: the home on this machine, or a server.
//!
//! A command makes the same calls either way, and the same function answers each. An answer holds nothing that its
//! caller may not see, so a command only has to print it.

mod call;
pub mod calls;
mod connection;
mod profiles;
pub mod protocol;
mod remote;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

pub use call::{Call, CallKind, Caller, Listener, Progress, Served};
pub use connection::Connection;
pub use profiles::{LOCAL, Profile, Profiles, chosen_server};
pub use remote::Remote;

use crate::calendar;
use crate::executor::Stop;
use crate::home::{Home, UrlImports, Warn};
use crate::manager::{Manager, Upload};
use crate::model::{Context, ErrorKind, Result, Reveal};

pub struct Client {
    place: Place,
    /// The most that an answer shows.
    pub reveal: Reveal,
}

enum Place {
    Home(Manager),
    Server(Arc<Remote>, Workspace),
}

/// A home for reading the user's own files. With a server it is temporary, and has no database.
pub struct Workspace {
    pub home: Home,
    _folder: Option<TempDir>,
}

impl Workspace {
    pub fn at_home(home: Home) -> Self {
        Self { home, _folder: None }
    }

    /// The server is asked only if a blueprint imports a stored one, a plugin or a URL.
    pub fn for_server(remote: Arc<Remote>, warn: Warn) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("kedge").tempdir();
        let folder = folder.context(|| "cannot make a temporary folder")?;
        let mut home = Home::read(folder.path().to_owned(), warn)?;
        let (own, warn) = (Arc::clone(&remote), Arc::clone(&home.warn));
        home.url_imports = UrlImports::Server(Arc::new(move |url| {
            let tell = |progress| {
                if let Progress::Warning(text) = progress {
                    warn(&text)
                }
            };
            own.call(&calls::blueprints::FETCH_IMPORT, &url.to_owned(), &Stop::default(), &tell)
                .map(|own| own.0)
        }));
        let own = Arc::clone(&remote);
        home.find_plugin = Some(Arc::new(move |import| {
            own.call(&calls::plugins::FOR_IMPORT, import, &Stop::default(), &|_| ())
        }));
        home.find_blueprint = Some(Arc::new(move |id| {
            let found =
                remote.call(&calls::blueprints::FOR_IMPORT, &id.to_owned(), &Stop::default(), &|_| ());
            found.map(|(archive, details)| (archive.0, details))
        }));
        Ok(Self { home, _folder: Some(folder) })
    }
}

impl Client {
    pub fn at_home(manager: Manager, reveal: Reveal) -> Self {
        Self { place: Place::Home(manager), reveal }
    }

    pub fn of_server(remote: Remote, warn: Warn) -> Result<Self> {
        let (reveal, remote) = (remote.reveal()?, Arc::new(remote));
        Ok(Self { place: Place::Server(Arc::clone(&remote), Workspace::for_server(remote, warn)?), reveal })
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Server(..))
    }

    /// What a signal requests.
    pub fn interrupted(&self) -> Stop {
        match &self.place {
            Place::Home(_) => Stop::default(),
            Place::Server(remote, _) => remote.interrupted.clone(),
        }
    }

    /// Where the user's own files are read.
    pub fn home(&self) -> &Home {
        match &self.place {
            Place::Home(manager) => manager.home(),
            Place::Server(_, workspace) => &workspace.home,
        }
    }

    pub fn call<Q: Serialize, A: DeserializeOwned>(&self, call: &Call<Q, A>, request: Q) -> Result<A> {
        self.follow(call, request, &Stop::default(), Arc::new(|_| ()))
    }

    /// As `call`, with None for what is not there.
    pub fn find<Q: Serialize, A: DeserializeOwned>(
        &self,
        call: &Call<Q, A>,
        request: Q,
    ) -> Result<Option<A>> {
        match self.call(call, request) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// As `call`, for one that takes a while.
    pub fn follow<Q: Serialize, A: DeserializeOwned>(
        &self,
        call: &Call<Q, A>,
        request: Q,
        stop: &Stop,
        listener: Listener,
    ) -> Result<A> {
        match &self.place {
            Place::Home(manager) => {
                let (manager, reveal, stop) = (manager.clone(), self.reveal, stop.clone());
                (call.answer)(&Caller { manager, reveal, stop, listener, is_served: false }, request)
            }
            Place::Server(remote, workspace) => {
                remote.call(call, &request, stop, &|progress| match progress {
                    Progress::Warning(text) => (workspace.home.warn)(&text),
                    other => listener(other),
                })
            }
        }
    }

    /// A server cannot read this machine's files, so they go along with the upload.
    pub fn with_files(&self, upload: Upload) -> Result<Upload> {
        if self.is_remote() { self.home().pack(upload) } else { Ok(upload) }
    }

    /// A time without a zone is in the user's own, and not in the server's.
    pub fn zone(&self, given: Option<String>) -> Result<Option<String>> {
        let own = self.is_remote().then(|| calendar::zone(None)).transpose()?;
        Ok(given.or(own.map(|zone| zone.iana_name().unwrap_or("UTC").to_owned())))
    }

    pub fn warn_of_edits(&self, deployment_id: &str) -> Result<()> {
        let settings = self.call(&calls::deployments::SETTINGS, deployment_id.to_owned())?;
        let uploaded = || self.call(&calls::deployments::HASH_OF_CODE, deployment_id.to_owned());
        settings.working_copy.warn_of_edits(self.home(), uploaded)
    }

    /// A server delivers its own.
    pub fn deliver_alerts(&self) {
        if let Place::Home(manager) = &self.place {
            manager.alerts().deliver();
        }
    }
}
