//! What an operation's inputs say about which script to run, and how.

use std::path::Path;

use crate::model::{Data, Error, Map, Result, Value};
use crate::plugin::fields::{Fields, as_text};

pub const SCRIPT_PATH: &str = "script_path";
const SCRIPT_SOURCE: &str = "script_source";
const PROCESS: &str = "process";
const CERTIFICATE: &str = "ssl_cert_content";
const PROCESS_KEYS: [&str; 9] = [
    "args",
    "command_prefix",
    "ctx_proxy_type",
    "cwd",
    "env",
    "eval_python",
    "log_stderr",
    "log_stdout",
    "stderr_to_stdout",
];

pub enum Origin {
    File(String),
    Url(String),
    Inline(String),
    /// It comes from a function, and the blueprint is only being checked.
    Unknown,
}

pub struct ScriptSettings {
    pub origin: Origin,
    /// What Python sees as `ctx_parameters`.
    pub parameters: Map,
    /// The inputs that are not settings.
    pub inputs: Map,
    pub env: Map,
    /// As shell text, like `command_prefix`.
    pub args: Vec<String>,
    pub command_prefix: Option<String>,
    pub cwd: Option<String>,
    pub eval_python: Option<bool>,
    pub log_stdout: bool,
    pub log_stderr: bool,
    pub stderr_to_stdout: bool,
    pub has_ctx_command: bool,
    process: Fields,
}

impl Origin {
    pub fn of(written: &str) -> Self {
        match written.trim() {
            text if text.contains('\n') => Self::Inline(written.to_owned()),
            url if url.contains("://") || url.starts_with("file:") => Self::Url(url.to_owned()),
            _ => Self::File(written.to_owned()),
        }
    }

    fn read(implementation: Option<&str>, inputs: &Fields) -> Result<Self> {
        match (inputs.text(SCRIPT_PATH)?, inputs.text(SCRIPT_SOURCE)?, implementation) {
            (Some(_), Some(_), _) => {
                Err(inputs.error(SCRIPT_SOURCE, "and `script_path` both name a script").help("remove one"))
            }
            (None, Some(text), _) => Ok(Self::Inline(text)),
            (Some(path), None, _) => Ok(Self::of(&path)),
            (None, None, Some(written)) => Ok(Self::of(written)),
            _ if !inputs.is_known(SCRIPT_PATH) || !inputs.is_known(SCRIPT_SOURCE) => Ok(Self::Unknown),
            _ => {
                Err(Error::new("no script is named").help("give the input `script_path` or `script_source`"))
            }
        }
    }

    pub fn path(&self) -> Option<&str> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// None for inline text.
    pub fn file_name(&self) -> Option<&str> {
        let path = match self {
            Self::File(path) => path,
            Self::Url(url) => url.split(['?', '#']).next()?,
            Self::Inline(_) | Self::Unknown => return None,
        };
        Some(Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or("script"))
    }
}

impl ScriptSettings {
    /// `implementation` is None where the inputs name the script.
    pub fn read(implementation: Option<&str>, all_inputs: &Map) -> Result<Self> {
        let fields = Fields::of(all_inputs);
        if fields.is_set(CERTIFICATE) {
            return Err(fields
                .error(CERTIFICATE, "is not supported")
                .help("add the certificate to those that the system trusts"));
        }
        let process = fields.section(PROCESS)?;
        process.allow_only(&PROCESS_KEYS)?;
        let flag = |name| process.value(name).map(|_| process.flag(name)).transpose();
        let origin = Origin::read(implementation, &fields)?;
        let (mut inputs, mut parameters) = (all_inputs.clone(), all_inputs.clone());
        for setting in [SCRIPT_PATH, SCRIPT_SOURCE, PROCESS, CERTIFICATE] {
            inputs.remove(setting);
        }
        match &origin {
            Origin::File(path) | Origin::Url(path) => parameters.insert(SCRIPT_PATH, path.as_str()),
            Origin::Inline(text) => parameters.insert(SCRIPT_SOURCE, text.as_str()),
            Origin::Unknown => {}
        }
        let settings = Self {
            origin,
            parameters,
            inputs,
            env: process.map("env")?,
            args: arguments(&process)?,
            command_prefix: process.text("command_prefix")?,
            cwd: process.text("cwd")?,
            eval_python: flag("eval_python")?,
            log_stdout: flag("log_stdout")?.unwrap_or(true),
            log_stderr: flag("log_stderr")?.unwrap_or(true),
            stderr_to_stdout: process.flag("stderr_to_stdout")?,
            has_ctx_command: match process.text("ctx_proxy_type")?.as_deref() {
                None | Some("auto" | "http") => true,
                Some("none") => false,
                Some(_) => return Err(process.error("ctx_proxy_type", "must be `auto`, `http` or `none`")),
            },
            process,
        };
        if settings.is_python() == Some(true) && settings.process.is_known("eval_python") {
            settings.check_suits_python()?;
        }
        Ok(settings)
    }

    /// Whether it runs with the `cloudify` package. None if only its text can tell.
    pub fn is_python(&self) -> Option<bool> {
        self.eval_python.or_else(|| self.has_extension(".py"))
    }

    pub fn has_extension(&self, extension: &str) -> Option<bool> {
        self.origin.file_name().map(|name| name.to_lowercase().ends_with(extension))
    }

    pub fn check_suits_python(&self) -> Result<()> {
        self.command_prefix.as_ref().map_or(Ok(()), |_| {
            Err((self.process.error("command_prefix", "does not apply to a Python script"))
                .help("remove it, or set `eval_python: false` to run the script as a plain program"))
        })
    }
}

fn arguments(process: &Fields) -> Result<Vec<String>> {
    let is_word = |item: &Value| !matches!(item.data, Data::List(_) | Data::Map(_) | Data::Null);
    match process.value("args").map(Value::as_list) {
        None => Ok(Vec::new()),
        Some(Some(items)) if items.iter().all(is_word) => Ok(items.iter().map(as_text).collect()),
        Some(_) => Err(process.error("args", "must be a list of texts")),
    }
}
