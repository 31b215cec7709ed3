//! The options after a location's `?`. Those that nobody takes are left for the server, as they were written.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use secrecy::SecretString;

use crate::model::{Error, Result};

/// What `?archive=` may say, and how an archive's name may end.
pub const ARCHIVE_KINDS: [&str; 13] =
    ["zip", "tar", "tar.gz", "tgz", "gz", "tar.bz2", "tar.tbz2", "tbz2", "tbz", "bz2", "tar.xz", "txz", "xz"];

pub struct Query<'a>(Vec<&'a str>);

impl<'a> Query<'a> {
    pub fn new(text: &'a str) -> Self {
        Self(text.split('&').filter(|_| !text.is_empty()).collect())
    }

    /// Not form-decoded: the `+` in a tag such as `v1.0+build` is no space.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let value = self.0.extract_if(.., |pair| split(pair).0 == name).last().map(|pair| split(pair).1)?;
        Some(percent_decode_str(value).decode_utf8_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// Whether `?archive=` says that this is one. Its kind is still told by its content.
    pub fn take_archive(&mut self) -> Result<Option<bool>> {
        match self.take("archive").as_deref() {
            None => Ok(None),
            Some("false" | "0") => Ok(Some(false)),
            Some(kind) if ARCHIVE_KINDS.contains(&kind) => Ok(Some(true)),
            Some(kind) => {
                Err(Error::new(format!("`?archive={kind}` is not a kind of archive that kedge reads"))
                    .help("give `zip`, `tar.gz`, `tar.bz2`, `tar.xz` or `tar`"))
            }
        }
    }

    pub fn take_ssh_key(&mut self) -> Result<Option<SecretString>> {
        let Some(encoded) = self.take("sshkey") else { return Ok(None) };
        let key = BASE64_STANDARD.decode(encoded.replace(['\n', '\r'], "")).ok();
        let key = key.and_then(|key| String::from_utf8(key).ok()).ok_or_else(|| {
            Error::new("`?sshkey=` is not a private key in base64").help("give the key's text as `ssh_key`")
        })?;
        Ok(Some(key.into()))
    }

    pub fn rest(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.join("&"))
    }

    /// `holder` is the kind of location, with its article.
    pub fn refuse_rest(&self, holder: &str, help: &str) -> Result<()> {
        match self.0.iter().find(|pair| !pair.is_empty()) {
            Some(pair) => Err(Error::new(format!("{holder} has no option `{}`", split(pair).0)).help(help)),
            None => Ok(()),
        }
    }
}

fn split(pair: &str) -> (&str, &str) {
    pair.split_once('=').unwrap_or((pair, ""))
}
