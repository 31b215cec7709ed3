//! A Module's checks: those before an apply, and one that is run by itself.

use super::desired::ModuleSettings;
use super::origin::Origin;
use super::planner::Planner;
use super::session::RunMode;
use super::{Module, Values};
use crate::model::{Result, Secrets};
use crate::plugin::terraform::checks::{Checker, Checks};
use crate::plugin::terraform::plan::{EnginePlan, PlanDocument};
use crate::plugin::terraform::run::{PlanOptions, Run};

impl Module<'_> {
    pub(super) fn checks(&self) -> Result<Checks> {
        Checks::enabled(self.request, self.machine, self.host)
    }

    /// Returns the planner for a run that applies a source or plans to, with the Module's checks.
    pub(super) fn planner_with_checks(&self, desired: &Values) -> Result<Planner> {
        Ok(Planner { checks: self.checks()?, ..self.planner(Some(desired)) })
    }

    /// Cloudify's `terraform.tflint`, `terraform.tfsec` and `terraform.opa`: on the source that was last
    /// applied, or before an install on the one that would be.
    pub fn run_check(&mut self, checker: Checker) -> Result<()> {
        self.record.is_draft = true;
        let checks = Checks::only(checker, self.request, self.machine, self.host)?;
        let secrets = self.secrets.clone();
        let mut work = |run: &mut Run| match checks.need_a_plan() {
            true => plan_checked(run, &PlanOptions::default(), &checks, &secrets),
            false => checks.on_source_before("apply", run, &secrets),
        };
        if let Some(applied) = self.record.applied.clone() {
            let values = applied.values.clone().updated_by(self.current_values()?);
            self.conceal(&values.to_value());
            let run_spec = applied.run_spec(values, RunMode::Preview);
            return self.session(run_spec, &mut work).result;
        }
        let ModuleSettings { origin, values, .. } = self.read_settings()?;
        let origin = origin.ok_or_else(Origin::missing)?;
        self.follow_engine()?;
        let source = self.source(origin)?;
        self.session(source.run_spec(&values, RunMode::Preview), &mut work).result
    }
}

/// Makes a plan that is of use to the checks alone.
pub fn plan_checked(run: &mut Run, options: &PlanOptions, checks: &Checks, secrets: &Secrets) -> Result<()> {
    checks.on_source(run, secrets)?;
    run.plan(options)?;
    if !checks.need_a_plan() {
        return Ok(());
    }
    let (json, mut secrets) = (run.show()?, secrets.clone());
    EnginePlan::of(PlanDocument::read(&json)?, &mut secrets);
    checks.on_plan(run, &json, &secrets)
}
