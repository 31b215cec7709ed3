//! Ctrl-C, time-outs, a second run, and a kedge that dies.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Shell, keys, module, wait_until};

/// `first` is made at once and counts how often. `slow` then waits for `@ROOT@/go`.
const WAITS: &str = r#"
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "echo made >> @ROOT@/cloud/first" }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "touch @ROOT@/waiting; for i in $(seq 1200); do [ -e @ROOT@/go ] && exit; sleep 0.1; done; false"
  }
}
"#;

on_both_engines!(
    ctrl_c_keeps_the_state_and_the_install_goes_on_later,
    an_engine_outlives_kedge_and_its_state_is_picked_up
);

fn install_until_it_waits(shell: &Shell) -> Child {
    shell.one_module(WAITS, "");
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    job
}

fn ctrl_c_keeps_the_state_and_the_install_goes_on_later(shell: Shell) {
    let mut job = install_until_it_waits(&shell);
    for _ in 0..3 {
        kill_process_group(Pid::from_child(&job), Signal::INT).unwrap();
    }
    assert_eq!(job.wait().unwrap().code(), Some(1), "{}", shell.read("job.log"));
    assert_eq!(shell.last_execution()["status"], "cancelled");
    assert_eq!(keys(&shell.properties("web")["state"]), ["first", "slow"]);

    shell.write("go", "");
    shell.workflow("install");
    assert_eq!(shell.read("cloud/first"), "made\n");
}

fn an_engine_outlives_kedge_and_its_state_is_picked_up(shell: Shell) {
    let mut job = install_until_it_waits(&shell);
    let id = shell.last_execution()["id"].as_str().unwrap().to_owned();
    shell.fails("kedge uninstall app").says(&format!("busy with execution {id}"));

    kill_process(Pid::from_child(&job), Signal::KILL).unwrap();
    job.wait().unwrap();
    shell.fails("kedge executions start install -d app").says("still working");
    assert_eq!(shell.json(&format!("kedge executions get {id}"))["status"], "failed");

    shell.write("go", "");
    wait_until("the engine has ended", || shell.run("kedge executions start install -d app").code == Some(0));
    assert_eq!(shell.read("cloud/first"), "made\n");
    assert_eq!(keys(&shell.properties("web")["state"]), ["first", "slow"]);
}

#[test]
fn an_operation_stops_at_its_timeout() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", WAITS);
    let timeout = "    interfaces: {cloudify.interfaces.lifecycle: {configure: {timeout: 1}}}\n";
    shell.blueprint(&(module("web", "source: {location: web}") + timeout));
    shell.fails("kedge install app").says("timed out after 1 s");
    assert_eq!(shell.last_execution()["status"], "failed");
}

#[test]
fn an_execution_is_cancelled_at_its_timeout() {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    shell.fails("kedge install app --timeout 1").says("Timed out");
    assert_eq!(shell.last_execution()["status"], "cancelled");
}

#[test]
fn tail_follows_a_run_of_another_process_to_its_end() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    let tail = format!("kedge events list {} --tail > tail.log", shell.last_execution()["id"]);
    let mut tail = shell.command(&tail).spawn().unwrap();
    wait_until("the tail has caught up", || {
        shell.exists("tail.log") && shell.read("tail.log").contains("terraform_data.slow: Creating")
    });
    shell.write("go", "");
    assert!(job.wait().unwrap().success() && tail.wait().unwrap().success());
    assert!(shell.read("tail.log").ends_with("'install' workflow execution succeeded\n"));
}
