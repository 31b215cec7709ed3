//! Each step as an engineer does it: the bare engine, in one folder that nothing else touches.

use serde_json::{Value as Json, json};

use super::case::{Step, Version};
use super::comparison::Outcome;
use super::facts::{self, items, parse};
use super::world::World;
use crate::support::Ran;

pub struct ByHand<'a> {
    pub world: World<'a>,
    /// The version of the last apply that succeeded, to which the folder returns before a destroy.
    applied: Version,
    initialised: Option<Version>,
}

impl<'a> ByHand<'a> {
    pub fn new(world: World<'a>) -> Self {
        Self { world, applied: Version::First, initialised: None }
    }

    pub fn take(&mut self, step: Step) -> Outcome {
        match step {
            Step::Install => self.apply(Version::First, "-auto-approve"),
            Step::FirstCheck | Step::SecondCheck | Step::ThirdCheck => self.check(),
            Step::Plan | Step::SecondPlan => self.plan(
                Version::Second,
                |plan| json!({"planned": facts::planned(plan), "totals": facts::totals(plan)}),
            ),
            Step::Apply => {
                if self.world.case.restore {
                    self.engine("state pull", "> @ROOT@/earlier.tfstate").exits(0);
                }
                self.apply(Version::Second, "saved.plan")
            }
            Step::Update => self.apply(Version::Second, "-auto-approve"),
            Step::Rollback | Step::SecondRollback => {
                for address in &self.world.case.forget {
                    self.engine("state rm", &shlex::try_quote(address).unwrap()).exits(0);
                }
                if self.world.case.restore {
                    self.run_on(Version::Back, "state push", "-force @ROOT@/earlier.tfstate").exits(0);
                }
                self.apply(Version::Back, "-auto-approve")
            }
            Step::Uninstall => self.apply(self.applied, "-destroy -auto-approve"),
        }
    }

    fn engine(&self, command: &str, arguments: &str) -> Ran {
        let World { case, shell, .. } = &self.world;
        let line = format!(
            "cd app/web/{} && exec {} {command} -no-color -var-file=@ROOT@/values.tfvars.json {arguments}",
            case.root, shell.engine
        );
        let workspace = case.workspace.iter().map(|name| ("TF_WORKSPACE", name));
        let variables = case.environment.iter().map(|(name, value)| (name.as_str(), value)).chain(workspace);
        let exports: String = variables
            .map(|(name, value)| format!("export {name}={}\n", shlex::try_quote(value).unwrap()))
            .collect();
        shell.run(&self.world.expand(&(exports + &line)))
    }

    /// Runs a command on a version, after an `init` if the folder held another.
    fn run_on(&mut self, version: Version, command: &str, arguments: &str) -> Ran {
        // With no files of its own, the way back is the first version, and one `init` serves both.
        let case = self.world.case;
        let is_first = version == Version::Back && case.files(version) == case.files(Version::First);
        let version = if is_first { Version::First } else { version };
        if self.initialised != Some(version) {
            self.world.check_out(version);
            let values = self.world.expand(&case.variables(version).to_string());
            self.world.shell.write("values.tfvars.json", &values);
            let init = self.engine("init", "-input=false");
            self.initialised = (init.code == Some(0)).then_some(version);
            if self.initialised.is_none() {
                return init;
            }
        }
        self.engine(command, arguments)
    }

    fn apply(&mut self, version: Version, arguments: &str) -> Outcome {
        let ran = self.run_on(version, "apply", &format!("-input=false {arguments}"));
        let succeeded = ran.code == Some(0);
        if succeeded {
            self.applied = version;
        }
        let readable = self.initialised.unwrap_or(self.applied);
        let state = parse(&self.run_on(readable, "state pull", "").exits(0).stdout);
        let facts = json!({
            "state": facts::instances(items(&state["resources"])),
            "outputs": facts::outputs(&state["outputs"]),
            "completed": facts::completed(ran.stdout.lines()),
            "cloud": self.world.cloud(),
        });
        Outcome { succeeded, printed: ran.all(), facts }
    }

    fn plan(&mut self, version: Version, facts_of: impl Fn(&Json) -> Json) -> Outcome {
        let ran = self.run_on(version, "plan", "-input=false -out=saved.plan");
        let succeeded = ran.code == Some(0);
        let facts = if succeeded {
            facts_of(&parse(&self.engine("show", "-json saved.plan").exits(0).stdout))
        } else {
            Json::Null
        };
        Outcome { succeeded, printed: ran.all(), facts }
    }

    fn check(&mut self) -> Outcome {
        let case = self.world.case;
        self.plan(self.applied, |plan| {
            let mut changes = facts::drift(plan);
            changes.retain(|address, _| !case.not_drift.contains(address));
            json!({"drifted": !changes.is_empty() || facts::has_failed_check(plan), "changes": changes})
        })
    }
}
