//! Plans an apply or a destroy, and changes nothing.

use super::desired::ModuleSettings;
use super::planner::{Planner, StoredPreview};
use super::record::Record;
use super::saved::Saved;
use super::session::RunMode;
use super::{Module, Values};
use crate::model::{
    Answer, Context, Error, ErrorKind, PlanOutcome, PlannedReads, Preview, Result, Upstream, Value,
};
use crate::plugin::terraform::run::{EngineCause, Run};

impl Module<'_> {
    pub fn preview_apply(&mut self) -> Result<()> {
        self.plan_apply(self.request.options.shows_plan)
    }

    /// Cloudify's `terraform.plan`.
    pub fn show_plan(&mut self) -> Result<()> {
        self.record.is_draft = true;
        self.plan_apply(true)
    }

    fn plan_apply(&mut self, shows: bool) -> Result<()> {
        let options = &self.request.options;
        if options.is_destroyed_first {
            self.record = Record { is_draft: true, ..std::mem::take(&mut self.record).after_destroy() };
        }
        let ModuleSettings { reload, origin, values, is_known, unknowns } = self.read_settings()?;
        if reload.destroy_previous {
            return Err(Error::new("`destroy_previous` cannot be planned").help(
                "uninstall the node and install it again, or update the deployment with `--reinstall-list`",
            ));
        }
        let has_new_engine = self.follow_engine()?;
        let Some(source) = origin.map(|origin| self.source(origin)).transpose()? else {
            return self.defer(
                shows,
                (Preview::without_speculation("its source is not known yet"), Saved::default()),
            );
        };
        let reversal = if options.is_destroyed_first { None } else { self.reversal()? };
        let speculation = self.speculation(&values, unknowns, reversal.as_ref());
        if !is_known || options.is_destroyed_first || options.planned_reads == PlannedReads::Uncertain {
            let deferred = self.speculate(&source, &values, &speculation)?;
            return self.defer(shows, deferred);
        }
        if reversal.is_none() && self.is_untouched(&source, &values, has_new_engine)? {
            return self.answer_with(Preview::default(), &source.saved());
        }
        self.learn_state_secrets()?;
        let mut planner =
            Planner { foresight: self.foresight(&values)?, ..self.planner_with_checks(&values)? };
        let (versions, mut kept, mut speculated) = (self.applied_versions(has_new_engine)?, None, None);
        let mut work = |run: &mut Run| {
            if run.would_plan_too_early(options.upstream)? {
                return speculated
                    .insert(speculation.plan(run, &mut planner))
                    .as_ref()
                    .map(drop)
                    .map_err(Error::clone);
            }
            let mut new = planner.plan_and_keep(run, reversal.as_ref(), &speculation.protected, shows)?;
            new.preview.upgrades = versions.upgrades_by(run)?;
            if !new.preview.upgrades.is_empty() {
                (new.preview.outcome, new.plan.has_changes) = (PlanOutcome::Changes, true);
            }
            kept = Some(new);
            Ok(())
        };
        let ran = self.session(source.run_spec(&values, RunMode::Preview), &mut work).result;
        let deferred = match (ran, speculated) {
            (ran, Some(speculated)) => {
                let (preview, saved) = self.deferred(&source, ran.and(speculated))?;
                (Preview { reads_data_early: true, ..preview }, saved)
            }
            (Err(error), None) if self.may_work_later(&error, &values) => {
                let (preview, saved) = self.speculate(&source, &values, &speculation)?;
                let reason = "it cannot be planned until the nodes that it waits for are applied";
                (Preview { reason: Some(reason.to_owned()), ..preview }, saved)
            }
            (ran, None) => {
                // A first apply does more than its plan says: it gives the Module its outputs.
                if let Some(kept) = kept.as_mut().filter(|_| self.record.applied.is_none()) {
                    kept.preview.outcome = PlanOutcome::Changes;
                }
                return ran.and_then(|()| self.answer_with_kept(kept, source.saved()));
            }
        };
        self.defer(shows, deferred)
    }

    /// A value can be known before the thing that it names exists, such as a bucket, a role or a file.
    fn may_work_later(&self, error: &Error, values: &Values) -> bool {
        let options = &self.request.options;
        let has_new_values = self.record.applied.as_ref().is_none_or(|applied| {
            options.planned_reads != PlannedReads::None && !applied.values.gives_the_same_as(values)
        });
        options.upstream == Upstream::WillChange
            && has_new_values
            && matches!(error.kind, ErrorKind::Repeatable | ErrorKind::Transient)
            && !EngineCause::InvalidModule.explains(error)
    }

    fn defer(&mut self, shows: bool, (preview, saved): (Preview, Saved)) -> Result<()> {
        if shows {
            let text = "Not planned: it reads from a node that has changes of its own.";
            self.published.extend([("plan", Value::null()), ("plain_text_plan", text.into())]);
        }
        self.answer_with(preview, &saved)
    }

    pub fn preview_destroy(&mut self) -> Result<()> {
        let Some(applied) = self.applied_to_destroy()? else {
            return self.answer_with_kept(None, Saved::default());
        };
        self.learn_state_secrets()?;
        let (mut planner, protected) =
            (Planner { destroys: true, ..self.planner(None) }, self.protected_patterns(None));
        let (reversal, mut kept) = (self.reversal_of_imports()?, None);
        self.as_applied(&applied, |run| {
            planner.plan_and_keep(run, reversal.as_ref(), &protected, false).map(|new| kept = Some(new))
        })?;
        self.answer_with_kept(kept, Saved::default())
    }

    pub(super) fn answer_with_kept(&mut self, kept: Option<StoredPreview>, saved: Saved) -> Result<()> {
        let Some(StoredPreview { preview, plan, shown }) = kept else {
            return self.answer_with(Preview::default(), &saved);
        };
        self.published.extend(["plan", "plain_text_plan"].into_iter().zip(shown.into_iter().flatten()));
        self.answer_with(preview, &Saved { plan: Some(plan), ..saved })
    }

    fn answer_with(&mut self, preview: Preview, saved: &Saved) -> Result<()> {
        let saved = serde_json::to_value(saved).context(|| "cannot store the plan")?;
        self.answer = Answer::Preview(Box::new(Preview { saved: Some(saved), ..preview }));
        Ok(())
    }

    /// Learns the secrets in the state, because a plan leaves some of them unmarked.
    pub(super) fn learn_state_secrets(&mut self) -> Result<()> {
        crate::plugin::terraform::state::Baseline::read(&self.recorder.starting_state(), &mut self.secrets)
            .map(drop)
    }
}
