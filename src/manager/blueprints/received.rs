//! Blueprints that come over the network, and so may read none of this machine's files.

use url::Url;

use super::Checked;
use super::files::{BlueprintFiles, is_on_the_web};
use crate::manager::{Blueprints, Upload};
use crate::model::{Context, Error, Reason, Result};
use crate::store::StoredBlueprint;

impl Blueprints<'_> {
    /// Without an `archive`, the upload's location must be the URL of one.
    pub fn upload_received(&self, upload: &Upload, archive: Option<&[u8]>) -> Result<StoredBlueprint> {
        self.store_blueprint(&self.check_received(upload, archive)?)
    }

    /// Makes the checks of `upload_received`, but stores nothing.
    pub fn validate_received(&self, upload: &Upload, archive: Option<&[u8]>) -> Result<()> {
        self.check_received(upload, archive).map(drop)
    }

    /// For a command that is packing a blueprint.
    pub fn fetch_import_for_upload(&self, url: &str) -> Result<Vec<u8>> {
        web_url(url).and_then(|_| self.home.fetch_import(url))
    }

    fn check_received(&self, upload: &Upload, archive: Option<&[u8]>) -> Result<Checked> {
        self.scopes().check_may_bring_code(super::UPLOADING)?;
        let open = |url: &Url| BlueprintFiles::received(&self.home, url, upload.main_file.as_deref());
        let files = match archive {
            None => {
                self.home.check_may_fetch(&upload.location)?;
                open(&web_url(&upload.location)?)
            }
            Some(archive) => {
                let folder = self.home.machine.fetcher.temp_dir()?;
                let file = folder.path().join("archive");
                std::fs::write(&file, archive).context(|| "cannot keep the upload")?;
                let url = Url::from_file_path(&file).map_err(|()| Error::new("cannot keep the upload"))?;
                // Where it was put for the moment means nothing to its sender.
                let renamed = |text: &str| {
                    text.replace(url.as_str(), &upload.location)
                        .replace(&*file.to_string_lossy(), &upload.location)
                };
                open(&url).map_err(|error| error.map_text(renamed))
            }
        };
        self.check_files(&files.map_err(|error| error.because(Reason::InvalidBlueprint))?, upload)
    }
}

fn web_url(location: &str) -> Result<Url> {
    Url::parse(location).ok().filter(|url| is_on_the_web(url.as_str())).ok_or_else(|| {
        Error::new("the archive's URL must start with `http://` or `https://`")
            .help("or send the archive itself")
    })
}
