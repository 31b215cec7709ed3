//! What becomes of the server's runs when it ends.

use rustix::process::Signal;
use serde_json::json;

use crate::support::api::Api;
use crate::support::blueprints::WAITS;
use crate::support::serve::Serve;
use crate::support::{Shell, tool, wait_until};

/// An install is under way, and waits for the file `go`.
fn installing() -> (Shell, Serve, Api, String) {
    installing_in(Shell::new())
}

fn installing_in(shell: Shell) -> (Shell, Serve, Api, String) {
    shell.one_module(WAITS, "");
    shell.ok("kedge blueprints upload app && kedge deployments create -b app && kedge deployments create other -b app");
    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "operator");
    let started =
        api.send("POST executions", json!({"deployment_id": "app", "workflow_id": "install"})).is(201).json();
    wait_until("the install is under way", || shell.exists("waiting"));
    (shell, server, api, format!("executions/{}", started["id"].as_str().unwrap()))
}

#[test]
fn the_next_server_goes_on_with_the_run_of_one_that_was_killed() {
    let (shell, server, api, execution) = installing();
    drop(server);
    shell.ok("kedge executions list").says("was interrupted");
    let server = Serve::start(&shell);
    let api = Api::with_token(&server, &api.token);
    assert_eq!(api.get(&execution)["status"], "started");
    shell.write("go", "");
    server.wait_for("install completed");
    assert_eq!(api.get(&execution)["created_by"], "operator");
    assert_eq!(shell.read("cloud/first"), "made\n");
    assert_eq!(shell.engine_calls().iter().filter(|call| *call == "apply").count(), 1);
    let events = shell.ok(&format!("kedge events list {}", shell.last_execution_id())).stdout;
    let lines = ["first: Creating...", "slow: Creation complete"];
    assert_eq!(lines.map(|line| events.matches(line).count()), [1, 1], "{events}");
}

#[test]
fn the_next_server_stops_the_engine_of_a_run_that_was_being_cancelled() {
    for by_signal in [false, true] {
        // This engine is slow to stop.
        let (shell, real) = (Shell::new(), tool("bin/terraform"));
        let applies = "trap '' INT; touch @ROOT@/waiting; for i in $(seq 1200); do [ -e @ROOT@/go ] && break; sleep 0.1; done; false";
        shell.write_script(
            "bin/terraform",
            &format!("[ $1 = apply ] || exec '{}' \"$@\"\n{applies}", real.display()),
        );
        let (shell, server, api, execution) = installing_in(shell);
        if by_signal {
            server.signal(Signal::TERM);
            server.wait_for("Ending once");
            server.signal(Signal::TERM);
        } else {
            api.send(&format!("POST {execution}"), json!({"action": "cancel"}));
        }
        wait_until("it is cancelling", || api.get(&execution)["status"] == "cancelling");
        drop(server);

        let stopping = "was being cancelled when its kedge ended: stopping what it has left running";
        let server = Serve::launch(&shell, "exec kedge serve --listen 127.0.0.1:0", stopping);
        assert_eq!(shell.last_execution()["status"], "cancelling");
        shell.write("go", "");
        server.wait_for("is cancelled, and nothing of it is running");
        assert_eq!(shell.last_execution()["status"], "cancelled");
        server.wait_for("Listening on");
        assert_eq!((server.count("resumed"), shell.run_folders()), (0, 0));
    }
}

#[test]
fn the_next_server_goes_on_under_the_approval_that_a_killed_run_had() {
    let shell = Shell::new();
    let wait_for = |file| {
        format!(
            "touch @ROOT@/waiting; for i in $(seq 1200); do [ -e @ROOT@/{file} ] && break; sleep 0.1; done"
        )
    };
    let provisioner = format!("provisioner \"local-exec\" {{ command = \"{}\" }}", wait_for("go"));
    let file = format!(
        "resource \"local_file\" \"f\" {{\nfilename = \"@ROOT@/cloud/f\"\ncontent = \"one\"\n{provisioner}\n}}"
    );
    shell.one_module(&file, "backend: {name: local, options: {path: @ROOT@/state}}");
    let real = tool("bin/terraform");
    let slow_init =
        format!("[ $1 = init ] && rm @ROOT@/slow-init 2>/dev/null && {{ {}; }}", wait_for("go-init"));
    shell.write_script("bin/terraform", &format!("{slow_init}\nexec '{}' \"$@\"", real.display()));
    shell.run("kedge install app --require-approval").exits(3);
    let mut server = Serve::start(&shell);
    let token = Api::with_role(&shell, &server, "operator").token;

    shell.write("slow-init", "");
    for workflow in ["install", "remediate"] {
        let id = shell.json("kedge plans list").as_array_mut().unwrap().pop().unwrap()["id"].take();
        let (id, api) = (id.as_str().unwrap(), Api::with_token(&server, &token));
        let status = || shell.json(&format!("kedge plans show {id}"))["status"].take();
        shell.ok(&format!("rm -f go waiting && kedge plans approve {id}"));
        api.send(&format!("POST plans/{id}/apply"), json!({})).is(201);
        // The install is killed in its preparations, and again in its apply.
        for _ in 0..if workflow == "install" { 2 } else { 1 } {
            wait_until("the engine waits", || shell.exists("waiting"));
            drop(server);
            assert_eq!(status(), "approved");
            shell.remove("waiting");
            server = Serve::start(&shell);
            shell.write("go-init", "");
        }
        shell.write("go", "");
        server.wait_for(&format!("{workflow} completed"));
        assert_eq!((status(), shell.read("cloud/f")), (json!("applied"), "one".to_owned()));
        if workflow == "install" {
            shell.run("rm cloud/f && kedge drift check app --remediate").exits(3);
        }
    }
    assert_eq!(server.count("(clean), execution"), 1);
}

#[test]
fn sigterm_lets_a_run_finish_and_starts_no_other() {
    let (shell, mut server, api, execution) = installing();
    server.signal(Signal::TERM);
    server.wait_for("Ending once");
    api.send("POST executions", json!({"deployment_id": "other", "workflow_id": "install"})).is(503);
    assert_eq!(api.get(&execution)["status"], "started");
    shell.write("go", "");
    assert!(server.wait().success());
    assert_eq!(shell.last_execution()["status"], "completed");
}

#[test]
fn a_run_that_was_stopped_on_purpose_stays_stopped() {
    let (shell, mut server, ..) = installing();
    server.signal(Signal::TERM);
    server.wait_for("Ending once");
    server.signal(Signal::TERM);
    server.wait();
    let server = Serve::start(&shell);
    assert_eq!((server.count("resumed"), &shell.last_execution()["status"]), (0, &json!("cancelled")));
}
