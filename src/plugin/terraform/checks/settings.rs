//! Reads `tflint_config`, `tfsec_config` or `opa_config`.

use super::flags::Flags;
use super::{Checker, bundles, tflint};
use crate::model::{Error, Map, Result};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::module::checked_environment;
use crate::source::Spec;

const SHARED_KEYS: [&str; 7] =
    ["enable", "executable_path", "installation_source", "sha256", "config", "env", "flags_override"];
const OPA_KEYS: [&str; 2] = ["policy_bundles", "decision"];
const DEFAULT_DECISION: &str = "terraform/deny";

pub struct CheckerSettings {
    pub checker: Checker,
    pub executable_path: Option<String>,
    pub installation_source: Option<String>,
    pub sha256: Option<String>,
    pub config: Config,
    pub env: Map,
    pub flags: Flags,
    /// Whether findings are only warnings.
    pub soft_fail: bool,
    pub bundles: Vec<Spec>,
    pub decision: String,
}

pub enum Config {
    /// The checker looks for its usual file in the module.
    Absent,
    /// From the module's folder.
    File(String),
    Entries(Map),
    Tflint(Vec<tflint::Section>),
}

/// Checks the shapes of the enabled checks' settings, as far as they are known.
pub fn check_settings(properties: &Map) -> Result<()> {
    let properties = Fields::of(properties);
    let check = |checker: Checker| {
        let section = properties.section(checker.property())?;
        if section.flag("enable")? { CheckerSettings::read(checker, &section).map(drop) } else { Ok(()) }
    };
    Error::all(Checker::ALL.into_iter().filter_map(|checker| check(checker).err()))
}

impl CheckerSettings {
    pub fn read(checker: Checker, section: &Fields) -> Result<Self> {
        let is_opa = checker == Checker::Opa;
        section.allow_only(&[&SHARED_KEYS[..], if is_opa { &OPA_KEYS } else { &[] }].concat())?;
        let executable_path = section.text("executable_path")?;
        if executable_path.as_ref().is_some_and(|path| path.contains('/') && !path.starts_with('/')) {
            return Err(section
                .error("executable_path", "is relative")
                .help("give an absolute path, or the name of a program on PATH"));
        }
        let lacks = |name| section.is_known(name) && !section.is_set(name);
        if section.is_set("sha256") && lacks("installation_source") {
            return Err(section
                .error("sha256", "checks a download, and there is no `installation_source`")
                .help("remove it, or add one"));
        }
        if is_opa && lacks("policy_bundles") && lacks("config") {
            return Err(section
                .error("policy_bundles", "is empty, so there is no policy to check")
                .help("list a folder or an archive of Rego files"));
        }
        let mut flags = Flags::read(checker, section)?;
        let decision = section.text("decision")?.unwrap_or_else(|| DEFAULT_DECISION.to_owned());
        Ok(Self {
            checker,
            executable_path,
            installation_source: section.text("installation_source")?,
            sha256: section.text("sha256")?,
            config: Config::read(checker, section)?,
            env: checked_environment(section, "env")?,
            soft_fail: flags.take_switch("soft-fail")?,
            flags,
            bundles: bundles::read(section)?,
            decision: match decision.contains('/') {
                true => decision,
                false => decision.strip_prefix("data.").unwrap_or(&decision).replace('.', "/"),
            },
        })
    }
}

impl Config {
    fn read(checker: Checker, section: &Fields) -> Result<Self> {
        let Some(config) = section.value("config").filter(|_| section.is_set("config")) else {
            return Ok(Self::Absent);
        };
        match config.as_str() {
            Some(text) if text.contains('\n') || config.secret => Err(section
                .error("config", "is text, and so must be the path of a file in the module")
                .help("give that path, or write the settings as YAML")),
            Some(path) => Ok(Self::File(path.to_owned())),
            None if checker == Checker::Tflint => tflint::read_sections(section).map(Self::Tflint),
            None => section.map("config").map(Self::Entries),
        }
    }
}

/// The known items of the list `name`, each as a setting of its own with the name `name[N]`.
pub fn items(section: &Fields, name: &str) -> Result<Vec<(String, Fields)>> {
    let Some(list) = section.value(name).filter(|_| section.is_set(name)) else { return Ok(Vec::new()) };
    let items = list
        .as_list()
        .ok_or_else(|| section.error(name, &format!("must be a list, but is {}", list.kind())))?;
    let known = items.iter().enumerate().filter(|(_, item)| item.is_known());
    Ok(known
        .map(|(position, item)| {
            let (name, mut item) = (format!("{name}[{position}]"), item.clone());
            item.secret |= list.secret;
            let holder = section.with_only(&name, item);
            (name, holder)
        })
        .collect())
}
