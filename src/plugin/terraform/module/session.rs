//! One visit to the working folder: build it, run the engine, and store what is in it on every way out.

use super::record::Applied;
use super::{Module, Snapshot, Values, not_installed, save};
use crate::model::{Error, Level, Result, Value};
use crate::plugin::terraform::engine::Engine;
use crate::plugin::terraform::run::{self, Run, Workdir};
use crate::plugin::terraform::state::{Keeper, StatePlace, publish_state};

pub struct Ended {
    pub result: Result<()>,
    /// Whether the engine began to change resources.
    pub touched: bool,
    pub outputs: Vec<String>,
}

type Work<'a> = &'a mut dyn FnMut(&mut Run) -> Result<()>;

impl Module<'_> {
    /// Runs `work` after `init`.
    pub(super) fn session(&mut self, snapshot: &Snapshot, values: Values, work: Work) -> Ended {
        self.session_noting(None, snapshot, values, work)
    }

    /// As `session`, with `attempt` stored as the last apply once `init` has worked.
    pub(super) fn session_noting(
        &mut self,
        attempt: Option<Applied>,
        snapshot: &Snapshot,
        values: Values,
        work: Work,
    ) -> Ended {
        let engine = match self.engine() {
            Ok(engine) => engine,
            Err(error) => return Ended { result: Err(error), touched: false, outputs: Vec::new() },
        };
        engine.publish(self.published);
        let Self { host, workdir, keeper, record, .. } = self;
        let place = record.place.clone();
        let mut run = Run {
            host: *host,
            engine: &engine,
            workdir,
            snapshot,
            values,
            keeper,
            place,
            transcript: Default::default(),
        };
        let result = workdir.build(snapshot, record.written.as_ref(), *host).and_then(|()| {
            run.init()?;
            record.place = run.place.clone();
            record.applied = attempt.or(record.applied.take());
            save(record, *host)?;
            work(&mut run)
        });
        let transcript = run.transcript;
        let put_away = self.put_away(Some(snapshot), transcript.touched || result.is_ok());
        Ended {
            result: Error::all(result.err().into_iter().chain(put_away.err())),
            touched: transcript.touched,
            outputs: transcript.outputs,
        }
    }

    /// Plans `snapshot` from nothing, in a folder of its own, to learn whether it could be applied.
    pub(super) fn try_out(&self, snapshot: &Snapshot, values: Values) -> Result<()> {
        let folder = self.site.fetcher.temp_dir()?;
        let workdir = Workdir::new(folder.path().to_owned());
        workdir.build(snapshot, self.record.written.as_ref(), self.host)?;
        let mut run = Run {
            host: self.host,
            engine: &self.engine()?,
            workdir: &workdir,
            snapshot,
            values: Values { log_stdout: false, ..values.with_local_backend() },
            keeper: &mut Keeper::discarding(),
            place: StatePlace::default(),
            transcript: Default::default(),
        };
        run.init()?;
        run.plan().map(drop)
    }

    /// Takes over what a run left behind when its kedge died.
    pub(super) fn recover(&mut self) -> Result<()> {
        if !self.workdir.run().exists() {
            return Ok(());
        }
        if run::engine_is_alive(&self.workdir) {
            return Err(Error::new("the engine of an earlier run is still working on this module")
                .help("let it finish, then run this again: its state will be picked up"));
        }
        self.host.log(Level::Warning, "an earlier run was cut short; keeping the state that it left");
        self.put_away(None, true)?;
        self.publish().map(drop)
    }

    /// The folder is removed only when all in it is stored. Otherwise the next operation tries again.
    fn put_away(&mut self, snapshot: Option<&Snapshot>, keep_files: bool) -> Result<()> {
        let manifest = self.workdir.manifest();
        if let Some(manifest) = &manifest {
            let mut store = || {
                run::collect_state(&self.workdir, &manifest.snapshot, &manifest.place, &mut self.keeper)?;
                if keep_files {
                    self.record.written = Some(self.workdir.capture(manifest, self.host)?);
                }
                save(&self.record, self.host)
            };
            store().map_err(|error| {
                error.help(format!(
                    "the state is safe in {}; the next run stores it",
                    self.workdir.run().display()
                ))
            })?;
        }
        self.workdir.clear(snapshot.or(manifest.as_ref().map(|manifest| &manifest.snapshot)))
    }

    /// Fills the runtime properties from the stored state, and returns what is sensitive in it.
    pub(super) fn publish(&mut self) -> Result<Value> {
        let declared = self.record.applied.as_ref().map_or(&[][..], |applied| &applied.outputs);
        let sensitive = publish_state(self.keeper.content(), declared, &self.secrets, self.published)?;
        self.host.conceal(&sensitive);
        Ok(sensitive)
    }

    fn engine(&self) -> Result<Engine> {
        let spec = self.record.engine.as_ref().ok_or_else(|| not_installed(self.request))?;
        Engine::obtain(spec, self.site, self.host)
    }
}
