//! Where a Module's source is, and how to log in there.

use std::io::Cursor;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::options::NamedFiles;
use super::overrides::{Overrides, Reload};
use super::placement::{backend_logins, backend_of};
use super::record::Record;
use super::snapshot::added_files;
use crate::model::{BlobId, Error, Host, Map, Request, Result, Value};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;
use crate::plugin::machine::HostWatch;
use crate::plugin::terraform::access::{identity, read_role};
use crate::source::aws::{Identity, Role};
use crate::source::{self, SharedLogin, Spec, archive};

pub const SOURCE_KEYS: &[&str] =
    &["location", "username", "password", "token", "ssh_key", "known_hosts", "ref", "sha256"];
/// What belongs to a server rather than to one location on it.
pub const LOGIN_KEYS: &[&str] =
    &["username", "password", "token", "ssh_key", "known_hosts", "use_for_modules"];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// A source specification, as in the blueprint.
    pub source: Map,
    pub source_path: String,
    /// Specifications of single files that are fetched and stored with the source.
    #[serde(default)]
    pub files: Vec<Map>,
    /// The node's `files`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub added: Map,
    /// Only for a source in S3.
    #[serde(default)]
    aws: AwsLogin,
    /// A promotion fetches this commit, whatever `source` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
}

/// The node's settings that say who it is at AWS.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct AwsLogin {
    environment: Map,
    role: Option<Role>,
}

impl AwsLogin {
    /// None while a part of it is unknown. Errors in these settings are reported with the node's values.
    fn read(resource_config: &Fields, overrides: &Overrides) -> Option<Self> {
        let of_backend = backend_logins(resource_config, overrides.placement.as_ref()).ok()?;
        let all = resource_config.map("environment_variables").ok()?;
        let is_whole = resource_config.value("environment_variables").is_some()
            || resource_config.is_known("environment_variables");
        let mut environment = Map::new();
        let layers = of_backend.into_iter().chain(all).chain(overrides.environment.clone());
        environment
            .extend(layers.filter(|(name, _)| name.text.starts_with("AWS_") || name.text.as_str() == "HOME"));
        let is_known =
            is_whole && environment.values().all(Value::is_known) && resource_config.is_known("assume_role");
        is_known.then_some(Self { environment, role: read_role(resource_config).ok()? })
    }

    /// A profile's `credential_process` also gets the node's other variables, as far as they are known.
    fn identity(&self, request: &Request) -> Identity {
        let of_node =
            request.properties.get("resource_config").and_then(|config| config.get("environment_variables"));
        let of_node = of_node.and_then(Value::as_map).cloned().unwrap_or_default();
        let mut environment: Map = of_node.into_iter().filter(|(_, value)| value.is_known()).collect();
        environment.extend(self.environment.clone());
        identity(&environment, self.role.as_ref())
    }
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
        let backend = backend_of(&config, overrides.placement.as_ref())?;
        let added = added_files::read_setting(&config)?;
        if !(known("files") && known("var_files") && known("tfvars") && backend.is_known("config_file")) {
            return Ok(None);
        }
        let files = NamedFiles::read(&config, &backend)?.to_fetch;
        let is_in_s3 = source.get("location").and_then(Value::as_str).is_some_and(source::is_in_s3);
        let aws = if is_in_s3 { AwsLogin::read(&config, overrides) } else { Some(AwsLogin::default()) };
        Ok(aws.map(|aws| Self { source, source_path, files, added, aws, commit: None }))
    }

    pub fn at_commit(&self, commit: &str) -> Self {
        Self { commit: Some(commit.to_owned()), ..self.clone() }
    }

    pub fn missing() -> Error {
        Error::new("the node has no `resource_config.source`")
    }

    /// Whatever the login.
    pub fn is_same_place(&self, other: &Self) -> bool {
        let place = |origin: &Self| -> Vec<_> {
            let keys = ["location", "ref", "sha256", "path", "source_path"];
            origin.specifications().map(|source| keys.map(|key| source.get(key).cloned())).collect()
        };
        self.source_path == other.source_path && self.added == other.added && place(self) == place(other)
    }

    /// Whether any of it is a file of the blueprint.
    pub fn is_in_blueprint(&self) -> bool {
        self.specifications()
            .filter_map(|source| source.get("location")?.as_str())
            .any(crate::source::is_relative_path)
    }

    fn specifications(&self) -> impl Iterator<Item = &Map> {
        std::iter::once(&self.source).chain(&self.files).chain(self.added.values().filter_map(Value::as_map))
    }

    pub fn location(&self) -> Value {
        self.source.get("location").cloned().unwrap_or_default()
    }

    pub fn spec(&self, request: &Request) -> Result<Spec> {
        Ok(Spec {
            aws: self.aws.identity(request),
            commit: self.commit.clone(),
            ..spec_of(&Fields::of(&self.source))?
        }
        .following(request.options.at_commit.as_ref()))
    }
}

pub fn spec_of(source: &Fields) -> Result<Spec> {
    Ok(Spec {
        location: source.text("location")?.unwrap_or_default(),
        username: source.text("username")?,
        password: source.text("password")?.map(Into::into),
        token: source.text("token")?.map(Into::into),
        ssh_key: source.text("ssh_key")?.map(Into::into),
        known_hosts: source.text("known_hosts")?,
        aws: Default::default(),
        reference: source.text("ref")?,
        commit: None,
        sha256: source.text("sha256")?,
    })
}

pub fn checked_source(holder: &Fields) -> Result<Map> {
    let source = holder.section("source")?;
    source.allow_only(&[SOURCE_KEYS, &["use_for_modules"]].concat())?;
    if source.text("location")?.is_none() {
        return Err(holder
            .error("source", "has no `location`")
            .help("give a path, an archive URL or a git URL"));
    }
    if source.flag("use_for_modules").unwrap_or_default() && holder.is_known("source") {
        let span = source.value("use_for_modules").and_then(|flag| flag.span.as_ref());
        SharedLogin::of(&spec_of(&source)?).map_err(|error| error.at(span, "for this source"))?;
    }
    holder.map("source")
}

/// The blueprint's files, if `spec` is a path among them.
pub fn base_for(
    spec: &Spec,
    blueprint: &BlobId,
    machine: &Machine,
    host: &dyn Host,
) -> Result<Option<TempDir>> {
    if !source::is_relative_path(&spec.location) {
        return Ok(None);
    }
    let base = machine.fetcher.temp_dir()?;
    archive::unpack(Cursor::new(host.read_blob(blueprint)?), base.path())?;
    Ok(Some(base))
}

/// Checks what is known of a source that names one file.
pub fn check_file_specification(fields: &Fields) -> Result<()> {
    fields.allow_only(&[SOURCE_KEYS, &["path", "source_path"]].concat())?;
    if spec_of(fields)?.location.is_empty() && fields.is_known("location") {
        return Err(fields.error("location", "is missing").help("give a path, a URL or a git repository"));
    }
    path_in(fields).map(drop)
}

/// The name and content of the one file that `specification` names.
pub fn fetch_file(
    specification: &Map,
    request: &Request,
    machine: &Machine,
    host: &dyn Host,
) -> Result<(String, Vec<u8>)> {
    let fields = Fields::of(specification);
    check_file_specification(&fields)?;
    let spec =
        with_aws_identity(spec_of(&fields)?, request, host)?.following(request.options.at_commit.as_ref());
    let base = base_for(&spec, &request.blueprint, machine, host)?;
    let base = base.as_ref().map(TempDir::path);
    machine.fetcher.fetch_one(&spec, path_in(&fields)?.as_deref(), base, &HostWatch(host))
}

/// For what a node fetches from S3 beside its source.
pub fn with_aws_identity(spec: Spec, request: &Request, host: &dyn Host) -> Result<Spec> {
    if !source::is_in_s3(&spec.location) {
        return Ok(spec);
    }
    let earlier = Record::read(request.record.as_ref())?.overrides;
    let overrides = Reload::read(request, &earlier, host)?.overrides.evaluated(host)?;
    let config = Fields::of(&request.properties).section("resource_config")?;
    let aws = AwsLogin::read(&config, &overrides).ok_or_else(|| {
        Error::new(format!("the AWS settings for `{}` are not known yet", spec.location))
            .help("give it a `username` and `password`, or settings that depend on no other node")
    })?;
    Ok(Spec { aws: aws.identity(request), ..spec })
}

fn path_in(fields: &Fields) -> Result<Option<String>> {
    match (fields.text("path")?, fields.text("source_path")?) {
        (Some(_), Some(_)) => {
            Err(fields.error("source_path", "is another name for `path`").help("remove one of the two"))
        }
        (path, alias) => Ok(path.or(alias)),
    }
}
