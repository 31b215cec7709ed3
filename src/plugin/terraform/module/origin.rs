//! Where a Module's source is, and how to log in there.

use serde::{Deserialize, Serialize};

use super::overrides::Overrides;
use crate::model::{Map, Result, Value};
use crate::plugin::fields::Fields;
use crate::source::Spec;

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
        let source = Fields::of(&self.source);
        Ok(Spec {
            location: source.text("location")?.unwrap_or_default(),
            username: source.text("username")?,
            password: source.text("password")?.map(Into::into),
            reference: source.text("ref")?,
            sha256: source.text("sha256")?,
        })
    }
}

pub fn checked_source(holder: &Fields) -> Result<Map> {
    let source = holder.section("source")?;
    source.allow_only(&["location", "username", "password", "ref", "sha256"])?;
    if source.text("location")?.is_none() {
        return Err(holder
            .error("source", "has no `location`")
            .help("give a path, an archive URL or a git URL"));
    }
    holder.map("source")
}
