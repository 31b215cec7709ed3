//! Engine commands as values. None can put a secret in the arguments: values travel in files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::plugin::terraform::engine::{Flavor, Version};
use crate::plugin::terraform::module::Options;

#[derive(Clone, Copy)]
pub enum Command<'a> {
    Init {
        upgrade: bool,
        only_folder: Option<&'a Path>,
        backend_configs: &'a [PathBuf],
    },
    Apply,
    Destroy,
    /// Not `apply -refresh-only`, which nulls an output whose resource is gone and then refuses to run again.
    Refresh,
    Import {
        address: &'a str,
        id: &'a str,
    },
    Plan {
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
    Schemas,
    ListWorkspaces,
    PullState,
    /// A `state pull` that reads the backend which is noted in `data_folder`.
    PullOtherState {
        data_folder: &'a Path,
    },
    PushState {
        file: &'a Path,
        force: bool,
    },
    Unlock {
        id: &'a str,
    },
}

#[derive(Default)]
pub struct PlanOptions<'a> {
    /// Compare with the state as it is, without asking the providers again.
    pub without_refresh: bool,
    pub destroy: bool,
    /// With none, the Module's own hold, except for a destroy.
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
            Self::Apply | Self::ApplyPlan { .. } => "apply",
            Self::Destroy => "destroy",
            Self::Refresh => "refresh",
            Self::Import { .. } => "import",
            Self::Plan { .. } => "plan",
            Self::ShowPlan { .. } => "show",
            Self::Schemas => "providers",
            Self::ListWorkspaces => "workspace",
            Self::PullState | Self::PullOtherState { .. } | Self::PushState { .. } => "state",
            Self::Unlock { .. } => "force-unlock",
        }
    }

    pub fn changes_state(self) -> bool {
        matches!(
            self,
            Self::Apply | Self::ApplyPlan { .. } | Self::Destroy | Self::Refresh | Self::Import { .. }
        )
    }

    /// `Schemas` starts them too, but has to see all of their types.
    pub fn starts_providers(self) -> bool {
        self.changes_state() || matches!(self, Self::Plan { .. } | Self::ShowPlan { .. })
    }

    pub fn output(self, engine_has_json: bool) -> Output {
        match self {
            Self::ShowPlan { .. }
            | Self::Schemas
            | Self::ListWorkspaces
            | Self::PullState
            | Self::PullOtherState { .. }
            | Self::PushState { .. } => Output::Document,
            Self::Init { .. } | Self::Import { .. } | Self::Unlock { .. } => Output::Text,
            _ if engine_has_json => Output::Events,
            _ => Output::Text,
        }
    }

    /// Whether the engine takes `-var-file` for this command.
    pub fn takes_variables(self, version: &Version) -> bool {
        match self {
            Self::Apply | Self::Destroy | Self::Refresh | Self::Import { .. } | Self::Plan { .. } => true,
            Self::ApplyPlan { .. } => version.takes_variables_with_a_plan(),
            Self::Unlock { .. } | Self::Schemas | Self::ListWorkspaces => {
                version.evaluates_early() && version.flavor == Flavor::OpenTofu
            }
            Self::Init { .. }
            | Self::ShowPlan { .. }
            | Self::PullState
            | Self::PullOtherState { .. }
            | Self::PushState { .. } => version.evaluates_early(),
        }
    }

    pub fn args(self, engine_has_json: bool, settings: &Options, var_files: &[PathBuf]) -> Vec<OsString> {
        let fixed: &[&str] = match self {
            Self::Init { upgrade: true, .. } => &["-no-color", "-input=false", "-upgrade"],
            Self::Init { .. } | Self::Refresh | Self::ApplyPlan { .. } | Self::Import { .. } => {
                &["-no-color", "-input=false"]
            }
            Self::Apply | Self::Destroy => &["-no-color", "-input=false", "-auto-approve"],
            Self::Plan { .. } => &["-no-color", "-input=false", "-detailed-exitcode"],
            Self::ShowPlan { as_json: true, .. } => &["-no-color", "-json"],
            Self::ShowPlan { .. } => &["-no-color"],
            Self::Schemas => &["schema", "-json"],
            Self::ListWorkspaces => &["list"],
            Self::PullState | Self::PullOtherState { .. } => &["pull", "-no-color"],
            Self::PushState { force: true, .. } => &["push", "-no-color", "-force"],
            Self::PushState { .. } => &["push", "-no-color"],
            Self::Unlock { .. } => &["-no-color", "-force"],
        };
        let mut args: Vec<OsString> = [self.name()].iter().chain(fixed).map(OsString::from).collect();
        args.extend((self.output(engine_has_json) == Output::Events).then(|| "-json".into()));
        args.extend(
            settings.flags.iter().filter_map(|flag| flag.argument_for(self.name())).map(OsString::from),
        );
        args.extend(flags("-var-file=", var_files));
        self.add_own(&mut args, settings);
        args
    }

    fn add_own(self, args: &mut Vec<OsString>, settings: &Options) {
        let switch = |is_on: bool, switch: &str| is_on.then(|| OsString::from(switch));
        match self {
            Self::Init { only_folder, backend_configs, .. } => {
                args.extend(
                    flags("-plugin-dir=", only_folder).chain(flags("-backend-config=", backend_configs)),
                );
            }
            Self::Apply | Self::Destroy => args.extend(switch(settings.skip_refresh, "-refresh=false")),
            Self::Refresh => args.extend(flags("-target=", &settings.targets)),
            Self::Import { address, id } => args.extend([address.into(), id.into()]),
            Self::Plan { out, options, locks } => {
                let PlanOptions { without_refresh, destroy, targets, replace } = *options;
                let switches =
                    [(!locks, "-lock=false"), (without_refresh, "-refresh=false"), (destroy, "-destroy")];
                args.extend(switches.into_iter().filter_map(|(is_on, name)| switch(is_on, name)));
                args.extend(flags(
                    "-target=",
                    if targets.is_empty() && !destroy { &settings.targets } else { targets },
                ));
                args.extend(flags("-replace=", replace).chain(flags("-out=", [out])));
            }
            Self::ShowPlan { plan: file, .. }
            | Self::ApplyPlan { plan: file }
            | Self::PushState { file, .. } => args.push(file.into()),
            Self::Unlock { id } => args.push(id.into()),
            Self::Schemas | Self::ListWorkspaces | Self::PullState | Self::PullOtherState { .. } => {}
        }
    }
}

fn flags(
    name: &str,
    values: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> impl Iterator<Item = OsString> {
    values.into_iter().map(move |value| [name.as_ref(), value.as_ref()].into_iter().collect())
}
