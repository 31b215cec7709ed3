//! Plans, approval, updates, rollbacks and protection.

mod approval;
mod data_sources;
mod known_outputs;
mod plans;
mod previews;
mod promotion;
mod protection;
mod random_graphs;
mod refactoring;
mod renames;
mod reversal;
mod review;
mod rollback;
mod staleness;
mod unfinished;
mod unshown;
mod updates;

use serde_json::Value as Json;

use crate::support::{FILE_MODULE, Ran, Shell, module};

const INPUTS: &str =
    "inputs:\n  text: {type: string, default: one}\n  note: {type: string, default: plain}\n";

/// A Module that keeps `cloud/NAME` filled with `content`, with `config` added to its `resource_config`.
fn file(name: &str, content: &str, config: &str) -> String {
    module(
        name,
        &format!("source: {{location: file}}, variables: {{name: {name}, content: {content}}}, {config}"),
    )
}

fn reader(name: &str, upstream: &str) -> String {
    file(name, &format!("{{get_attribute: [{upstream}, outputs, content, value]}}"), "")
}

/// `a` holds the input `text`, `b` reads from `a`, and `c` holds the input `note`.
fn chain() -> String {
    file("a", "{get_input: text}", "") + &reader("b", "a") + &file("c", "{get_input: note}", "")
}

/// The same, with `b` in a stage of its own.
fn staged_chain() -> String {
    chain().replace(
        "  b:\n    type: cloudify.nodes.terraform.Module\n    properties:\n",
        "  b:\n    type: cloudify.nodes.terraform.Module\n    properties:\n      plan_separately: true\n",
    )
}

/// The module fails, after writing its file, on the content `bad`.
fn write(shell: &Shell, nodes: &str) {
    let check = r#"
resource "terraform_data" "check" {
  count      = var.content == "bad" && var.name != "a" ? 1 : 0
  depends_on = [local_file.conf]
  provisioner "local-exec" { command = "false" }
}"#;
    shell.write("app/file/main.tf", &format!("{FILE_MODULE}{check}"));
    shell.blueprint(&format!("{nodes}{INPUTS}"));
}

fn create(shell: &Shell, flags: &str) {
    shell.ok(&format!("kedge blueprints upload app && kedge deployments create app -b app {flags}"));
}

fn id(plan: &Json) -> &str {
    plan["id"].as_str().unwrap()
}

fn apply(shell: &Shell, plan: &Json) -> Ran {
    shell.run(&format!("kedge plans approve {0} && kedge plans apply {0}", id(plan)))
}

/// Writes `app/NAME/main.tf`, and returns its node. In `variables`, `<a.x>` stands for the output `x` of the node `a`.
fn node(shell: &Shell, name: &str, main_tf: &str, variables: &str) -> String {
    shell.write(&format!("app/{name}/main.tf"), main_tf);
    let mut pieces = variables.split(['<', '>']).map(str::to_owned).collect::<Vec<_>>();
    for read in pieces.iter_mut().skip(1).step_by(2) {
        *read = format!("{{get_attribute: [{}, value]}}", read.replace('.', ", outputs, "));
    }
    module(name, &format!("source: {{location: {name}}}, variables: {{{}}}", pieces.concat()))
}

fn last_plan(shell: &Shell) -> Json {
    shell.json("kedge plans list").as_array_mut().unwrap().pop().unwrap()
}

/// For each node: its id, its status, and how many it adds, changes and destroys. Then the same of its preview.
fn summary(plan: &Json) -> Vec<String> {
    let line = |node: &Json| {
        let parts = ["node_id", "status", "add", "change", "destroy"]
            .map(|key| node[key].to_string().replace('"', ""));
        let preview = node["preview"].as_object().map(|own| {
            let word = if own["complete"] == true { "preview" } else { "incomplete" };
            format!(" {word} {} {} {}", own["add"], own["change"], own["destroy"])
        });
        parts.join(" ") + &preview.unwrap_or_default()
    };
    plan["nodes"].as_array().unwrap().iter().map(line).collect()
}

/// `NAME=CONTENT` of each file in `cloud/`.
fn cloud(shell: &Shell) -> String {
    let files: Vec<String> =
        shell.cloud().iter().map(|name| format!("{name}={}", shell.read(&format!("cloud/{name}")))).collect();
    files.join(" ")
}

fn applies(shell: &Shell) -> usize {
    shell.engine_calls().iter().filter(|call| *call == "apply").count()
}

fn listed_nodes(shell: &Shell) -> Vec<Json> {
    let instances = shell.json("kedge node-instances list -d app");
    instances.as_array().unwrap().iter().map(|instance| instance["node_id"].clone()).collect()
}
