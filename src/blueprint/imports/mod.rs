//! Follows a blueprint's imports, and joins all its files into one document.
//!
//! Each file is read once, however many files import it, so cycles and diamonds are harmless.

mod location;
mod sections;

use std::collections::HashSet;

pub use location::{is_bundled, is_url, normalise};

use super::problems::{Problems, shown, unsupported};
use super::reader::Reader;
use super::version::Version;
use super::yaml::YamlFiles;
use crate::model::{Error, ErrorKind, Result, Value};
use location::Location;
use sections::Sections;

const MOST_FILES: usize = 1000;

/// The only I/O. Paths are relative to the main file's folder, `/`-separated and normalised. They may
/// start with `../` or `/`; whether that is allowed is the resolver's business.
pub trait Resolver {
    /// `None` if there is no such file.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>>;
    fn exists(&self, path: &str) -> bool;
    fn fetch(&self, url: &str) -> Result<Vec<u8>>;
    /// For `blueprint:ID`: the name of that stored blueprint's main file. Its files are then read, and
    /// tested with `exists`, as `blueprint:ID/relative/path`.
    fn stored_blueprint(&self, id: &str) -> Result<String>;
}

/// The blueprint's version and its joined sections. If a file cannot be read this fails with all of
/// `problems`, because every use of what that file defines would be reported too.
pub fn gather(main_file: &str, resolver: &dyn Resolver, problems: &Problems) -> Result<(Version, Value)> {
    let main = Location::File(normalise(main_file));
    let bytes = main.read(resolver)?.ok_or_else(|| {
        Error::new(format!("the blueprint has no file named `{main_file}`")).kind(ErrorKind::NotFound)
    })?;
    let mut files = YamlFiles::default();
    let document = files.read(&main.name(), &bytes)?;
    let version = problems.keep(main_version(&document, main_file)).unwrap_or(Version::NEWEST);

    let mut walk = Walk {
        reader: Reader { version, problems },
        resolver,
        files,
        sections: Sections::default(),
        seen: HashSet::from([main.clone()]),
        waiting: Vec::new(),
        complete: true,
    };
    walk.add_file(&main, document);
    while let Some((importer, import)) = walk.waiting.pop().filter(|_| !walk.files.is_past_limit()) {
        let followed = walk.follow(&importer, &import);
        walk.complete &= problems.keep(followed).is_some();
    }
    if !walk.complete {
        problems.finish()?;
    }
    Ok((version, walk.sections.finish()))
}

fn main_version(document: &Value, name: &str) -> Result<Version> {
    let Some(version) = document.get(Version::KEY) else {
        let first_key = document.as_map().and_then(|map| map.iter().next()?.0.span.as_ref());
        return Err(Error::new(format!("`{name}` has no `{}`", Version::KEY))
            .at(first_key.or(document.span.as_ref()), "expected before this")
            .help(format!("start the file with `{}: {}`", Version::KEY, Version::NEWEST)));
    };
    Version::read(version)
}

struct Walk<'a> {
    reader: Reader<'a>,
    resolver: &'a dyn Resolver,
    files: YamlFiles,
    sections: Sections,
    seen: HashSet<Location>,
    /// Imports still to follow, the next one last, each with the file that lists it.
    waiting: Vec<(Location, Value)>,
    complete: bool,
}

impl Walk<'_> {
    fn add_file(&mut self, location: &Location, document: Value) {
        let file = self.reader.record(&document, format!("`{}`", location.name()), &sections::keys());
        sections::check(&file);
        if let Some(written) = file.get(Version::KEY)
            && let Some(version) = self.reader.problems.keep(Version::read(written))
        {
            self.reader.needs(version, &file.what, written.span.as_ref());
        }
        let imports = file.list("imports");
        let mut listed = HashSet::new();
        for import in imports.iter().filter(|import| import.as_str().is_some_and(|text| !listed.insert(text)))
        {
            file.problem(
                Error::new(format!("{} is imported twice", shown(import)))
                    .at(import.span.as_ref(), "remove this line"),
            );
        }
        self.waiting.extend(imports.iter().rev().map(|import| (location.clone(), import.clone())));
        self.sections.add(document, self.reader);
    }

    fn follow(&mut self, importer: &Location, import: &Value) -> Result<()> {
        let span = import.span.as_ref();
        let Some(text) = import.as_str() else {
            return Err(match import.as_map().and_then(|map| map.names().next()) {
                Some("plugin") => Error::new("an import must be text")
                    .at(span, "this is a map")
                    .help("write `plugin:NAME` with no space after the colon"),
                Some(name) => unsupported(format!("properties on the import `{name}`"), span),
                None => Error::new("an import must be text").at(span, format!("this is {}", import.kind())),
            });
        };
        let here = |error: Error| error.at(span, "imported here");
        let location = importer.locate(text.trim(), self.resolver).map_err(here)?;
        if self.seen.contains(&location) {
            return Ok(());
        }
        if self.seen.len() >= MOST_FILES {
            self.waiting.clear();
            return Err(here(Error::new(format!("the blueprint imports more than {MOST_FILES} files"))));
        }
        let bytes = location.read(self.resolver).map_err(here)?.ok_or_else(|| {
            here(Error::new(format!("the imported file `{}` does not exist", location.name())))
                .help("a path is looked up beside the file that imports it, then beside the main file")
        })?;
        self.seen.insert(location.clone());
        let document = self.files.read(&location.name(), &bytes)?;
        self.add_file(&location, document);
        Ok(())
    }
}
