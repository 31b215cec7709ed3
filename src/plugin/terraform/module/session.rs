//! One visit to the working folder: build it, run the engine, and store what is in it on every way out.

use super::record::{Applied, Attempt};
use super::{Module, Snapshot, Values, not_installed, save};
use crate::model::{Error, ErrorKind, Level, Result};
use crate::plugin::terraform::engine::Engine;
use crate::plugin::terraform::run::{Run, Workdir};
use crate::plugin::terraform::state::{Keeper, StatePlace};

pub struct Ended {
    pub result: Result<()>,
    /// Whether the engine began to change resources.
    pub touched: bool,
}

type Work<'a> = &'a mut dyn FnMut(&mut Run) -> Result<()>;

impl Module<'_> {
    /// Runs `work` after `init`. An `attempt` is stored as the last apply just before that: if kedge
    /// dies, a destroy must still know what to undo.
    pub(super) fn session(
        &mut self,
        snapshot: &Snapshot,
        values: Values,
        attempt: Option<Attempt>,
        work: Work,
    ) -> Ended {
        let engine = match self.engine() {
            Ok(engine) => engine,
            Err(error) => return Ended { result: Err(error), touched: false },
        };
        engine.publish(self.published);
        let Self { host, workdir, keeper, record, request, .. } = self;
        let place = record.place.clone();
        let mut run = Run {
            host: *host,
            engine: &engine,
            workdir,
            snapshot,
            values,
            keeper,
            place,
            notes: Default::default(),
        };
        let mut visit = |attempt: Option<Attempt>| {
            workdir.build(snapshot, *host)?;
            // An apply fetches child modules again, as it does the source.
            record
                .written
                .iter()
                .try_for_each(|written| written.restore(workdir, snapshot, attempt.is_none(), *host))?;
            let is_unplaced = record.applied.is_none()
                && run.keeper.resources() > 0
                && matches!(record.place, StatePlace::Held(_));
            run.init(is_unplaced)?;
            record.place = run.place.clone();
            record.backend_is_behind |= is_unplaced && !matches!(record.place, StatePlace::Held(_));
            if record.backend_is_behind {
                catch_up(&mut run, request.force)?;
                record.backend_is_behind = false;
            }
            std::fs::remove_file(workdir.kept_errored_state()).ok();
            if attempt.is_some() {
                record.applied = Some(Applied::begun(snapshot, &run.values));
                record.attempt = attempt;
            }
            record.copy_is_stale = matches!(record.place, StatePlace::Remote(_));
            save(record, *host)?;
            work(&mut run)
        };
        let result = visit(attempt);
        let exit_code = run.notes.exit_code;
        record.copy_is_stale &= !run.notes.pulled;
        match self.conclude(exit_code) {
            Ok(conclusion) => Ended { result: conclusion.added_to(result), touched: conclusion.touched },
            Err(error) => Ended {
                result: Error::all(result.err().into_iter().chain([error])).map_err(not_retried),
                touched: true,
            },
        }
    }

    /// Learns, in a folder of its own, whether `snapshot` could be applied from nothing.
    pub(super) fn try_out(&self, snapshot: &Snapshot, values: &Values) -> Result<()> {
        let folder = self.site.fetcher.temp_dir()?;
        let workdir = Workdir::new(folder.path().to_owned());
        workdir.build(snapshot, self.host)?;
        self.record
            .written
            .iter()
            .try_for_each(|written| written.restore(&workdir, snapshot, false, self.host))?;
        let mut run = Run {
            host: self.host,
            engine: &self.engine()?,
            workdir: &workdir,
            snapshot,
            values: Values { log_stdout: false, ..values.clone() },
            keeper: &mut Keeper::discarding(),
            place: StatePlace::default(),
            notes: Default::default(),
        };
        run.init_without_state()?;
        run.values = run.values.clone().with_local_backend();
        run.init(false)?;
        run.plan().map(drop)
    }

    pub(super) fn engine(&self) -> Result<Engine> {
        let spec = self.record.engine.as_ref().ok_or_else(|| not_installed(self.request))?;
        Engine::obtain(spec, self.site, self.host)
    }
}

/// Gives the backend the state that it failed to take, before the engine can act on its old one.
fn catch_up(run: &mut Run, force: bool) -> Result<()> {
    let state = run.keeper.starting_state();
    match run.push(&state, false) {
        Ok(()) => run.host.log(Level::Info, "The backend now has the state that only kedge had"),
        Err(error) if !error.to_string().contains("cannot import state") => {
            return Err(error.help(
                "the backend lacks the latest state, which kedge has; repair the backend and run this again",
            ));
        }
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

/// Never to be retried, whatever the operation's settings.
pub(super) fn not_retried(error: Error) -> Error {
    if error.kind == ErrorKind::Cancelled { error } else { error.kind(ErrorKind::Failed) }
}
