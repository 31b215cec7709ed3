//! Whether a run needs an `init`. It does without where it can, and runs one after all if the engine asks for it.

use super::record::Record;
use super::session::{RestoredFiles, Work};
use crate::model::Result;
use crate::plugin::terraform::run::{Initialised, Run};

/// Says that `init` was skipped, so that it can still be run if the engine asks for it.
pub struct SkippedInit {
    /// The lock file that the module had before one was borrowed.
    lock_file: Option<Vec<u8>>,
}

/// An upgrade would replace the providers and child modules that a plan or a revision has settled on.
pub fn init(run: &mut Run, files: RestoredFiles, is_unplaced: bool) -> Result<Initialised> {
    let upgrade = run.values.provider_upgrade;
    run.values.provider_upgrade &= matches!(files, RestoredFiles::WithoutChildModules);
    let initialised = run.init(is_unplaced);
    run.values.provider_upgrade = upgrade;
    initialised
}

pub fn init_if_needed(
    run: &mut Run,
    record: &Record,
    files: RestoredFiles,
    execution_id: &str,
) -> Result<(Initialised, Option<SkippedInit>)> {
    let skipped_init = SkippedInit { lock_file: run.lock_file()? };
    match (&record.initialised, files) {
        (None, RestoredFiles::WithoutChildModules) => {
            let (initialised, is_borrowed) = run.init_or_borrow(execution_id)?;
            Ok((initialised, is_borrowed.then_some(skipped_init)))
        }
        (
            Some(earlier),
            RestoredFiles::All | RestoredFiles::WithDependenciesOf(_) | RestoredFiles::Exactly(_),
        ) if run.reuse_init(earlier)? => Ok((earlier.clone(), Some(skipped_init))),
        _ => Ok((init(run, files, false)?, None)),
    }
}

pub fn work_or_init(
    run: &mut Run,
    files: RestoredFiles,
    skipped_init: Option<SkippedInit>,
    work: Work,
    note: impl FnOnce(Initialised),
) -> Result<()> {
    match (work(run), skipped_init) {
        (Err(error), Some(SkippedInit { lock_file })) if run.needs_init_after(&error) => {
            run.put_lock_file_back(lock_file.as_deref())?;
            note(init(run, files, false)?);
            work(run)
        }
        (result, _) => result,
    }
}
