//! Reload: a new source or new values over the same state.

use serde_json::json;

use crate::support::archives::{Entry, zip};
use crate::support::blueprints::says;
use crate::support::{FILE_MODULE, Shell, keys};

const EXTRA: &str =
    "resource \"local_file\" \"extra\" {\n filename = \"@ROOT@/cloud/extra\"\n content = \"x\"\n}";
const TOKEN: &str =
    "resource \"terraform_data\" \"token\" {}\noutput \"id\" { value = terraform_data.token.id }";

on_both_engines!(
    a_file_removed_from_the_source_takes_its_resources_along,
    destroy_previous_checks_the_new_source_first
);

#[test]
fn the_documented_commands_work_as_written() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &says("one"));
    shell.blueprint(&crate::support::module("cloud_resources", "source: {location: web}"));
    shell.write_bytes("aws-two-tier.zip", &zip(&[Entry::file("aws-two-tier/main.tf", says("two"))]));
    shell.ok("kedge install app");

    shell.ok("kedge executions start reload_terraform_template -d app -p source=@ROOT@/aws-two-tier.zip");
    assert_eq!(shell.output("cloud_resources", "says"), "two");
    assert_eq!(shell.properties("cloud_resources")["last_source_location"], shell.path("aws-two-tier.zip"));
    shell
        .ok("kedge executions start refresh_terraform_resources -d app -p node_ids=[cloud_resources]")
        .says("1 done");
}

fn a_file_removed_from_the_source_takes_its_resources_along(shell: Shell) {
    shell.write("module/main.tf", &format!("{TOKEN}\noutput \"dot\" {{ value = file(\".settings\") }}"));
    shell.write("module/.settings", "one");
    shell.write("module/extra.tf", EXTRA);
    shell.blueprint(&crate::support::module("web", "source: {location: '@ROOT@/module'}"));
    shell.ok("kedge install app");
    let id = shell.output("web", "id");

    shell.remove("module/extra.tf");
    shell.write("module/.settings", "two");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.properties("web")["is_drifted"], false, "a refresh sees the source as it was applied");

    shell.workflow("reload_terraform_template");
    assert_eq!(shell.cloud(), [""; 0]);
    assert_eq!(keys(&shell.properties("web")["state"]), ["token"]);
    assert_eq!((shell.output("web", "id"), shell.output("web", "dot")), (id, json!("two")));
}

#[test]
fn overrides_last_only_if_the_reload_succeeds() {
    let shell = Shell::new();
    let checked = r#"
        variable "size" {
          type    = number
          default = 1
        }
        variable "colour" {}
        output "all" { value = "${var.size} ${var.colour}" }"#;
    shell.one_module(
        &format!("{FILE_MODULE}{checked}"),
        "variables: {content: blueprint}, environment_variables: {TF_VAR_colour: red}",
    );
    shell.ok("kedge install app");
    shell.workflow("reload_terraform_template -p 'variables={size: 2}'");
    shell.workflow(r#"reload_terraform_template -p '{"variables": {"content": "first"}, "environment_variables": {"TF_VAR_colour": "blue"}}'"#);
    shell.fails("kedge executions start reload_terraform_template -d app -p 'variables={content: second, size: huge}'").says("a number is required");

    shell.workflow("reload_terraform_template -p force=true");
    assert_eq!((shell.read("cloud/web"), shell.output("web", "all")), ("first".to_owned(), json!("2 blue")));

    shell.workflow("uninstall");
    shell.workflow("install");
    assert_eq!(
        (shell.read("cloud/web"), shell.output("web", "all")),
        ("blueprint".to_owned(), json!("1 red"))
    );
}

#[test]
fn a_new_source_may_be_a_file_of_the_blueprint_and_is_remembered() {
    let shell = Shell::new();
    let next = [Entry::file("a/main.tf", says("a")), Entry::file("b/main.tf", says("b"))];
    shell.write_bytes("app/next.zip", &zip(&next));
    shell.one_module(&says("first"), "");
    shell.ok("kedge install app");
    shell.workflow("reload_terraform_template -p 'source=next.zip;source_path=a'");
    assert_eq!(shell.output("web", "says"), "a");
    shell.workflow("reload_terraform_template -p source_path=b");
    shell.workflow("reload_terraform_template");
    assert_eq!(
        (shell.output("web", "says"), &shell.properties("web")["last_source_location"]),
        (json!("b"), &json!("next.zip"))
    );

    let kwargs = "execute_operation -p operation=terraform.reload -p 'operation_kwargs={source: {location: web}, source_path: .}'";
    shell.fails(&format!("kedge executions start -d app {kwargs}")).says("allow_kwargs_override=true");
    shell.workflow(&format!("{kwargs} -p allow_kwargs_override=true"));
    assert_eq!(shell.output("web", "says"), "first");
}

fn destroy_previous_checks_the_new_source_first(shell: Shell) {
    shell.one_module(&format!("{TOKEN}\n{FILE_MODULE}"), "");
    shell.ok("kedge install app");
    let id = shell.output("web", "id");

    shell.write("unset/main.tf", "variable \"needed\" {}");
    shell.write("broken/main.tf", "resource {");
    shell.write("backend/main.tf", "terraform {\n backend \"http\" { adress = \"x\" }\n}");
    for (source, cause) in
        [("missing", "missing"), ("unset", "needed"), ("backend", "adress"), ("broken", "main.tf line 1")]
    {
        shell.fails(&format!("kedge executions start reload_terraform_template -d app -p source=@ROOT@/{source} -p destroy_previous=true")).says(cause);
        assert_eq!(shell.cloud(), ["web"]);
    }
    assert_eq!(shell.output("web", "id"), id);

    shell.workflow("reload_terraform_template -p destroy_previous=true");
    assert_ne!(shell.output("web", "id"), id);
    assert_eq!(shell.cloud(), ["web"]);
}

#[test]
fn a_source_that_cannot_be_planned_does_not_block_the_destroy() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell.write("next/main.tf", "resource \"terraform_data\" \"x\" { nonsense = 1 }");
    shell
        .fails("kedge executions start reload_terraform_template -d app -p source=@ROOT@/next")
        .says("Unsupported argument");
    assert_eq!(shell.properties("web")["last_source_location"], "web");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_destroy_undoes_a_reload_that_failed_halfway() {
    let shell = Shell::new();
    shell.one_module(&says("first"), "");
    shell.ok("kedge install app");
    let next = r#"
        variable "needed" {}
        resource "terraform_data" "made" {
          provisioner "local-exec" { command = "touch @ROOT@/cloud/made" }
          provisioner "local-exec" {
            when    = destroy
            command = "rm @ROOT@/cloud/made"
          }
        }
        resource "terraform_data" "fails" {
          depends_on = [terraform_data.made]
          provisioner "local-exec" { command = "false" }
        }"#;
    shell.write("next/main.tf", next);
    shell.fails("kedge executions start reload_terraform_template -d app -p 'source=@ROOT@/next;variables={needed: 1}'");
    assert_eq!(shell.cloud(), ["made"]);
    assert_eq!(shell.properties("web")["drifts"], json!({"fails": {"actions": ["create"]}}));
    shell.remove("next/main.tf");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(keys(&shell.properties("web")["drifts"]), ["fails"]);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}
