//! The environment of an engine process: the user's own, with the node's laid over it.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::plugin::fields::as_text;
use crate::plugin::terraform::module::Values;

/// Left over in a shell, these would send the engine to another state.
const NOT_INHERITED: [&str; 2] = ["TF_WORKSPACE", "TF_DATA_DIR"];

/// No hints for a human, no update check, and no prompt: a background process that reads the terminal hangs.
const DEFAULTS: [(&str, &str); 3] =
    [("TF_IN_AUTOMATION", "1"), ("CHECKPOINT_DISABLE", "1"), ("GIT_TERMINAL_PROMPT", "0")];

/// Engines and providers spend up to half their time collecting garbage. This trades a little memory for that,
/// but would trade a lot with a large state.
const FEWER_COLLECTIONS: (&str, &str) = ("GOGC", "400");
const LARGE_STATE: usize = 2 << 20;

pub fn for_engine(
    values: &Values,
    in_workspace: bool,
    cli_config: Option<PathBuf>,
    state_size: usize,
) -> Vec<(OsString, Option<OsString>)> {
    let removed = NOT_INHERITED.map(|name| (name.into(), None));
    let defaults = DEFAULTS.map(|(name, value)| (name.into(), Some(value.into())));
    let is_ours_to_tune = state_size < LARGE_STATE && std::env::var_os(FEWER_COLLECTIONS.0).is_none();
    let tuning = is_ours_to_tune.then(|| (FEWER_COLLECTIONS.0.into(), Some(FEWER_COLLECTIONS.1.into())));
    let of_node = values
        .environment
        .iter()
        .map(|(name, value)| (name.text.as_str().into(), (!value.is_null()).then(|| as_text(value).into())));
    let workspace = ("TF_WORKSPACE".into(), values.workspace().filter(|_| in_workspace).map(Into::into));
    let cli_config = cli_config.map(|file| ("TF_CLI_CONFIG_FILE".into(), Some(file.into())));
    removed
        .into_iter()
        .chain(defaults)
        .chain(tuning)
        .chain(of_node)
        .chain([workspace])
        .chain(cli_config)
        .collect()
}
