//! What an import names: a file of the blueprint, a URL, or definitions that are built into kedge.

use url::Url;

use super::Resolver;
use crate::blueprint::problems::unsupported;
use crate::model::{Context, Result, Span, suggestion, without_password};

const STANDARD_TYPES_PATH: &str = "cloudify/types/types.yaml";
const TERRAFORM_PLUGIN: &str = "cloudify-terraform-plugin";
const BUNDLED_PREFIX: &str = "(built in) ";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Location {
    File(String),
    Url(Url),
    StandardTypes,
    TerraformPlugin,
}

impl Location {
    /// What messages call the file.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.clone(),
            Self::Url(url) => without_password(url.as_str()),
            Self::StandardTypes => format!("{BUNDLED_PREFIX}{STANDARD_TYPES_PATH}"),
            Self::TerraformPlugin => format!("{BUNDLED_PREFIX}{TERRAFORM_PLUGIN}"),
        }
    }

    pub fn read(&self, resolver: &dyn Resolver) -> Result<Option<Vec<u8>>> {
        match self {
            Self::File(path) => resolver.read(path),
            Self::Url(url) => resolver.fetch(url.as_str()).map(Some),
            Self::StandardTypes => Ok(Some(include_str!("../../../plugins/cloudify/plugin.yaml").into())),
            Self::TerraformPlugin => Ok(Some(include_str!("../../../plugins/terraform/plugin.yaml").into())),
        }
    }

    /// Where `import` leads when it is written in this file.
    pub fn locate(&self, import: &str, resolver: &dyn Resolver) -> Result<Self> {
        let invalid_url = || format!("`{}` is not a valid URL", without_password(import));
        if let Some((namespace, _)) =
            import.split_once("--").filter(|(before, _)| !before.contains([':', '/']))
        {
            Err(unsupported(format!("namespaced imports, such as this one under `{namespace}`"), None)
                .help(format!("import it without `{namespace}--`")))
        } else if let Some(plugin) = import.strip_prefix("plugin:") {
            Self::of_plugin(plugin.split('?').next().unwrap_or(plugin).trim())
        } else if import.starts_with("blueprint:") {
            Err(unsupported(format!("importing an uploaded blueprint (`{import}`)"), None)
                .help("import its file by path or URL"))
        } else if is_url(import) {
            Url::parse(import).context(invalid_url).map(Self::of_url)
        } else if import == STANDARD_TYPES_PATH {
            Ok(Self::StandardTypes)
        } else if let Self::Url(base) = self {
            base.join(import).context(invalid_url).map(Self::of_url)
        } else {
            Ok(self.nearest_file(import, resolver))
        }
    }

    fn nearest_file(&self, import: &str, resolver: &dyn Resolver) -> Self {
        let from_root = normalise(import);
        let beside = match self {
            Self::File(importer) if !import.starts_with('/') => normalise(&format!("{importer}/../{import}")),
            _ => return Self::File(from_root),
        };
        Self::File(if !resolver.exists(&beside) && resolver.exists(&from_root) { from_root } else { beside })
    }

    fn of_plugin(name: &str) -> Result<Self> {
        if name == TERRAFORM_PLUGIN {
            return Ok(Self::TerraformPlugin);
        }
        Err(unsupported(format!("the plugin `{name}`"), None).help(suggestion(
            name,
            [TERRAFORM_PLUGIN],
            "built-in plugins",
        )))
    }

    /// Cloudify published its definitions under several hosts over the years, one copy for each release.
    fn of_url(url: Url) -> Self {
        let host = url.host_str().unwrap_or_default().trim_start_matches("www.");
        let segments: Vec<&str> = url.path_segments().into_iter().flatten().collect();
        let is = |stem: &str, file: &str| file.starts_with(stem) && file.ends_with(".yaml");
        match (host, &segments[..]) {
            ("getcloudify.org" | "cloudify.co", ["spec", "cloudify", _, file])
            | ("raw.githubusercontent.com", ["cloudify-cosmo", "cloudify-manager", .., "types", file])
                if is("types", file) =>
            {
                Self::StandardTypes
            }
            ("getcloudify.org" | "cloudify.co", ["spec", "terraform-plugin", _, file])
            | ("github.com" | "raw.githubusercontent.com", ["cloudify-cosmo", TERRAFORM_PLUGIN, .., file])
                if is("plugin", file) =>
            {
                Self::TerraformPlugin
            }
            _ => Self::Url(url),
        }
    }
}

/// Whether this was written in kedge's own definitions, not by the user.
pub fn is_bundled(span: &Span) -> bool {
    span.file.name.starts_with(BUNDLED_PREFIX)
}

pub fn is_url(text: &str) -> bool {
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
