//! The system's Python, and the `cloudify` package that kedge brings for it.

use std::env;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::settings::ScriptSettings;
use super::{Watch, environment};
use crate::model::{Error, Host, Result};
use crate::plugin::programs::{is_program, on_path};
use crate::process;

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../../../plugins/python/", $path)))),+]
    };
}

const FILES: &[(&str, &str)] = embedded![
    "run_script.py",
    "cloudify/__init__.py",
    "cloudify/_channel.py",
    "cloudify/_entities.py",
    "cloudify/_properties.py",
    "cloudify/_unsupported.py",
    "cloudify/context.py",
    "cloudify/decorators.py",
    "cloudify/exceptions.py",
    "cloudify/manager.py",
    "cloudify/state.py",
    "cloudify/utils.py",
    "cloudify_rest_client/__init__.py",
    "cloudify_rest_client/exceptions.py",
    "cloudify_rest_client/secrets.py",
];
const PARSE: &str = "import ast, sys; ast.parse(open(sys.argv[1], 'rb').read())";

/// Returns the program that runs a script with the package.
pub fn unpack(folder: &Folder) -> Result<PathBuf> {
    for (path, text) in FILES {
        folder.write(&format!("python/{path}"), text)?;
    }
    Ok(folder.run.join("python/run_script.py"))
}

pub fn interpreter(settings: &ScriptSettings) -> Result<PathBuf> {
    let found = env::split_paths(&environment::search_path(settings))
        .map(|folder| folder.join("python3"))
        .find(|path| is_program(path));
    found.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
        Error::new("the script is Python, and there is no `python3` on PATH")
            .help("install Python 3.8 or later; it needs no packages")
    })
}

/// The version and path of the `python3` on kedge's own PATH, if there is one. It must be able to run a script.
pub fn python_on_path(scratch: &Path) -> Result<Option<String>> {
    const ASK: &str = "import sys; print(sys.version.split()[0]); sys.exit(sys.version_info < (3, 8))";
    let Some(program) = on_path("python3") else { return Ok(None) };
    let command = process::Command {
        program,
        args: vec!["-c".into(), ASK.into()],
        folder: scratch.to_owned(),
        environment: Vec::new(),
        files: process::Files(scratch.join("python")),
    };
    let is_usable = process::run(&command, &mut process::Unwatched)?.status.success();
    let version = std::fs::read_to_string(command.files.stdout()).unwrap_or_default();
    let program = command.program.display();
    match version.trim() {
        "" => Err(Error::new(format!("{program} does not run"))),
        version if is_usable => Ok(Some(format!("Python {version} at {program}"))),
        version => Err(Error::new(format!("Python {version} at {program} is too old"))),
    }
}

/// Inline text is Python if it parses as that, unless its `#!` line names something else.
pub fn is_python(
    text: &str,
    file: &Path,
    settings: &ScriptSettings,
    folder: &Folder,
    host: &dyn Host,
) -> Result<bool> {
    if text.lines().next().is_some_and(|line| line.starts_with("#!") && !line.contains("python")) {
        return Ok(false);
    }
    let Ok(program) = interpreter(settings) else {
        // A shell script must run without Python, and a Python one must be told that it is missing.
        return Ok(text.lines().any(|line| line.starts_with("import ") || line.starts_with("from ")));
    };
    let command = process::Command {
        program,
        args: vec!["-I".into(), "-S".into(), "-c".into(), PARSE.into(), file.into()],
        folder: folder.working.clone(),
        environment: Vec::new(),
        files: process::Files(folder.run.join("parser")),
    };
    let exit = process::run(&command, &mut Watch { host, session: None })?;
    if exit.stopped { Err(Error::cancelled()) } else { Ok(exit.status.success()) }
}
