//! Parts of the engines' language that bear on plans and drift.

use serde_json::{Value as Json, json};

use crate::support::state_server::StateServer;
use crate::support::{Shell, module, tool};

on_both_engines!(
    a_saved_plan_is_applied_with_its_ephemeral_variables_and_its_files,
    a_check_block_is_no_change_and_its_failure_is_drift,
    a_variable_can_choose_a_child_module,
);

fn create(shell: &Shell) {
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app");
}

fn drift(shell: &Shell) -> Json {
    let report: Json =
        serde_json::from_str(&shell.run("kedge drift check app --json").exits(2).stdout).unwrap();
    report[0]["nodes"][0]["changes"].clone()
}

fn a_saved_plan_is_applied_with_its_ephemeral_variables_and_its_files(shell: Shell) {
    let main = r#"
variable "token" {
  default   = "the default"
  ephemeral = true
}
variable "size" {}
data "local_command" "build" {
  command   = "sh"
  arguments = ["-c", "mkdir -p .terraform/out && echo built > .terraform/out/zip && chmod +x run"]
}
resource "terraform_data" "use" {
  input = [var.size, data.local_command.build.exit_code]
  provisioner "local-exec" { command = "./run '${var.token}' > @ROOT@/cloud/used" }
}"#;
    shell.write("app/web/run", "echo $1 $(cat .terraform/out/zip)");
    shell.write("app/web/own.auto.tfvars", "size = 1");
    shell.one_module(main, "variables: {token: given, size: 2}");
    create(&shell);
    shell.ok(&format!("kedge plans apply {}", shell.json("kedge plan app")["id"]));
    assert_eq!(shell.read("cloud/used"), "given built\n");
}

fn a_check_block_is_no_change_and_its_failure_is_drift(shell: Shell) {
    let main = r#"
variable "size" {}
check "health" {
  data "local_file" "status" { filename = "@ROOT@/status" }
  assert {
    condition     = data.local_file.status.content == "up"
    error_message = "The service is ${data.local_file.status.content}."
  }
}
check "size" {
  assert {
    condition     = var.size == "small"
    error_message = "It is too large."
  }
}"#;
    shell.write("status", "up");
    shell.one_module(main, "variables: {size: {get_secret: size}}");
    shell.ok("kedge secrets create size -s small && kedge install app");
    shell.ok("kedge plan app --detailed-exitcode").says("No changes.");
    shell.engine_calls();
    shell.ok("kedge drift check app");
    assert_eq!(shell.engine_calls(), ["plan"]);

    shell.write("status", "down");
    shell
        .run("kedge drift check app --remediate")
        .exits(2)
        .says("check.health: assertion failed: The service is down.")
        .says("no apply mends a failed assertion");
    shell.write("status", "up");
    shell.ok("kedge secrets update size -s enormous");
    let changes = drift(&shell);
    let found = ["address", "kind", "message"].map(|key| &changes[0][key]);
    assert_eq!(json!([found, changes[1]]), json!([["check.size", "pending", "It is too large."], null]));
}

fn a_variable_can_choose_a_child_module(shell: Shell) {
    let constant = if shell.engine == "terraform" { "const = true" } else { "" };
    let main = format!(
        r#"
variable "child" {{
  type = string
  {constant}
}}
module "m" {{ source = "./${{var.child}}" }}
output "says" {{ value = module.m.says }}"#
    );
    for name in ["first", "second"] {
        let child = format!("resource \"terraform_data\" \"a\" {{ input = \"{name}\" }}\n");
        shell.write(&format!("app/web/{name}/main.tf"), &(child + &crate::support::blueprints::says(name)));
    }
    let server = StateServer::start();
    let backend = format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/s"));
    shell.one_module(&main, &format!("variables: {{child: {{get_secret: child}}}}, {backend}"));
    shell.ok(
        "kedge secrets create child -s first && kedge install app && kedge secrets update child -s second",
    );
    assert_eq!(drift(&shell)[0]["kind"], "pending");
    shell.ok(&format!("kedge plans apply {}", shell.json("kedge plan app")["id"]));
    assert_eq!(shell.output("web", "says"), "second");
    shell.ok("kedge uninstall app");
    assert_eq!(server.resources("/s"), 0);
}

#[test]
fn a_variable_can_choose_the_backend_but_not_move_the_state() {
    let (shell, server) = (Shell::with_engine("tofu"), StateServer::start());
    let main = "variable \"at\" {}\nterraform {\n backend \"http\" { address = var.at }\n}\n";
    shell.write("app/web/main.tf", &format!("{main}resource \"terraform_data\" \"a\" {{}}"));
    let web = module("web", "source: {location: web}, variables: {at: {get_input: at}}");
    shell.blueprint(&format!("{web}inputs: {{at: {{default: '{}'}}}}", server.url("/one")));
    shell.ok("kedge install app && kedge drift check app");
    shell
        .fails(&format!("kedge deployments update app -i at={}", server.url("/two")))
        .says("would be left behind");
    shell.ok("kedge uninstall app");
    assert_eq!(server.resources("/one"), 0);
}

#[test]
fn an_output_from_a_data_source_is_applied_and_is_no_drift() {
    let shell = Shell::new();
    let main = "data \"local_file\" \"f\" { filename = \"@ROOT@/value\" }\noutput \"v\" { value = data.local_file.f.content }";
    shell.write("app/web/main.tf", main);
    shell.write("app/reader/main.tf", "variable \"v\" {}\noutput \"v\" { value = var.v }");
    let reader = module(
        "reader",
        "source: {location: reader}, variables: {v: {get_attribute: [web, outputs, v, value]}}",
    );
    shell.blueprint(&(module("web", "source: {location: web}") + &reader));
    shell.write("value", "one");
    shell.ok("kedge apply app");
    shell.write("value", "two");
    shell.ok("kedge drift check app && kedge apply app");
    assert_eq!(shell.output("reader", "v"), "two");
}

#[test]
fn an_ephemeral_resource_is_no_change_and_keys_are_spelt_as_the_engine_does() {
    let shell = Shell::with_engine("tofu");
    let main = r#"
ephemeral "random_password" "p" { length = 8 }
resource "local_file" "f" {
  for_each = { "$${a}" = "one", "%%{b}" = "two" }
  filename = "@ROOT@/cloud/${each.value}"
  content  = each.value
}"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    shell.ok("kedge plan app --detailed-exitcode");
    shell.remove("cloud/one");
    let changes = drift(&shell);
    assert_eq!(json!([changes[0]["address"], changes[1]]), json!([r#"local_file.f["$${a}"]"#, null]));
    let plan = shell.ok(r#"kedge plan app --replace 'web:local_file.f["%%{b}"]'"#);
    plan.says("2 to add, 0 to change, 1 to destroy.").lacks("ephemeral");
}

#[test]
fn actions_are_listed_masked_and_wait_for_approval() {
    let shell = Shell::new();
    let main = r#"
action "local_command" "notify" {
  config {
    command   = "sh"
    arguments = ["-c", "echo $0 | tee @ROOT@/cloud/notified", sensitive(upper("hunter2hunter2"))]
  }
}
resource "terraform_data" "a" {
  lifecycle {
    action_trigger {
      events  = [after_create]
      actions = [action.local_command.notify]
    }
  }
}"#;
    shell.one_module(main, "");
    shell
        .run("kedge install app --require-approval")
        .exits(3)
        .says("+ action.local_command.notify (invoke from terraform_data.a)")
        .says("command: \"sh\"")
        .says("1 to add, 0 to change, 0 to destroy, 1 to invoke.")
        .lacks("HUNTER2");
    let id = shell.json("kedge plans list")[0]["id"].take();
    shell.ok(&format!("kedge plans show {id} -n web --json")).says("action_invocations").lacks("HUNTER2");
    assert_eq!(shell.cloud(), [""; 0]);
    shell
        .ok(&format!("kedge plans approve {id} && kedge plans apply {id}"))
        .says("Action complete")
        .lacks("HUNTER2");
    assert_eq!(shell.read("cloud/notified"), "HUNTER2HUNTER2\n");
}

#[test]
fn a_plan_names_a_provider_upgrade() {
    let shell = Shell::new();
    let real = tool("plugins/registry.terraform.io/hashicorp/null/3.3.0");
    let mirror = "mirror/registry.terraform.io/hashicorp/null";
    shell.ok(&format!(
        "mkdir -p {mirror} && cp -R '{0}' {mirror}/3.3.0 && cp -R '{0}' {mirror}/3.4.0",
        real.display()
    ));
    shell.write("mirror.tfrc", "provider_installation {\n filesystem_mirror { path = \"@ROOT@/mirror\" }\n}");
    shell.one_module(
        "resource \"null_resource\" \"a\" {}",
        "environment_variables: {TF_CLI_CONFIG_FILE: @ROOT@/mirror.tfrc}",
    );
    let lock = |version| {
        let entry =
            format!("provider \"registry.terraform.io/hashicorp/null\" {{\n version = \"{version}\"\n}}\n");
        shell.write("app/web/.terraform.lock.hcl", &entry);
    };
    lock("3.3.0");
    shell.ok("kedge apply app");
    lock("3.4.0");
    shell
        .ok("kedge apply app --preview")
        .says("upgrade hashicorp/null from 3.3.0 to 3.4.0")
        .lacks("No changes");
    let plan = shell.json("kedge plans list")[0].take();
    assert_eq!(
        plan["nodes"][0]["upgrades"],
        json!([{"name": "hashicorp/null", "before": "3.3.0", "after": "3.4.0"}])
    );
    shell.ok(&format!("kedge plans apply {} && kedge plan app --detailed-exitcode", plan["id"]));
}
