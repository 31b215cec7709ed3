//! The files that a Module's `files` setting lays over its source.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::super::origin::{check_file_specification, fetch_file};
use crate::model::{Context, Host, Map, Request, Result};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;
use crate::plugin::terraform::run::write_file;
use crate::source::{archive, normalised};

/// Each name comes with the file's text, or with the specification of a file to fetch.
pub fn read_setting(config: &Fields) -> Result<Map> {
    let (files, fields) = (config.map("files")?, config.section("files")?);
    for (name, file) in files.iter().map(|(name, file)| (name.text.as_str(), file)) {
        if normalised(Path::new(name)).is_none_or(|path| path == Path::new("")) {
            return Err(fields.error(name, "must be named by a path inside the module"));
        }
        match file.as_map() {
            Some(_) => check_file_specification(&fields.section(name)?)?,
            None if file.as_str().is_some() || !file.is_known() => {}
            None => return Err(fields.error(name, "must be the file's text, or a map with a `location`")),
        }
    }
    Ok(files)
}

pub fn fetch(
    files: &Map,
    request: &Request,
    machine: &Machine,
    host: &dyn Host,
) -> Result<Vec<(String, Vec<u8>)>> {
    let content = |file: &crate::model::Value| match file.as_map() {
        Some(specification) => fetch_file(specification, request, machine, host).map(|(_, content)| content),
        None => Ok(file.as_str().unwrap_or_default().as_bytes().to_vec()),
    };
    files.iter().map(|(name, file)| Ok((name.text.clone(), content(file)?))).collect()
}

/// Returns a zip that has them in the folder `module`.
pub fn pack(files: &[(String, Vec<u8>)], module: &Path, machine: &Machine) -> Result<Vec<u8>> {
    let folder = machine.fetcher.temp_dir()?;
    for (name, content) in files {
        let path = folder.path().join(module).join(normalised(Path::new(name)).unwrap_or_default());
        write_file(&path, content)?;
        if content.starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700))
                .context(|| format!("cannot write `{name}`"))?;
        }
    }
    archive::pack(folder.path(), &|_| true)
}
