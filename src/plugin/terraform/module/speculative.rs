//! The preview of a deferred Module: a plan with unknown variables, which is only read and never applied.

use std::collections::HashSet;

use super::desired::Source;
use super::planner::{Planner, plain_variables, store};
use super::protection::destroyed_among;
use super::reversal::Reversal;
use super::saved::Saved;
use super::session::RunMode;
use super::transfer::StateAhead;
use super::{Module, Values};
use crate::model::{
    Data, Error, ErrorKind, Globs, Level, Map, PlannedReads, Preview, Result, SpeculativePlan, Upstream,
    Value, without_keys,
};
use crate::plugin::terraform::config::{References, make_unknown};
use crate::plugin::terraform::plan::{
    EnginePlan, PlanDocument, declared_resources, marked_document, trace_variables,
};
use crate::plugin::terraform::run::{EngineCause, GENERATED_PREFIXES, Run, WrittenFiles};
use crate::plugin::terraform::state::Baseline;

const VARIABLE_PREFIX: &str = "TF_VAR_";
const EARLY_DATA: &str = "its data sources were read before the nodes that it waits for are applied";
const UNCERTAIN_VALUES: &str = "it reads from a node whose own preview may not come true";

/// The variables of a Module that are not wholly known yet.
pub struct Unknowns {
    variables: Map,
    /// Whether it is not even known which variables are given.
    may_be_any: bool,
}

/// What a speculative plan needs beside its run.
pub struct Speculation {
    /// The error says why no plan can be made.
    unknowns: Result<Unknowns>,
    pub protected: Globs,
    upstream: Upstream,
    planned_reads: PlannedReads,
    state_ahead: Option<StateAhead>,
}

/// A deferred preview, with the lock file and child modules that it was made with.
type Speculated = (Preview, Option<WrittenFiles>);

impl Module<'_> {
    pub(super) fn speculation(
        &self,
        values: &Values,
        unknowns: Option<Unknowns>,
        reversal: Option<&Reversal>,
    ) -> Speculation {
        let unknowns = match unknowns {
            None => Err(Error::new("a setting other than its variables is not known yet")),
            Some(_) if reversal.is_some_and(Reversal::undoes_edits) => {
                Err(Error::new("the rollback edits its state first"))
            }
            Some(unknowns) => Ok(unknowns),
        };
        let (upstream, planned_reads) = (self.request.options.upstream, self.request.options.planned_reads);
        let state_ahead = reversal.and_then(|reversal| reversal.state_ahead.clone());
        Speculation {
            unknowns,
            protected: self.protected_patterns(Some(values)),
            upstream,
            planned_reads,
            state_ahead,
        }
    }

    pub(super) fn speculate(
        &mut self,
        source: &Source,
        values: &Values,
        speculation: &Speculation,
    ) -> Result<(Preview, Saved)> {
        if let Err(obstacle) = &speculation.unknowns {
            return Ok((Preview::without_speculation(obstacle.message()), source.saved()));
        }
        self.learn_state_secrets()?;
        let (mut planner, mut made) =
            (Planner { foresight: self.foresight(values)?, ..self.planner(Some(values)) }, None);
        let mut work = |run: &mut Run| speculation.plan(run, &mut planner).map(|plan| made = Some(plan));
        let ran = match self.request.options.is_destroyed_first {
            true => self.without_state(&source.snapshot, values, &mut work),
            false => self.session(source.run_spec(values, RunMode::Speculative), &mut work).result,
        };
        self.deferred(source, ran.and_then(|()| made.ok_or_else(Error::bug)))
    }

    /// Unless the module itself is wrong, a speculative plan that has failed is no error: it may work at the Module's turn.
    pub(super) fn deferred(
        &self,
        source: &Source,
        speculated: Result<Speculated>,
    ) -> Result<(Preview, Saved)> {
        match speculated {
            Ok((preview, dependencies)) => Ok((preview, Saved { dependencies, ..source.saved() })),
            Err(error) if error.kind == ErrorKind::Cancelled || is_certain(&error) => Err(error),
            Err(error) => {
                let warning = format!("`{}` has no preview: {error}", self.request.instance_id);
                self.host.log(Level::Warning, &warning);
                Ok((Preview::without_speculation(&self.secrets.redact(&in_short(&error))), source.saved()))
            }
        }
    }
}

impl Speculation {
    pub fn plan(&self, run: &mut Run, planner: &mut Planner) -> Result<Speculated> {
        let Some(ahead) = &self.state_ahead else { return self.plan_as_it_is(run, planner) };
        let state = run.host.read_blob(&ahead.state)?;
        Baseline::read(&state, &mut planner.secrets)?;
        run.on_copy(state, |copy| self.plan_as_it_is(copy, planner))
    }

    fn plan_as_it_is(&self, run: &mut Run, planner: &mut Planner) -> Result<Speculated> {
        let unknown = self.unknowns.as_ref().map_err(Error::clone)?.among_those_of(run);
        let (module, flavor, host) = (run.workdir.module(run.snapshot), run.engine.version.flavor, run.host);
        let dependencies =
            run.workdir.manifest()?.map(|manifest| WrittenFiles::capture(run.workdir, &manifest, host));
        let (references, sensitive) = (run.references()?, run.sensitive_variables());
        let mut doubts = self.doubts(run, &references, &unknown)?;
        make_unknown(&module, flavor, &unknown)?;

        let errors = match run.plan(&planner.options(&run.values)) {
            Ok(_) => Vec::new(),
            Err(error) if doubts.is_empty() && is_certain(&error) => return Err(error),
            // What was read too early may be the cause, so that error must not count as certain.
            Err(error) => run.stops_of_partial_plan(error).map_err(|error| match is_certain(&error) {
                true => Error::new(in_short(&error)),
                false => error,
            })?,
        };
        let json = run.show()?;
        let secrets = &mut planner.secrets;
        let mut plan = EnginePlan::of(PlanDocument::read_partial(&json)?, secrets);
        self.state_ahead.iter().for_each(|ahead| plan.add_arrivals(&ahead.arrivals));
        let document = marked_document(&json, sensitive, &run.values.output_secrets, secrets)?;
        let mut foreseen = planner.foresight.after(&document, &run.plan_file()?, secrets);
        foreseen.is_uncertain = !doubts.is_empty();
        doubts.extend(errors.iter().map(|error| secrets.redact(error)));
        let mut diff = plan.diff(&document, secrets);
        trace_variables(&mut diff, &references);
        let speculative = SpeculativePlan {
            counts: plan.counts(),
            diff: store(host, &diff)?,
            missing: if errors.is_empty() { Vec::new() } else { missing_from(&document) },
            doubts,
        };
        let preview = Preview {
            speculative: Some(speculative),
            protected: destroyed_among(&plan, &self.protected),
            plain_variables: plain_variables(&document),
            foreseen: Some(foreseen),
            ..Preview::deferred(None)
        };
        Ok((preview, dependencies.transpose()?))
    }

    /// Returns the reasons why even what the engine does plan may turn out otherwise.
    fn doubts(&self, run: &Run, references: &References, unknown: &Map) -> Result<Vec<String>> {
        let providers =
            references.providers().into_iter().filter(|provider| references.takes_any(provider, unknown));
        let providers = providers.map(|name| format!("the settings of `{name}` are not known yet"));
        let others = [
            (run.would_plan_too_early(self.upstream)?, EARLY_DATA),
            (self.planned_reads == PlannedReads::Uncertain, UNCERTAIN_VALUES),
        ];
        Ok(providers
            .chain(others.into_iter().filter(|doubt| doubt.0).map(|doubt| doubt.1.to_owned()))
            .collect())
    }
}

impl Unknowns {
    /// Moves the unknown variables of the environment among the others. Returns None if anything else in `settings` is unknown.
    pub fn take_from<'a>(values: &mut Values, settings: impl Iterator<Item = &'a Value>) -> Option<Self> {
        let mut may_be_any = false;
        for settings in settings {
            for (name, setting) in settings.as_map()?.iter().filter(|(_, setting)| !setting.is_known()) {
                match (name.text.as_str(), &setting.data) {
                    ("variables", data) => may_be_any |= *data == Data::Unknown,
                    ("environment_variables", Data::Map(_)) | ("state_links", Data::List(_)) => {}
                    _ => return None,
                }
            }
        }
        for (name, _) in values.environment.clone().iter().filter(|(_, own)| !own.is_known()) {
            let variable = name.text.strip_prefix(VARIABLE_PREFIX)?;
            values.environment.remove(&name.text);
            if !values.variables.contains(variable) {
                values.variables.insert(variable, Value::unknown());
            }
        }
        let variables = values.variables.clone().into_iter().filter(|(_, own)| !own.is_known()).collect();
        Some(Self { variables, may_be_any })
    }

    fn among_those_of(&self, run: &Run) -> Map {
        let declared =
            run.declarations().filter(|_| self.may_be_any).unwrap_or_default().variables.into_keys();
        let open = declared.filter(|name| !run.values.variables.contains(name));
        let mut all = self.variables.clone();
        all.extend(open.map(|name| (name, Value::unknown())));
        all
    }
}

/// Whether the apply would fail in the same way. A replacement that `prevent_destroy` refuses may not be needed.
fn is_certain(error: &Error) -> bool {
    EngineCause::InvalidModule.explains(error)
        && !EngineCause::DestroyPrevented.explains(error)
        && !GENERATED_PREFIXES.iter().any(|prefix| error.to_string().contains(prefix))
}

/// The rest of the engine's message quotes the source, which not every reader of a plan may see.
fn in_short(error: &Error) -> String {
    let text = error.to_string();
    let summary = text.lines().find_map(|line| line.trim().strip_prefix("Error: "));
    summary.map_or_else(|| error.message().to_owned(), |summary| format!("{}: {summary}", error.message()))
}

/// Returns the declared resources of which a partial plan has no instance.
fn missing_from(document: &Value) -> Vec<String> {
    let changes = document.get("resource_changes").into_iter().flat_map(Value::children);
    let planned: HashSet<String> =
        changes.filter_map(|change| change.get("address")?.as_str()).map(without_keys).collect();
    declared_resources(document).into_keys().filter(|address| !planned.contains(address)).collect()
}
