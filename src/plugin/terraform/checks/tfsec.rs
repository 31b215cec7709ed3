//! tfsec: its arguments and its report.

use std::path::Path;

use serde::Deserialize;

use super::launch::Launcher;
use super::report::{Finding, Report};
use crate::model::Result;

const HAS_FINDINGS: i32 = 1;

#[derive(Deserialize)]
struct Printed {
    /// Null if there are none, but never left out.
    #[serde(deserialize_with = "Option::deserialize")]
    results: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    rule_id: String,
    long_id: Option<String>,
    description: String,
    location: Location,
    /// Zero for a failure; `--include-passed` and `--include-ignored` add others.
    #[serde(default)]
    status: u8,
}

#[derive(Deserialize)]
struct Location {
    filename: String,
    start_line: u64,
}

pub fn inspect(launcher: &Launcher) -> Result<Report> {
    let mut args = [".", "--no-color", "--format=json"].map(str::to_owned).to_vec();
    args.extend(launcher.config_file()?.map(|file| format!("--config-file={file}")));
    args.extend(launcher.variable_files()?.iter().map(|file| format!("--tfvars-file={file}")));
    args.extend(launcher.run.values.workspace().map(|name| format!("--workspace={name}")));
    args.extend(launcher.settings.flags.args());
    let output = launcher.launch(&args, &[])?;
    let Printed { results } = launcher.read(&output, &[0, HAS_FINDINGS])?;
    let module = launcher.module();
    let findings: Vec<Finding> = (results.into_iter().flatten().filter(|entry| entry.status == 0))
        .map(|Entry { rule_id, long_id, description, location, .. }| {
            let file = Path::new(&location.filename);
            Finding {
                rule: long_id.unwrap_or(rule_id),
                file: file.strip_prefix(&module).unwrap_or(file).display().to_string(),
                line: location.start_line,
                message: description,
            }
        })
        .collect();
    if findings.is_empty() && !output.status.success() {
        return Err(launcher.no_report(&output));
    }
    Ok(Report { findings, is_tolerated: false })
}
