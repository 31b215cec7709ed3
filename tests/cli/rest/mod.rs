//! Cloudify's REST API, as `cfy`, its Python client and plain HTTP see it.

mod changes;
mod clients;
mod errors;
mod lists;
mod runs;
mod uploads;
mod viewers;

use serde_json::{Value as Json, json};

use crate::support::api::{Api, Reply};
use crate::support::serve::Serve;
use crate::support::{Shell, module};

/// Has no operation to run, and so needs no engine.
const BARE: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
inputs:
  size: {type: integer, default: 1, constraints: [{less_than: 10}]}
node_templates:
  box: {type: cloudify.nodes.Root}
  lid: {type: cloudify.nodes.Root}
";

/// A server, and a client of it with `role`.
fn serve(shell: &Shell, role: &str) -> (Serve, Api) {
    let server = Serve::start(shell);
    let api = Api::with_role(shell, &server, role);
    (server, api)
}

/// An operator's client of a server that has `BARE` as the blueprint `bare`, and these deployments of it.
fn serve_bare(shell: &Shell, deployments: &[&str]) -> (Serve, Api) {
    shell.write("bare/blueprint.yaml", BARE);
    shell.ok("kedge blueprints upload bare");
    let (server, api) = serve(shell, "operator");
    for id in deployments {
        api.send(&format!("PUT deployments/{id}"), json!({"blueprint_id": "bare"})).is(201);
    }
    (server, api)
}

/// Writes `app`, whose module needs no provider. It says its input `size`, and repeats the secret `key`.
fn write_app(shell: &Shell) {
    shell.write(
        "app/web/main.tf",
        r#"
variable "size" {}
variable "key" {}
resource "terraform_data" "it" { input = var.size }
output "says" { value = "size ${var.size}" }
output "key" { value = var.key }
"#,
    );
    let web = module(
        "web",
        "source: {location: web}, variables: {size: {get_input: size}, key: {get_secret: key}}",
    );
    shell.blueprint(&format!(
        "{web}inputs:
  size: {{type: integer, default: 1}}
outputs:
  says: {{value: {{get_attribute: [web, outputs, says, value]}}}}
capabilities:
  key: {{value: {{get_secret: key}}}}
"
    ));
}

fn workflow(deployment: &str, workflow: &str) -> Json {
    json!({"deployment_id": deployment, "workflow_id": workflow})
}

fn with(mut object: Json, key: &str, value: impl Into<Json>) -> Json {
    object[key] = value.into();
    object
}

/// The texts under `key` in a list's items.
#[track_caller]
fn column(api: &Api, path: &str, key: &str) -> Vec<String> {
    let text = |item: &Json| item[key].as_str().unwrap_or_else(|| panic!("no `{key}` in {item}")).to_owned();
    api.get(path)["items"].as_array().unwrap().iter().map(text).collect()
}

#[track_caller]
fn refused(reply: Reply, status: u16, code: &str) -> Reply {
    assert_eq!((reply.status, reply.json()["error_code"].as_str()), (status, Some(code)), "{}", reply.text);
    reply
}
