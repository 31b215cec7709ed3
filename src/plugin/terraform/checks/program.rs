//! Finds or fetches a checker's program.

use std::path::{Path, PathBuf};

use super::settings::CheckerSettings;
use crate::model::{Error, Host, Result, without_password};
use crate::plugin::Machine;
use crate::plugin::programs::{is_program, on_path, program_in};

pub fn obtain(settings: &CheckerSettings, machine: &Machine, host: &dyn Host) -> Result<PathBuf> {
    let names = settings.checker.programs();
    let named = names.join("` or `");
    let given = settings.executable_path.as_deref();
    let existing = given.and_then(|path| match path.contains('/') {
        true => is_program(Path::new(path)).then(|| path.into()),
        false => on_path(path),
    });
    match (existing, &settings.installation_source, given) {
        (Some(program), ..) if settings.sha256.is_none() => Ok(program),
        (_, Some(location), _) => {
            program_in(&machine.tool(location, settings.sha256.as_deref(), host)?, names).ok_or_else(|| {
                let location = without_password(location);
                Error::new(format!("{location} holds no `{named}` program"))
                    .help("point `installation_source` at a release archive, or at the program itself")
            })
        }
        (.., Some(path)) => {
            Err(Error::new(format!("there is no program `{path}`")).help("correct `executable_path`"))
        }
        (.., None) => names.iter().find_map(|name| on_path(name)).ok_or_else(|| {
            Error::new(format!("there is no `{named}` on PATH"))
                .help("install it, or set `executable_path` or `installation_source`")
        }),
    }
}
