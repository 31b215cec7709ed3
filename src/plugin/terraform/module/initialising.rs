//! Whether a run needs an `init`. It does without where it can, and runs one after all if the engine asks for it.

use super::record::Record;
use super::session::{Files, Work};
use crate::model::Result;
use crate::plugin::terraform::run::{Initialised, Run};

/// How `init` was done without.
pub struct Shortcut {
    /// From before.
    lock_file: Option<Vec<u8>>,
}

/// An upgrade would replace the providers and child modules that a plan or a revision has settled on.
pub fn init(run: &mut Run, files: Files, is_unplaced: bool) -> Result<Initialised> {
    let upgrade = run.values.provider_upgrade;
    run.values.provider_upgrade &= matches!(files, Files::WithoutChildModules);
    let initialised = run.init(is_unplaced);
    run.values.provider_upgrade = upgrade;
    initialised
}

pub fn init_if_needed(
    run: &mut Run,
    record: &Record,
    files: Files,
    execution_id: &str,
) -> Result<(Initialised, Option<Shortcut>)> {
    let shortcut = Shortcut { lock_file: run.lock_file()? };
    match (&record.initialised, files) {
        (None, Files::WithoutChildModules) => {
            let (initialised, is_borrowed) = run.init_or_borrow(execution_id)?;
            Ok((initialised, is_borrowed.then_some(shortcut)))
        }
        (Some(earlier), Files::All | Files::WithDependenciesOf(_) | Files::Exactly(_))
            if run.reuse_init(earlier)? =>
        {
            Ok((earlier.clone(), Some(shortcut)))
        }
        _ => Ok((init(run, files, false)?, None)),
    }
}

pub fn work_or_init(
    run: &mut Run,
    files: Files,
    shortcut: Option<Shortcut>,
    work: Work,
    note: impl FnOnce(Initialised),
) -> Result<()> {
    match (work(run), shortcut) {
        (Err(error), Some(Shortcut { lock_file })) if run.needs_init_after(&error) => {
            run.put_lock_file_back(lock_file.as_deref())?;
            note(init(run, files, false)?);
            work(run)
        }
        (result, _) => result,
    }
}
