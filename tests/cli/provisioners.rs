//! `local-exec`, and what a failed provisioner leaves. Those that log in to a host are under `system/`.

use crate::support::blueprints::WAITS;
use crate::support::{Shell, wait_until};

on_both_engines!(
    output_is_an_event_while_the_provisioner_still_runs,
    a_resource_whose_provisioner_failed_is_tainted_until_it_is_replaced,
    a_failed_destroy_provisioner_can_be_tried_again,
);

fn output_is_an_event_while_the_provisioner_still_runs(shell: Shell) {
    shell
        .one_module(&WAITS.replace("touch @ROOT@/waiting", "echo step $((6 * 7)); touch @ROOT@/waiting"), "");
    let mut install = shell.spawn("kedge install app");
    wait_until("the provisioner waits", || shell.exists("waiting"));
    let has_output = |event: &serde_json::Value| event.to_string().contains("step 42");
    wait_until("its output is stored", || shell.last_events().iter().any(has_output));
    shell.write("go", "");
    assert!(install.wait().unwrap().success());
    assert!(shell.read("job.log").contains("step 42"));
}

fn a_resource_whose_provisioner_failed_is_tainted_until_it_is_replaced(shell: Shell) {
    let main = r#"resource "terraform_data" "vm" {
  provisioner "local-exec" { command = "test -e @ROOT@/ready" }
}"#;
    shell.one_module(main, "");
    shell.fails("kedge install app").says("tainted, and so replaced by the next apply: `terraform_data.vm`");
    shell.ok("kedge state pull -d app -n web").says("tainted");
    shell.ok("kedge plan app").says("tainted");

    shell.write("ready", "");
    shell.workflow("install");
    shell.ok("kedge state pull -d app -n web").lacks("tainted");
}

fn a_failed_destroy_provisioner_can_be_tried_again(shell: Shell) {
    let main = r#"resource "terraform_data" "vm" {
  provisioner "local-exec" {
    when    = destroy
    command = "cat @ROOT@/ready"
  }
}"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    shell.fails("kedge uninstall app").says("No such file");
    shell.ok("kedge state pull -d app -n web").says("\"vm\"");

    shell.write("ready", "drained");
    shell.ok("kedge uninstall app").says("drained");
}
