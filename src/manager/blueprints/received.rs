//! Blueprints that come over the network or inside another, and so may read none of this machine's files.

use std::io::Cursor;

use url::Url;

use super::Checked;
use super::files::{BlueprintFiles, is_on_the_web};
use crate::manager::{Blueprints, Upload};
use crate::model::{Context, Error, Reason, Result};
use crate::source::archive;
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

    /// Checks a blueprint whose location is a folder or an archive among the files of another.
    pub(in crate::manager) fn check_inside(&self, outer: &[u8], upload: &Upload) -> Result<Checked> {
        let folder = self.home.machine.fetcher.temp_dir()?;
        archive::unpack(Cursor::new(outer), folder.path())?;
        let top = folder.path().canonicalize().context(|| "cannot unpack the blueprint")?;
        let location = upload.location.trim();
        let path = top.join(location).canonicalize().ok().filter(|path| path.starts_with(&top)).ok_or_else(
            || {
                Error::new(format!("`{location}` is not in the folder of the blueprint that names it"))
                    .help("put it there, give a URL, or upload it and name it with `external_resource: true`")
            },
        )?;
        if path.is_file() {
            return self.check_received(
                upload,
                Some(&std::fs::read(&path).context(|| format!("cannot read {location}"))?),
            );
        }
        let files = BlueprintFiles::inside(&self.home, &top, &path, upload.main_file.as_deref());
        self.check_files(
            &files
                .map_err(|error| error.map_text(|text| text.replace(&*path.to_string_lossy(), location)))?,
            upload,
        )
    }

    pub(in crate::manager) fn check_received(
        &self,
        upload: &Upload,
        archive: Option<&[u8]>,
    ) -> Result<Checked> {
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
