//! Plans, approval, updates, rollbacks and protection.

mod approval;
mod data_sources;
mod plans;
mod protection;
mod renames;
mod reversal;
mod review;
mod rollback;
mod staleness;
mod unfinished;
mod unshown;
mod updates;

use serde_json::Value as Json;

use crate::support::{FILE_MODULE, Shell, module};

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

fn last_plan(shell: &Shell) -> Json {
    shell.json("kedge plans list").as_array_mut().unwrap().pop().unwrap()
}

/// For each node: its id, its status, and how many it adds, changes and destroys.
fn summary(plan: &Json) -> Vec<String> {
    let line = |node: &Json| {
        let parts = ["node_id", "status", "add", "change", "destroy"]
            .map(|key| node[key].to_string().replace('"', ""));
        parts.join(" ")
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
