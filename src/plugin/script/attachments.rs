//! Keeps what scripts need from beyond the blueprint's folder in the blueprint's own archive, and finds it again.
//!
//! So one blob is all that a run needs, with no network, and an update cannot take it away.

use std::collections::{BTreeMap, HashSet};

use super::settings::{Origin, SCRIPT_PATH};
use crate::blueprint::STORED_PREFIX;
use crate::blueprint::{Blueprint, Node, Operation, RUN_SCRIPT};
use crate::model::{BlobId, Error, ErrorKind, Result, without_password};
use crate::plugin::abilities;
use crate::source::archive;

/// At the top of the archive.
pub const FOLDER: &str = ".kedge-fetched";
const END_OF_NAMESPACE: &str = "--";

/// The scripts at URLs, and the archives and namespaces of imported blueprints, each by its path in the archive.
pub fn gather(
    blueprint: &Blueprint,
    fetch: impl Fn(&str) -> Result<Vec<u8>>,
    archive_of: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let operations =
        blueprint.outline().nodes.values().flat_map(Node::all_operations).map(|(_, operation)| operation);
    let scripts: Vec<_> =
        operations.filter(|operation| operation.plain_implementation() == RUN_SCRIPT).collect();
    let (mut files, mut tried, mut errors) = (BTreeMap::new(), HashSet::new(), Vec::new());
    for operation in &scripts {
        let Some(url) = url_of(operation).filter(|url| tried.insert(*url)) else { continue };
        match fetch(url) {
            Ok(content) => drop(files.insert(path_of(url), content)),
            Err(error) => errors.push(error.at(operation.span.as_ref(), "the script of this operation")),
        }
    }
    Error::all(errors)?;
    let has_files = |node: &Node| node.packages().next().is_some() || abilities(node).has_a_deployment;
    let reads_files = !scripts.is_empty() || blueprint.outline().nodes.values().any(has_files);
    for (namespace, id) in blueprint.stored_blueprints.iter().filter(|_| reads_files) {
        files.insert(path_of(&format!("{namespace}{END_OF_NAMESPACE}")), id.clone().into_bytes());
        files.insert(path_of(&format!("{STORED_PREFIX}{id}")), archive_of(id)?);
    }
    Ok(files)
}

fn url_of(operation: &Operation) -> Option<&str> {
    let written = match operation.is_script {
        true => operation.implementation.trim(),
        false => operation.inputs.get(SCRIPT_PATH)?.as_str()?.trim(),
    };
    matches!(Origin::of(written), Origin::Url(_)).then_some(written)
}

fn path_of(name: &str) -> String {
    format!("{FOLDER}/{}", BlobId::of(name.as_bytes()).0)
}

/// A stored blueprint's archive.
pub struct Files(Vec<u8>);

impl Files {
    pub fn new(archive: Vec<u8>) -> Self {
        Self(archive)
    }

    pub(super) fn attachment(&self, name: &str) -> Result<Option<Vec<u8>>> {
        archive::read_file(&self.0, &path_of(name))
    }

    /// `NAMESPACE--PATH` is a file of an imported blueprint. A plain path is looked for in the main
    /// blueprint, and then in the one that `script` is from.
    pub fn read(&self, path: &str, script: Option<&str>) -> Result<Vec<u8>> {
        let mut places =
            vec![imported(path).map_or((None, path), |(id, inside)| (Some(id.to_owned()), inside))];
        for (start, _) in path.rmatch_indices(END_OF_NAMESPACE) {
            let (namespace, inside) = path.split_at(start + END_OF_NAMESPACE.len());
            let id = self.attachment(namespace)?;
            places.extend(id.map(|id| (Some(String::from_utf8_lossy(&id).into_owned()), inside)));
        }
        places.extend(script.and_then(imported).map(|(id, _)| (Some(id.to_owned()), path)));
        let found = places.iter().find_map(|(id, inside)| self.read_in(id.as_deref(), inside).transpose());
        found.unwrap_or_else(|| {
            Err(Error::new(format!("the blueprint has no file `{}`", without_password(path)))
                .kind(ErrorKind::NotFound)
                .help("give a path from the main file's folder that stays inside it"))
        })
    }

    /// The archive of the imported blueprint that the node is from, or else this one.
    pub fn into_archive_with(self, node_id: &str) -> Result<Vec<u8>> {
        for (start, _) in node_id.rmatch_indices(END_OF_NAMESPACE) {
            if let Some(id) = self.attachment(&node_id[..start + END_OF_NAMESPACE.len()])?
                && let Some(archive) =
                    self.attachment(&format!("{STORED_PREFIX}{}", String::from_utf8_lossy(&id)))?
            {
                return Ok(archive);
            }
        }
        Ok(self.0)
    }

    fn read_in(&self, blueprint_id: Option<&str>, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(id) = blueprint_id else { return archive::read_file(&self.0, path) };
        self.attachment(&format!("{STORED_PREFIX}{id}"))?
            .map_or(Ok(None), |files| archive::read_file(&files, path))
    }
}

fn imported(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix(STORED_PREFIX)?.split_once('/')
}
