//! The `ctx` command of a script: this binary under another name. It opens no home.

use std::env;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde_json::Value as Json;

use crate::blueprint::python;
use crate::model::{Context, Error, Result};
use crate::plugin::{CTX_COMMAND, CTX_SOCKET, ask_context, python_json};

const USAGE: &str = "\
Usage: ctx [-j] WORD...

Reads or changes the context of the operation that runs this script.

  ctx node properties PATH
  ctx instance runtime_properties PATH [VALUE]
  ctx source|target node|instance ...
  ctx logger debug|info|warning|error TEXT
  ctx download-resource[-and-render] FILE [DESTINATION]
  ctx returns VALUE | abort-operation TEXT | retry-operation TEXT [@SECONDS]

A word is text, unless it is @ followed by JSON. -j prints the answer as JSON.
";

pub fn is_meant() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(CTX_COMMAND))
}

pub fn run() -> ExitCode {
    match answer().and_then(|text| print(&text).context(|| "cannot print the answer")) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "ctx: {error}").ok();
            ExitCode::FAILURE
        }
    }
}

fn print(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
}

fn answer() -> Result<String> {
    let arguments: Result<Vec<String>, _> = env::args_os().skip(1).map(|word| word.into_string()).collect();
    let mut arguments = arguments.map_err(|_| Error::new("a word is not UTF-8 text"))?.into_iter();
    let (mut as_json, mut prefix, mut socket) = (false, "@".to_owned(), env::var(CTX_SOCKET).ok());
    let mut words = Vec::new();
    while let Some(argument) = arguments.next() {
        // Later on, a word that looks like an option is the user's text. Only `-j` may also come last.
        let is_option = words.is_empty() && argument.starts_with('-');
        let (name, attached) =
            argument.split_once('=').map_or((&*argument, None), |(name, value)| (name, Some(value)));
        let mut value = || {
            let value = attached.map(str::to_owned).or_else(|| arguments.next());
            value.ok_or_else(|| Error::new(format!("`{name}` needs a value")))
        };
        match name {
            "--" if attached.is_none() => words.extend(arguments.by_ref()),
            "-h" | "--help" if is_option => return Ok(USAGE.to_owned()),
            "--json-arg-prefix" if is_option => prefix = value()?,
            "--socket-url" if is_option => socket = Some(value()?),
            // Cloudify's limit on the wait for an answer. The operation's `timeout` is the only one here.
            "-t" | "--timeout" if is_option => drop(value()?),
            "-j" | "--json-output" if attached.is_none() && (is_option || arguments.len() == 0) => {
                as_json = true
            }
            _ if is_option => {
                return Err(Error::new(format!("there is no option `{name}`")).help("see `ctx --help`"));
            }
            _ => words.push(argument),
        }
    }
    let words = words.into_iter().map(|word| typed(word, &prefix)).collect::<Result<_>>()?;
    let socket = socket.filter(|socket| !socket.is_empty()).ok_or_else(|| {
        Error::new(format!("{CTX_SOCKET} is not set"))
            .help("`ctx` works only inside a script that kedge runs")
    })?;
    let value = ask_context(&socket, words)?;
    Ok(match as_json {
        true => python_json(&value),
        false if value.is_truthy() => python::text(&value),
        false => String::new(),
    })
}

fn typed(word: String, prefix: &str) -> Result<Json> {
    let Some(json) = word.strip_prefix(prefix) else { return Ok(word.into()) };
    serde_json::from_str(json).map_err(|cause| {
        Error::new(format!("a word starts with `{prefix}`, and the rest is not JSON: {cause}"))
            .help(format!("for text that starts so, write '{prefix}\"{prefix}text\"'"))
    })
}
