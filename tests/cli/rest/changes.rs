//! Updates, and edits of runtime properties.

use serde_json::{Value as Json, json};

use super::{BARE, column, refused, serve_bare, workflow};
use crate::support::{Shell, wait_until};

fn steps(update: &Json) -> Vec<String> {
    let step = |step: &Json| format!("{} {}", step["action"], step["entity_id"][1]).replace('"', "");
    let mut steps: Vec<String> = update["steps"].as_array().unwrap().iter().map(step).collect();
    steps.sort();
    steps
}

#[test]
fn an_update_is_previewed_made_and_remembered() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a"]);
    shell.write("next/blueprint.yaml", &BARE.replace("lid:", "cap:"));
    shell.ok("kedge blueprints upload next");
    let install = api.run("POST executions", workflow("a", "install"));
    let update = |preview: bool, reinstall: &[&str]| {
        let body = json!({"blueprint_id": "next", "inputs": {"size": "5"}, "preview": preview, "reinstall_list": reinstall});
        api.send("POST deployment-updates/a/update/initiate", body).is(200).json()
    };

    let preview = update(true, &["box"]);
    assert_eq!(steps(&preview), ["add cap", "modify box", "remove lid"]);
    assert_eq!(api.get(&format!("plans/{}", preview["plan_id"].as_str().unwrap()))["status"], "pending");
    assert_eq!(api.get("deployments/a")["inputs"]["size"], 1);

    let path = format!("deployment-updates/{}", update(false, &[])["id"].as_str().unwrap());
    wait_until("it is made", || api.get(&path)["state"] == "successful");
    let made = api.get(&path);
    assert_eq!(steps(&made), ["add cap", "remove lid"]);
    assert_eq!([&made["old_inputs"]["size"], &made["new_inputs"]["size"]], [1, 5]);
    assert_eq!(
        column(&api, "deployment-updates?deployment_id=a&old_blueprint_id=bare", "new_blueprint_id"),
        ["next"]
    );
    api.call(&format!("GET deployment-updates/{}", install["id"].as_str().unwrap())).is(404);
}

#[test]
fn runtime_properties_are_not_overwritten_from_an_old_reading() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a"]);
    let path = format!("node-instances/{}", column(&api, "node-instances", "id")[0]);
    let version = api.get(&path)["version"].take();
    let write = |query: &str, n: u32| {
        api.send(&format!("PATCH {path}{query}"), json!({"runtime_properties": {"n": n}, "version": version}))
    };
    write("", 1).is(200);
    refused(write("", 2), 409, "conflict_error");
    assert_eq!(api.get(&path)["runtime_properties"], json!({"n": 1}));
    assert_eq!(write("?force=True", 3).is(200).json()["runtime_properties"], json!({"n": 3}));
}
