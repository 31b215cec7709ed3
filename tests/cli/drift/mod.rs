//! `kedge drift`, and the workflows behind it.

mod alerts;
mod approval;
mod causes;
mod checks;
mod history;
mod remediation;
mod verdict;
mod watch;

use serde_json::Value as Json;

use crate::console::Visitor;
use crate::support::api::Api;
use crate::support::serve::Serve;
use crate::support::{Shell, module};

/// No small provider reads an attribute back. So this module's state is a file of the user's, and
/// `change_outside` edits that.
const SETTINGS: &str = r#"
terraform {
  backend "local" { path = "@ROOT@/world.tfstate" }
}
variable "size" { default = "small" }
resource "terraform_data" "server" {
  input = { owner = "ops", size = var.size, zone = "a" }
}
"#;

/// A node of the source `app/file`, whose file is `cloud/NAME`.
fn file(name: &str) -> String {
    module(name, &format!("source: {{location: file}}, variables: {{name: {name}}}"))
}

fn viewer(shell: &Shell, server: &Serve) -> (Api, Visitor) {
    let api = Api::with_role(shell, server, "viewer");
    let console = Visitor::with_token(server, &api.token);
    (api, console)
}

fn change_outside(shell: &Shell, key: &str, value: &str) {
    let mut state: Json = serde_json::from_str(&shell.read("world.tfstate")).unwrap();
    let mut resources = state["resources"].as_array_mut().unwrap().iter_mut();
    let server = resources.find(|resource| resource["name"] == "server").unwrap();
    server["instances"][0]["attributes"]["input"]["value"][key] = value.into();
    shell.write("world.tfstate", &state.to_string());
}

/// The report of `kedge drift check app WORDS`.
#[track_caller]
pub fn check(shell: &Shell, words: &str, code: i32) -> Json {
    let ran = shell.run(&format!("kedge drift check app --json {words}")).exits(code);
    serde_json::from_str::<Json>(&ran.stdout).unwrap()[0].take()
}

/// A line for each change: its node, kind, address and actions.
pub fn changes(report: &Json) -> Vec<String> {
    let text = |value: &Json| value.as_str().unwrap().to_owned();
    let mut lines = Vec::new();
    for node in report["nodes"].as_array().unwrap() {
        for change in node["changes"].as_array().unwrap() {
            let actions: Vec<String> = change["actions"].as_array().unwrap().iter().map(text).collect();
            let parts = [&node["node_id"], &change["kind"], &change["address"]].map(text);
            lines.push(format!("{} {}", parts.join(" "), actions.join("+")));
        }
    }
    lines
}

/// Of the first node.
pub fn attributes(report: &Json, change: usize) -> &Json {
    &report["nodes"][0]["changes"][change]["attributes"]
}
