//! Fetches one small file: the location itself, or a file inside a repository, archive or folder.

use std::path::{Path, PathBuf};

use super::content::Content;
use super::fetcher::{Fetched, Fetcher, missing, read_whole};
use super::location::Location;
use super::route::Route;
use super::small_file::{LARGEST_SMALL_FILE, read_small_file};
use super::{Spec, Watch, archive, given, tree};
use crate::model::{Error, Result};

const PATH_HELP: &str = "name the file in it with `path`";

impl Fetcher {
    /// The file's name and content. `path` continues from any `//` in the location.
    pub fn fetch_one(
        &self,
        spec: &Spec,
        path: Option<&str>,
        base: Option<&Path>,
        watch: &dyn Watch,
    ) -> Result<(String, Vec<u8>)> {
        let (location, route) = self.locate(spec, base)?;
        let parts: Vec<&str> = location.subdir.as_deref().into_iter().chain(given(path)).collect();
        let file = if parts.is_empty() {
            self.whole_location(spec, &location, &route, watch)
        } else {
            file_in(&self.fetch_partly(spec, base, watch)?, parts.join("/").trim_start_matches('/'))
        };
        file.map_err(|error| route.blame(error))
    }

    fn whole_location(
        &self,
        spec: &Spec,
        location: &Location,
        route: &Route,
        watch: &dyn Watch,
    ) -> Result<(String, Vec<u8>)> {
        if location.is_git || location.reference.is_some() {
            return Err(Error::new("it is a git repository, not a file").help(PATH_HELP));
        }
        let checksums = self.checksums(spec, location, watch)?;
        let mut file = self.open(route, LARGEST_SMALL_FILE, watch)?.required()?;
        match Content::of_file(&mut file)? {
            Content::Archive(_) => return Err(Error::new("it is an archive").help(PATH_HELP)),
            Content::WebPage => {
                return Err(Error::new("it is an HTML page, not the file itself")
                    .help("give the direct download URL")
                    .help(route.login_help()));
            }
            _ => {}
        }
        checksums.verify(&mut file)?;
        Ok((location.address.file_name(), read_whole(file)?))
    }
}

/// An archive's single top folder may be named in `path`, or left out.
fn file_in(fetched: &Fetched, path: &str) -> Result<(String, Vec<u8>)> {
    let inside = tree::normalised(Path::new(path)).ok_or_else(|| {
        Error::new(format!("`{path}` leads out of the source")).help("name a file inside it")
    })?;
    let top = archive::single_top_folder(fetched.root()).filter(|_| fetched.from_archive);
    let roots = [fetched.root()].into_iter().chain(top.as_deref());
    let readings: Vec<PathBuf> = roots.map(|root| root.join(&inside)).collect();
    let Some(file) = readings.iter().find(|file| file.is_file()) else {
        fetched.require(|withheld| inside.starts_with(withheld))?;
        if readings.iter().any(|folder| folder.is_dir()) {
            return Err(Error::new(format!("`{path}` is a folder")).help(PATH_HELP));
        }
        let nearest = readings.iter().rfind(|file| file.parent().is_some_and(Path::is_dir));
        return Err(missing(nearest.unwrap_or(&readings[0])).within(format!("`{path}`")));
    };
    let name = inside.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok((name, read_small_file(file, &format!("`{path}`"))?))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_is_found_alone_in_a_folder_or_in_an_archive() {
        let base = tempfile::tempdir().unwrap();
        let folder = base.path().join("all");
        fs::create_dir_all(folder.join("env")).unwrap();
        fs::write(folder.join("env/dev.tfvars"), "a = 1").unwrap();
        fs::write(base.path().join("all.zip"), archive::pack(&folder, &|_| true).unwrap()).unwrap();
        let fetcher = Fetcher::new(Default::default(), base.path().join("scratch"));
        let fetch = |location: &str, path| {
            let spec = Spec { location: location.into(), ..Spec::default() };
            fetcher.fetch_one(&spec, path, Some(base.path()), &())
        };
        for (location, path) in [
            ("all/env/dev.tfvars", None),
            ("all", Some("env/dev.tfvars")),
            ("all.zip//env/dev.tfvars", None),
            ("all.zip", Some("dev.tfvars")),
        ] {
            assert_eq!(fetch(location, path).unwrap(), ("dev.tfvars".into(), b"a = 1".into()), "{location}");
        }
        for (location, path, said) in [
            ("all.zip", None, "it is an archive"),
            ("all", Some("env"), "is a folder"),
            ("all", Some("../all.zip"), "leads out"),
            ("all", Some("env/prod.tfvars"), "no such file"),
        ] {
            let error = fetch(location, path).unwrap_err().to_string();
            assert!(error.contains(said), "{error}");
        }
    }
}
