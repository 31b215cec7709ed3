//! When an operation fails: what is skipped, what is kept, and how the run goes on later.

use serde_json::json;

use crate::support::blueprints::{depends_on, web_reading_network};
use crate::support::{FILE_MODULE, Shell, keys, module};

/// Makes its file, and then fails until `@ROOT@/fixed` exists.
const FAILS_HALFWAY: &str = r#"
resource "terraform_data" "gate" {
  depends_on = [local_file.conf]
  provisioner "local-exec" { command = "test -e @ROOT@/fixed || { echo the gate is shut; exit 3; }" }
}
"#;

/// Cannot be destroyed while `@ROOT@/hold.NAME` exists.
const HELD: &str = r#"
resource "terraform_data" "held" {
  input = var.name
  depends_on = [local_file.conf]
  provisioner "local-exec" {
    when    = destroy
    command = "test ! -e @ROOT@/hold.${self.input}"
  }
}
"#;

on_both_engines!(a_failure_skips_its_dependents_lets_the_rest_finish_and_keeps_the_state);

fn a_failure_skips_its_dependents_lets_the_rest_finish_and_keeps_the_state(shell: Shell) {
    shell.write("app/good/main.tf", FILE_MODULE);
    shell.write("app/bad/main.tf", &format!("{FILE_MODULE}{FAILS_HALFWAY}"));
    let node = |name: &str, source: &str| {
        module(name, &format!("source: {{location: {source}}}, variables: {{name: {name}}}"))
    };
    shell.write("home/config.yaml", "parallelism: 1");
    shell.blueprint(
        &[
            node("bad", "bad"),
            node("after", "good"),
            depends_on("bad"),
            node("a", "good"),
            node("b", "good"),
            depends_on("a"),
        ]
        .concat(),
    );

    let ran = shell.fails("kedge install app");
    ran.says("error: node `bad` (configure): ")
        .says("apply failed")
        .says("Error: local-exec provisioner error");
    ran.says("with terraform_data.gate").says("on main.tf line 12").says("the gate is shut");
    ran.says("3 done, 1 failed (`bad`), 1 skipped (`after`)");
    assert_eq!(shell.cloud(), ["a", "b", "bad"]);
    assert_eq!(
        shell.engine_calls().iter().filter(|call| *call == "apply").count(),
        3,
        "an apply is not retried"
    );

    let bad = shell.instance("bad");
    assert_eq!(
        (&bad["state"], &shell.instance("after")["state"]),
        (&json!("configuring"), &json!("uninitialized"))
    );
    assert_eq!(keys(&bad["runtime_properties"]["state"]), ["conf", "gate"]);
    let execution = shell.last_execution();
    assert_eq!(execution["status"], "failed");
    assert!(execution["error"].as_str().unwrap().contains("the gate is shut"));
    assert_eq!(shell.json("kedge deployments list")[0]["deployment_status"], "requires_attention");

    shell.write("fixed", "");
    shell.workflow("install").says("2 done").says("1 added, 0 changed, 1 destroyed");
    assert_eq!(shell.engine_calls(), ["init", "apply", "init", "apply"]);
    assert_eq!(shell.json("kedge deployments list")[0]["deployment_status"], "good");
}

#[test]
fn uninstall_removes_what_a_failed_install_made() {
    let shell = Shell::new();
    shell.one_module(&format!("{FILE_MODULE}{FAILS_HALFWAY}"), "");
    shell.fails("kedge install app");
    shell.fails("kedge deployments delete app").says("still has 2 resources");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_module_that_never_initialised_can_be_uninstalled() {
    let shell = Shell::new();
    shell.one_module("module \"gone\" { source = \"./nowhere\" }", "");
    shell.fails("kedge install app").says("Terraform init failed").says("Unreadable module directory");
    shell.ok("kedge uninstall app");
}

#[test]
fn a_failed_uninstall_goes_on_where_it_stopped() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", &format!("{FILE_MODULE}{HELD}"));
    shell.blueprint(&web_reading_network());
    shell.ok("kedge install app");
    shell.write("hold.network", "");
    shell.fails("kedge uninstall app").says("node `network` (delete)").says("1 skipped (`engine`)");
    assert_eq!(
        (shell.cloud(), &shell.instance("network")["state"]),
        (vec!["network".to_owned()], &json!("deleting"))
    );

    shell.remove("hold.network");
    shell.engine_calls();
    shell.ok("kedge uninstall app");
    assert_eq!((shell.cloud().len(), shell.engine_calls()), (0, vec!["destroy".to_owned()]));
}

#[test]
fn ignore_failure_goes_on_but_never_calls_a_module_with_resources_deleted() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", &format!("{FILE_MODULE}{HELD}"));
    shell.blueprint(&web_reading_network());
    shell.ok("kedge install app");
    shell.write("hold.web", "");
    shell
        .fails("kedge uninstall app -p ignore_failure=true")
        .says("Ignoring the failure")
        .says("still has 2 resources");
    assert_eq!(shell.last_execution()["status"], "failed");
    assert_eq!(
        [&shell.instance("web")["state"], &shell.instance("network")["state"]],
        ["deleting", "deleted"]
    );

    // The output that `web` was made from is gone by now.
    shell.remove("hold.web");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn an_output_that_does_not_exist_is_named_with_those_that_do() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&web_reading_network().replace("outputs, content", "outputs, address"));
    shell
        .fails("kedge install app")
        .says("`network`")
        .says("`address`")
        .says("`content`")
        .says("1 failed (`web`)");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}
