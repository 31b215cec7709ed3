//! Cloudify's error codes, and what kedge refuses by name.

use serde_json::json;

use super::{BARE, column, refused, serve_bare, with, workflow};
use crate::support::Shell;

#[test]
fn each_refusal_has_cloudifys_code() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a"]);
    shell.write(
        "needy/blueprint.yaml",
        &(BARE.replace("default: 1, ", "") + "outputs: {it: {value: {get_secret: key}}}"),
    );
    shell.ok("kedge blueprints upload needy");
    let create = |blueprint: &str, inputs| {
        api.send("PUT deployments/b", json!({"blueprint_id": blueprint, "inputs": inputs}))
    };
    refused(create("other", json!({})), 404, "not_found_error");
    refused(create("bare", json!({"sise": 1})), 400, "unknown_deployment_input_error").says("`size`");
    refused(create("bare", json!({"size": "11"})), 400, "constraint_error");
    refused(create("bare", json!({"size": "big"})), 400, "bad_parameters_error");
    refused(create("needy", json!({})), 400, "missing_required_deployment_input_error");
    refused(create("needy", json!({"size": 1})), 400, "unknown_deployment_secret_error");
    refused(api.send("PUT deployments/a", json!({"blueprint_id": "bare"})), 409, "conflict_error");

    let start = |body| api.send("POST executions", body);
    refused(start(workflow("b", "install")), 404, "not_found_error");
    refused(start(workflow("a", "instal")), 400, "nonexistent_workflow_error");
    refused(start(workflow("a", "stop")), 400, "unavailable_workflow_error");
    for parameters in [json!({"nodes": "box"}), json!({"node_ids": "[bx]"}), json!({"node_ids": 1})] {
        refused(
            start(with(workflow("a", "install"), "parameters", parameters)),
            400,
            "illegal_execution_parameters_error",
        );
    }
    api.run("POST executions", workflow("a", "install"));
    refused(api.call("DELETE deployments/a"), 400, "dependent_exists_error");
    refused(api.call("DELETE blueprints/bare?force=True"), 400, "dependent_exists_error");
    refused(api.call("GET secrets/key"), 403, "forbidden_error");
}

#[test]
fn what_kedge_cannot_do_is_refused_by_name() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a"]);
    let (create, schedule) =
        (json!({"blueprint_id": "bare"}), json!({"workflow_id": "install", "since": "+1h"}));
    let (update, scheduling) =
        ("POST deployment-updates/a/update/initiate", "PUT execution-schedules/s?deployment_id=a");
    for (line, body, key, value) in [
        ("PUT deployments/b", &create, "site_name", json!("here")),
        ("PUT deployments/b", &create, "visibility", json!("private")),
        ("PUT deployments/b", &create, "runtime_only_evaluation", json!(true)),
        ("PUT deployments/b", &create, "labels", json!([{"a": 1}])),
        ("POST executions", &workflow("a", "install"), "wait_after_fail", json!(5)),
        (
            "POST executions",
            &with(workflow("a", "install"), "scheduled_time", "+1h"),
            "dry_run",
            json!("true"),
        ),
        ("POST executions/x", &json!({}), "action", json!("requeue")),
        (update, &json!({}), "workflow_id", json!("mine")),
        (update, &json!({}), "reinstall_list", json!([1])),
        (scheduling, &schedule, "enabled", json!(false)),
    ] {
        refused(api.send(line, with(body.clone(), key, value)), 400, "bad_parameters_error")
            .says(&format!("`{key}`"));
    }
    for key in ["dry_run", "wait_after_fail", "queue"] {
        api.send(scheduling, with(schedule.clone(), "execution_arguments", json!({key: "true"})))
            .is(400)
            .says(key);
    }
    for line in [
        "DELETE deployments/a?recursive",
        "GET deployments/a?include_workdir",
        "GET nodes?_evaluate_functions",
    ] {
        api.call(&format!("{line}=True")).is(400).says(line.rsplit('?').next().unwrap());
    }
    assert_eq!(column(&api, "audit?author=operator", "action"), ["deployment.create"]);
}
