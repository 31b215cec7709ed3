//! What becomes of the server's runs when it ends.

use rustix::process::Signal;
use serde_json::json;

use crate::support::api::Api;
use crate::support::blueprints::WAITS;
use crate::support::serve::Serve;
use crate::support::{Shell, wait_until};

/// An install is under way, and waits for the file `go`.
fn installing() -> (Shell, Serve, Api, String) {
    let shell = Shell::new();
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
