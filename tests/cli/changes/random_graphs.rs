//! Plans and applies changes to seeded random graphs of Modules, and compares each plan with what its apply did to
//! the states. `KEDGE_GRAPHS` and `KEDGE_GRAPH_SEED` give more graphs, or other ones.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{apply, id, last_plan, node};
use crate::support::{Shell, sha256};

on_both_engines!(every_action_was_shown_and_what_was_shown_as_unchanged_is_unchanged);

const NODES: usize = 4;
const CHANGES: usize = 2;
/// Each variable has another effect. All are texts, so that any output may go into any of them.
const VARIABLES: [&str; 4] = ["updates", "replaces", "counts", "adds"];
/// The first two are known in a plan, and the others only while their resource stays as it is.
const OUTPUTS: [&str; 6] = ["fixed", "known", "computed", "id", "parts, value, known", "parts, value, id"];

const MODULE: &str = r#"
variable "updates" { type = string }
variable "replaces" {}
variable "counts" {}
variable "adds" {}
resource "terraform_data" "updated" { input = var.updates }
resource "terraform_data" "replaced" { triggers_replace = var.replaces }
resource "terraform_data" "follows" { input = terraform_data.replaced.id }
resource "terraform_data" "counted" { count = parseint(substr(md5(var.counts), 0, 1), 16) % 3 }
resource "terraform_data" "keyed" { for_each = toset([substr(md5(var.adds), 0, 2)]) }
output "fixed" { value = "fixed" }
output "known" { value = "${var.updates}+" }
output "computed" { value = terraform_data.updated.output }
output "id" { value = terraform_data.replaced.id }
output "parts" { value = { known = var.replaces, id = terraform_data.replaced.id } }
"#;

/// The action on each address, by node.
type Actions = BTreeMap<String, BTreeMap<String, &'static str>>;

struct Graph {
    shell: Shell,
    seed: String,
}

impl Graph {
    fn random(&self, what: &str, below: usize) -> usize {
        usize::from_str_radix(&sha256(format!("{} {what}", self.seed).as_bytes())[..8], 16).unwrap() % below
    }

    fn write(&self) {
        let (mut nodes, mut inputs) = (String::new(), String::new());
        for own in 0..NODES {
            let variables = VARIABLES.iter().enumerate().map(|(place, name)| {
                let pick = |what: &str, below| self.random(&format!("{own} {name} {what}"), below);
                // An unknown count hides the rest, so most counts come from an input.
                if own == 0 || pick("reads", if place < 2 { 3 } else { 6 }) > 1 - place / 2 {
                    inputs += &format!("  {name}{own}: {{type: string, default: first}}\n");
                    return format!("{name}: {{get_input: {name}{own}}}");
                }
                let output = OUTPUTS[pick("output", OUTPUTS.len())];
                let path = if output.contains(',') { output.to_owned() } else { format!("{output}, value") };
                format!("{name}: {{get_attribute: [n{}, outputs, {path}]}}", pick("node", own))
            });
            nodes +=
                &node(&self.shell, &format!("n{own}"), MODULE, &variables.collect::<Vec<_>>().join(", "));
        }
        self.shell.blueprint(&format!("{nodes}inputs:\n{inputs}"));
    }

    /// Returns the id and the input of each resource instance, by node and address.
    fn world(&self) -> BTreeMap<String, BTreeMap<String, [Json; 2]>> {
        let of_instance = |instance: &Json| {
            let resources =
                instance["runtime_properties"]["resources"].as_object().cloned().unwrap_or_default();
            let objects = resources.iter().flat_map(|(name, resource)| {
                resource["instances"].as_array().unwrap().iter().map(move |own| {
                    let key = own.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                    (
                        format!("terraform_data.{name}{key}"),
                        ["id", "input"].map(|part| own["attributes"][part].clone()),
                    )
                })
            });
            (instance["node_id"].as_str().unwrap().to_owned(), objects.collect())
        };
        let instances = self.shell.json("kedge node-instances list -d app --show-secrets");
        instances.as_array().unwrap().iter().map(of_instance).collect()
    }

    fn shown(&self, plan: &Json) -> Actions {
        let (mut shown, mut node) = (Actions::new(), String::new());
        for line in self.shell.ok(&format!("kedge plans show {}", id(plan))).stdout.lines() {
            let action = ["create", "update", "replace", "destroy"]
                .into_iter()
                .find(|own| line.ends_with(&format!(" ({own})")));
            match (line.split_whitespace().nth(1).filter(|address| !address.starts_with("output.")), action) {
                (Some(address), Some(action)) => {
                    _ = shown.entry(node.clone()).or_default().insert(address.to_owned(), action)
                }
                _ if !line.starts_with(' ') => node = line.trim_end_matches(':').replace(" (preview)", ""),
                _ => {}
            }
        }
        shown
    }

    /// Applies `plan`, and then its follow-ups. Returns the number of actions that were checked against a preview.
    fn check(&self, plan: &Json, needs_approval: bool) -> usize {
        let (shown, before) = (self.shown(plan), self.world());
        let (ran, after, mut previewed) = (apply(&self.shell, plan), self.world(), 0);
        let nodes = plan["nodes"].as_array().unwrap();
        let is_complete = |node: &Json| node["status"] != "deferred" || node["preview"]["complete"] == true;
        let context = format!("seed {}\n{}\n{}", self.seed, self.shell.read("app/blueprint.yaml"), ran.all());
        for (name, now) in &after {
            let planned = nodes.iter().find(|node| node["node_id"] == **name).unwrap_or(&Json::Null);
            let shown = shown.get(name).cloned().unwrap_or_default();
            let addresses =
                now.keys().chain(before[name].keys().filter(|address| !now.contains_key(*address)));
            let done = addresses.filter_map(|address| match (before[name].get(address), now.get(address)) {
                (None, _) => Some((address.clone(), "create")),
                (_, None) => Some((address.clone(), "destroy")),
                (Some(old), Some(new)) if old[0] != new[0] => Some((address.clone(), "replace")),
                (old, new) => (old != new).then(|| (address.clone(), "update")),
            });
            let done: BTreeMap<String, &str> = done.collect();
            if planned["status"] != "deferred" && (ran.code == Some(0) || !done.is_empty()) {
                assert_eq!(done, shown, "{name} has not done what its plan says; {context}");
            }
            for (address, action) in done {
                let may_be_unshown =
                    !is_complete(planned) && !needs_approval && ["create", "update"].contains(&action);
                assert!(
                    shown.get(&address) == Some(&action) || may_be_unshown,
                    "{name}: {action} {address}; {context}"
                );
                previewed += usize::from(planned["status"] == "deferred");
            }
        }
        if ran.code == Some(3) && !nodes.iter().all(is_complete) {
            return previewed + self.check(&last_plan(&self.shell), needs_approval);
        }
        assert_eq!(ran.code, Some(0), "{context}");
        previewed
    }
}

fn every_action_was_shown_and_what_was_shown_as_unchanged_is_unchanged(shell: Shell) {
    let setting =
        |name: &str, default| std::env::var(name).map_or(default, |number| number.parse::<usize>().unwrap());
    let mut previewed = 0;
    for number in 0..setting("KEDGE_GRAPHS", 2) {
        let seed = format!("{} {} {number}", setting("KEDGE_GRAPH_SEED", 1), shell.engine);
        let (graph, needs_approval) =
            (Graph { shell: Shell::with_engine(shell.engine), seed }, number % 2 == 1);
        graph.write();
        let flag = if needs_approval { "--require-approval" } else { "" };
        previewed +=
            graph.check(&graph.shell.json(&format!("kedge apply app --preview {flag}")), needs_approval);
        let inputs = graph.shell.json("kedge deployments inputs app");
        for change in 0..CHANGES {
            let names = inputs
                .as_object()
                .unwrap()
                .keys()
                .filter(|name| graph.random(&format!("{change} {name}"), 3) == 0);
            let flags: String = names.map(|name| format!(" -i {name}=change{change}")).collect();
            previewed += graph.check(&graph.shell.json(&format!("kedge plan app{flags}")), needs_approval);
        }
        assert_eq!(
            graph.shell.run("kedge plan app --detailed-exitcode").code,
            Some(0),
            "seed {}",
            graph.seed
        );
    }
    println!("{previewed} actions of deferred nodes were checked");
    assert!(previewed > 0);
}
