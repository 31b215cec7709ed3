//! Each step as a user of kedge does it, with a blueprint whose one Module is `web`.

use serde_json::{Value as Json, json};

use super::case::{Step, Version};
use super::comparison::Outcome;
use super::facts::{self, TOTALS, entries, items, parse};
use super::world::World;
use crate::support::{Ran, module};

pub struct ThroughKedge<'a> {
    pub world: World<'a>,
    plan_id: String,
}

/// Exit code 2 means that a plan or a drift check found something.
fn has_answered(ran: &Ran) -> bool {
    matches!(ran.code, Some(0 | 2))
}

impl<'a> ThroughKedge<'a> {
    pub fn new(world: World<'a>) -> Self {
        Self { world, plan_id: String::new() }
    }

    pub fn take(&mut self, step: Step) -> Outcome {
        match step {
            Step::Install => {
                self.check_out(Version::First);
                self.change("kedge install app")
            }
            Step::FirstCheck | Step::SecondCheck | Step::ThirdCheck => self.check(),
            Step::Plan => {
                self.check_out(Version::Second);
                self.plan("kedge blueprints upload app -b second >&2 && kedge plan app -b second")
            }
            Step::Apply => self.change(&format!("kedge plans apply {}", self.plan_id)),
            Step::SecondPlan => self.plan("kedge plan app"),
            Step::Rollback | Step::SecondRollback => self.change("kedge rollback app"),
            Step::Update => self.change("kedge apply app"),
            Step::Uninstall => self.change("kedge executions start uninstall -d app"),
        }
    }

    fn check_out(&mut self, version: Version) {
        self.world.check_out(version);
        let case = self.world.case;
        let mut config = format!(
            "source: {{location: {}}}, variables: {}, environment_variables: {}",
            format!("web/{}", case.root).trim_end_matches('/'),
            case.variables(version),
            json!(case.environment)
        );
        config.extend(case.workspace.iter().map(|name| format!(", workspace: {name}")));
        self.world.shell.blueprint(&module("web", &self.world.expand(&config)));
    }

    fn change(&self, line: &str) -> Outcome {
        let shell = &self.world.shell;
        let ran = shell.run(line);
        let (succeeded, printed) = (ran.code == Some(0), ran.all());
        let listed = shell.run("kedge node-instances list -d app -n web --show-secrets --json");
        if listed.code != Some(0) {
            return Outcome { succeeded, printed: printed + &listed.all(), facts: Json::Null };
        }
        let properties = parse(&listed.stdout)[0]["runtime_properties"].take();
        let messages = printed.lines().filter_map(|line| line.strip_prefix("web: "));
        let mut facts = json!({
            "state": facts::instances(entries(&properties["state"]).map(|(_, resource)| resource)),
            "outputs": facts::outputs(&properties["outputs"]),
            "completed": facts::completed(messages),
            "cloud": self.world.cloud(),
        });
        // The stored state must say what the runtime properties say.
        let pulled = shell.run("kedge state pull -d app -n web --show-secrets");
        let stored = if pulled.code == Some(0) { parse(&pulled.stdout) } else { Json::Null };
        let state = facts::instances(items(&stored["resources"]));
        let outputs = facts::outputs(&stored["outputs"]);
        if stored.is_null() || state != facts["state"] || outputs != facts["outputs"] {
            facts["stored, unlike the runtime properties"] =
                json!({"state": state, "outputs": outputs, "error": pulled.stderr});
        }
        Outcome { succeeded, printed, facts }
    }

    fn plan(&mut self, line: &str) -> Outcome {
        let shell = &self.world.shell;
        let ran = shell.run(&format!("{line} --detailed-exitcode --json"));
        if !has_answered(&ran) {
            return Outcome { succeeded: false, printed: ran.all(), facts: Json::Null };
        }
        let plan = parse(&ran.stdout);
        self.plan_id = plan["id"].as_str().unwrap().to_owned();
        let show = format!("kedge plans show {}", self.plan_id);
        let mut printed = ran.all() + &shell.ok(&show).stdout;
        let totals = |of: &Json| TOTALS.into_iter().map(|name| (name, of[name].clone())).collect::<Json>();
        let mut facts = json!({"planned": null, "totals": totals(&plan)});
        if ran.code == Some(2) {
            let engine_plan = shell.ok(&format!("{show} -n web --json")).stdout;
            facts["planned"] = match facts::planned(&parse(&engine_plan)) {
                Json::Null => "exit code 2, with nothing to do".into(),
                planned => planned,
            };
            printed += &engine_plan;
        }
        if let Some(node) = items(&plan["nodes"]).find(|node| node["node_id"] == "web")
            && totals(node) != facts["totals"]
        {
            facts["the node's totals, unlike the plan's"] = totals(node);
        }
        Outcome { succeeded: true, printed, facts }
    }

    fn check(&self) -> Outcome {
        let ran = self.world.shell.run("kedge drift check app --json");
        if !has_answered(&ran) {
            return Outcome { succeeded: false, printed: ran.all(), facts: Json::Null };
        }
        let report = parse(&ran.stdout);
        let changes: Json = items(&report[0]["nodes"])
            .flat_map(|node| items(&node["changes"]))
            .filter(|change| items(&change["actions"]).next().is_some())
            .map(|change| (change["address"].as_str().unwrap(), change["actions"].clone()))
            .collect();
        let facts = json!({"drifted": ran.code == Some(2), "changes": changes});
        Outcome { succeeded: true, printed: ran.all(), facts }
    }
}
