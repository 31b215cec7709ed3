//! Fetches a folder, archive, git repository or program from where the user says it is.
//!
//! Nothing here knows a blueprint or an engine, and every call blocks. What is fetched can neither
//! write nor link outside its own folder, and no password reaches an error or a note.

mod address;
pub mod archive;
pub mod aws;
mod checksum;
mod content;
mod discovery;
mod fetcher;
mod git;
mod http;
mod location;
mod login;
mod netrc;
mod one_file;
mod pins;
mod post;
mod replace;
mod route;
mod shared_login;
mod small_file;
mod stated_checksum;
mod tool;
mod transfer;
mod tree;

use secrecy::SecretString;

pub use checksum::Checksum;
pub use content::Content;
pub use fetcher::{Fetched, Fetcher};
pub use http::{causes, client_with, cryptography, retry_kind};
pub use location::{is_in_s3, is_relative_path, same_origin};
pub use login::Login;
pub use pins::PINS;
pub use post::post_json;
pub use replace::replace_file;
pub use shared_login::{Borrower, SharedLogin};
pub use small_file::{read_file_up_to, read_small_file};
pub use tree::{normalised, private_folder_in, sync};

use crate::model::{Error, Result};

/// Says what to fetch, and with which credentials. An empty text counts as a setting left out.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub location: String,
    pub username: Option<String>,
    pub password: Option<SecretString>,
    /// A bearer token, or for S3 the session token.
    pub token: Option<SecretString>,
    /// The text of a private key, whose passphrase is `password`.
    pub ssh_key: Option<SecretString>,
    /// These are lines as in OpenSSH's file of the same name.
    pub known_hosts: Option<String>,
    pub aws: aws::Identity,
    /// A branch, tag or commit; for git only.
    pub reference: Option<String>,
    /// This commit is fetched in place of any branch or tag that the location or `reference` names.
    pub commit: Option<String>,
    /// This is checked for archives and single files only.
    pub sha256: Option<String>,
}

/// The caller of a fetch, which is given notes on its progress and may ask it to stop.
pub trait Watch {
    fn note(&self, text: &str);
    fn stop_requested(&self) -> bool;
}

impl Watch for () {
    fn note(&self, _: &str) {}

    fn stop_requested(&self) -> bool {
        false
    }
}

fn check_stop(watch: &dyn Watch) -> Result<()> {
    if watch.stop_requested() { Err(Error::cancelled()) } else { Ok(()) }
}

/// A setting's text, unless it is blank.
fn given(setting: Option<&str>) -> Option<&str> {
    setting.map(str::trim).filter(|text| !text.is_empty())
}
