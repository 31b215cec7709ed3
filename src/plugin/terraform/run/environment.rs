//! The environment of an engine process: the user's own, with the node's laid over it.

use std::ffi::OsString;
use std::path::PathBuf;

use super::tuning::Tuning;
use crate::plugin::fields::as_variable;
use crate::plugin::terraform::module::Values;

/// Left over in a shell, these would send the engine to another state.
const NOT_INHERITED: [&str; 2] = ["TF_WORKSPACE", "TF_DATA_DIR"];

/// No hints for a human, no update check, and no prompt: a background process that reads the terminal hangs.
const DEFAULTS: [(&str, &str); 3] =
    [("TF_IN_AUTOMATION", "1"), ("CHECKPOINT_DISABLE", "1"), ("GIT_TERMINAL_PROMPT", "0")];

pub fn for_engine(
    values: &Values,
    in_workspace: bool,
    cli_config: Option<PathBuf>,
    tuning: &Tuning,
) -> Vec<(OsString, Option<OsString>)> {
    let removed = NOT_INHERITED.map(|name| (name.into(), None));
    let own = DEFAULTS.into_iter().chain(tuning.variables(&values.environment));
    let own = own.map(|(name, value)| (name.into(), Some(value.into())));
    let of_node = values
        .environment
        .iter()
        .map(|(name, value)| (name.text.as_str().into(), as_variable(value).map(Into::into)));
    let workspace = ("TF_WORKSPACE".into(), values.workspace().filter(|_| in_workspace).map(Into::into));
    let cli_config = cli_config.map(|file| ("TF_CLI_CONFIG_FILE".into(), Some(file.into())));
    removed.into_iter().chain(own).chain(of_node).chain([workspace]).chain(cli_config).collect()
}
