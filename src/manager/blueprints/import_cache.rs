//! The last good copy of each import by URL. It is used only when a fetch fails, though not with "not found".
//! So a blueprint sees a changed file at once and still loads offline.

use std::fs;

use super::files::is_on_the_web;
use crate::home::{Home, UrlImports};
use crate::model::{BlobId, Error, ErrorKind, Result, without_password};

impl Home {
    pub(super) fn check_may_fetch(&self, url: &str) -> Result<()> {
        if !matches!(self.url_imports, UrlImports::Refused) {
            return Ok(());
        }
        Err(Error::new(format!("the server does not fetch {} for a scoped token", without_password(url)))
            .kind(ErrorKind::Denied)
            .help("upload with `kedge`, which fetches it on your own machine"))
    }

    pub(super) fn fetch_import(&self, url: &str) -> Result<Vec<u8>> {
        self.check_may_fetch(url)?;
        if let (UrlImports::Server(fetch), true) = (&self.url_imports, is_on_the_web(url)) {
            match fetch(url) {
                Err(error) if error.kind == ErrorKind::Denied => {}
                fetched => return fetched,
            }
        }
        let folder = self.machine.home.join("imports");
        let copy = folder.join(BlobId::of(url.as_bytes()).0);
        match self.machine.fetcher.read(url, &()) {
            Ok(content) => {
                // This load does not need the copy.
                let written =
                    fs::create_dir_all(&folder).and_then(|()| tempfile::NamedTempFile::new_in(&folder));
                written
                    .and_then(|file| fs::write(&file, &content).and_then(|()| Ok(file.persist(&copy)?)))
                    .ok();
                Ok(content)
            }
            Err(error) if error.kind == ErrorKind::NotFound => Err(error),
            Err(error) => {
                let content = fs::read(&copy).map_err(|_| error)?;
                (self.warn)(&format!(
                    "{} cannot be fetched, so its last copy is used",
                    without_password(url)
                ));
                Ok(content)
            }
        }
    }
}
