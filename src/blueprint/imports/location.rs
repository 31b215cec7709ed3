//! What an import names: a file of the blueprint, a URL, an uploaded plugin, or definitions that are built into kedge.

use url::Url;

use super::Resolver;
use crate::blueprint::version::Version;
use crate::model::{Context, Error, Package, PluginImport, PluginTypes, Result, Span, without_password};

const STANDARD_TYPES_PATH: &str = "cloudify/types/types.yaml";
pub const TERRAFORM_PLUGIN: &str = "cloudify-terraform-plugin";
pub const UTILITIES_PLUGIN: &str = "cloudify-utilities-plugin";
pub const STORED_PREFIX: &str = "blueprint:";
const BUNDLED_PREFIX: &str = "(built in) ";
const UPLOADED_PREFIX: &str = "(plugin) ";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Location {
    File(String),
    /// A file of another blueprint, which has been uploaded.
    Stored {
        id: String,
        path: String,
    },
    Url(Url),
    StandardTypes,
    TerraformPlugin,
    UtilitiesPlugin,
    Uploaded {
        name: String,
        types: PluginTypes,
    },
    /// By its name. kedge has no definitions for it.
    AbsentPlugin(String),
}

impl Location {
    /// What messages call the file.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.clone(),
            Self::Stored { id, path } => stored_path(id, path),
            Self::Url(url) => without_password(url.as_str()),
            Self::StandardTypes => format!("{BUNDLED_PREFIX}{STANDARD_TYPES_PATH}"),
            Self::TerraformPlugin => format!("{BUNDLED_PREFIX}{TERRAFORM_PLUGIN}"),
            Self::UtilitiesPlugin => format!("{BUNDLED_PREFIX}{UTILITIES_PLUGIN}"),
            Self::Uploaded { name, types } => format!("{UPLOADED_PREFIX}{name}-{}", types.version),
            Self::AbsentPlugin(name) => name.clone(),
        }
    }

    pub fn read(&self, resolver: &dyn Resolver) -> Result<Option<Vec<u8>>> {
        match self {
            Self::File(path) => resolver.read(path),
            Self::Stored { id, path } => resolver.read(&stored_path(id, path)),
            Self::Url(url) => resolver.fetch(url.as_str()).map(Some),
            Self::StandardTypes => Ok(Some(include_str!("../../../plugins/cloudify/plugin.yaml").into())),
            Self::TerraformPlugin => Ok(Some(include_str!("../../../plugins/terraform/plugin.yaml").into())),
            Self::UtilitiesPlugin => Ok(Some(include_str!("../../../plugins/utilities/plugin.yaml").into())),
            Self::Uploaded { types, .. } => Ok(Some(types.yaml.clone().into_bytes())),
            Self::AbsentPlugin(_) => Ok(None),
        }
    }

    /// Where `import` leads when it is written in this file.
    pub fn locate(&self, import: &str, version: Version, resolver: &dyn Resolver) -> Result<Self> {
        let invalid_url = || format!("`{}` is not a valid URL", without_password(import));
        if let Some(plugin) = import.strip_prefix("plugin:") {
            let (name, options) = plugin.split_once('?').unwrap_or((plugin, ""));
            // A wagon's `distribution` plays no part, since each machine installs the plugin for itself.
            let range = options.split('&').find_map(|option| option.trim().strip_prefix("version="));
            match Self::of_plugin(name.trim()).or_uploaded(range.unwrap_or_default(), version, resolver)? {
                Self::AbsentPlugin(name) => refuse_misspelt(&name).map(|()| Self::AbsentPlugin(name)),
                found => Ok(found),
            }
        } else if let Some(id) = stored_id(import) {
            Ok(Self::Stored { id: id.to_owned(), path: normalise(&resolver.stored_blueprint(id)?) })
        } else if is_url(import) {
            Self::of_url(Url::parse(import).context(invalid_url)?).or_uploaded("", version, resolver)
        } else if import.strip_prefix("cloudify/types/").is_some_and(|file| is_edition("types", file)) {
            Ok(Self::StandardTypes)
        } else if let Self::Url(base) = self {
            Self::of_url(base.join(import).context(invalid_url)?).or_uploaded("", version, resolver)
        } else {
            Ok(self.nearest_file(import, version, resolver))
        }
    }

    /// Beside this file, or else beside the main file, where `types_1_4.yaml` stands in for
    /// `types.yaml` in a blueprint of that version.
    fn nearest_file(&self, import: &str, version: Version, resolver: &dyn Resolver) -> Self {
        let in_same_blueprint = |path: &str| match self {
            Self::Stored { id, .. } => Self::Stored { id: id.clone(), path: normalise(path) },
            _ => Self::File(normalise(path)),
        };
        let beside = match self {
            Self::File(path) | Self::Stored { path, .. } if !import.starts_with('/') => {
                in_same_blueprint(&format!("{path}/../{import}"))
            }
            _ => return in_same_blueprint(import),
        };
        let edition = import
            .rsplit_once('.')
            .map(|(stem, extension)| format!("{stem}_{}.{extension}", version.short()));
        let others = edition.iter().map(String::as_str).chain([import]).map(in_same_blueprint);
        [beside.clone()]
            .into_iter()
            .chain(others)
            .find(|file| resolver.exists(&file.name()))
            .unwrap_or(beside)
    }

    fn or_uploaded(self, range: &str, version: Version, resolver: &dyn Resolver) -> Result<Self> {
        let name = match &self {
            Self::AbsentPlugin(name) => Package::canonical_name(name),
            Self::UtilitiesPlugin => UTILITIES_PLUGIN.to_owned(),
            _ => return Ok(self),
        };
        let import = PluginImport { name, range: range.trim().to_owned(), language: version.short() };
        Ok(resolver.plugin(&import)?.map_or(self, |types| Self::Uploaded { name: import.name, types }))
    }

    fn of_plugin(name: &str) -> Self {
        match name {
            TERRAFORM_PLUGIN => Self::TerraformPlugin,
            UTILITIES_PLUGIN => Self::UtilitiesPlugin,
            _ => Self::AbsentPlugin(name.to_owned()),
        }
    }

    /// Cloudify published its definitions under several hosts over the years, one copy for each release.
    fn of_url(url: Url) -> Self {
        let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
        let host = host.strip_suffix(".s3.amazonaws.com").unwrap_or(host);
        let segments: Vec<&str> = url.path_segments().into_iter().flatten().collect();
        let path = match (host, &segments[..]) {
            ("s3.amazonaws.com", ["www.getcloudify.org" | "getcloudify.org", path @ ..])
            | ("getcloudify.org" | "cloudify.co" | "repository.cloudifysource.org", path)
            | (
                "github.com" | "raw.githubusercontent.com" | "raw.github.com",
                ["cloudify-cosmo" | "cloudify-incubator", path @ ..],
            ) => path,
            _ => &[],
        };
        match path {
            ["spec", "cloudify", _, file] | ["cloudify-manager", .., "types", file]
                if is_edition("types", file) =>
            {
                Self::StandardTypes
            }
            // The standard types declare the script plugin too, but its own file is harmless.
            ["spec", plugin, _, file] | ["cloudify", "wagons", plugin, _, file] | [plugin, .., file]
                if plugin.ends_with("-plugin")
                    && !plugin.ends_with("script-plugin")
                    && is_edition("plugin", file.trim_start_matches("v2_")) =>
            {
                Self::of_plugin(&format!("cloudify-{}", plugin.trim_start_matches("cloudify-")))
            }
            _ => Self::Url(url),
        }
    }
}

/// Plugins' names have so much in common that only a very near one is taken for a slip.
fn refuse_misspelt(name: &str) -> Result<()> {
    let is_near = |own: &&str| name.len() < 2 * own.len() && matches!(strsim::osa_distance(name, own), 1 | 2);
    let Some(meant) = [TERRAFORM_PLUGIN, UTILITIES_PLUGIN].into_iter().find(is_near) else { return Ok(()) };
    Err(Error::new(format!("there is no plugin `{name}`")).help(format!("did you mean `{meant}`?")))
}

/// Whether `file` is `STEM.yaml`, or a variant of it such as `STEM_1_4.yaml`.
fn is_edition(stem: &str, file: &str) -> bool {
    let variant = file.strip_prefix(stem).and_then(|rest| rest.strip_suffix(".yaml"));
    variant.is_some_and(|variant| {
        variant.is_empty() || (variant.starts_with(['_', '-']) && !variant.contains('/'))
    })
}

/// The id in `blueprint:ID`.
pub fn stored_id(import: &str) -> Option<&str> {
    import.strip_prefix(STORED_PREFIX).map(str::trim)
}

/// What the resolver calls a file of a stored blueprint.
pub fn stored_path(id: &str, path: &str) -> String {
    format!("{STORED_PREFIX}{id}/{path}")
}

/// Whether this was written in kedge's own definitions, not by the user.
pub fn is_bundled(span: &Span) -> bool {
    span.file.name.starts_with(BUNDLED_PREFIX)
}

/// Whether this was written in the YAML of an uploaded plugin.
pub fn is_of_a_plugin(span: &Span) -> bool {
    span.file.name.starts_with(UPLOADED_PREFIX)
}

fn is_url(text: &str) -> bool {
    ["http://", "https://", "ftp://", "file:"].iter().any(|scheme| text.starts_with(scheme))
}

/// `path` with no `.`, no doubled `/`, and `..` only at the start.
pub fn normalise(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let can_climb = parts.last().map_or(!root.is_empty(), |last| *last != "..");
        if part == ".." && can_climb {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("{root}{}", parts.join("/"))
}
