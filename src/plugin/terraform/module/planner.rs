//! Makes one engine plan, judges it by what the run may do, and keeps it.

use std::collections::HashSet;

use serde::Serialize;

use super::foresight::Foresight;
use super::protection::{check_only_mends, destroyed_among, refusal};
use super::reversal::Reversal;
use super::saved::{SavedPlan, stale};
use super::{Module, Values};
use crate::model::{
    BlobId, Context, Error, ErrorKind, Globs, Host, PlanDocuments, PlanOutcome, Preview, Purpose, Result,
    Secrets, ShownActions, Value, listing, suggestion,
};
use crate::plugin::terraform::checks::Checks;
use crate::plugin::terraform::plan::{EnginePlan, PlanDocument, marked_document, trace_variables};
use crate::plugin::terraform::run::{PlanOptions, Run, WrittenFiles};

/// How one run is to plan, and what it has to respect.
pub struct Planner {
    pub destroys: bool,
    /// Whether the plan refreshes even if `skip_refresh` is set.
    pub must_refresh: bool,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub guard: Globs,
    pub only_mends: bool,
    pub secrets: Secrets,
    pub checks: Checks,
    /// All that it may do, if a plan has shown that and cannot itself be applied.
    pub shown: Option<Vec<(String, String)>>,
    /// The actions that the approved plan has shown. What goes beyond them is left for another plan.
    pub limit: Option<ShownActions>,
    pub foresight: Foresight,
}

/// A plan that is in the working folder.
pub struct NewPlan {
    pub plan: EnginePlan,
    json: Vec<u8>,
    /// Whether the engine reports changes. An old one lists every output as new.
    may_have_changes: bool,
}

/// The parts of a plan that are stored, and so outlast the working folder.
pub struct StoredPreview {
    pub preview: Preview,
    pub plan: SavedPlan,
    /// The plan as JSON and as text, which `terraform_plan` publishes.
    pub shown: Option<[Value; 2]>,
}

impl Planner {
    pub fn needs_no_plan(&self) -> bool {
        self.guard.0.is_empty()
            && !self.only_mends
            && self.shown.is_none()
            && self.limit.is_none()
            && self.targets.is_empty()
            && self.replace.is_empty()
            && !self.checks.need_a_plan()
    }

    pub fn options(&self, values: &Values) -> PlanOptions<'_> {
        let without_refresh = values.options.skip_refresh && !self.must_refresh;
        PlanOptions {
            destroy: self.destroys,
            targets: &self.targets,
            replace: &self.replace,
            without_refresh,
        }
    }

    pub fn plan(&mut self, run: &mut Run) -> Result<NewPlan> {
        self.checks.on_source(run, &self.secrets)?;
        let may_have_changes = run.plan(&self.options(&run.values))?.has_changes;
        let json = run.show()?;
        let plan = EnginePlan::of(PlanDocument::read(&json)?, &mut self.secrets);
        self.checks.on_plan(run, &json, &self.secrets)?;
        Ok(NewPlan { plan, json, may_have_changes })
    }

    pub fn check(&self, new_plan: &NewPlan) -> Result<()> {
        self.check_addresses(&new_plan.plan)?;
        self.check_is_within_limit(&new_plan.plan)?;
        refusal(&destroyed_among(&new_plan.plan, &self.guard))?;
        self.check_was_shown(&new_plan.plan)?;
        if self.only_mends { check_only_mends(&new_plan.plan) } else { Ok(()) }
    }

    fn check_is_within_limit(&self, plan: &EnginePlan) -> Result<()> {
        let Some(limit) = &self.limit else { return Ok(()) };
        let tainted: HashSet<&str> = plan
            .changes
            .iter()
            .filter(|change| change.is_tainted())
            .map(|change| &*change.raw_address)
            .collect();
        let beyond = plan.outline().filter_map(|(raw, actions)| {
            let address = self.secrets.redact(raw);
            let is_allowed = |action| limit.allows(&address, action, tainted.contains(raw));
            (!actions.split(", then ").all(is_allowed)).then(|| address.clone())
        });
        let outputs = plan.changed_outputs.iter().map(|name| format!("output.{name}"));
        let beyond: Vec<String> =
            beyond.chain(outputs.filter(|address| !limit.allows_output(address))).collect();
        if beyond.is_empty() {
            return Ok(());
        }
        let verb = if limit.is_all { "change" } else { "destroy, replace or forget" };
        Err(Error::new(format!("it would {verb} what the plan did not show: {}", listing(beyond)))
            .kind(ErrorKind::Unplanned))
    }

    fn check_was_shown(&self, plan: &EnginePlan) -> Result<()> {
        let Some(shown) = &self.shown else { return Ok(()) };
        let shown: HashSet<(&str, &str)> =
            shown.iter().map(|(address, action)| (address.as_str(), action.as_str())).collect();
        let unshown = plan.outline().filter(|(address, action)| !shown.contains(&(address, action.as_str())));
        let unshown: Vec<String> =
            unshown.map(|(address, action)| format!("{} ({action})", self.secrets.redact(address))).collect();
        if unshown.is_empty() {
            Ok(())
        } else {
            Err(stale(format!("it would now do more than was planned: {}", listing(unshown))))
        }
    }

    /// Plans what `run` would do, after `reversal` if there is one, and keeps that plan.
    pub fn plan_and_keep(
        &mut self,
        run: &mut Run,
        reversal: Option<&Reversal>,
        protected: &Globs,
        shows: bool,
    ) -> Result<StoredPreview> {
        let Some(reversal) = reversal else {
            return self.plan(run).and_then(|new_plan| self.keep(run, new_plan, protected, shows));
        };
        let (backend_state, values, mut kept) = (run.backend_state()?, run.values.clone(), None);
        reversal.plan(run, self, |planner, copy, new_plan| {
            let outline: Vec<_> =
                new_plan.plan.outline().map(|(address, action)| (address.to_owned(), action)).collect();
            let may_have_changes = new_plan.may_have_changes || !outline.is_empty();
            let mut new = planner.keep(copy, NewPlan { may_have_changes, ..new_plan }, protected, shows)?;
            new.plan = SavedPlan { backend_state, values, outline: Some(outline), ..new.plan };
            kept = Some(new);
            Ok(())
        })?;
        kept.ok_or_else(Error::bug)
    }

    /// The engine takes an address that matches nothing for a plan with nothing to do.
    fn check_addresses(&self, plan: &EnginePlan) -> Result<()> {
        let is_inside = |address: &str, target: &str| {
            address.strip_prefix(target).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let targets =
            self.targets.iter().filter(|target| !plan.addresses.iter().any(|known| is_inside(known, target)));
        let is_remade = |address: &String| {
            plan.changes.iter().any(|change| change.raw_address == *address && change.does("create"))
        };
        let unmatched = targets.map(|address| ("the target", address));
        let unmatched = unmatched.chain(
            self.replace
                .iter()
                .filter(|address| !is_remade(address))
                .map(|address| ("the address to replace", address)),
        );
        Error::all(unmatched.map(|(what, address)| {
            Error::new(format!("{what} `{address}` matches no resource instance")).help(suggestion(
                address,
                plan.addresses.iter().map(String::as_str),
                "known addresses",
            ))
        }))
    }

    pub fn keep(
        &mut self,
        run: &mut Run,
        new_plan: NewPlan,
        protected: &Globs,
        shows: bool,
    ) -> Result<StoredPreview> {
        self.check_addresses(&new_plan.plan)?;
        let host = run.host;
        let document = marked_document(
            &new_plan.json,
            run.sensitive_variables(),
            &run.values.output_secrets,
            &mut self.secrets,
        )?;
        let mut diff = new_plan.plan.diff(&document, &self.secrets);
        if diff.iter().any(|resource| resource.loss().is_some()) {
            trace_variables(&mut diff, &run.references()?);
        }
        let file = run.plan_file()?;
        let documents = PlanDocuments {
            file: host.write_blob(&file)?,
            json: store(host, &document)?,
            diff: store(host, &diff)?,
        };
        let outputs =
            document.get("output_changes").and_then(Value::as_map).into_iter().flat_map(|all| all.iter());
        let is_deleted = |change: &Value| change.get("actions") == Some(&vec!["delete".into()].into());
        let manifest = run.workdir.manifest()?.ok_or_else(|| Error::new("the working folder is gone"))?;
        let plan = SavedPlan {
            file: documents.file.clone(),
            has_changes: new_plan.may_have_changes && new_plan.plan.has_changes(),
            snapshot: run.snapshot.clone(),
            values: run.values.clone(),
            written: WrittenFiles::capture(run.workdir, &manifest, host)?,
            engine: run.engine.version.to_string(),
            seed_lineage: run.recorder.seed_lineage.clone(),
            backend_state: run.backend_state()?,
            outputs: outputs
                .filter(|(_, change)| !is_deleted(change))
                .map(|(name, _)| name.text.clone())
                .collect(),
            protected: destroyed_among(&new_plan.plan, protected),
            edits: run.notes.planned_edits.clone(),
            outline: None,
            encrypts: run.may_encrypt(),
        };
        let preview = Preview {
            plain_variables: plain_variables(&document),
            foreseen: Some(self.foresight.after(&document, &file, &self.secrets)),
            outcome: if plan.has_changes { PlanOutcome::Changes } else { PlanOutcome::NoChanges },
            counts: new_plan.plan.counts(),
            protected: plan.protected.clone(),
            documents: Some(documents),
            ..Preview::default()
        };
        let text = shows.then(|| run.show_text()).transpose()?;
        let shown = text.map(|text| [document, self.secrets.redact(&text).into()]);
        Ok(StoredPreview { preview, plan, shown })
    }
}

impl Module<'_> {
    pub(super) fn planner(&self, desired: Option<&Values>) -> Planner {
        let options = &self.request.options;
        Planner {
            destroys: false,
            must_refresh: false,
            targets: desired
                .filter(|_| options.targets.is_empty())
                .map_or(&options.targets, |values| &values.options.targets)
                .clone(),
            replace: options.replace.clone(),
            guard: self.guard(desired),
            only_mends: options.only_mends,
            secrets: self.secrets.clone(),
            checks: Checks::default(),
            shown: None,
            // A plan that is made in the preparations is of a world that the nodes before it have yet to change.
            limit: options.shown.clone().filter(|_| self.request.purpose == Purpose::Run),
            foresight: Foresight::default(),
        }
    }
}

pub fn store(host: &dyn Host, part: &impl Serialize) -> Result<BlobId> {
    host.write_blob(&serde_json::to_vec(part).context(|| "cannot store the plan")?)
}

/// Returns the variables whose values the marked `document` shows in clear.
pub fn plain_variables(document: &Value) -> Vec<String> {
    let variables = document.get("variables").filter(|all| !all.secret).and_then(Value::as_map);
    let plain = variables.into_iter().flat_map(|all| all.iter()).filter(|(_, value)| !value.holds_secret());
    plain.map(|(name, _)| name.text.clone()).collect()
}
