//! Follows a blueprint's imports, nearest first, and joins all its files into one document.
//!
//! Each file is read once for each namespace, however many files import it, so cycles and diamonds
//! are harmless.

mod entry;
mod location;
mod namespace;
mod sections;

use std::collections::{HashMap, HashSet, VecDeque};

pub use location::{TERRAFORM_PLUGIN, UTILITIES_PLUGIN, is_bundled, is_of_a_plugin, normalise, stored_path};
pub use namespace::DELIMITER;

use super::plugins::OWN_PLUGINS;
use super::problems::Problems;
use super::reader::Reader;
use super::version::Version;
use super::yaml::YamlFiles;
use crate::model::{Error, ErrorKind, Map, Package, PluginImport, PluginTypes, Result, Value};
use entry::Import;
use location::Location;
pub use location::STORED_PREFIX;
use sections::Sections;

const MOST_FILES: usize = 1000;
const DEEPEST_IMPORT: usize = 50;

/// Reads the files and URLs that a blueprint names, and is the only I/O in loading one. Paths are relative to the main
/// file's folder, `/`-separated and normalised. They may start with `../` or `/`; whether that is allowed is the
/// resolver's business.
pub trait Resolver {
    /// Returns `None` if there is no such file.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>>;
    fn exists(&self, path: &str) -> bool;
    fn fetch(&self, url: &str) -> Result<Vec<u8>>;
    /// For `blueprint:ID`: the name of that stored blueprint's main file. Its files are then read, and
    /// tested with `exists`, as `blueprint:ID/relative/path`.
    fn stored_blueprint(&self, id: &str) -> Result<String>;

    /// Returns `None` if no version of it is uploaded.
    fn plugin(&self, _: &PluginImport) -> Result<Option<PluginTypes>> {
        Ok(None)
    }
}

pub struct Gathered {
    pub version: Version,
    pub sections: Value,
    /// The id of the stored blueprint that each namespace holds.
    pub stored_blueprints: HashMap<String, String>,
    pub uploaded: UploadedPlugins,
}

/// For each entry of `plugins` that an uploaded plugin has declared: its package, and what its import gives it.
pub type UploadedPlugins = HashMap<String, (Package, Map)>;

/// If a file cannot be read this fails with all of `problems`, because every use of what that file
/// defines would be reported too.
pub fn gather(main_file: &str, resolver: &dyn Resolver, problems: &Problems) -> Result<Gathered> {
    let location = Location::File(normalise(main_file));
    let bytes = location.read(resolver)?.ok_or_else(|| {
        Error::new(format!("the blueprint has no file named `{main_file}`")).kind(ErrorKind::NotFound)
    })?;
    let mut files = YamlFiles::default();
    let document = files.read(&location.name(), &bytes)?;
    let version = problems.keep(main_version(&document, main_file)).unwrap_or(Version::NEWEST);

    let mut walk = Walk {
        reader: Reader { version, problems },
        resolver,
        sections: Sections::default(),
        seen: HashSet::from([(location.clone(), None)]),
        base_files: HashSet::new(),
        stored_blueprints: HashMap::new(),
        uploaded: HashMap::new(),
        waiting: VecDeque::new(),
        files,
    };
    walk.add_file(File { location, namespace: None, depth: 0 }, document);
    let mut complete = true;
    while let Some((importer, item)) = walk.waiting.pop_front().filter(|_| !walk.files.is_past_limit()) {
        complete &= problems.keep(walk.follow(&importer, &item)).is_some();
    }
    if !complete {
        problems.finish()?;
    }
    let Walk { sections, stored_blueprints, uploaded, .. } = walk;
    Ok(Gathered { version, sections: sections.finish(), stored_blueprints, uploaded })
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

#[derive(Clone)]
struct File {
    location: Location,
    /// Those of all the imports that lead here, joined.
    namespace: Option<String>,
    /// How many imports lead here from the main file.
    depth: usize,
}

struct Walk<'a> {
    reader: Reader<'a>,
    resolver: &'a dyn Resolver,
    sections: Sections,
    seen: HashSet<(Location, Option<String>)>,
    /// Those that define `cloudify.nodes.Root`. All namespaces share them.
    base_files: HashSet<Location>,
    stored_blueprints: HashMap<String, String>,
    uploaded: UploadedPlugins,
    /// Imports still to follow, each with the file that lists it.
    waiting: VecDeque<(File, Value)>,
    files: YamlFiles,
}

impl Walk<'_> {
    fn add_file(&mut self, file: File, mut document: Value) {
        let record = self.reader.record(&document, format!("`{}`", file.location.name()), &sections::keys());
        sections::check(&record, file.depth == 0);
        if let Some(written) = record.get(Version::KEY).filter(|_| file.depth > 0)
            && let Some(version) = self.reader.problems.keep(Version::read(written))
        {
            self.reader.needs(version, &record.what, written.span.as_ref());
        }
        let mut listed = HashSet::new();
        for item in record.list("imports") {
            match Import::read(item) {
                Ok(import) if !listed.insert(import.written) && file.depth == 0 => record.problem(
                    Error::new(format!("`{}` is imported twice", import.written))
                        .at(item.span.as_ref(), "remove this line"),
                ),
                _ => self.waiting.push_back((file.clone(), item.clone())),
            }
        }
        if let Some(namespace) = &file.namespace {
            namespace::apply(namespace, &mut document);
        }
        self.sections.add(document, self.base_files.contains(&file.location), self.reader);
    }

    fn follow(&mut self, importer: &File, item: &Value) -> Result<()> {
        let import = Import::read(item)?;
        let here = |error: Error| error.at(item.span.as_ref(), "imported here");
        let location =
            importer.location.locate(import.target, self.reader.version, self.resolver).map_err(here)?;
        if let Location::AbsentPlugin(name) = &location {
            self.reader.problems.add_absent_plugin(name, item.span.as_ref());
            return Ok(());
        }
        let namespace = match (importer.namespace.as_deref(), import.namespace) {
            (Some(outer), Some(own)) => Some(format!("{outer}{DELIMITER}{own}")),
            (outer, own) => outer.or(own).map(String::from),
        };
        let mut file = File { location, namespace, depth: importer.depth + 1 };
        let is_new = !self.base_files.contains(&file.location)
            && self.seen.insert((file.location.clone(), file.namespace.clone()));
        let bytes = is_new.then(|| self.open(&file, &import)).transpose().map_err(here)?;
        let document = bytes.map(|bytes| self.files.read(&file.location.name(), &bytes)).transpose()?;
        if document.as_ref().is_some_and(defines_root) {
            self.base_files.insert(file.location.clone());
            file.namespace = None;
        }
        if let Some(document) = document {
            import.check_properties(&document, self.reader);
            self.note_uploaded(&file, &document, import.given_properties(importer.namespace.as_deref()));
            self.add_file(file.clone(), document);
            self.restore_built_in_keys(&file)?;
        }
        if let Some(namespace) = import.namespace.filter(|_| self.base_files.contains(&file.location)) {
            self.reader.problems.add(
                here(Error::new(format!(
                    "`{}` holds the standard types, which take no namespace",
                    import.target
                )))
                .help(format!("remove `{namespace}{DELIMITER}`")),
            );
        }
        Ok(())
    }

    fn note_uploaded(&mut self, file: &File, document: &Value, properties: Map) {
        let Location::Uploaded { name, types } = &file.location else { return };
        let declared = document.get("plugins").and_then(Value::as_map).into_iter().flat_map(Map::iter);
        for (plugin, declaration) in declared.filter(|(plugin, _)| !OWN_PLUGINS.contains(&&*plugin.text)) {
            let named = declaration.get("package_name").and_then(Value::as_str);
            if named.is_none_or(|named| Package::canonical_name(named) == *name) {
                let (name, version, plugin) = (name.clone(), types.version.clone(), plugin.text.clone());
                let key =
                    file.namespace.as_ref().map_or(plugin.clone(), |own| format!("{own}{DELIMITER}{plugin}"));
                self.uploaded.insert(key, (Package { name, version, plugin }, properties.clone()));
            }
        }
    }

    /// kedge's own key types take the place of those that the real utilities plugin has just defined.
    fn restore_built_in_keys(&mut self, file: &File) -> Result<()> {
        if matches!(&file.location, Location::Uploaded { name, .. } if name == UTILITIES_PLUGIN) {
            let location = Location::UtilitiesPlugin;
            let document =
                self.files.read(&location.name(), &location.read(self.resolver)?.unwrap_or_default())?;
            self.add_file(File { location, ..file.clone() }, document);
        }
        Ok(())
    }

    fn open(&mut self, file: &File, import: &Import) -> Result<Vec<u8>> {
        if let Some(id) = location::stored_id(import.target) {
            self.claim_namespace(file, id)?;
        }
        let bytes = file.location.read(self.resolver)?.ok_or_else(|| {
            Error::new(format!("the imported file `{}` does not exist", file.location.name()))
                .help("a path is looked up beside the file that imports it, then beside the main file")
        })?;
        let excess = if file.depth > DEEPEST_IMPORT {
            format!("the imports nest more than {DEEPEST_IMPORT} deep")
        } else if self.seen.len() > MOST_FILES {
            format!("the blueprint imports more than {MOST_FILES} files")
        } else {
            return Ok(bytes);
        };
        self.waiting.clear();
        Err(Error::new(excess)
            .help("a file counts again under each namespace, so look for one that imports itself"))
    }

    /// The namespace is how a stored blueprint's scripts are found, so each needs its own.
    fn claim_namespace(&mut self, file: &File, id: &str) -> Result<()> {
        let problem = match &file.namespace {
            None => "needs a namespace".to_owned(),
            Some(namespace) => match self.stored_blueprints.insert(namespace.clone(), id.to_owned()) {
                Some(other) => format!("cannot share the namespace `{namespace}` with `{other}`"),
                None => return Ok(()),
            },
        };
        Err(Error::new(format!("the imported blueprint `{id}` {problem}"))
            .help(format!("give it one of its own: `NAME{DELIMITER}blueprint:{id}`")))
    }
}

fn defines_root(document: &Value) -> bool {
    document.get("node_types").is_some_and(|types| types.get("cloudify.nodes.Root").is_some())
}
