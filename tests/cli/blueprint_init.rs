//! `blueprints init`: the blueprint installs as it is.

use serde_json::{Value as Json, json};

use crate::support::Shell;
use crate::support::archives::{Entry, zip};
use crate::support::blueprints::says;
use crate::support::http::Server;

fn outputs(shell: &Shell, deployment: &str) -> Json {
    let outputs = shell.json(&format!("kedge deployments outputs {deployment} --show-secrets"));
    outputs
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, output)| (name.clone(), output["value"].clone()))
        .collect()
}

#[test]
fn several_modules_are_named_joined_and_given_only_what_they_require() {
    let shell = Shell::new();
    let network = r#"
variable "cidr" {
  type        = string
  description = "Größe, in [bits]: #1"
}
variable "zones" { default = ["a", "b"] }
variable "size" { type = number }
output "vpc_id" { value = "vpc-${var.cidr}" }
output "name" { value = "network" }
"#;
    let web = r#"
variable "vpc_id" { default = "none" }
variable "name" { default = "web" }
variable "size" {}
variable "token" { sensitive = true }
output "name" {
  value     = "${var.name}:${var.vpc_id}:${var.size}:${var.token}"
  sensitive = true
}
"#;
    shell.write("app/terraform-aws-network/main.tf", &format!("\u{feff}{}", network.replace('\n', "\r\n")));
    shell.write("app/web/main.tf", web);
    shell.write("app/web/more.tf.json", &json!({"variable": {"set": {"type": "map(any)"}}}).to_string());
    shell.write("app/web/terraform.tfvars", "set = {}");
    shell
        .ok("cd app && kedge blueprints init --from terraform-aws-network --from web")
        .says("kedge secrets create token");
    assert_eq!(
        shell.read("app/blueprint.yaml"),
        "# Create these secrets before you install:
#   kedge secrets create token -f FILE    # the variable token

tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']

inputs:
  cidr: {type: string, description: 'Größe, in [bits]: #1'}
  network_size: {type: float}
  web_size: {required: true}

node_templates:
  engine:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}  # the engine on PATH

  # Optional variables (1) go under `variables` too.
  network:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: terraform-aws-network}
        variables: {cidr: {get_input: cidr}, size: {get_input: network_size}}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}

  # Optional variables (3) go under `variables` too.
  web:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: web}
        variables:
          vpc_id: {get_attribute: [network, outputs, vpc_id, value]}
          size: {get_input: web_size}
          token: {get_secret: token}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}

outputs:
  vpc_id: {value: {get_attribute: [network, outputs, vpc_id, value]}}
  network_name: {value: {get_attribute: [network, outputs, name, value]}}
  web_name: {value: {get_attribute: [web, outputs, name, value]}}
"
    );
    let install = "kedge install app -i 'cidr=x;network_size=1;web_size=2'";
    shell.ok(&format!("kedge secrets create token -s hidden-word && {install}")).lacks("hidden-word");
    assert_eq!(outputs(&shell, "app")["web_name"], "web:vpc-x:2:hidden-word");
}

#[test]
fn a_folder_elsewhere_is_found_and_no_file_is_overwritten_unasked() {
    let shell = Shell::new();
    shell.write("modules/web/main.tf", &says("hello"));
    let init = "kedge blueprints init --from modules/web -o app/blueprint.yaml";
    shell.ok(init);
    shell.ok("cd user && kedge install ../app");
    assert_eq!(outputs(&shell, "app"), json!({"says": "hello"}));
    assert_eq!(
        shell.ok("kedge blueprints init --from modules/web -o -").stdout,
        shell.read("app/blueprint.yaml")
    );

    shell.write("app/blueprint.yaml", "mine");
    shell.fails(init).says("exists already").says("`-f`");
    assert_eq!(shell.read("app/blueprint.yaml"), "mine");
    shell.ok(&format!("{init} -f && kedge blueprints validate app"));
}

#[test]
fn a_login_in_the_url_becomes_secrets() {
    let (shell, server) = (Shell::new(), Server::start());
    server.put("/m.zip", zip(&[Entry::file("top/web/main.tf", says("hello"))]));
    server.require_login("deployer", "hidden-word");
    let url = server.url("/m.zip").replace("://", "://deployer:hidden-word@");
    let init = format!("kedge blueprints init --from {url} -o app/blueprint.yaml");
    shell.fails(&init).says("set `--source-path` to a folder that has some").lacks("hidden-word");
    let written = shell.json(&format!("{init} --source-path web"));
    assert_eq!(written["secrets"], json!(["source_username", "source_password"]));
    assert!(!["deployer", "hidden-word"].iter().any(|part| shell.read("app/blueprint.yaml").contains(part)));
    shell.ok("kedge secrets create source_username -s deployer");
    shell.ok("kedge secrets create source_password -s hidden-word && kedge install app");
    assert_eq!(outputs(&shell, "app"), json!({"says": "hello"}));

    let signed = shell.ok(&format!("kedge blueprints init --from '{url}?token=abc' --source-path web -o -"));
    signed.says("location: {get_secret: source_location}").lacks("abc");
}

#[test]
fn tofu_files_ask_for_opentofu_and_a_variable_may_be_named_as_a_function() {
    let shell = Shell::with_engine("tofu");
    shell.write("app/main.tf", "variable \"hidden\" {}");
    shell.write("app/main.tofu", "variable \"merge\" {}\noutput \"concat\" { value = var.merge }");
    shell.ok("kedge blueprints init --from app -o app/blueprint.yaml && kedge install app -i merge=b");
    assert!(shell.read("app/blueprint.yaml").contains("executable_path: tofu"));
    assert_eq!(outputs(&shell, "app"), json!({"concat": "b"}));
}

#[test]
fn a_broken_module_gets_an_error_and_no_file() {
    let shell = Shell::new();
    shell.fails("kedge blueprints init --from m").says("no such file or folder");
    for (main_tf, said) in [
        ("\nvariable \"a\" {{", "main.tf:2: "),
        ("variable {}", "exactly one name"),
        ("variable \"a\" {}\nvariable \"a\" {}", "declared twice"),
        (&format!("a = {}", "[".repeat(100_000)), "nested more than"),
    ] {
        shell.write("m/main.tf", main_tf);
        shell.fails("kedge blueprints init --from m").says(said);
        assert!(!shell.exists("blueprint.yaml"));
    }
}
