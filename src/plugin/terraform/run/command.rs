//! Engine commands as values. None can put a secret in the arguments: values travel in files.

use std::ffi::OsString;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Command<'a> {
    Init {
        upgrade: bool,
        only_folder: Option<&'a Path>,
    },
    Apply {
        var_file: &'a Path,
    },
    Destroy {
        var_file: &'a Path,
    },
    /// Not `apply -refresh-only`, which nulls an output whose resource is gone and then refuses to run again.
    Refresh {
        var_file: &'a Path,
    },
    /// Compares with the state as it is, without asking the providers again.
    Plan {
        var_file: &'a Path,
        out: &'a Path,
    },
    ShowPlan {
        plan: &'a Path,
    },
    PullState,
    PushState {
        file: &'a Path,
        force: bool,
    },
}

/// What a command writes to standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Text,
    Events,
    /// A plan or a state, secrets included, which is never logged.
    Document,
}

impl Command<'_> {
    pub fn name(self) -> &'static str {
        match self {
            Self::Init { .. } => "init",
            Self::Apply { .. } => "apply",
            Self::Destroy { .. } => "destroy",
            Self::Refresh { .. } => "refresh",
            Self::Plan { .. } => "plan",
            Self::ShowPlan { .. } => "show",
            Self::PullState | Self::PushState { .. } => "state",
        }
    }

    pub fn changes_state(self) -> bool {
        matches!(self, Self::Apply { .. } | Self::Destroy { .. } | Self::Refresh { .. })
    }

    pub fn output(self, engine_has_json: bool) -> Output {
        match self {
            Self::ShowPlan { .. } | Self::PullState | Self::PushState { .. } => Output::Document,
            Self::Init { .. } => Output::Text,
            _ if engine_has_json => Output::Events,
            _ => Output::Text,
        }
    }

    pub fn args(self, engine_has_json: bool) -> Vec<OsString> {
        let mut args: Vec<OsString> = vec![self.name().into()];
        let flags: &[&str] = match self {
            Self::Init { upgrade: true, .. } => &["-no-color", "-input=false", "-upgrade"],
            Self::Init { .. } | Self::Refresh { .. } => &["-no-color", "-input=false"],
            Self::Apply { .. } | Self::Destroy { .. } => &["-no-color", "-input=false", "-auto-approve"],
            Self::Plan { .. } => &["-no-color", "-input=false", "-refresh=false", "-detailed-exitcode"],
            Self::ShowPlan { .. } => &["-no-color", "-json"],
            Self::PullState => &["pull", "-no-color"],
            Self::PushState { force: true, .. } => &["push", "-no-color", "-force"],
            Self::PushState { .. } => &["push", "-no-color"],
        };
        args.extend(flags.iter().map(OsString::from));
        if self.output(engine_has_json) == Output::Events {
            args.push("-json".into());
        }
        match self {
            Self::Init { only_folder, .. } => {
                args.extend(only_folder.map(|folder| flag("-plugin-dir=", folder)))
            }
            Self::Apply { var_file } | Self::Destroy { var_file } | Self::Refresh { var_file } => {
                args.push(flag("-var-file=", var_file));
            }
            Self::Plan { var_file, out } => args.extend([flag("-var-file=", var_file), flag("-out=", out)]),
            Self::ShowPlan { plan: file } | Self::PushState { file, .. } => args.push(file.into()),
            Self::PullState => {}
        }
        args
    }
}

fn flag(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(name);
    flag.push(path);
    flag
}
