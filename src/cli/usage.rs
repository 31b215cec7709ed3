//! Mistakes on the command line, and requests for help.

use std::ffi::OsString;
use std::process::ExitCode;

use super::{diagnostics, output};

/// A job that takes exit code 2 for "there are changes" must not get it for a typo.
pub fn report(error: &clap::Error) -> ExitCode {
    let printed = error.print();
    if !error.use_stderr() {
        output::note_failure(printed);
    }
    if let Err(error) = output::check_printed() {
        diagnostics::print(&error);
        return ExitCode::FAILURE;
    }
    let words: Vec<OsString> = std::env::args_os().skip(1).collect();
    let has = |word: &str| words.iter().any(|given| given == word);
    match error.exit_code() {
        0 => ExitCode::SUCCESS,
        _ if words.iter().skip_while(|word| *word != "drift").nth(1).is_some() && has("check") => {
            ExitCode::FAILURE
        }
        _ if has("plan") && has("--detailed-exitcode") => ExitCode::FAILURE,
        _ => ExitCode::from(2),
    }
}
