//! The environment of a script: the user's own, with the operation's inputs laid over it.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::context::CTX_SOCKET;
use super::notation::python_json;
use super::settings::ScriptSettings;
use crate::blueprint::python;
use crate::model::{Context, Data, Error, Key, Result, Value};

/// Linux starts no program that has a longer variable.
const LONGEST_VARIABLE: usize = 128 * 1024 - 2;
const PATH: &str = "PATH";

/// Laid over kedge's own, in order. `None` removes a variable.
pub type Environment = Vec<(OsString, Option<OsString>)>;

/// Python gets its inputs typed, and not here.
pub fn for_script(
    settings: &ScriptSettings,
    is_python: bool,
    commands: &Path,
    socket_url: &str,
) -> Result<Environment> {
    let mut environment: Environment = Vec::new();
    for (name, value) in settings.inputs.iter().filter(|_| !is_python).chain(settings.env.iter()) {
        environment.push((name.text.as_str().into(), Some(text_of(name, value)?.into())));
    }
    let rest = search_path(settings);
    let folders = [commands.to_owned()].into_iter().chain(env::split_paths(&rest));
    let path = env::join_paths(folders).context(|| format!("cannot put {} on PATH", commands.display()))?;
    environment.push((PATH.into(), Some(path)));
    environment.push((CTX_SOCKET.into(), (is_python || settings.has_ctx_command).then(|| socket_url.into())));
    Ok(environment)
}

/// Without kedge's own folder.
pub fn search_path(settings: &ScriptSettings) -> OsString {
    let given = settings.env.get(PATH).or(settings.inputs.get(PATH)).and_then(Value::as_str);
    given.map(OsString::from).or_else(|| env::var_os(PATH)).unwrap_or_else(|| "/usr/bin:/bin".into())
}

pub fn check_variables(settings: &ScriptSettings) -> Result<()> {
    let inputs = settings.inputs.iter().filter(|_| settings.is_python() == Some(false));
    Error::all(inputs.chain(settings.env.iter()).filter_map(|(name, value)| text_of(name, value).err()))
}

fn text_of(name: &Key, value: &Value) -> Result<String> {
    let text = match value.data {
        Data::Bool(_) | Data::List(_) | Data::Map(_) => python_json(value),
        _ => python::text(value),
    };
    let (problem, help) = if name.text.is_empty() || name.text.contains(['=', '\0']) {
        ("has a name that no environment variable can have", "rename it")
    } else if text.contains('\0') {
        ("holds a NUL character, and so cannot be an environment variable", "pass it in base64")
    } else if name.text.len() + text.len() > LONGEST_VARIABLE {
        ("is too large for an environment variable", "keep it under 128 KiB, or read it with `ctx`")
    } else {
        return Ok(text);
    };
    Err(Error::new(format!("the input `{}` {problem}", name.text))
        .at(name.span.as_ref(), "this one")
        .help(help))
}
