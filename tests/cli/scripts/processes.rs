//! Cancelling a script, kedge's death, and the processes that a script leaves.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{WAIT, blueprint, node, one_script, run_folders};
use crate::support::{Shell, wait_until};

fn install_until_it_waits(shell: &Shell) -> Child {
    let job = shell.spawn("kedge install app");
    wait_until("the script waits", || shell.exists("waiting"));
    job
}

fn end(mut job: Child, signal: Signal) {
    kill_process(Pid::from_child(&job), signal).unwrap();
    assert!(!job.wait().unwrap().success());
}

/// An orphan that has died may stay a zombie.
fn is_alive(shell: &Shell, pid_file: &str) -> bool {
    let state = shell.run(&format!("ps -o stat= -p $(cat {pid_file})")).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

#[test]
fn a_cancel_lets_traps_run_and_ends_the_whole_group() {
    let script = format!(
        "trap 'ctx instance runtime_properties tidied yes; exit 0' INT
sleep 600 & echo $! > @ROOT@/child
ctx instance runtime_properties begun yes; echo live; echo also >&2; {WAIT}"
    );
    let shell = one_script("a.sh", &script, "");
    let job = install_until_it_waits(&shell);
    wait_until("the output shows", || {
        ["<out> live", "<err> also"].iter().all(|line| shell.read("job.log").contains(line))
    });
    end(job, Signal::INT);
    assert_eq!(shell.last_execution()["status"], "cancelled");
    assert_eq!(shell.properties("web"), json!({"begun": "yes", "tidied": "yes"}));
    wait_until("its child is gone", || !is_alive(&shell, "child"));
    assert_eq!(run_folders(&shell), 0);
}

#[test]
fn a_script_that_ignores_a_cancel_is_killed_long_before_an_engine_would_be() {
    let shell = one_script("a.sh", &format!("trap '' INT TERM; {WAIT}; touch @ROOT@/finished"), "");
    shell.write("home/config.yaml", "stop_wait: 3600");
    end(install_until_it_waits(&shell), Signal::TERM);
    assert!(!shell.exists("finished"));
    wait_until("it is gone", || !is_alive(&shell, "pid"));
}

#[test]
fn python_keeps_nested_changes_through_a_cancel_or_a_crash() {
    let script = "import time\nfrom cloudify import ctx
ctx.instance.runtime_properties['made'] = []
ctx.instance.runtime_properties['made'].append(1)
open('@ROOT@/waiting', 'w').close()
time.sleep(120)";
    let shell = one_script("a.py", script, "");
    end(install_until_it_waits(&shell), Signal::INT);
    assert_eq!(shell.properties("web"), json!({"made": [1]}));

    let shell = one_script("a.py", script, "");
    let job = install_until_it_waits(&shell);
    wait_until("it is stored", || shell.properties("web") == json!({"made": [1]}));
    end(job, Signal::KILL);
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    assert_eq!((shell.properties("web"), run_folders(&shell)), (json!({"made": [1]}), 0));
}

#[test]
fn a_script_that_outlives_kedge_holds_its_deployment_until_it_is_stopped() {
    let script = format!("ctx instance runtime_properties begun yes; echo $token; {WAIT}");
    let shell = one_script("a.sh", &script, "inputs: {token: {get_secret: token}}");
    shell.ok("kedge secrets create token -s hunter2-token");
    end(install_until_it_waits(&shell), Signal::KILL);
    shell.fails("kedge uninstall app").says("is still running");
    assert_eq!(shell.properties("web"), json!({"begun": "yes"}));
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    wait_until("it is gone", || !is_alive(&shell, "pid"));
    assert!(shell.home_files_with("hunter2-token").is_empty());
    shell.ok("kedge uninstall app");
}

#[test]
fn a_resume_waits_for_the_script_and_then_runs_it_again() {
    let script = format!("echo begins >> @ROOT@/runs; {WAIT}; ctx node id >> @ROOT@/runs 2>&1");
    let shell = one_script("a.sh", &script, "");
    end(install_until_it_waits(&shell), Signal::KILL);
    let mut resumed = shell.spawn(&format!("kedge executions resume {}", shell.last_execution_id()));
    wait_until("the resume waits", || shell.read("job.log").contains("Waiting for the script"));
    shell.write("go", "");
    assert!(resumed.wait().unwrap().success(), "{}", shell.read("job.log"));
    assert_eq!(shell.read("runs"), "begins\nctx: the operation is over, or its kedge has died\nbegins\nweb");
}

#[test]
fn a_server_outlives_its_script_and_cannot_speak_for_a_later_run() {
    let shell = Shell::new();
    let server =
        format!("{WAIT}; ctx instance runtime_properties by server 2> @ROOT@/said; touch @ROOT@/asked");
    shell.write("server.sh", &server);
    // The second try has its socket at the same path as the first.
    let script = "if [ $(ctx -j operation retry_number) = 0 ]; then
  nohup sh @ROOT@/server.sh &
  ctx retry-operation starting @0
else
  touch @ROOT@/go; for i in $(seq 3000); do [ -e @ROOT@/asked ] && break; sleep 0.02; done
  nohup sleep 120 & echo $! > @ROOT@/daemon
fi";
    shell.write("app/start.sh", script);
    shell.write("app/stop.sh", "kill $(cat @ROOT@/daemon)");
    blueprint(&shell, &node("web", "start: start.sh, stop: stop.sh"));
    shell.ok("kedge install app");
    shell.ok("cat said").says("the operation is over");
    assert_eq!((shell.properties("web"), is_alive(&shell, "daemon")), (json!({}), true));
    shell.ok("kedge uninstall app");
    wait_until("the daemon is gone", || !is_alive(&shell, "daemon"));
}

#[test]
fn a_server_that_an_orphaned_script_has_left_blocks_nothing() {
    let shell = one_script("a.sh", &format!("nohup sleep 120 & echo $! > @ROOT@/daemon; {WAIT}"), "");
    end(install_until_it_waits(&shell), Signal::KILL);
    shell.write("go", "");
    wait_until("the run is tidied up", || {
        shell.ok("kedge deployments list");
        run_folders(&shell) == 0
    });
    shell.ok("kedge uninstall app");
    shell.ok("kill $(cat daemon)");
}
