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
    Plan {
        var_file: &'a Path,
        out: &'a Path,
        options: &'a PlanOptions<'a>,
        /// A mere look must not keep an apply out, nor leave a lock behind if it is killed.
        locks: bool,
    },
    ApplyPlan {
        plan: &'a Path,
    },
    ShowPlan {
        plan: &'a Path,
        as_json: bool,
    },
    PullState,
    PushState {
        file: &'a Path,
        force: bool,
    },
}

#[derive(Default)]
pub struct PlanOptions<'a> {
    /// Compare with the state as it is, without asking the providers again.
    pub without_refresh: bool,
    pub destroy: bool,
    pub targets: &'a [String],
    pub replace: &'a [String],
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
            Self::Apply { .. } | Self::ApplyPlan { .. } => "apply",
            Self::Destroy { .. } => "destroy",
            Self::Refresh { .. } => "refresh",
            Self::Plan { .. } => "plan",
            Self::ShowPlan { .. } => "show",
            Self::PullState | Self::PushState { .. } => "state",
        }
    }

    pub fn changes_state(self) -> bool {
        matches!(
            self,
            Self::Apply { .. } | Self::ApplyPlan { .. } | Self::Destroy { .. } | Self::Refresh { .. }
        )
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
            Self::Init { .. } | Self::Refresh { .. } | Self::ApplyPlan { .. } => {
                &["-no-color", "-input=false"]
            }
            Self::Apply { .. } | Self::Destroy { .. } => &["-no-color", "-input=false", "-auto-approve"],
            Self::Plan { .. } => &["-no-color", "-input=false", "-detailed-exitcode"],
            Self::ShowPlan { as_json: true, .. } => &["-no-color", "-json"],
            Self::ShowPlan { .. } => &["-no-color"],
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
            Self::Plan { var_file, out, options, locks } => {
                args.extend((!locks).then(|| "-lock=false".into()));
                args.extend(options.args());
                args.extend([flag("-var-file=", var_file), flag("-out=", out)]);
            }
            Self::ShowPlan { plan: file, .. }
            | Self::ApplyPlan { plan: file }
            | Self::PushState { file, .. } => {
                args.push(file.into());
            }
            Self::PullState => {}
        }
        args
    }
}

impl PlanOptions<'_> {
    fn args(&self) -> impl Iterator<Item = OsString> {
        let switches = [(self.without_refresh, "-refresh=false"), (self.destroy, "-destroy")];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, switch)| switch.into());
        let targets = self.targets.iter().map(|address| format!("-target={address}").into());
        switches.chain(targets).chain(self.replace.iter().map(|address| format!("-replace={address}").into()))
    }
}

fn flag(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(name);
    flag.push(path);
    flag
}
