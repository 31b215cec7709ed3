//! The routes that Cloudify lacks: drift, plans, history and metrics.

use serde_json::{Value as Json, json};

use crate::support::api::Api;
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell};

fn column(list: &Json, key: &str) -> Vec<Json> {
    list["items"].as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn a_change_is_planned_approved_applied_and_rolled_back() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "variables: {content: {get_input: text}}");
    shell.write(
        "app/blueprint.yaml",
        &(shell.read("app/blueprint.yaml") + "inputs: {text: {type: string, default: one}}"),
    );
    shell.ok("kedge install app");
    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "operator");

    api.send("POST plans", json!({"deployment_id": "app", "destroy": true, "inputs": {"text": 1}})).is(400);
    api.send("POST plans", json!({"deployment_id": "app", "targets": ["web"]})).is(400).says("NODE:ADDRESS");
    let planning = api.run("POST plans", json!({"deployment_id": "app", "inputs": {"text": "two"}}));
    let plan = &api.get(&format!("plans?planned_by={}", planning["id"].as_str().unwrap()))["items"][0];
    let path = format!("plans/{}", plan["id"].as_str().unwrap());
    assert_eq!(json!([plan["status"], plan["add"], plan["destroy"]]), json!(["pending", 1, 1]));
    api.call(&format!("GET {path}/diff")).says("local_file.conf (replace)");
    assert_eq!(api.get(&format!("{path}/nodes/web"))["variables"]["content"]["value"], "two");
    api.call("GET /metrics").says("kedge_plans_pending 1\n");
    assert_eq!(
        api.send(&format!("POST {path}/approve"), json!({"comment": "fine"})).json()["approved_by"],
        "operator"
    );
    assert_eq!(api.run(&format!("POST {path}/apply"), json!({}))["created_by"], "operator");
    assert_eq!(shell.read("cloud/web"), "two");
    api.send(&format!("POST {path}/reject"), json!({})).is(400).says("has been applied");

    let versions = column(&api.get("deployments/app/states/web"), "version");
    let (first, last) = (&versions[0], versions.last().unwrap());
    assert_eq!(api.get("deployments/app/states/web/file")["outputs"]["content"]["value"], "two");
    api.call(&format!("GET deployments/app/states/web/diff?from={first}&to={last}")).says("local_file.conf");
    api.run("POST deployments/app/rollback", json!({"to": 1}));
    assert_eq!(shell.read("cloud/web"), "one");
    assert_eq!(column(&api.get("deployments/app/revisions"), "current"), [true, false]);
    let restored = api.run("POST deployments/app/states/web/restore", json!({"version": last}));
    assert_eq!(restored["status"], "terminated");

    let changes = api.get("audit?author=operator");
    assert_eq!(
        column(&changes, "action"),
        [
            "execution.start",
            "plan.create",
            "plan.approve",
            "execution.start",
            "execution.start",
            "execution.start"
        ]
    );
}

#[test]
fn drift_is_checked_reported_and_measured() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "operator");
    api.call("GET deployments/app/drift").is(404).says("not been checked");
    shell.remove("cloud/web");
    api.run("POST deployments/app/drift", json!({}));
    assert_eq!(api.get("deployments/app/drift")["nodes"][0]["changes"][0]["address"], "local_file.conf");
    api.call("GET /metrics")
        .says("# TYPE kedge_drift_status gauge\n")
        .says("kedge_drift_status{deployment=\"app\",status=\"drifted\"} 1\n")
        .says("kedge_executions{status=\"completed\"} 2\n")
        .says("kedge_http_requests_total{method=\"POST\",route=\"/api/v3.1/deployments/{id}/drift\",status=\"201\"} 1\n");
    api.run("POST deployments/app/drift", json!({"remediate": true}));
    let history = api.get("deployments/app/drift/history?_sort=-checked_at&_size=2");
    assert_eq!(column(&history, "status"), ["clean", "drifted"]);
    assert_eq!(history["metadata"]["pagination"], json!({"total": 3, "size": 2, "offset": 0}));
}
