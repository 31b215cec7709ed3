//! Starts a checker in the module's folder, and collects what it printed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::settings::{CheckerSettings, Config};
use super::{Checker, trivy};
use crate::model::{Context, Error, Host, Result, Reveal};
use crate::plugin::fields::as_variable;
use crate::plugin::terraform::run::Run;
use crate::process::{self, Manner, Watcher};

const LAST_LINES: usize = 30;

/// As variables, because an older release would refuse the flags.
const OFFLINE: [(&str, &str); 4] = [
    ("TFLINT_DISABLE_VERSION_CHECK", "1"),
    ("TRIVY_SKIP_CHECK_UPDATE", "true"),
    ("TRIVY_SKIP_VERSION_CHECK", "true"),
    ("TRIVY_DISABLE_TELEMETRY", "true"),
];

pub struct Launcher<'a, 'run, 'host> {
    pub run: &'a Run<'run, 'host>,
    pub settings: &'a CheckerSettings,
    pub program: &'a Path,
    /// The engine command that the check comes before.
    pub command: &'a str,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Launcher<'_, '_, '_> {
    pub fn name(&self) -> &'static str {
        match self.settings.checker {
            Checker::Tfsec if trivy::is_trivy(self.program) => "trivy",
            checker => checker.programs()[0],
        }
    }

    pub fn module(&self) -> PathBuf {
        self.run.workdir.module(self.run.snapshot)
    }

    /// Writes a file that lasts as long as the run, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<String> {
        Ok(self.run.workdir.write(&format!("checks/{name}"), content)?.display().to_string())
    }

    /// `config` as a file, for a checker that reads JSON.
    pub fn config_file(&self) -> Result<Option<String>> {
        match &self.settings.config {
            Config::File(path) if !self.module().join(path).is_file() => {
                let property = self.settings.checker.property();
                Err(Error::new(format!(
                    "`{property}.config` names `{path}`, and the module has no such file"
                ))
                .help("give its path from the module's folder"))
            }
            Config::File(path) => Ok(Some(path.clone())),
            Config::Entries(entries) => {
                self.write("config.json", entries.to_json(Reveal::Yes).to_string()).map(Some)
            }
            Config::Absent | Config::Tflint(_) => Ok(None),
        }
    }

    pub fn launch(&self, args: &[String], variables: &[(&str, &str)]) -> Result<Output> {
        self.launch_in(&self.module(), args, variables)
    }

    pub fn launch_in(&self, folder: &Path, args: &[String], variables: &[(&str, &str)]) -> Result<Output> {
        let own = OFFLINE.iter().chain(variables).map(|(name, value)| (name.into(), Some(value.into())));
        let given = self.run.values.environment.iter().chain(self.settings.env.iter());
        let given =
            given.map(|(name, value)| (name.text.as_str().into(), as_variable(value).map(Into::into)));
        let not_inherited = ["TF_WORKSPACE", "TF_DATA_DIR"].map(|name| (name.into(), None));
        let workspace = self.run.values.workspace().map(|name| ("TF_WORKSPACE".into(), Some(name.into())));
        let command = process::Command {
            program: self.program.to_owned(),
            args: args.iter().map(Into::into).collect(),
            folder: folder.to_owned(),
            environment: not_inherited.into_iter().chain(own).chain(given).chain(workspace).collect(),
            files: process::Files(self.run.workdir.run().join("check")),
        };
        let exit = process::run(&command, &mut UntilStopped(self.run.host))?;
        if exit.stopped {
            return Err(Error::cancelled());
        }
        let read = |file| {
            let bytes = fs::read(file).context(|| format!("cannot read the output of {}", self.name()))?;
            Ok::<_, Error>(String::from_utf8_lossy(&bytes).into_owned())
        };
        Ok(Output {
            status: exit.status,
            stdout: read(command.files.stdout())?,
            stderr: read(command.files.stderr())?,
        })
    }

    /// The JSON that it printed, if it ended with one of `codes`.
    pub fn read<T: DeserializeOwned>(&self, output: &Output, codes: &[i32]) -> Result<T> {
        let ended_well = output.status.code().is_some_and(|code| codes.contains(&code));
        let report = serde_json::from_str(&output.stdout).ok().filter(|_| ended_well);
        report.ok_or_else(|| self.no_report(output))
    }

    pub fn no_report(&self, output: &Output) -> Error {
        let said = if output.stderr.trim().is_empty() { &output.stdout } else { &output.stderr };
        let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        let error =
            Error::new(format!("{} gave no report that kedge can read ({})", self.name(), output.status));
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        self.blocking(if last.is_empty() { error } else { error.detail(last.join("\n")) })
    }

    pub fn could_not_check(&self, said: String) -> Error {
        self.blocking(Error::new(format!("{} could not check the module", self.name())).detail(said))
    }

    fn blocking(&self, error: Error) -> Error {
        let property = self.settings.checker.property();
        error.help(format!("nothing is applied unchecked: correct this, or switch `{property}` off"))
    }
}

struct UntilStopped<'a>(&'a dyn Host);

impl Watcher for UntilStopped<'_> {
    fn line(&mut self, _: &str) {}

    /// A checker has nothing to save, so it is not waited for.
    fn should_stop(&mut self) -> Option<Manner> {
        self.0.stop_requested().map(|_| Manner {
            patience: Duration::ZERO,
            helpers: "",
            interrupt_group: true,
        })
    }
}
