//! Executions that are queued, scheduled, cancelled, resumed or stopped for approval.

use serde_json::json;

use super::{column, refused, serve, with, workflow};
use crate::support::blueprints::{WAITS, says};
use crate::support::{Shell, wait_until};

#[test]
fn a_run_is_cancelled_and_resumed_and_another_queues_behind_it() {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    let (_server, api) = serve(&shell, "operator");
    let start = |body| api.send("POST executions", body);
    let install = start(with(workflow("app", "install"), "queue", "true")).is(201).json();
    let path = format!("executions/{}", install["id"].as_str().unwrap());
    let act = |action: &str| api.send(&format!("POST {path}"), json!({"action": action})).is(200).json();

    wait_until("the engine waits", || shell.exists("waiting"));
    assert_eq!(act("cancel")["workflow_id"], "install");
    wait_until("it is cancelled", || api.get(&path)["status"] == "cancelled");
    assert_ne!(api.get(&path)["error"], "");
    let resumed = act("resume");
    assert_eq!((&resumed["status"], &resumed["error"]), (&json!("started"), &json!("")));

    refused(start(workflow("app", "uninstall")), 400, "existing_running_execution_error");
    assert_eq!(start(with(workflow("app", "uninstall"), "queue", "true")).is(201).json()["status"], "queued");
    let later = start(with(workflow("app", "install"), "scheduled_time", "210001020304+0100")).is(201).json();
    assert_eq!(later["status"], "scheduled");
    let schedule =
        format!("execution-schedules/{}?deployment_id=app", later["schedule_id"].as_str().unwrap());
    assert_eq!(api.get(&schedule)["next_occurrence"], "2100-01-02T02:04:00.000Z");
    shell.write("go", "");
    wait_until("both have run", || {
        column(&api, "executions?status=terminated", "workflow_id") == ["install", "uninstall"]
    });
    assert_eq!(column(&api, "executions", "created_by"), ["operator"; 2]);
}

#[test]
fn a_run_that_awaits_approval_has_ended_in_a_way_that_cfy_knows() {
    let shell = Shell::new();
    shell.one_module(&says("hello"), "");
    shell.ok("kedge blueprints upload app");
    let (_server, api) = serve(&shell, "operator");
    api.send("PUT deployments/app", json!({"blueprint_id": "app", "require_approval": true})).is(201);
    let run = api.run("POST executions", workflow("app", "install"));
    assert_eq!(run["status"], "cancelled");
    assert!(run["error"].as_str().unwrap().contains("needs approval"));
    assert_eq!(column(&api, "executions?status=cancelled", "status_display"), ["awaiting_approval"]);
}
