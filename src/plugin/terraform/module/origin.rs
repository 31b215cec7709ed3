//! Where a Module's source is, and how to log in there.

use std::io::Cursor;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::overrides::Overrides;
use crate::model::{BlobId, Host, Map, Request, Result, Value};
use crate::plugin::Site;
use crate::plugin::fields::Fields;
use crate::plugin::site::HostWatch;
use crate::source::{self, Spec, archive};

const SOURCE_KEYS: &[&str] = &["location", "username", "password", "ref", "sha256"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A source specification, as in the blueprint.
    pub source: Map,
    pub source_path: String,
}

/// Marks each source's password and each backend's credentials in `value`, where they were written in clear.
pub fn mark_credentials(value: &mut Value) {
    let mark =
        |credential: &mut Value| credential.secret |= credential.as_map().is_none() && !credential.is_null();
    if value.get("location").is_some() {
        value.get_mut("password").into_iter().for_each(mark);
    }
    let credentials = value.get_mut("backend").and_then(|backend| backend.get_mut("credentials"));
    credentials.into_iter().flat_map(Value::children_mut).for_each(mark);
    value.children_mut().for_each(mark_credentials);
}

impl Origin {
    /// None while a part of it is unknown.
    pub fn read(properties: &Map, overrides: &Overrides) -> Result<Option<Self>> {
        let properties = Fields::of(properties);
        let config = properties.section("resource_config")?;
        let known = |name| properties.value("resource_config").is_some() && config.is_known(name);
        let source = match &overrides.source {
            Some(source) if source.values().all(Value::is_known) => source.clone(),
            Some(_) => return Ok(None),
            None if known("source") => checked_source(&config)?,
            None => return Ok(None),
        };
        let source_path = match &overrides.source_path {
            Some(path) => path.clone(),
            None if known("source_path") => config.text("source_path")?.unwrap_or_default(),
            None => return Ok(None),
        };
        Ok(Some(Self { source, source_path }))
    }

    /// Whatever the login.
    pub fn is_same_place(&self, other: &Self) -> bool {
        let same = |key: &&str| self.source.get(key) == other.source.get(key);
        self.source_path == other.source_path && ["location", "ref", "sha256"].iter().all(same)
    }

    pub fn location(&self) -> Value {
        self.source.get("location").cloned().unwrap_or_default()
    }

    pub fn spec(&self) -> Result<Spec> {
        spec_of(&Fields::of(&self.source))
    }
}

fn spec_of(source: &Fields) -> Result<Spec> {
    Ok(Spec {
        location: source.text("location")?.unwrap_or_default(),
        username: source.text("username")?,
        password: source.text("password")?.map(Into::into),
        reference: source.text("ref")?,
        sha256: source.text("sha256")?,
    })
}

pub fn checked_source(holder: &Fields) -> Result<Map> {
    let source = holder.section("source")?;
    source.allow_only(SOURCE_KEYS)?;
    if source.text("location")?.is_none() {
        return Err(holder
            .error("source", "has no `location`")
            .help("give a path, an archive URL or a git URL"));
    }
    holder.map("source")
}

/// The blueprint's files, if `spec` is a path among them.
pub fn base_for(spec: &Spec, blueprint: &BlobId, site: &Site, host: &dyn Host) -> Result<Option<TempDir>> {
    if !source::is_relative_path(&spec.location) {
        return Ok(None);
    }
    let base = site.fetcher.temp_dir()?;
    archive::unpack(Cursor::new(host.read_blob(blueprint)?), base.path())?;
    Ok(Some(base))
}

/// Checks what is known of a source that names one file.
#[allow(dead_code)]
pub fn check_file_specification(fields: &Fields) -> Result<()> {
    fields.allow_only(&[SOURCE_KEYS, &["path", "source_path"]].concat())?;
    if spec_of(fields)?.location.is_empty() && fields.is_known("location") {
        return Err(fields.error("location", "is missing").help("give a path, a URL or a git repository"));
    }
    path_in(fields).map(drop)
}

/// The name and content of the one file that `specification` names.
#[allow(dead_code)]
pub fn fetch_file(
    specification: &Map,
    request: &Request,
    site: &Site,
    host: &dyn Host,
) -> Result<(String, Vec<u8>)> {
    let fields = Fields::of(specification);
    check_file_specification(&fields)?;
    let spec = spec_of(&fields)?;
    let base = base_for(&spec, &request.blueprint, site, host)?;
    let base = base.as_ref().map(TempDir::path);
    site.fetcher.fetch_one(&spec, path_in(&fields)?.as_deref(), base, &HostWatch(host))
}

fn path_in(fields: &Fields) -> Result<Option<String>> {
    match (fields.text("path")?, fields.text("source_path")?) {
        (Some(_), Some(_)) => {
            Err(fields.error("source_path", "is another name for `path`").help("remove one of the two"))
        }
        (path, alias) => Ok(path.or(alias)),
    }
}
