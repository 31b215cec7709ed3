//! Which engine a program is. It is asked once per home, and again only when the file changes.

use std::fmt;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::model::{BlobId, Context, Error, Map, Result, Value};
use crate::plugin::Machine;
use crate::process;

const OLDEST: [u32; 3] = [0, 13, 0];
const FIRST_WITHOUT_WRAPPER: [u32; 3] = [1, 1, 0];
const FIRST_WITH_JSON_OUTPUT: [u32; 3] = [0, 15, 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Terraform,
    OpenTofu,
}

pub struct Version {
    pub flavor: Flavor,
    pub text: String,
    number: [u32; 3],
    platform: Option<String>,
}

impl Version {
    pub fn of(program: &Path, machine: &Machine) -> Result<Self> {
        let file = program.metadata().context(|| format!("cannot read {}", program.display()))?;
        let identity = format!("{} {} {} {}", program.display(), file.len(), file.ctime(), file.ctime_nsec());
        let remembered = machine.tools().join("versions").join(BlobId::of(identity.as_bytes()).0);
        let version = match fs::read_to_string(&remembered).ok().and_then(|said| Self::parse(&said)) {
            Some(version) => version,
            None => Self::ask(program, machine, &remembered)?,
        };
        if version.number < OLDEST {
            return Err(
                Error::new(format!("{version} is too old")).help("use Terraform 0.13 or later, or OpenTofu")
            );
        }
        Ok(version)
    }

    fn ask(program: &Path, machine: &Machine, remember_in: &Path) -> Result<Self> {
        let folder = machine.fetcher.temp_dir()?;
        let command = process::Command {
            program: program.to_owned(),
            args: vec!["version".into()],
            folder: folder.path().to_owned(),
            environment: vec![("CHECKPOINT_DISABLE".into(), Some("1".into())), ("TF_CLI_ARGS".into(), None)],
            files: process::Files(folder.path().join("version")),
        };
        process::run(&command, &mut process::Unwatched)
            .map_err(|error| error.help("is it built for this platform?"))?;
        let said = fs::read_to_string(command.files.stdout()).unwrap_or_default();
        let version = Self::parse(&said).ok_or_else(|| {
            Error::new(format!("{} is neither Terraform nor OpenTofu", program.display()))
                .detail(
                    format!("{said}{}", fs::read_to_string(command.files.stderr()).unwrap_or_default())
                        .trim(),
                )
                .help("check the engine node's `executable_path` and `installation_source`")
        })?;
        // Failing to remember costs only a second look.
        remember_in.parent().map(fs::create_dir_all);
        fs::rename(command.files.stdout(), remember_in).ok();
        Ok(version)
    }

    fn parse(said: &str) -> Option<Self> {
        let (flavor, text) = said.lines().find_map(|line| match line.trim().split_once(" v")? {
            ("Terraform", text) => Some((Flavor::Terraform, text)),
            ("OpenTofu", text) => Some((Flavor::OpenTofu, text)),
            _ => None,
        })?;
        let mut parts = text.split(['.', '-', '+']).map(|part| part.parse().ok());
        let number = [parts.next()??, parts.next()??, parts.next()??];
        let platform = said.lines().find_map(|line| line.strip_prefix("on ")).map(str::to_owned);
        Some(Self { flavor, text: text.to_owned(), number, platform })
    }

    pub fn has_json_output(&self) -> bool {
        self.number >= FIRST_WITH_JSON_OUTPUT
    }

    /// Whether a variable can go into a module's source, a backend or an encryption block. Commands
    /// such as `init`, `show` and `state` then take variables too.
    pub fn evaluates_early(&self) -> bool {
        self.is_at_least([1, 15, 0], [1, 8, 0])
    }

    /// Whether the apply of a saved plan takes variables. A plan does not hold the ephemeral ones.
    pub fn takes_variables_with_a_plan(&self) -> bool {
        self.is_at_least([1, 10, 0], [1, 11, 0])
    }

    /// Whether its states are known to mark what only a provider's schema calls sensitive.
    pub fn marks_states_by_schema(&self) -> bool {
        self.number >= [1, 9, 0]
    }

    /// The same, of its plans.
    pub fn marks_plans_by_schema(&self) -> bool {
        self.number >= [1, 5, 0]
    }

    fn is_at_least(&self, terraform: [u32; 3], opentofu: [u32; 3]) -> bool {
        self.number >= if self.flavor == Flavor::Terraform { terraform } else { opentofu }
    }

    /// In a refresh, where a resource that they read from is gone.
    pub fn drops_unknown_outputs(&self) -> bool {
        self.number < FIRST_WITHOUT_WRAPPER
    }

    /// The process that kedge starts then only waits for the real one, and ignores an interrupt.
    pub fn runs_behind_a_wrapper(&self) -> bool {
        self.number < FIRST_WITHOUT_WRAPPER
    }

    pub fn to_value(&self) -> Value {
        let mut entries = Map::new();
        entries.insert("terraform_version", self.text.as_str());
        entries.extend(self.platform.as_deref().map(|platform| ("platform", platform.into())));
        entries.into()
    }
}

impl fmt::Display for Flavor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.flavor, self.text)
    }
}
