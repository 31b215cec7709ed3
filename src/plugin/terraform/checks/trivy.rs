//! trivy in the place of tfsec, which it has succeeded: tfsec's settings in its terms, and its report.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value as Json;
use walkdir::WalkDir;

use super::flags::Flags;
use super::launch::Launcher;
use super::report::{Finding, Report};
use super::settings::{CheckerSettings, Config};
use super::workspace::module_as_applied;
use crate::blueprint::read_values;
use crate::model::{Error, Map, Result, suggestion};
use crate::plugin::fields::{Fields, as_text};
use crate::plugin::terraform::run::{read_file, read_json};

const SEVERITIES: [&str; 4] = ["LOW", "MEDIUM", "HIGH", "CRITICAL"];
/// What kedge can translate of tfsec's configuration.
const TFSEC_KEYS: [&str; 3] = ["exclude", "minimum_severity", "severity_overrides"];
const RENAMED_FLAGS: [(&str, &str); 4] = [
    ("tfvars-file", "tf-vars"),
    ("exclude-downloaded-modules", "tf-exclude-downloaded-modules"),
    ("exclude-path", "skip-dirs"),
    ("verbose", "debug"),
];
/// Services in the names of tfsec's rules that have since become part of `ec2`.
const FORMER_SERVICES: [&str; 3] = ["awsvpc", "awsebs", "awsautoscaling"];

/// What tfsec would have been told.
pub struct Options {
    excluded: Vec<String>,
    least_severity: usize,
    /// By rule id.
    severities: BTreeMap<String, usize>,
    flags: Flags,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    #[serde(rename = "SchemaVersion")]
    _version: u64,
    #[serde(default)]
    results: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Target {
    target: String,
    #[serde(default)]
    misconfigurations: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    #[serde(rename = "ID")]
    id: String,
    message: String,
    severity: String,
    status: String,
    #[serde(default)]
    cause_metadata: Cause,
    #[serde(skip)]
    file: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Cause {
    provider: String,
    service: String,
    start_line: u64,
}

pub fn is_trivy(program: &Path) -> bool {
    let is_named =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("trivy"));
    is_named(program) || program.canonicalize().is_ok_and(|target| is_named(&target))
}

impl Options {
    pub fn read(settings: &CheckerSettings) -> Result<Self> {
        let entries =
            if let Config::Entries(entries) = &settings.config { entries.clone() } else { Map::new() };
        let config = Fields::of(&Map::from_iter([("config", entries.into())])).section("config")?;
        config.allow_only(&TFSEC_KEYS).map_err(|error| error.within("with trivy in the place of tfsec"))?;
        let mut flags = settings.flags.clone();
        let mut excluded = config.texts("exclude")?;
        excluded.extend(flags.take("exclude").iter().flat_map(|names| names.split(',')).map(str::to_owned));
        let least = flags.take("minimum-severity").pop().or(config.text("minimum_severity")?);
        // A report in JSON has no colours.
        flags.take("no-color");
        flags.take("no-colour");
        RENAMED_FLAGS.iter().for_each(|(old, new)| flags.rename(old, new));
        let mut severities = BTreeMap::new();
        for (rule, severity) in config.map("severity_overrides")?.iter() {
            if rule.text.rsplit('-').next().is_none_or(|number| number.parse::<u32>().is_err()) {
                return Err(Error::new(format!(
                    "`severity_overrides` names `{}`, which is no id of trivy's",
                    rule.text
                ))
                .help("give the id that its findings show, such as `AWS-0107`"));
            }
            severities.insert(plain_id(&rule.text), rank(&as_text(severity))?);
        }
        Ok(Self { excluded, least_severity: least.map_or(Ok(0), |name| rank(&name))?, severities, flags })
    }

    fn counts(&self, entry: &Entry) -> bool {
        let id = plain_id(&entry.id);
        let severity = self.severities.get(&id).copied().or_else(|| rank(&entry.severity).ok());
        severity.is_none_or(|severity| severity >= self.least_severity)
            && !self.excluded.iter().any(|name| plain_id(name) == id)
    }

    /// tfsec names a rule `PROVIDER-SERVICE-CODE`. These are the excluded codes of one service.
    fn excluded_codes(&self, service: &str) -> Vec<&str> {
        let is_service = |start: &str| {
            let start = letters(start);
            start == service || (service == "awsec2" && FORMER_SERVICES.contains(&start.as_str()))
        };
        let splits =
            self.excluded.iter().flat_map(|name| name.match_indices('-').map(|(at, _)| name.split_at(at)));
        splits.filter(|(start, _)| is_service(start)).map(|(_, code)| &code[1..]).collect()
    }
}

impl Entry {
    fn service(&self) -> String {
        letters(&format!("{}{}", self.cause_metadata.provider, self.cause_metadata.service))
    }
}

pub fn inspect(launcher: &Launcher) -> Result<Report> {
    let options = Options::read(launcher.settings)?;
    let mut args =
        ["config", ".", "--format=json", "--misconfig-scanners=terraform"].map(str::to_owned).to_vec();
    if let Config::File(path) = &launcher.settings.config {
        args.extend(launcher.config_file()?.map(|file| format!("--config={file}")));
        check_is_not_tfsecs(&launcher.module().join(path))?;
    }
    let folder = module_as_applied(launcher)?;
    args.extend(launcher.variable_files()?.iter().map(|file| format!("--tf-vars={file}")));
    let unused = unused_folders(&launcher.module())?;
    args.extend(unused.iter().map(|folder| format!("--skip-dirs={}", folder.display())));
    args.extend(options.flags.args());

    let mut entries = scan(launcher, &folder, &args)?;
    entries.retain(|entry| options.counts(entry));
    // trivy ignores a rule by its code but reports only its id, and services share codes. So a scan that
    // ignores one service's codes says which of that service's findings are left.
    for service in entries.iter().map(Entry::service).collect::<indexmap::IndexSet<_>>() {
        let codes = options.excluded_codes(&service);
        if !codes.is_empty() {
            let ignore = format!("--ignorefile={}", launcher.write("trivyignore", codes.join("\n"))?);
            let left = scan(launcher, &folder, &[&args[..], &[ignore]].concat())?;
            entries.retain(|entry| entry.service() != service || left.iter().any(|left| left.id == entry.id));
        }
    }
    let findings = entries.into_iter().map(|entry| Finding {
        rule: format!("{} ({})", entry.id, entry.severity),
        // Before a downloaded module's path, it puts the URL.
        file: entry.file[entry.file.find(".terraform/modules/").unwrap_or_default()..].to_owned(),
        line: entry.cause_metadata.start_line,
        message: entry.message,
    });
    Ok(Report { findings: findings.collect(), is_tolerated: false })
}

/// trivy passes over keys that it does not know.
fn check_is_not_tfsecs(config: &Path) -> Result<()> {
    let content = read_file(config)?.unwrap_or_default();
    // A file that is missing or is no YAML is for trivy to report.
    let config = read_values("the file", &content).unwrap_or_default();
    match TFSEC_KEYS.iter().find(|key| config.get(key).is_some()) {
        Some(key) => Err(Error::new(format!(
            "the file in `tfsec_config.config` has `{key}`, which trivy does not read"
        ))
        .help("write its keys under `config` in the blueprint, or give a file in trivy's format")),
        None => Ok(()),
    }
}

fn scan(launcher: &Launcher, folder: &Path, args: &[String]) -> Result<Vec<Entry>> {
    let output = launcher.launch_in(folder, args, &[])?;
    let Printed { results, .. } = launcher.read(&output, &[0])?;
    // It passes a module that it could not read.
    if let Some(line) = output.stderr.lines().find(|line| line.contains("Error parsing file")) {
        return Err(launcher.could_not_check(line.to_owned()));
    }
    let entries = results.into_iter().flat_map(|Target { target, misconfigurations }| {
        misconfigurations.into_iter().map(move |entry| Entry { file: target.clone(), ..entry })
    });
    Ok(entries.filter(|entry| entry.status == "FAIL").collect())
}

/// The subfolders that hold no module that is called. trivy would scan an example there as a root, and
/// then see this module only with the example's variables.
fn unused_folders(module: &Path) -> Result<Vec<PathBuf>> {
    let manifest: Json = read_json(&module.join(".terraform/modules/modules.json"))?.unwrap_or_default();
    let called = manifest["Modules"].as_array().into_iter().flatten();
    let called: Vec<&Path> = called.filter_map(|called| called["Dir"].as_str()).map(Path::new).collect();
    let is_needed = |folder: &Path| called.iter().any(|called| called.starts_with(folder));
    let is_configuration = |path: &Path| {
        let name = path.to_string_lossy();
        [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|ending| name.ends_with(ending))
    };
    let files = WalkDir::new(module).min_depth(2).sort_by_file_name().into_iter().flatten();
    let folders = files.filter(|file| is_configuration(file.path())).filter_map(|file| {
        let folder = file.path().strip_prefix(module).ok()?.parent()?;
        (!folder.starts_with(".terraform") && !is_needed(folder)).then(|| folder.to_owned())
    });
    Ok(folders.collect::<indexmap::IndexSet<_>>().into_iter().collect())
}

fn rank(severity: &str) -> Result<usize> {
    SEVERITIES.iter().position(|known| known.eq_ignore_ascii_case(severity)).ok_or_else(|| {
        Error::new(format!("`{severity}` is not a severity")).help(suggestion(
            severity,
            SEVERITIES,
            "severities",
        ))
    })
}

/// Older releases put `AVD-` before an id.
fn plain_id(id: &str) -> String {
    id.trim().to_uppercase().trim_start_matches("AVD-").to_owned()
}

fn letters(text: &str) -> String {
    text.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect()
}
