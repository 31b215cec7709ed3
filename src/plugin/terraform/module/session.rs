//! Builds a Module's working folder, runs the engine in it, and stores what it left there, however the run ends.

use super::initialising::{init, init_if_needed, work_or_init};
use super::record::{Applied, Attempt, Record};
use super::sensitive::{conceal_variables, with_schemas};
use super::state_copy::{BackendSync, StateStorage, SyncEvent};
use super::{Module, Snapshot, Values, not_installed, save};
use crate::model::{Error, ErrorKind, Level, Result};
use crate::plugin::terraform::engine::Engine;
use crate::plugin::terraform::run::{
    EngineCause, Part, PlanOptions, Run, RunNotes, Workdir, WrittenFiles, explain_lock,
};
use crate::plugin::terraform::state::{Inventory, StatePlace, StateRecorder};

pub struct SessionResult {
    pub result: Result<()>,
    /// Whether the engine began to change resources.
    pub touched: bool,
    /// Whether it was refused because it would leave the state behind in another backend or workspace.
    pub would_move_state: bool,
}

/// What a run may do, which decides how its folder is initialised and what is stored afterwards.
pub enum RunMode {
    /// The attempt is stored as the last apply just before the work, so that a destroy knows what to undo if kedge dies.
    Apply(Box<Attempt>),
    /// The run works on what was last applied, and may change the state.
    ChangeState,
    /// The run plans the source of the last apply, and changes no state.
    DriftCheck {
        /// Whether it gets only the files that the module is known to read.
        is_narrow: bool,
    },
    /// The run plans any source, and changes no state.
    Preview,
    /// As `Preview`, for a plan that is never applied.
    Speculative,
    /// The run always starts with `init`, which may be of another backend. It saves no plan and stores no state.
    FreshInit,
}

/// Which of the files that earlier runs wrote are put back.
#[derive(Clone, Copy)]
pub enum RestoredFiles<'a> {
    All,
    /// Child modules are fetched again, as the source is.
    WithoutChildModules,
    WithDependenciesOf(&'a WrittenFiles),
    Exactly(&'a WrittenFiles),
}

/// This says what one session runs: which source, with which values and files, and in which mode.
pub struct RunSpec<'a> {
    pub snapshot: &'a Snapshot,
    pub values: Values,
    pub files: RestoredFiles<'a>,
    pub mode: RunMode,
}

impl RunSpec<'_> {
    /// Returns the same run as a preview, which changes nothing.
    pub fn as_preview(&self) -> Self {
        Self { values: self.values.clone(), mode: RunMode::Preview, ..*self }
    }
}

impl Applied {
    /// Describes a run of the source that was applied, with all the files that it wrote.
    pub(super) fn run_spec(&self, values: Values, mode: RunMode) -> RunSpec<'_> {
        RunSpec { snapshot: &self.snapshot, values, files: RestoredFiles::All, mode }
    }
}

pub(super) type Work<'a> = &'a mut dyn FnMut(&mut Run) -> Result<()>;

impl Module<'_> {
    /// Runs `work` in an initialised folder.
    pub(super) fn session(
        &mut self,
        RunSpec { snapshot, values, files, mode }: RunSpec,
        work: Work,
    ) -> SessionResult {
        let read_only = matches!(
            mode,
            RunMode::DriftCheck { .. } | RunMode::Preview | RunMode::Speculative | RunMode::FreshInit
        );
        let engine = match self.engine() {
            Ok(engine) => engine,
            Err(error) => {
                return SessionResult { result: Err(error), touched: false, would_move_state: false };
            }
        };
        if !read_only {
            engine.publish(self.published);
        }
        let Self { host, machine, workdir, recorder, record, request, secrets, published, .. } = self;
        let work = &mut |run: &mut Run| with_schemas(run, work);
        let (place, encrypted_file) = (record.place.clone(), record.encrypted_file(|| recorder.blob()));
        let mut run = Run {
            host: *host,
            machine,
            engine: &engine,
            workdir,
            snapshot,
            values,
            recorder,
            place,
            notes: RunNotes {
                read_only,
                encrypted_file,
                is_speculative: matches!(mode, RunMode::Speculative),
                ..RunNotes::default()
            },
        };
        let steps = || {
            match mode {
                RunMode::DriftCheck { is_narrow: true } => workdir.build(&snapshot.narrowed(), *host)?,
                _ => workdir.build(snapshot, *host)?,
            }
            restore(files, record.written.as_ref(), &run)?;
            let retyped = run.texts_as_declared(&run.values.variables).into();
            secrets.learn(&retyped);
            host.conceal(&retyped);
            conceal_variables(&run, secrets, published);
            run.check_backend(matches!(
                mode,
                RunMode::DriftCheck { .. } | RunMode::Preview | RunMode::Speculative
            ))?;
            let old_workspace = record.applied.as_ref().map(|applied| applied.values.workspace());
            old_workspace.iter().try_for_each(|old| run.check_workspace_stays(old.as_deref()))?;
            if read_only {
                return run_read_only(&mut run, record, files, &mode, &request.task.execution_id, work);
            }
            let is_unplaced = record.applied.is_none()
                && run.recorder.resources() > 0
                && matches!(record.place, StatePlace::Database(_));
            let (initialised, skipped_init) =
                match is_unplaced || record.copy.sync == BackendSync::BackendBehind {
                    true => (init(&mut run, files, is_unplaced)?, None),
                    false => init_if_needed(&mut run, record, files, &request.task.execution_id)?,
                };
            record.initialised = Some(initialised);
            (record.place, record.copy.storage) =
                (run.place.clone(), StateStorage::skipped_if(run.recorder.skips_storage));
            if is_unplaced {
                record.copy.note(SyncEvent::NotSaved(&record.place));
            }
            if record.copy.sync == BackendSync::BackendBehind {
                push_unsaved_state(&mut run, request.force)?;
                record.copy.note(SyncEvent::Reconciled);
            }
            std::fs::remove_file(workdir.kept_errored_state()).ok();
            if let RunMode::Apply(attempt) = mode {
                record.applied = Some(Applied::begun(snapshot, &run.values, &attempt));
                record.attempt = Some(*attempt);
            }
            record.copy.note(SyncEvent::RunStarts(&record.place));
            save(record, *host)?;
            work_or_init(&mut run, files, skipped_init, work, |initialised| {
                record.initialised = Some(initialised)
            })
        };
        let result = steps().map_err(|error| explain_lock(error, request));
        let Run { notes, values, .. } = run;
        if notes.pulled {
            record.copy.note(SyncEvent::Pulled);
        }
        record.sensitive_attributes.add_all(&notes.sensitive_attributes);
        secrets.attributes.add_all(&notes.sensitive_attributes);
        if let Some(attempt) = record.attempt.as_mut().filter(|_| !notes.planned_outputs.is_empty()) {
            attempt.outputs.get_or_insert(notes.planned_outputs);
        }
        let (result, touched) = match self.finish_run(notes.exit_code, Some(values)) {
            Ok(summary) => (summary.added_to(result), summary.touched),
            Err(error) => (Error::all(result.err().into_iter().chain([error])).map_err(not_retried), true),
        };
        SessionResult { result, touched, would_move_state: notes.would_move_state }
    }

    /// Learns whether `snapshot` could be applied from nothing.
    pub(super) fn trial_plan(&mut self, snapshot: &Snapshot, values: &Values) -> Result<()> {
        let (checks, secrets) = (self.checks()?, self.secrets.clone());
        let options = PlanOptions { without_refresh: true, ..PlanOptions::default() };
        self.without_state(snapshot, values, &mut |run| {
            super::checks::plan_checked(run, &options, &checks, &secrets)
        })
    }

    /// Runs `work` in a folder of its own, with an empty state that is thrown away.
    pub(super) fn without_state(&mut self, snapshot: &Snapshot, values: &Values, work: Work) -> Result<()> {
        let folder = self.machine.fetcher.temp_dir()?;
        let workdir = Workdir::new(folder.path().to_owned());
        workdir.build(snapshot, self.host)?;
        self.record
            .written
            .iter()
            .try_for_each(|written| written.restore(&workdir, snapshot, Part::ButChildModules, self.host))?;
        let mut run = Run {
            host: self.host,
            machine: self.machine,
            engine: &self.engine()?,
            workdir: &workdir,
            snapshot,
            values: Values { log_stdout: false, ..values.clone() },
            recorder: &mut StateRecorder::discarding(None)?,
            place: StatePlace::default(),
            notes: RunNotes { read_only: true, ..RunNotes::default() },
        };
        conceal_variables(&run, &mut self.secrets, self.published);
        run.check_backend(false)?;
        run.init_without_state()?;
        run.values = run.values.clone().with_local_backend();
        run.init(false)?;
        with_schemas(&mut run, work)
    }

    pub(super) fn engine(&self) -> Result<Engine> {
        let spec = self.record.engine.as_ref().ok_or_else(|| not_installed(self.request))?;
        Engine::obtain(spec, self.machine, self.host)
    }
}

fn restore(files: RestoredFiles, current: Option<&WrittenFiles>, run: &Run) -> Result<()> {
    let parts = match files {
        RestoredFiles::All => vec![(current, Part::All)],
        RestoredFiles::WithoutChildModules => vec![(current, Part::ButChildModules)],
        RestoredFiles::WithDependenciesOf(other) => {
            vec![(current, Part::ButChildModules), (Some(other), Part::Dependencies)]
        }
        RestoredFiles::Exactly(written) => vec![(Some(written), Part::All)],
    };
    parts.into_iter().try_for_each(|(written, part)| {
        written.map_or(Ok(()), |written| written.restore(run.workdir, run.snapshot, part, run.host))
    })
}

fn run_read_only(
    run: &mut Run,
    record: &mut Record,
    files: RestoredFiles,
    mode: &RunMode,
    execution_id: &str,
    work: Work,
) -> Result<()> {
    if record.copy.sync == BackendSync::BackendBehind {
        return Err(Error::new("the backend lacks the latest state, which only kedge has")
            .help("resume the execution that failed to save it, or refresh the Module"));
    }
    if matches!(mode, RunMode::FreshInit) {
        return init(run, files, true).and_then(|_| work(run));
    }
    let (initialised, skipped_init) = init_if_needed(run, record, files, execution_id)?;
    let mut own = skipped_init.is_none().then_some(initialised);
    let worked = work_or_init(run, files, skipped_init, work, |initialised| own = Some(initialised));
    if own.is_some() && matches!(mode, RunMode::DriftCheck { .. }) {
        record.initialised = own;
        save(record, run.host)?;
    }
    worked
}

/// Gives the backend the state that it failed to take, before the engine can act on its old one.
fn push_unsaved_state(run: &mut Run, force: bool) -> Result<()> {
    let state = run.recorder.starting_state().into_owned();
    match run.push(&state, false) {
        Ok(()) => run.host.log(Level::Info, "The backend now has the state that only kedge had"),
        Err(error) if !EngineCause::PushRefused.explains(&error) => {
            return Err(error.help(
                "the backend lacks the latest state, which kedge has; repair the backend and run this again",
            ));
        }
        // A backend counts the serial up as it takes a state, and a kill may have come just after that.
        Err(_) if has_taken(run)? => run.pull()?,
        Err(_) if force => run
            .host
            .log(Level::Warning, "going on with the backend's state; kedge's stays in `kedge state list`"),
        Err(error) => {
            return Err(not_retried(error)
                .help("kedge has a state for the backend, but the backend holds another")
                .help(
                    "add `--force` to go on with the backend's; `kedge state restore` brings kedge's back",
                ));
        }
    }
    Ok(())
}

fn has_taken(run: &mut Run) -> Result<bool> {
    let lineage = run.recorder.identity().map(|ours| ours.lineage.clone());
    let Some(there) = run.read_backend()?.filter(|there| Some(&there.identity.lineage) == lineage.as_ref())
    else {
        return Ok(false);
    };
    Ok(Inventory::of(Some(&there.content))?.has_the_same_objects_as(&run.recorder.inventory()?))
}

/// Makes sure that the error is not retried, whatever the operation's settings say.
pub(super) fn not_retried(error: Error) -> Error {
    if error.kind == ErrorKind::Cancelled { error } else { error.kind(ErrorKind::Failed) }
}
