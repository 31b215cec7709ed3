//! The schemas of a provider package, which it is asked for once on a machine.
//!
//! A schema can depend on the environment: an argument is optional if a variable gives its default, and a switch
//! may turn on the next major version's types. So a package has an entry for each kind of environment.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Request;
use hyper::header::{CONTENT_TYPE, TE};
use serde::{Deserialize, Serialize};

use super::calls::{GRPC, OK, STATUS, UNIMPLEMENTED, whole};
use super::filter;
use super::provider::Provider;
use crate::model::BlobId;

const FACTS: &str = "facts.json";
const MOST_ENTRIES: usize = 16;
/// The engine waits a minute for a relay, and the provider may have to start the plain way after this.
const TURN_WAIT: Duration = Duration::from_secs(30);
const TURN_POLL: Duration = Duration::from_millis(10);
/// These begin the names of variables that differ between runs or nodes, and that no provider reads.
const UNREAD: [&str; 13] = [
    "TF_VAR_",
    "TF_HTTP_",
    "TF_CLI_ARGS",
    "TF_WORKSPACE",
    "GOGC",
    "GOMAXPROCS",
    "PLUGIN_CLIENT_CERT",
    "SHLVL",
    "OLDPWD",
    "PWD",
    "KEDGE_",
    "TF_DISABLE_PLUGIN_TLS",
    "MIMALLOC_",
];
/// Any other value but a URL, such as a token, counts only by being there.
const SWITCHES: [&str; 12] = ["", "0", "1", "t", "f", "true", "false", "yes", "no", "on", "off", "enabled"];
const PROTOCOLS: &str = "PLUGIN_PROTOCOL_VERSIONS";

/// The answers that are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Schemas,
    Identities,
}

/// One entry of the cache.
#[derive(Serialize, Deserialize)]
pub struct Cache {
    #[serde(skip)]
    folder: PathBuf,
    pub protocol: u32,
    pub has_identities: bool,
    /// Whether the provider says that an engine may use a cached schema, and need not ask it first.
    may_be_cached: bool,
}

impl Part {
    pub fn asked_by(method: &str, protocol: u32) -> Option<Self> {
        [Self::Schemas, Self::Identities].into_iter().find(|part| part.method(protocol) == method)
    }

    fn method(self, protocol: u32) -> String {
        let name = match self {
            Self::Schemas if protocol == 5 => "GetSchema",
            Self::Schemas => "GetProviderSchema",
            Self::Identities => "GetResourceIdentitySchemas",
        };
        format!("/tfplugin{protocol}.Provider/{name}")
    }

    fn file(self) -> &'static str {
        if self == Self::Schemas { "schemas" } else { "identities" }
    }
}

impl Cache {
    /// Asks `provider` if `package` has no entry yet. An error says why the provider cannot be relayed.
    pub async fn of(package: &Path, provider: &Provider) -> io::Result<Self> {
        let folder = package.join(environment_key(env::vars_os()).0);
        let cache = match Self::stored(&folder) {
            Some(cache) => cache,
            None => {
                // Those who come meanwhile wait for this one, rather than have the schemas built again.
                let turn = fs::create_dir_all(package).and_then(|()| File::open(package))?;
                let has_turn = async {
                    while matches!(turn.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                        tokio::time::sleep(TURN_POLL).await;
                    }
                };
                tokio::time::timeout(TURN_WAIT, has_turn).await?;
                match Self::stored(&folder) {
                    Some(cache) => cache,
                    None => drop_oldest(package, MOST_ENTRIES).and(Self::fill(folder, provider).await)?,
                }
            }
        };
        cache
            .may_be_cached
            .then_some(cache)
            .ok_or_else(|| io::Error::other("it is too old, or does not allow a cached schema"))
    }

    /// Whether the provider has been relayed in some environment.
    pub fn has_relayed(package: &Path) -> bool {
        let mut entries = fs::read_dir(package).into_iter().flatten().flatten();
        entries.any(|entry| Self::stored(&entry.path()).is_some_and(|cache| cache.may_be_cached))
    }

    /// Returns the message, unless its file has been cut short.
    pub fn read(&self, part: Part) -> Option<Vec<u8>> {
        let message = fs::read(self.folder.join(part.file())).ok().and_then(filter::unframed);
        if message.is_none() {
            fs::remove_file(self.folder.join(FACTS)).ok();
        }
        message
    }

    fn stored(folder: &Path) -> Option<Self> {
        let facts: Self = serde_json::from_slice(&fs::read(folder.join(FACTS)).ok()?).ok()?;
        Some(Self { folder: folder.to_owned(), ..facts })
    }

    async fn fill(folder: PathBuf, provider: &Provider) -> io::Result<Self> {
        let mut cache = Self { folder, protocol: 0, has_identities: false, may_be_cached: false };
        fs::create_dir_all(&cache.folder)?;
        match provider.connection().await {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            connection => {
                cache.protocol = connection?.protocol;
                let schemas = cache.ask(Part::Schemas, provider).await?;
                cache.may_be_cached = schemas.is_some_and(|schemas| filter::may_be_cached(&schemas));
                if cache.may_be_cached {
                    match cache.ask(Part::Identities, provider).await {
                        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                            cache.may_be_cached = false
                        }
                        identities => cache.has_identities = identities?.is_some(),
                    }
                }
            }
        }
        // This comes last, and makes the entry count.
        fs::write(cache.folder.join(FACTS), serde_json::to_vec(&cache)?).map(|()| cache)
    }

    /// Stores the answer and returns its message, or None if the provider does not have the call or has
    /// something to say about its schemas. The error is `Unsupported` if it has something to say about its identities.
    async fn ask(&self, part: Part, provider: &Provider) -> io::Result<Option<Vec<u8>>> {
        let request = Request::post(format!("http://provider{}", part.method(self.protocol)));
        let empty = whole(filter::framed(&[]).unwrap_or_default());
        let request = request
            .header(CONTENT_TYPE, GRPC)
            .header(TE, "trailers")
            .body(empty)
            .map_err(io::Error::other)?;
        let (head, body) = provider.call(request).await?.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?;
        let status = body.trailers().unwrap_or(&head.headers).get(STATUS).cloned();
        let frame = Vec::from(body.to_bytes());
        match (status, filter::unframed(frame.clone())) {
            (Some(status), _) if status == UNIMPLEMENTED => Ok(None),
            (Some(status), Some(message)) if status == OK && filter::is_plain_answer(&message, part) => {
                fs::write(self.folder.join(part.file()), frame).map(|()| Some(message))
            }
            (Some(status), Some(_)) if status == OK && part == Part::Schemas => Ok(None),
            (Some(status), Some(_)) if status == OK => Err(io::ErrorKind::Unsupported.into()),
            _ => Err(io::Error::other("it has not given its schemas")),
        }
    }
}

fn environment_key(variables: impl Iterator<Item = (OsString, OsString)>) -> BlobId {
    let described = variables.filter_map(|(name, value)| {
        let (name, value) = (name.to_string_lossy().into_owned(), value.to_string_lossy().to_lowercase());
        let value = match value.as_str() {
            _ if name == "_" || UNREAD.iter().any(|start| name.starts_with(start)) => return None,
            // The engine lists them in any order.
            _ if name == PROTOCOLS => value.split(',').collect::<BTreeSet<_>>().into_iter().collect(),
            switch if SWITCHES.contains(&switch) => value,
            // A provider may make its schema of what a server describes.
            url if url.contains("://") => value,
            _ => "*".to_owned(),
        };
        Some(format!("{name}={value}\n"))
    });
    BlobId::of(described.collect::<BTreeSet<_>>().into_iter().collect::<String>().as_bytes())
}

/// Makes room for one more entry.
pub fn drop_oldest(folder: &Path, most_entries: usize) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().collect();
    entries
        .sort_by_cached_key(|entry| std::cmp::Reverse(entry.metadata().and_then(|own| own.modified()).ok()));
    entries.iter().skip(most_entries - 1).try_for_each(|entry| fs::remove_dir_all(entry.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_depends_on_which_variables_are_set_and_on_switches_but_not_on_tokens() {
        let key = |text: &str| {
            environment_key(
                text.split(' ')
                    .filter_map(|pair| pair.split_once('='))
                    .map(|(name, value)| (name.into(), value.into())),
            )
        };
        let usual = key("TOKEN=abc BETA=false PLUGIN_PROTOCOL_VERSIONS=5,6");
        assert!(usual == key("PLUGIN_PROTOCOL_VERSIONS=6,5 BETA=FALSE TOKEN=xyz TF_VAR_a=1 GOMAXPROCS=1"));
        assert!(key("API=https://a.example") != key("API=https://b.example"));
        for other in ["TOKEN=abc BETA=true", "TOKEN= BETA=false", "BETA=false"] {
            assert!(usual != key(&format!("{other} PLUGIN_PROTOCOL_VERSIONS=5,6")), "{other}");
        }
    }
}
