//! Checks before an apply: tflint and tfsec (or trivy) on the source, and OPA on the plan.
//!
//! Each checker's file turns settings into arguments, and the program's output into a `Report`. The
//! rest is shared. Only a readable report can pass: a checker that gives none blocks the apply.

mod bundles;
mod flags;
mod launch;
mod opa;
mod program;
mod report;
mod settings;
mod tflint;
mod tfsec;
mod trivy;
mod variables;
mod workspace;

use std::path::PathBuf;

pub use settings::check_settings;

use super::run::Run;
use crate::model::{Error, Host, Map, Request, Result, Secrets};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;
use bundles::Bundles;
use launch::Launcher;
use report::Report;
use settings::CheckerSettings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checker {
    Tflint,
    Tfsec,
    Opa,
}

/// The checks of one operation, with all that they need at hand.
#[derive(Default)]
pub struct Checks(Vec<Check>);

struct Check {
    settings: CheckerSettings,
    program: PathBuf,
    bundles: Bundles,
}

impl Checker {
    const ALL: [Self; 3] = [Self::Tflint, Self::Tfsec, Self::Opa];

    fn property(self) -> &'static str {
        self.inputs()[0]
    }

    /// Of the operation that runs it by itself.
    pub fn inputs(self) -> &'static [&'static str] {
        match self {
            Self::Tflint => &["tflint_config"],
            Self::Tfsec => &["tfsec_config"],
            Self::Opa => &["opa_config", "decision"],
        }
    }

    /// In order of preference.
    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Tflint => &["tflint"],
            Self::Tfsec => &["tfsec", "trivy"],
            Self::Opa => &["opa"],
        }
    }
}

impl Checks {
    /// Those that the node enables. Ahead of a run, one with a setting that is not known yet is left out.
    pub fn enabled(request: &Request, machine: &Machine, host: &dyn Host) -> Result<Self> {
        let properties = Fields::of(super::properties(request)?);
        let mut checks = Vec::new();
        for checker in Checker::ALL.into_iter().filter(|checker| properties.is_known(checker.property())) {
            let section = properties.section(checker.property())?;
            if section.flag("enable")? {
                checks.push(Check::obtain(
                    CheckerSettings::read(checker, &section)?,
                    request,
                    machine,
                    host,
                )?);
            }
        }
        Ok(Self(checks))
    }

    /// One check, enabled or not, with the operation's inputs laid over the node's settings.
    pub fn only(checker: Checker, request: &Request, machine: &Machine, host: &dyn Host) -> Result<Self> {
        let (name, inputs) = (checker.property(), Fields::of(&request.inputs));
        let mut merged = Fields::of(super::properties(request)?).map(name)?;
        merged.extend(inputs.map(name)?);
        merged.extend(inputs.value("decision").map(|decision| ("decision", decision.clone())));
        let section = Fields::of(&Map::from_iter([(name, merged.into())])).section(name)?;
        Ok(Self(vec![Check::obtain(CheckerSettings::read(checker, &section)?, request, machine, host)?]))
    }

    pub fn need_a_plan(&self) -> bool {
        self.0.iter().any(|check| check.settings.checker == Checker::Opa)
    }

    /// In an initialised folder, so that child modules are there.
    pub fn on_source(&self, run: &Run, secrets: &Secrets) -> Result<()> {
        self.on_source_before("plan", run, secrets)
    }

    /// `command` is the engine command that will read the variables.
    pub fn on_source_before(&self, command: &str, run: &Run, secrets: &Secrets) -> Result<()> {
        self.judge(command, run, secrets, |check, launcher| match check.settings.checker {
            Checker::Tflint => Some(tflint::inspect(launcher)),
            Checker::Tfsec if trivy::is_trivy(&check.program) => Some(trivy::inspect(launcher)),
            Checker::Tfsec => Some(tfsec::inspect(launcher)),
            Checker::Opa => None,
        })
    }

    pub fn on_plan(&self, run: &Run, plan_json: &[u8], secrets: &Secrets) -> Result<()> {
        self.judge("plan", run, secrets, |check, launcher| {
            (check.settings.checker == Checker::Opa)
                .then(|| opa::evaluate(launcher, &check.bundles, plan_json))
        })
    }

    /// Goes on after a failed check, so that one run shows all findings.
    fn judge(
        &self,
        command: &str,
        run: &Run,
        secrets: &Secrets,
        inspect: impl Fn(&Check, &Launcher) -> Option<Result<Report>>,
    ) -> Result<()> {
        let mut failures = Vec::new();
        for check in &self.0 {
            let launcher = Launcher { run, settings: &check.settings, program: &check.program, command };
            let verdict = inspect(check, &launcher).map(|report| report?.verdict(&launcher, secrets));
            if let Some(Err(failure)) = verdict {
                if run.host.stop_requested().is_some() {
                    return Err(Error::cancelled());
                }
                failures.push(failure.map_text(|text| secrets.redact(text)));
            }
        }
        Error::all(failures)
    }
}

impl Check {
    fn obtain(
        settings: CheckerSettings,
        request: &Request,
        machine: &Machine,
        host: &dyn Host,
    ) -> Result<Self> {
        let obtain = || {
            let program = program::obtain(&settings, machine, host)?;
            if settings.checker == Checker::Tfsec && trivy::is_trivy(&program) {
                trivy::Options::read(&settings)?;
            }
            Ok((program, Bundles::fetch(&settings.bundles, request, machine, host)?))
        };
        let (program, bundles) =
            obtain().map_err(|error: Error| error.within(format!("`{}`", settings.checker.property())))?;
        Ok(Self { settings, program, bundles })
    }
}
