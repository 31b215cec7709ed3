//! An engine by description rather than by path, so that any machine can find or fetch its own.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::providers;
use crate::model::{Error, Host, Map, Result, without_password};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;
use crate::plugin::programs::{is_program, on_path, program_in};

pub(super) const PROGRAMS: [&str; 2] = ["terraform", "tofu"];
/// The last release under an open-source licence, and Cloudify's default.
const DEFAULT_VERSION: &str = "1.5.7";

#[derive(Clone, Serialize, Deserialize)]
pub struct EngineSpec {
    pub program: Program,
    /// A provider's folder in a mirror, and where its archive is.
    pub plugins: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    At(PathBuf),
    /// The first of `names` on PATH. A scheduler's PATH is often shorter than the user's, hence `seen_at`.
    OnPath {
        names: Vec<String>,
        seen_at: Option<PathBuf>,
    },
    /// As in Cloudify, a binary that is already at `executable_path` saves the download.
    Download {
        location: String,
        sha256: Option<String>,
        unless_at: Option<PathBuf>,
    },
}

impl EngineSpec {
    /// From the properties of an engine node.
    pub fn read(properties: &Map) -> Result<Self> {
        let properties = Fields::of(properties);
        let (folders, install) =
            (properties.section("terraform_config")?, properties.section("resource_config")?);
        folders.allow_only(&["executable_path", "storage_path", "plugins_dir"])?;
        install.allow_only(&["use_existing_resource", "installation_source", "sha256", "plugins"])?;
        Error::all(["storage_path", "plugins_dir"].into_iter().filter(|name| folders.is_set(name)).map(
            |name| {
                folders.error(name, "is not supported").help("remove it: kedge keeps these files in its home")
            },
        ))?;

        let path = folders.text("executable_path")?;
        let existing = install.flag("use_existing_resource")?;
        if existing && install.is_set("sha256") {
            return Err(install
                .error("sha256", "checks a download, and `use_existing_resource` makes none")
                .help("remove one of the two"));
        }
        let program = match path {
            Some(name) if existing && !name.contains('/') => {
                Program::OnPath { names: vec![name], seen_at: None }
            }
            Some(path) if !path.starts_with('/') => {
                return Err(folders.error("executable_path", "is relative").help("give an absolute path"));
            }
            Some(path) if existing => Program::At(path.into()),
            None if existing => Program::OnPath { names: PROGRAMS.map(str::to_owned).into(), seen_at: None },
            path => Program::Download {
                location: install.text("installation_source")?.unwrap_or_else(default_download),
                sha256: install.text("sha256")?,
                unless_at: path.map(PathBuf::from),
            },
        };
        Ok(Self { program, plugins: providers::read(&install)? })
    }

    /// Whether this is `wanted`, or what that was pinned to.
    pub fn meets(&self, wanted: &Self) -> bool {
        self.plugins == wanted.plugins
            && match (&self.program, &wanted.program) {
                (Program::OnPath { names, .. }, Program::OnPath { names: allowed, .. }) => {
                    names.iter().all(|name| allowed.contains(name))
                }
                (program, wanted) => program == wanted,
            }
    }

    /// Settles on what PATH offers now, so that a Module does not change engines when PATH does.
    pub fn pinned(mut self) -> Self {
        if let Program::OnPath { names, seen_at } = &mut self.program
            && let Some((name, path)) = names.iter().find_map(|name| Some((name.clone(), on_path(name)?)))
        {
            *names = vec![name];
            *seen_at = Some(path);
        }
        self
    }
}

impl Program {
    /// By the inputs of `update_terraform_binary`.
    pub fn named_by(inputs: &Map) -> Result<Self> {
        let inputs = Fields::of(inputs);
        let location = inputs
            .text("installation_source")?
            .ok_or_else(|| inputs.error("installation_source", "is needed"))?;
        Ok(Self::Download { location, sha256: inputs.text("sha256")?, unless_at: None })
    }

    pub fn obtain(&self, machine: &Machine, host: &dyn Host) -> Result<PathBuf> {
        match self {
            Self::At(path) | Self::Download { unless_at: Some(path), sha256: None, .. }
                if is_program(path) =>
            {
                Ok(path.clone())
            }
            Self::At(path) => Err(Error::new(format!("there is no program at {}", path.display())).help(
                "correct `executable_path`, or drop `use_existing_resource` to have an engine downloaded",
            )),
            Self::OnPath { names, seen_at } => {
                let found = names.iter().find_map(|name| on_path(name));
                found.or_else(|| seen_at.clone().filter(|path| is_program(path))).ok_or_else(|| {
                    Error::new(format!("there is no `{}` on PATH", names.join("` or `"))).help(
                        "install it, set `executable_path`, or drop `use_existing_resource` to have an engine downloaded",
                    )
                })
            }
            Self::Download { location, sha256, .. } => {
                program_in(&machine.tool(location, sha256.as_deref(), host)?, &PROGRAMS).ok_or_else(|| {
                    Error::new(format!(
                        "{} holds no `terraform` or `tofu` program",
                        without_password(location)
                    ))
                    .help("point `installation_source` at a release archive of Terraform or OpenTofu")
                })
            }
        }
    }
}

fn default_download() -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { env::consts::OS };
    let processor = match env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    let file = format!("terraform_{DEFAULT_VERSION}_{system}_{processor}.zip");
    format!("https://releases.hashicorp.com/terraform/{DEFAULT_VERSION}/{file}")
}
