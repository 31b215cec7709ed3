//! Ctrl-C, SIGTERM, `executions cancel`, time-outs, and a second run.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use crate::support::blueprints::WAITS;
use crate::support::{Shell, keys, module, wait_until};

on_both_engines!(
    however_often_ctrl_c_is_pressed_the_engine_gets_one_interrupt,
    a_stuck_provider_is_killed_and_its_create_is_named
);

pub fn install_until_it_waits(shell: &Shell) -> Child {
    shell.one_module(WAITS, "");
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    job
}

/// The run is cancelled, its state is kept, nothing of it is left running, and it resumes with no force.
#[track_caller]
pub fn assert_cancelled_and_resumable(shell: &Shell) {
    assert_eq!(shell.last_execution()["status"], "cancelled");
    assert_eq!(keys(&shell.properties("web")["state"]), ["first", "slow"]);
    wait_until("no orphan is left", || test_kill_process_group(shell.engine_pid().unwrap()).is_err());

    shell.write("go", "");
    let id = shell.last_execution_id();
    shell.ok(&format!("kedge executions resume {id}"));
    assert_eq!(
        (shell.read("cloud/first"), &shell.last_execution()["status"]),
        ("made\n".to_owned(), &"completed".into())
    );
    shell.fails(&format!("kedge executions resume {id}")).says("nothing to resume");
    shell.fails(&format!("kedge executions cancel {id}")).says("already ended");
}

fn however_often_ctrl_c_is_pressed_the_engine_gets_one_interrupt(shell: Shell) {
    // This engine counts its interrupts, and is slow to pass the first one on.
    let real = crate::support::tool(&format!("bin/{}", shell.engine));
    let counting = format!(
        "[ $1 = apply ] || exec '{real}' \"$@\"
echo $$ > @ROOT@/engine-calls.pid
trap 'echo interrupt >> @ROOT@/interrupts' INT
'{real}' \"$@\" & engine=$!
while kill -0 $engine 2>/dev/null; do
  [ -e @ROOT@/pass-on ] && rm @ROOT@/pass-on && kill -INT $engine
  sleep 0.05
done
wait $engine",
        real = real.display()
    );
    shell.write_script(&format!("bin/{}", shell.engine), &counting);
    let mut job = install_until_it_waits(&shell);
    for presses in 1..=4 {
        kill_process_group(Pid::from_child(&job), Signal::INT).unwrap();
        wait_until("kedge has answered", || {
            shell.read("job.log").matches("Interrupted.").count() == presses && shell.exists("interrupts")
        });
    }
    shell.write("pass-on", "");
    assert_eq!(job.wait().unwrap().code(), Some(1), "{}", shell.read("job.log"));
    assert_eq!(shell.read("interrupts"), "interrupt\n");
    assert_cancelled_and_resumable(&shell);
}

#[test]
fn sigterm_cancels() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    kill_process(Pid::from_child(&job), Signal::TERM).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert_cancelled_and_resumable(&shell);
}

#[test]
fn another_process_cancels() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert_cancelled_and_resumable(&shell);
}

fn a_stuck_provider_is_killed_and_its_create_is_named(shell: Shell) {
    // The provider writes more than a pipe holds, to a reader that never reads. No interrupt ends that.
    let main = r#"
        resource "terraform_data" "first" {}
        resource "local_file" "stuck" {
          filename = "@ROOT@/cloud/pipe"
          content  = format("%200000s", terraform_data.first.id)
        }"#;
    shell.one_module(main, "");
    shell.write("home/config.yaml", "stop_wait: 1");
    shell.ok("mkfifo cloud/pipe");
    let mut job = shell.spawn("kedge install app");
    let _reader = std::fs::File::open(shell.path("cloud/pipe")).unwrap();
    kill_process(Pid::from_child(&job), Signal::INT).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert!(
        shell.read("job.log").contains("local_file.stuck: may have been created"),
        "{}",
        shell.read("job.log")
    );
    assert_eq!(keys(&shell.properties("web")["state"]), ["first"]);
    wait_until("no orphan is left", || test_kill_process_group(shell.engine_pid().unwrap()).is_err());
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
fn a_second_run_is_refused_or_waits_in_the_queue() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    let holder = format!("busy with execution {} (install)", shell.last_execution_id());
    for command in
        ["uninstall app", "executions start install -d app --force", "deployments delete app --force"]
    {
        shell.fails(&format!("kedge {command}")).says(&holder);
    }
    shell.fails("kedge executions start pull -d app --queue --timeout 1").says(&holder);
    let mut queued =
        shell.command("kedge executions start pull -d app --queue 2> queued.log >&2").spawn().unwrap();
    wait_until("the second is queued", || {
        shell.exists("queued.log") && shell.read("queued.log").contains(&holder)
    });
    shell.write("go", "");
    assert!(job.wait().unwrap().success() && queued.wait().unwrap().success());
    assert_eq!(shell.last_execution()["workflow_id"], "pull");
}

#[test]
fn many_runs_share_a_home() {
    let shell = Shell::new();
    shell.one_module("resource \"terraform_data\" \"each\" { count = 20 }", "");
    shell.ok("kedge blueprints upload app");
    let one = "kedge deployments create d$n -b app && kedge executions start install -d d$n && kedge node-instances list --json";
    shell
        .ok(&format!("for n in $(seq 8); do ({one}) > $n.log 2>&1 & done; wait; cat *.log"))
        .lacks("error:")
        .lacks("warning:");
    let deployments = shell.json("kedge deployments list");
    assert_eq!(
        deployments.as_array().unwrap().iter().filter(|row| row["deployment_status"] == "good").count(),
        8
    );
}

#[test]
fn tail_follows_a_run_of_another_process_to_its_end() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    let mut tail = shell
        .command(&format!("kedge events list {} --tail > tail.log", shell.last_execution_id()))
        .spawn()
        .unwrap();
    wait_until("the tail has caught up", || {
        shell.exists("tail.log") && shell.read("tail.log").contains("terraform_data.slow: Creating")
    });
    shell.write("go", "");
    assert!(job.wait().unwrap().success() && tail.wait().unwrap().success());
    assert!(shell.read("tail.log").ends_with("'install' workflow execution succeeded\n"));
}
